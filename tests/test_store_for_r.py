"""R's hdf5r reads every unsigned number above 2**63 as the same, so a store must hold none."""

import h5py
import numpy as np
import pytest

from tests.stores import everything_in, small_store
from whaleview import Store

HASHES = np.array([1, 2**63 - 1, 2**63 + 1, 2**64 - 1], np.uint64)


@pytest.fixture
def store(tmp_path):
    with small_store(tmp_path / "s.h5", hash=HASHES, first_hash=HASHES) as store:
        store.relabel("3", 1)
    return store


def test_hashes_are_signed_in_the_file_and_keep_their_bits(store):
    with h5py.File(store.path, "r") as file:
        types = {column.dtype for group in file.values() for column in group.values()}
        assert np.dtype(np.int64) in types and np.dtype(np.uint64) not in types
        assert file["clips/hash"][:].tolist() == [1, 2**63 - 1, 1 - 2**63, -1]
        assert file["events/hash"][:].tolist() == [-1]
    assert Store.open(store.path, read_only=True).clips.hash.tolist() == HASHES.tolist()


def test_a_file_with_unsigned_hashes_opens_as_the_same_store(store):
    with h5py.File(store.path, "r+") as file:
        for name in ("clips/hash", "clips/first_hash", "events/hash", "events/action"):
            unsigned = file[name][:].view(np.uint64)
            del file[name]
            file[name] = unsigned
    assert everything_in(Store.open(store.path, read_only=True)) == everything_in(store)
