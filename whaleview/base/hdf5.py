"""Reading HDF5 that a stranger may have written, and building HDF5 in memory."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from whaleview.base.arrays import Array
from whaleview.base.errors import WhaleviewError, require

TEXTS_AT_ONCE = 256


class Damaged(WhaleviewError):
    """The file is not what it should be."""


class Reader:
    """Reads only plain data that is inside the file, up to a total size."""

    def __init__(self, file: h5py.File, limit_bytes: int) -> None:
        self.file = file
        self._limit_bytes = self._left_bytes = limit_bytes

    def member(self, name: str) -> h5py.Group | h5py.Dataset:
        node = self.file
        for part in name.split("/"):
            link = node.get(part, getlink=True)
            if not isinstance(link, h5py.HardLink):
                raise ValueError(f"/{name} is missing" if link is None else f"/{name} is a link")
            node = node[part]
        return node

    def array(self, name: str) -> Array:
        dataset = self.member(name)
        if dataset.is_virtual or dataset.external:
            raise ValueError(f"/{name} keeps its data in another file")
        is_text = h5py.check_string_dtype(dataset.dtype) is not None
        if not is_text and dataset.dtype.kind not in "biuf":
            raise ValueError(f"/{name} holds neither numbers nor text")
        chunk = int(np.prod(dataset.chunks or 0, dtype=object))
        self._spend(max(dataset.size, chunk) * dataset.dtype.itemsize)
        if dataset.dtype.kind != "O":
            return np.asarray(dataset[()])
        # Many rows of variable length can point at one long text, so they are counted as they come.
        texts = np.empty(len(dataset), object)
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            some = texts[first : first + TEXTS_AT_ONCE] = dataset[first : first + TEXTS_AT_ONCE]
            self._spend(sum(map(len, some)))
        return texts

    def _spend(self, size: int) -> None:
        self._left_bytes -= size
        require(
            self._left_bytes >= 0,
            f"{self.file.filename} holds more than the limit of {self._limit_bytes >> 20} MB.",
        )


@contextmanager
def reading(path: Path, what: str, version: int, limit_bytes: int) -> Iterator[Reader]:
    """Open a `what` ("store" or "model"). Anything amiss inside the block means that it is
    damaged."""
    require(path.is_file(), f"There is no {what} at {path}.")
    require(
        path.stat().st_size <= limit_bytes,
        f"{path} is larger than the limit for a {what}, {limit_bytes >> 20} MB.",
    )
    try:
        # These files are replaced, never changed in place, so no lock is needed.
        with h5py.File(path, "r", locking=False) as file:
            found = int(file.attrs.get("format_version", 0))
            require(
                found <= version,
                f"{path} is from a newer whaleview (format {found}). Upgrade to open it.",
            )
            if file.attrs.get("format") != f"whaleview {what}" or found < 1:
                raise ValueError("it does not say that it is one")
            yield Reader(file, limit_bytes)
    except PermissionError as error:
        raise WhaleviewError(f"Cannot read {path}: permission denied.") from error
    except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise Damaged(f"{path} is damaged, or is not a whaleview {what}: {error}") from error


def in_memory(what: str, version: int) -> h5py.File:
    file = h5py.File(secrets.token_hex(8), "w", driver="core", backing_store=False)
    file.attrs.update(format=f"whaleview {what}", format_version=version)
    return file


def add_array(file: h5py.File, name: str, values: Array) -> None:
    """With a checksum, so that a flipped bit is an error and not a wrong value."""
    if values.dtype.kind in "SO":
        fixed = values.dtype.kind == "S"
        values = values.view(h5py.string_dtype("utf-8", values.itemsize if fixed else None))
    checked = values.size > 0 and values.ndim > 0 and values.dtype.kind != "O"
    chunks = (min(len(values), 65536), *values.shape[1:]) if checked else None
    file.create_dataset(name, data=values, chunks=chunks, fletcher32=checked)


def image(file: h5py.File) -> bytes:
    file.flush()
    return bytes(file.id.get_file_image())
