"""A model's description and calibration, and the list of the clips that it was trained on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, look_up
from whaleview.base.errors import require
from whaleview.base.labels import DEFAULT_CLASS
from whaleview.models.reprs import short_repr

MAX_WINDOW_S = 120


@dataclass(frozen=True)
class Card:
    """A model's description, calibration and measured accuracy.

    Parameters
    ----------
    name : str
        The name that the model is shown under.
    description : str
        What the model is, in a sentence.
    class_name : str
        The kind of sound that it detects.
    window_s : float
        The length of audio that it scores at once.
    slope, intercept : float
        The probability that a clip holds a call is ``sigmoid(slope * score + intercept)``.
    threshold : float
        The probability from which a clip counts as a call.
    scan_weights : tuple of float
        In continuous audio the probability is ``sigmoid(scan_weights @ [*cues, 1])``. The weights
        are empty if the model was trained without recordings.
    scan_threshold : float
        The probability from which a scan reports a call.
    credit : str
        Who made the training data, and its licence.
    recipe : dict
        The settings that the model was trained with.
    validation : dict
        Its accuracy on held-out clips and recordings.
    band_limit_hz : float
        The frequency above which its training audio was empty, or 0 if there was none.
    """

    name: str
    description: str = field(default="", repr=False)
    class_name: str = DEFAULT_CLASS
    window_s: float = 2.0
    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5
    scan_weights: tuple[float, ...] = ()
    scan_threshold: float = 0.5
    credit: str = field(default="", repr=False)
    recipe: dict[str, Any] = field(default_factory=dict, repr=False)
    validation: dict[str, Any] = field(default_factory=dict, repr=False)
    band_limit_hz: float = field(default=0.0, repr=False)

    def __post_init__(self) -> None:
        require(0.01 <= self.window_s <= MAX_WINDOW_S, f"Clips may last up to {MAX_WINDOW_S} s.")
        calibration = [self.slope, self.intercept, *self.scan_weights]
        require(np.isfinite(calibration).all() and self.slope > 0, "The calibration is not valid.")
        require(0 <= self.band_limit_hz < np.inf, "The band's limit is not valid.")
        require(
            0 <= self.threshold <= 1 and 0 <= self.scan_threshold <= 1, "Thresholds are 0 to 1."
        )

    @property
    def scan_recall(self) -> float:
        """The share of calls that it found in tests on continuous audio, or NaN if it had none."""
        match self.validation:
            case {"scan": {"recall": float(recall)}}:
                return recall
        return np.nan

    @property
    def taught_calls(self) -> float:
        """The number of calls that a `call-hmm` model learnt from, or NaN for another kind."""
        if self.recipe.get("kind") != "call":
            return np.nan
        match self.validation:
            # Cross-validation's figures are for every call. Others are for only those held out.
            case {"calls_learnt_from": int(count)} | {"calls": int(count)}:
                return count
        return 0

    def logit(self, scores: Floats) -> Floats:
        """Apply the calibration.

        Parameters
        ----------
        scores : ndarray
            The model's scores.

        Returns
        -------
        ndarray
            The log odds of a call, in the same shape.
        """
        return self.slope * scores + self.intercept


@dataclass(frozen=True, eq=False)
class TrainingManifest:
    """The clips that a model was trained on.

    Parameters
    ----------
    hashes : ndarray of shape (clips,)
        The content hash of each clip, as uint64, in ascending order.
    out_of_fold : ndarray of shape (clips,)
        Each clip's score in cross-validation, or NaN if it has none.
    box_recordings, box_middles_s : ndarray of shape (boxes,)
        For the clips that are boxes, the fingerprint of each one's recording, as uint64, and the
        time of its middle there. By these a sound is known in another box than the one learnt from.
    """

    hashes: Ints = field(default_factory=lambda: np.zeros(0, np.uint64))
    out_of_fold: Floats = field(default_factory=lambda: np.zeros(0))
    box_recordings: Ints = field(default_factory=lambda: np.zeros(0, np.uint64))
    box_middles_s: Floats = field(default_factory=lambda: np.zeros(0))

    __repr__ = short_repr

    def __post_init__(self) -> None:
        require(
            self.hashes.dtype == self.box_recordings.dtype == np.uint64
            and self.box_recordings.shape == self.box_middles_s.shape == (self.box_middles_s.size,)
            and self.hashes.shape == self.out_of_fold.shape == (self.hashes.size,)
            and np.all(self.hashes[1:] > self.hashes[:-1]),
            "The list of training clips is not valid.",
        )

    @classmethod
    def of(cls, hashes: Ints, out_of_fold: Floats) -> "TrainingManifest":
        """Build a manifest from clips in any order.

        Parameters
        ----------
        hashes : ndarray of shape (clips,)
            Content hashes, which may repeat.
        out_of_fold : ndarray of shape (clips,)
            Their scores in cross-validation. A repeated hash gets its first score.

        Returns
        -------
        TrainingManifest
        """
        unique, first = np.unique(hashes, return_index=True)
        return cls(unique, out_of_fold[first].astype(np.float32))

    def look_up(self, hashes: Ints) -> tuple[Mask, Floats]:
        """Find clips in the manifest.

        Parameters
        ----------
        hashes : ndarray of shape (clips,)
            Content hashes.

        Returns
        -------
        seen : ndarray of shape (clips,)
            Whether the model was trained on each clip.
        scores : ndarray of shape (clips,)
            Each clip's score in cross-validation, or NaN.
        """
        positions, seen = look_up(self.hashes, hashes)
        scores = np.full(len(hashes), np.nan)
        scores[seen] = self.out_of_fold[positions[seen]]
        return seen, scores
