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
    FAINTEST_LOGIT,
    FULL_RISE_HZ,
    RISE_CUE,
    RISE_SCALE,
    SONG_CUE,
    bounds_or_window,
    has_cue_weights,
    rise_cue,
    song_cue,
)
from whaleview.models.scorer import Prediction

STEPS_PER_WINDOW = 8
# A clip of up to this many windows' length has exactly the score of its best window.
UNCORRECTED_WINDOWS = 2
# Models are calibrated on clips that a detector or a person picked for resembling a call. It takes
# about this many windows of continuous audio to be as misleading as one of those.
WINDOWS_PER_CHANCE = 8
# A rise at the middle of the cue's range counts neither for nor against a call.
NEUTRAL_RISE = FULL_RISE_HZ / 2 * RISE_SCALE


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
    card: Card, samples: Floats, rate_hz: int, windows: Prediction
) -> tuple[int, float]:
    """Choose the window that is the best evidence of a call. Return its index and the clip's score.

    `windows` has the results for the clip's `window_starts`.
    """
    window_samples = round(card.window_s * rate_hz)
    extra_chances = _extra_chances(len(samples) / window_samples)
    best = int(windows.scores.argmax())
    best_score = float(windows.scores[best])
    if extra_chances <= 0:
        return best, best_score

    if has_cue_weights(card):
        # The context is phased in, so that the score does not jump at any length.
        context_weight = min(1.0, extra_chances) / card.slope
        starts = window_starts(len(samples), window_samples)

        def score_in_context(index: int) -> float:
            evidence = _context_evidence(
                card, samples, rate_hz, start=int(starts[index]), bounds_s=windows.bounds_s[index]
            )
            return float(windows.scores[index]) + context_weight * evidence

        best_score = score_in_context(best)
        for rival in _rivals(card, windows.scores):
            # Context never raises a score, so none of the remaining windows can win.
            if windows.scores[rival] <= best_score:
                break
            score = score_in_context(rival)
            if score > best_score:
                best = rival
                best_score = score
    return best, best_score - chances_penalty(card, len(samples) / rate_hz)


def _rivals(card: Card, scores: Floats) -> list[int]:
    """List the best window of each call-like sound other than the strongest, best first."""
    reach = STEPS_PER_WINDOW // 2
    nearby = sliding_window_view(np.pad(scores, reach, mode="edge"), 2 * reach + 1)
    peaks = np.flatnonzero((scores == nearby.max(axis=1)) & (card.logit(scores) > FAINTEST_LOGIT))
    ranked: list[int] = peaks[np.argsort(-scores[peaks], kind="stable")].tolist()
    return ranked[1:]


def _context_evidence(
    card: Card, samples: Floats, rate_hz: int, start: int, bounds_s: Floats
) -> float:
    """Weigh the song around a window and the rise of its call, as a scan does.

    The result is in log odds, and is never above 0: humpbacks make steep upsweeps too, so a large
    rise must not undo the correction for the clip's length.
    """
    window = samples[None, start : start + round(card.window_s * rate_hz)]
    bounds_s = bounds_or_window(bounds_s[None], card.window_s)
    rise = float(rise_cue(window, bounds_s, rate_hz)[0]) - NEUTRAL_RISE
    song = float(song_cue(samples, np.array([start + window.shape[1] // 2]), rate_hz)[0])
    from_song = min(0.0, card.scan_weights[SONG_CUE] * song)
    from_rise = min(0.0, card.scan_weights[RISE_CUE] * rise)
    return from_song + from_rise
