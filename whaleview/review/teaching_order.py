"""The order in which verdicts teach a detector most."""

import numpy as np

from whaleview.base.arrays import Floats, Ints

# Every third clip is a likely call, which keeps the review rewarding and adds examples.
DOUBTFUL_PER_LIKELY = 2
# A clip falls back by this many places for each better one in its stretch of audio.
PLACES_PER_NEIGHBOUR = 6
# Nobody judges more before the order is made again, and sorting a million takes too long.
MAX_ORDERED = 2000


def teaching_order(positions: Floats, threshold: float, stretches: Ints) -> Ints:
    """Order clips: by turns a likely call, and two that are near the threshold.

    `positions` are scores from 0 to 1. Clips with one value in `stretches` are close in time, and
    so are probably alike; each kind is spread over them.
    """
    turns = np.full(len(positions), np.inf)
    doubtful = _varied(np.abs(positions - threshold), stretches)
    turns[doubtful] = (1 + np.arange(len(doubtful))) / DOUBTFUL_PER_LIKELY - 0.25
    likely = _varied(-positions, stretches)
    likely = likely[positions[likely] >= threshold]
    turns[likely] = np.minimum(turns[likely], np.arange(len(likely)))
    ordered = np.flatnonzero(np.isfinite(turns))
    ordered = ordered[np.argsort(turns[ordered], stable=True)]
    return np.append(ordered, np.flatnonzero(np.isinf(turns)))


def _varied(keys: Floats, stretches: Ints) -> Ints:
    """Return the clips with the lowest keys, lowest first but for those of one stretch."""
    best = np.arange(len(keys))
    if len(keys) > MAX_ORDERED:
        best = np.sort(np.argpartition(keys, MAX_ORDERED)[:MAX_ORDERED])
    best = best[np.argsort(keys[best], stable=True)]
    by_stretch = np.argsort(stretches[best], stable=True)
    ascending = stretches[best][by_stretch]
    places = np.arange(len(best))
    places[by_stretch] += PLACES_PER_NEIGHBOUR * (places - np.searchsorted(ascending, ascending))
    return best[np.argsort(places, stable=True)]
