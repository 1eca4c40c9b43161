"""Splitting clips so that a model is not tested on the neighbours of its training clips."""

import re

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.store.schema import Clips

BLOCK_CLIPS = 500
MIN_BLOCKS = 10
MIN_MEAN_BLOCK_CLIPS = 20
MIN_RECORDINGS = 5
# Where names give no usable groups, the clips are cut into about this many runs of neighbours.
RUNS = 20
_NUMBERED_NAME = re.compile(r"(?P<prefix>.*?)(?P<number>\d{1,9})\.\w+", re.DOTALL | re.ASCII)


def groups_of(clips: Clips) -> Ints:
    """Return each clip's group. The clips of one group are too alike to test each other.

    The clips of one recording are a group, and so is each block of 500 numbered files. Where that
    gives too few groups, or very small ones, the groups are runs of neighbours.
    """
    keys = map(_group_key, clips.name.tolist(), clips.path.tolist(), clips.whole_file.tolist())
    distinct, groups = np.unique(np.array(list(keys), str), return_inverse=True)
    if clips.whole_file.any():
        is_usable = MIN_BLOCKS <= len(distinct) <= len(clips) / MIN_MEAN_BLOCK_CLIPS
    else:
        is_usable = len(distinct) >= MIN_RECORDINGS
    return groups if is_usable else _runs_of_neighbours(clips)


def assign_folds(labels: Ints, groups: Ints | None, folds: int, seed: int) -> Ints:
    """Return each clip's fold. The classes are spread evenly, and any groups are kept whole."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    rarer_class_count = np.bincount(labels, minlength=2).min()
    require(
        rarer_class_count >= folds,
        f"Too little data: each class needs at least {folds} different clips.",
    )
    if groups is None:
        splits = StratifiedKFold(folds, shuffle=True, random_state=seed).split(labels, labels)
    else:
        folds = min(folds, len(np.unique(groups)))
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
        splits = splitter.split(labels, labels, groups)
    fold_of = np.empty(len(labels), int)
    for fold, (_, held_out) in enumerate(splits):
        fold_of[held_out] = fold
    return fold_of


def _group_key(name: str, path: str, is_whole_file: bool) -> str:
    """Return the block of a numbered file, and the path of any other clip."""
    numbered = _NUMBERED_NAME.fullmatch(name) if is_whole_file else None
    if numbered is None:
        return path
    block = (int(numbered["number"]) - 1) // BLOCK_CLIPS
    return f"{numbered['prefix']}/{block:012d}"


def _runs_of_neighbours(clips: Clips) -> Ints:
    """Group the clips into runs of equal length, in order of their paths and start times."""
    positions = np.empty(len(clips), int)
    positions[np.lexsort((clips.start, clips.path.ranks()))] = np.arange(len(clips))
    run_length = max(1, min(len(clips) // RUNS, BLOCK_CLIPS))
    return positions // run_length
