"""Short-time spectra, and the noise estimate that is taken from them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats


def magnitudes(samples: Floats, window: Floats, hop: int, bins: int | None = None) -> Floats:
    """(..., samples) -> (..., frames, bins), with the first frame at sample 0 and no padding."""
    frames = sliding_window_view(samples, len(window), axis=-1)[..., ::hop, :]
    # Unless it is asked to scale, numpy transforms float32 in float64, at a third of the speed.
    spectra = np.fft.rfft(frames * (window * len(window)), norm="forward")
    return np.asarray(np.abs(spectra[..., :bins]))


def centred_magnitudes(
    samples: Floats, window: Floats, hop: int, bins: int | None = None
) -> Floats:
    """Like `magnitudes`, with frame k centred on the middle of samples [k hop, (k + 1) hop)."""
    before = (len(window) - hop) // 2
    padding = [(0, 0)] * (samples.ndim - 1) + [(before, len(window) - hop - before)]
    return magnitudes(np.pad(samples, padding, mode="reflect"), window, hop, bins)


def median_over_time(spectra: Floats) -> Floats:
    """(..., frames, bands) -> (..., 1, bands). Sorting short rows is far quicker than np.median."""
    rows = np.ascontiguousarray(np.swapaxes(spectra, -1, -2))
    rows = np.sort(rows, axis=-1)
    return rows[..., None, :, rows.shape[-1] // 2]


def running_median(spectra: Floats, frames: int, cell: int) -> Floats:
    """Shaped like the (..., frames, bands) spectra: the median of the `frames` around each frame,
    taken once in each `cell` and interpolated between."""
    length = spectra.shape[-2]
    frames = min(frames, length)
    cells = np.arange(length // cell + 2)
    firsts = np.clip(cells * cell - frames // 2, 0, length - frames)
    windows = sliding_window_view(spectra, frames, axis=-2)[..., firsts, :, :]
    medians = np.sort(windows, axis=-1)[..., frames // 2]
    before, past = np.divmod(np.arange(length), cell)
    share = (past / cell).astype(spectra.dtype)[:, None]
    return np.asarray(medians[..., before, :] * (1 - share) + medians[..., before + 1, :] * share)
