"""A table held as numpy columns of equal length, with snapshots that copy nothing."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from whaleview.base.arrays import Array
from whaleview.store.text import TextColumn, encode_one

# Fixed-width UTF-8 is far quicker to sort, search and save than Python strings. Free text, where
# one long value would widen every row, is kept as Python bytes instead.
SHORT_TEXT = "S"
FREE_TEXT = "O"


class Columns:
    """Each column is an attribute: a read-only array, or a `TextColumn`.

    Rows are only ever added, in constant time each. Values change only through `put`.
    """

    SCHEMA: ClassVar[dict[str, tuple[Any, Any]]]  # each column's type and default value

    def __init__(self, count: int = 0, **values: Any) -> None:
        """Each value is a whole column, or one value for every row."""
        self._count = count
        self._buffers: dict[str, Array] = {}  # each may have spare room after its rows
        self._shared: set[str] = set()  # the buffers that a snapshot also uses
        for name, (_, default) in self.SCHEMA.items():
            column = self._as_array(name, values.pop(name, default))
            self._buffers[name] = column if column.shape == (count,) else np.full(count, column)
        if values:
            raise TypeError(f"Unknown columns: {', '.join(values)}")

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} rows of {', '.join(self.SCHEMA)}>"

    if not TYPE_CHECKING:  # Subclasses declare their columns, so that a misspelling is caught.

        def __getattr__(self, name):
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
        return {name: self.array(name) for name in self.SCHEMA}

    def snapshot(self) -> Self:
        """Return the table as it is now. Later changes to either table do not reach the other."""
        self._shared = set(self.SCHEMA)
        snapshot = type(self)(self._count, **self.arrays())
        snapshot._shared = set(self.SCHEMA)
        return snapshot

    def take(self, rows: Array) -> Self:
        """Return a new table of these rows, given as indices or as a mask."""
        chosen = {name: column[rows] for name, column in self.arrays().items()}
        return type(self)(len(next(iter(chosen.values()))), **chosen)

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        joined = cls()
        for table in tables:
            joined.extend(table)
        return joined

    def extend(self, other: Self) -> None:
        """Add the other table's rows at the end."""
        if not len(other):
            return
        total = self._count + len(other)
        for name, added in other.arrays().items():
            buffer = self._buffers[name]
            if len(buffer) < total or buffer.itemsize < added.itemsize:
                buffer = np.zeros(total + total // 8 + 64, np.result_type(buffer, added))
                buffer[: self._count] = self.array(name)
                self._shared.discard(name)
            # A snapshot sees only the earlier rows, so a shared buffer can be added to.
            buffer[self._count : total] = added
            self._buffers[name] = buffer
        self._count = total

    def put(self, name: str, rows: Array | slice | int, values: Any) -> None:
        """Set these rows of one column."""
        values = self._as_array(name, values)
        buffer = self._buffers[name]
        if buffer.dtype.kind == SHORT_TEXT and buffer.itemsize < values.itemsize:
            # numpy would cut longer text short without an error.
            buffer = buffer.astype(values.dtype)
        elif name in self._shared or not buffer.flags.writeable:
            buffer = buffer.copy()
        self._buffers[name] = buffer
        self._shared.discard(name)
        buffer[: self._count][rows] = values[()]

    def _as_array(self, name: str, values: Any) -> Array:
        kind = self.SCHEMA[name][0]
        if kind in (SHORT_TEXT, FREE_TEXT):
            if isinstance(values, str):
                values = encode_one(values)
            elif isinstance(values, list):
                values = [encode_one(text) for text in values]
        return np.asarray(values, kind)
