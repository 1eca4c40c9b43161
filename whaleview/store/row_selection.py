"""Turning what a caller gives as `rows` into an array of rows."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import WhaleviewError
from whaleview.store.view import StoreView

RowSelection: TypeAlias = int | Sequence[int] | slice | Ints | Mask | None


def as_rows(store: StoreView, selection: RowSelection) -> Ints:
    """Return the rows for one row, several, a slice or a mask. None selects every row."""
    every_row = np.arange(len(store))
    if selection is None:
        return every_row
    if isinstance(selection, slice):
        return every_row[selection]
    wanted = np.ravel(selection)
    if not len(wanted):
        return every_row[:0]
    try:
        return np.asarray(every_row[wanted])
    except IndexError as error:
        raise WhaleviewError(
            f"rows must be row numbers, or a mask, for a store of {len(store):,} clips: {error}"
        ) from error
