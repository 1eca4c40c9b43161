"""What a model file says about itself, and what it remembers of its training clips."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, look_up
from whaleview.base.errors import require
from whaleview.base.labels import DEFAULT_CLASS

MAX_WINDOW_S = 120


@dataclass(frozen=True)
class Card:
    name: str
    description: str = ""
    class_name: str = DEFAULT_CLASS
    window_s: float = 2.0
    # The probability of a call is sigmoid(slope x score + intercept).
    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5
    # In continuous audio it is sigmoid(scan_weights . [cues, 1]), if recordings were there to
    # fit it.
    scan_weights: tuple[float, ...] = ()
    scan_threshold: float = 0.5
    credit: str = ""
    recipe: dict[str, Any] = field(default_factory=dict)
    validation: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(0.01 <= self.window_s <= MAX_WINDOW_S, f"Clips may last up to {MAX_WINDOW_S} s.")
        numbers = [self.slope, self.intercept, *self.scan_weights]
        require(np.isfinite(numbers).all() and self.slope > 0, "The calibration is not valid.")
        require(
            0 <= self.threshold <= 1 and 0 <= self.scan_threshold <= 1, "Thresholds are 0 to 1."
        )

    def logit(self, scores: Floats) -> Floats:
        return self.slope * scores + self.intercept


@dataclass(frozen=True, eq=False)
class TrainingManifest:
    """The clips that a model was trained on, by content hash, in ascending order."""

    hashes: Ints = field(default_factory=lambda: np.zeros(0, np.uint64))
    out_of_fold: Floats = field(default_factory=lambda: np.zeros(0))  # a score, or NaN

    def __post_init__(self) -> None:
        require(
            self.hashes.dtype == np.uint64
            and self.hashes.shape == self.out_of_fold.shape == (self.hashes.size,)
            and np.all(self.hashes[1:] > self.hashes[:-1]),
            "The list of training clips is not valid.",
        )

    @classmethod
    def of(cls, hashes: Ints, out_of_fold: Floats) -> "TrainingManifest":
        """Where a hash repeats, its first score is kept."""
        unique, first = np.unique(hashes, return_index=True)
        return cls(unique, out_of_fold[first].astype(np.float32))

    def look_up(self, hashes: Ints) -> tuple[Mask, Floats]:
        """Which of these clips were trained on, and their scores from a model that was not."""
        at, seen = look_up(self.hashes, hashes)
        scores = np.full(len(hashes), np.nan)
        scores[seen] = self.out_of_fold[at[seen]]
        return seen, scores
