"""The states that an up-call passes through."""

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.models.chain import Chain

STATE_NAMES = (
    "background before",
    "call begins",
    "low sweep",
    "middle sweep",
    "high sweep",
    "call ends",
    "background after",
)
CALL_STATES = len(STATE_NAMES) - 2


def _chain() -> Chain:
    """Every path holds one whole call. Its first and last states take one frame each, so their
    scores say exactly where the call begins and ends, and the path gains nothing by hurrying."""
    stay = np.array([0.9, 0.0, 0.8, 0.8, 0.8, 0.0, 1.0])
    start = np.array([0.9, 0.1, 0, 0, 0, 0, 0])
    end = np.array([0, 0, 0, 0, 0, 1.0, 1.0])
    return Chain(start, np.diag(stay) + np.diag(1 - stay[:-1], k=1), end)


CHAIN = _chain()


def with_background(call_scores: Floats) -> Floats:
    """(clips, frames, call states) -> emissions. Scores are ratios to background, so it has 0."""
    clips, frames, states = call_scores.shape
    emissions = np.zeros((states + 2, frames, clips), call_scores.dtype)
    emissions[1:-1] = call_scores.T
    return emissions
