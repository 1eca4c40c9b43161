"""The states that a taught call passes through.

A frame's features reach well to each side of it, so the frames just before and after a call look
unlike the background too. They have states of their own, which keeps the call's states to the call.
"""

from functools import cache

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.call_bands import FRAMES_PER_CALL
from whaleview.models.chain import Chain

# The states before the call's first and after its last: one of background, and one next to it.
OUTER_STATES = 2


@cache
def call_chain(call_states: int) -> Chain:
    """Build the left-right chain in which every path holds one whole call."""
    states = call_states + 2 * OUTER_STATES
    stay = np.full(states, 1 - call_states / FRAMES_PER_CALL)
    stay[[0, -1]] = 0.9, 1
    transitions = np.diag(stay) + np.diag(1 - stay[:-1], k=1)
    start = np.zeros(states)
    start[: OUTER_STATES + 1] = 1 / (OUTER_STATES + 1)
    return Chain(start, transitions, end=(start[::-1] > 0).astype(float))


def state_names(call_states: int) -> list[str]:
    """Name the states of `call_chain`."""
    thirds = (3 * state_positions(call_states)[2:-2]).astype(int)
    parts = ["call begins", *(("early", "middle", "late")[third] for third in thirds), "call ends"]
    return ["background before", "just before", *parts, "just after", "background after"]


def background_states(call_states: int) -> list[int]:
    """List the states of `call_chain` that are not part of the call."""
    return [
        *range(OUTER_STATES),
        *range(OUTER_STATES + call_states, call_states + 2 * OUTER_STATES),
    ]


def state_positions(call_states: int) -> Floats:
    """Return where each state with a mixture is centred: 0 is a call's start, and 1 its end."""
    return (np.arange(-1, call_states + 1) + 0.5) / call_states


def state_offsets(call_states: int) -> Floats:
    """Return the frames from the middle of a typical call to each of its `state_positions`."""
    return (state_positions(call_states) - 0.5) * FRAMES_PER_CALL
