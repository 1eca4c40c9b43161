"""Snapshots, saves in two steps, and several threads."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.stores import add, crashed, everything_in, numbered_clips, small_store
from tests.support import plain_labels
from whaleview import Store, merge_into
from whaleview.store import layout
from whaleview.store.schema import Clips, EventKind, Observations
from whaleview.store.season_schema import Recordings


@pytest.fixture
def small(tmp_path):
    with small_store(tmp_path / "s.h5") as store:
        yield store


def change_at_random(store, rng):
    row = int(rng.integers(len(store)))
    step = rng.integers(6)
    if step == 0:
        store.relabel(store.names[row], int(rng.integers(3)), "r" * rng.integers(1, 9))
    elif step == 1:
        store.undo(store.record(EventKind.NOTE, [row], text="note"))
    elif step == 2:
        store.record_observations(Observations(1, row=row, hash=rng.integers(1, 4), end=2.0))
    elif step == 3:
        add(store, numbered_clips(1, "n" * rng.integers(1, 9)))
    elif step == 4:
        with store.changing() as contents:
            contents.clips.put("details", row, str(rng.random()))
            contents.clips.put("path", row, "p" * rng.integers(1, 9))
            contents.recordings.extend(Recordings(1, path=str(rng.random())))
            contents.settings["time_zone"] = str(rng.random())
    else:
        store.checkpoint()


@pytest.mark.parametrize("seed", range(3))
def test_a_change_reaches_no_snapshot_and_no_other_copy(small, seed):
    rng = np.random.default_rng(seed)
    stores = [small]
    held = {small: everything_in(small)}
    for _ in range(60):
        store = stores[rng.integers(len(stores))]
        if rng.random() < 0.15:
            is_copy = rng.random() < 0.7
            stores.append(Store.copy_of(store) if is_copy else Store.in_memory(store.clips))
            held[stores[-1]] = everything_in(stores[-1])
        if rng.random() < 0.4:
            held[store.snapshot()] = everything_in(store)
        if rng.random() < 0.1:
            merge_into(store, stores[0])
        change_at_random(store, rng)
        held[store] = everything_in(store)
        assert all(everything_in(view) == expected for view, expected in held.items())


def test_columns_given_as_one_array_are_changed_separately():
    hashes = np.array([1], np.uint64)
    clips = Clips(1, hash=hashes, first_hash=hashes)
    clips.put("hash", 0, 2)
    assert (clips.first_hash[0], hashes[0]) == (1, 1)


@pytest.mark.parametrize("prepare_from", ["snapshot", "store"])
def test_what_happens_while_a_draft_is_made_is_kept(small, tmp_path, prepare_from):
    add(small, Clips(1, name="unread"))
    snapshot = small.snapshot()
    draft = Store.copy_of(snapshot)
    add(draft, numbered_clips(1, "new"))
    small.relabel("0", 1)
    for found in (8, 9):
        small.record_observations(Observations(2, row=[1, 4], hash=found, channels_hash=found))
    small.relabel("1", 2)
    prepared = (snapshot if prepare_from == "snapshot" else small).prepare_save(draft)
    small.relabel("2", 0)
    assert small.commit(prepared)
    assert (small.clips.first_hash[4], small.clips.hash[4]) == (8, 9)
    for store in (small, Store.open(crashed(small, tmp_path), read_only=True)):
        assert store.clips.label.tolist() == [1, 2, 0, -1, -1, -1]
    assert small.needs_checkpoint
    small.checkpoint()
    assert everything_in(Store.open(small.path, read_only=True)) == everything_in(small)


@pytest.mark.parametrize("is_observed_later", [False, True])
def test_the_file_is_behind_after_a_draft_only_if_something_came_later(small, is_observed_later):
    small.relabel("0", 1)
    draft = Store.copy_of(small.with_observations(Observations(1, row=1, hash=2, file_size=5)))
    draft.relabel("2", 1)
    prepared = small.prepare_save(draft)
    if is_observed_later:
        small.record_observations(Observations(1, row=3, hash=4, file_size=6))
    assert small.commit(prepared)
    assert small.clips.file_size[1] == 5
    assert small.needs_checkpoint == is_observed_later
    assert not small.files[1].exists()


def test_a_save_that_is_out_of_date_or_foreign_changes_nothing(small, tmp_path):
    early_draft = Store.copy_of(small)
    early_save = small.prepare_save()
    add(small, numbered_clips(1, "new"))
    assert not small.commit(early_save)
    assert not small.commit(small.prepare_save(early_draft))
    assert not Store.in_memory().commit(Store.in_memory().prepare_save())
    with pytest.raises(ValueError, match="not a copy"):
        small.prepare_save(Store.in_memory())
    assert "new0" in small.names
    assert "new0" in plain_labels(small.path)
    assert not list(tmp_path.glob("*.part"))


def test_a_failure_after_the_rename_leaves_memory_as_the_file_is(small, monkeypatch):
    def replace_all_but_the_backup(source, destination, replace=os.replace):
        if Path(destination).suffix == ".backup":
            raise PermissionError(13, "Permission denied")
        replace(source, destination)

    small.relabel("0", 1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_all_but_the_backup)
        add(small, numbered_clips(1, "new"))
    assert small.names == list(plain_labels(small.path))
    assert "backup" in small.take_notes()[0]
    assert small.files[1].exists()  # the backup lacks the verdict
    small.checkpoint()
    assert small.files[2].read_bytes() == small.path.read_bytes()
    assert not small.needs_checkpoint


@pytest.mark.parametrize("save", [Store.checkpoint, lambda store: add(store, Clips(1, name="x"))])
def test_a_verdict_does_not_wait_for_another_threads_save(small, monkeypatch, save):
    has_begun = threading.Event()
    may_finish = threading.Event()

    def held_build(*arguments, build=layout.build):
        has_begun.set()
        assert may_finish.wait(60)
        return build(*arguments)

    small.relabel("0", 1)
    monkeypatch.setattr(layout, "build", held_build)
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(save, small)
        assert has_begun.wait(60)
        small.relabel("1", 2)
        may_finish.set()
        saving.result()
    assert Store.open(small.path, read_only=True).label("1") == small.label("1") == 2


def test_several_threads_can_give_verdicts_and_save(small):
    def review(row):
        for turn in range(12):
            small.undo(small.relabel("3", 0))
            small.relabel(str(row), turn % 3)
            if turn % 4 == row:
                small.checkpoint()
        add(small, numbered_clips(1, f"by{row}-"))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(review, range(3)))
    for store in (small, Store.open(small.path, read_only=True)):
        assert store.clips.label.tolist() == [2, 2, 2, -1, -1, -1, -1]
        assert len(set(store.events.action)) == 3 * 12 * 3
    assert not small.take_notes()


def test_snapshots_that_each_add_rows_do_not_see_one_anothers():
    clips = Clips(2, start=[0.0, 1.0])
    clips.reserve()
    tables = [clips, clips.snapshot(), clips.snapshot()]
    for step in range(6):
        tables[step % 3].extend(Clips(1, start=10.0 + step))
    assert [table.start.tolist() for table in tables] == [
        [0, 1, 10 + first, 13 + first] for first in range(3)
    ]
