"""Preparing sound for the ear."""

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.resampling import resample

LOUDNESS_RMS, PEAK = 0.12, 0.9
FADE_S = 0.008
# Rumble below this cannot be heard, but would use up all the headroom.
RUMBLE_HZ = 25.0


def for_listening(
    samples: Floats,
    rate_hz: float,
    device_hz: float,
    speed: float,
    band_hz: tuple[float, float] | None,
) -> Floats:
    """At the device's rate and an even loudness. Speed raises the pitch too, which is the point."""
    low_hz, high_hz = band_hz or (RUMBLE_HZ, rate_hz)
    padded = 1 << (len(samples) + int(rate_hz) // 4).bit_length()
    hertz = np.fft.rfftfreq(padded, 1 / rate_hz)
    # The response of a Butterworth band-pass, with no phase shift.
    gains = 1 / np.sqrt(
        (1 + (low_hz / (hertz + 1e-3)) ** 16) * (1 + (hertz / max(high_hz, 1)) ** 16)
    )
    filtered = np.fft.irfft(np.fft.rfft(samples - samples.mean(), padded) * gains)[: len(samples)]
    sound = resample(filtered / (np.abs(filtered).max() + 1e-30), rate_hz * speed, device_hz)
    if not sound.any():
        return sound
    sound *= min(LOUDNESS_RMS / sound.std(), PEAK / np.abs(sound).max())
    edges = np.minimum(np.arange(len(sound)), np.arange(len(sound))[::-1]) / (FADE_S * device_hz)
    return np.asarray(sound * np.minimum(edges, 1), np.float32)
