"""The arithmetic of a page's spectrogram, whose rows and columns are those of the screen."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats, Ints

MEDIAN_COLUMNS = 400  # enough to find the noise's level within half a decibel
FLOOR_POWER = 1e-22  # far under any recorder's noise


def power_density(
    samples: Floats, rate_hz: float, centres: Ints, frame_samples: int, fft_samples: int
) -> Floats:
    """Compute the (frames, frequencies) power for each hertz, in Hann frames at these samples."""
    window = np.hanning(frame_samples + 2)[1:-1]
    # Unless it is asked to scale, numpy transforms float32 in float64, at a third of the speed.
    window *= fft_samples * np.sqrt(2 / rate_hz / np.sum(window**2))
    before = frame_samples // 2
    padded = np.pad(samples - samples.mean(), (before, frame_samples - before), "reflect")
    frames = sliding_window_view(padded, frame_samples)[centres] * window.astype(np.float32)
    return np.asarray(np.square(np.abs(np.fft.rfft(frames, fft_samples, norm="forward"))))


def on_rows(power: Floats, frequencies_hz: Floats, edges_hz: Floats, highest_hz: float) -> Floats:
    """Convert (columns, frequencies) power to (columns, rows). Rows above `highest_hz` are NaN.

    A row that is narrower than the frequencies' spacing is interpolated, and a wider one is a
    mean, so that no narrow sound can fall between two rows.
    """
    reached = slice(
        max(0, int(np.searchsorted(frequencies_hz, edges_hz[0])) - 2),
        int(np.searchsorted(frequencies_hz, edges_hz[-1])) + 2,
    )
    weights = _row_weights(tuple(frequencies_hz[reached].tolist()), tuple(edges_hz.tolist()))
    centres_hz = (edges_hz[:-1] + edges_hz[1:]) / 2
    power = power[:, reached]
    is_unknown = np.isnan(power)
    rows: Floats = np.where(is_unknown, np.float32(0), power) @ weights
    if is_unknown.any():
        rows[is_unknown.astype(np.float32) @ weights > 0] = np.nan
    rows[:, centres_hz > highest_hz] = np.nan
    return rows


@lru_cache(maxsize=4)
def _row_weights(frequencies_hz: tuple[float, ...], edges_hz: tuple[float, ...]) -> Floats:
    numbers = np.arange(len(frequencies_hz), dtype=np.float32)
    centres_hz = (np.array(edges_hz[:-1]) + edges_hz[1:]) / 2
    positions = np.interp(centres_hz, frequencies_hz, numbers).astype(np.float32)
    widths = np.diff(np.interp(edges_hz, frequencies_hz, numbers)).astype(np.float32)
    weights = np.maximum(0, 1 - np.abs(numbers[:, None] - positions) / np.maximum(widths, 1))
    return np.asarray(weights / weights.sum(axis=0))


def to_decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(np.maximum(power, np.float32(FLOOR_POWER))))


def noise_levels_db(decibels: Floats) -> Floats:
    """Return each row's median, of (rows, columns) levels, leaving out NaN and digital silence."""
    is_sound = decibels > to_decibels(np.zeros(1, np.float32)) + 1
    columns = np.flatnonzero(is_sound.any(axis=0))
    if not len(columns):
        return np.zeros(len(decibels), np.float32)
    columns = columns[:: max(1, len(columns) // MEDIAN_COLUMNS)]
    ascending = np.sort(np.where(is_sound[:, columns], decibels[:, columns], np.nan), axis=1)
    middles = np.count_nonzero(is_sound[:, columns], axis=1) // 2
    return np.asarray(ascending[np.arange(len(decibels)), middles])
