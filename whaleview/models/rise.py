"""How far a sound rises, as an input to a model's probability in long audio.

Saved models' weights were fitted to exactly this coarse measure, which gives a number for any
sound. Frequencies that are shown or reported come from `dsp.pitch`.
"""

from functools import cache

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.spectra import centred_magnitudes, median_over_time
from whaleview.models.chain import Chain

FRAME_SAMPLES = 256
HOP_SAMPLES = 128
# At 2 kHz these bins span 39 to 352 Hz, where the fundamental of an up-call lies.
FUNDAMENTAL_BINS = slice(5, 46)
# The chain of bins wraps around, so that no bin is favoured for lying at an edge. These extra bins
# have a very low score, which stops a path from crossing between the highest bin and the lowest.
BARRIER_BINS = 6
BARRIER_SCORE = -1e3
# How much a bin's strength counts, against the smoothness of the path.
EMISSION_WEIGHT = 2
# The square of a larger ratio overflows float32. Only a click in digital silence reaches it.
MAX_RATIO = 1e18


def rises_hz(windows: Floats, bounds_s: Floats, rate_hz: int) -> Floats:
    """Follow the strongest rising path between each call's bounds, and return how far it rises.

    `windows` is (calls, samples). `bounds_s` is (calls, 2) and the result is (calls,).
    """
    if windows.shape[1] < HOP_SAMPLES:
        windows = np.pad(windows, ((0, 0), (0, HOP_SAMPLES - windows.shape[1])))
    taper = np.hanning(FRAME_SAMPLES + 1)[:-1].astype(np.float32)
    spectra = centred_magnitudes(windows, taper, HOP_SAMPLES)[..., FUNDAMENTAL_BINS]
    ratios = np.minimum(spectra / (median_over_time(spectra) + 1e-12), MAX_RATIO)
    excess = np.log1p(np.square(ratios))

    frames = np.arange(excess.shape[1])
    end_frames = np.round(bounds_s * rate_hz / HOP_SAMPLES).astype(int) - [0, 1]
    end_frames = np.clip(end_frames, 0, frames[-1])
    in_call = (frames >= end_frames[:, :1]) & (frames <= end_frames[:, 1:])
    excess *= in_call[..., None]

    padding = ((0, BARRIER_BINS), (0, 0), (0, 0))
    emissions = np.pad(EMISSION_WEIGHT * excess.T, padding, constant_values=BARRIER_SCORE)
    ridges = _pitch_chain(len(emissions)).viterbi(emissions).T
    bins = np.take_along_axis(ridges, end_frames, axis=1)
    return np.asarray((bins[:, 1] - bins[:, 0]) * rate_hz / FRAME_SAMPLES)


@cache
def _pitch_chain(bins: int) -> Chain:
    """Build the chain of a tone that moves a bin or two in each frame, more often up than down."""
    differences = np.arange(bins) - np.arange(bins)[:, None]
    jumps = (differences + bins // 2) % bins - bins // 2
    weights = np.exp(-0.5 * ((jumps - 0.6) / 1.1) ** 2)
    return Chain(
        start=np.full(bins, 1 / bins),
        transitions=weights / weights.sum(axis=1, keepdims=True),
        end=np.ones(bins),
    )
