"""Which clip a drawn box becomes, and whose edges it then has."""

import pytest

from tests.box_desk import Desk, box, import_table, new_store, scan, write_audio
from whaleview.store.box_places import Place
from whaleview.store.merging import merge_into

UP = "up-call"
BANDED = "filename,start,end,label,freq_min,freq_max"


@pytest.fixture
def audio(tmp_path):
    return write_audio(tmp_path / "audio")


@pytest.fixture
def desk(audio, tmp_path):
    """It has detections at 10, 45 and 100 s, and a table's call at 20 s."""
    store = new_store(tmp_path / "ann.h5", audio)
    scan(store, audio)
    import_table(store, audio, (0, 20, 22, 1, 74, 288), header=BANDED)
    desk = Desk(store)
    yield desk
    desk.close()


def edges(desk, row):
    place = Place.of_clip(desk.store.clips, row)
    return place.start_s, place.end_s, place.low_hz, place.high_hz


@pytest.mark.parametrize("other", [box(17, 25, 44, 99), box(19, 24, 44, 110), box(17, 25, 40, 300)])
def test_a_long_sound_across_a_call_is_a_clip_of_its_own_for_good(desk, audio, tmp_path, other):
    call = desk.row_at(21)
    assert desk.boxes.destination(other) == ""
    drawn = desk.boxes.add(other, 0)
    assert drawn != call and desk.store.clips.label[call] == 1

    colleague = new_store(tmp_path / "bob.h5", audio)
    import_table(colleague, audio, (0, 20.1, 22, 1, 74, 288), header=BANDED)
    bob = Desk(new_store(tmp_path / "cy.h5", audio), "Bob")
    bob.boxes.add(other, 0)
    bob.settle()
    merge_into(colleague, bob.store)
    assert colleague.clips.label.tolist() == [1, 0]
    import_table(bob.store, audio, (0, 20, 22, 1, 74, 288), header=BANDED)
    assert bob.store.clips.label.tolist() == [0, 1]
    bob.close()
    colleague.close()


def test_a_deleted_detection_that_is_drawn_again_has_the_new_edges(desk):
    row = desk.row_at(10.5)
    found = edges(desk, row)
    wider = box(9.6, 11.5, 60, 260)
    assert "the box that is here" in desk.boxes.destination(wider)
    desk.boxes.delete(row)
    assert "deleted detection" in desk.boxes.destination(wider)
    assert desk.boxes.add(wider, 1) == row
    assert edges(desk, row) == (9.6, 11.5, 60, 260) and desk.store.clips.label[row] == 1
    desk.undo()
    assert edges(desk, row) == found and desk.store.clips.deleted[row]
    desk.redo()
    assert edges(desk, row) == (9.6, 11.5, 60, 260) and desk.store.clips.label[row] == 1


@pytest.mark.parametrize(("start_s", "label"), [(9.6, -1), (20.2, 1)])
def test_on_a_random_page_only_the_analyst_s_own_work_is_deleted(desk, start_s, label):
    row = desk.row_at(start_s + 1)
    before = edges(desk, row)
    drawn = (start_s, start_s + 2, 60, 260)
    desk.browser.hide_detector(True)
    assert desk.boxes.destination(box(*drawn)) == ""
    assert desk.boxes.add(box(*drawn), 2) == row
    kept = before if label == 1 else drawn
    assert edges(desk, row) == kept
    desk.boxes.delete(row)
    clips = desk.store.clips
    assert desk.shown() == [] and edges(desk, row) == before
    assert (clips.label[row], clips.deleted[row], desk.store.reviewed[row]) == (label, 0, False)

    desk.boxes.delete(desk.boxes.add(box(3, 4), 2))
    assert desk.said[:2] == desk.said[2:]
    for _ in range(3):
        desk.undo()
    assert [one[1:] for one in desk.shown()] == [(UP, 2, True)] and edges(desk, row) == kept
    desk.undo()
    assert desk.shown() == [] and edges(desk, row) == before


def test_on_a_random_page_a_box_moves_off_a_detection_as_off_nothing(desk):
    row = desk.row_at(10.5)
    before = edges(desk, row)
    desk.browser.hide_detector(True)
    desk.boxes.add(box(9.5, 11.5, 60, 260), 1)
    desk.boxes.move(row, box(3, 5, 60, 260))
    assert desk.shown() == [(3, UP, 1, True)] and desk.said[-1] == "Random page: box moved"
    assert edges(desk, row) == before and not desk.store.reviewed[row]
    desk.undo()
    assert desk.shown() == [(10, UP, 1, True)]
