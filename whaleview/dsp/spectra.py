"""Short-time spectra, and the noise estimate that is taken from them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats

LOUD_QUANTILE = 0.95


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
    """Compute the median of the `frames` around each frame, as `running_quantile` does."""
    return running_quantile(spectra, 0.5, frames, cell)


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
    centres = np.arange(length // cell + 2) * cell
    firsts = np.clip(centres - frames // 2, 0, length - frames)
    windows = sliding_window_view(spectra, frames, axis=-2)[..., firsts, :, ::step]
    levels = _quantile_of_sound(np.sort(windows, axis=-1), quantile, silence)
    previous, frames_past = np.divmod(np.arange(length), cell)
    weight = (frames_past / cell).astype(spectra.dtype)[:, None]
    return np.asarray(
        levels[..., previous, :] * (1 - weight) + levels[..., previous + 1, :] * weight
    )


def _quantile_of_sound(ordered: Floats, quantile: float, silence: float) -> Floats:
    """Take a quantile of each sorted row, without its values that are silence."""
    count = ordered.shape[-1]
    floors = silence * ordered[..., int(count * LOUD_QUANTILE), None]
    if not silence or np.all(ordered[..., :1] >= floors):
        return ordered[..., int(count * quantile)]
    silent = np.count_nonzero(ordered < floors, axis=-1, keepdims=True)
    ranks = silent + ((count - silent) * quantile).astype(int)
    return np.take_along_axis(ordered, ranks, axis=-1)[..., 0]
