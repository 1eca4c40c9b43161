"""The reviewer's position in a list of clips, and what is selected."""

from dataclasses import dataclass, field, replace

import numpy as np

from whaleview.base.arrays import Ints, Mask


@dataclass(frozen=True, eq=False)
class Cursor:
    """A position counts along the list; a row is a clip's place in the store.

    After a verdict on the last clip the position is past the end, where there is no clip to judge.
    """

    rows: Ints = field(default_factory=lambda: np.zeros(0, int))
    position: int = 0
    anchor: int = 0  # where a selection made with Shift starts
    selected: Ints = field(default_factory=lambda: np.zeros(0, int))  # ascending positions

    @classmethod
    def at_row(cls, rows: Ints, row: int | None) -> "Cursor":
        """Return a cursor on this row if the list has it, and otherwise at the top."""
        position = int(np.argmax(rows == row)) if len(rows) else 0
        return cls(rows).moved_to(position)

    @property
    def row(self) -> int | None:
        return int(self.rows[self.position]) if self.position < len(self.rows) else None

    @property
    def is_past_end(self) -> bool:
        return self.position == len(self.rows) > 0

    @property
    def selected_rows(self) -> Ints:
        return self.rows[self.selected]

    def moved_to(self, position: int, extend: bool = False) -> "Cursor":
        position = max(0, min(position, len(self.rows) - 1))
        anchor = self.anchor if extend else position
        first, last = sorted((anchor, position))
        return Cursor(self.rows, position, anchor, np.arange(first, min(last + 1, len(self.rows))))

    def advanced_to(self, position: int) -> "Cursor":
        """Like `moved_to`, but it can go past the end."""
        if position < len(self.rows):
            return self.moved_to(position)
        return Cursor(self.rows, len(self.rows), max(0, len(self.rows) - 1))

    def with_selection(self, positions: Ints, current: int) -> "Cursor":
        """Select these positions. The current clip is always one of them, as verdicts go there."""
        if not len(positions):
            return self.moved_to(current)
        nearest = int(positions[np.abs(positions - current).argmin()])
        return replace(self.moved_to(nearest), selected=np.sort(positions))

    def without(self, is_dropped: Mask) -> "Cursor":
        """Drop some positions, of which none is the current one or selected."""
        if not is_dropped.any():
            return self
        shifted = np.append(0, np.cumsum(~is_dropped))
        position, anchor = shifted[[self.position, self.anchor]].tolist()
        return Cursor(self.rows[~is_dropped], position, anchor, shifted[self.selected])

    def with_new_rows_ahead(self, rows: Ints, page_size: int = 1) -> "Cursor":
        """Take a new list, but keep in place all up to the end of the reviewer's page."""
        if not len(self.rows):
            return Cursor.at_row(rows, None)
        last = max(self.position, self.selected.max(initial=0))
        reached = self.rows[: (last // page_size + 1) * page_size]
        ahead = rows[~np.isin(rows, reached, kind="table")]
        extended = replace(self, rows=np.append(reached, ahead))
        return extended.advanced_to(self.position) if self.is_past_end else extended
