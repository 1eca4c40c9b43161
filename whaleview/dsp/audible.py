"""Preparing sound for playback."""

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.resampling import resample

TARGET_RMS = 0.12
MAX_PEAK = 0.9
FADE_S = 0.008
BUTTERWORTH_ORDER = 8
# Rumble below this is inaudible, but would use up all the headroom.
RUMBLE_HZ = 25.0


def for_playback(
    samples: Floats,
    rate_hz: float,
    device_hz: float,
    speed: float,
    band_hz: tuple[float, float] | None,
    margins: tuple[int, int] = (0, 0),
) -> Floats:
    """Filter the samples, and bring them to the device's rate and to a standard loudness.

    A higher speed raises the pitch too, which makes low calls easier to hear. `margins` are the
    numbers of samples, at each end, that are only there for the filter to settle.
    """
    low_hz, high_hz = band_hz or (RUMBLE_HZ / max(speed, 1), rate_hz)
    filtered = _band_pass(samples - samples.mean(), rate_hz, low_hz, high_hz)
    filtered = filtered[margins[0] : len(filtered) - margins[1]]
    normalised = filtered / (np.abs(filtered).max() + 1e-30)
    sound = resample(normalised, rate_hz * speed, device_hz)
    if not sound.any():
        return sound
    sound *= min(TARGET_RMS / sound.std(), MAX_PEAK / np.abs(sound).max())
    # Fading in and out prevents a click at each end.
    from_start = np.arange(len(sound))
    from_nearer_end = np.minimum(from_start, from_start[::-1])
    fade = np.minimum(from_nearer_end / (FADE_S * device_hz), 1)
    return np.asarray(sound * fade, np.float32)


def _band_pass(samples: Floats, rate_hz: float, low_hz: float, high_hz: float) -> Floats:
    """Apply the gains of a Butterworth band-pass filter, with no phase shift."""
    # A quarter of a second of padding keeps the filter's ringing from wrapping round.
    fft_samples = 1 << (len(samples) + int(rate_hz) // 4).bit_length()
    frequencies_hz = np.fft.rfftfreq(fft_samples, 1 / rate_hz)
    below = 1 + (low_hz / (frequencies_hz + 1e-3)) ** (2 * BUTTERWORTH_ORDER)
    above = 1 + (frequencies_hz / max(high_hz, 1)) ** (2 * BUTTERWORTH_ORDER)
    gains = 1 / np.sqrt(below * above)
    return np.fft.irfft(np.fft.rfft(samples, fft_samples) * gains)[: len(samples)]
