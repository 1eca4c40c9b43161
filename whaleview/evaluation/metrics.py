"""How well scores separate calls from the rest.

scikit-learn has most of these, and the tests check them against it. They are here because the
window recomputes them all from one sort after each verdict.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats, Ints

THESIS_RECALL = 0.868
CALIBRATION_BINS = 10
RESAMPLES, MAX_RESAMPLED_GROUPS = 1000, 60


@dataclass(frozen=True, eq=False)
class ThresholdCurves:
    """Counts at every threshold, from the highest down. Both classes must be present."""

    thresholds: Floats
    hits: Ints
    false_alarms: Ints
    positives: int

    @classmethod
    def of(cls, scores: Floats, labels: Ints, missed: int = 0) -> "ThresholdCurves":
        """`missed` counts calls that got no score at all."""
        order = np.argsort(-scores)
        ranked = scores[order]
        last = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True)[: len(ranked)])
        hits = np.append(0, np.cumsum(labels[order])[last])
        return cls(
            np.append(np.inf, ranked[last]),
            hits,
            np.append(0, last + 1) - hits,
            int(hits[-1]) + missed,
        )

    @cached_property
    def recall(self) -> Floats:
        return np.asarray(self.hits / self.positives)

    @cached_property
    def false_positive_rate(self) -> Floats:
        return np.asarray(self.false_alarms / self.false_alarms[-1])

    @cached_property
    def precision(self) -> Floats:
        return np.append(1.0, self.hits[1:] / (self.hits + self.false_alarms)[1:])

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_positive_rate))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])

    @property
    def nearest_corner(self) -> float:
        """The threshold at the point of the ROC curve that is nearest (0, 1)."""
        distance = np.hypot(self.false_positive_rate, 1 - self.recall)
        return float(self.thresholds[1 + distance[1:].argmin()])

    def figures(self) -> dict[str, float]:
        negatives = self.false_alarms[-1]
        right = self.hits + negatives - self.false_alarms
        return {
            "auc": self.auc,
            "average_precision": self.average_precision,
            "best_accuracy": float(right.max() / (negatives + self.positives)),
            "best_f1": float(
                np.max(2 * self.hits / (self.hits + self.false_alarms + self.positives))
            ),
            "false_positive_rate_at_thesis_recall": float(
                self.false_positive_rate[np.argmax(self.recall >= THESIS_RECALL)]
            ),
        }


def confusion(probabilities: Floats, labels: Ints, threshold: float) -> dict[str, int]:
    counts = np.bincount(2 * labels + (probabilities >= threshold), minlength=4).tolist()
    names = ("true_negatives", "false_positives", "false_negatives", "true_positives")
    return dict(zip(names, counts, strict=True))


def reliability(probabilities: Floats, labels: Ints) -> tuple[Floats, Floats, Ints]:
    """For each bin of probability that has clips: the mean probability, the share of calls,
    the count."""
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts = np.bincount(bins)
    said, true = (
        np.bincount(bins, x)[counts > 0] / counts[counts > 0] for x in (probabilities, labels)
    )
    return said, true, counts[counts > 0]


def calibration_error(probabilities: Floats, labels: Ints) -> float:
    said, true, counts = reliability(probabilities, labels)
    return float(np.average(np.abs(said - true), weights=counts))


def auc_interval(scores: Floats, labels: Ints, groups: Ints) -> tuple[float, float] | None:
    """95%, by resampling whole groups, since neighbouring clips are alike."""
    groups = np.unique(groups, return_inverse=True)[1]
    count = min(int(groups.max()) + 1, MAX_RESAMPLED_GROUPS)
    if count < 3:
        return None
    groups, calls = groups * count // (groups.max() + 1), labels == 1
    ranks = np.unique(scores, return_inverse=True)[1]
    # With wins[a, b] the pairs in which a call of group a beats a clip of group b, any resample's
    # AUC is a quadratic form.
    wins = np.empty((count, count))
    for group in range(count):
        here = np.bincount(ranks[~calls & (groups == group)], minlength=ranks.max() + 1)
        below = np.cumsum(here) - here / 2
        wins[:, group] = np.bincount(groups[calls], below[ranks[calls]], count)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    positives, negatives = (
        draws @ np.bincount(groups[x], minlength=count) for x in (calls, ~calls)
    )
    usable = positives * negatives > 0
    aucs = ((draws @ wins) * draws).sum(axis=1)[usable] / (positives * negatives)[usable]
    low, high = np.percentile(aucs, [2.5, 97.5])
    return float(low), float(high)


def summary(
    scores: Floats, probabilities: Floats, labels: Ints, groups: Ints, threshold: float
) -> dict[str, object]:
    """Every figure for one set of clips. Those that need both classes are left out without them."""
    figures: dict[str, object] = {"clips": len(labels), "calls": int(labels.sum())}
    if 0 < labels.sum() < len(labels):
        figures |= ThresholdCurves.of(scores, labels).figures()
        figures["auc_interval"] = auc_interval(scores, labels, groups)
    if len(labels):
        figures["calibration_error"] = calibration_error(probabilities, labels)
        figures |= confusion(probabilities, labels, threshold)
    return figures
