"""Selecting a store's clips by their labels."""

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.store.view import StoreView


def labelled_rows(store: StoreView) -> Ints:
    return np.flatnonzero(np.isin(store.clips.label, (NOT_CALL, CALL)))


def changed_rows(store: StoreView) -> Ints:
    """Those whose verdicts have left them with another label than they came with."""
    clips = store.clips
    return np.flatnonzero(
        store.reviewed & ((clips.label != clips.original_label) | (clips.conflict == 1))
    )
