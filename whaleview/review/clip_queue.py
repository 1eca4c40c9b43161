"""The reviewer's place in a list of clips, and what is selected."""

import numpy as np

from whaleview.base.arrays import Ints


class Cursor:
    def __init__(self) -> None:
        self.rows: Ints = np.zeros(0, int)
        self.position = self._anchor = 0
        self.selected: Ints = np.zeros(0, int)  # positions, in ascending order

    @property
    def row(self) -> int | None:
        return int(self.rows[self.position]) if len(self.rows) else None

    def show(self, rows: Ints, row: int | None = None) -> None:
        """A new list, at this row if it is there and otherwise at the top."""
        self.rows = rows
        self.go(int(np.argmax(rows == row)) if len(rows) else 0)

    def go(self, position: int, extend: bool = False) -> None:
        self.position = max(0, min(position, len(self.rows) - 1))
        self._anchor = self._anchor if extend else self.position
        first, last = sorted((self._anchor, self.position))
        self.selected = np.arange(first, min(last + 1, len(self.rows)))

    def select(self, positions: Ints, current: int) -> None:
        self.go(current)
        if len(positions):
            self.selected = np.sort(positions)

    def renew_ahead(self, rows: Ints) -> None:
        """Take a new list, but leave alone all that the reviewer has reached or selected."""
        behind = self.rows[: max(self.position, self.selected.max(initial=0)) + 1]
        self.rows = np.append(behind, rows[~np.isin(rows, behind, kind="table")])
        if not len(behind):
            self.go(0)
