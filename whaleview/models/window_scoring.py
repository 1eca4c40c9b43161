"""Scoring clips of any length with a scorer that takes windows of one length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.audio.reading import Sound
from whaleview.base.arrays import Floats, Ints
from whaleview.base.parallel import blocks
from whaleview.models.card import Card
from whaleview.models.clip_audio import ClipAudio, filled, predict_by_length, window_context_s
from whaleview.models.long_clips import best_window, window_starts
from whaleview.models.scorer import Frames, Prediction, Scorer


@dataclass(frozen=True, eq=False)
class WindowScoring:
    """A box gets its best window's score. A shorter one is centred in a window, as in training.

    Times in the results count from the clip's start.
    """

    scorer: Scorer
    card: Card

    @property
    def context_s(self) -> float:
        return window_context_s(self.card.window_s)

    @cached_property
    def rate_hz(self) -> int:
        return self.scorer.front_end.rate_hz

    @cached_property
    def window_samples(self) -> int:
        return round(self.card.window_s * self.rate_hz)

    @cached_property
    def block_windows(self) -> int:
        return self.scorer.block_windows(self.window_samples)

    def block_clips(self, length: int) -> int:
        """Return how many clips of this length to score at once."""
        return self.block_windows // len(window_starts(length, self.window_samples))

    def audio_of(self, sound: Sound) -> ClipAudio:
        return ClipAudio.for_window(sound, self.rate_hz, self.card.window_s)

    def predict(self, clips: Sequence[ClipAudio]) -> Prediction:
        parts = [clip.around_box(self.window_samples) for clip in clips]
        cuts = [clip.samples[part] for clip, part in zip(clips, parts, strict=True)]

        def predict_group(indices: list[int]) -> list[Prediction]:
            return [
                self._best_windows(np.stack([cuts[index] for index in indices[block]]))[0]
                for block in blocks(len(indices), self.block_clips(len(cuts[indices[0]])))
            ]

        prediction = predict_by_length(list(map(len, cuts)), predict_group)
        starts_s = np.array([part.start for part in parts]) / self.rate_hz
        starts_s += [clip.start_s for clip in clips]
        return replace(prediction, bounds_s=prediction.bounds_s + starts_s[:, None])

    def explain(self, clip: ClipAudio) -> tuple[Prediction, Frames, tuple[float, float]]:
        """Return the prediction, and the frames and the times of the window that gave it."""
        part = clip.around_box(self.window_samples)
        cut = clip.samples[None, part]
        if cut.shape[1] <= self.window_samples:
            start = 0
            prediction, frames = self.scorer.explain(filled(cut, self.window_samples)[0])
            prediction = _within_clip(prediction, cut.shape[1] / self.rate_hz)
        else:
            prediction, (start,) = self._best_windows(cut)
            frames = self.scorer.frames(cut[0, start : start + self.window_samples])
        cut_start_s = clip.start_s + part.start / self.rate_hz
        start_s = cut_start_s + float(start / self.rate_hz)
        return (
            replace(prediction, bounds_s=prediction.bounds_s + cut_start_s),
            replace(frames, times_s=frames.times_s + start_s),
            (start_s, start_s + self.card.window_s),
        )

    def window(self, clip: ClipAudio) -> Floats:
        """Return the window that gives the clip its score."""
        cut = clip.samples[None, clip.around_box(self.window_samples)]
        if cut.shape[1] <= self.window_samples:
            return np.asarray(filled(cut, self.window_samples)[0])
        _, (start,) = self._best_windows(cut)
        return cut[0, start : start + self.window_samples]

    def path(self, clip: ClipAudio) -> Ints:
        """Return the positive model's path through the whole box."""
        cut = clip.samples[None, clip.around_box(self.window_samples)]
        return np.asarray(self.scorer.paths(filled(cut, self.window_samples))[0])

    def _best_windows(self, clips: Floats) -> tuple[Prediction, Ints]:
        """Score (clips, samples) at the model's rate. Also return where each best window starts."""
        duration_s = clips.shape[1] / self.rate_hz
        if clips.shape[1] <= self.window_samples:
            prediction = self.scorer.predict(filled(clips, self.window_samples))
            return _within_clip(prediction, duration_s), np.zeros(len(clips), int)

        starts = window_starts(clips.shape[1], self.window_samples)
        every_window = self._predict_windows(clips, starts)
        best = np.empty(len(clips), int)
        scores = np.empty(len(clips))
        for index, clip in enumerate(clips):
            own_windows = every_window.take(slice(index * len(starts), (index + 1) * len(starts)))
            best[index], scores[index] = best_window(
                self.card, clip, self.scorer.front_end, own_windows
            )
        chosen = every_window.take(np.arange(len(clips)) * len(starts) + best)
        bounds_s = chosen.bounds_s + starts[best, None] / self.rate_hz
        prediction = replace(chosen, scores=scores, bounds_s=bounds_s)
        return _within_clip(prediction, duration_s), starts[best]

    def _predict_windows(self, clips: Floats, starts: Ints) -> Prediction:
        """Score the window at each of `starts` in the first clip, then in the second, and so on."""
        windows = sliding_window_view(clips, self.window_samples, axis=1)
        clip_indices = np.repeat(np.arange(len(clips)), len(starts))
        every_start = np.tile(starts, len(clips))
        parts = blocks(len(every_start), self.block_windows)
        return Prediction.join(
            [self.scorer.predict(windows[clip_indices[part], every_start[part]]) for part in parts]
        )


def _within_clip(prediction: Prediction, duration_s: float) -> Prediction:
    """Move call bounds into the clip. In a clip that was repeated, they may lie in a repeat."""
    repeats = prediction.bounds_s.mean(axis=1, keepdims=True) // duration_s
    bounds_s = np.clip(prediction.bounds_s - repeats * duration_s, 0, duration_s)
    return replace(prediction, bounds_s=bounds_s)
