"""Finding where a low rate or a steep filter has cut off the spectrum of some audio."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats

FRAME_SAMPLES = 2048
MAX_FRAMES = 32
LOWEST_BIN = 16
# A plain resampler leaves images of the lowest frequencies above its cut-off. A median over this
# many bins takes them out.
SMOOTHING_BINS = 15
# Audio of a low rate ends in a fall of 40 dB or more. The sea's own noise was not seen to fall by
# more than 20 dB so suddenly.
CUT_OFF_RATIO = 1e-3
# The fall begins above this share of the frequency at which it is complete.
PASS_SHARE = 0.7
# Resampling empties a little of the top of the band that a rate can hold.
RESAMPLED_SHARE = 0.9


def band_limit_hz(pieces: Floats, rate_hz: float) -> float:
    """Find the frequency above which (pieces, samples) audio is empty. It may be infinite.

    Everything above it is far quieter than all of the octave below, so a loud tone is no limit.
    """
    length = min(FRAME_SAMPLES, pieces.shape[1])
    frames = sliding_window_view(pieces, length, axis=1)[:, ::length]
    count = frames.shape[0] * frames.shape[1]
    chosen = np.linspace(0, count - 1, min(count, MAX_FRAMES)).astype(int)
    frames = frames[np.unravel_index(chosen, frames.shape[:2])].astype(float)
    frames = frames[np.ptp(frames, axis=1) > 0]
    if not len(frames):
        return math.inf
    frames -= frames.mean(axis=1, keepdims=True)
    power = np.median(np.abs(np.fft.rfft(frames * np.hanning(length))) ** 2, axis=0)
    padded = np.pad(power, SMOOTHING_BINS // 2, mode="edge")
    power = np.median(sliding_window_view(padded, SMOOTHING_BINS), axis=1)
    floors = np.maximum.accumulate(power[::-1])[::-1] / CUT_OFF_RATIO
    passed = (np.arange(len(power)) * PASS_SHARE).astype(int)
    for index in np.flatnonzero(floors < power[passed]).tolist():
        if index >= LOWEST_BIN and floors[index] < power[passed[index] // 2 : passed[index]].min():
            return float(index * rate_hz / length)
    return math.inf
