"""Carry what a user added to a store's HDF5 file into the next file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from whaleview.base import hdf5
from whaleview.base.errors import WhaleviewError
from whaleview.store.schema import SETTINGS


class AdditionNotCopied(WhaleviewError):
    """Something that a user added to a store's file cannot be copied into the next file."""


class AdditionCopier:
    """Copies what one HDF5 object has and another lacks. Links are copied, and never followed."""

    def __init__(self, path: Path, limit_bytes: int) -> None:
        self._path = path
        self._limit_bytes = limit_bytes

    def copy(self, old: h5py.Group | h5py.Dataset, new: h5py.Group | h5py.Dataset) -> None:
        for name in set(old.attrs) - set(new.attrs):
            if old.name == "/" and name in SETTINGS:  # a setting that has been removed
                continue
            with self._naming_failure(f"the attribute {name!r} of {old.name}"):
                new.attrs.create(name, old.attrs[name], dtype=old.attrs.get_id(name).dtype)
        if isinstance(old, h5py.Group):
            for name in old:
                with self._naming_failure(f"{name!r} in {old.name}"):
                    self._copy_member(old, new, name)

    def _copy_member(self, old: h5py.Group, new: h5py.Group, name: str) -> None:
        link = old.get(name, getlink=True)
        if not isinstance(link, h5py.HardLink):
            if name not in new:
                new[name] = link
        elif name in new:
            self.copy(old[name], new[name])
        else:
            old.copy(name, new)
            # Each hard link to a dataset becomes a copy, so a small file can expand here.
            if new.file.id.get_filesize() > self._limit_bytes:
                raise ValueError("it makes the store too large")

    @contextmanager
    def _naming_failure(self, addition: str) -> Iterator[None]:
        try:
            yield
        except hdf5.DECODING_ERRORS as error:
            raise AdditionNotCopied(
                f"Cannot save {self._path}: {addition}, which was added to it, cannot be copied"
                f" ({error}). Move that to another file, and save again."
            ) from error
