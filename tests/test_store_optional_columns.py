"""The columns of /clips that whaleview 0.1 does not know, and carries along unchanged."""

import h5py
import numpy as np
import pytest

from tests.stores import add, numbered_clips, small_store
from whaleview import Store
from whaleview.base.hdf5 import Damaged
from whaleview.store import duplicates

ANY_CHANNEL = [0, 1, 1, 0]
CHANNELS_HASHES = [1, 12, 13, 4]


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "s.h5"
    small_store(path, any_channel=ANY_CHANNEL, channels_hash=CHANNELS_HASHES).close()
    return path


def optional_columns(path):
    clips = Store.open(path, read_only=True).clips
    return clips.any_channel.tolist(), clips.channels_hash.tolist()


def rewrite(file, name, values):
    attributes = dict(file[name].attrs)
    del file[name]
    file[name] = values
    file[name].attrs.update(attributes)


def test_without_them_duplicates_are_still_found(tmp_path):
    path = tmp_path / "s.h5"
    small_store(
        path, hash=[7, 8, 7, 0], first_hash=[7, 8, 7, 0], original_label=[0, 0, 1, 1]
    ).close()
    with h5py.File(path, "r+") as file:
        del file["clips/any_channel"], file["clips/channels_hash"]
    clips = Store.open(path, read_only=True).clips
    assert clips.any_channel.all()
    assert duplicates.copies_of(clips, 2).tolist() == [0, 2]
    assert duplicates.duplicate_rows(clips).tolist() == [0, 2]
    assert duplicates.labels_differ(clips, np.arange(3)).tolist() == [True, False, True]


def test_they_still_describe_the_first_clips_after_others_were_added(path):
    with h5py.File(path) as file:
        before = {name: (data[:], dict(data.attrs)) for name, data in file["clips"].items()}
    with Store.open(path) as store:
        add(store, numbered_clips(1, "new"))
    with h5py.File(path, "r+") as file:
        for name in ("any_channel", "channels_hash"):
            rewrite(file, f"clips/{name}", before[name][0])
            file["clips"][name].attrs.update(before[name][1])
    assert optional_columns(path) == ([*ANY_CHANNEL, 1], [*CHANNELS_HASHES, 0])


def test_their_hashes_are_forgotten_once_the_audio_has_changed(path):
    with h5py.File(path, "r+") as file:
        file["clips/file_modified_ns"][1] = 99
    assert optional_columns(path) == (ANY_CHANNEL, [1, 0, 0, 4])


@pytest.mark.parametrize("own", [np.arange(4, dtype=np.int8), np.array([b"left", b"right"])])
def test_a_users_dataset_of_the_same_name_is_kept_and_not_used(path, own):
    with h5py.File(path, "r+") as file:
        del file["clips/any_channel"]
        file["clips/any_channel"] = own
    assert optional_columns(path)[0] == [1, 1, 1, 1]
    for _ in range(2):
        with Store.open(path) as store, store.changing() as contents:
            contents.clips.put("any_channel", 0, 0)
    assert optional_columns(path)[0] == [0, 1, 1, 1]
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["clips/any_channel"], own)
        assert sum(name.startswith("any_channel") for name in file["clips"]) == 2


@pytest.mark.parametrize(
    "values", [np.zeros(4), np.zeros(5, np.int8), np.zeros((4, 1), np.int8), np.full(4, 7, np.int8)]
)
def test_a_wrong_type_length_or_value_is_damage(path, values):
    with h5py.File(path, "r+") as file:
        rewrite(file, "clips/any_channel", values)
    with pytest.raises(Damaged):
        Store.open(path)
