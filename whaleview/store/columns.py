"""A table held as numpy columns of equal length, with snapshots that copy nothing."""

import copy
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from whaleview.base.arrays import Array
from whaleview.store.text import TextColumn, encode_one

__all__ = ["FREE_TEXT", "SHORT_TEXT", "Columns", "TextColumn"]

# Fixed-width UTF-8 is far quicker to sort, search and save than Python strings. Free text, where
# one long value would widen every row, is kept as Python bytes instead.
SHORT_TEXT = "S"
FREE_TEXT = "O"


class _SpareRoom:
    """The room after the last row of buffers that several tables share. One table may fill it."""

    _lock = threading.Lock()

    def __init__(self, filled_count: int) -> None:
        self._filled_count = filled_count

    def claim(self, count: int, total: int) -> bool:
        """Take the rows from `count` up to `total`, unless another table has written there."""
        with self._lock:
            if self._filled_count != count:
                return False
            self._filled_count = total
            return True


class Columns:
    """Each column is an attribute: a read-only array, or a `TextColumn`.

    Rows are only ever added, in constant time each. Values change only through `put`.
    """

    SCHEMA: ClassVar[dict[str, tuple[Any, Any]]]  # each column's type and default value

    def __init__(self, count: int = 0, **values: Any) -> None:
        """Each value is a whole column, which is not copied, or one value for every row."""
        self._count = count
        self._buffers: dict[str, Array] = {}  # each may have spare room after its rows
        self._shared: set[str] = set()  # the buffers that a snapshot or a caller also has
        self._shared_count = count  # no snapshot sees the rows that were added after these
        self._room = _SpareRoom(count)
        for name, (_, default) in self.SCHEMA.items():
            column = self._as_array(name, values.pop(name, default))
            if column.shape == (count,):
                self._buffers[name] = column
                self._shared.add(name)
            elif column.dtype.kind in "iu" and not column.any():
                # The system gives no memory to zeros until they are changed.
                self._buffers[name] = np.zeros(count, column.dtype)
            else:
                self._buffers[name] = np.full(count, column)
        if values:
            raise TypeError(f"Unknown columns: {', '.join(values)}")

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} rows of {', '.join(self.SCHEMA)}>"

    if not TYPE_CHECKING:  # Subclasses declare their columns, so that a misspelling is caught.

        def __getattr__(self, name: str) -> Array | TextColumn:
            if name not in self.SCHEMA:
                raise AttributeError(name)
            if self.SCHEMA[name][0] in (SHORT_TEXT, FREE_TEXT):
                return TextColumn(self.array(name), is_path=name == "path")
            return self.array(name)

    def array(self, name: str) -> Array:
        """Return one column as it is stored, read-only. Text is encoded."""
        column = self._buffers[name][: self._count]
        column.flags.writeable = False
        return column

    def arrays(self) -> Mapping[str, Array]:
        """Return every column as `array` does."""
        return {name: self.array(name) for name in self.SCHEMA}

    def widths(self) -> dict[str, int]:
        """Return the bytes that one row takes in each column."""
        return {name: buffer.itemsize for name, buffer in self._buffers.items()}

    def snapshot(self) -> Self:
        """Return the table as it is now. Later changes to either table do not reach the other."""
        self._shared = set(self.SCHEMA)
        self._shared_count = self._count
        snapshot = copy.copy(self)
        snapshot._buffers = dict(self._buffers)
        snapshot._shared = set(self.SCHEMA)
        return snapshot

    def with_columns(self, **replacements: Array) -> Self:
        """Return a snapshot in which these whole columns take the place of this table's."""
        return type(self)(self._count, **{**self.snapshot().arrays(), **replacements})

    def equals(self, other: Self) -> bool:
        """Return whether the other table has the same values. Shared columns are not compared."""
        return len(self) == len(other) and all(
            ours.ctypes.data == theirs.ctypes.data
            or np.array_equal(ours, theirs, equal_nan=ours.dtype.kind == "f")
            for ours, theirs in zip(self.arrays().values(), other.arrays().values(), strict=True)
        )

    def shares_columns_with(self, snapshot: Self) -> bool:
        """Return whether nothing has been written to this table since that snapshot of it."""
        return len(self) == len(snapshot) and all(
            buffer is snapshot._buffers[name] for name, buffer in self._buffers.items()
        )

    def take(self, rows: Array) -> Self:
        """Return a new table of these rows, given as indices or as a mask."""
        chosen = {name: column[rows] for name, column in self.arrays().items()}
        any_column = next(iter(chosen.values()))
        return type(self)(len(any_column), **chosen)

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Return a new table with the rows of all these."""
        joined = cls()
        for table in tables:
            joined.extend(table)
        return joined

    def extend(self, other: Self) -> None:
        """Add the other table's rows at the end."""
        if not len(other):
            return
        if not self._count:
            vars(self).update(vars(other.snapshot()))
            return
        total = self._count + len(other)
        has_room = self._room.claim(self._count, total)
        if not has_room:
            self._room = _SpareRoom(total)
        for name, added in other.arrays().items():
            buffer = self._buffers[name]
            if not has_room or len(buffer) < total or buffer.itemsize < added.itemsize:
                self._reallocate(name, total, np.result_type(buffer, added))
            # A snapshot sees only the earlier rows, so a shared buffer can be added to.
            self._buffers[name][self._count : total] = added
        self._count = total

    def reserve(self) -> None:
        """Make room now, so that adding the next few rows copies nothing."""
        for name, buffer in self._buffers.items():
            if len(buffer) == self._count:
                self._reallocate(name, self._count, buffer.dtype)

    def put(self, name: str, rows: Array | slice | int, values: Any) -> None:
        """Set these rows of one column."""
        values = self._as_array(name, values)
        buffer = self._buffers[name]
        if buffer.dtype.kind == SHORT_TEXT and buffer.itemsize < values.itemsize:
            # numpy would cut longer text short without an error.
            buffer = buffer.astype(values.dtype)
        elif name in self._shared:
            if self._are_unshared(rows):
                buffer[: self._count][rows] = values[()]
                return
            buffer = buffer.copy()
        self._buffers[name] = buffer
        self._shared.discard(name)
        buffer[: self._count][rows] = values[()]  # `[()]` unwraps a single value

    def _are_unshared(self, rows: Array | slice | int) -> bool:
        """Return whether these rows were all added since the last snapshot, as a new box's is."""
        if self._shared_count == self._count or isinstance(rows, slice):
            return False
        indices = np.asarray(rows)
        return indices.dtype.kind in "iu" and bool(np.all(indices >= self._shared_count))

    def _reallocate(self, name: str, count: int, dtype: np.dtype[Any]) -> None:
        buffer = np.zeros(count + count // 8 + 64, dtype)
        buffer[: self._count] = self.array(name)
        self._buffers[name] = buffer
        self._shared.discard(name)

    def _as_array(self, name: str, values: Any) -> Array:
        """Convert one value or many to the column's type."""
        column_type = self.SCHEMA[name][0]
        if column_type in (SHORT_TEXT, FREE_TEXT):
            if isinstance(values, str):
                values = encode_one(values)
            elif isinstance(values, list):
                values = [encode_one(text) if isinstance(text, str) else text for text in values]
        return np.asarray(values, column_type)
