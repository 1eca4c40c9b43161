"""Synthetic calls of known extent, for training, for the demo and for measuring call bounds."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats


@dataclass(frozen=True)
class Sweep:
    start_s: float
    end_s: float
    start_hz: float
    end_hz: float


def random_upcall(rng: np.random.Generator, clip_s: float) -> Sweep:
    duration_s = min(rng.triangular(0.45, 0.95, 1.7), clip_s - 0.1)
    start_s = rng.uniform(0.02, clip_s - duration_s - 0.02)
    start_hz = rng.triangular(50, 95, 165)
    return Sweep(start_s, start_s + duration_s, start_hz, start_hz + rng.triangular(40, 95, 210))


def random_confuser(rng: np.random.Generator, clip_s: float) -> Sweep:
    """A tonal sound that is not an up-call: falling, flat, too high or too brief."""
    call = random_upcall(rng, clip_s)
    start_s, end_s, low_hz, high_hz = call.start_s, call.end_s, call.start_hz, call.end_hz
    choices = (
        Sweep(start_s, end_s, high_hz, low_hz),
        Sweep(start_s, end_s, high_hz, high_hz + rng.uniform(-8, 4)),
        Sweep(start_s, end_s, low_hz + 260, high_hz + 330),
        Sweep(start_s, start_s + rng.uniform(0.08, 0.2), low_hz, high_hz + 120),
    )
    return choices[rng.integers(len(choices))]


def render(sweep: Sweep, length: int, rate_hz: int, rng: np.random.Generator) -> Floats:
    """(length,): the sweep at unit power, with a random curve, fading, harmonics and echoes."""
    first = round(sweep.start_s * rate_hz)
    along = np.linspace(0, 1, min(round(sweep.end_s * rate_hz), length) - first)
    straightness = rng.uniform()
    rise = straightness * along + (1 - straightness) * along ** rng.uniform(1, 4)
    frequency_hz = sweep.start_hz + (sweep.end_hz - sweep.start_hz) * rise
    frequency_hz += _wander(along, rng) * rng.uniform(0, 2.5)
    phase = 2 * np.pi * (np.cumsum(frequency_hz) / rate_hz + rng.uniform())
    tone = np.sin(phase)
    if rng.random() < 0.45:
        for harmonic in (2, 3):
            audible = harmonic * frequency_hz < rate_hz / 2
            tone += rng.uniform(0, 1 / harmonic) * audible * np.sin(harmonic * phase)
    ramp = rng.uniform(0.02, 0.5)
    edges = np.minimum(np.minimum(along, 1 - along) / ramp, 1)
    tone *= np.sin(np.pi / 2 * edges) ** rng.uniform(0.7, 2)
    tone *= np.exp(_wander(along, rng) * rng.uniform(0, 0.45))
    sound = np.zeros(length)
    sound[first : first + len(tone)] = tone
    if rng.random() < 0.5:
        direct = sound.copy()
        for delay_s in rng.exponential(0.05, size=4):
            delay = 1 + min(int(delay_s * rate_hz), length - 2)
            sound[delay:] += rng.normal(0, 0.5) * np.exp(-delay_s / 0.1) * direct[:-delay]
    return np.asarray(sound / np.sqrt(np.sum(sound**2) / len(tone)), np.float32)


def add_sweep(
    noise: Floats, sweep: Sweep, snr_db: float, rate_hz: int, rng: np.random.Generator
) -> Floats:
    """The noise plus the sweep, `snr_db` above the noise's power in the band that it crosses."""
    low_hz, high_hz = sorted((sweep.start_hz, sweep.end_hz))
    level = np.sqrt(band_power(noise, low_hz - 15, high_hz + 15, rate_hz) * 10 ** (snr_db / 10))
    return np.asarray(noise + level * render(sweep, len(noise), rate_hz, rng), np.float32)


def band_power(samples: Floats, low_hz: float, high_hz: float, rate_hz: int) -> float:
    frequencies_hz = np.fft.rfftfreq(len(samples), 1 / rate_hz)
    inside = np.fft.rfft(samples)[(frequencies_hz >= low_hz) & (frequencies_hz <= high_hz)]
    return float(2 * np.sum(np.abs(inside) ** 2) / len(samples) ** 2)


def _wander(along: Floats, rng: np.random.Generator) -> Floats:
    knots = rng.normal(size=rng.integers(3, 10))
    return np.asarray(np.interp(along, np.linspace(0, 1, len(knots)), knots))
