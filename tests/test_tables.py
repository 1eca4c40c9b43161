"""Reading and writing tables, as people and other programs save them."""

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import read_csv
from tests.tables import boxes, labels_in
from whaleview import WhaleviewError
from whaleview.tables.cells import write_cells
from whaleview.tables.formats import WRITERS
from whaleview.tables.reading import read_tables
from whaleview.tables.rows import Row
from whaleview.tables.vocabulary import Vocabulary

CLEAN = "clip_name,label\nbaleine é.wav,1\nb.wav,0\nc.wav,\n"
EXPECTED = [("baleine é.wav", 1), ("b.wav", 0), ("c.wav", -1)]


def read_table(path):
    (found,) = read_tables(path).tables
    if found.problem:
        raise WhaleviewError(f"{path}: {found.problem}")
    return found


def table(tmp_path, content):
    path = tmp_path / "table.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path)


def meanings(texts, stated):
    found = Vocabulary(stated).meanings(texts)
    return {text: meaning.label if meaning.is_known else None for text, meaning in found.items()}


def labels(found):
    names, name_of_row = found.files
    rows = zip(name_of_row, labels_in(found), found.sheet.is_total(), strict=True)
    return [(names[index], label) for index, label, is_total in rows if not is_total]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in ";\t|"),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", "\n,\n")),
        "Labels for each file, from start to end\n" + CLEAN,
        CLEAN.replace("label\n", "label\n-,-\n") + "Total,17\n",
        "Survey of 2009, buoy 6\n\n" + CLEAN,
        "2009-03-28,14:00\nFirst file,a.wav\n" + CLEAN,
        CLEAN.replace(",", " ").replace("baleine é.wav", '"baleine é.wav"'),
        "sep=;\n" + CLEAN.replace(",", ";").replace(";1", ";1,0"),
        CLEAN.replace(",", " , ").replace("clip_name", " Clip Name").replace("label", "LABEL"),
        CLEAN.partition("\n")[2],
        "Datei;Art\n" + CLEAN.partition("\n")[2].replace(",", ";"),
        CLEAN + "clip_name,label\n",
        *(
            CLEAN.replace(",1", f",{yes}").replace(",0", f",{no}")
            for yes, no in [
                ("1.0", "0.0"),
                ("yes", "No"),
                ("TRUE", "FALSE"),
                ("RightWhale", "NoWhale"),
                ("RIWH", "noise"),
            ]
        ),
        'id,score,Species,File\n0,1,upcall,"baleine é.wav"\n1,1,no,b.wav\n2,0,,c.wav',
    ],
)
def test_a_table_as_people_save_it_gives_what_the_clean_one_does(tmp_path, content):
    assert labels(table(tmp_path, content)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_tables_with_a_few_accents_read_alike_in_every_encoding(tmp_path, encoding):
    for word in "é Samaná Müller año Åland ø Œuf café€ São ÉÈ 5° “x” ž µPa".split():
        for text in (f"{word}.wav,1", f"file;label\r\n{word}.wav;1\r\n"):
            assert labels(table(tmp_path, text.encode(encoding))) == [(f"{word}.wav", 1)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_empty_file_is_an_empty_table(tmp_path, caplog, encoding):
    assert len(table(tmp_path, "".encode(encoding))) == 0
    assert not caplog.records


@pytest.mark.parametrize(
    "text", ["1201.25", "1201,25", "1,201.25", "1.201,25", "1 201,25", "1\xa0201,25", "1'201.25 Hz"]
)
def test_numbers_as_spreadsheets_format_them(tmp_path, text):
    (row,) = boxes(table(tmp_path, f"start;end;freq_max\n0;{text};{text}\n"))
    assert (row.end_s, row.high_hz) == (1201.25, 1201.25)


@pytest.mark.parametrize("start", ["1", "0,5"])
def test_three_decimals_after_a_comma_are_decimals(tmp_path, start):
    assert boxes(table(tmp_path, f"start;end\n{start};1,800\n"))[0].end_s == 1.8


@pytest.mark.parametrize(
    ("content", "channels"),
    [
        ("1\t2\tcall\n", [None]),
        ("filename,start,end\na,1,2\n", [None]),
        ("filename,start,end,channel\na,1,2,1\na,1,2,\na,1,2,3\n", [0, None, 2]),
        ("Begin Time (s)\tEnd Time (s)\n1\t2\n", [None]),
        ("Channel\tBegin Time (s)\tEnd Time (s)\n1\t1\t2\n", [0]),
        ("Selection\tChannel\tBegin Time (s)\tEnd Time (s)\n1\t1\t1\t2\n1\t2\t1\t2\n", [None]),
    ],
)
def test_only_a_row_that_states_a_channel_has_one(tmp_path, content, channels):
    assert [row.channel for row in boxes(table(tmp_path, content))] == channels


@pytest.mark.parametrize(("name", "expected"), [("ketos", [None, 1]), ("raven", [0, 1])])
def test_a_row_without_a_channel_can_be_written(tmp_path, name, expected):
    rows = [Row("a.wav", "1", start_s=1, end_s=2, channel=channel) for channel in (None, 1)]
    WRITERS[name].write(rows, tmp_path / "out.txt")
    assert [row.channel for row in boxes(read_table(tmp_path / "out.txt"))] == expected


def test_numbered_clips_without_a_header_are_not_taken_for_times(tmp_path):
    assert labels(table(tmp_path, "0,1\n1,1\n2,0\n3,1\n4,0\n")) == [
        ("0", 1),
        ("1", 1),
        ("2", 0),
        ("3", 1),
        ("4", 0),
    ]


@pytest.mark.parametrize("last_note", ['5" gap', ""])
def test_a_stray_quote_swallows_no_row(tmp_path, last_note):
    rows = ['a,1,"faint', "b,0,", f"c,1,{last_note}"]
    found = table(tmp_path, "\n".join(["file,label,note", 'z,1,"two\nlines, or 3"', *rows]))
    assert found.sheet["note"].tolist() == ["two\nlines, or 3", '"faint', "", last_note]
    assert found.sheet.lines.tolist() == [2, 4, 5, 6]


def test_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in (
        ["Labels"],
        [],
        [None, "File", "Label"],
        [None, "baleine é.wav", True],
        [None, "b.wav", 0],
        [None, "c.wav"],
    ):
        sheet.append(row)
    workbook.save(tmp_path / "labels.xlsx")
    assert labels(read_table(tmp_path / "labels.xlsx")) == EXPECTED


def test_another_scheme_is_not_guessed_at():
    assert meanings({"1", "2", "7", ""}, {}) == {"1": None, "2": None, "7": None, "": -1}
    assert meanings({"1", "7"}, {"7": 1}) == {"1": None, "7": 1}
    assert meanings({"upcall?", "no?", "walrus"}, {}) == {
        "upcall?": 2,
        "no?": None,
        "walrus": None,
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a.wav,1,0\nb.wav,0,1\n", "cannot tell which columns"),
        ("a.wav,20.5,21.5,upcall\n", "may hold their times"),
        ("Datei;Anfang;Art\na.wav;20,5;upcall\na.wav;75;upcall\n", "--column start=Anfang"),
        ("clip_name,label,Label\na.wav,1,0\n", "disagree"),
        ("Dear colleague\n", "not a table"),
        ("clip_name,label\n" + "a,1\n" * 2_000_002, "limit"),
        ("clip_name,label" + "," * 2000, "limit"),
        (b"PK\x03\x04 broken", "workbook"),
        (b"\xd0\xcf broken", "workbook"),
        (b"SQLite format 3\0" + b"broken" * 99, "database"),
        ("start;end;freq_max\n1.5;2.5;1,800\n", "line 2: '1,800' may or may not"),
        ("1,5\t2,5\tup\n1.200\t1.201\tup\n", "line 2: '1.200' may or may not"),
    ],
    ids=range(12),
)
def test_what_is_ambiguous_or_wrong_names_its_cause(tmp_path, content, cause):
    with pytest.raises(WhaleviewError, match=cause):
        table(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "bad_line"),
    [
        ("filename,start,end\na.wav,1,2\na.wav,3,2\n", 3),
        ("filename,start,end\na.wav,1,2 or 3\na.wav,1:02,1:03\n", 2),
        ("n/a\t2\tx\n3\t4\tx\n5\t6\tx\n", 1),
        ("filename,start,end,freq_max\na.wav,1,2,0.2 kHz\na.wav,1,2,NA\n", 2),
        ("filename,start,end,channel\na.wav,1,2,1\na.wav,1,2,left\n", 3),
    ],
)
def test_a_bad_row_spoils_no_other(tmp_path, content, bad_line):
    found = table(tmp_path, content)
    bad = found.bad_rows(found.readings[0])
    assert [line for one in bad for line in found.sheet.lines[one.rows]] == [bad_line]


@pytest.mark.parametrize(
    ("pattern", "count", "label"),
    [
        ("acodet/Samana*", 68, ""),
        ("ecosound/6767*", 773, "fish grunt"),
        ("opensoundscape/Empty*", 0, None),
        ("opensoundscape/MSD*", 10, "WOTH"),
        ("opensoundscape/raven_with*", 1, "CSWA"),
        ("crowsetta/spinetail*", 18, "SP"),
    ],
)
def test_tables_saved_by_real_programs(data, pattern, count, label):
    rows = boxes(read_table(next((data / "tables").glob(pattern))))
    assert len(rows) == count
    assert [row.label for row in rows[:1]] == [label][:count]
    assert all(row.low_hz < row.high_hz for row in rows)


def test_raven_prefers_the_offset_and_joins_views(tmp_path):
    header = (
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset"
        " (s)\tNotes\n"
    )
    lines = [
        f'1\t{view}\t2\t905,5\t906,5\tD:\\sea\\b.wav\t5,5\t"loud\n'
        for view in ("Waveform 1", "Spectrogram 1")
    ]
    (row,) = boxes(table(tmp_path, header + "".join(lines)))
    assert (row.start_s, row.end_s, row.channel, row.cells["Notes"]) == (5.5, 6.5, 1, '"loud')


def test_audacity_points_missing_text_and_decimal_commas(tmp_path):
    rows = boxes(table(tmp_path, "1,5\t2,5\tup, faint\n\\\t-1\t200,5\n3\t3\n"))
    assert [(row.start_s, row.end_s, row.label) for row in rows] == [
        (1.5, 2.5, "up, faint"),
        (3, 3, ""),
    ]
    assert rows[0].high_hz == 200.5


@given(st.text(st.sampled_from("=+-@' \t\n\",;<b>1é鯨"), max_size=12).map(str.strip))
def test_any_note_comes_back_and_none_is_a_formula(tmp_path, note):
    path = tmp_path / "out.csv"
    write_cells(path, [("clip_name", "label", "note"), ("a.wav", 1, note)])
    assert read_table(path).sheet["note"][0] == note
    assert not read_csv(path)[0]["note"].startswith(("=", "@"))


PIECES = [
    "clip_name",
    "label",
    "filename",
    "start",
    "end",
    "Begin Time (s)",
    "End Time (s)",
    "Channel",
    "File Offset (s)",
    "Begin File",
    "a.wav",
    "UTC",
    "Selection",
    "duration",
    "Species",
    "score",
    "1/2/2021 5:00",
    "0:61",
    "1",
    "2.5",
    "-1",
    "1e999",
    "\\",
    '"',
    "\0",
    "#",
    "",
    "é",
]


@settings(max_examples=1500)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=6), max_size=5),
    st.sampled_from(",;\t "),
    st.binary(max_size=2),
)
def test_any_table_gives_rows_or_a_message(tmp_path, lines, separator, tail):
    try:
        found = table(tmp_path, "\n".join(map(separator.join, lines)).encode() + tail)
    except WhaleviewError as error:
        assert "table.txt" in str(error)
    else:
        assert len(labels_in(found)) == len(found)
        assert all(row.start_s >= 0 and not row.end_s < row.start_s for row in boxes(found))
