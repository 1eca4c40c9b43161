"""Scores on disk, by the hash of the sound."""

import os
from contextlib import suppress

import numpy as np

from whaleview.base.arrays import Array, Ints, Mask, look_up
from whaleview.base.parallel import blocks

CHUNK_ROWS = 16384


class Cache:
    """A file of fixed-size records that only grows. Failing to use it costs only time."""

    def __init__(self, path: os.PathLike[str], record: np.dtype[np.void]) -> None:
        self._path, self._record = path, record
        self._hashes = np.zeros(0, np.uint64)
        with suppress(OSError, ValueError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            count, torn = divmod(os.path.getsize(path), record.itemsize)
            if torn:
                os.truncate(path, count * record.itemsize)
            parts = [self._read(part)["hash"].copy() for part in blocks(count, 8 * CHUNK_ROWS)]
            self._hashes = np.concatenate(parts)
        self._order = np.argsort(self._hashes)
        self._hashes = self._hashes[self._order]

    def get(self, hashes: Ints) -> tuple[Mask, Array]:
        """Which hashes it has, and their records."""
        at, found = look_up(self._hashes, hashes)
        places = self._order[at[found]]
        records = np.zeros(len(places), self._record)
        with suppress(OSError, ValueError, IndexError):
            if len(places):
                records = np.memmap(self._path, self._record, "r", shape=len(self._order))[places]
        # Someone may have cleared the cache since it was opened.
        sound = records["hash"] == hashes[found]
        found[found] = sound
        return found, np.asarray(records[sound])

    def add(self, records: Array) -> None:
        with suppress(OSError), open(self._path, "ab") as file:
            file.write(records.tobytes())

    def _read(self, part: slice) -> Array:
        count, offset = part.stop - part.start, part.start * self._record.itemsize
        return np.fromfile(self._path, self._record, count, offset=offset)
