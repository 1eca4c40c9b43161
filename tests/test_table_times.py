"""Every way in which a table may say when a call is, against calls at known times."""

import sqlite3
from datetime import UTC, datetime, timedelta

import openpyxl
import pytest
import xlwt

import whaleview
from tests.support import noise, write
from whaleview import Report, WhaleviewError

FIRST = "A_20210314T165900Z.wav"
# The call is 20.5 s into the second file, which is after noon in New York, as the clocks change.
CALL = datetime(2021, 3, 14, 17, 1, 30, 500_000, UTC)
SERIAL_DAYS = (CALL - datetime(1899, 12, 30, tzinfo=UTC)) / timedelta(days=1)
EXPECTED = [("A_20210314T170110Z.wav", 20.5, 21.75)]


@pytest.fixture
def sea(tmp_path):
    for seed, name in enumerate((FIRST, EXPECTED[0][0])):
        write(tmp_path / "sea" / name, noise(130, seed))
    return tmp_path / "sea"


def read(sea, table, report=None, **options):
    if isinstance(table, str):
        (path := sea.parent / "table.csv").write_text(table, "utf-8")
        table = path
    store = whaleview.read_source(sea, table, report=report, **options)
    names = [path.rpartition("/")[2] for path in store.clips.path.tolist()]
    spans_s = store.clips.start.round(3).tolist(), store.clips.end.round(3).tolist()
    return list(zip(names, *spans_s, strict=True))


@pytest.mark.parametrize(
    ("text", "zone"),
    [
        ("2021-03-14T17:01:30.5Z", ""),
        ("2021-03-14 12:01:30.500-05:00", ""),
        ("2021-03-15T03:01:30,5+1000", ""),
        ("2021/03/14 13:01:30.5 EDT", ""),
        ("2021-03-14 13:01:30.5", "America/New_York"),
        ("3/14/2021 5:01:30.5 PM", "UTC"),
        ("3/14/21 12:01:30.5 p.m.", "UTC-5"),
        ("14.03.2021 17:01:30,5", "UTC"),
        ("14-Mar-2021 17:01:30.500", "UTC"),
        ("March 14, 2021 at 17:01:30.5", "UTC"),
        ("20210314_170130.5", "UTC"),
        ("20210314T170130.500Z", ""),
        ("20210314170130.5", "UTC"),
        (f"{CALL.timestamp()}", "UTC-5"),
        (f"{CALL.timestamp() * 1000:.0f}", ""),
        (f"{SERIAL_DAYS:.10f}", "UTC"),
        (f"{SERIAL_DAYS + 693_960:.10f}", "UTC"),
    ],
)
@pytest.mark.parametrize("header", ["datetime", "Start time"])
def test_a_date_time_in_any_spelling(sea, header, text, zone):
    assert read(sea, f"{header};duration\n{text};1,25\n", zone=zone) == EXPECTED


@pytest.mark.parametrize(
    "table",
    [
        "Date,Start (UTC),End (UTC)\n14/03/2021,17:01:30.5,17:01:31.75",
        "Begin Date,Begin Clock Time GMT,Delta Time (s)\n2021/3/14,17:01:30.5,1.25",
        "dcl,A,up-call,2021-03-14T17:01:30.5Z,2021-03-14T17:01:31.75Z",
        "Soundfile,FileEndSec,UTC,FileBeginSec\n{name},21.75,2021-03-14 17:01:30,20.5",
        "file,start_ms,end_ms\n{name},20500,21750",
        "wav,onset,offset\n{name},0:20.5,0:00:21.75",
        "path,start_sample,end_sample\nD:\\x\\{name},41000,43500",
        "rec_code,tmin,tmax\n{stem},20.5,21.75",
        "Input file,Start time,End time\nA_20210314T165900Z.wav,{unix},{unix_end}",
        "Begin Time (s)\tEnd Time (s)\n150.5\t151.75",
        "Start (EST),End (EST)\n2021-03-14 12:01:30.5,2021-03-14 12:01:31.75",
        "Date,Time (UTC-5),duration\n2021-03-14,12:01:30.5,1.25",
        "start_time_ET,duration\n2021-03-14 13:01:30.5,1.25",
        "datetime,timezone,duration\n2021-03-14 13:01:30.5,America/New_York,1.25",
        "file,Start (hh:mm:ss),End (hh:mm:ss)\n{name},00:00:20.5,00:00:21.75",
        "file,from,to\n{name},17:01:30.5,17:01:31.75",
        "file,Time (EST),duration\n{name},12:01:30.5,1.25",
        "file_start_utc,offset_s,duration_s\n2021-03-14 17:01:10,20.5,1.25",
        "filename,start_time,end_time,start_datetime,end_datetime\n,0,60,{unix},{unix_end}",
        "folder,file,t0,t1\nsea,{name},20.5,21.75\nother site,{name},1,2",
    ],
)
def test_times_by_any_route(sea, table):
    name = EXPECTED[0][0]
    unix = CALL.timestamp()
    text = table.format(name=name, stem=name[:-4], unix=unix, unix_end=unix + 1.25)
    assert read(sea, text) == EXPECTED


def test_a_user_names_what_no_header_shows(sea):
    table = f"Datei;Anfang;Dauer;Tief\n{EXPECTED[0][0]};20500;1,25;0,1\n{FIRST};1;x2;\n"
    columns = {"start:ms": "anfang", "duration": "Dauer", "low_hz:khz": "Tief"}
    report = Report()
    assert read(sea, table, report, columns=columns) == EXPECTED
    assert "line 3 ('1', 'x2')" in report.skipped[0]
    with pytest.raises(WhaleviewError, match=r"No table has a column 'Ende'.*Datei, Anfang"):
        read(sea, table, columns={"end": "Ende"})
    with pytest.raises(WhaleviewError, match="not a unit of start"):
        read(sea, table, columns={"start:khz": "Anfang"})


def test_the_audio_settles_day_and_month_or_else_the_user(tmp_path):
    sea = write(tmp_path / "sea" / "A_20210304T000000Z.wav", noise(130)).parent
    table = "start (UTC),duration\n04/03/2021 00:00:20,1\n"
    assert read(sea, table) == [("A_20210304T000000Z.wav", 20, 21)]
    write(sea / "A_20210403T000000Z.wav", noise(130, 1))
    with pytest.raises(WhaleviewError, match="datetime:day-first"):
        read(sea, table)
    columns = {"datetime:month-first": "start (UTC)"}
    assert read(sea, table, columns=columns) == [("A_20210403T000000Z.wav", 20, 21)]


def test_date_times_never_go_to_the_wrong_site(sea):
    write(sea / "B_20210314T170110Z.wav", noise(130, 5))
    with pytest.raises(WhaleviewError, match="both A and B were recording"):
        read(sea, f"datetime,duration\n{CALL},1.25\n")
    table = f"site,datetime,duration\na,{CALL},1.25\nC,{CALL},1\n"
    report = Report()
    assert read(sea, table, report) == EXPECTED and "1 had no audio" in report.notes[-1]
    (named := sea.parent / "calls at B.csv").write_text(f"datetime,duration\n{CALL},1.25\n")
    assert read(sea, named) == [("B_20210314T170110Z.wav", 20.5, 21.75)]


def test_a_table_for_another_recording_does_not_land_on_the_only_one(sea):
    (table := sea.parent / "A_20210315T000000Z.Table.1.selections.txt").write_text("1\t2\tup\n")
    report = Report()
    assert read(sea / FIRST, table, report) == [] and "had no audio" in report.skipped[0]
    report = Report()
    assert read(sea / FIRST, "unit,start,end\nA_20210315T000000Z,1,2\n", report) == []


def test_a_time_beside_short_clips_leaves_them_whole(clips):
    (table := clips.parent / "t.csv").write_text("file,label,time\nsynthetic001.wav,1,517.6\n")
    store = whaleview.read_source(clips, table)
    assert store.label("synthetic001.wav") == 1 and len(store) == 40


@pytest.mark.parametrize("suffix", [".xls", ".xlsx"])
def test_every_sheet_of_a_workbook_is_read(sea, suffix):
    start = CALL.replace(tzinfo=None)
    sheets = {
        "Notes": [["Made by", "Ann"], ["Checked by", "Bea"]],
        "March": [["Start (UTC)", "End (UTC)"], [start, start + timedelta(seconds=1.25)]],
        "More": [["file", "start", "end"], [FIRST, 1, 2.5]],
    }
    path = sea.parent / f"log{suffix}"
    if suffix == ".xls":
        book = xlwt.Workbook()
        dated = xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm:ss")
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    if isinstance(cell, datetime):
                        days = (cell - datetime(1899, 12, 30)) / timedelta(days=1)
                        sheet.write(row, column, days, dated)
                    else:
                        sheet.write(row, column, cell)
    else:
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for cells in rows:
                sheet.append(cells)
    book.save(path)
    report = Report()
    assert read(sea, path, report) == [*EXPECTED, (FIRST, 1, 2.5)]
    assert "passed over: Notes" in report.notes[0]


def test_a_database_is_only_read_and_none_of_its_programs_is_run(sea):
    path = sea.parent / "pam #1?.sqlite3"
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
    with sqlite3.connect(path) as database:
        database.executescript(
            f"""
            PRAGMA journal_mode = WAL;
            CREATE TABLE "a ""b" (
                UTC, UTCMilliseconds, ChannelBitmap, Duration, f1, f2, label AS ('computed')
            );
            INSERT INTO "a ""b" VALUES ('2021-03-14 17:01:30', 500, 1, 1.25, 70, x'00');
            CREATE VIEW forever AS {endless} SELECT i AS UTC, i AS Duration FROM n;
            """
        )
    database.close()
    before = {one: one.read_bytes() for one in sea.parent.glob("pam*")}
    report = Report()
    assert read(sea, path, report) == EXPECTED and not report.unknown_labels
    assert {one: one.read_bytes() for one in sea.parent.glob("pam*")} == before
