"""Opening a subfolder of reviewed work."""

import re
import shutil
from datetime import timedelta

import numpy as np
import pytest

import whaleview
from tests.seasons import START, write_recording
from tests.support import with_calls, write
from whaleview import Store
from whaleview.store.deployment_editing import rename_deployment, set_left_out
from whaleview.store.schema import EventKind


def labels_by_file(store):
    names = [path.rpartition("/")[2] for path in store.clips.path.tolist()]
    return dict(zip(zip(names, store.clips.start, strict=True), store.clips.label, strict=True))


@pytest.fixture
def reviewed_clips(clips):
    """Three folders of clips, with one verdict on them all."""
    for index, path in enumerate(sorted(clips.iterdir())[:9]):
        (folder := clips.parent / "all" / ("a", "a2", "b")[index // 3]).mkdir(0o755, True, True)
        shutil.move(path, folder)
    with Store.create(clips.parent / "all" / "whaleview.h5") as store:
        whaleview.import_files(store, store.folder)
        store.record(EventKind.VERDICT, np.arange(9), label=2)
        store.record(EventKind.NOTE, [1], text="faint")
    return store


def test_a_subfolder_gets_only_its_own_clips_even_those_that_are_gone(launch, reviewed_clips):
    folder = reviewed_clips.folder / "a"
    (folder / "synthetic003.wav").unlink()
    app = launch(folder).settle()
    assert "earlier work on 3 of these clips" in app.notices
    app.push(app.window.banner, "Bring it in")
    assert labels_by_file(app.store) == {(f"synthetic00{n}.wav", 0): 2 for n in (1, 2, 3)}
    assert app.session.visible.details(1).note == "faint"
    app.window.close()
    assert "earlier work" not in launch(folder).settle().notices


def test_the_rest_of_one_action_still_comes_in_later(launch, reviewed_clips):
    app = launch(reviewed_clips.folder / "a").settle().do("act")
    app.do("add_folder", reviewed_clips.folder / "b").window.close()
    app = launch(app.store.path).settle()
    assert "earlier work on 3 of these clips" in app.notices
    assert app.do("act").store.clips.label.tolist() == [2] * 6
    assert app.do("merge", reviewed_clips.path).store.clips.label.tolist() == [2] * 9
    assert len(app.store.events) == len(reviewed_clips.events)


def test_a_month_of_a_season_keeps_its_days_and_gets_no_others(launch, tmp_path):
    sea = tmp_path / "sea"
    april = START.replace(month=4)
    # The last file of March runs on into April, with a call across the join.
    joined = with_calls([20, 50, 129.3, 200], 260)
    write(sea / "A" / "2020-03" / "A_20200331T235750Z.wav", joined[:260_000])
    write(sea / "A" / "2020-04" / "A_20200401T000000Z.wav", joined[260_000:])
    write_recording(sea / "A" / "2020-03", april - timedelta(2), seed=1)
    write_recording(sea / "A" / "2020-03", april - timedelta(3), [30], seed=2)
    write_recording(sea / "B", START, [40], seed=3, site="B")
    with Store.create(sea / "whaleview.h5") as season:
        whaleview.scan_to_store(season, sea)
        whaleview.add_scores(season, "only at B", {season.names[-1]: 1.0})
        season.record(EventKind.VERDICT, np.arange(len(season)), label=1)
        with season.changing() as contents:
            rename_deployment(contents, "A", "Stellwagen")
            whaleview.set_details(contents, "Stellwagen", {"site_code": "SB1"})
            set_left_out(contents, np.flatnonzero(contents.recordings.path.contains("0329T")), True)
            contents.settings["calls_for_day"] = "2"

    app = launch(sea / "A" / "2020-03").settle()
    assert "earlier work on 4 of these clips and a search of 3 of these recordings" in app.notices
    store = app.push(app.window.banner, "Bring it in").store
    assert "Found 1 site" not in app.notices
    expected = {key: 1 for key in labels_by_file(season) if key[0].startswith("A_202003")}
    assert labels_by_file(store) == expected and len(expected) == 4
    assert (len(store.recordings), len(store.runs), store.recordings.left_out.sum()) == (3, 1, 1)
    (site,) = whaleview.list_deployments(store)
    assert (site.name, site.details["site_code"]) == ("Stellwagen", "SB1")
    assert store.settings["calls_for_day"] == "2"

    def days(of):
        return {
            day.date.day: (day.presence, day.calls, day.hours_scanned)
            for day in whaleview.daily_presence(of.snapshot())
            if day.deployment == "Stellwagen" and day.date.month == 3
        }

    assert days(store) == days(season) and days(store)[30][0] == "NOT_DETECTED"
    app.window.close()
    assert "this store lacks" not in launch(sea / "A" / "2020-03").settle().notices


@pytest.mark.parametrize("way", ["offer", "merge"])
def test_a_tables_box_replaces_that_of_a_detection_without_a_verdict(launch, tmp_path, way):
    sea = tmp_path / "sea"
    write_recording(sea / "A", START, [20, 50], seed=1)
    (name,) = (path.name for path in (sea / "A").iterdir())
    table = tmp_path / "annotations.csv"
    rows = [f"{name},{start},{start + 1.5},46,209,1" for start in (19.75, 49.75)]
    table.write_text("\n".join(["file,start_s,end_s,low_hz,high_hz,label", *rows]))
    with Store.create(sea / "whaleview.h5") as season:
        whaleview.scan_to_store(season, sea / "A")
        whaleview.import_files(season, [], tables=[table])
        season.record(EventKind.VERDICT, [0], label=2)
    with Store.create(sea / "A" / "whaleview.h5") as own:
        whaleview.scan_to_store(own, sea / "A")
        own.record(EventKind.VERDICT, [1], label=1)
    assert len(season) == len(own) == 2 and own.clips.start[0] != 19.75

    app = launch(sea / "A").settle()
    app.push(app.window.banner, "Bring it in") if way == "offer" else app.do("merge", season.path)
    clips = app.settle().store.clips
    box = (clips.start[0], clips.end[0], clips.low_hz[0], clips.high_hz[0])
    assert re.search("sea/whaleview.h5 added 1 verdict.* 2 imported labels", app.notices)
    assert box == (19.75, 21.25, 46, 209)
    assert clips.start[1] == own.clips.start[1] and clips.label.tolist() == [2, 1]
