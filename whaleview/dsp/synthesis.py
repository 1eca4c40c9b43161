"""Synthetic calls of known extent, for training, for the demo and for measuring call bounds."""

from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Floats


@dataclass(frozen=True)
class Sweep:
    """A tone that glides from one frequency to another, and its place in a clip."""

    start_s: float
    end_s: float
    start_hz: float
    end_hz: float


def random_upcall(rng: np.random.Generator, clip_s: float) -> Sweep:
    """Draw a sweep with the length and frequencies of an up-call, that fits in the clip."""
    duration_s = min(rng.triangular(0.45, 0.95, 1.7), clip_s - 0.1)
    start_s = rng.uniform(0.02, clip_s - duration_s - 0.02)
    start_hz = rng.triangular(50, 95, 165)
    rise_hz = rng.triangular(40, 95, 210)
    return Sweep(start_s, start_s + duration_s, start_hz, start_hz + rise_hz)


def random_confuser(rng: np.random.Generator, clip_s: float) -> Sweep:
    """Draw a sweep that is not an up-call: it is falling, flat, too high or too brief."""
    call = random_upcall(rng, clip_s)
    falling = replace(call, start_hz=call.end_hz, end_hz=call.start_hz)
    flat = replace(call, start_hz=call.end_hz, end_hz=call.end_hz + rng.uniform(-8, 4))
    high = replace(call, start_hz=call.start_hz + 260, end_hz=call.end_hz + 330)
    brief = replace(call, end_s=call.start_s + rng.uniform(0.08, 0.2), end_hz=call.end_hz + 120)
    choices = (falling, flat, high, brief)
    return choices[rng.integers(len(choices))]


def render(sweep: Sweep, length: int, rate_hz: int, rng: np.random.Generator) -> Floats:
    """Synthesise `length` samples that hold the sweep at unit power.

    Its curve, harmonics, envelope and echoes are random.
    """
    first = round(sweep.start_s * rate_hz)
    last = min(round(sweep.end_s * rate_hz), length)
    progress = np.linspace(0, 1, last - first)
    tone = _tone(_contour_hz(sweep, progress, rng), rate_hz, rng)
    _shape_envelope(tone, progress, rng)
    sound = np.zeros(length)
    sound[first:last] = tone
    if rng.random() < 0.5:
        _add_echoes(sound, rate_hz, rng)
    power = np.sum(sound**2) / len(tone)
    return np.asarray(sound / np.sqrt(power), np.float32)


def add_sweep(
    noise: Floats, sweep: Sweep, snr_db: float, rate_hz: int, rng: np.random.Generator
) -> Floats:
    """Return the noise plus the sweep, `snr_db` above the noise in the band that it crosses."""
    low_hz, high_hz = sorted((sweep.start_hz, sweep.end_hz))
    noise_power = band_power(noise, low_hz - 15, high_hz + 15, rate_hz)
    amplitude = np.sqrt(noise_power * 10 ** (snr_db / 10))
    return np.asarray(noise + amplitude * render(sweep, len(noise), rate_hz, rng), np.float32)


def band_power(samples: Floats, low_hz: float, high_hz: float, rate_hz: int) -> float:
    """Compute the mean square of the part of the sound that lies in this band."""
    frequencies_hz = np.fft.rfftfreq(len(samples), 1 / rate_hz)
    is_in_band = (frequencies_hz >= low_hz) & (frequencies_hz <= high_hz)
    spectrum = np.fft.rfft(samples)[is_in_band]
    return float(2 * np.sum(np.abs(spectrum) ** 2) / len(samples) ** 2)


def _contour_hz(sweep: Sweep, progress: Floats, rng: np.random.Generator) -> Floats:
    """Draw the frequency at each sample: a blend of a line and a curve, with a slight wobble."""
    straightness = rng.uniform()
    rise = straightness * progress + (1 - straightness) * progress ** rng.uniform(1, 4)
    contour_hz = sweep.start_hz + (sweep.end_hz - sweep.start_hz) * rise
    return np.asarray(contour_hz + _smooth_noise(progress, rng) * rng.uniform(0, 2.5))


def _tone(contour_hz: Floats, rate_hz: int, rng: np.random.Generator) -> Floats:
    """Synthesise a tone that follows the contour, sometimes with harmonics."""
    phase = 2 * np.pi * (np.cumsum(contour_hz) / rate_hz + rng.uniform())
    tone = np.sin(phase)
    if rng.random() < 0.45:
        for harmonic in (2, 3):
            is_below_nyquist = harmonic * contour_hz < rate_hz / 2
            overtone = rng.uniform(0, 1 / harmonic) * np.sin(harmonic * phase)
            tone += np.where(is_below_nyquist, overtone, 0)
    return np.asarray(tone)


def _shape_envelope(tone: Floats, progress: Floats, rng: np.random.Generator) -> None:
    """Fade the tone in and out, and vary its level between, in place."""
    ramp_share = rng.uniform(0.02, 0.5)
    ramp = np.minimum(np.minimum(progress, 1 - progress) / ramp_share, 1)
    tone *= np.sin(np.pi / 2 * ramp) ** rng.uniform(0.7, 2)
    tone *= np.exp(_smooth_noise(progress, rng) * rng.uniform(0, 0.45))


def _add_echoes(sound: Floats, rate_hz: int, rng: np.random.Generator) -> None:
    """Add four echoes in place, the later ones fainter."""
    direct = sound.copy()
    for delay_s in rng.exponential(0.05, size=4):
        delay = 1 + min(int(delay_s * rate_hz), len(sound) - 2)
        sound[delay:] += rng.normal(0, 0.5) * np.exp(-delay_s / 0.1) * direct[:-delay]


def _smooth_noise(progress: Floats, rng: np.random.Generator) -> Floats:
    """Draw a line through a few standard normal values, and sample it from 0 to 1."""
    knots = rng.normal(size=rng.integers(3, 10))
    return np.asarray(np.interp(progress, np.linspace(0, 1, len(knots)), knots))
