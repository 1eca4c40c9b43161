"""Drawing, moving, judging and deleting boxes, and all that must then go by the change."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import whaleview
from tests.box_desk import (
    Desk,
    box,
    calls_by_day,
    file_name,
    import_table,
    new_store,
    scan,
    write_audio,
)
from tests.support import noise, write
from whaleview import Report, Store, WhaleviewError
from whaleview.evaluation import audit
from whaleview.importing.audio_checks import check_audio
from whaleview.importing.clip_loading import load_clip
from whaleview.reporting.presence import Calendar
from whaleview.store import annotations
from whaleview.store.box_places import Place
from whaleview.store.queries import training_labels
from whaleview.store.schema import EventKind

UP = "up-call"


@pytest.fixture
def audio(tmp_path):
    return write_audio(tmp_path / "audio")


@pytest.fixture
def desks():
    opened = []

    def open_desk(store, reviewer="Ann"):
        opened.append(Desk(store, reviewer))
        return opened[-1]

    yield open_desk
    for desk in opened:
        desk.close()


@pytest.fixture
def desk(desks, audio, tmp_path):
    return desks(new_store(tmp_path / "ann.h5", audio))


@pytest.fixture
def scanned(desks, audio, tmp_path):
    store = new_store(tmp_path / "ann.h5", audio)
    scan(store, audio)
    desk = desks(store)
    assert desk.shown() == [(start_s, UP, -1, False) for start_s in (10, 45, 100)]
    return desk


def changed_outside(desk, change, *arguments, **options):
    """Change the store as the session's writer would."""
    result = change(desk.settle().store, *arguments, **options)
    desk.session.writer.contents_changed.emit()
    return result


def read_all(store):
    store.record_observations(check_audio(store, Report()).observations)
    return store


def exported(store, kind, tmp_path, delimiter=","):
    out = tmp_path / f"{kind}.txt"
    whaleview.export(store, kind, out)
    with out.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def state(store):
    """Return what each clip is, once its audio has been read, in an order that merges keep."""
    clips = read_all(store).clips
    rows = np.flatnonzero(clips.are_exported())
    names = ("start", "end", "low_hz", "high_hz", "label", "conflict")
    columns = [np.nan_to_num(clips.array(name)[rows]).tolist() for name in names]
    return sorted(zip([path[-20:] for path in clips.path.tolist(rows)], *columns, strict=True))


def categories(store):
    return [day.presence for day in whaleview.daily_presence(store)]


def test_a_box_needs_no_verdict_waits_for_one_and_is_of_the_chosen_class(desk):
    desk.session.classes.choose("gunshot")
    row = desk.boxes.add(box(20))
    desk.session.classes.choose(UP)
    assert desk.shown() == [(20, "gunshot", -1, False)]
    assert desk.browser.selected_row == row
    assert not desk.store.candidates[row]
    assert desk.store.for_class("gunshot").candidates[row]


@pytest.mark.parametrize(
    ("place", "words"),
    [
        (box(70), "lies in a gap"),
        (box(55, 95), "cannot cross a gap"),
        (box(130), "lies in a gap"),
        (box(20, 20), "no length"),
        (box(np.nan), "no length"),
        (box(20, channel=1), "no channel 2"),
        (box(20, low_hz=1200, high_hz=1500), "nothing above 1000 Hz"),
    ],
)
def test_a_box_where_there_is_no_audio_is_refused(desk, place, words):
    with pytest.raises(WhaleviewError, match=words):
        desk.boxes.add(place, 1)
    assert not len(desk.store.events)


def test_a_box_is_cut_to_the_audio_and_may_cross_a_join(desk):
    for place in (box(29.5), box(59.5), box(89.5, high_hz=1500)):
        desk.boxes.add(place, 1)
    assert state(desk.store) == [
        (file_name(0)[-20:], 29.5, 30.5, 80, 220, 1, 0),
        (file_name(1)[-20:], 29.5, 30, 80, 220, 1, 0),
        (file_name(2)[-20:], 0, 0.5, 80, 1000, 1, 0),
    ]


def test_everything_goes_by_where_a_box_was_moved_to(desk, audio, tmp_path):
    store = desk.store
    row = desk.boxes.add(box(20), 1)
    desk.session.editor.write_note(row, "faint")
    desk.session.editor.set_bounds(row, 20.2, 20.8)
    name = store.names[row]
    table = desk.settle().session._scoring.tables[0]
    assert table.probabilities()[row] < 0.5
    calendar = Calendar.of(store)
    assert calls_by_day(store) == [1, 0]

    assert desk.boxes.move(row, box(44.9, 46.1, 70, 210)) == row
    desk.settle()
    assert (store.names, store.clips.label.tolist()) == ([name], [1])
    assert not store.clips.has_changed().any()
    assert table.probabilities()[row] > 0.5
    assert calls_by_day(store) == [0, 1]
    assert [day.calls for day in whaleview.daily_presence(store, calendar)] == [0, 1]
    samples = soundfile.read(audio / file_name(1), dtype="float32")[0]
    assert np.array_equal(load_clip(store, row).samples, samples[29_000:33_000])
    (cells,) = exported(store, "csv", tmp_path)
    found = [cells[key] for key in ("start", "end", "note", "call_start", "label")]
    assert found == ["14.9", "16.1", "faint", "", "1"]
    (cells,) = exported(store, "raven", tmp_path, "\t")
    assert [float(cells[key]) for key in ("File Offset (s)", "Low Freq (Hz)")] == [14.9, 70]
    (cells,) = exported(store, "measurements", tmp_path)
    assert float(cells["snr_db"]) > 5
    history = {one["kind"]: one for one in exported(store, "history", tmp_path)}
    assert history["move"]["file"].endswith(file_name(1))
    assert [history[kind]["low_hz"] for kind in ("place", "move")] == ["80.0", "70.0"]
    assert desk.boxes.add(box(45), 1) == row
    desk.undo()

    desk.undo()
    assert state(store) == [(file_name(0)[-20:], 20, 21, 80, 220, 1, 0)]
    assert annotations.call_bounds_s(store).tolist() == [[20.2, 20.8]]
    assert desk.settle().browser.selected_row == row
    desk.redo()
    assert desk.shown() == [(45, UP, 1, True)]


def test_review_shows_a_moved_box_where_it_is_and_lists_no_deleted_one(desk):
    rows = [desk.boxes.add(box(start_s), 1) for start_s in (5, 20, 25)]
    desk.browser.set_shown(False)
    queue = desk.session.queue
    assert queue.cursor.rows.tolist() == rows
    queue.go_to_row(rows[1])
    desk.browser.set_shown(True)
    desk.boxes.move(rows[1], box(50))
    desk.boxes.delete(rows[0])
    assert desk.settle().session.visible.clip.sound.start_s == 19.5
    assert desk.store.clips.label[rows[1]] == 1
    assert (queue.cursor.rows.tolist(), queue.row) == (rows[1:], rows[1])


def test_day_by_day_counts_a_moved_box_on_its_new_day(scanned):
    desk = scanned
    desk.session.queue.choose("days")
    rows = [desk.boxes.add(box(start_s), 1) for start_s in (2, 5, 20)]
    first = desk.row_at(10.5)
    assert first not in desk.session.queue.cursor.rows
    desk.boxes.move(rows[0], box(50))
    assert first in desk.session.queue.cursor.rows


def test_scoring_that_was_under_way_does_not_void_a_moved_box_s_verdict(desk):
    row = desk.boxes.add(box(20), 1)
    desk.session.start_scoring()
    desk.boxes.move(row, box(5))
    assert state(desk.settle().store) == [(file_name(0)[-20:], 5, 6, 80, 220, 1, 0)]


def test_a_move_does_not_bring_back_a_verdict_on_audio_that_was_replaced(desk, audio):
    import_table(desk.store, audio, (0, 20, 21, 1))
    desk.session.writer.contents_changed.emit()
    desk.boxes.judge(0, 0)
    desk.settle()
    write(audio / file_name(0), noise(30, 5))
    read_all(desk.store)
    desk.boxes.move(0, box(20.2))
    assert desk.shown() == desk.settle().shown() == [(20, UP, -1, False)]
    desk.boxes.judge(0, 2)
    desk.boxes.move(0, box(25))
    assert desk.settle().shown() == [(25, UP, 2, True)]


@pytest.mark.parametrize("saved_after", range(8))
def test_a_crash_at_any_time_after_a_save_loses_no_edit(desk, tmp_path, saved_after):
    boxes = desk.boxes
    steps = [
        lambda: boxes.add(box(20), 2),
        lambda: boxes.move(0, box(29.5)),
        lambda: boxes.judge(0, 1),
        lambda: boxes.move(0, box(95, 97, 100, 300)),
        desk.undo,
        lambda: boxes.add(box(50), 1),
        lambda: boxes.delete(1),
        lambda: boxes.add(box(50)),
    ]
    for index, step in enumerate(steps):
        step()
        desk.settle()
        if index == saved_after:
            desk.store.checkpoint()
        with Store.open(copy_beside(desk.store), read_only=True) as again:
            assert state(again) == state(desk.store)
    assert desk.shown() == [(30, UP, 1, True), (50, UP, -1, False)]


def copy_beside(store):
    """Copy what a crash now would leave, to where the paths of its audio still hold."""
    path = store.path.with_name("crashed.h5")
    shutil.copy(store.path, path)
    journal = path.with_name("crashed.h5.journal")
    journal.unlink(missing_ok=True)
    if store.has_journal:
        shutil.copy(store.files[1], journal)
    return path


def test_a_deleted_box_is_only_in_the_history_and_undo_brings_back_its_verdict(
    desk, audio, tmp_path
):
    changed_outside(desk, import_table, audio, (0, 10, 11, 1), (1, 15, 16, 1))
    store = desk.store
    desk.boxes.judge(0, 1)
    drawn = desk.boxes.add(box(20), 1)
    for row in (0, 1, drawn):
        desk.boxes.delete(row)
    assert (desk.shown(), desk.browser.selected_row) == ([], None)
    assert calls_by_day(store) == [0, 0]
    assert training_labels(store).tolist() == [-1, -1, -1]
    assert not store.reviewed.any() and not store.candidates.any() and store.to_frame().empty
    assert [row["kind"] for row in exported(store, "history", tmp_path)].count("delete") == 3
    assert annotations.clip_history(store, drawn)[-1].description == "deleted the box"
    for row in (drawn, 1, 0):
        desk.undo()
        assert desk.browser.selected_row == row
    assert desk.shown() == [(10, UP, 1, True), (20, UP, 1, True), (45, UP, 1, False)]


def test_a_box_can_be_drawn_and_a_call_found_where_one_was_deleted(desk, audio):
    for start_s in (10, 45):
        desk.boxes.delete(desk.boxes.add(box(start_s), 0))
    desk.boxes.add(box(10), 1)
    changed_outside(desk, scan, audio)
    assert desk.shown() == [(10, UP, 1, True), (45, UP, -1, False), (100, UP, -1, False)]
    assert len(set(desk.store.names)) == 5


def test_importing_a_table_again_brings_back_no_box_that_was_moved_or_deleted(desk, audio):
    desk.boxes.add(box(100))
    rows = [(0, 10, 11, 1), (1, 15, 16, 1), (2, 10.1, 11.2, 1)]
    changed_outside(desk, import_table, audio, *rows)
    desk.boxes.move(desk.row_at(10.5), box(50))
    desk.boxes.delete(desk.row_at(45.5))
    desk.boxes.delete(desk.row_at(100.5))
    report = changed_outside(desk, import_table, audio, *rows)
    assert desk.shown() == [(50, UP, 1, False)]
    assert "2 went to boxes that were deleted" in " ".join(report.notes)


def test_a_detector_s_row_is_not_lost_to_a_box_that_was_moved_or_deleted(desk, audio):
    changed_outside(desk, import_table, audio, (0, 10, 11, 0), (1, 15, 16, 0))
    desk.boxes.judge(0, 0)
    desk.boxes.move(0, box(20))
    desk.boxes.judge(1, 0)
    desk.boxes.delete(1)
    rows = [(0, 10, 11, 0.9), (1, 15, 16, 0.8)]
    changed_outside(
        desk, import_table, audio, *rows, header="filename,start,end,score", detector="d"
    )
    assert [(start_s, is_verdict) for start_s, _, _, is_verdict in desk.shown()] == [
        (10, False),
        (20, True),
        (45, False),
    ]


def test_a_deleted_detection_is_a_false_alarm_that_no_scan_brings_back(scanned, audio, tmp_path):
    desk = scanned
    store = desk.store
    row = desk.row_at(10.5)
    desk.boxes.delete(row)
    assert [start_s for start_s, *_ in desk.shown()] == [45, 100]
    assert (store.clips.label[row], store.reviewed[row]) == (0, True)
    assert categories(store) == ["NOT_DETECTED", "NOT_AVAILABLE"]
    assert len(exported(store, "csv", tmp_path)) == 2
    table = desk.session._scoring.tables[0]
    assert row in audit.audit_order(table, None)
    assert (audit.audit_labels(store) == -1).all()
    whaleview.scan_to_store(store, [audio], table.model, Report(), min_probability=0.3)
    desk.session.writer.contents_changed.emit()
    assert 10 not in [start_s for start_s, *_ in desk.shown()]

    assert desk.boxes.add(box(10), 1) == row
    assert desk.shown()[0] == (10, UP, 1, True)
    desk.undo()
    store.relabel(store.names[row], 2, "Bea")
    assert desk.shown()[0] == (10, UP, 2, True)


def test_deleting_the_audit_s_false_alarms_leaves_its_precision(scanned):
    desk = scanned
    desk.session.queue.choose(audit.QUEUE)
    for label in (0, 1, 1):
        desk.settle().session.editor.judge(label)
    table = desk.session._scoring.tables[0]
    desk.boxes.delete(int(np.argmax(desk.store.clips.label == 0)))
    estimate = audit.estimate_precision(table)
    assert (estimate.judged, estimate.detections, estimate.precision) == (3, 3, 2 / 3)


def test_deleting_one_class_s_detection_is_no_verdict_on_another_s(scanned, audio):
    desk = scanned
    options = {"header": "filename,start,end,score", "detector": "d", "class_name": "humpback"}
    changed_outside(desk, import_table, audio, (0, 10, 11, 0.9), **options)
    row = desk.row_at(10.5)
    desk.boxes.delete(row)
    assert desk.shown()[0] == (10, "humpback", -1, False)
    assert "It stays, as it may be humpback" in desk.said[-1]
    desk.boxes.delete(row)
    assert len(desk.shown()) == 2


def test_a_detection_can_be_adjusted_but_not_walked_off_its_sound(scanned, audio):
    desk = scanned
    row = desk.row_at(10.5)
    place = desk.boxes.find(row).place(0)
    shifts_s = iter(np.arange(0.2, 3, 0.2))
    moved = row
    while moved == row:
        shift_s = next(shifts_s)
        moved = desk.boxes.move(row, box(place.start_s + shift_s, place.end_s + shift_s))
    assert 0.3 < shift_s < 0.9
    desk.boxes.move(moved, box(20))
    desk.boxes.judge(moved, 0)
    assert categories(desk.store)[0] == "NOT_AVAILABLE"
    changed_outside(desk, scan, audio)
    assert len(desk.shown()) == 4


def test_a_yes_goes_with_a_detection_that_is_moved_to_another_sound(scanned):
    desk = scanned
    row = desk.row_at(10.5)
    desk.boxes.judge(row, 1)
    desk.session.editor.write_note(row, "faint")
    before = desk.shown()
    moved = desk.boxes.move(row, box(55))
    after = [(45, UP, -1, False), (55, UP, 1, True), (100, UP, -1, False)]
    assert (desk.shown(), calls_by_day(desk.store)) == (after, [0, 1])
    assert annotations.current_texts(desk.store, EventKind.NOTE)[moved] == "faint"
    desk.undo()
    assert (desk.shown(), desk.browser.selected_row) == (before, row)
    desk.redo()
    assert (desk.shown(), desk.browser.selected_row) == (after, moved)
    desk.browser.set_shown(False)
    desk.undo()
    assert (desk.session.queue.row, moved in desk.session.queue.cursor.rows) == (row, False)


def test_a_move_to_a_sound_that_was_since_detected_is_not_undone(desk, audio):
    desk.boxes.add(box(25), 1)
    desk.boxes.move(desk.boxes.add(box(20)), box(45))
    changed_outside(desk, scan, audio)
    with pytest.raises(WhaleviewError, match="a detector has since found"):
        desk.undo()
    desk.undo()
    desk.undo()
    assert [start_s for start_s, *_ in desk.shown()] == [10, 45, 100]


def test_a_box_cannot_be_moved_onto_another(desk):
    desk.boxes.add(box(10), 1)
    with pytest.raises(WhaleviewError, match="has a box already"):
        desk.boxes.move(desk.boxes.add(box(20), 1), box(10.1))


def test_classifying_changes_the_class_that_a_box_is_shown_as(scanned):
    desk = scanned
    row = desk.row_at(10.5)
    for name in ("humpback", "gunshot", UP):
        desk.boxes.classify(row, name)
        assert desk.shown()[0] == (10, name, 1, True)
        names = desk.store.classes.name.tolist()
        assert [one for one in names if desk.store.for_class(one).clips.label[row] == 1] == [name]
    desk.undo()
    assert (desk.shown()[0][1], desk.session.classes.name) == ("gunshot", UP)


def test_a_verdict_records_what_was_on_screen_and_is_not_the_audit_s(scanned):
    desk = scanned
    events = desk.store.events
    desk.session.queue.choose(audit.QUEUE)
    desk.boxes.judge(desk.row_at(10.5), 1)
    assert (events.queue[0], events.model[0]) == ("recordings", "upcall-hmm")
    desk.browser.hide_detector(True)
    assert desk.shown() == []
    desk.boxes.add(box(45), 1)
    assert np.isnan(desk.boxes.between(0, 120).score).all()
    assert (len(desk.store), events.model[len(events) - 1]) == (3, "")
    desk.boxes.add(box(100))
    assert desk.shown() == [(45, UP, 1, True), (100, UP, -1, False)]
    assert (audit.audit_labels(desk.store) == -1).all()


def test_the_threshold_hides_only_what_nobody_has_marked(scanned):
    desk = scanned
    desk.boxes.judge(desk.row_at(10.5), 0)
    desk.browser.select(None)
    with desk.store.changing() as contents:
        contents.detections.put("probability", slice(None), [0.6, 0.6, 0.9])
    desk.session.writer.contents_changed.emit()
    desk.session.detectors.set_threshold(0.8)
    assert desk.shown() == [(10, UP, 0, True), (100, UP, -1, False)]


def test_blind_mode_hides_labels_classes_and_scores_until_a_verdict(scanned):
    desk = scanned
    desk.boxes.classify(desk.row_at(10.5), "humpback")
    desk.session.options.update(is_blind=True)
    assert desk.shown()[0] == (10, UP, -1, False)
    assert np.isnan(desk.boxes.between(0, 120).score).all()
    desk.boxes.judge(desk.row_at(45.5), 1)
    assert np.isfinite(desk.boxes.between(0, 120).score).tolist() == [False, True, False]
    desk.undo()
    assert np.isnan(desk.boxes.between(0, 120).score).all()


def test_nothing_is_said_of_audio_that_cannot_be_read(scanned, audio):
    desk = scanned
    row = desk.row_at(10.5)
    other = desk.boxes.add(box(50), 0)
    count = len(desk.settle().store.events)
    (audio / file_name(0)).write_bytes(b"rubbish")
    for edit in (
        lambda: desk.boxes.judge(row, 0),
        lambda: desk.boxes.delete(row),
        lambda: desk.boxes.classify(row, "ship"),
        lambda: desk.boxes.add(box(20), 0),
        lambda: desk.boxes.move(other, box(20)),
    ):
        with pytest.raises(WhaleviewError, match="cannot be read"):
            edit()
    assert len(desk.store.events) == count


def test_the_index_agrees_with_a_plain_search_through_many_edits(desk):
    rng = np.random.default_rng(0)
    places = {}
    for _ in range(60):
        start_s = round(rng.uniform(0, 20), 1)
        low_hz = float(rng.choice([20, 60, 200, 600]))
        place = box(start_s, start_s + float(rng.choice([0.2, 1, 35])), low_hz, low_hz * 1.2)
        row = int(rng.choice(list(places))) if places and rng.random() < 0.5 else None
        try:
            if row is None:
                places[desk.boxes.add(place)] = place
            elif rng.random() < 0.3:
                desk.boxes.delete(row)
                del places[row]
            else:
                places[desk.boxes.move(row, place)] = place
        except WhaleviewError as error:
            assert "has a box already" in str(error)
        if rng.random() < 0.1:
            desk.boxes.invalidate()
        first_s, last_s = np.sort(rng.uniform(0, 60, 2))
        found = desk.boxes.between(first_s, last_s)
        assert np.all(np.diff(found.start_s) >= 0)
        assert sorted(found.rows) == sorted(
            row for row, one in places.items() if one.start_s <= last_s and one.end_s >= first_s
        )

    in_order = sorted(places, key=lambda row: (places[row].start_s, row))
    assert desk.boxes.next_after(-1000, 1) == in_order[0]
    assert desk.boxes.next_after(1000, -1) == in_order[-1]
    for before, row, after in zip([None, *in_order], in_order, [*in_order[1:], None], strict=False):
        start_s = places[row].start_s
        assert [desk.boxes.next_after(start_s, way, row) for way in (-1, 1)] == [before, after]


class TestMerging:
    @pytest.fixture
    def merged(self, tmp_path):
        def in_both_orders(ann, bea):
            """Return what the two stores hold together, which must not depend on the order."""
            found = []
            for first, second in ((ann, bea), (bea, ann)):
                first.settle(), second.settle()
                store = Store.copy_of(first.store)
                whaleview.merge_into(store, second.store)
                found.append(state(store))
                count = len(store), len(store.events)
                for again in (second, first):
                    whaleview.merge_into(store, again.store)
                assert ((len(store), len(store.events)), state(store)) == (count, found[-1])
            assert found[0] == found[1]
            return [(name, round(start_s), label) for name, start_s, _, _, _, label, _ in found[0]]

        return in_both_orders

    @pytest.fixture
    def bea(self, desks, audio, tmp_path):
        return desks(new_store(tmp_path / "bea.h5", audio), "Bea")

    @staticmethod
    def share(source, target):
        changed_outside(target, whaleview.merge_into, source.settle().store)

    NAMES = tuple(file_name(index)[-20:] for index in range(3))

    def test_her_verdict_follows_a_box_that_i_moved(self, desk, bea, merged):
        row = desk.boxes.add(box(20))
        self.share(desk, bea)
        desk.boxes.move(row, box(100))
        bea.boxes.judge(row, 1)
        assert merged(desk, bea) == [(self.NAMES[2], 10, 1)]

    def test_her_no_does_not_hide_the_call_that_i_moved_the_box_to(self, desk, bea, merged):
        rows = [desk.boxes.add(box(start_s)) for start_s in (20, 25)]
        self.share(desk, bea)
        for row, start_s in zip(rows, (45, 25.2), strict=True):
            desk.boxes.move(row, box(start_s))
            bea.boxes.judge(row, 0)
        assert merged(desk, bea) == [(self.NAMES[0], 25, 0), (self.NAMES[1], 15, -1)]
        message = whaleview.merge_into(desk.store, bea.store).messages[-1]
        assert message.endswith(f"to another sound: {desk.store.names[0]}.")
        assert merged(desk, bea)[1] == (self.NAMES[1], 15, -1)

    def test_a_table_that_we_both_imported_gives_one_box(self, desk, bea, merged, audio):
        for one in (desk, bea):
            changed_outside(one, import_table, audio, (0, 20, 21, 1), (0, 25, 26, 1))
        desk.boxes.move(0, box(45))
        desk.boxes.delete(1)
        bea.boxes.judge(0, 2)
        assert merged(desk, bea) == [(self.NAMES[1], 15, 2)]

    def test_of_two_moves_the_later_holds_and_both_verdicts_stand(self, desk, bea, merged):
        row = desk.boxes.add(box(20))
        self.share(desk, bea)
        for one, start_s, label in ((desk, 5, 1), (bea, 50, 0)):
            one.boxes.move(row, box(start_s))
            one.settle().boxes.judge(row, label)
        assert merged(desk, bea) == [(self.NAMES[1], 20, -1)]

    def test_an_undo_reaches_her_store(self, desk, bea, merged):
        desk.boxes.move(desk.boxes.add(box(20), 1), box(50))
        self.share(desk, bea)
        desk.undo()
        assert merged(desk, bea) == [(self.NAMES[0], 20, 1)]

    def test_a_deletion_does_not_take_back_a_verdict_that_it_never_saw(self, desk, bea, merged):
        rows = [desk.boxes.add(box(start_s), 2) for start_s in (10, 20)]
        self.share(desk, bea)
        for row in rows:
            desk.boxes.delete(row)
        bea.boxes.judge(rows[0], 1)
        assert merged(desk, bea) == [(self.NAMES[0], 10, 1)]

    def test_a_deleted_box_that_her_verdict_brings_back_counts_once(self, desk, bea, audio):
        changed_outside(desk, import_table, audio, (0, 10, 11, 1))
        self.share(desk, bea)
        desk.boxes.delete(0)
        changed_outside(desk, import_table, audio, (0, 9.9, 11.1, 1))
        desk.boxes.judge(1, 1)
        bea.boxes.judge(0, 1)
        self.share(bea, desk)
        assert (len(desk.shown()), calls_by_day(desk.store)) == (2, [1, 0])

    def test_boxes_that_met_in_a_merge_stay_one_when_hers_moves(self, desk, bea, merged):
        desk.boxes.add(box(10), 1)
        row = bea.boxes.add(box(10.2), 1)
        self.share(bea, desk)
        bea.boxes.move(row, box(45))
        assert merged(desk, bea) == [(self.NAMES[1], 15, 1)]

    def test_a_box_that_was_moved_to_her_sound_counts_once(self, desk, bea, merged):
        desk.boxes.move(desk.boxes.add(box(20), 1), box(45))
        bea.boxes.add(box(45.2), 1)
        bea.boxes.add(box(20), 1)
        assert merged(desk, bea) == [(self.NAMES[0], 20, 1), (self.NAMES[1], 15, 1)]

    def test_her_detection_stays_on_its_sound_when_my_box_leaves(self, desk, bea, merged, audio):
        row = desk.boxes.add(box(10))
        self.share(desk, bea)
        desk.boxes.move(row, box(20))
        desk.boxes.judge(row, 0)
        changed_outside(bea, scan, audio)
        assert merged(desk, bea)[:2] == [(self.NAMES[0], 10, -1), (self.NAMES[0], 20, 0)]

    def test_her_yes_on_a_detection_that_i_deleted_is_a_conflict(self, scanned, bea, merged):
        self.share(scanned, bea)
        scanned.boxes.delete(0)
        scanned.boxes.delete(1)
        bea.boxes.judge(0, 1)
        assert merged(scanned, bea) == [(self.NAMES[0], 10, -1), (self.NAMES[2], 10, -1)]


def test_a_box_moves_to_another_channel_unless_it_has_none_of_its_own(desks, tmp_path):
    audio = tmp_path / "audio"
    write(audio / file_name(0), np.stack([noise(130, 0), noise(130, 1)], axis=1))
    store = new_store(tmp_path / "ann.h5", audio)
    import_table(store, audio, (0, 50, 51, 1))
    desk = desks(store)
    row = desk.boxes.add(box(20), 1)
    desk.settle().boxes.move(row, box(20, channel=1))
    desk.boxes.move(0, box(60, channel=1))
    assert desk.settle().boxes.between(0, 130).channel.tolist() == [1, -1]
    assert read_all(store).clips.label.tolist() == [1, 1]


def test_a_box_of_a_released_store_can_be_moved_and_keeps_its_verdict(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "released" / "format1", tmp_path / "old")
    with Store.open(folder / "season.h5") as store:
        row = int(np.argmax(store.reviewed))
        labels = store.clips.label.tolist()
        place = Place.of_clip(store.clips, row)
        store.move_box(row, replace(place, end_s=place.end_s + 0.3))
    with Store.open(store.path) as again:
        assert read_all(again).clips.label.tolist() == labels
        assert again.reviewed[row] and again.clips.end[row] == place.end_s + 0.3


def test_the_threshold_starts_at_the_scan_s_and_is_the_one_that_applies(desk, audio):
    session = desk.session
    assert session.detectors.threshold == 0.5
    changed_outside(desk, scan, audio)
    with desk.store.changing() as contents:
        contents.detections.put("probability", slice(None), [0.26, 0.505, 0.9])
    session.writer.contents_changed.emit()
    assert session.detectors.threshold == session.models.active.card.scan_threshold
    assert len(desk.shown()) == 3
    for threshold, count in ((0.2, 3), (0.47, 2), (0.5, 2), (0.51, 1)):
        session.detectors.set_threshold(threshold)
        assert len(desk.shown()) == count
        assert desk.boxes.count_under_threshold(0, 120) == 3 - count
        assert session.visible.snapshot().precision_at("").detections == count


def test_exports_give_a_box_of_another_class_its_own(desk, audio, tmp_path):
    fin = "fin 20 Hz pulse"
    desk.boxes.add(box(3, 4, 15, 28), 1, fin)
    desk.boxes.add(box(6, 7, 15, 28), 2, fin)
    desk.boxes.add(box(10, 11), 1)
    desk.settle()

    def exported(kind, *headers, **options):
        whaleview.export(desk.store, kind, tmp_path / "out.txt", **options)
        lines = (tmp_path / "out.txt").read_text("utf-8-sig").splitlines()
        rows = csv.DictReader(lines, delimiter="\t" if kind == "raven" else ",")
        return [tuple(row[header] for header in headers) for row in rows]

    assert exported("measurements", "class", "label") == [(fin, "1"), (fin, "2"), (UP, "1")]
    assert exported("measurements", "label", class_name=UP) == [("",), ("",), ("1",)]
    own = [(fin, fin), (fin, f"possible {fin}"), (UP, "1")]
    assert exported("raven", "label_class", "Annotation") == own
    with Store.create(tmp_path / "again.h5") as again:
        whaleview.import_files(again, audio, tmp_path / "out.txt", report=Report())
        assert again.clips.label.tolist() == [-1, -1, 1]
        assert again.for_class(fin).clips.label.tolist() == [1, 2, -1]
