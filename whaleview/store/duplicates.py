"""Clips with exactly the same sound."""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import UNLABELLED
from whaleview.store.schema import Clips


def copies_of(clips: Clips, row: int) -> Ints:
    """The clip and its exact duplicates."""
    return with_copies(clips, np.array([row]))


def with_copies(clips: Clips, rows: Ints) -> Ints:
    """These clips and their exact duplicates, in ascending order."""
    hashes = clips.channels_hash
    wanted = hashes[rows]
    return np.union1d(rows, np.flatnonzero(np.isin(hashes, wanted[wanted != 0])))


def duplicate_rows(clips: Clips) -> Ints:
    """Every clip that has a copy, with copies side by side."""
    ordered = np.sort(clips.channels_hash)
    repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
    rows = np.flatnonzero(np.isin(clips.channels_hash, repeated))
    return rows[np.argsort(clips.channels_hash[rows], kind="stable")]


def labels_differ(clips: Clips, rows: Ints) -> Mask:
    """For each of these rows, whether its copies among them carry different labels."""
    which = np.unique(clips.channels_hash[rows], return_inverse=True)[1]
    used = np.zeros((which.max(initial=0) + 1, 4), bool)
    used[which, clips.label[rows] - UNLABELLED] = True
    return np.asarray(used[:, 1:].sum(axis=1)[which] > 1)
