"""Deciding whether a new model is better than an old one, on clips that neither was trained on."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, sigmoid
from whaleview.evaluation.metrics import ThresholdCurves, confusion

MIN_CLIPS_OF_EACH_CLASS = 5
MIN_ERRORS_SAVED = 3
# One-sided, for the paired test of log loss and for the test of the AUC against chance.
LOSS_SIGNIFICANCE = 0.025
AUC_SIGNIFICANCE = 0.01


class ComparisonResult(Enum):
    """What a comparison shows about the new model. Only `BETTER` is a reason to use it."""

    BETTER = auto()
    HIGHER_LOSS = auto()
    MISSES_MORE_CALLS = auto()
    TOO_FEW_CLIPS = auto()  # of one class or of both
    NO_BETTER_THAN_CHANCE = auto()
    NO_CLEAR_DIFFERENCE = auto()


@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    """One model's predictions for labelled clips that it was not trained on."""

    logits: Floats  # (clips,): the calibrated log odds of a call
    labels: Ints  # (clips,): 0 or 1
    threshold: float  # a probability

    @property
    def losses(self) -> Floats:
        """(clips,): each clip's log loss."""
        return np.asarray(np.logaddexp(0, (1 - 2 * self.labels) * self.logits))

    @property
    def is_wrong(self) -> Mask:
        return np.asarray((sigmoid(self.logits) >= self.threshold) != self.labels)

    @property
    def missed_calls(self) -> int:
        return int(np.sum(self.is_wrong & (self.labels == 1)))

    def figures(self) -> dict[str, float]:
        """Return the counts, the log loss and the AUC, as far as these clips define them."""
        figures: dict[str, float] = {"clips": len(self.labels)}
        if len(self.labels):
            figures["log_loss"] = float(self.losses.mean())
            figures |= confusion(sigmoid(self.logits) >= self.threshold, self.labels)
        if 0 < self.labels.sum() < len(self.labels):
            figures["auc"] = ThresholdCurves.of(self.logits, self.labels).auc
        return figures


def compare(old: HeldOutPredictions, new: HeldOutPredictions) -> ComparisonResult:
    """Judge the new model against the old, from their predictions for the same clips.

    A lower log loss is not enough. Random labels lower it by teaching a model to be unsure, and
    labels that only repeat the model's opinion lower it by teaching the model to be surer. So the
    new model must also tell the classes apart, and make fewer errors.
    """
    if new.missed_calls > old.missed_calls:
        return ComparisonResult.MISSES_MORE_CALLS
    if _is_positive_on_average(new.losses - old.losses):
        return ComparisonResult.HIGHER_LOSS
    if np.bincount(new.labels, minlength=2).min() < MIN_CLIPS_OF_EACH_CLASS:
        return ComparisonResult.TOO_FEW_CLIPS
    if not _ranks_better_than_chance(new):
        return ComparisonResult.NO_BETTER_THAN_CHANCE
    errors_saved = int(old.is_wrong.sum()) - int(new.is_wrong.sum())
    if errors_saved >= MIN_ERRORS_SAVED and _is_positive_on_average(old.losses - new.losses):
        return ComparisonResult.BETTER
    return ComparisonResult.NO_CLEAR_DIFFERENCE


def _is_positive_on_average(differences: Floats) -> bool:
    """Apply a one-sided paired t-test. Two outliers cannot pass it, however large they are."""
    from scipy.special import stdtrit

    count = len(differences)
    if count < 2:
        return False
    standard_error = differences.std(ddof=1) / np.sqrt(count)
    return bool(differences.mean() > stdtrit(count - 1, 1 - LOSS_SIGNIFICANCE) * standard_error)


def _ranks_better_than_chance(predictions: HeldOutPredictions) -> bool:
    """Apply a one-sided Mann-Whitney test, in its normal approximation."""
    from scipy.special import ndtri

    others, calls = np.bincount(predictions.labels).tolist()
    auc = ThresholdCurves.of(predictions.logits, predictions.labels).auc
    chance_deviation = np.sqrt((calls + others + 1) / (12 * calls * others))
    return bool(auc - 0.5 > ndtri(1 - AUC_SIGNIFICANCE) * chance_deviation)
