"""Whatever whaleview writes, it can read."""

import h5py
import numpy as np
import pytest

from tests.stores import add, crashed, everything_in, numbered_clips, small_store
from whaleview import Store, WhaleviewError, merge_into
from whaleview.base import hdf5, limits
from whaleview.store.schema import Clips, EventKind

LIMIT = 2**19


@pytest.fixture
def small(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STORE_BYTES", LIMIT)
    with small_store(tmp_path / "s.h5", 400) as store:
        yield store


def wide_clips():
    return numbered_clips(600, "w" * 900)


def move_far_from_the_audio(store):
    with store.changing() as contents:
        contents.clips.put("path", slice(None), "a.wav")
    store.folder = store.folder.joinpath(*["f" * 200] * 8)
    store.save_as(store.path.with_name("new.h5"))


@pytest.mark.parametrize(
    "change",
    [
        lambda store: add(store, wide_clips()),
        lambda store: add(store, numbered_clips(1500, details="d" * 257)),
        lambda store: merge_into(store, Store.in_memory(wide_clips())),
        lambda store: Store.in_memory(wide_clips()).save_as(store.path.with_name("new.h5")),
        move_far_from_the_audio,
        lambda store: store.record(EventKind.NOTE, range(400), text="n" * 10_000),
    ],
)
def test_a_change_past_the_size_limit_is_refused_and_costs_nothing(small, change):
    small.relabel("0", 1)
    with pytest.raises(WhaleviewError, match="size limit"):
        change(small)
    small.relabel("1", 2)
    small.close()
    assert everything_in(Store.open(small.path, read_only=True)) == everything_in(small)
    assert (len(small), len(small.events)) == (400, 2)
    assert sorted(path.name for path in small.path.parent.glob("*.h5")) == ["s.h5"]


@pytest.mark.parametrize("note_length", [0, 200, 300, 2100, 10_000])
@pytest.mark.parametrize("addition_bytes", [1, 200_000])
def test_events_that_pile_up_are_refused_before_the_limit(
    small, tmp_path, note_length, addition_bytes
):
    small.close()
    with h5py.File(small.path, "r+") as file:
        file["mine"] = np.zeros(addition_bytes, np.uint8)
    rows = range(max(1, 100 // (1 + note_length // 100)))
    with Store.open(small.path) as store:
        with pytest.raises(WhaleviewError, match="size limit"):
            for turn in range(10_000):
                store.record(EventKind.NOTE, rows, "ab", text="n" * note_length)
                if turn == 3:
                    store.checkpoint()
        assert len(Store.open(crashed(store, tmp_path)).events) == len(store.events)
    assert LIMIT / 2 < store.path.stat().st_size <= LIMIT


def test_a_store_that_is_already_past_the_limit_opens_whole(small, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_STORE_BYTES", 100 * LIMIT)
        add(small, wide_clips())
        small.checkpoint()
        for _ in range(60):
            small.record(EventKind.NOTE, [0], text="n" * 10_000)
    path = crashed(small, small.folder)
    assert min(file.stat().st_size for file in small.files) > LIMIT
    with Store.open(path) as large:
        assert everything_in(large) == everything_in(small)
        large.relabel("0", 1)
        large.save_as(path.with_name("moved.h5"))
        with pytest.raises(WhaleviewError, match="size limit"):
            add(large, Clips(1, name="more"))
    assert Store.open(large.path, read_only=True).label("0") == 1


def test_a_small_file_that_expands_is_refused(tmp_path):
    small_store(tmp_path / "s.h5").close()
    with h5py.File(tmp_path / "s.h5", "r+") as file:
        del file["clips/path"]
        file.create_dataset("clips/path", (5_000_000,), "S1000", compression="gzip")
    with pytest.raises(WhaleviewError, match="limit") as raised:
        Store.open(tmp_path / "s.h5")
    assert not isinstance(raised.value, hdf5.Damaged)


def test_additions_that_expand_when_copied_are_refused(small):
    with h5py.File(small.path, "r+") as file:
        file["mine"] = np.zeros(LIMIT // 4, np.uint8)
        for number in range(50):
            file[f"link{number}"] = file["mine"]
    with pytest.raises(WhaleviewError, match="too large"):
        add(small, Clips(1, name="more"))


@pytest.mark.parametrize(
    "columns", [{"start": 2e9}, {"start": 2.0, "end": 1.0}, {"channel": -1}, {"original_label": 3}]
)
def test_a_clip_that_reading_would_refuse_is_not_written(small, columns):
    with pytest.raises(WhaleviewError, match="cannot hold"):
        add(small, Clips(1, name="odd", **columns))
    assert len(Store.open(small.path, read_only=True)) == len(small) == 400


def test_too_many_clips_are_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CLIPS", 3)
    with pytest.raises(WhaleviewError, match="up to 3 clips"):
        Store.in_memory(numbered_clips(4)).save_as(tmp_path / "s.h5")
    assert not (tmp_path / "s.h5").exists()


def test_a_file_is_saved_only_if_it_can_be_read_with_the_same_limit(tmp_path):
    path = tmp_path / "model.h5"

    def model_file():
        file = hdf5.MemoryFile("model", 1)
        hdf5.add_array(file, "weights", np.ones(100_000))
        return file

    size = len(model_file().finish())
    with pytest.raises(WhaleviewError, match="limit for a model"):
        hdf5.save(model_file(), path, "model", size - 1)
    assert not path.exists()
    hdf5.save(model_file(), path, "model", size)
    with hdf5.reading(path, "model", 1, size) as reader:
        assert reader.array("weights").sum() == 100_000
