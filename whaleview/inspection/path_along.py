"""A model's path and evidence along a recording, and its account of any one selection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.parallel import blocks
from whaleview.base.progress import Progress
from whaleview.dsp.measurements import measuring_rate_hz
from whaleview.dsp.pitch import PitchTrack, pitch_track
from whaleview.inspection.site_audio import SiteAudio, SiteExcerpt
from whaleview.models.box_scoring import BoxScoring
from whaleview.models.call_path import BACKGROUND_STATE, assumes_call, path_threshold, weighed
from whaleview.models.classifier import Classifier
from whaleview.models.clip_audio import ClipAudio, filled
from whaleview.models.scanning import (
    Convolutional,
    find_candidates,
    grain_and_margin,
    scan_probability,
)
from whaleview.models.scorer import Frames, Lane

# With more of the model's windows than this on a page, a state would be thinner than a pixel.
MAX_WINDOWS = 160
SAME_PITCH_SHARE = 0.1
BATCH_WINDOWS = 20
# Evidence is weighed by the probability of a call, so below this it is too small to see.
FAINTEST_DRAWN = 0.01
STAGE = "Decoding the path"


@dataclass(frozen=True, eq=False)
class Candidate:
    """A sound that is at all like a call. A scan reports it if its probability is high enough."""

    start_s: float
    end_s: float
    probability: float  # as a scan gives it
    frames: Frames  # of the window that is centred on it
    pitch: PitchTrack | None  # only if a scan would report it


@dataclass(frozen=True, eq=False)
class PathAlong:
    """One channel's frames, in order of time."""

    times_s: Floats
    hop_s: float
    states: Ints
    evidence: Floats
    is_faint: Mask  # the frames of sounds that a scan would not report
    lane: Lane  # of any one window, for what the states mean
    candidates: Sequence[Candidate]

    def has_track_like(self, other: PitchTrack | None) -> bool:
        """Return whether a candidate's track passes through the middle of another."""
        if other is None:
            return False
        middle = len(other.times_s) // 2
        return any(
            abs(one.pitch.at(other.times_s[middle]) / other.hertz[middle] - 1) < SAME_PITCH_SHARE
            for one in self.candidates
            if one.pitch
        )

    @classmethod
    def of_window(cls, frames: Frames) -> "PathAlong":
        lane = frames.lanes[0]
        is_faint = np.zeros(len(lane.path), bool)
        return cls(frames.times_s, frames.hop_s, lane.path, frames.evidence, is_faint, lane, ())


@dataclass(frozen=True, eq=False)
class SpanScore:
    """What a model makes of a span as a clip. The frames are those of its best window."""

    score: float
    probability: float
    frames: Frames
    window_s: tuple[float, float]


def path_along(
    audio: SiteAudio,
    channel: int,
    start_s: float,
    end_s: float,
    model: Classifier,
    progress: Progress,
    has_pitch: bool = True,
) -> PathAlong | None:
    """Decode a span, window by window. Each candidate has a window of its own, centred on it."""
    window_s = model.card.window_s
    candidates: list[Candidate] = []
    tiles: list[Frames] = []
    for excerpt in _read_as_a_scan_does(audio, channel, start_s, end_s, model):
        if len(excerpt.samples) < model.window_samples / 2:
            continue
        progress(STAGE, 0.0)
        found = find_candidates(model, excerpt.samples)
        bounds_s = excerpt.start_s + found.bounds_s
        is_shown = (bounds_s[:, 0] < end_s) & (bounds_s[:, 1] > start_s)
        bounds_s = bounds_s[is_shown]
        probabilities = scan_probability(model.card, found.cues)[is_shown].tolist()
        # Windows lie on the timeline's own grid, so that scrolling does not change the path.
        first = max(start_s, excerpt.start_s) // window_s
        tile_starts_s = np.arange(first, min(end_s, excerpt.end_s) / window_s) * window_s
        if isinstance(model.scoring, BoxScoring):
            windows = _frames_of_boxes(model, excerpt, bounds_s, probabilities, progress)
            windows += _background_at(model, tile_starts_s)
        else:
            starts_s = np.append(bounds_s.mean(axis=1) - window_s / 2, tile_starts_s)
            is_reported = np.zeros(len(starts_s), bool)
            is_reported[: len(bounds_s)] = np.array(probabilities) >= model.card.scan_threshold
            windows = _frames_at(model, excerpt, starts_s, is_reported, progress)
        tiles += windows[len(bounds_s) :]
        for (first_s, last_s), probability, frames in zip(
            bounds_s.tolist(), probabilities, windows, strict=False
        ):
            progress(STAGE, 0.0)
            pitch = None
            if has_pitch and probability >= model.card.scan_threshold:
                pitch = _pitch_in(excerpt, first_s, last_s, model.band_hz, is_estimate=True)
            candidates.append(Candidate(first_s, last_s, probability, frames, pitch))
    return _merged(tiles, candidates, model.card.scan_threshold) if tiles else None


def score_span(
    audio: SiteAudio, channel: int, start_s: float, end_s: float, model: Classifier
) -> SpanScore | None:
    """Score a span as a clip of it would be scored. Times in the result are the timeline's."""
    if model.context_s:
        excerpts = list(_read_as_a_scan_does(audio, channel, start_s, end_s, model))
    else:
        middle_s = (start_s + end_s) / 2
        reach_s = max(end_s - start_s, model.card.window_s) / 2
        excerpts = _read_for(model, audio, channel, middle_s - reach_s, middle_s + reach_s)
    excerpts = [one for one in excerpts if one.start_s < end_s and one.end_s > start_s]
    excerpt = max(excerpts, key=lambda one: len(one.samples), default=None)
    if excerpt is None or len(excerpt.samples) < model.window_samples / 2:
        return None
    box_s = (start_s - excerpt.start_s, end_s - excerpt.start_s)
    explanation = model.explain(ClipAudio.with_box(excerpt.samples, model.rate_hz, box_s))
    shift_s = excerpt.start_s
    frames = replace(explanation.frames, times_s=explanation.frames.times_s + shift_s)
    first_s, last_s = explanation.window_s
    return SpanScore(
        explanation.score, explanation.probability, frames, (first_s + shift_s, last_s + shift_s)
    )


def pitch_of_span(
    audio: SiteAudio, channel: int, start_s: float, end_s: float, band_hz: tuple[float, float]
) -> PitchTrack | None:
    """Track the strongest tone in a box's own band. Times in the result are the timeline's."""
    reach_s = end_s - start_s
    excerpts, _ = audio.read(
        channel, start_s - reach_s, end_s + reach_s, partial(measuring_rate_hz, high_hz=band_hz[1])
    )
    for excerpt in excerpts:
        if excerpt.start_s <= (start_s + end_s) / 2 < excerpt.end_s:
            return _pitch_in(excerpt, start_s, end_s, band_hz, is_estimate=False)
    return None


def _read_as_a_scan_does(
    audio: SiteAudio, channel: int, start_s: float, end_s: float, model: Classifier
) -> Iterator[SiteExcerpt]:
    """With a scan's margins and on its grid, a faint sound gets the scan's own probability."""
    grain_s, margin_s = (count / model.rate_hz for count in grain_and_margin(model))
    for first_s, last_s in audio.timeline.unbroken_spans_s(start_s, end_s):
        from_s = first_s + max(0.0, (start_s - margin_s - first_s) // grain_s * grain_s)
        until_s = min(last_s, end_s + margin_s)
        yield from _read_for(model, audio, channel, from_s, until_s)


def _read_for(
    model: Classifier, audio: SiteAudio, channel: int, start_s: float, end_s: float
) -> list[SiteExcerpt]:
    """Read at the model's rate, leaving out the files whose own rate is too low for it."""
    excerpts, _ = audio.read(channel, start_s, end_s, lambda _: model.rate_hz)
    return [one for one in excerpts if 2 * one.highest_hz >= model.lowest_rate_hz]


def _pitch_in(
    excerpt: SiteExcerpt,
    start_s: float,
    end_s: float,
    band_hz: tuple[float, float],
    is_estimate: bool,
) -> PitchTrack | None:
    reach_s = end_s - start_s
    first = max(0, round((start_s - reach_s - excerpt.start_s) * excerpt.rate_hz))
    samples = excerpt.samples[first : first + round(3 * reach_s * excerpt.rate_hz)]
    shift_s = excerpt.start_s + first / excerpt.rate_hz
    track = pitch_track(
        samples,
        excerpt.rate_hz,
        start_s - shift_s,
        end_s - shift_s,
        *band_hz,
        is_estimate=is_estimate,
    )
    return track and replace(track, times_s=track.times_s + shift_s)


def _frames_at(
    model: Classifier, excerpt: SiteExcerpt, starts_s: Floats, is_reported: Mask, progress: Progress
) -> list[Frames]:
    """Analyse the windows that start at these times, or the nearest that the excerpt holds.

    A window whose call a scan reports has that call on its path, whatever it scores as a clip.
    """
    samples = filled(excerpt.samples[None], model.window_samples)[0]
    every_window = sliding_window_view(samples, model.window_samples)
    firsts = ((starts_s - excerpt.start_s) * model.rate_hz).round().astype(int)
    firsts = firsts.clip(0, len(every_window) - 1)
    scorer = model.scorer
    analysed: list[Frames] = []
    for part in blocks(len(firsts), BATCH_WINDOWS if isinstance(scorer, Convolutional) else 1):
        progress(STAGE, 0.0)
        windows = every_window[firsts[part]]
        if isinstance(scorer, Convolutional):
            prediction, each = scorer.explain_each(windows)
        else:
            prediction, one = scorer.explain(windows[0])
            each = [one]
        if assumes_call(scorer):
            probabilities = model.probability(prediction.scores)
            has_call = is_reported[part] | (probabilities >= path_threshold(model.card))
            each = list(map(weighed, each, probabilities.tolist(), has_call.tolist()))
        analysed += each
    return [
        replace(frames, times_s=frames.times_s + excerpt.start_s + first / model.rate_hz)
        for frames, first in zip(analysed, firsts.tolist(), strict=True)
    ]


def _frames_of_boxes(
    model: Classifier,
    excerpt: SiteExcerpt,
    bounds_s: Floats,
    probabilities: Sequence[float],
    progress: Progress,
) -> list[Frames]:
    """Analyse a `BoxScorer`'s candidates, each among the audio that its noise is measured in."""
    grain, _ = grain_and_margin(model)
    rate_hz = model.rate_hz
    least = path_threshold(model.card, model.card.scan_threshold)
    # Such a model finds a candidate in every call's length of audio, and most need no decoding.
    analysed = _background_at(model, bounds_s.mean(axis=1) - model.card.window_s / 2)
    for index, probability in enumerate(probabilities):
        if probability < min(least, FAINTEST_DRAWN):
            continue
        progress(STAGE, 0.0)
        box_s = bounds_s[index] - excerpt.start_s
        first = max(0, round((box_s[0] - model.context_s) * rate_hz) // grain * grain)
        samples = excerpt.samples[first : round((box_s[1] + model.context_s) * rate_hz)]
        audio = ClipAudio.with_box(samples, rate_hz, box_s - first / rate_hz)
        _, frames, _ = model.scoring.explain(
            replace(audio, start_s=excerpt.start_s + first / rate_hz)
        )
        analysed[index] = weighed(frames, probability, has_call=probability >= least)
    return analysed


def _background_at(model: Classifier, starts_s: Floats) -> list[Frames]:
    """Return windows that start at these times, with no call and no evidence."""
    silence = model.scorer.frames(np.zeros(model.window_samples, np.float32))
    frames = weighed(silence, probability=0.0, has_call=False)
    return [replace(frames, times_s=frames.times_s + start_s) for start_s in starts_s.tolist()]


def _merged(
    tiles: Sequence[Frames], candidates: Sequence[Candidate], threshold: float
) -> PathAlong:
    background = tiles[0].lanes[0].background
    times_s = np.concatenate([tile.times_s for tile in tiles])
    evidence = np.concatenate([tile.evidence for tile in tiles])
    states = np.concatenate([tile.lanes[0].path for tile in tiles])
    if background:
        # A tile's edge may cut a call, so calls are taken only from the windows centred on them.
        states[:] = BACKGROUND_STATE
    is_faint = np.zeros(len(states), bool)
    for candidate in sorted(candidates, key=lambda one: one.probability):
        frames = candidate.frames
        is_kept = (times_s < candidate.start_s) | (times_s > candidate.end_s)
        is_own = (frames.times_s >= candidate.start_s) & (frames.times_s <= candidate.end_s)
        times_s = np.append(times_s[is_kept], frames.times_s[is_own])
        states = np.append(states[is_kept], frames.lanes[0].path[is_own])
        evidence = np.append(evidence[is_kept], frames.evidence[is_own])
        is_missed = bool(background) and candidate.probability < threshold
        is_faint = np.append(is_faint[is_kept], np.full(is_own.sum(), is_missed))
    order = np.argsort(times_s, kind="stable")
    return PathAlong(
        times_s=times_s[order],
        hop_s=tiles[0].hop_s,
        states=states[order],
        evidence=evidence[order],
        is_faint=is_faint[order],
        lane=tiles[0].lanes[0],
        candidates=candidates,
    )
