"""Spectrograms for the eye."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.resampling import resample
from whaleview.dsp.spectra import centred_magnitudes, median_over_time

FRAME_SAMPLES, FINEST_HOP = 256, 16
# The top colour follows the loudest sound within these limits, so that a faint call is bright and
# empty noise is not.
NARROWEST_DB, WIDEST_DB = 15.0, 40.0


@dataclass(frozen=True, eq=False)
class Spectrogram:
    decibels: Floats  # (frequencies, times), above the noise
    duration_s: float
    bin_hz: float

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The picture's edges: start, end, bottom, top."""
        return 0.0, self.duration_s, -self.bin_hz / 2, (len(self.decibels) - 0.5) * self.bin_hz

    def levels(self, contrast: float = 0.5) -> tuple[float, float]:
        """The decibels at the two ends of the colour map, for a contrast from 0 to 1."""
        # Recorders' own thumps lie in the lowest rows and at the ends, and must not set the scale.
        rows, columns = self.decibels.shape
        inner = self.decibels[rows // 8 :, columns // 20 : columns - columns // 20]
        loudest = np.clip(inner.max(initial=0) - 2, NARROWEST_DB, WIDEST_DB)
        return 16 * (contrast - 0.5) - 1, float(loudest) + 8 * (0.5 - contrast) + 1


def spectrogram(
    samples: Floats,
    rate_hz: float,
    top_hz: float,
    equalised: bool = True,
    columns: int = 1200,
    zoom: int = 2,
    hop: int = 0,
) -> Spectrogram:
    """Up to `top_hz`, with `zoom` rows for each frequency that a frame resolves.

    Equalising measures each frequency against its own median, which wipes out steady noise.
    """
    working_hz = working_rate_hz(rate_hz, top_hz)
    samples = resample(samples - samples.mean(), rate_hz, working_hz)
    samples = np.pad(samples, (0, max(0, FINEST_HOP - len(samples))))
    hop = hop or int(np.clip(len(samples) // columns, FINEST_HOP, FRAME_SAMPLES // 2))
    bin_hz = working_hz / FRAME_SAMPLES / zoom
    taper = np.pad(np.hanning(FRAME_SAMPLES), FRAME_SAMPLES * (zoom - 1) // 2).astype(np.float32)
    spectra = centred_magnitudes(samples, taper, hop, int(top_hz / bin_hz) + 2) + np.float32(1e-12)
    noise = median_over_time(spectra)[0]
    if equalised:
        # A median over two seconds is itself noisy, and would draw stripes; its neighbours
        # steady it.
        smooth = np.convolve(
            np.pad(noise, 2 * zoom, "edge"), np.full(4 * zoom + 1, 1 / (4 * zoom + 1)), "valid"
        )
        noise = np.maximum(smooth, noise / 1.4).astype(np.float32)
    else:
        noise = np.median(noise)
    pooled = max(1, len(spectra) // columns)
    spectra = spectra[: len(spectra) // pooled * pooled]
    duration_s = len(spectra) * hop / working_hz
    if pooled > 1:
        spectra = np.sqrt(np.square(spectra).reshape(-1, pooled, spectra.shape[1]).mean(axis=1))
    return Spectrogram(20 * np.log10(spectra / noise).T, duration_s, bin_hz)


def working_rate_hz(rate_hz: float, top_hz: float) -> float:
    """At 2 kHz a frame lasts 128 ms, which suits an up-call; higher sounds get shorter frames."""
    return min(rate_hz, max(2000, 4 * top_hz))


def usual_top_hz(rate_hz: float) -> float:
    """For a model at this rate. Half its range holds the call and its first harmonic."""
    return rate_hz / 4
