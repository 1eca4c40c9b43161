"""Measures of how well scores separate calls from other clips.

scikit-learn has most of these, and the tests check them against it. They are here because the
window recomputes them all from one sort after each verdict.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict, cast

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.evaluation.intervals import Interval, auc_interval, wilson_interval

THESIS_RECALL = 0.868
CALIBRATION_BINS = 10


class ClipFigures(TypedDict, total=False):
    """The figures for one set of clips. Those that these clips do not define are left out."""

    clips: int
    calls: int
    auc: float
    average_precision: float
    best_accuracy: float
    best_f1: float
    false_positive_rate_at_thesis_recall: float
    auc_interval: Interval
    calibration_error: float | None  # None for a detector that is not calibrated
    true_negatives: int
    false_positives: int
    false_negatives: int
    true_positives: int
    precision: float
    precision_interval: Interval
    recall: float
    recall_interval: Interval
    not_reported: int


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdCurves:
    """Counts at every threshold, from the highest down. Both classes must be present."""

    thresholds: Floats
    true_positives: Ints
    false_positives: Ints
    call_count: int

    def __repr__(self) -> str:
        return f"<ThresholdCurves at {len(self.thresholds):,} thresholds>"

    @classmethod
    def of(cls, scores: Floats, labels: Ints, missed: int = 0) -> "ThresholdCurves":
        """Count at each distinct score. `missed` is the number of calls that got no score."""
        order = np.argsort(-scores)
        ranked = scores[order]
        is_last_of_ties = np.ones(len(ranked), bool)
        is_last_of_ties[:-1] = ranked[1:] != ranked[:-1]
        last = np.flatnonzero(is_last_of_ties)
        # The first threshold is infinite, and flags no clip.
        flagged = np.append(0, last + 1)
        true_positives = np.append(0, np.cumsum(labels[order])[last])
        return cls(
            thresholds=np.append([np.inf], ranked[last]),
            true_positives=true_positives,
            false_positives=flagged - true_positives,
            call_count=int(true_positives[-1]) + missed,
        )

    @cached_property
    def recall(self) -> Floats:
        return np.asarray(self.true_positives / self.call_count)

    @cached_property
    def false_positive_rate(self) -> Floats:
        return np.asarray(self.false_positives / self.false_positives[-1])

    @cached_property
    def precision(self) -> Floats:
        flagged = self.true_positives + self.false_positives
        return np.append(1.0, self.true_positives[1:] / flagged[1:])

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_positive_rate))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])

    @property
    def nearest_corner(self) -> float:
        """The threshold at the point of the ROC curve that is nearest to (0, 1)."""
        distances = np.hypot(self.false_positive_rate, 1 - self.recall)
        return float(self.thresholds[1 + distances[1:].argmin()])

    def figures(self) -> dict[str, float]:
        """Return the figures that need no threshold to be chosen."""
        other_count = self.false_positives[-1]
        correct = self.true_positives + other_count - self.false_positives
        flagged = self.true_positives + self.false_positives
        f1 = 2 * self.true_positives / (flagged + self.call_count)
        at_recall = np.argmax(self.recall >= THESIS_RECALL)
        return {
            "auc": self.auc,
            "average_precision": self.average_precision,
            "best_accuracy": float(correct.max() / (other_count + self.call_count)),
            "best_f1": float(f1.max()),
            "false_positive_rate_at_thesis_recall": float(self.false_positive_rate[at_recall]),
        }


def confusion(is_detected: Mask, labels: Ints) -> dict[str, int]:
    """Count the four cells of the confusion matrix."""
    counts = np.bincount(2 * labels + is_detected, minlength=4).tolist()
    names = ("true_negatives", "false_positives", "false_negatives", "true_positives")
    return dict(zip(names, counts, strict=True))


def precision_and_recall(is_detected: Mask, labels: Ints) -> ClipFigures:
    """Compute whichever of the two these clips define, each with its Wilson interval."""
    figures: dict[str, object] = {}
    found = np.sum(is_detected & (labels == 1))
    for name, total in (("precision", is_detected.sum()), ("recall", labels.sum())):
        if total:
            low, high = wilson_interval(np.asarray(found), np.asarray(total))
            figures |= {name: float(found / total), f"{name}_interval": (float(low), float(high))}
    return cast(ClipFigures, figures)


def calibration_curve(probabilities: Floats, labels: Ints) -> tuple[Floats, Floats, Ints]:
    """Return the mean probability, the share of calls and the count of each bin that has clips."""
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts = np.bincount(bins)
    has_clips = counts > 0
    predicted = np.bincount(bins, probabilities)[has_clips] / counts[has_clips]
    observed = np.bincount(bins, labels)[has_clips] / counts[has_clips]
    return predicted, observed, counts[has_clips]


def calibration_error(probabilities: Floats, labels: Ints) -> float:
    """Compute the expected calibration error."""
    predicted, observed, counts = calibration_curve(probabilities, labels)
    return float(np.average(np.abs(predicted - observed), weights=counts))


def summary(
    scores: Floats, probabilities: Floats, labels: Ints, groups: Ints, is_detected: Mask
) -> ClipFigures:
    """Compute every figure that these clips define. Unknown probabilities are NaN."""
    figures: dict[str, object] = {"clips": len(labels), "calls": int(labels.sum())}
    if 0 < labels.sum() < len(labels):
        figures |= ThresholdCurves.of(scores, labels).figures()
        figures["auc_interval"] = auc_interval(scores, labels, groups)
    if len(labels):
        is_calibrated = not np.isnan(probabilities).any()
        error = calibration_error(probabilities, labels) if is_calibrated else None
        figures["calibration_error"] = error
        figures |= confusion(is_detected, labels)
    return cast(ClipFigures, figures)
