"""Measuring how constantly other sounds come and go around a candidate.

One unit of a song can be mistaken for a call, but the song has another unit every few seconds. A
machine's tone does not come and go, and sounds that the model takes for calls are left out, so
neither a ship nor a bout of calls counts. Lengths follow from the model's window, and frequencies
from its band. What the measure says about a class is learnt in training.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats
from whaleview.dsp.spectra import magnitudes, median_over_time

REACH_WINDOWS = 12.5
MAX_REACH_S = 25
FRAMES_PER_WINDOW = 16
MIN_FRAME_SAMPLES = 16
# A sound must come or go within most spans of this many frames.
SPAN_FRAMES = 24
SPAN_QUANTILE = 0.25
# The contrast of a span, in natural logs of power: in plain noise, and the most beyond that which
# counts. The limit lets a clear call be found in any surroundings.
NOISE_CONTRAST = 0.8
MAX_CONTRAST = 1.5
# Calls are left out with this many frames on each side, for their echoes.
CALL_MARGIN_FRAMES = 2.5
QUIET_QUANTILE = 0.15
BESIDE_BINS = 5


def reach_s(window_s: float) -> float:
    """Return the length of audio that is measured on each side of a candidate."""
    return min(REACH_WINDOWS * window_s, MAX_REACH_S)


def other_sounds(
    samples: Floats,
    rate_hz: int,
    band_hz: tuple[float, float],
    window_s: float,
    bounds_s: Floats,
    calls_s: Floats,
) -> Floats:
    """Measure the surroundings of each of (candidates, 2) bounds, from 0 to `MAX_CONTRAST`.

    The (calls, 2) `calls_s` and the candidate itself are left out.
    """
    frame = 2 ** round(np.log2(max(MIN_FRAME_SAMPLES, window_s * rate_hz / FRAMES_PER_WINDOW)))
    taper = np.hanning(frame).astype(np.float32)
    first_bin, last_bin = (round(hertz * frame / rate_hz) for hertz in band_hz)
    reach = round(reach_s(window_s) * rate_hz)
    contrasts = np.zeros(len(bounds_s))
    for index, own_s in enumerate(bounds_s):
        middle = round(own_s.mean() * rate_hz)
        first = max(0, middle - reach)
        surroundings = samples[first : middle + reach]
        if len(surroundings) < 2 * SPAN_FRAMES * frame:
            continue
        spectra = magnitudes(surroundings, taper, frame, last_bin + 1)[:, first_bin:]
        levels = _tone_levels(spectra)
        # The levels are those of frames 1 onwards, each at its own middle.
        spans = (np.vstack([calls_s, own_s]) * rate_hz - first) / frame - 1.5
        spans = np.ceil(spans + np.array([-CALL_MARGIN_FRAMES, CALL_MARGIN_FRAMES])).astype(int)
        quiet = _quantile(levels, QUIET_QUANTILE)
        for start, end in spans[(spans[:, 1] > 0) & (spans[:, 0] < len(levels))].tolist():
            levels[max(0, start) : end] = quiet
        ranges = np.ptp(sliding_window_view(levels, SPAN_FRAMES), axis=1)
        contrasts[index] = _quantile(ranges, SPAN_QUANTILE)
    return np.clip(contrasts - NOISE_CONTRAST, 0, MAX_CONTRAST)


def _quantile(values: Floats, share: float) -> float:
    """Give the result of np.quantile, which is several times slower on so few values."""
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values)))


def _tone_levels(spectra: Floats) -> Floats:
    """Return how far the strongest bin stands out, over each three of (frames, bins) magnitudes."""
    # The cap keeps the square of a click in digital silence within float32.
    excess = np.minimum(spectra / (median_over_time(spectra) + np.float32(1e-12)), 1e6) ** 2
    excess = (excess[:-2] + excess[1:-1] + excess[2:]) / 3
    # A tone must also exceed the other bins of its frame, and a bin beside it, so that a knock does
    # not count, whatever the colour of the noise.
    padded = np.pad(excess, ((0, 0), (BESIDE_BINS, BESIDE_BINS)), "reflect")
    beside = np.minimum(padded[:, : -2 * BESIDE_BINS], padded[:, 2 * BESIDE_BINS :])
    floors = np.maximum(beside, np.maximum(1, median_over_time(excess.T).T))
    return np.asarray(np.log(np.maximum(1, (excess / floors).max(axis=1))))
