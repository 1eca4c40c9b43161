"""Finding where calls may be, and running the chain there.

Log ratios are shaped (states with mixtures, frames). The chain is run only on a short window around
each place where a call of fixed tempo fits, which is far quicker than running it along all audio.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.dsp.call_bands import FRAMES_PER_CALL
from whaleview.models.call.states import state_offsets

WINDOW_FRAMES = 2 * FRAMES_PER_CALL
# Two places are the same call if they are no more than this many frames apart.
SAME_CALL_FRAMES = 10
# The log ratio of a call's state beyond the audio, where no path may put it.
OUTSIDE = -1e3
# A state loses this much for the square of its distance in frames from where a typical call has it.
# A chain alone would stretch any sound that is faintly like the call over the whole window.
WARP_PENALTY = 0.2


def fixed_tempo_scores(log_ratios: Floats) -> Floats:
    """Score a call of typical length that is centred on each frame. The result is (frames,)."""
    frames = log_ratios.shape[-1]
    offsets = np.floor(state_offsets(len(log_ratios) - 2)[1:-1]).astype(int)
    padding = [(0, 0)] * (log_ratios.ndim - 1) + [(FRAMES_PER_CALL, FRAMES_PER_CALL)]
    along = np.pad(log_ratios[1:-1], padding, mode="edge")
    total = np.zeros(log_ratios.shape[1:], log_ratios.dtype)
    for state_ratios, first in zip(along, offsets + FRAMES_PER_CALL, strict=True):
        total += state_ratios[..., first : first + frames]
    return total


def peak_frames(scores: Floats) -> Ints:
    """Return the frames that score higher than any other that could be the same call."""
    padded = np.pad(scores, SAME_CALL_FRAMES, constant_values=-np.inf)
    highest = sliding_window_view(padded, len(padded) - SAME_CALL_FRAMES + 1).max(axis=0)
    before = highest[: len(scores)]
    after = highest[SAME_CALL_FRAMES + 1 :]
    return np.flatnonzero((scores > before) & (scores >= after))


def window_frames(middles: Ints) -> Ints:
    """Return the (windows, frames) frames of the window around each of these frames."""
    return middles[:, None] + np.arange(WINDOW_FRAMES) - WINDOW_FRAMES // 2


def emissions_of(log_ratios: Floats, is_audio: Mask) -> Floats:
    """Convert (states, windows, frames) log ratios to the chain's (states, frames, windows).

    `is_audio` is (windows, frames). The background's states, which come first and last, get 0.
    """
    emissions = np.zeros((len(log_ratios) + 2, *is_audio.T.shape), log_ratios.dtype)
    emissions[1:-1] = np.where(is_audio, log_ratios, OUTSIDE).swapaxes(1, 2)
    frames = np.arange(WINDOW_FRAMES) - WINDOW_FRAMES // 2
    distances = frames - state_offsets(len(log_ratios) - 2)[:, None]
    emissions[1:-1] -= WARP_PENALTY * np.square(distances[..., None])
    return emissions
