"""The typical length and band of a kind of call, and measuring them from audio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp.spectra import magnitudes

FRAMES_PER_BOX = 5
MIN_FRAME_SAMPLES = 16
STEPS_PER_OCTAVE = 8
NOISE_QUANTILE = 0.3
# The power of Gaussian noise in one bin has this ratio of its mean to that quantile.
NOISE_MEAN_RATIO = -1 / np.log(1 - NOISE_QUANTILE)
# Resampling leaves rounding errors in digital silence, under this share of the sound's power.
SILENCE_SHARE = 1e-9
# A frequency is in the band if it rises above the noise by this share of the greatest rise, in dB.
BAND_SHARE = 0.4
# Below this, the swell of the sea can rise further than any call.
SWELL_HZ = 40
# A call lasts while its loudness is above this share of its peak.
LOUDNESS_SHARE = 0.3


@dataclass(frozen=True)
class CallShape:
    """The typical length and band of a class's calls."""

    duration_s: float
    low_hz: float
    high_hz: float


@dataclass(frozen=True, eq=False)
class BoxedSound:
    """A box that holds a call, with the audio around it."""

    samples: Floats
    rate_hz: int
    start_s: float  # of the box, from the first sample
    end_s: float


def shared_band_hz(
    sounds: Sequence[BoxedSound], others: Sequence[BoxedSound] = ()
) -> tuple[float, float]:
    """Find the band in which these boxes rise above the noise around them.

    `others` hold no such call, and show which rises are ordinary.
    """
    edges_hz, rises_db = _each_rises_db([*sounds, *others])
    own_db = rises_db[: len(sounds)].mean(axis=0)
    own_hz = _band_of_greatest_rise(edges_hz, own_db)
    if not others:
        return own_hz
    # A difference counts by the root of the bins that it is measured on, which are few when low.
    excess = (own_db - rises_db[len(sounds) :].mean(axis=0)) * np.sqrt(np.diff(edges_hz))
    low_hz, high_hz = _band_of_greatest_rise(edges_hz, excess)
    if own_hz[0] < SWELL_HZ:
        return low_hz, high_hz
    # The others may be calls of other kinds, which rise as far in most of this one's band.
    return min(low_hz, own_hz[0]), max(high_hz, own_hz[1])


def _band_of_greatest_rise(edges_hz: Floats, rises_db: Floats) -> tuple[float, float]:
    """Find the run of frequencies around the greatest rise.

    It carries on over gaps of up to an octave, so that it takes in harmonics.
    """
    # A sea's noise is less steady than Gaussian noise, which lifts every frequency a little.
    rises_db = rises_db - np.clip(np.quantile(rises_db, NOISE_QUANTILE), 0, rises_db.max() / 3)
    peak = int(rises_db.argmax())
    loud = np.flatnonzero(rises_db >= min(BAND_SHARE * rises_db[peak], rises_db[peak]))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > STEPS_PER_OCTAVE) + 1)
    run = next(run for run in runs if peak in run)
    return float(edges_hz[run[0]]), float(edges_hz[run[-1] + 1])


def prominence_db(sound: BoxedSound) -> float:
    """Measure how far a box rises above the noise around it, at its best frequency."""
    return float(_each_rises_db([sound])[1].max())


def loudest_span_s(sound: BoxedSound, band_hz: tuple[float, float]) -> tuple[float, float]:
    """Find the start and end of the loudest sound in a band, within a much longer box."""
    bandwidth_hz = band_hz[1] - band_hz[0]
    frame_s = float(np.sqrt((sound.end_s - sound.start_s) / bandwidth_hz))
    ratios, times_s, hertz = _noise_ratios(sound, frame_s)
    in_band = (band_hz[0] - 1 / frame_s < hertz) & (hertz < band_hz[1] + 1 / frame_s)
    in_box = (sound.start_s <= times_s) & (times_s <= sound.end_s)
    if not in_box.any() or not in_band.any():
        return sound.start_s, sound.end_s
    loudness = np.log1p(ratios[in_box][:, in_band].max(axis=1))
    floor = np.quantile(loudness, NOISE_QUANTILE / 2)
    totals = np.cumsum([0, *(loudness - floor - LOUDNESS_SHARE * (loudness.max() - floor))])
    # The run of frames with the greatest total.
    last = max(1, int((totals - np.minimum.accumulate(totals)).argmax()))
    first = int(totals[:last].argmin())
    times_s = times_s[in_box]
    return float(times_s[first] - frame_s / 4), float(times_s[last - 1] + frame_s / 4)


def _each_rises_db(sounds: Sequence[BoxedSound]) -> tuple[Floats, Floats]:
    """Return the edges of narrow bands, and how far each box is above the noise in each."""
    frame_s = float(np.median([sound.end_s - sound.start_s for sound in sounds])) / FRAMES_PER_BOX
    highest_hz = min(sound.rate_hz for sound in sounds) / 2
    lowest_hz = min(2 / frame_s, highest_hz / 8)
    steps = round(np.log2(highest_hz / lowest_hz) * STEPS_PER_OCTAVE)
    edges_hz = np.geomspace(lowest_hz, highest_hz, steps + 1)
    return edges_hz, np.array([_rises_db(sound, frame_s, edges_hz) for sound in sounds])


def _rises_db(sound: BoxedSound, frame_s: float, edges_hz: Floats) -> Floats:
    """Measure how far a box is above the noise, between each of these frequencies and the next."""
    ratios, times_s, hertz = _noise_ratios(sound, frame_s)
    distances_s = np.maximum(0, np.maximum(sound.start_s - times_s, times_s - sound.end_s))
    rises_db = 10 * np.log10(ratios[distances_s == distances_s.min()].mean(axis=0) + 0.1)
    totals = np.interp(edges_hz, hertz + hertz[1] / 2, np.cumsum(rises_db) * hertz[1])
    return np.asarray(np.diff(totals) / np.diff(edges_hz))


def _noise_ratios(sound: BoxedSound, frame_s: float) -> tuple[Floats, Floats, Floats]:
    """Return the (frames, bins) power over the noise's, the frames' times and the bins' hertz."""
    length = max(MIN_FRAME_SAMPLES, round(frame_s * sound.rate_hz))
    hop = length // 2
    samples = np.pad(sound.samples - sound.samples.mean(), (0, max(0, length - len(sound.samples))))
    window = np.hanning(length + 1)[:-1].astype(np.float32)
    power = np.square(magnitudes(samples, window, hop), dtype=np.float64)
    # Digital silence is no part of the noise. Its offset from 0 lies in the first two bins.
    totals = power[:, 2:].sum(axis=1)
    is_sound = totals >= SILENCE_SHARE * totals.max()
    noise = NOISE_MEAN_RATIO * np.quantile(power[is_sound], NOISE_QUANTILE, axis=0)
    # The floor keeps frequencies that a filter has emptied from seeming to rise.
    noise += 1e-7 * power.mean() + 1e-30
    times_s = (np.arange(len(power)) + 1) * hop / sound.rate_hz
    return power / noise, times_s, np.fft.rfftfreq(length, 1 / sound.rate_hz)
