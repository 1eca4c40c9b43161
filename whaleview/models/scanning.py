"""Finding calls in continuous audio.

Every step looks only a bounded distance either way. With `MARGIN_S` of audio on each side, a block
therefore gives the same calls as the whole recording would.
"""

import math
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Array, Floats, Ints, Mask, sigmoid
from whaleview.base.parallel import blocks
from whaleview.dsp.pitch import pitch_track
from whaleview.models.card import Card
from whaleview.models.classifier import Classifier
from whaleview.models.clip_audio import filled
from whaleview.models.cues import (
    CLIP_CUE,
    CONTEXT_CUES,
    FAINTEST_LOGIT,
    best_context,
    bounds_or_window,
    context_cues,
    has_cue_weights,
    length_cue,
    second_opinion_cue,
)
from whaleview.models.other_sounds import reach_s
from whaleview.models.reprs import short_repr
from whaleview.models.scorer import BoxScorer, Frames, Prediction

MARGIN_S = 32
STEPS_PER_WINDOW = 4
# Windows are copied out of the recording about this many samples at a time.
BLOCK_SAMPLES = 2**19
# Without recordings to calibrate on, calls are taken to be this much rarer, in log odds, than
# they were among the training clips.
RARITY = 3.0
# Two windows have found the same call if their bounds share more than this much of the shorter.
SAME_CALL_OVERLAP = 0.35


@runtime_checkable
class Convolutional(Protocol):
    """A scorer whose overlapping windows can share their work."""

    def grain_samples(self, window_samples: int) -> int:
        """Return the step by which the audio's start can move without changing the results."""

    def predict_along(self, samples: Floats, window_samples: int) -> tuple[Ints, Prediction]:
        """Return the first sample of each window of a recording, and the windows' results."""

    def second_logits(self, samples: Floats, bounds_s: Floats) -> Floats | None:
        """Return another method's log odds for (candidates, 2) bounds, if it has such a method."""

    def explain_each(self, windows: Floats) -> tuple[Prediction, list[Frames]]:
        """Score (windows, samples) audio, and analyse it frame by frame."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """The sounds in a recording that may be calls."""

    bounds_s: Floats  # (candidates, 2): start and end
    scores: Floats  # (candidates,): each scored as a clip
    cues: Floats  # (candidates, cues): see `cues`

    __repr__ = short_repr

    def take(self, chosen: Array) -> "Candidates":
        """Select candidates by their indices or by a mask."""
        return Candidates(self.bounds_s[chosen], self.scores[chosen], self.cues[chosen])


def find_candidates(model: Classifier, samples: Floats, min_probability: float = 0.0) -> Candidates:
    """Find one candidate for each sound that is at all like a call, in audio at the model's rate.

    To save time, some of those that cannot reach `min_probability` are left out.
    """
    if isinstance(model.scorer, BoxScorer):
        found = model.scorer.search(samples)
        return Candidates(found.bounds_s, found.scores, cues=found.scores[:, None])
    window_samples = model.window_samples
    rate_hz = model.rate_hz
    duration_s = len(samples) / rate_hz
    samples = filled(samples[None], window_samples)[0]
    starts, prediction = _predict_along(model, samples)

    window_s = model.card.window_s
    bounds_s = bounds_or_window(prediction.bounds_s, window_s)
    lengths = length_cue(bounds_s, window_s)
    bounds_s = np.minimum(bounds_s + starts[:, None] / rate_hz, duration_s)
    is_candidate = _peaks(prediction.scores, bounds_s)
    is_candidate &= model.card.logit(prediction.scores) > FAINTEST_LOGIT
    is_candidate &= bounds_s[:, 0] < duration_s
    bounds_s = bounds_s[is_candidate]
    along_scores = prediction.scores[is_candidate]

    # Each candidate is scored again as a clip centred on it, which is what a reviewer will see.
    clip_starts = np.round(bounds_s.mean(axis=1) * rate_hz - window_samples / 2).astype(int)
    clip_starts = np.clip(clip_starts, 0, len(samples) - window_samples)
    clip_scores = _predict_at(model, samples, clip_starts).scores
    second = None
    if isinstance(model.scorer, Convolutional):
        second = model.scorer.second_logits(samples, bounds_s)
    opinion = second_opinion_cue(model.card.logit(clip_scores), second)
    context = np.tile(best_context(model.card), (len(bounds_s), 1))
    cues = np.column_stack([clip_scores, along_scores, lengths[is_candidate], opinion, context])
    may_pass = scan_probability(model.card, cues) >= min_probability
    logits = model.card.logit(along_scores)
    cues[may_pass, CONTEXT_CUES] = context_cues(
        samples, model.scorer.front_end, window_s, bounds_s, logits, may_pass
    )
    return Candidates(bounds_s=bounds_s, scores=clip_scores, cues=cues).take(may_pass)


def call_bands_hz(model: Classifier, samples: Floats, bounds_s: Floats) -> Floats:
    """Return the (calls, 2) lowest and highest pitch of calls in audio at the model's rate.

    A call with no pitch track gets the model's whole band, which is all that is known of it.
    """
    if isinstance(model.scorer, BoxScorer):
        # These boxes may be learnt from, and one partial's track would narrow the next model.
        return np.tile(model.scorer.call_band_hz, (len(bounds_s), 1))
    bands_hz = np.tile(np.array(model.band_hz, float), (len(bounds_s), 1))
    for band_hz, (start_s, end_s) in zip(bands_hz, bounds_s.tolist(), strict=True):
        track = pitch_track(samples, model.rate_hz, start_s, end_s, *band_hz, is_estimate=True)
        if track:
            band_hz[:] = track.hertz.min(), track.hertz.max()
    return bands_hz


def grain_and_margin(model: Classifier) -> tuple[int, int]:
    """Return two numbers of samples: the grain and the margin.

    A block of a recording must start at a multiple of the grain, and have the margin on each side.
    """
    window_s = model.card.window_s
    margin = math.ceil(max(MARGIN_S, reach_s(window_s) + 3 * window_s) * model.rate_hz)
    if isinstance(model.scorer, BoxScorer):
        grain = model.scorer.grain
        margin = max(margin, math.ceil(2 * model.scorer.context_s * model.rate_hz))
    elif isinstance(model.scorer, Convolutional):
        grain = model.scorer.grain_samples(model.window_samples)
    else:
        grain = model.window_samples // STEPS_PER_WINDOW
    return grain, math.ceil(margin / grain) * grain


def scan_probability(card: Card, cues: Floats) -> Floats:
    """Convert (candidates, cues) values to the probability that each candidate is a call."""
    if cues.shape[1] == 1:  # a `BoxScorer`'s one cue is the score that the box has as a clip
        slope, intercept = card.scan_weights or (card.slope, card.intercept)
        return sigmoid(slope * cues[:, 0] + intercept)
    if not has_cue_weights(card):
        return sigmoid(card.logit(cues[:, CLIP_CUE]) - RARITY)
    weights = np.array(card.scan_weights)
    return sigmoid(cues @ weights[:-1] + weights[-1])


def _predict_along(model: Classifier, samples: Floats) -> tuple[Ints, Prediction]:
    """Score overlapping windows along a recording. Return their first samples and results."""
    if isinstance(model.scorer, Convolutional):
        return model.scorer.predict_along(samples, model.window_samples)
    last = len(samples) - model.window_samples
    starts = np.append(np.arange(0, last, model.window_samples // STEPS_PER_WINDOW), last)
    return starts, _predict_at(model, samples, starts)


def _predict_at(model: Classifier, samples: Floats, starts: Ints) -> Prediction:
    """Score the windows that begin at these samples."""
    windows = sliding_window_view(samples, model.window_samples)
    # With no windows, one empty block still gives arrays of the right shapes.
    parts = blocks(len(starts), BLOCK_SAMPLES // model.window_samples) or [slice(0)]
    return Prediction.join(
        [model.predict_clips(windows[starts[part]], model.rate_hz) for part in parts]
    )


def _peaks(scores: Floats, bounds_s: Floats) -> Mask:
    """Mark the windows whose call no overlapping window finds with a higher score."""
    is_peak = np.ones(len(scores), bool)
    durations_s = bounds_s[:, 1] - bounds_s[:, 0]
    for gap in range(1, STEPS_PER_WINDOW + 2):
        early = bounds_s[:-gap]
        late = bounds_s[gap:]
        overlap_s = np.minimum(early[:, 1], late[:, 1]) - np.maximum(early[:, 0], late[:, 0])
        shorter_s = np.minimum(durations_s[:-gap], durations_s[gap:])
        is_same_call = overlap_s > SAME_CALL_OVERLAP * shorter_s
        is_peak[gap:] &= ~(is_same_call & (scores[:-gap] >= scores[gap:]))
        is_peak[:-gap] &= ~(is_same_call & (scores[:-gap] < scores[gap:]))
    return is_peak
