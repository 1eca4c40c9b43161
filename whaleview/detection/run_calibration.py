"""Turning a stored detector's scores into probabilities, by the labels of the clips."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.models.logistic import fit_platt

MIN_LABELS_OF_EACH_KIND = 10
FOLDS = 5
MAX_FITTED_CLIPS = 20_000


@dataclass(frozen=True, eq=False)
class RunCalibration:
    """A logistic curve of the scores' ranks, so their units and their skew do not matter."""

    scores: Floats  # distinct and ascending
    score_logits: Floats  # the log odds of a call at each
    unreported_logit: float
    label_count: int

    @classmethod
    def of(cls, scores: Floats, labels: Ints) -> "RunCalibration":
        """Fit to clips labelled 0 or 1, some of which were reported. The others' score is -inf."""
        from scipy.special import ndtri

        is_reported = np.isfinite(scores)
        others, calls = np.bincount(labels[~is_reported], minlength=2) + 0.5
        fitted = np.flatnonzero(is_reported)
        if len(fitted) > MAX_FITTED_CLIPS:
            fitted = np.random.default_rng(0).choice(fitted, MAX_FITTED_CLIPS, replace=False)
        distinct, positions, shares = rank_shares(scores[fitted])
        inputs = ndtri(shares)
        slope, intercept = fit_platt(inputs[positions], labels[fitted])
        logits = slope * inputs + intercept
        return cls(distinct, logits, float(np.log(calls / others)), int(is_reported.sum()))

    def logits(self, scores: Floats) -> Floats:
        """Return the log odds of a call. Beyond the labelled scores, they rise no further."""
        reported = np.interp(scores, self.scores, self.score_logits)
        return np.where(np.isfinite(scores), reported, self.unreported_logit)


def can_be_calibrated(scores: Floats, labels: Ints) -> bool:
    """Return whether enough of the reported clips are labelled 0, and enough 1."""
    counts = np.bincount(labels[np.isfinite(scores)], minlength=2)
    return bool(counts.min() >= MIN_LABELS_OF_EACH_KIND)


def cross_validated_logits(scores: Floats, labels: Ints) -> Floats:
    """Return each clip's log odds by a calibration that was fitted without it, or all NaN."""
    logits = np.full(len(scores), np.nan)
    if can_be_calibrated(scores, labels):
        # Taking turns in this order gives every fold its share of both labels and of all scores.
        fold_of = np.empty(len(scores), int)
        fold_of[np.lexsort((scores, labels))] = np.arange(len(scores)) % FOLDS
        for fold in range(FOLDS):
            is_held_out = fold_of == fold
            calibration = RunCalibration.of(scores[~is_held_out], labels[~is_held_out])
            logits[is_held_out] = calibration.logits(scores[is_held_out])
    return logits


def rank_shares(scores: Floats) -> tuple[Floats, Ints, Floats]:
    """Return the distinct scores, each score's index among them, and their mid-ranks in (0, 1)."""
    distinct, positions, counts = np.unique(scores, return_inverse=True, return_counts=True)
    return distinct, positions, (np.cumsum(counts) - counts / 2) / len(scores)
