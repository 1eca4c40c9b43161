"""Holding clips out so that a model is not tested on its training clips' neighbours."""

import re

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.store.schema import Clips

BLOCK_CLIPS = 500
FEWEST_GROUPS = 10
_NUMBERED = re.compile(r"(.*?)(\d{1,9})\.\w+", re.DOTALL | re.ASCII)


def groups_of(clips: Clips) -> Ints:
    """Clips of one recording share a group; so do numbered files, 500 numbers to a block.

    Where that gives too few groups, or groups of next to nothing, they are runs of neighbours.
    """
    keys = []
    for name, path, whole in zip(
        *(x.tolist() for x in (clips.name, clips.path, clips.whole_file)), strict=True
    ):
        numbered = _NUMBERED.fullmatch(name) if whole else None
        keys.append(
            f"{numbered[1]}/{(int(numbered[2]) - 1) // BLOCK_CLIPS:012d}" if numbered else path
        )
    groups = np.unique(np.array(keys, str), return_inverse=True)[1]
    count = groups.max(initial=0) + 1
    if clips.whole_file.any():
        is_usable = FEWEST_GROUPS <= count <= len(clips) / 20
    else:
        is_usable = count >= FEWEST_GROUPS // 2
    if is_usable:
        return groups
    place = np.empty(len(clips), int)
    place[np.lexsort((clips.start, clips.path.ranks()))] = np.arange(len(clips))
    return place // max(1, min(len(clips) // (2 * FEWEST_GROUPS), BLOCK_CLIPS))


def assign_folds(labels: Ints, groups: Ints | None, folds: int, seed: int) -> Ints:
    """Each clip's fold, with the classes spread evenly. Without groups, clips go at random."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    rarest = np.bincount(labels, minlength=2).min()
    require(rarest >= folds, f"Too little data: each class needs at least {folds} different clips.")
    if groups is None:
        splits = StratifiedKFold(folds, shuffle=True, random_state=seed).split(labels, labels)
    else:
        splitter = StratifiedGroupKFold(
            min(folds, len(np.unique(groups))), shuffle=True, random_state=seed
        )
        splits = splitter.split(labels, labels, groups)
    fold_of = np.empty(len(labels), int)
    for fold, (_, held_out) in enumerate(splits):
        fold_of[held_out] = fold
    return fold_of
