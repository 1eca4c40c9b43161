"""The units and direction of a detector's scores, and so of its threshold."""

import math
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Mask

STEP_COUNT = 101
MAX_SAMPLED_SCORES = 20_000
# Scores that need more digits than this, before or after the point, are written with an exponent.
MAX_DIGITS = 6


@dataclass(frozen=True, eq=False)
class ScoreScale:
    """How to read, compare and write one detector's scores."""

    steps: Floats  # the thresholds on offer, the most lenient first; empty if there are no scores
    lower_is_better: bool = False
    decimals: int | None = 2  # None for an exponent
    is_probability: bool = False

    @classmethod
    def of(cls, scores: Floats, lower_is_better: bool) -> "ScoreScale":
        """Make the scale of these scores. Its steps are percentiles, which no outlier stretches."""
        if not len(scores):
            return cls(scores, lower_is_better)
        sign = -1 if lower_is_better else 1
        sample = np.append(
            scores[:: 1 + len(scores) // MAX_SAMPLED_SCORES], [scores.min(), scores.max()]
        )
        steps = np.quantile(sign * sample, np.linspace(0, 1, STEP_COUNT), method="lower")
        decimals = _decimals(steps)
        if decimals is not None:
            # Rounding down lets a threshold, as it is shown, keep the score that it came from.
            steps = np.floor(np.round(steps * 10**decimals, 6)) / 10**decimals
        return cls(sign * np.unique(steps) + 0.0, lower_is_better, decimals)

    @property
    def has_scores(self) -> bool:
        return len(self.steps) > 0

    @property
    def sign(self) -> int:
        """The factor that makes these scores higher for a call."""
        return -1 if self.lower_is_better else 1

    @property
    def title(self) -> str:
        return "Probability" if self.is_probability else "Score"

    def passes(self, values: Floats, threshold: float | None) -> Mask:
        """Return which scores reach the threshold. With None, every finite one does."""
        if threshold is None:
            return np.asarray(np.isfinite(values))
        return np.asarray(values <= threshold if self.lower_is_better else values >= threshold)

    def position(self, values: Floats | float) -> Floats:
        """Place scores from 0, the worst, to 1, so that different detectors' can be weighed."""
        values = np.asarray(values)
        if self.is_probability:
            return values
        if len(self.steps) < 2:
            return np.where(np.isnan(values), np.nan, np.isfinite(values))
        positions = np.linspace(0, 1, len(self.steps))
        return np.asarray(np.interp(self.sign * values, self.sign * self.steps, positions))

    def text(self, value: float) -> str:
        """Write a score, or nothing for NaN."""
        if math.isnan(value):
            return ""
        return f"{value:.3g}" if self.decimals is None else f"{value:.{self.decimals}f}"

    def threshold_text(self, threshold: float | None) -> str:
        """Write a threshold with its direction, which goes without saying for a probability."""
        if threshold is None:
            return "all"
        if self.is_probability:
            return self.text(threshold)
        text = self.text(threshold)
        exact = text if float(text) == threshold else f"{threshold:.6g}"
        return f"{'≤' if self.lower_is_better else '≥'} {exact}"


PROBABILITY = ScoreScale(np.arange(STEP_COUNT) / (STEP_COUNT - 1), is_probability=True)


def _decimals(ascending: Floats) -> int | None:
    """Return the fewest decimals that give three digits of their spread, and tell most apart."""
    largest = np.abs(ascending).max()
    if largest >= 10**MAX_DIGITS:
        return None
    tenth = len(ascending) // 10
    spread = ascending[-1 - tenth] - ascending[tenth] or np.ptp(ascending) or largest or 1.0
    needed = max(0, 2 - math.floor(math.log10(spread)))
    distinct_count = len(np.unique(ascending))
    for decimals in range(MAX_DIGITS + 1):
        rounded = ascending.round(decimals)
        # A network's scores can crowd near 0 or 1, where three digits would merge most of them.
        are_apart = decimals >= needed and 2 * len(np.unique(rounded)) > distinct_count
        if are_apart or np.array_equal(rounded, ascending):
            return decimals
    return None
