"""Read HDF5 that a stranger may have written, and build HDF5 in memory."""

import errno
import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from whaleview.base.arrays import Array
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.filesystem import is_locked_by_writer, when_free
from whaleview.base.report import megabytes
from whaleview.base.writing import write_whole

CHUNK_ROWS = 65_536
TEXTS_AT_ONCE = 256
# More than HDF5 allocates at once for any file that whaleview writes.
WORKING_MEMORY_BYTES = 128 * 2**20
# What h5py raises for content that it cannot decode.
DECODING_ERRORS = (
    OSError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    OverflowError,
)


class Damaged(WhaleviewError):
    """The file's bytes were read, and they are not what they should be."""


class WrongKind(WhaleviewError):
    """The file is a model where a store is wanted, or the reverse."""


class Reader:
    """Reads only plain data that is inside the file, up to a total decoded size."""

    def __init__(self, file: h5py.File, path: Path, limit_bytes: int) -> None:
        self.file = file
        self.limit_bytes = limit_bytes
        self._path = path
        self._decoded_bytes = 0

    def member(self, name: str) -> h5py.Group | h5py.Dataset:
        """Return the group or dataset at this path. A link on the way is an error."""
        node = self.file
        for part in name.split("/"):
            link = node.get(part, getlink=True)
            if link is None:
                raise ValueError(f"/{name} is missing")
            if not isinstance(link, h5py.HardLink):
                raise ValueError(f"/{name} is a link")
            node = node[part]
        return node

    def array(self, name: str) -> Array:
        """Return a whole dataset of numbers or text. Text is returned as bytes."""
        dataset = self.member(name)
        if dataset.is_virtual or dataset.external:
            raise ValueError(f"/{name} keeps its data in another file")
        is_text = h5py.check_string_dtype(dataset.dtype) is not None
        if not is_text and dataset.dtype.kind not in "biuf":
            raise ValueError(f"/{name} holds neither numbers nor text")
        # HDF5 decodes a whole chunk at a time, even one that is larger than its dataset.
        chunk_size = math.prod(dataset.chunks) if dataset.chunks else 0
        self.count_decoded(max(dataset.size, chunk_size) * dataset.dtype.itemsize)
        if dataset.dtype.kind != "O":
            return np.asarray(dataset[()])
        # Many rows of variable length can point at one long text, so they are counted as they come.
        texts = np.empty(len(dataset), object)
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            batch = dataset[first : first + TEXTS_AT_ONCE]
            self.count_decoded(sum(map(len, batch)))
            texts[first : first + TEXTS_AT_ONCE] = batch
        return texts

    def count_decoded(self, size_bytes: int) -> None:
        """Count memory that is about to be used for the file's data, and refuse too much."""
        self._decoded_bytes += size_bytes
        require(
            self._decoded_bytes <= self.limit_bytes,
            f"{self._path} holds more than the limit of {megabytes(self.limit_bytes)}.",
        )


class _WatchedFile(io.BufferedReader):
    """A file that records a failed read, which HDF5 may report as bad content."""

    failure: OSError | None = None

    def readinto(self, buffer: Any) -> int:
        try:
            return super().readinto(buffer)
        except OSError as error:
            self.failure = error
            raise


@contextmanager
def reading(
    path: Path, what: str, version: int, limit_bytes: int, allow_large_file: bool = False
) -> Iterator[Reader]:
    """Open a `what` ("store" or "model") of this format version or an earlier one.

    One of `DECODING_ERRORS` inside the block is raised as `Damaged`. A failure that says nothing
    about the content, such as a disk error or a lack of memory, is a plain `WhaleviewError`.

    With `allow_large_file`, a file over the limit is read too, but may decode to no more than its
    own size. Files that whaleview writes are not compressed, so they always pass that test.
    """
    try:
        require(path.is_file(), f"There is no {what} at {path}.")
        # Given a path, HDF5 would refuse a file that this process has open with other settings.
        # It also takes no lock this way. None is needed, as whaleview replaces its files whole.
        opened = when_free(lambda: io.FileIO(path), path)
        with _WatchedFile(opened) as source, _reporting_damage(source, path, what):
            size_bytes = os.fstat(source.fileno()).st_size
            if not allow_large_file:
                require(
                    size_bytes <= limit_bytes,
                    f"{path} is larger than the limit for a {what}, {megabytes(limit_bytes)}.",
                )
            with h5py.File(source, "r") as file:
                _check_format(file, path, what, version)
                yield Reader(file, path, max(limit_bytes, size_bytes))
    except OSError as error:
        raise WhaleviewError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise WhaleviewError(f"Cannot read {path}: there is not enough memory.") from error


@contextmanager
def _reporting_damage(source: _WatchedFile, path: Path, what: str) -> Iterator[None]:
    """Raise `Damaged` for an error in the block, unless something else may have caused it."""
    try:
        yield
    except Exception as error:
        if source.failure:
            raise source.failure from None
        if not isinstance(error, DECODING_ERRORS):
            raise
        # A corrupt address can make a seek fail, and that is the only system error from content.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        # HDF5 reports its own failure to get memory as it reports bad content.
        np.empty(WORKING_MEMORY_BYTES, np.uint8)
        if is_locked_by_writer(path):
            raise WhaleviewError(
                f"Cannot read {path} while it is open for writing. Close it there, and try again."
            ) from error
        raise Damaged(f"{path} is damaged, or is not a whaleview {what}: {error}") from error


def _check_format(file: h5py.File, path: Path, what: str, version: int) -> None:
    other = "model" if what == "store" else "store"
    if file.attrs.get("format") == f"whaleview {other}":
        raise WrongKind(f"{path} is a whaleview {other}, not a {what}.")
    found = int(file.attrs.get("format_version", 0))
    require(
        found <= version, f"{path} is from a newer whaleview (format {found}). Upgrade to open it."
    )
    if file.attrs.get("format") != f"whaleview {what}" or found < 1:
        raise ValueError("it does not say that it is one")


class MemoryFile(h5py.File):
    """A new file in memory, marked as a `what` ("store" or "model") of this version."""

    def __init__(self, what: str, version: int) -> None:
        # HDF5's own driver for memory can only hand over a copy, which doubles a large store.
        self._content = io.BytesIO()
        super().__init__(self._content, "w")
        self.attrs.update(format=f"whaleview {what}", format_version=version)

    def finish(self) -> bytes:
        """Close the file, and return its bytes."""
        self.close()
        return self._content.getvalue()


def add_array(file: h5py.File, name: str, values: Array) -> None:
    """Add a dataset with a checksum, so that a flipped bit is an error and not a wrong value."""
    if values.dtype.kind == "S":
        values = values.view(h5py.string_dtype("utf-8", values.itemsize))
    elif values.dtype.kind == "O":
        values = values.view(h5py.string_dtype("utf-8"))
    # HDF5 has no checksum for a scalar, an empty dataset or text of variable length.
    has_checksum = values.size > 0 and values.ndim > 0 and values.dtype.kind != "O"
    chunks = (min(len(values), CHUNK_ROWS), *values.shape[1:]) if has_checksum else None
    file.create_dataset(name, data=values, chunks=chunks, fletcher32=has_checksum)


def save(file: MemoryFile, path: Path, what: str, limit_bytes: int) -> None:
    """Write a file that is in memory, unless `reading` would refuse it with this limit."""
    content = file.finish()
    require(
        len(content) <= limit_bytes,
        f"{path} was not written: it would take {megabytes(len(content))}, and the limit for a"
        f" {what} is {megabytes(limit_bytes)}.",
    )
    write_whole(path, content)
