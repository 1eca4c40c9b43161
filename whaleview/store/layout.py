"""The store as an HDF5 file."""

from pathlib import Path
from typing import TypeVar

import h5py
import numpy as np

from whaleview.base import hdf5
from whaleview.base.arrays import Array
from whaleview.base.errors import require
from whaleview.base.limits import MAX_CLIPS, MAX_STORE_BYTES
from whaleview.store.columns import FREE_TEXT, SHORT_TEXT, Columns
from whaleview.store.schema import Clips, Contents, Events, Recordings

FORMAT_VERSION = 1
# Past this width, free text is stored at variable length: slower, but with no padding.
FIXED_WIDTH_BYTES = 256
OPTIONAL_COLUMNS = ("any_channel", "channels_hash")
SETTINGS = ("time_pattern", "time_zone")

Table = TypeVar("Table", bound=Columns)


def read(path: Path) -> Contents:
    with hdf5.reading(path, "store", FORMAT_VERSION, MAX_STORE_BYTES) as reader:
        count = reader.member("clips/name").size
        require(count <= MAX_CLIPS, f"{path} has more clips than the limit of {MAX_CLIPS:,}.")
        attributes = reader.file.attrs
        contents = Contents(
            str(attributes["store_id"]),
            _table(reader, "clips", Clips),
            _table(reader, "events", Events),
            _table(reader, "recordings", Recordings),
            {name: str(attributes[name]) for name in SETTINGS if name in attributes},
        )
        _read_optional_columns(reader, contents.clips)
        if not (contents.clips.are_valid() and contents.events.are_valid(count)):
            raise ValueError("it holds labels, times or row numbers that cannot be")
        return contents


def build(contents: Contents, previous: Path | None) -> bytes:
    """The whole file, with whatever a user added to the `previous` one."""
    with hdf5.in_memory("store", FORMAT_VERSION) as file:
        file.attrs.update(store_id=contents.id, **contents.settings)
        for group in ("clips", "events", "recordings"):
            for name, column in getattr(contents, group).arrays().items():
                hdf5.add_array(file, f"{group}/{name}", _compact(column))
        hdf5.add_array(file, "events/clip_name", contents.clips.name.encoded[contents.events.clip])
        if previous:
            with hdf5.reading(previous, "store", FORMAT_VERSION, MAX_STORE_BYTES) as reader:
                _keep_additions(reader.file, file)
        return hdf5.image(file)


def _table(reader: hdf5.Reader, group: str, kind: type[Table]) -> Table:
    required = [name for name in kind.SCHEMA if name not in OPTIONAL_COLUMNS]
    columns = {name: reader.array(f"{group}/{name}") for name in required}
    shapes = {column.shape for column in columns.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
        raise ValueError(f"the columns of /{group} differ in length")
    for name in required:
        wanted = kind.SCHEMA[name][0]
        if wanted in (SHORT_TEXT, FREE_TEXT):
            fits = columns[name].dtype.kind in (SHORT_TEXT, wanted)
        else:
            fits = np.can_cast(columns[name].dtype, wanted)
        if not fits:
            raise ValueError(f"/{group}/{name} has the wrong type")
    return kind(shape[0], **columns)


def _read_optional_columns(reader: hdf5.Reader, clips: Clips) -> None:
    """Without them, a whole file on its first channel is one whose channel nobody chose."""
    clips.put("any_channel", slice(None), (clips.whole_file == 1) & (clips.channel == 0))
    for name in OPTIONAL_COLUMNS:
        if name in reader.member("clips"):
            column = reader.array(f"clips/{name}")
            if column.shape == (len(clips),):
                clips.put(name, slice(None), column)


def _compact(column: Array) -> Array:
    if column.dtype.kind != FREE_TEXT:
        return column
    filled = np.flatnonzero(column)
    width = max(map(len, column[filled]), default=1)
    if width > FIXED_WIDTH_BYTES:
        return column
    fixed = np.zeros(len(column), f"S{width}")
    fixed[filled] = column[filled]
    return fixed


def _keep_additions(old: h5py.Group | h5py.Dataset, new: h5py.Group | h5py.Dataset) -> None:
    for name in set(old.attrs) - set(new.attrs):
        new.attrs.create(name, old.attrs[name], dtype=old.attrs.get_id(name).dtype)
    for name in old if isinstance(old, h5py.Group) else ():
        link = old.get(name, getlink=True)
        if not isinstance(link, h5py.HardLink):
            if name not in new:
                new[name] = link  # kept as a link, and never followed
        elif name in new:
            _keep_additions(old[name], new[name])
        else:
            old.copy(name, new)
