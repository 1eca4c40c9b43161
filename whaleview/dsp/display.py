"""Spectrograms for display."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.resampling import resample
from whaleview.dsp.spectra import centred_magnitudes, median_beside, median_over_time

LEVEL_UNIT = "dB over noise"
FRAME_SAMPLES = 256
UPCALL_RATE_HZ = 2000
UPCALL_TOP_HZ = 400
LOW_FRAME_POWER = 0.75
MIN_TOP_HZ = 4
ROOM_ABOVE_BOX = 1.25
# A box that stays in this share of the range, at its foot, is too small to judge.
MIN_BOX_SHARE = 0.12
# In a clip of fewer frames' lengths a call is in most frames, so its median is not the noise.
MIN_EQUALISED_FRAMES = 8
FINEST_HOP = 16
# The top colour follows the loudest sound within these limits, so that a faint call is bright and
# empty noise is not.
NARROWEST_DB = 15.0
WIDEST_DB = 40.0
# After equalising, a steady tone's magnitude is at most this multiple of the noise's.
STEADY_TONE_RATIO = 1.4


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """Levels by frequency and time, ready to be drawn as an image."""

    decibels: Floats  # (frequencies, times), above the noise
    duration_s: float
    bin_hz: float

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The image's edges: its start and end in seconds, and its bottom and top in hertz."""
        return 0.0, self.duration_s, -self.bin_hz / 2, (len(self.decibels) - 0.5) * self.bin_hz

    def levels(self, contrast: float = 0.5) -> tuple[float, float]:
        """Return the decibels at the two ends of the colour map, for a contrast from 0 to 1."""
        # Recorders' own thumps lie in the lowest rows and at the ends, and must not set the scale.
        rows, columns = self.decibels.shape
        inner = self.decibels[rows // 8 :, columns // 20 : columns - columns // 20]
        loudest = np.clip(inner.max(initial=0) - 2, NARROWEST_DB, WIDEST_DB)
        return colour_levels(float(loudest), contrast)


def colour_levels(loudest_db: float, contrast: float) -> tuple[float, float]:
    """Return the ends of a colour map that reaches from the noise to a sound this loud."""
    return 16 * (contrast - 0.5) - 1, loudest_db + 8 * (0.5 - contrast) + 1


def spectrogram(
    samples: Floats,
    rate_hz: float,
    top_hz: float,
    equalised: bool = True,
    columns: int = 1200,
    zoom: int = 2,
    hop: int = 0,
) -> Spectrogram:
    """Compute a spectrogram up to `top_hz`, about `columns` wide.

    It has `zoom` rows for each frequency that a frame resolves. Equalising measures each frequency
    against its own median, which removes steady noise. A `hop` of 0 is chosen to suit `columns`.
    """
    working_hz = working_rate_hz(rate_hz, top_hz)
    samples = resample(samples - samples.mean(), rate_hz, working_hz)
    samples = np.pad(samples, (0, max(0, FINEST_HOP - len(samples))))
    if not hop:
        hop = int(np.clip(len(samples) // columns, FINEST_HOP, FRAME_SAMPLES // 2))
    bin_hz = working_hz / FRAME_SAMPLES / zoom
    bins = int(top_hz / bin_hz) + 2
    # Padding the window with zeros interpolates between the frequencies.
    window = np.pad(np.hanning(FRAME_SAMPLES), FRAME_SAMPLES * (zoom - 1) // 2).astype(np.float32)
    spectra = centred_magnitudes(samples, window, hop, bins) + np.float32(1e-12)
    medians = median_over_time(spectra)[0]
    if not equalised:
        noise = np.median(medians)
    elif len(samples) < MIN_EQUALISED_FRAMES * FRAME_SAMPLES:
        noise = median_beside(medians, 10 * zoom)
    else:
        noise = _smoothed_noise(medians, zoom)

    frames_per_column = max(1, len(spectra) // columns)
    spectra = spectra[: len(spectra) - len(spectra) % frames_per_column]
    duration_s = len(spectra) * hop / working_hz
    if frames_per_column > 1:
        power = np.square(spectra).reshape(-1, frames_per_column, spectra.shape[1])
        spectra = np.sqrt(power.mean(axis=1))
    return Spectrogram(20 * np.log10(spectra / noise).T, duration_s, bin_hz)


def _smoothed_noise(medians: Floats, zoom: int) -> Floats:
    """Average each frequency's median with its neighbours', except under a steady tone.

    A median over two seconds is itself noisy, and dividing by it would draw stripes.
    """
    reach = 2 * zoom
    width = 2 * reach + 1
    smoothed = np.convolve(np.pad(medians, reach, "edge"), np.full(width, 1 / width), "valid")
    return np.asarray(np.maximum(smoothed, medians / STEADY_TONE_RATIO), np.float32)


def working_rate_hz(rate_hz: float, top_hz: float) -> float:
    """Return the rate to which sound is resampled for a spectrogram up to `top_hz`.

    At 2 kHz a frame lasts 128 ms, which suits an up-call. Higher sounds get shorter frames, and
    lower ones longer: 0.7 s up to 40 Hz.
    """
    if top_hz < UPCALL_TOP_HZ:
        return float(round(UPCALL_RATE_HZ * (top_hz / UPCALL_TOP_HZ) ** LOW_FRAME_POWER))
    return min(rate_hz, max(UPCALL_RATE_HZ, 4 * top_hz))


def top_for_band(
    top_hz: float, band_hz: tuple[float, float] | None, is_usual: bool = True
) -> float:
    """Return `top_hz`, unless a box with this band would be off the top or too low to make out.

    A range that the user chose, and is not the usual one, gives way only if most of the box is off.
    """
    if band_hz is None:
        return top_hz
    low_hz, high_hz = band_hz
    if high_hz > top_hz and (is_usual or low_hz + high_hz > 2 * top_hz):
        return float(f"{ROOM_ABOVE_BOX * high_hz:.2g}")
    if is_usual and 2 * high_hz >= MIN_TOP_HZ and high_hz < MIN_BOX_SHARE * top_hz:
        return float(f"{2 * high_hz:.2g}")
    return top_hz
