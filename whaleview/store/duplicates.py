"""Find clips that have exactly the same sound."""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.store.schema import Clips


def sound_hashes(clips: Clips, rows: Ints | slice = slice(None)) -> Ints:
    """Return a number for each clip that its exact duplicates share, or 0 if it was never read.

    A store from whaleview 0.1 knows only one channel's hash until its audio is read again.
    """
    channels_hashes = clips.channels_hash[rows]
    return np.where(channels_hashes != 0, channels_hashes, clips.hash[rows])


def copies_of(clips: Clips, row: int) -> Ints:
    """Return the clip and its exact duplicates, in ascending order."""
    return with_copies(clips, np.array([row]))


def with_copies(clips: Clips, rows: Ints) -> Ints:
    """Return these clips and their exact duplicates, in ascending order."""
    wanted = sound_hashes(clips, rows)
    wanted = wanted[wanted != 0]
    # Narrowing down first is quicker than computing `sound_hashes` for every clip.
    is_copy = np.isin(clips.channels_hash, wanted) | np.isin(clips.hash, wanted)
    candidates = np.flatnonzero(is_copy)
    is_copy[candidates] = np.isin(sound_hashes(clips, candidates), wanted)
    is_copy[rows] = True
    return np.flatnonzero(is_copy)


def duplicate_rows(clips: Clips) -> Ints:
    """Return every clip that has an exact duplicate, with duplicates side by side."""
    hashes = sound_hashes(clips)
    ascending = np.sort(hashes[hashes != 0])
    repeated = ascending[1:][ascending[1:] == ascending[:-1]]
    rows = np.flatnonzero(np.isin(hashes, repeated))
    return rows[np.argsort(hashes[rows], kind="stable")]


def labels_differ(clips: Clips, rows: Ints) -> Mask:
    """Return, for each of these rows, whether its duplicates among them have different labels."""
    sounds, sound_of_row = np.unique(sound_hashes(clips, rows), return_inverse=True)
    labels = clips.label[rows]
    label_counts = np.zeros(len(sounds), int)
    for label in (NOT_CALL, CALL, POSSIBLE):
        label_counts[np.unique(sound_of_row[labels == label])] += 1
    return np.asarray(label_counts[sound_of_row] > 1)
