"""Clips with exactly the same sound."""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.store.columns import Clips


def copies_of(clips: Clips, row: int) -> Ints:
    """The clip and its exact duplicates."""
    return np.flatnonzero(clips.hash == clips.hash[row]) if clips.hash[row] else np.array([row])


def duplicate_rows(clips: Clips) -> Ints:
    """Every clip that has a copy, with copies side by side."""
    ordered = np.sort(clips.hash)
    repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
    rows = np.flatnonzero(np.isin(clips.hash, repeated))
    return rows[np.argsort(clips.hash[rows], kind="stable")]


def labels_differ(clips: Clips, rows: Ints) -> Mask:
    """For each of these rows, whether its copies among them carry different labels."""
    which = np.unique(clips.hash[rows], return_inverse=True)[1]
    used = np.zeros((which.max(initial=0) + 1, 4), bool)
    used[which, clips.label[rows] - UNLABELLED] = True
    return np.asarray(used[:, 1:].sum(axis=1)[which] > 1)
