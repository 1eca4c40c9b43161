"""Which clips blind mode is hiding. `VisibleData` does the hiding."""

from whaleview.base.arrays import Ints
from whaleview.review.options import Options


class BlindMode:
    """While it is on, a clip is hidden until the reviewer has given it a verdict."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._revealed: set[int] = set()

    @property
    def is_on(self) -> bool:
        return self._options.values.is_blind

    def hides(self, row: int) -> bool:
        return self.is_on and row not in self._revealed

    def reveal(self, rows: Ints) -> None:
        if self.is_on:
            self._revealed.update(rows.tolist())

    def hide_again(self, rows: Ints) -> None:
        self._revealed.difference_update(rows.tolist())
