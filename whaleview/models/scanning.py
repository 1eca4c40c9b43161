"""Finding calls in continuous audio.

Every step looks only a bounded distance either way, so with `MARGIN_S` of audio on each side a
block gives the same calls as the whole recording would.
"""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Array, Floats, Ints, sigmoid
from whaleview.base.parallel import blocks
from whaleview.models.card import Card
from whaleview.models.classifier import Classifier, filled
from whaleview.models.contour import call_frequencies
from whaleview.models.scorer import Prediction
from whaleview.models.song import song_around

MARGIN_S = 32
STEPS_PER_WINDOW = 4
# These put the other cues on the scale of the scores, so that one prior suits them all.
SONG_SCALE, RISE_SCALE = 10, 1 / 40
FULL_RISE_HZ = 140
# Without recordings to calibrate on, calls are taken to be this much rarer (in log odds) than
# they were among the training clips.
RARITY = 3.0
FAINTEST_LOGIT = -2.5
SHARED = 0.35


@runtime_checkable
class Convolutional(Protocol):
    """A scorer whose overlapping windows can share their work."""

    def grain_samples(self, window: int) -> int:
        """Audio that starts a multiple of this later gives the same results."""

    def predict_along(self, samples: Floats, window: int) -> tuple[Ints, Prediction]:
        """The first sample of each window, and what was heard in it."""


@dataclass(frozen=True, eq=False)
class Candidates:
    bounds_s: Floats  # (candidates, 2)
    scores: Floats
    cues: Floats  # (candidates, 4): the score as a clip and in context, the song, the rise in pitch
    hertz: Floats  # (candidates, 2): where the sweep starts and ends

    def take(self, chosen: Array) -> "Candidates":
        return Candidates(
            self.bounds_s[chosen], self.scores[chosen], self.cues[chosen], self.hertz[chosen]
        )


def find_candidates(model: Classifier, samples: Floats) -> Candidates:
    """From audio at the model's rate, one candidate for each sound that is at all like a call."""
    window, duration_s = model.window_samples, len(samples) / model.rate_hz
    samples = filled(samples[None], window)[0]
    if isinstance(model.scorer, Convolutional):
        starts, prediction = model.scorer.predict_along(samples, window)
    else:
        last = len(samples) - window
        starts = np.append(np.arange(0, last, window // STEPS_PER_WINDOW), last)
        prediction = _predict_at(model, samples, starts)
    bounds_s = np.where(
        np.isnan(prediction.bounds_s), [0, model.card.window_s], prediction.bounds_s
    )
    bounds_s = np.minimum(bounds_s + starts[:, None] / model.rate_hz, duration_s)
    is_peak = _peaks(prediction.scores, bounds_s) & (
        model.card.logit(prediction.scores) > FAINTEST_LOGIT
    )
    is_peak &= bounds_s[:, 0] < duration_s
    bounds_s, scores = bounds_s[is_peak], prediction.scores[is_peak]
    # Each candidate is heard again as a clip centred on it, which is how a reviewer will meet it.
    centred = np.round(bounds_s.mean(axis=1) * model.rate_hz - window / 2).astype(int)
    centred = np.clip(centred, 0, len(samples) - window)
    again = _predict_at(model, samples, centred).scores
    clips = sliding_window_view(samples, window)[centred]
    hertz = call_frequencies(clips, bounds_s - centred[:, None] / model.rate_hz, model.rate_hz)
    song = SONG_SCALE * song_around(samples, centred + window // 2, model.rate_hz)
    rise = np.clip(hertz[:, 1] - hertz[:, 0], 0, FULL_RISE_HZ) * RISE_SCALE
    return Candidates(bounds_s, again, np.stack([again, scores, song, rise], axis=1), hertz)


def grain_and_margin(model: Classifier) -> tuple[int, int]:
    """Blocks must start at multiples of the first, and have the second, in samples, on each
    side."""
    grain = model.window_samples // STEPS_PER_WINDOW
    if isinstance(model.scorer, Convolutional):
        grain = model.scorer.grain_samples(model.window_samples)
    margin = max(MARGIN_S * model.rate_hz, 3 * model.window_samples)
    return grain, -(-margin // grain) * grain


def scan_probability(card: Card, cues: Floats) -> Floats:
    weights = np.array(card.scan_weights)
    if len(weights) != cues.shape[1] + 1:
        return sigmoid(card.logit(cues[:, 0]) - RARITY)
    return sigmoid(cues @ weights[:-1] + weights[-1])


def _predict_at(model: Classifier, samples: Floats, starts: Ints) -> Prediction:
    windows = sliding_window_view(samples, model.window_samples)
    parts = blocks(len(starts), 128) or [slice(0)]
    return Prediction.join([model.predict(windows[starts[part]], model.rate_hz) for part in parts])


def _peaks(scores: Floats, bounds_s: Floats) -> Array:
    """The windows whose call is not found with a higher score by an overlapping window."""
    is_peak = np.ones(len(scores), bool)
    for gap in range(1, STEPS_PER_WINDOW + 2):
        early, late = bounds_s[:-gap], bounds_s[gap:]
        shared_s = np.minimum(early[:, 1], late[:, 1]) - np.maximum(early[:, 0], late[:, 0])
        same = shared_s > SHARED * np.minimum(np.diff(early)[:, 0], np.diff(late)[:, 0])
        is_peak[gap:] &= ~(same & (scores[:-gap] >= scores[gap:]))
        is_peak[:-gap] &= ~(same & (scores[:-gap] < scores[gap:]))
    return is_peak
