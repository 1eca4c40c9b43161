"""Verdicts for several classes, and boxes that are saved as verdicts are."""

import pytest

from tests.stores import add, crashed, everything_in, numbered_clips, small_store
from tests.support import plain_labels
from whaleview import Store, WhaleviewError, merge_into
from whaleview.store.schema import Clips, EventKind


@pytest.fixture
def store(tmp_path):
    with small_store(tmp_path / "s.h5", original_label=[1, -1, -1, -1]) as store:
        yield store


def labels(store, class_name):
    return store.for_class(class_name).clips.label.tolist()


def box(name="box", start=1.0):
    return Clips(1, name=name, path="a.wav", start=start, end=start + 1, low_hz=90, high_hz=200)


def test_each_class_has_its_own_verdicts_even_after_a_crash(store, tmp_path):
    store.relabel("1", 0)
    store.relabel("1", 1, class_name="Creak")
    store.relabel("2", 1, class_name="creak ")
    store.relabel("2", 2, class_name="CREAK")
    for one in (store, Store.open(crashed(store, tmp_path), read_only=True)):
        assert one.classes.name.tolist() == one.classes_in_use() == ["up-call", "Creak"]
        assert one.clips.label.tolist() == labels(one, "Upcall") == [1, 0, -1, -1]
        assert labels(one, "creak") == [-1, 1, 2, -1]
        assert one.candidates.tolist() == [True, True, False, True]
        assert one.for_class("creak").candidates.tolist() == [False, True, True, False]
    with pytest.raises(WhaleviewError, match="It has: up-call, Creak"):
        store.for_class("croak")


def test_the_file_has_the_first_classs_labels_whichever_is_selected(store):
    store.select_class("creak")
    before = store.snapshot()
    store.relabel("0", 0)
    store.relabel("3", 2, class_name="up-call")
    with store.changing() as contents:
        contents.set_imported_labels([1, 2], "creak", [1, 0])
    assert store.class_name == "creak"
    assert store.clips.label.tolist() == [0, 1, 0, -1]
    assert store.clips.original_label.tolist() == [-1, 1, 0, -1]
    assert before.clips.label.tolist() == [-1] * 4
    store.close()
    assert list(plain_labels(store.path).values()) == [1, -1, -1, 2]


def test_this_instead_is_one_action(store):
    store.relabel("0", 2, class_name="creak")
    action = store.record(EventKind.VERDICT, [1, 0], label=0, instead="creak")
    assert (labels(store, "up-call"), labels(store, "creak")) == ([0, 0, -1, -1], [1, 1, -1, -1])
    store.undo(action)
    assert (labels(store, "up-call"), labels(store, "creak")) == ([1, -1, -1, -1], [2, -1, -1, -1])


def test_a_class_chosen_during_an_import_keeps_its_verdicts(store):
    draft = Store.copy_of(store)
    add(draft, numbered_clips(1, "new"))
    prepared = store.prepare_save(draft)
    store.select_class("creak")
    store.relabel("1", 1)
    assert store.commit(prepared)
    assert (store.class_name, store.clips.label.tolist()) == ("creak", [-1, 1, -1, -1, -1])


def test_a_merge_compares_verdicts_within_a_class_however_it_is_spelt(store):
    colleague = Store.copy_of(store)
    colleague.relabel("1", 0, class_name="CREAK")
    colleague.relabel("2", 1, class_name="knock")
    with colleague.changing() as contents:
        contents.set_imported_labels([3], "creak", 1)
    store.relabel("1", 1, class_name="creak")
    store.relabel("2", 0)
    merge_into(store, colleague)
    assert store.classes.name.tolist() == ["up-call", "creak", "knock"]
    assert store.for_class("creak").clips.conflict.tolist() == [0, 1, 0, 0]
    assert labels(store, "creak") == [-1, -1, -1, 1]
    assert (labels(store, "knock")[2], store.label("2")) == (1, 0)
    assert not store.clips.conflict.any()


def test_a_box_is_on_disk_without_the_file_being_written(store, tmp_path):
    content = store.path.read_bytes()
    prepared = store.prepare_save()
    store.add_box(box(), label=1)
    store.select_class("creak")
    row, _ = store.add_box(box(start=5), label=2)
    store.relabel("box#2", 1)
    store.select_class("up-call")
    assert store.path.read_bytes() == content
    assert everything_in(Store.open(crashed(store, tmp_path))) == everything_in(store)
    assert store.commit(prepared)  # an autosave from before the boxes
    recovered = Store.open(crashed(store, tmp_path), read_only=True)
    assert everything_in(recovered) == everything_in(store)
    assert (recovered.label("box"), labels(recovered, "creak")[row]) == (1, 1)


def test_undoing_a_box_removes_it_unless_a_colleague_has_judged_it(store):
    _, first = store.add_box(box(), label=1)
    _, second = store.add_box(box("other", 5), label=1)
    colleague = Store.copy_of(store)
    colleague.relabel("other", 1)
    store.undo(first)
    store.undo(second)
    assert store.clips.removed.tolist()[4:] == [1, 1]
    assert not store.candidates[4:].any()
    merge_into(store, colleague)
    assert store.clips.removed.tolist()[4:] == [1, 0]
    assert store.clips.label.tolist()[4:] == [-1, 1]


def test_an_import_is_prepared_again_after_a_box_or_a_verdict_on_a_clip_that_it_moves(store):
    for interruption in (lambda: store.add_box(box()), lambda: store.relabel("2", 1)):
        draft = Store.copy_of(store)
        with draft.changing() as contents:
            contents.clips.put("channel", 2, 1)
        prepared = store.prepare_save(draft)
        interruption()
        expected = everything_in(store)
        assert not store.commit(prepared)
        assert everything_in(store) == expected
