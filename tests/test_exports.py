"""Exporting labels, history, tables and audio."""

import crowsetta
import numpy as np
import pytest
import soundfile

import whaleview
from tests.support import noise, plain_labels, read_csv, write
from whaleview import Store
from whaleview.store import annotations
from whaleview.store.schema import EventKind

NOTE = '=1+1 <b>x</b>, "quoted"'


@pytest.fixture
def export(cli, tmp_path):
    def run(store, kind, name="out.csv"):
        cli("export", getattr(store, "path", store), "--format", kind, "--out", tmp_path / name)
        return tmp_path / name

    return run


def test_the_csv_holds_the_whole_review_and_comes_back(store, export, clips):
    store.relabel("synthetic001.wav", 0, "@ab")
    store.record(EventKind.NOTE, [0], text=NOTE)
    store.record(EventKind.REASON, [0], text="ship")
    store.record(EventKind.BOUNDS, [0], call_start=0.5, call_end=1.25)
    first, second, *_ = read_csv(path := export(store, "csv"))
    assert list(first.values())[:10] == [
        "synthetic001.wav",
        "0",
        "1",
        "0.0",
        "2.0",
        "'@ab",
        "ship",
        f"'{NOTE}",
        "0.5",
        "1.25",
    ]
    assert (second["reviewer"], second["call_start"], second["end"]) == ("", "", "2.0")
    again = whaleview.read_source([clips], [path])
    np.testing.assert_array_equal(again.clips.label, store.clips.label)
    assert annotations.texts_or_imported(again, EventKind.NOTE) == {0: NOTE}


def test_the_csv_keeps_its_columns_in_order_with_imported_ones_last(store, export):
    assert ",".join(read_csv(export(store, "csv"))[0]) == (
        "clip_name,label,original_label,start,end,reviewer,reason,note,call_start,call_end,"
        "conflict,file,channel,audio,class,deployment,datetime,made_as"
    )


def test_kaggle_changes_and_history(store, export):
    store.relabel(store.names[0], 0)
    store.relabel(store.names[1], int(store.clips.label[1]))
    store.undo(store.relabel(store.names[2], 2))
    assert read_csv(export(store, "kaggle"))[0] == {"clip_name": store.names[0], "label": "0"}
    assert [row["clip_name"] for row in read_csv(export(store, "changes"))] == store.names[:1]
    assert [row["kind"] for row in read_csv(export(store, "history"))] == ["verdict"] * 3 + ["undo"]


def test_the_report_has_pictures_and_no_markup_from_users(store, export):
    store.relabel(store.names[0], 0, "<script>")
    store.record(EventKind.NOTE, [0], text=NOTE)
    page = export(store, "html", "report.html").read_text("utf-8")
    assert page.count("data:image/jpeg") == 1
    assert "&lt;b&gt;x" in page
    assert not any(text in page for text in ("<script", "<b>x", "http"))


def test_wav_files_hold_the_samples_and_stay_in_their_folder(store, export, clips, tmp_path):
    with store.changing() as contents:
        contents.clips.put("name", np.arange(3), ["../../escaped.wav", "/etc/x", "CON"])
    folder = export(store, "wav", "out")
    assert len(list(folder.iterdir())) == 40
    assert not list(tmp_path.parent.glob("escaped*"))
    np.testing.assert_array_equal(
        *(soundfile.read(x / "synthetic009.wav")[0] for x in (folder, clips))
    )


def test_no_output_replaces_an_input(store, cli, clips, demo):
    audio = clips / store.names[0]
    before = [path.read_bytes() for path in (store.path, audio, demo[1])]
    for command in (
        ("export", store.path),
        ("score", clips),
        ("suspects", clips, "--labels", demo[1]),
    ):
        for out in (store.path, audio, *command[3:]):
            assert "will not be replaced" in cli(*command, "--out", out, status=2).err
    assert before == [path.read_bytes() for path in (store.path, audio, demo[1])]


@pytest.fixture
def annotated(cli, tmp_path):
    for seed, name in enumerate(("a.wav", "b.wav", "c.wav")):
        write(tmp_path / "sea" / name, noise(30 + seed, seed))
    rows = "a.wav,1.5,2.5,1,80,200,=deep\nc.wav,3,3,fish,1500,3000,\nc.wav,7,8.25,0,,,far\n"
    (table := tmp_path / "t.csv").write_text(
        "filename,start,end,label,freq_min,freq_max,Remark\n" + rows
    )
    cli("import", tmp_path / "sea", "--labels", table, "--store", tmp_path / "s.h5")
    return tmp_path / "s.h5"


def test_raven_gets_both_kinds_of_time_and_crowsetta_reads_it(annotated, export):
    rows = read_csv(path := export(annotated, "raven", "out.txt"), "\t")
    assert [(row["Selection"], row["Begin File"], row["File Offset (s)"]) for row in rows] == [
        ("1", "a.wav", "1.5"),
        ("2", "c.wav", "3.0"),
        ("3", "c.wav", "7.0"),
    ]
    table = crowsetta.formats.bbox.Raven.from_file(path).df
    assert table.begin_time_s.tolist() == [1.5, 64, 68]
    assert table.high_freq_hz.tolist() == [200, 3000, 1000]
    assert table.annotation.tolist() == ["1", "fish", "0"]


def test_audacity_gets_a_table_for_each_recording_and_crowsetta_reads_it(annotated, export):
    folder = export(annotated, "audacity", "labels")
    assert sorted(path.name for path in folder.iterdir()) == ["a.txt", "c.txt"]
    (box,) = crowsetta.formats.bbox.AudBBox.from_file(folder / "a.txt").to_bbox()
    assert (box.onset, box.offset, box.low_freq, box.high_freq) == (1.5, 2.5, 80, 200)


@pytest.mark.parametrize("kind", ["raven", "ketos", "audacity"])
def test_a_round_trip_keeps_spans_labels_and_other_columns(annotated, export, cli, tmp_path, kind):
    out = export(annotated, kind, "out")
    tables = [
        part
        for path in (sorted(out.iterdir()) if out.is_dir() else [out])
        for part in ("--labels", path)
    ]
    cli("import", tmp_path / "sea", *tables, "--store", tmp_path / "again.h5")
    assert plain_labels(tmp_path / "again.h5") == plain_labels(annotated)
    clips = Store.open(tmp_path / "again.h5", read_only=True).clips
    assert clips.end.tolist() == [2.5, 3, 8.25]
    assert clips.details_of(1)["label_text"] == "fish"
    assert clips.details_of(0).get("Remark") == (None if kind == "audacity" else "=deep")


def test_a_real_table_survives_a_round_trip(data, cli, export, tmp_path):
    table = next((data / "tables" / "ecosound").glob("6767*"))
    write(tmp_path / "67674121.181018013806.wav", np.zeros(1800 * 2000))
    cli("import", tmp_path, "--labels", table, "--store", tmp_path / "s.h5")
    before, after = (
        sorted(read_csv(x, "\t"), key=lambda row: float(row["Begin Time (s)"]))
        for x in (table, export(tmp_path / "s.h5", "raven", "out.txt"))
    )
    for column in (
        "Class",
        "Sound type",
        "Comments",
        "Peak Freq (Hz)",
        "Low Freq (Hz)",
        "Begin File",
    ):
        assert [(row[column] or "").strip() for row in before] == [row[column] for row in after]
