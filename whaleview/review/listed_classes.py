"""The class under which each clip is listed, sorted and found."""

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import NOT_CALL, UNLABELLED
from whaleview.store.clip_classes import main_classes
from whaleview.store.view import StoreView


def listed_classes(store: StoreView, rows: Ints) -> tuple[list[str], Ints]:
    """Return the classes' names, sorted and followed by "", and each clip's index among them.

    A clip that is only a no has none. Nor has a whole file that nobody has labelled.
    """
    own_names = store.classes.name.tolist()
    names = [*sorted(own_names, key=str.casefold), ""]
    if len(own_names) == 1:  # as in most large stores
        labels = store.clips.label[rows]
        indices = np.zeros(len(rows), int)
    else:
        ascending, positions = np.unique(rows, return_inverse=True)
        found = main_classes(store, ascending)
        labels = found.label[positions]
        indices = np.array(list(map(names.index, own_names)))[found.class_index[positions]]
    has_none = (labels == NOT_CALL) | ((labels == UNLABELLED) & (store.clips.whole_file[rows] == 1))
    return names, np.where(has_none, len(own_names), indices)
