"""The features of a frame: the patch of spectrogram around it, with its loudness taken out."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats

# A patch has every other frame within this many of its own.
REACH = 4
# Smoothing in time needs one frame more.
PADDING = REACH + 1
# What lies beyond the audio, or beyond the bands, counts as this multiple of the noise.
NEUTRAL_RATIO = 1.5
# This share of the level of a frame's quieter bands is taken from all of them, to weaken knocks.
BROADBAND_SHARE = 0.5
SMOOTHING_BANDS = 0.7
# This is added to a patch's deviation before dividing by it, so that plain noise stays faint.
DEVIATION_FLOOR = 0.15


def patch_size(bands: int) -> int:
    """Return the number of values in a patch."""
    return (REACH + 1) * bands


def padded(ratios: Floats) -> Floats:
    """Add `PADDING` frames of plain noise to each end of (..., frames, bands) ratios to noise."""
    padding = [(0, 0)] * (ratios.ndim - 2) + [(PADDING, PADDING), (0, 0)]
    return np.pad(ratios, padding, constant_values=NEUTRAL_RATIO)


def patches(ratios: Floats) -> Floats:
    """Turn (..., frames, bands) ratios to noise into (..., frames - 2 PADDING, size) patches."""
    bands = ratios.shape[-1]
    levels = np.log1p(ratios)
    levels -= np.float32(BROADBAND_SHARE) * np.sort(levels)[..., bands // 3, None]
    levels = (levels.reshape(-1, bands) @ _smoothing(bands)).reshape(levels.shape)
    levels = (levels[..., :-2, :] + levels[..., 2:, :]) / 4 + levels[..., 1:-1, :] / 2
    around = sliding_window_view(levels, 2 * REACH + 1, axis=-2)[..., ::2].swapaxes(-1, -2)
    values = np.array(around, order="C").reshape(*around.shape[:-2], -1)
    size = values.shape[-1]
    values -= (values @ np.full(size, 1 / size, np.float32))[..., None]
    deviations = np.sqrt(np.vecdot(values, values) / size)
    values *= (1 / (deviations + np.float32(DEVIATION_FLOOR)))[..., None]
    return values


def shifted(ratios: Floats, bands: int) -> Floats:
    """Move (..., bands) ratios up in pitch by this many bands, or down if it is negative."""
    count = ratios.shape[-1]
    return ratios[..., np.clip(np.arange(count) - bands, 0, count - 1)]


@cache
def _smoothing(bands: int) -> Floats:
    """Return the (bands, bands) matrix that blurs a spectrum."""
    distances = np.arange(bands) - np.arange(bands)[:, None]
    weights = np.exp(-0.5 * (distances / SMOOTHING_BANDS) ** 2)
    return np.asarray(weights / weights.sum(axis=0), np.float32)
