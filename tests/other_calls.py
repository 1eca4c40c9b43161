"""Recordings of synthetic calls that are unlike an up-call, with other sounds among them."""

import csv
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.signal

from tests.support import write
from whaleview.dsp.synthesis import band_power
from whaleview.importing.demo import sea_noise

COLUMNS = ("filename", "start", "end", "low_hz", "high_hz", "label")


@dataclass(frozen=True)
class Species:
    name: str
    rate_hz: int
    duration_s: float
    band_hz: tuple[float, float]
    call: Callable  # from the times and a generator to samples
    other: Callable


def tone(times_s, hertz, harmonics=(1,)):
    """A tone whose pitch passes evenly through these frequencies."""
    contour = np.interp(times_s, np.linspace(0, times_s[-1], len(hertz)), hertz)
    phase = 2 * np.pi * np.cumsum(contour) * times_s[1]
    waves = sum(np.sin(number * phase) / number for number in harmonics)
    return waves * scipy.signal.windows.tukey(len(times_s), 0.2)


def gunshot(times_s, rng):
    return rng.normal(size=len(times_s)) * np.exp(-times_s / rng.uniform(0.04, 0.1))


def whistle(times_s, rng):
    """Two soft notes and a loud one, which rises and falls."""
    pitch = rng.uniform(0.93, 1.07)
    first, second, last = np.split(times_s, (np.array([0.2, 0.5]) * len(times_s)).astype(int))
    notes = [
        0.4 * tone(times_s[: len(first)], np.multiply([1500, 1700], pitch)),
        0.6 * tone(times_s[: len(second)], np.multiply([1800, 4200], pitch)),
        tone(times_s[: len(last)], np.multiply([2500, 4800, 2000], pitch)),
    ]
    return np.concatenate(notes)


def random_tone(low_hz, high_hz):
    return lambda times_s, rng: tone(times_s, rng.uniform(low_hz, high_hz, rng.integers(2, 5)))


def moan(times_s, rng):
    return tone(times_s, np.multiply([16, 15], rng.uniform(0.98, 1.02)), harmonics=(1, 3))


GUNSHOT = Species("gunshot", 2000, 0.3, (50, 950), gunshot, random_tone(80, 700))
MOAN = Species("moan", 250, 14.0, (13, 52), moan, random_tone(14, 60))
WHISTLE = Species("whistle", 22050, 1.2, (1300, 5200), whistle, random_tone(1300, 5200))


def write_recordings(folder, species, files, calls, seed, snr_db=(-6, 12), looseness=0.1):
    """Write recordings with `calls` calls and as many other sounds each. Return the table's rows.

    Each edge of a box lies outside its call by up to `looseness` of the call's length.
    """
    rate_hz = species.rate_hz
    step_s = 6 * species.duration_s
    rows = []
    for number in range(files):
        rng = np.random.default_rng([seed, number])
        name = f"{species.name}_{seed}_{number}.wav"
        samples = sea_noise(round((2 * calls + 1) * step_s * rate_hz), rng).astype(float)
        samples /= 50 * samples.std()
        noise_power = band_power(samples, *species.band_hz, rate_hz)
        for place, is_call in enumerate(rng.permutation(2 * calls) < calls):
            start_s = (place + rng.uniform(0.5, 1)) * step_s
            duration_s = species.duration_s * rng.uniform(0.85, 1.15)
            times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
            sound = (species.call if is_call else species.other)(times_s, rng)
            power = noise_power * 10 ** (rng.uniform(*snr_db) / 10)
            sound *= np.sqrt(power / band_power(sound, *species.band_hz, rate_hz))
            samples[round(start_s * rate_hz) :][: len(sound)] += sound
            if is_call:
                before_s, after_s = rng.uniform(0, looseness * duration_s, 2)
                box = (start_s - before_s, start_s + duration_s + after_s, *species.band_hz)
                rows.append(dict(zip(COLUMNS, (name, *box, 1), strict=True)))
        write(folder / name, samples, rate_hz, subtype="FLOAT")
    return rows


def write_table(path, rows, columns=COLUMNS):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path
