"""What a table's texts mean together, what an import says, and other detectors' runs."""

from datetime import timedelta

import numpy as np
import openpyxl
import pytest

import whaleview
from tests.seasons import START, write_recording
from tests.support import write
from whaleview import Report, Store

NAME = "A_20200301T000000Z.wav"


@pytest.fixture
def sea(tmp_path):
    for day in range(2):
        write_recording(tmp_path / "sea", START + timedelta(day), [20] * (1 - day), seed=day)
    return tmp_path / "sea"


def imported(sea, header, *rows, store=None, **options):
    lines = [f"{NAME},{10 * index + 20},{10 * index + 21},{row}" for index, row in enumerate(rows)]
    (path := sea.parent / "t.csv").write_text("\n".join([f"file,start,end,{header}", *lines]))
    store = Store.in_memory() if store is None else store
    return store, whaleview.import_files(store, sea, path, report=Report(), **options)


@pytest.mark.parametrize(
    ("header", "rows", "mapping", "expected"),
    [
        ("species,call type", ["right whale,moan", "RIWH,", "RIWH,knock"], {}, "moan up-call ?"),
        ("species,call type", ["humpback,song", "humpback,moan"], {}, "humpback_song humpback"),
        ("species,call type", ["bowhead,moan", "Eg,gunshot"], {}, "? ?"),
        ("species,call type", ["Eg,gunshot", "Eg,Up"], {"Eg": 1, "up": 1}, "gunshot up-call"),
        ("species,call type", ["Eg,Up", "Bm,Up"], {"Eg Up": "up-call"}, "up-call ?"),
        ("species,call type", ["fin,noise", "RIWH,Up", "HUWH,none"], {}, "? up-call ?"),
        ("species,Correct", ["RIWH,Y", "RIWH,N"], {}, "up-call not_up-call"),
        ("Q", ["POS", "NEG"], {}, "up-call not_up-call"),
        ("call type", ["1", "0", "2"], {}, "? ? ?"),
        ("call type", ["5.0", "6"], {"5": 1}, "up-call ?"),
        ("species,label", ["sei whale,1", "sei whale,0"], {}, "sei_downsweep not_sei_downsweep"),
        ("species,label", ["NARW,1", "humpback,0"], {}, "up-call not_up-call"),
        ("species,label", ["NARW,1", "walrus,1"], {}, "up-call ?"),
        ("species,label", ["Eg,1", "Eg,0"], {}, "up-call not_up-call"),
        ("label,call type", ["RIWH,gunshot"], {}, "gunshot"),
        ("Species,Detection_Confidence", ["HUWH,Not_Detected"], {}, "not_humpback"),
        ("Annotation,Species", [",RIWH", "faint,HUWH"], {}, "up-call humpback"),
    ],
)
def test_a_rows_texts_name_one_class_or_none(sea, header, rows, mapping, expected):
    store, report = imported(sea, header, *rows, mapping=mapping)
    found = ["?"] * len(rows)
    for name in store.classes.name.tolist():
        for row, label in enumerate(store.for_class(name).clips.label.tolist()):
            if label >= 0:
                found[row] = f"{'' if label else 'not '}{name}".replace(" ", "_")
    assert " ".join(found) == expected
    assert sum(report.unknown_labels.values()) == found.count("?")


def test_an_import_says_where_every_row_went(sea):
    store, _ = imported(sea, "label", "1")
    path = sea.parent / "more.csv"
    rows = [f"{NAME},20.1,21,1,a", f"{NAME},50,51,0,b", f"{NAME},999,1000,0,", "gone,1,2,1,"]
    path.write_text("\n".join(["file,start,end,label,verified by", *rows, "Total,1070,,2,"]))
    report = whaleview.import_files(store, sea, path, {"Mn": 0}, report=Report())
    assert report.notes[-1] == (
        "Of 4 rows in 1 table, 1 made new clips, 1 went to clips that were there, 1 had no audio,"
        " 1 could not be used. For up-call: 1 yes, 1 no."
    )
    notes = "\n".join(report.notes)
    assert "--map matched no row for 'mn'" in notes and "'verified by' looks like a label" in notes
    assert "line 4 ('999', '1000')" in report.skipped[0]


@pytest.mark.parametrize("kind", ["csv", "raven", "ketos"])
def test_importing_a_stores_own_export_changes_no_clip_or_label(sea, clips, kind):
    store, _ = imported(sea, "label", "1", "0", "")
    whaleview.scan_to_store(store, sea)
    whaleview.export(store, kind, path := sea.parent / "out.txt")
    whaleview.import_files(store, sea, path)
    assert store.clips.label.tolist() == [1, 0, -1]


def test_sheets_that_disagree_are_refused(clips):
    book = openpyxl.Workbook()
    for name, label in (("new", 1), ("old", 0)):
        sheet = book.create_sheet(name)
        sheet.append(["file", "label"])
        sheet.append(["synthetic001", label])
    book.save(path := clips.parent / "labels.xlsx")
    with pytest.raises(whaleview.WhaleviewError, match="sheets 'new' and 'old' give"):
        whaleview.read_source(clips, path)


def test_raven_is_told_where_the_audio_is(sea):
    store, _ = imported(sea, "label", "1")
    whaleview.export(store, "raven", path := sea.parent / "out.txt")
    header, row = (line.split("\t") for line in path.read_text().splitlines())
    assert row[header.index("Begin Path")] == str(sea / NAME)


def days(store):
    return [day.presence for day in whaleview.daily_presence(store)]


def test_another_detector_shows_an_absence_only_where_it_searched(sea):
    store, _ = imported(sea, "score", "0.4", detector="theirs")
    assert days(store) == ["NOT_AVAILABLE"] * 2
    imported(sea, "score", "0.4", detector="theirs", searched=True, store=store)
    assert days(store) == ["NOT_AVAILABLE", "NOT_DETECTED"]
    store.relabel(store.names[0], 1)
    assert days(store) == ["POSSIBLY_DETECTED", "NOT_DETECTED"]
    assert len(store.runs) == len(store.detections) == 1


def test_silence_is_no_absence_for_another_detector_either(sea):
    path = write_recording(sea, START + timedelta(1), seed=1)
    write(path, np.append(np.random.default_rng(0).normal(0, 0.1, 200_000), np.zeros(60_000)))
    store, _ = imported(sea, "score", "0.4", detector="theirs", searched=True)
    assert "digital silence" in whaleview.daily_presence(store)[1].why


def test_a_lost_row_or_another_species_is_no_search_for_the_up_call(sea):
    store, report = imported(sea, "channel", "1", "left", detector="theirs", searched=True)
    assert days(store)[1] == "NOT_AVAILABLE" and "--searched" in report.skipped[-1]
    (blank := sea.parent / "failed export.csv").touch()
    whaleview.import_files(store, sea, blank, report=Report(), detector="theirs", searched=True)
    assert days(store)[1] == "NOT_AVAILABLE"
    store, _ = imported(sea, "species,score", "sei,2", detector="theirs", searched=True)
    assert days(store)[1] == "NOT_AVAILABLE"
    assert days(store.for_class("sei"))[1] == "NOT_DETECTED"


@pytest.mark.parametrize("other", ["humpback", "16"])
def test_a_row_that_may_be_of_a_class_keeps_it_from_being_absent(sea, other):
    path = sea.parent / "t.csv"
    path.write_text(
        f"file,start,end,species\n{NAME},1,2,humpback song\nA_20200302T000000Z,1,2,{other}"
    )
    store = Store.in_memory()
    whaleview.import_files(store, sea, path, detector="theirs", searched=True)
    assert days(store.for_class("humpback song")) == ["NOT_AVAILABLE"] * 2
    assert days(store) == ["NOT_AVAILABLE"] * 2


def test_an_unknown_species_is_no_search_for_the_up_call(sea):
    store, report = imported(sea, "species", "HW", detector="theirs", searched=True)
    assert days(store)[1] == "NOT_AVAILABLE" and "--class" in report.skipped[-1]


def test_a_detectors_window_does_not_replace_a_scans_bounds(sea):
    store = Store.in_memory()
    whaleview.scan_to_store(store, sea)
    bounds_s = store.clips.start[0], store.clips.end[0]
    imported(sea, "score", "0.4", detector="theirs", store=store)
    assert len(store) == 1 and (store.clips.start[0], store.clips.end[0]) == bounds_s
    assert store.detections.clip.tolist() == [0, 0]


def test_boxes_added_later_find_a_short_file_that_is_already_a_clip(tmp_path):
    write(tmp_path / "sea" / "dive.wav", np.random.default_rng(0).normal(0, 0.1, 60 * 2000))
    (table := tmp_path / "t.csv").write_text("file,start,end,label\ndive.wav,20,21.5,1\n")
    store = Store.in_memory()
    whaleview.import_files(store, tmp_path / "sea")
    whaleview.import_files(store, [], table)
    assert store.clips.label.tolist() == [-1, 1]
    assert (store.clips.start[1], store.clips.end[1]) == (20, 21.5)


@pytest.mark.parametrize(
    ("name", "is_audio_given", "at_other_site"),
    [
        ("log.csv", False, "NOT_AVAILABLE"),
        ("log of A.csv", True, "NOT_AVAILABLE"),
        ("log.csv", True, "NOT_DETECTED"),
    ],
)
def test_one_sites_log_shows_no_absence_at_another(sea, name, is_audio_given, at_other_site):
    write_recording(sea, site="B", seed=5)
    (table := sea.parent / name).write_text(f"file,start,end,score\n{NAME},20,21,0.4\n")
    store = Store.in_memory()
    whaleview.import_files(store, sea)
    paths = [sea] if is_audio_given else []
    whaleview.import_files(store, paths, table, detector="theirs", searched=True)
    assert days(store) == ["NOT_AVAILABLE", "NOT_DETECTED", at_other_site]


def test_explaining_a_detectors_codes_makes_no_label(sea):
    store, _ = imported(sea, "label", "0")
    mapping = {"5": 1, "9": 0}
    imported(sea, "call type", "5", "5", "9", detector="theirs", mapping=mapping, store=store)
    assert store.clips.label.tolist() == [0, -1, -1]
    runs = dict(zip(store.runs.id.tolist(), store.runs.class_name.tolist(), strict=True))
    assert sorted(runs[run] for run in store.detections.run) == ["other", "up-call", "up-call"]


def test_a_zone_for_one_sites_names_does_not_move_another_sites_days(tmp_path):
    for seed, name in enumerate(("A_20200301_220000.wav", "B_EST_20200301_220000.wav")):
        write(tmp_path / "sea" / name, np.random.default_rng(seed).normal(0, 0.1, 130 * 2000))
    store = Store.in_memory()
    whaleview.import_files(store, tmp_path / "sea")
    whaleview.import_files(store, [], zone="UTC")
    zones = [one.day_zone.utcoffset(None) for one in whaleview.list_deployments(store)]
    assert zones == [timedelta(0), timedelta(hours=-5)]


@pytest.mark.parametrize(("header", "said"), [("Sp code", "'BRT'"), ("What", "'What' looks like")])
def test_a_labs_own_codes_are_never_passed_over_unsaid(sea, header, said):
    _, report = imported(sea, header, "EGUP", "BRT", "EGUP", "BRT")
    assert said in "\n".join(report.notes)


@pytest.mark.parametrize("cells", [("POS", "NEG", "UNK"), ("1", "1")])
def test_a_short_table_has_its_likely_labels_pointed_out_too(sea, cells):
    _, report = imported(sea, "Q", *cells)
    assert "'Q' looks like a label" in report.notes[0]
