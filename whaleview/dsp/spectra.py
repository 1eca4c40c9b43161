"""Short-time spectra, and the noise estimate that is taken from them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats, Ints

LOUD_QUANTILE = 0.95
# A running median takes this many windows at a time, so that they stay in a core's cache.
CACHED_WINDOWS = 48


def magnitudes(samples: Floats, window: Floats, hop: int, bins: int | None = None) -> Floats:
    """Compute the (..., frames, bins) magnitude spectra of (..., samples) sound.

    The first frame begins at sample 0, and there is no padding. Only the lowest `bins` are kept.
    """
    frames = sliding_window_view(samples, len(window), axis=-1)[..., ::hop, :]
    # Unless it is asked to scale, numpy transforms float32 in float64, at a third of the speed.
    spectra = np.fft.rfft(frames * (window * len(window)), norm="forward")
    return np.asarray(np.abs(spectra[..., :bins]))


def centred_magnitudes(
    samples: Floats, window: Floats, hop: int, bins: int | None = None
) -> Floats:
    """Compute `magnitudes`, padding so that frame k is centred on samples [k hop, (k + 1) hop)."""
    before = (len(window) - hop) // 2
    after = len(window) - hop - before
    padding = [(0, 0)] * (samples.ndim - 1) + [(before, after)]
    return magnitudes(np.pad(samples, padding, mode="reflect"), window, hop, bins)


def median_over_time(spectra: Floats) -> Floats:
    """Compute the (..., 1, bands) median of (..., frames, bands) spectra."""
    # Sorting short, contiguous rows is far quicker than np.median.
    rows = np.ascontiguousarray(np.swapaxes(spectra, -1, -2))
    rows = np.sort(rows, axis=-1)
    return rows[..., None, :, rows.shape[-1] // 2]


def median_beside(spectrum: Floats, reach: int) -> Floats:
    """Compute the median of the bins within `reach` of each bin of a (bins,) spectrum."""
    beside = sliding_window_view(np.pad(spectrum, reach, "reflect"), 2 * reach + 1)
    return np.sort(beside, axis=1)[:, reach]


def running_median(spectra: Floats, frames: int, cell: int) -> Floats:
    """Compute `running_quantile` at a half, for an even number of frames, but more quickly."""
    length = spectra.shape[-2]
    half = min(frames, length) // 2
    firsts = _window_firsts(length, 2 * half, cell)
    levels = []
    for some in np.split(firsts, range(CACHED_WINDOWS, len(firsts), CACHED_WINDOWS)):
        # A window's second half is usually a later window's first, so it is sorted only once.
        half_firsts, (early, late) = np.unique([some, some + half], return_inverse=True)
        halves = _sorted_windows(spectra, half_firsts, half)
        # Pair one half's values in rising order with the other's in falling order. The larger of
        # each pair are together the window's upper half.
        upper = np.maximum(halves[..., early, :, :], halves[..., late, :, :][..., ::-1])
        levels.append(upper.min(axis=-1))
    return _between_cells(np.concatenate(levels, axis=-2), cell, length)


def running_quantile(
    spectra: Floats, quantile: float, frames: int, cell: int, step: int = 1, silence: float = 0.0
) -> Floats:
    """Compute a quantile of the `frames` around each frame of (..., frames, bands) spectra.

    To save time it is exact only once in every `cell` frames, and is interpolated between. Of
    frames that overlap, only one in every `step` need count. Values under the share `silence` of
    the loud ones around them are left out. The result has the spectra's shape.
    """
    length = spectra.shape[-2]
    frames = min(frames, length)
    windows = _sorted_windows(spectra, _window_firsts(length, frames, cell), frames, step)
    return _between_cells(_quantile_of_sound(windows, quantile, silence), cell, length)


def _window_firsts(length: int, frames: int, cell: int) -> Ints:
    """Return the first frame of a window around each cell's edge."""
    centres = np.arange(length // cell + 2) * cell
    return np.clip(centres - frames // 2, 0, length - frames)


def _sorted_windows(spectra: Floats, firsts: Ints, frames: int, step: int = 1) -> Floats:
    """Sort each band within each window. The result is (..., windows, bands, frames / step)."""
    # With time as the last axis in memory, both the copy and the sort are several times quicker.
    covered = spectra[..., firsts[0] : firsts[-1] + frames, :]
    bands = np.ascontiguousarray(np.swapaxes(covered, -1, -2))
    views = np.swapaxes(sliding_window_view(bands, frames, axis=-1), -2, -3)
    windows = np.ascontiguousarray(views[..., firsts - firsts[0], :, ::step])
    windows.sort(axis=-1)
    return windows


def _between_cells(levels: Floats, cell: int, length: int) -> Floats:
    """Interpolate (..., edges, bands) levels at the cells' edges to (..., length, bands)."""
    weights = (np.arange(cell) / cell).astype(levels.dtype)[:, None]
    frames = levels[..., :-1, None, :] * (1 - weights)
    frames += levels[..., 1:, None, :] * weights
    return np.asarray(frames.reshape(*levels.shape[:-2], -1, levels.shape[-1])[..., :length, :])


def _quantile_of_sound(ordered: Floats, quantile: float, silence: float) -> Floats:
    """Take a quantile of each sorted row, without its values that are silence."""
    count = ordered.shape[-1]
    floors = silence * ordered[..., int(count * LOUD_QUANTILE), None]
    if not silence or np.all(ordered[..., :1] >= floors):
        return ordered[..., int(count * quantile)]
    silent = np.count_nonzero(ordered < floors, axis=-1, keepdims=True)
    ranks = silent + ((count - silent) * quantile).astype(int)
    return np.take_along_axis(ordered, ranks, axis=-1)[..., 0]
