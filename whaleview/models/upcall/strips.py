"""Running the front end and the network along a recording, one strip at a time.

The strips overlap, so the results join exactly, and the working memory is that of one strip.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.models.upcall.runtime import Runtime

STRIP_FRAMES = 1024
# The network's receptive field extends less than this many frames either way.
REACH_FRAMES = 40
PADDED_STRIP_FRAMES = STRIP_FRAMES + 2 * REACH_FRAMES


def front_end_reach(front_end: EqualisedFrontEnd) -> int:
    """Return how many hops the longest frame extends to either side of its centre."""
    return math.ceil(max(front_end.frame_samples) / (2 * front_end.hop_samples))


def power_along(front_end: EqualisedFrontEnd, samples: Floats) -> Floats:
    """Compute the same result as `front_end.power(samples[None])`."""
    hop = front_end.hop_samples
    reach = front_end_reach(front_end)
    pieces = []
    for first in range(0, len(samples) // hop, STRIP_FRAMES):
        lead = min(first, reach)
        strip = samples[None, (first - lead) * hop : (first + STRIP_FRAMES + reach) * hop]
        pieces.append(front_end.power(strip)[:, :, lead : lead + STRIP_FRAMES])
    return np.concatenate(pieces, axis=2)


def hidden_along(runtime: Runtime, images: Floats) -> Floats:
    """Map one recording's (images, frames, bands) to hidden units, shaped (frames / 2, hidden)."""
    frames = images.shape[1]
    missing = -frames % STRIP_FRAMES
    padded = np.pad(images, ((0, 0), (REACH_FRAMES, REACH_FRAMES + missing), (0, 0)), "reflect")
    strips = sliding_window_view(padded, PADDED_STRIP_FRAMES, axis=1)[:, ::STRIP_FRAMES]
    hidden = runtime.hidden(np.ascontiguousarray(strips.transpose(1, 0, 3, 2)))
    without_overlap = hidden[:, REACH_FRAMES // 2 : -REACH_FRAMES // 2]
    return without_overlap.reshape(-1, hidden.shape[2])[: frames // 2]
