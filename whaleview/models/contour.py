"""The frequencies at which a call starts and ends."""

from functools import cache

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.spectra import centred_magnitudes, median_over_time
from whaleview.models.chain import Chain

FRAME_SAMPLES, HOP_SAMPLES = 256, 128
# At 2 kHz these bins span 39 to 352 Hz, where the fundamental of an up-call lies.
FUNDAMENTAL_BINS = slice(5, 46)
WALL_BINS, STEEPNESS = 6, 2


def call_frequencies(windows: Floats, bounds_s: Floats, rate_hz: int) -> Floats:
    """(calls, 2): where the strongest smooth ridge between each call's bounds begins and ends."""
    taper = np.hanning(FRAME_SAMPLES + 1)[:-1].astype(np.float32)
    spectra = centred_magnitudes(windows, taper, HOP_SAMPLES)[..., FUNDAMENTAL_BINS]
    excess = np.log1p(np.square(spectra / (median_over_time(spectra) + 1e-12)))
    frames = np.arange(excess.shape[1])
    ends = np.round(bounds_s * rate_hz / HOP_SAMPLES).astype(int) - [0, 1]
    ends = np.clip(ends, 0, frames[-1])
    excess *= ((frames >= ends[:, :1]) & (frames <= ends[:, 1:]))[..., None]
    # The chain is a ring, so that no bin is favoured for lying at its edge. A wall closes the ring.
    walled = np.pad(STEEPNESS * excess.T, ((0, WALL_BINS), (0, 0), (0, 0)), constant_values=-1e3)
    ridges = _glide(len(walled)).viterbi(walled).T
    bins = FUNDAMENTAL_BINS.start + np.take_along_axis(ridges, ends, axis=1)
    return np.asarray(bins * rate_hz / FRAME_SAMPLES)


@cache
def _glide(bins: int) -> Chain:
    """A tone that moves a bin or two from frame to frame, more often up than down."""
    jump = (np.arange(bins) - np.arange(bins)[:, None] + bins // 2) % bins - bins // 2
    weights = np.exp(-0.5 * ((jump - 0.6) / 1.1) ** 2)
    return Chain(
        np.full(bins, 1 / bins), weights / weights.sum(axis=1, keepdims=True), np.ones(bins)
    )
