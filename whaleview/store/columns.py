"""The store's three tables, each a set of equal-length columns."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from whaleview.base.arrays import Array

# Fixed-width UTF-8 is far quicker to sort, search and save than Python strings. Free text, where
# one long value would widen every row, is kept as Python bytes instead.
SHORT_TEXT, FREE_TEXT = "S", "O"


def encode(texts: Iterable[str]) -> Array:
    """As wide as the longest. A file name that is not UTF-8 keeps its bytes."""
    return np.array([text.encode("utf-8", "surrogateescape") for text in texts], "S")


def decode(text: bytes) -> str:
    """For showing."""
    return text.decode("utf-8", "backslashreplace")


def decode_path(text: bytes) -> str:
    """For opening."""
    return text.decode("utf-8", "surrogateescape")


class Columns:
    """Rows are only ever added, and adding one takes constant time."""

    SCHEMA: ClassVar[dict[str, tuple[Any, Any]]]  # each column's type, and its value by default

    def __init__(self, count: int = 0, **values: Any) -> None:
        """Each value is a column, or one value for every row."""
        self._count = count
        self._room: dict[str, Array] = {}
        for name, (kind, default) in self.SCHEMA.items():
            column = np.asarray(values.pop(name, default), kind)
            self._room[name] = column if column.shape == (count,) else np.full(count, column)
        if values:
            raise TypeError(f"Unknown columns: {', '.join(values)}")

    def __len__(self) -> int:
        return self._count

    def __getattr__(self, name: str) -> Array:
        if name not in self.SCHEMA:
            raise AttributeError(name)
        return self._room[name][: self._count]

    def columns(self) -> Mapping[str, Array]:
        return {name: getattr(self, name) for name in self.SCHEMA}

    def take(self, rows: Array | slice) -> Self:
        chosen = {name: column[rows] for name, column in self.columns().items()}
        return type(self)(len(next(iter(chosen.values()))), **chosen)

    def copy(self) -> Self:
        return type(self)(self._count, **{name: x.copy() for name, x in self.columns().items()})

    def extend(self, other: Self) -> None:
        total = self._count + len(other)
        for name, added in other.columns().items():
            room = self._room[name]
            if len(room) < total or room.itemsize < added.itemsize:
                room = np.zeros(total + total // 8 + 64, np.result_type(room, added))
                room[: self._count] = getattr(self, name)
            room[self._count : total] = added
            self._room[name] = room
        self._count = total

    def put(self, name: str, rows: Array, values: Array) -> None:
        """Assign, widening the column first: numpy would cut text short without a word."""
        room = self._room[name]
        if room.dtype.kind == SHORT_TEXT and room.itemsize < values.itemsize:
            room = self._room[name] = room.astype(values.dtype)
        room[rows] = values


class Clips(Columns):
    SCHEMA: ClassVar = {
        "name": (SHORT_TEXT, b""),
        "path": (SHORT_TEXT, b""),
        "channel": (np.int16, 0),
        "start": (np.float64, 0.0),
        "end": (np.float64, np.nan),
        "whole_file": (np.int8, 1),
        "hash": (np.uint64, 0),
        "file_size": (np.int64, 0),
        "file_modified_ns": (np.int64, 0),
        "first_hash": (np.uint64, 0),
        "original_label": (np.int8, -1),
        "original_disputed": (np.int8, 0),
        "label": (np.int8, -1),
        "conflict": (np.int8, 0),
        "details": (FREE_TEXT, b""),
    }

    def are_valid(self) -> bool:
        labels = (self.original_label >= -1) & (self.original_label <= 2)
        spans = (self.channel >= 0) & (self.start >= 0) & ~(self.end < self.start)
        return bool(np.all(labels & spans & (self.start < 1e9) & ~(self.end > 1e9)))

    def details_of(self, row: int) -> dict[str, str]:
        """What a table or a scan said about a clip, beyond its span and label."""
        try:
            return msgspec.json.decode(self.details[row] or b"{}", type=dict[str, str])
        except ValueError:
            return {"details": decode(self.details[row])}


class Events(Columns):
    SCHEMA: ClassVar = {
        "action": (np.uint64, 0),
        "time": (np.float64, 0.0),
        "reviewer": (SHORT_TEXT, b""),
        "kind": (SHORT_TEXT, b""),
        "clip": (np.int64, 0),
        "hash": (np.uint64, 0),
        "replaces": (np.uint64, 0),
        "label": (np.int8, -1),
        "text": (FREE_TEXT, b""),
        "call_start": (np.float64, np.nan),
        "call_end": (np.float64, np.nan),
        "queue": (SHORT_TEXT, b""),
        "model": (SHORT_TEXT, b""),
        "score": (np.float32, np.nan),
    }

    def are_valid(self, clip_count: int) -> bool:
        in_range = (
            (self.clip >= 0) & (self.clip < clip_count) & (self.label >= -1) & (self.label <= 2)
        )
        return bool(in_range.all())


class Recordings(Columns):
    SCHEMA: ClassVar = {
        "path": (SHORT_TEXT, b""),
        "duration": (np.float64, 0.0),
        "scanned": (np.int8, 0),
    }
