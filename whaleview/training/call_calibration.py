"""Calibrating a taught model, from few calls and from audio in which other calls are unmarked."""

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import CALL
from whaleview.models.logistic import fit_platt


def fit_calibration(scores: Floats, labels: Ints, unlabelled_scores: Floats) -> tuple[float, float]:
    """Return the slope and intercept."""
    if not len(unlabelled_scores):
        return fit_platt(scores, labels)
    typical = float(np.median(scores[labels == CALL]))
    usual = float(np.median(unlabelled_scores))
    gap = max(typical - usual, 1.0)
    slope = 12 / gap
    return slope, -slope * (usual + 0.7 * gap)
