"""The usual measurements of a box on a spectrogram. docs/measurements.md defines each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.special import gammaincinv

from whaleview.base.arrays import Floats, Mask
from whaleview.dsp.pitch import PitchTrack, pitch_track
from whaleview.dsp.resampling import resample
from whaleview.dsp.spectra import magnitudes

# A window of this many times sqrt(duration / bandwidth) blurs a box about equally in time and in
# frequency. For an up-call that is 0.12 s, near the 256 samples at 2 kHz that analysts use.
WINDOW_FACTOR = 1.5
MIN_WINDOW_SAMPLES = 8
HOPS_IN_WINDOW = 4
MIN_BINS = 64
BLOCK_CELLS = 2**21
# Resampling leaves the lowest 80% of the band as it was.
RATE_OVER_HIGH = 2.5
# A box may overhang the audio by this share of its length, as rounded times do.
MAX_OVERHANG = 0.05

MARGIN_DURATIONS = 5.0
MARGIN_LIMITS_S = (1.0, 30.0)
# Short enough to fit between the units of a song.
NOISE_PIECES_IN_BOX = 4
MIN_NOISE_PIECES = 2
# This share of the pieces is taken to be free of calls, even in a song.
QUIET_SHARE = 0.1
# The most stands for the sea's own changes of level, which a long piece does not average out.
NOISE_VALUES = (1, 25)
MIN_VARYING = 0.1


@dataclass(frozen=True)
class Measurements:
    """What was measured of one box. Whatever could not be measured is NaN."""

    duration_s: float = math.nan
    low_hz: float = math.nan
    high_hz: float = math.nan
    peak_hz: float = math.nan
    centre_hz: float = math.nan
    bandwidth_90_hz: float = math.nan
    duration_90_s: float = math.nan
    slope_hz_per_s: float = math.nan
    snr_db: float = math.nan


MEASUREMENT_NAMES = tuple(field.name for field in fields(Measurements))


def noise_margin_s(duration_s: float) -> float:
    """Return how much audio `measure` uses on each side of a box of this length."""
    return min(max(MARGIN_DURATIONS * duration_s, MARGIN_LIMITS_S[0]), MARGIN_LIMITS_S[1])


def measuring_rate_hz(rate_hz: int, high_hz: float) -> int:
    """Return a rate that holds a box's band, and is far lower than the audio's if one is."""
    if not 0 < RATE_OVER_HIGH * high_hz < rate_hz / 2:
        return rate_hz
    return math.ceil(RATE_OVER_HIGH * high_hz / 100) * 100


def measure(
    samples: Floats, rate_hz: int, start_s: float, end_s: float, low_hz: float, high_hz: float
) -> Measurements:
    """Measure a box whose times count from the first of these (samples,).

    The noise is taken from the samples around the box. NaN for a limit of the band means the
    audio's own.
    """
    duration_s = end_s - start_s
    box = Measurements(duration_s, low_hz, high_hz)
    low_hz = low_hz if low_hz > 0 else 0.0
    high_hz = high_hz if high_hz < rate_hz / 2 else rate_hz / 2
    overhang_s = max(0, -start_s) + max(0, end_s - len(samples) / rate_hz)
    if not (duration_s > 0 and low_hz < high_hz and overhang_s <= MAX_OVERHANG * duration_s):
        return box
    inside = samples[max(0, round(start_s * rate_hz)) : round(end_s * rate_hz)]
    if len(inside) < MIN_WINDOW_SAMPLES or not 0 < np.ptp(inside) < np.inf:
        return box

    margin_s = noise_margin_s(duration_s)
    first = max(0, round((start_s - margin_s) * rate_hz))
    samples = np.nan_to_num(
        samples[first : round((end_s + margin_s) * rate_hz)], posinf=0, neginf=0
    )
    start_s -= first / rate_hz
    end_s -= first / rate_hz
    varies = samples[1:] != samples[:-1]
    lower_rate_hz = measuring_rate_hz(rate_hz, high_hz)
    samples = resample(samples - inside.mean(), rate_hz, lower_rate_hz)
    frames = _BoxFrames.suiting(lower_rate_hz, duration_s, low_hz, high_hz)
    first = max(0, round(start_s * lower_rate_hz))
    last = min(len(samples), round(end_s * lower_rate_hz))
    if last - first < frames.hop:
        return box

    by_frame, by_bin, peak_hz = _energy_in_box(frames, samples, first, last)
    if not by_frame.sum() > 0:
        return box
    low_5_hz, centre_hz, high_95_hz = _quantiles(by_bin, frames.edges_hz, [0.05, 0.5, 0.95])
    time_5_s, time_95_s = _quantiles(
        by_frame, np.arange(len(by_frame) + 1) * frames.hop / lower_rate_hz, [0.05, 0.95]
    )
    noise = _noise_power(frames, samples, varies, first, last)
    excess = by_frame.mean() / noise - 1
    track = pitch_track(samples, lower_rate_hz, start_s, end_s, low_hz, high_hz)
    return replace(
        box,
        peak_hz=peak_hz,
        centre_hz=centre_hz,
        bandwidth_90_hz=high_95_hz - low_5_hz,
        duration_90_s=time_95_s - time_5_s,
        slope_hz_per_s=_mean_slope(track) if track else math.nan,
        snr_db=10 * math.log10(excess) if excess > 0 else math.nan,
    )


@dataclass(frozen=True, eq=False)
class _BoxFrames:
    """A spectrogram's settings, and the bins of it that lie in a box's band."""

    window: Floats  # with zeros after it, which space the bins closely
    length: int  # of the window without them
    hop: int
    bins: slice
    bins_hz: Floats  # (bins,)
    edges_hz: Floats  # (bins + 1,), from the band's low limit to its high one
    weights: Floats  # (bins,): the share of each that is in the band
    rate_hz: int

    @classmethod
    def suiting(
        cls, rate_hz: int, duration_s: float, low_hz: float, high_hz: float
    ) -> "_BoxFrames":
        window_s = min(duration_s, WINDOW_FACTOR * math.sqrt(duration_s / (high_hz - low_hz)))
        hop = max(MIN_WINDOW_SAMPLES, round(window_s * rate_hz)) // HOPS_IN_WINDOW
        length = hop * HOPS_IN_WINDOW
        wanted = min(max(length, MIN_BINS * rate_hz / (high_hz - low_hz)), 16 * length)
        window = np.zeros(2 ** math.ceil(math.log2(wanted)), np.float32)
        window[:length] = np.hanning(length + 1)[:-1]
        step_hz = rate_hz / len(window)
        first = math.floor(low_hz / step_hz + 0.5)
        last = math.ceil(high_hz / step_hz + 0.5)
        edges_hz = np.clip((np.arange(first, last + 1) - 0.5) * step_hz, low_hz, high_hz)
        bins_hz = np.clip(np.arange(first, last) * step_hz, low_hz, high_hz)
        weights = (np.diff(edges_hz) / step_hz).astype(np.float32)
        return cls(window, length, hop, slice(first, last), bins_hz, edges_hz, weights, rate_hz)

    def powers(self, samples: Floats) -> Iterator[Floats]:
        """Yield the (frames, bins) power of every whole frame, in blocks that keep memory flat."""
        count = (len(samples) - self.length) // self.hop + 1
        padded = np.pad(samples, (0, len(self.window) - self.length))
        step = max(1, BLOCK_CELLS // len(self.window))
        for first in range(0, count, step):
            last = min(first + step, count)
            block = padded[first * self.hop : (last - 1) * self.hop + len(self.window)]
            spectra = magnitudes(block, self.window, self.hop, self.bins.stop)
            yield np.square(spectra[:, self.bins], dtype=np.float64)


def _energy_in_box(
    frames: _BoxFrames, samples: Floats, first: int, last: int
) -> tuple[Floats, Floats, float]:
    """Return the energy in each frame and in each bin, and the frequency of the strongest cell."""
    count = round((last - first) / frames.hop)
    length = (count - 1) * frames.hop + frames.length
    begin = (first + last - length) // 2
    # Mirroring, unlike zeros, adds no click where a box reaches the audio's end.
    missing = (max(0, -begin), max(0, begin + length - len(samples)))
    inside = np.pad(samples[max(0, begin) : begin + length], missing, mode="reflect")
    by_frame = []
    by_bin = np.zeros(len(frames.weights))
    strongest = np.zeros(len(frames.weights))
    for power in frames.powers(inside):
        by_frame.append(power @ frames.weights)
        by_bin += power.sum(axis=0) * frames.weights
        strongest = np.maximum(strongest, power.max(axis=0))
    return np.concatenate(by_frame), by_bin, float(frames.bins_hz[strongest.argmax()])


def _mean_slope(track: PitchTrack) -> float:
    first_hz, last_hz = track.ends_hz
    return (last_hz - first_hz) / float(track.times_s[-1] - track.times_s[0])


def _quantiles(energy: Floats, edges: Floats, shares: list[float]) -> list[float]:
    """Return the places below which these shares of the energy lie."""
    below = np.append([0], np.cumsum(energy))
    return [float(place) for place in np.interp(np.multiply(shares, below[-1]), below, edges)]


def _noise_power(frames: _BoxFrames, samples: Floats, varies: Mask, first: int, last: int) -> float:
    """Return the mean power of a frame beside the box, leaving out whatever stands out of it.

    `varies` says which samples, at any rate, differ from the one before.
    """
    piece = max(1, round((last - first) / NOISE_PIECES_IN_BOX / frames.hop))
    step = piece * frames.hop
    varied = np.append(0, np.cumsum(varies))
    found = []
    for begin, end in ((0, first), (last, len(samples))):
        powers = [one @ frames.weights for one in frames.powers(samples[begin:end])]
        by_frame = np.concatenate([np.zeros(0), *powers])
        count = len(by_frame) // piece
        means = by_frame[: count * piece].reshape(count, piece).mean(axis=1)
        # Digital silence is a fault of the recorder, and says nothing about the sea.
        edges = (begin + np.arange(count + 1) * step) * len(varies) // len(samples)
        found.append(means[np.diff(varied[edges]) > MIN_VARYING * np.diff(edges)])
    levels = np.concatenate(found)
    if len(levels) < MIN_NOISE_PIECES:
        return math.nan
    # Noise varies more from piece to piece the fewer independent values a piece has. Sea noise is
    # not white, so it has about half as many as its length and band allow.
    values = np.ptp(frames.edges_hz) * (step + frames.length / 2) / frames.rate_hz / 2
    quiet, loud = gammaincinv(np.clip(values, *NOISE_VALUES), [QUIET_SHARE, 0.99])
    is_noise = levels <= np.quantile(levels, QUIET_SHARE) * loud / quiet
    return float(levels[is_noise].mean()) or math.nan
