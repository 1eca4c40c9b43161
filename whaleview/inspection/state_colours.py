"""The colour of each state of a path, the same in the window and in saved figures."""

import numpy as np

from whaleview.base.arrays import Array
from whaleview.charts.chart import BLUE_TO_RED, rgb, state_colour
from whaleview.models.scorer import Lane

WEIGHT_SCALE = "Weight for a call"
# A few rare components have very large weights, which would leave the rest without colour.
FULL_COLOUR_PERCENTILE = 90


def state_palette(lane: Lane) -> Array:
    """Return each state's colour, as (states, 3) of 8-bit RGB.

    A hundred components cannot be told apart by hue, so states that have weights show those.
    """
    if lane.weights is None:
        states = range(len(lane.posteriors))
        return np.array([rgb(state_colour(state, lane.background)) for state in states], np.uint8)
    low, high = weight_levels(lane)
    channels = np.array([rgb(code) for code in BLUE_TO_RED]).T
    return np.array([np.interp(lane.weights, [low, 0, high], one) for one in channels], np.uint8).T


def state_codes(lane: Lane) -> list[str]:
    """Return each state's colour, as a code such as "#0072b2"."""
    return ["#" + one.tobytes().hex() for one in state_palette(lane)]


def weight_levels(lane: Lane) -> tuple[float, float]:
    """Return the weights at the two ends of the colour map."""
    assert lane.weights is not None
    sizes = np.sort(np.abs(lane.weights))
    largest = max(float(sizes[(len(sizes) - 1) * FULL_COLOUR_PERCENTILE // 100]), 1e-9)
    return -largest, largest
