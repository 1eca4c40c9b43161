"""Running the front end and the network along a recording, one strip at a time.

The strips overlap, so the results join exactly, and the working memory is that of one strip.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats, Mask
from whaleview.base.parallel import blocks
from whaleview.dsp.equalised import EqualisedFrontEnd
from whaleview.dsp.spectra import running_median
from whaleview.models.upcall.runtime import Runtime

# The noise is the median of this many frames, measured once in each cell.
NOISE_FRAMES = 192
NOISE_CELL_FRAMES = 32
STRIP_FRAMES = 1024
# The network's receptive field extends no more than this many of its steps either way.
REACH_STEPS = 17
# That is in frames, rounded up to whole outputs of the first pass.
REACH_FRAMES = 36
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


def images_along(front_end: EqualisedFrontEnd, samples: Floats) -> Floats:
    """Compute a recording's (images, frames, bands), against noise measured over many seconds."""
    power = power_along(front_end, samples)
    noise = running_median(power, NOISE_FRAMES, NOISE_CELL_FRAMES)
    parts = [np.s_[:, :, part] for part in blocks(power.shape[2], STRIP_FRAMES)]
    return np.concatenate([front_end.images(power[one], noise[one])[0] for one in parts], axis=1)


def hidden_along(runtime: Runtime, images: Floats, frames_per_step: int = 2) -> Floats:
    """Map one recording's (images, frames, bands) to hidden units, shaped (steps, hidden)."""
    frames = images.shape[1]
    count = math.ceil(frames / STRIP_FRAMES)
    length = math.ceil(frames / count / frames_per_step) * frames_per_step
    padding = (REACH_FRAMES, REACH_FRAMES + count * length - frames)
    padded = np.pad(images, ((0, 0), padding, (0, 0)), "reflect")
    strips = sliding_window_view(padded, length + 2 * REACH_FRAMES, axis=1)[:, ::length]
    hidden = runtime.hidden(np.ascontiguousarray(strips.transpose(1, 0, 3, 2)))
    overlap = REACH_FRAMES // frames_per_step
    return hidden[:, overlap:-overlap].reshape(-1, hidden.shape[2])[: frames // frames_per_step]


def hidden_at(runtime: Runtime, images: Floats, is_wanted: Mask) -> Floats:
    """Compute `hidden_along(runtime, images)[is_wanted]`, from the frames near those steps."""
    is_needed = widened(is_wanted, REACH_STEPS)
    # A last, odd frame goes with the step before it.
    is_read = np.append(np.repeat(is_needed, 2), is_needed[-1])[: images.shape[1]]
    return hidden_along(runtime, images[:, is_read])[is_wanted[is_needed]]


def widened(is_marked: Mask, reach: int) -> Mask:
    """Mark also whatever lies within `reach` of a mark."""
    counts = np.cumsum(np.pad(is_marked, (reach + 1, reach)))
    return np.asarray(counts[2 * reach + 1 :] > counts[: len(is_marked)])
