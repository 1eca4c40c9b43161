"""The reviewer's position in a list of clips, and what is selected."""

from dataclasses import dataclass, field, replace

import numpy as np

from whaleview.base.arrays import Ints


@dataclass(frozen=True, eq=False)
class Cursor:
    """A position counts along the list; a row is a clip's place in the store."""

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
        return int(self.rows[self.position]) if len(self.rows) else None

    @property
    def selected_rows(self) -> Ints:
        return self.rows[self.selected]

    def moved_to(self, position: int, extend: bool = False) -> "Cursor":
        position = max(0, min(position, len(self.rows) - 1))
        anchor = self.anchor if extend else position
        first, last = sorted((anchor, position))
        return Cursor(self.rows, position, anchor, np.arange(first, min(last + 1, len(self.rows))))

    def with_selection(self, positions: Ints, current: int) -> "Cursor":
        """Select these positions. The current clip is always one of them, as verdicts go there."""
        if not len(positions):
            return self.moved_to(current)
        nearest = int(positions[np.abs(positions - current).argmin()])
        return replace(self.moved_to(nearest), selected=np.sort(positions))

    def with_new_rows_ahead(self, rows: Ints) -> "Cursor":
        """Take a new list, but keep in place all that the reviewer has reached or selected."""
        if not len(self.rows):
            return Cursor.at_row(rows, None)
        reached = self.rows[: max(self.position, self.selected.max(initial=0)) + 1]
        ahead = rows[~np.isin(rows, reached, kind="table")]
        return replace(self, rows=np.append(reached, ahead))
