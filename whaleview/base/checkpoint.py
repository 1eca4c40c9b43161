"""Results of long work, kept so that an interrupted job can carry on. Losing one costs only
time."""

import io
from collections.abc import Mapping
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np
import xxhash

from whaleview.base.arrays import Array
from whaleview.base.errors import WhaleviewError
from whaleview.base.files import cache_folder, write_whole


class Checkpoint:
    """The place of one result, named by everything that it depends on."""

    def __init__(self, folder: str, settings: object, *arrays: Array) -> None:
        digest = xxhash.xxh3_128(ascii(settings).encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array).ravel().data)
        self._path = cache_folder(folder) / f"{digest.hexdigest()}.npz"

    def load(self) -> dict[str, Array] | None:
        with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(self._path) as saved:
            return dict(saved)
        return None

    def save(self, arrays: Mapping[str, Array]) -> None:
        with suppress(OSError, WhaleviewError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(packed := io.BytesIO(), allow_pickle=False, **arrays)
            write_whole(self._path, packed.getvalue())

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()
