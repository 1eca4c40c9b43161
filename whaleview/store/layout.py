"""Read a store's contents from HDF5, and build the HDF5 file from them."""

import json
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from whaleview.base import hdf5, limits
from whaleview.base.arrays import Array
from whaleview.base.errors import require
from whaleview.store import migration
from whaleview.store.additions import AdditionCopier
from whaleview.store.columns import FREE_TEXT, SHORT_TEXT, Columns
from whaleview.store.contents import Contents
from whaleview.store.schema import SETTINGS

FORMAT_VERSION = 2
# Past this width, free text is stored at variable length, which is slower but has no padding.
FIXED_WIDTH_BYTES = 256
# Where a user had taken one of format 2's names, this attribute gives whaleview's other name.
OTHER_NAMES = "whaleview_other_names"


def read(path: Path) -> Contents:
    """Read and check a store's HDF5 file, in any released format. The journal is not read."""
    with _reading(path) as reader:
        require(
            reader.member("clips/name").size <= limits.MAX_CLIPS,
            f"{path} has more clips than the limit of {limits.MAX_CLIPS:,}.",
        )
        attributes = reader.file.attrs
        settings = {name: str(attributes[name]) for name in SETTINGS if name in attributes}
        contents = Contents(str(attributes["store_id"]), settings)
        is_old = attributes["format_version"] < FORMAT_VERSION
        other_names = {} if is_old else _other_names(reader)
        for group, table in contents.tables().items():
            names = migration.FORMAT_1_COLUMNS.get(group, ()) if is_old else table.SCHEMA
            if names:
                setattr(contents, group, _read_table(reader, group, table, names, other_names))
        if not contents.are_valid():
            raise ValueError("it holds labels, times or row numbers that cannot be")
        if is_old:
            scanned = _read_column(reader, "recordings/scanned", np.int8)
            if len(scanned) != len(contents.recordings):
                raise ValueError("the columns of /recordings differ in length")
    # Outside the block, so that a fault in the migration is not taken for damage to the file.
    return migration.from_format_1(contents, scanned == 1) if is_old else contents


def format_version(path: Path) -> int:
    """Return the version of the format that a store's file is in."""
    with _reading(path) as reader:
        return int(reader.file.attrs["format_version"])


def build(contents: Contents, previous: Path | None) -> bytes:
    """Return the bytes of the whole file, with whatever a user added to the `previous` one."""
    require(
        len(contents.clips) <= limits.MAX_CLIPS, f"A store holds up to {limits.MAX_CLIPS:,} clips."
    )
    require(contents.are_valid(), "A clip has a label, channel or time that a store cannot hold.")
    other_names = {}
    if previous:
        with _reading(previous) as reader:
            other_names = _other_names(reader)
    with hdf5.MemoryFile("store", FORMAT_VERSION) as file:
        file.attrs.update(store_id=contents.id, **contents.settings)
        if other_names:
            file.attrs[OTHER_NAMES] = json.dumps(other_names)
        for group, table in contents.tables().items():
            for name, column in table.arrays().items():
                hdf5.add_array(file, _dataset_name(group, name, other_names), _stored(column))
        # These two are for other programs. whaleview does not read them.
        hdf5.add_array(file, "events/clip_name", contents.clips.name.encoded[contents.events.clip])
        hdf5.add_array(file, "recordings/scanned", contents.scanned_recordings().astype(np.int8))
        if previous:
            with _reading(previous) as reader:
                limit_bytes = file.id.get_filesize() + reader.limit_bytes
                AdditionCopier(previous, limit_bytes).copy(reader.file, file)
        return bytes(file.finish())


def _reading(path: Path) -> AbstractContextManager[hdf5.Reader]:
    return hdf5.reading(
        path, "store", FORMAT_VERSION, limits.MAX_STORE_BYTES, allow_large_file=True
    )


def _other_names(reader: hdf5.Reader) -> dict[str, str]:
    """Return the name that whaleview uses for each group or column whose own name a user has."""
    file = reader.file
    if file.attrs["format_version"] == FORMAT_VERSION:
        return dict(json.loads(file.attrs.get(OTHER_NAMES, "{}")))
    new_names = []
    for group, table in Contents().tables().items():
        old_columns = migration.FORMAT_1_COLUMNS.get(group)
        if old_columns is None:
            new_names.append(group)
        else:
            new_names += [f"{group}/{name}" for name in table.SCHEMA if name not in old_columns]
    other_names: dict[str, str] = {}
    for name in new_names:
        while file.get(other_names.get(name, name), getlink=True) is not None:
            other_names[name] = other_names.get(name, name) + "_"
    return other_names


def _dataset_name(group: str, column: str, other_names: Mapping[str, str]) -> str:
    name = f"{other_names.get(group, group)}/{column}"
    return other_names.get(name, name)


def _read_table(
    reader: hdf5.Reader,
    group: str,
    empty: Columns,
    names: Iterable[str],
    other_names: Mapping[str, str],
) -> Columns:
    """Read these columns of a table. Its others take their default values."""
    columns = {
        name: _read_column(reader, _dataset_name(group, name, other_names), empty.SCHEMA[name][0])
        for name in names
    }
    lengths = {len(column) for column in columns.values()}
    if len(lengths) != 1:
        raise ValueError(f"the columns of /{group} differ in length")
    return type(empty)(lengths.pop(), **columns)


def _read_column(reader: hdf5.Reader, name: str, wanted_type: Any) -> Array:
    column = reader.array(name)
    if wanted_type is np.uint64 and column.dtype == np.int64:  # as `_stored` left it
        column = column.view(np.uint64)
    if wanted_type in (SHORT_TEXT, FREE_TEXT):
        has_right_type = column.dtype.kind in (SHORT_TEXT, wanted_type)
    else:
        has_right_type = np.can_cast(column.dtype, wanted_type)
        # A narrower type is widened in memory.
        reader.count_decoded(column.size * max(0, np.dtype(wanted_type).itemsize - column.itemsize))
    if not has_right_type or column.ndim != 1:
        raise ValueError(f"/{name} has the wrong type")
    return column


def _stored(column: Array) -> Array:
    """Convert a column to its type in the file."""
    # R has no unsigned 64-bit integer, and reads every hash above 2**63 as one and the same.
    if column.dtype == np.uint64:
        return column.view(np.int64)
    return _compact(column) if column.dtype.kind == FREE_TEXT else column


def _compact(column: Array) -> Array:
    """Convert free text to a fixed width, unless one of its values is long."""
    filled = np.flatnonzero(column)
    width = max(map(len, column[filled]), default=1)
    if width > FIXED_WIDTH_BYTES:
        return column
    fixed = np.zeros(len(column), f"S{width}")
    fixed[filled] = column[filled]
    return fixed
