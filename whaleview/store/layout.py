"""Read a store's contents from HDF5, and build the HDF5 file from them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np
import xxhash

from whaleview.base import hdf5, limits
from whaleview.base.arrays import Array
from whaleview.base.errors import WhaleviewError, require
from whaleview.store.columns import FREE_TEXT, SHORT_TEXT, Columns
from whaleview.store.schema import MODEL_SETTING, Clips, Contents, Events, Recordings

FORMAT_VERSION = 1
SETTINGS = ("time_pattern", "time_zone", MODEL_SETTING)
# Past this width, free text is stored at variable length, which is slower but has no padding.
FIXED_WIDTH_BYTES = 256

# whaleview 0.1 does not know these columns of /clips. It carries them along unchanged, as it does
# a user's datasets, even when it adds clips or finds that their audio has changed.
OPTIONAL_COLUMNS = ("any_channel", "channels_hash", "first_channels_hash")
# This attribute tells an optional column from a user's dataset of the same name. Its value is a
# digest of the audio that the clips had when the column was written.
AUDIO_DIGEST = "whaleview_audio_digest"

Table = TypeVar("Table", bound=Columns)


class AdditionNotCopied(WhaleviewError):
    """Something that a user added to a store's file cannot be copied into the next file."""


def read(path: Path) -> Contents:
    """Read and check a store's HDF5 file. The journal is not read."""
    with hdf5.reading(
        path, "store", FORMAT_VERSION, limits.MAX_STORE_BYTES, allow_large_file=True
    ) as reader:
        require(
            reader.member("clips/name").size <= limits.MAX_CLIPS,
            f"{path} has more clips than the limit of {limits.MAX_CLIPS:,}.",
        )
        attributes = reader.file.attrs
        contents = Contents(
            id=str(attributes["store_id"]),
            clips=_read_table(reader, "clips", Clips),
            events=_read_table(reader, "events", Events),
            recordings=_read_table(reader, "recordings", Recordings),
            settings={name: str(attributes[name]) for name in SETTINGS if name in attributes},
        )
        contents.clips = _read_optional_columns(reader, contents.clips)
        if not contents.are_valid():
            raise ValueError("it holds labels, times or row numbers that cannot be")
        return contents


def build(contents: Contents, previous: Path | None) -> bytes:
    """Return the bytes of the whole file, with whatever a user added to the `previous` one."""
    require(
        len(contents.clips) <= limits.MAX_CLIPS, f"A store holds up to {limits.MAX_CLIPS:,} clips."
    )
    require(contents.are_valid(), "A clip has a label, channel or time that a store cannot hold.")
    with hdf5.in_memory("store", FORMAT_VERSION) as file:
        file.attrs.update(store_id=contents.id, **contents.settings)
        for group, table in contents.tables().items():
            for name in _required_columns(type(table)):
                hdf5.add_array(file, f"{group}/{name}", _compact(table.array(name)))
        hdf5.add_array(file, "events/clip_name", contents.clips.name.encoded[contents.events.clip])
        if previous:
            _copy_additions(previous, file)
        _add_optional_columns(file, contents.clips)
        return hdf5.image(file)


def _required_columns(table_type: type[Columns]) -> list[str]:
    return [name for name in table_type.SCHEMA if name not in OPTIONAL_COLUMNS]


def _read_table(reader: hdf5.Reader, group: str, table_type: type[Table]) -> Table:
    columns = {
        name: _read_column(reader, f"{group}/{name}", table_type.SCHEMA[name][0])
        for name in _required_columns(table_type)
    }
    lengths = {len(column) for column in columns.values()}
    if len(lengths) != 1:
        raise ValueError(f"the columns of /{group} differ in length")
    return table_type(lengths.pop(), **columns)


def _read_column(reader: hdf5.Reader, name: str, wanted_type: Any) -> Array:
    column = reader.array(name)
    if wanted_type in (SHORT_TEXT, FREE_TEXT):
        has_right_type = column.dtype.kind in (SHORT_TEXT, wanted_type)
    else:
        has_right_type = np.can_cast(column.dtype, wanted_type)
        # A narrower type is widened in memory.
        reader.count_decoded(column.size * max(0, np.dtype(wanted_type).itemsize - column.itemsize))
    if not has_right_type or column.ndim != 1:
        raise ValueError(f"/{name} has the wrong type")
    return column


def _compact(column: Array) -> Array:
    """Convert free text to a fixed width, unless one of its values is long."""
    if column.dtype.kind != FREE_TEXT:
        return column
    filled = np.flatnonzero(column)
    width = max(map(len, column[filled]), default=1)
    if width > FIXED_WIDTH_BYTES:
        return column
    fixed = np.zeros(len(column), f"S{width}")
    fixed[filled] = column[filled]
    return fixed


def _read_optional_columns(reader: hdf5.Reader, clips: Clips) -> Clips:
    """Return the clips with the optional columns: from the file where it has them, or inferred."""
    stored = {name: np.zeros(0, Clips.SCHEMA[name][0]) for name in OPTIONAL_COLUMNS}
    group = reader.member("clips")
    for dataset_name in group:
        name = _optional_column_in(group, dataset_name)
        if name is None:
            continue
        column = _read_column(reader, f"clips/{dataset_name}", Clips.SCHEMA[name][0])
        if len(column) > len(clips):
            raise ValueError("the columns of /clips differ in length")
        digest = group[dataset_name].attrs[AUDIO_DIGEST]
        # Only `channels_hash` describes the present audio, and so can be out of date.
        if name != "channels_hash" or digest == _audio_digest(clips, slice(len(column))):
            stored[name] = column.astype(stored[name].dtype, copy=False)
    # Clips are only ever added, so a short column describes the first ones.
    rest = slice(len(stored["any_channel"]), None)
    # whaleview 0.1 did not record whether anyone chose the first channel of a whole file.
    is_unchosen = (clips.whole_file[rest] == 1) & (clips.channel[rest] == 0)
    any_channel = _completed(stored["any_channel"], is_unchosen)
    optional = {"any_channel": any_channel}
    for name, hashes in (("channels_hash", clips.hash), ("first_channels_hash", clips.first_hash)):
        rest = slice(len(stored[name]), None)
        # For a clip with one channel to choose from, the two hashes are the same by definition.
        known_hashes = np.where(any_channel[rest] == 0, hashes[rest], 0)
        optional[name] = _completed(stored[name], known_hashes)
    return Clips(len(clips), **{**clips.arrays(), **optional})


def _completed(first_rows: Array, other_rows: Array) -> Array:
    return np.concatenate([first_rows, other_rows]) if len(other_rows) else first_rows


def _add_optional_columns(file: h5py.File, clips: Clips) -> None:
    """Add each optional column. Underscores follow its name if a user's dataset has that name."""
    digest = _audio_digest(clips, slice(None))
    taken = set(file["clips"])
    for name in OPTIONAL_COLUMNS:
        dataset_name = name
        while dataset_name in taken:
            dataset_name += "_"
        hdf5.add_array(file, f"clips/{dataset_name}", clips.array(name))
        file["clips"][dataset_name].attrs[AUDIO_DIGEST] = digest


def _optional_column_in(group: h5py.Group, dataset_name: str | bytes) -> str | None:
    """Return the optional column that this member of /clips holds, if it holds one."""
    if not isinstance(dataset_name, str):  # h5py gives bytes for a name that is not UTF-8
        return None
    name = dataset_name.rstrip("_")
    if name not in OPTIONAL_COLUMNS:
        return None
    is_link = not isinstance(group.get(dataset_name, getlink=True), h5py.HardLink)
    if is_link or AUDIO_DIGEST not in group[dataset_name].attrs:
        return None
    return name


def _audio_digest(clips: Clips, rows: slice) -> str:
    digest = xxhash.xxh3_64()
    for column in (clips.hash, clips.file_size, clips.file_modified_ns):
        digest.update(np.ascontiguousarray(column[rows]).data)
    return digest.hexdigest()


def _copy_additions(previous: Path, file: h5py.File) -> None:
    """Copy into the file every group, dataset, link and attribute that a user added."""
    with hdf5.reading(
        previous, "store", FORMAT_VERSION, limits.MAX_STORE_BYTES, allow_large_file=True
    ) as reader:
        _AdditionCopier(previous, file.id.get_filesize() + reader.limit_bytes).copy(
            reader.file, file
        )


class _AdditionCopier:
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
        elif old.name != "/clips" or not _optional_column_in(old, name):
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
