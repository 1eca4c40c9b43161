"""Save partial results of long work in the cache, so that an interrupted job can resume."""

import io
from collections.abc import Mapping
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np
import xxhash

from whaleview.base.arrays import Array
from whaleview.base.errors import WhaleviewError
from whaleview.base.files import cache_folder
from whaleview.base.writing import write_whole


class Checkpoint:
    """The cache file of one result, named by a hash of everything that the result depends on.

    Losing one costs only time, so no method raises an error when the disk fails.
    """

    def __init__(self, folder: str, settings: object, *arrays: Array) -> None:
        digest = xxhash.xxh3_128(ascii(settings).encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array).ravel().data)
        self._path = cache_folder(folder) / f"{digest.hexdigest()}.npz"

    def load(self) -> dict[str, Array] | None:
        """Return the saved arrays, or None if there are none that can be read."""
        with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(self._path) as saved:
            return dict(saved)
        return None

    def save(self, arrays: Mapping[str, Array]) -> None:
        """Save the arrays whole, or not at all."""
        with suppress(OSError, WhaleviewError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            packed = io.BytesIO()
            np.savez(packed, allow_pickle=False, **arrays)
            write_whole(self._path, packed.getvalue())

    def discard(self) -> None:
        """Delete the saved arrays, once the job that needed them has finished."""
        with suppress(OSError):
            self._path.unlink()
