"""The mean power density of consecutive columns of sound, in bands that widen with frequency."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints

BANDS_PER_DECADE = 100
# Columns fade into one another over this share of their length.
FADE_SHARE = 0.2


@lru_cache(maxsize=16)
def band_edges_hz(rate_hz: int) -> Floats:
    """Return the (bands + 1,) edges from 0.5 Hz to half the rate.

    Bands are 1 Hz wide up to 43 Hz, and 2.3% above that. Every rate has the same bands, as far
    as they go, so that recordings of different rates can be averaged.
    """
    ratio = 10 ** (1 / BANDS_PER_DECADE)
    edges_hz = [0.5]
    while edges_hz[-1] < rate_hz / 2:
        edges_hz.append(max(edges_hz[-1] + 1, edges_hz[-1] * ratio))
    # Less than half a hertz might hold none of a spectrum's frequencies.
    return np.array([*(edge for edge in edges_hz if edge <= rate_hz / 2 - 0.5), rate_hz / 2])


class BandAnalyser:
    """Keeps its arrays from call to call, since at high rates new ones would double the time.

    The squares of neighbouring columns' windows add up to 1, so every sample counts the same.
    Where a window reaches past the samples, they are mirrored, which keeps that true at their ends.
    """

    def __init__(self, rate_hz: int, column_frames: int, most_columns: int) -> None:
        self.reach = int(column_frames * FADE_SHARE / 2)  # of a window, past each end of its column
        size = round(column_frames * (1 + FADE_SHARE))
        self._rate_hz = rate_hz
        self._frames = np.empty((most_columns, size), np.float32)
        self._spectra: Array = np.empty((most_columns, size // 2 + 1), np.complex64)
        self._bins = _band_bins(rate_hz, size)

    def densities(self, samples: Floats, cuts: Sequence[int]) -> Floats:
        """Compute the (columns, bands) power density, in full scale squared per hertz.

        Column k runs from `cuts[k]` to `cuts[k + 1]`, and may be shorter than the usual column.
        """
        frames = self._frames[: len(cuts) - 1]
        scales = np.empty((len(frames), 1))
        for index, frame in enumerate(frames):
            window, window_energy = _window(cuts[index + 1] - cuts[index], self.reach)
            part = _mirrored(samples, cuts[index] - self.reach, cuts[index + 1] + self.reach)
            np.subtract(part, part.mean(), out=frame[: len(window)])
            frame[: len(window)] *= window
            frame[len(window) :] = 0
            scales[index] = 2 * len(frame) ** 2 / (self._rate_hz * window_energy)
        # Unless it is asked to scale, numpy transforms float32 in float64, at a third of the speed.
        spectra = np.fft.rfft(frames, norm="forward", out=self._spectra[: len(frames)])
        parts = np.square(spectra.view(np.float32), out=spectra.view(np.float32))
        sums = np.add.reduceat(parts, 2 * self._bins[:-1], axis=1)
        return np.asarray(sums * scales / np.diff(self._bins))


def _mirrored(samples: Floats, first: int, end: int) -> Floats:
    part = samples[max(0, first) : end]
    padding = (max(0, -first), max(0, end - len(samples)))
    return np.pad(part, padding, "symmetric") if any(padding) else part


@lru_cache(maxsize=4)
def _window(length: int, reach: int) -> tuple[Floats, float]:
    """Return a flat window that fades in and out as Vorbis's does, and the sum of its squares."""
    fade = np.sin(np.pi / 2 * np.sin(np.pi / 4 * (np.arange(2 * reach) + 0.5) / reach) ** 2)
    window = np.ones(length + 2 * reach, np.float32)
    window[: len(fade)] *= fade
    window[-len(fade) :] *= fade[::-1]
    return window, float(np.square(window).sum())


@lru_cache(maxsize=16)
def _band_bins(rate_hz: int, size: int) -> Ints:
    """Return the first frequency of a spectrum that is in each band, and then their number."""
    firsts = np.ceil(band_edges_hz(rate_hz)[:-1] * size / rate_hz).astype(int)
    return np.append(firsts, size // 2 + 1)
