"""Find clips that have exactly the same sound."""

import numpy as np

from whaleview.audio.spans import MIN_CLIP_S
from whaleview.base.arrays import Array, Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.store.neighbours import ROUNDING_S
from whaleview.store.schema import Clips

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # any large odd number spreads the values


def sound_hashes(clips: Clips, rows: Ints | slice = slice(None)) -> Ints:
    """Return a number for each clip that its exact duplicates share, or 0 if it was never read.

    A store from whaleview 0.1 knows only one channel's hash until its audio is read again.
    """
    channels_hashes = clips.channels_hash[rows]
    hashes = np.where(channels_hashes != 0, channels_hashes, clips.hash[rows])
    is_box = (clips.whole_file[rows] == 0) & (hashes != 0)
    if is_box.any():
        hashes[is_box] ^= _box_hashes(
            clips, (np.arange(len(clips))[rows] if isinstance(rows, slice) else rows)[is_box]
        )
    return hashes


def _box_hashes(clips: Clips, rows: Ints) -> Ints:
    """Tell apart boxes that are read as the same samples, and return 0 for one that fills them.

    Boxes may differ only in their band. And a short box is read with its surroundings, which are
    the same for all those near a file's edge.
    """
    bands = (clips.low_hz[rows] * 1000, clips.high_hz[rows] * 1000)
    return mixed(short_box_hashes(clips, rows), *bands)


def short_box_hashes(clips: Clips, rows: Ints) -> Ints:
    """Return a number for the times of each box that is read with its surroundings, and else 0.

    Model files hold these in their lists of training clips, so the rule is fixed.
    """
    starts_s = clips.start[rows]
    ends_s = clips.end[rows]
    is_short = (clips.whole_file[rows] == 0) & (ends_s - starts_s < MIN_CLIP_S - ROUNDING_S)
    return mixed(starts_s * is_short * 1000, ends_s * is_short * 1000)


def mixed(*columns: Array) -> Ints:
    """Hash each row of these columns, rounded to whole numbers. A row of 0 and NaN gives 0."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        if column.dtype.kind == "f":
            column = np.nan_to_num(column).round().astype(np.int64)
        hashes = (hashes + column.astype(np.uint64)) * _MIXER
        # Without this, a change in one column could be undone by a change in the next.
        hashes ^= hashes >> np.uint64(32)
    return hashes


def copies_of(clips: Clips, row: int) -> Ints:
    """Return the clip and its exact duplicates, in ascending order."""
    return with_copies(clips, np.array([row]))


def with_copies(clips: Clips, rows: Ints) -> Ints:
    """Return these clips and their exact duplicates, in ascending order."""
    wanted = sound_hashes(clips, rows)
    wanted = wanted[wanted != 0]
    # Narrowing down first is quicker than computing `sound_hashes` for every clip.
    read = np.append(clips.channels_hash[rows], clips.hash[rows])
    read = read[read != 0]
    is_copy = np.isin(clips.channels_hash, read) | np.isin(clips.hash, read)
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
