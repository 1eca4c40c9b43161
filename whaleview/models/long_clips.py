"""Scoring a clip that is much longer than the model's window.

The longer a clip is, the more chances its background has to resemble a call, so its best window
overstates the evidence for "a call somewhere in this clip". The score is lowered by the log of the
number of chances. It is lowered further if the context, which a short clip does not have, counts
against the call. Both corrections are in log odds, so they are divided by the calibration's slope.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats, Ints
from whaleview.models.card import Card
from whaleview.models.cues import (
    CONTEXT_CUES,
    FAINTEST_LOGIT,
    bounds_or_window,
    context_cues,
    has_cue_weights,
)
from whaleview.models.scorer import FrontEnd, Prediction

STEPS_PER_WINDOW = 8
# A clip of up to this many windows' length has exactly the score of its best window.
UNCORRECTED_WINDOWS = 2
# Models are calibrated on clips that a detector or a person picked for resembling a call. It takes
# about this many windows of continuous audio to be as misleading as one of those.
WINDOWS_PER_CHANCE = 8


def window_starts(clip_samples: int, window_samples: int) -> Ints:
    """Return the first sample of each overlapping window. The last one ends with the clip."""
    last = max(0, clip_samples - window_samples)
    return np.append(np.arange(0, last, window_samples // STEPS_PER_WINDOW), last)


def chances_penalty(card: Card, duration_s: float) -> float:
    """Return what to take from the best score in a clip this long, for its number of chances."""
    return math.log1p(max(0.0, _extra_chances(duration_s / card.window_s))) / card.slope


def _extra_chances(windows: float) -> float:
    return (windows - UNCORRECTED_WINDOWS) / WINDOWS_PER_CHANCE


def best_window(
    card: Card, samples: Floats, front_end: FrontEnd, windows: Prediction
) -> tuple[int, float]:
    """Choose the window that is the best evidence of a call. Return its index and the clip's score.

    `windows` has the results for the clip's `window_starts`.
    """
    rate_hz = front_end.rate_hz
    window_samples = round(card.window_s * rate_hz)
    extra_chances = _extra_chances(len(samples) / window_samples)
    best = int(windows.scores.argmax())
    best_score = float(windows.scores[best])
    if extra_chances <= 0:
        return best, best_score

    if has_cue_weights(card):
        # The context never raises a score, so that it cannot undo the correction for the length.
        # It is phased in, so that the score does not jump at any length.
        weights = np.minimum(0, card.scan_weights[CONTEXT_CUES]) * min(1.0, extra_chances)
        peaks = _peaks(windows.scores)[1:]
        peaks = np.append(best, peaks[card.logit(windows.scores[peaks]) > FAINTEST_LOGIT])
        starts_s = window_starts(len(samples), window_samples)[peaks, None] / rate_hz
        bounds_s = starts_s + bounds_or_window(windows.bounds_s[peaks], card.window_s)
        logits = card.logit(windows.scores[peaks])
        best_score = -math.inf
        for index, peak in enumerate(peaks.tolist()):
            # None of the remaining windows can win.
            if windows.scores[peak] <= best_score:
                break
            chosen = slice(index, index + 1)
            (context,) = context_cues(samples, front_end, card.window_s, bounds_s, logits, chosen)
            if (score := float(windows.scores[peak] + weights @ context / card.slope)) > best_score:
                best = peak
                best_score = score
    return best, best_score - chances_penalty(card, len(samples) / rate_hz)


def _peaks(scores: Floats) -> Ints:
    """Return the best window of each sound, best first."""
    reach = STEPS_PER_WINDOW // 2
    nearby = sliding_window_view(np.pad(scores, reach, mode="edge"), 2 * reach + 1)
    peaks = np.flatnonzero(scores == nearby.max(axis=1))
    return peaks[np.argsort(-scores[peaks], kind="stable")]
