"""The HMM states that a call passes through."""

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.models.chain import Chain

STATE_NAMES = (
    "background before",
    "call begins",
    "early",
    "middle",
    "late",
    "call ends",
    "background after",
)
BACKGROUND_STATES = (0, len(STATE_NAMES) - 1)
CALL_STATES = len(STATE_NAMES) - len(BACKGROUND_STATES)


def _chain() -> Chain:
    """Build a left-right chain in which every path holds one whole call.

    `call_path` weighs those paths against the one that stays in the background.

    The call's first and last states last one frame each. Their scores therefore mark exactly where
    the call begins and ends, and a path gains nothing by shortening the call.
    """
    stay = np.array([0.9, 0.0, 0.8, 0.8, 0.8, 0.0, 1.0])
    start = np.array([0.9, 0.1, 0, 0, 0, 0, 0])
    end = np.array([0, 0, 0, 0, 0, 1.0, 1.0])
    transitions = np.diag(stay) + np.diag(1 - stay[:-1], k=1)
    return Chain(start, transitions, end)


CHAIN = _chain()


def with_background(call_scores: Floats) -> Floats:
    """Convert (clips, frames, call states) scores to the chain's (states, frames, clips) emissions.

    The scores are log ratios against background, so the background states get 0.
    """
    clips, frames, states = call_scores.shape
    emissions = np.zeros((states + 2, frames, clips), call_scores.dtype)
    emissions[1:-1] = call_scores.T
    return emissions
