"""Scanning from the window, and what is shown for a detection."""

import threading
from datetime import timedelta

import numpy as np
import pytest
from PySide6.QtCore import QDate, Qt

from tests.seasons import START, released_store, write_recording
from tests.support import with_calls, write
from whaleview import Store, import_files, scan_to_store, set_details
from whaleview.detection import scan_runner
from whaleview.review import scan_job


@pytest.fixture
def sea(tmp_path):
    """Two sites, with a file and two calls on each of two days."""
    for seed, (site, day) in enumerate([("A", 0), ("A", 1), ("B", 0), ("B", 1)]):
        write_recording(tmp_path / "sea", START + timedelta(day), [20, 40], seed=seed, site=site)
    return tmp_path / "sea"


@pytest.fixture
def steps(monkeypatch):
    """A scan gives the results of one more file each time that this is released."""
    allowed = threading.Semaphore(0)
    real = scan_job.search

    def search(plan, progress):
        for findings in real(plan, progress):
            while not allowed.acquire(timeout=0.01):
                progress("Scanning", 0)
            yield findings

    monkeypatch.setattr(scan_job, "search", search)
    return allowed


def test_the_dialog_chooses_what_to_scan_and_says_what_is_left(launch, sea):
    app = launch(sea).settle()
    dialog = app.scan_dialog()
    assert "Still to search: 8.7 min of" in dialog.forecast.text()
    assert "less than a minute" in dialog.forecast.text()
    dialog.threshold.setValue(0.6)
    assert "NOT_DETECTED" in dialog.about_threshold.text()
    dialog.threshold.setValue(0.2)
    dialog.sites.item(0).setCheckState(Qt.CheckState.Unchecked)
    dialog.first_day.setDate(QDate(2020, 3, 2))
    app.push(dialog, "Scan")
    assert [name[:10] for name in app.store.names] == ["B_20200302"] * 2
    assert "2 of them new" in app.notices

    dialog = app.scan_dialog()
    assert "Still to search: 6.5 min of" in dialog.forecast.text()
    dialog.detector.setCurrentText("thesis-gmm")
    app.settle()
    assert "Still to search: 8.7 min of" in dialog.forecast.text()
    assert dialog.threshold.value() == 0.5


def test_results_arrive_without_moving_the_reviewer(launch, sea, steps, qtbot, monkeypatch):
    monkeypatch.setattr(scan_runner, "FIRST_SAVE_S", 0)
    monkeypatch.setattr(scan_runner, "SAVE_EVERY_S", 0)
    app = launch(sea).settle().choose("unreviewed")
    app.scan_dialog().start_button.click()
    assert "as they are found" in app.workspace.empty_page.text.text()
    steps.release()
    qtbot.waitUntil(lambda: app.clip is not None)
    app.session.editor.judge(1)
    app.session.queue.go(0)
    steps.release()
    qtbot.waitUntil(lambda: len(app.rows) == 4)
    assert (app.rows, app.clip.row) == ([0, 1, 2, 3], 0)
    assert app.manager.runner.job_with_progress().title == "Scanning"
    steps.release(2)
    assert (app.settle().rows, app.clip.row) == (list(range(8)), 0)
    assert app.store.clips.label.tolist() == [1] + [-1] * 7


@pytest.mark.parametrize("closes", [False, True])
def test_cancelling_or_closing_keeps_what_was_found(launch, sea, steps, qtbot, monkeypatch, closes):
    monkeypatch.setattr(scan_runner, "FIRST_SAVE_S", 1000)
    app = launch(sea).settle()
    app.scan_dialog().start_button.click()
    steps.release()
    qtbot.waitUntil(lambda: bool(app.session.scan._scan.unsaved))
    assert not len(app.store)
    if closes:
        app.window.close()
    else:
        assert "stopped before its end, with 0.11 hours to do" in app.do("cancel").notices
    saved = Store.open(app.store.path, read_only=True)
    assert (len(saved), saved.scanned.sum()) == (2, 1)


def test_a_detection_has_the_scans_probability_and_bounds_everywhere(launch, model, tmp_path):
    path = write(tmp_path / "x.wav", with_calls(np.arange(5, 125, 10), 130, snr_db=-6))
    with Store.create(tmp_path / "s.h5") as store:
        found = scan_to_store(store, path, model, min_probability=0.01).detections
    expected = [detection.probability for detection in found]
    assert min(expected) < 0.1 and max(expected) > 0.5
    app = launch(tmp_path / "s.h5")
    rows = np.arange(len(found))
    for is_scored in (False, True):
        assert app.scores.known().all() == is_scored
        assert [clip.probability for clip in app.session.visible.summaries(rows)] == expected
        assert sorted(app.choose("audit").rows) == rows.tolist()
        app.settle()
    assert app.panel("audit").result.detections == len(found)

    weakest = int(np.argmin(expected))
    app.session.queue.go_to_row(weakest)
    app.settle()
    facts = app.session.visible.details(weakest).facts
    assert [fact for fact in facts if "%" in fact] == [f"Found by upcall-hmm: {min(expected):.1%}"]
    lines = app.workspace.clip_view.bounds.lines
    assert all(line.isVisible() for line in lines)
    bounds_s = (found[weakest].start_s, found[weakest].end_s)
    assert [line.value() for line in lines] == pytest.approx(bounds_s, abs=1e-6)


def test_a_scan_joins_the_copies_that_a_released_store_held(launch, tmp_path):
    paths = [write_recording(tmp_path / folder, calls_s=[30, 80]) for folder in "ab"]
    with released_store(tmp_path, paths) as store:
        store.relabel(store.names[2], 1)
        store.save_as(tmp_path / "old.h5")
    app = launch(store.path).settle()
    app.push(app.scan_dialog(), "Scan")
    assert len(app.store.recordings) == len(app.store.deployments) == 1
    assert app.store.clips.label[app.store.clips.removed == 0].tolist() == [1, -1]


def test_the_dialog_looks_at_the_files_and_the_outcome_comes_first(launch, sea):
    empty = write_recording(sea, START + timedelta(hours=1))
    empty.write_bytes(b"")
    app = launch(sea).settle()
    app.push(app.scan_dialog(), "Scan")
    message = app.session.messages.pending[-1].text
    assert message.startswith("The scan has finished, with 8 detections") and empty.name in message

    for hours in range(3):  # one is replaced, one is mended and one is new
        write_recording(sea, START + timedelta(hours=hours), [20], seconds=140, seed=9 + hours)
    dialog = app.scan_dialog()
    assert "Still to search: 7 min of" in dialog.forecast.text()
    assert "cannot be" not in dialog.forecast.text()
    app.push(dialog, "Scan")
    assert "finished, with 9 detections" in app.notices
    assert "Nothing is left" in app.scan_dialog().forecast.text()


def test_the_dialogs_days_are_the_deployments_own(launch, sea, tmp_path):
    with Store.create(tmp_path / "s.h5") as store:
        import_files(store, sea)
        with store.changing() as contents:
            for site in "AB":
                set_details(contents, site, {"day_zone": "America/New_York"})
    dialog = launch(store.path).settle().scan_dialog()
    days = (dialog.first_day.date(), dialog.last_day.date())
    assert days == (QDate(2020, 2, 29), QDate(2020, 3, 1))
    assert dialog.about_days.text() == "in America/New_York"
