"""Choose the likeliest class of a sound that several classes' scans have found.

The store keeps every run's detections, and the choice is computed from them and from the labels.
So the order of the scans does not matter, and presence still waits for a verdict in every class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, sigmoid
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.base.sound_classes import SoundClass
from whaleview.store.season_schema import Detections, DetectorKind, Runs

NO_CLASS = -1


@dataclass(frozen=True, eq=False)
class ClassDetections:
    """What one class's runs say of some clips. Each array has the shape (clips,)."""

    probability: Floats  # from the latest scan that found the clip or its proposal, or NaN
    score: Floats  # likewise
    is_detected: Mask
    is_kept: Mask  # by a run that never gives way to another class

    @classmethod
    def of(cls, runs: Runs, detections: Detections, rows: Ints) -> "ClassDetections":
        """Gather these runs' detections of these ascending rows. It must be given no others'."""
        probability = np.full(len(rows), np.nan)
        score = np.full(len(rows), np.nan)
        is_detected = np.zeros(len(rows), bool)
        is_kept = np.zeros(len(rows), bool)
        for index in np.argsort(runs.time, kind="stable").tolist():
            own = np.flatnonzero(detections.run == runs.id[index])
            positions = np.searchsorted(rows, detections.clip[own])
            is_detected[positions] = True
            is_kept[positions] |= not runs.gives_way[index]
            given = detections.probability[own]
            if runs.kind[index] == DetectorKind.TEACHING:  # whose scores are log odds
                given = sigmoid(detections.score[own])
            is_given = ~np.isnan(given)
            probability[positions[is_given]] = given[is_given]
            score[positions[is_given]] = detections.score[own[is_given]]
        return cls(probability, score, is_detected, is_kept)


def likeliest_classes(
    classes: Sequence[SoundClass], found: Sequence[ClassDetections], labels: Sequence[Ints]
) -> Ints:
    """Return each clip's index among the classes, or `NO_CLASS` if it has no yes and no scan.

    A yes outranks every probability, and a no ranks below them all. Scores tell apart the
    probabilities that have reached 1, and names settle an exact tie.
    """
    count = len(labels[0])
    likeliest = np.full(count, NO_CLASS)
    best = np.full((3, count), -np.inf)
    for index in sorted(range(len(classes)), key=lambda index: classes[index].name):
        own = found[index]
        is_yes = labels[index] == CALL
        rows = np.flatnonzero(is_yes | ~np.isnan(own.probability))
        standing = is_yes[rows].astype(int) - (labels[index][rows] == NOT_CALL)
        keys = np.nan_to_num([standing, own.probability[rows], own.score[rows]])
        is_better = np.zeros(len(rows), bool)
        for key, best_key in zip(keys[::-1], best[::-1, rows], strict=True):
            is_better = (key > best_key) | ((key == best_key) & is_better)
        likeliest[rows[is_better]] = index
        best[:, rows[is_better]] = keys[:, is_better]
    return likeliest


def outranked(
    classes: Sequence[SoundClass], found: Sequence[ClassDetections], labels: Sequence[Ints]
) -> list[Mask]:
    """Return, for each class, which of its detections give way to a likelier class.

    A species and its own call types do not compete, since a sound can be both.
    """
    if len(classes) == 1:
        return [np.zeros(len(labels[0]), bool)]
    likeliest = likeliest_classes(classes, found, labels)
    results = []
    for one, own, label in zip(classes, found, labels, strict=True):
        rivals = [
            index
            for index, other in enumerate(classes)
            if other.name != one.name and not (one.includes(other) or other.includes(one))
        ]
        may_give_way = own.is_detected & ~own.is_kept & (label != CALL) & (label != POSSIBLE)
        results.append(may_give_way & np.isin(likeliest, rivals))
    return results
