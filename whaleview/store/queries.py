"""Select a store's clips by their labels."""

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.store.view import StoreView


def labelled_rows(store: StoreView) -> Ints:
    """Return the clips that are labelled as a call or as not a call."""
    return np.flatnonzero(np.isin(store.clips.label, (NOT_CALL, CALL)))


def changed_rows(store: StoreView) -> Ints:
    """Return the reviewed clips that are in conflict, or no longer have their imported label."""
    clips = store.clips
    differs = (clips.label != clips.original_label) | (clips.conflict == 1)
    return np.flatnonzero(store.reviewed & differs)
