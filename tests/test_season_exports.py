"""What a scanned and reviewed season exports, above all the report."""

import shutil
from datetime import timedelta

import pytest
import soundfile
from bs4 import BeautifulSoup

import whaleview
from tests.seasons import START, write_recording
from tests.support import read_csv, with_calls, write
from whaleview.evaluation import audit
from whaleview.importing.sources import add_sources
from whaleview.store.schema import EventKind

ODD_NAME = "<b>Cape & Bay</b>"


@pytest.fixture
def season(tmp_path):
    """A has days with four calls, none and an empty file. B has one call, across a file's edge."""
    sea = tmp_path / "sea"
    write_recording(sea, START, [20, 40, 60, 80], seed=1)
    write_recording(sea, START + timedelta(1), seed=2)
    write_recording(sea, START + timedelta(2), seed=3).write_bytes(b"")
    samples = with_calls([129.6], 260, seed=8)
    write(sea / "B_20200301T000000Z.wav", samples[:260_000])
    write(sea / "B_20200301T000210Z.wav", samples[260_000:])
    with whaleview.Store.create(tmp_path / "season.h5") as store:
        whaleview.scan_to_store(store, sea, report=whaleview.Report())
        assert len(store) == 5
        store.record(EventKind.VERDICT, [0, 1, 2, 4], "Ann", label=1, queue=audit.QUEUE)
        store.record(EventKind.VERDICT, [3], ODD_NAME, label=0, queue=audit.QUEUE)
        yield store


def exported(store, kind, name):
    whaleview.export(store, kind, store.folder / name)
    return store.folder / name


def report_of(store):
    return BeautifulSoup(exported(store, "html", "r.html").read_text("utf-8"), "html.parser")


def test_the_report_has_what_a_client_needs(season, model):
    page = report_of(season)
    text = " ".join(page.get_text(" ").split())
    titles = [heading.text for heading in page.find_all("h2")]
    assert titles[:6] == ["Summary", "Sites", "Effort", "Methods", "Detectors", "Precision"]
    assert titles[6:] == ["Review", "Presence: up-call", "Example calls"]
    assert "At A, up-call was detected on 1 day and not detected on 1 day." in text
    assert "At B, up-call was possibly detected on 1 day." in text
    assert "A Some audio cannot be read 1 3 Mar 2020" in text
    assert f"upcall-hmm {model.fingerprint[:12]}, whaleview {whaleview.__version__}" in text
    # Wilson's interval for 4 of 5.
    assert "was 80.0% (95% interval 37.6% to 96.4%)" in text
    assert len(page.select(".gallery figure")) == 4
    assert all(image["src"].startswith("data:") for image in page.find_all("img"))


def test_noise_and_undated_files_get_no_section_unless_asked_for(season):
    undated = write(season.folder / "calibration.wav", with_calls([20], 130, seed=5))
    whaleview.scan_to_store(season, undated, report=whaleview.Report())
    season.record(EventKind.VERDICT, [5], "Ann", label=1)
    season.record(EventKind.VERDICT, [3], "Ann", instead="noise", label=0)
    season.record(EventKind.VERDICT, [2], "Ann", instead="humpback", label=0)
    page = report_of(season)
    titles = [heading.text for heading in page.find_all("h2")]
    assert titles[7:] == ["Presence: up-call", "Presence: humpback", "Example calls"]
    assert "noise" not in page.find("section").get_text()
    whaleview.export(season, "html", season.folder / "noise.html", class_name="noise")
    assert "Presence: noise" in (season.folder / "noise.html").read_text("utf-8")


def test_the_stores_calls_for_a_day_are_used_unless_others_are_given(season, cli):
    with season.changing() as contents:
        contents.settings["calls_for_day"] = "1"
    assert whaleview.daily_presence(season)[-1].presence == "DETECTED"
    assert whaleview.daily_presence(season, needed=3)[-1].presence == "POSSIBLY_DETECTED"
    out = season.folder / "out"
    for options, presence in ((["--calls", 2], "POSSIBLY_DETECTED"), ([], "DETECTED")):
        cli("presence", season.path, *options, "--out", out)
        assert read_csv(out)[-1]["presence"] == presence
    cli("export", season.path, "--format", "html", "--out", out)
    assert "At least 1 verified call." in out.read_text("utf-8")


def test_a_merge_does_not_change_our_calls_for_a_day(season):
    theirs = whaleview.Store.copy_of(season)
    with theirs.changing() as contents:
        contents.settings["calls_for_day"] = "1"
    theirs.save_as(season.folder / "theirs.h5")
    theirs.close()
    add_sources(season, [theirs.path], [], {}, None, False)
    assert whaleview.daily_presence(season)[-1].presence == "POSSIBLY_DETECTED"


def test_names_in_the_report_stay_text(season):
    with season.changing() as contents:
        whaleview.set_details(contents, "A", {"project_name": ODD_NAME})
        whaleview.rename_deployment(contents, "A", ODD_NAME)
    page = report_of(season)
    assert not page.find_all("b") and page.get_text().count(ODD_NAME) > 3


def test_only_the_audits_own_verdicts_give_a_precision(season):
    ((estimate,),) = audit.scan_precisions(season).values()
    assert (estimate.judged, estimate.precision) == (5, 0.8)
    for action in set(season.events.action.tolist()):
        season.undo(action)
    season.record(EventKind.VERDICT, range(5), "Ann", label=1)
    assert "has not been audited" in report_of(season).get_text()


def test_a_detection_has_one_probability_and_one_set_of_bounds(season, cli):
    season.record(EventKind.BOUNDS, [1], "Ann", call_start=40.25, call_end=40.75)
    season.checkpoint()
    cli("scan", season.folder / "sea", "--out", season.folder / "scan.csv", status=1)
    scanned = read_csv(season.folder / "scan.csv")
    probabilities = [float(row["probability"]) for row in scanned]
    spans_s = [(float(row["start"]), float(row["end"])) for row in scanned]
    spans_s[1] = (40.25, 40.75)

    everything = read_csv(exported(season, "csv", "all.csv"))
    ketos = read_csv(exported(season, "ketos", "ketos.csv"))
    raven = read_csv(exported(season, "raven", "raven.txt"), "\t")
    for table in (everything, ketos, raven):
        assert sorted(float(row["scan_probability"]) for row in table) == sorted(probabilities)
    assert sorted((float(row["start"]), float(row["end"])) for row in ketos) == sorted(spans_s)
    assert sorted(float(row["File Offset (s)"]) for row in raven) == sorted(dict(spans_s))
    assert (everything[1]["call_start"], everything[1]["call_end"]) == ("40.25", "40.75")
    for column in ("class", "deployment", "datetime"):
        assert [row[column] for row in everything] == [row[column] for row in scanned]
    assert scanned[0]["datetime"].startswith("2020-03-01T00:00:")
    assert scanned[0]["datetime"].endswith("+00:00")


def test_a_call_across_an_edge_is_exported_whole(season):
    whaleview.export(season, "wav", season.folder / "wav", rows=[4])
    (path,) = (season.folder / "wav").rglob("*.wav")
    assert soundfile.info(path).duration == 2
    assert whaleview.load_model().probability(whaleview.load_model().score(path))[0] > 0.95


def test_copies_and_moves_do_not_shift_ravens_times(season):
    def times():
        rows = read_csv(exported(season, "raven", "raven.txt"), "\t")
        return [(row["Begin File"], row["Begin Time (s)"]) for row in rows]

    before = times()
    moved = (season.folder / "sea").rename(season.folder / "moved")
    copy = shutil.copytree(moved, season.folder / "a copy")
    whaleview.scan_to_store(season, [moved, copy], report=whaleview.Report())
    assert times() == before


def test_two_files_never_share_a_filename(tmp_path):
    for seed, site in enumerate(("north", "south")):
        write_recording(tmp_path / site, calls_s=[20], seed=seed)
    with whaleview.Store.create(tmp_path / "s.h5") as store:
        whaleview.scan_to_store(store, tmp_path)
        names = [row["filename"] for row in read_csv(exported(store, "ketos", "k.csv"))]
    assert names == ["north/A_20200301T000000Z.wav", "south/A_20200301T000000Z.wav"]
