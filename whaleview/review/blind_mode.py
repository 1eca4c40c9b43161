"""Which clips blind mode is hiding. `VisibleData` does the hiding."""

from collections import defaultdict

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.review.options import Options
from whaleview.store.view import StoreView


class BlindMode:
    """While it is on, a clip is hidden until the reviewer has judged it for the chosen class."""

    def __init__(self, store: StoreView, options: Options) -> None:
        self._store = store
        self._options = options
        self._revealed_by_class: defaultdict[str, set[int]] = defaultdict(set)

    @property
    def is_on(self) -> bool:
        return self._options.values.is_blind

    def hides(self, row: int) -> bool:
        return self.is_on and row not in self._revealed

    def hides_among(self, rows: Ints) -> Mask:
        return np.asarray(self.is_on & ~np.isin(rows, list(self._revealed)))

    def reveal(self, rows: Ints) -> None:
        if self.is_on:
            self._revealed.update(rows.tolist())

    def hide_again(self, rows: Ints) -> None:
        self._revealed.difference_update(rows.tolist())

    @property
    def _revealed(self) -> set[int]:
        return self._revealed_by_class[self._store.class_name]
