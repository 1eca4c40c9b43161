"""Undoing an import of tables, with the work that was done since."""

import os
import shutil

import h5py
import numpy as np
import pytest

import whaleview
from tests.support import with_calls, write
from whaleview.audio.spans import Span
from whaleview.review import import_undo
from whaleview.review.opening import OpenRequest

NAME = "Bay_UTC_20210301_000000.wav"
ROWS = ((5, "gunshot"), (19.9, "upcall"), (40, "upcall"), (50, "moan"))
# These only record that audio has been read.
READ_COLUMNS = ("hash", "file_size", "file_modified_ns")


@pytest.fixture
def app(launch, tmp_path):
    return launch(write(tmp_path / "sea" / NAME, with_calls([20, 70], 130)).parent).settle()


@pytest.fixture
def boxes(tmp_path):
    rows = [f"{NAME},{start},{start + 1.2},80,200,{label},ab" for start, label in ROWS]
    (path := tmp_path / "t.csv").write_text(
        "\n".join(["file,start,end,low_hz,high_hz,label,by", *rows])
    )
    return path


def saved(app):
    """All that is in the store's file, as h5py alone sees it."""
    app.store.checkpoint()
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset) and not name.endswith(READ_COLUMNS):
            found[name] = repr(item[()].tolist())

    with h5py.File(app.store.path) as file:
        file.visititems(note)
        return found | {name: repr(value) for name, value in file.attrs.items()}


def verdicts(store):
    rows = np.flatnonzero(store.reviewed)
    return dict(
        zip(store.clips.start[rows].tolist(), store.clips.label[rows].tolist(), strict=True)
    )


def judge(app, start_s, action):
    app.session.queue.choose("every class", app.store.clips.start.tolist().index(start_s))
    return app.settle().do(action)


def test_each_import_is_taken_out_exactly_and_in_its_place(app, boxes, tmp_path):
    (scores := tmp_path / "s.csv").write_text(
        f"file,start,end,score\n{NAME},40,41,0.5\n{NAME},90,91,2"
    )
    app.scan().do("last").do("yes")
    scanned = saved(app)
    detected_s = app.store.clips.start[0]
    names = app.do("add_table", boxes).store.names
    assert app.store.clips.start[0] == 19.9 != detected_s
    with_boxes = saved(app)
    app.manager.add(OpenRequest(tables=[scores], detector="net", searched=True))
    app.settle().session.choose_detector("net")
    assert saved(app.do("undo")) == with_boxes

    judge(app, 40, "no").do("undo")
    assert len(app.store) == 5
    assert saved(app.do("undo")) == scanned
    assert not app.do("undo").store.reviewed.any()
    assert app.do("add_table", boxes).store.names == names


def test_clips_that_were_worked_on_stay_and_their_verdicts_can_still_be_undone(app, boxes):
    judge(app.do("add_table", boxes), 40, "no")
    app.draw_call(Span(app.store.audio_path(NAME), 0, 70, 71), 80, 200)
    app.session.notes.edit(3, "still being typed")
    app.settle().push(app.window.banner, "Undo")
    assert "removed 2 clips" in app.notices and "2 stayed" in app.notices
    reopened = whaleview.Store.open(app.store.path, read_only=True)
    for store in (app.store, reopened):
        assert store.clips.start.tolist() == [40, 50, 70] and verdicts(store) == {40: 0, 70: 1}
        assert store.clips.original_label.tolist() == [-1] * 3 and len(store.classes) == 1
    assert reopened.to_frame().note.tolist() == ["", "still being typed", ""]
    assert verdicts(app.do("undo").do("undo").store) == {40: 0}
    assert app.do("undo").clip.row == 0 and not verdicts(app.store)


def test_a_moved_box_stays_where_it_was_judged(app, boxes):
    judge(app.scan().do("add_table", boxes), 19.9, "possible").push(app.window.banner, "Undo")
    assert verdicts(app.store) == {19.9: 2} and len(app.store) == 2


def test_a_scan_since_keeps_its_detections(app, boxes):
    app.do("add_table", boxes).scan().do("undo")
    store = app.store
    assert sorted(store.clips.start[store.detections.clip]) == pytest.approx([20, 70], abs=0.3)
    assert len(store) == 2 and store.scanned.all() and not store.clips.original_label.max() + 1


def test_it_is_refused_after_a_merge_and_earlier_verdicts_are_still_reached(app, boxes, tmp_path):
    app.scan().do("last").do("yes").do("add_table", boxes).store.checkpoint()
    theirs = shutil.copy(app.store.path, app.store.path.with_name("theirs.h5"))
    app.do("merge", theirs).do("undo")
    assert "merged in since" in app.notices and len(app.store) == 5 and app.store.reviewed.any()
    assert not app.do("undo").store.reviewed.any()


def test_labels_of_whole_files_go_and_the_files_stay(launch, clips, demo):
    app = launch(clips, tables=[demo[1]]).settle()
    assert (app.store.clips.label >= 0).all()
    assert app.do("undo").store.clips.label.tolist() == [-1] * 40
    assert "still in the store" in app.notices
    assert (app.do("redo").store.clips.label >= 0).all()


def test_a_verdict_given_while_it_is_prepared_is_kept(app, boxes, monkeypatch):
    store = app.do("add_table", boxes).store
    prepare = import_undo.prepare_reversal

    def prepare_and_judge(*arguments):
        reversal = prepare(*arguments)
        if not len(store.events):
            store.relabel(store.names[2], 0)
        return reversal

    monkeypatch.setattr(import_undo, "prepare_reversal", prepare_and_judge)
    assert verdicts(app.do("undo").store) == {40: 0} and len(app.store) == 1


def test_a_crash_at_any_step_leaves_the_store_before_or_after(app, boxes, tmp_path, monkeypatch):
    judge(app.do("add_table", boxes), 5, "yes").do("undo")
    judge(app, 40, "no")
    crashes = []
    files = app.store.files
    replace = os.replace

    def replace_and_crash(source, destination):
        for is_done in (False, True):
            if is_done:
                replace(source, destination)
            (folder := tmp_path / f"crash {len(crashes)}").mkdir()
            for path in filter(os.path.exists, files):
                shutil.copy(path, folder)
            crashes.append(folder / "whaleview.h5")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_and_crash)
        app.push(app.window.banner, "Undo")
    sizes = set()
    for path in crashes:
        with whaleview.Store.open(path) as store:
            assert verdicts(store) == {40: 0} and not store.take_notes()
            sizes.add(len(store))
    assert sizes == {4, 1}


def test_a_failed_save_changes_nothing_and_can_be_tried_again(app, boxes, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    app.do("add_table", boxes).store.checkpoint()
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", refuse)
        assert len(app.do("undo").store) == 4 and "No space" in app.notices
    assert not len(app.do("undo").store)


def test_the_clips_judged_in_a_queue_stay_in_its_list(app, boxes):
    app.scan().session.queue.choose("unreviewed")
    app.settle().do("yes").do("add_table", boxes).do("undo")
    assert app.session.queue.cursor.rows.tolist() == [0, 1] and app.clip.row == 1


def test_an_undo_meant_for_a_merge_takes_back_no_verdict(app):
    app.scan().do("yes").store.checkpoint()
    theirs = shutil.copy(app.store.path, app.store.path.with_name("theirs.h5"))
    said = []
    app.session.editor.nothing_done.connect(said.append)
    assert app.do("merge", theirs).do("undo").store.reviewed.any()
    assert "merge cannot be undone" in said[0]
    assert not app.do("undo").store.reviewed.any()
