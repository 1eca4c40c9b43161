"""Clips cut to a model's window, with their paths, for the views that set clips side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.audio.reading import Sound
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.models.box_scoring import BoxScoring
from whaleview.models.call_path import BACKGROUND_STATE, assumes_call, path_threshold
from whaleview.models.classifier import Classifier
from whaleview.models.clip_audio import ClipAudio
from whaleview.models.scorer import Frames


@dataclass(frozen=True, eq=False)
class ModelWindows:
    """The window of each clip that gives its score."""

    model: Classifier
    samples: Floats  # (clips, window_samples), at the model's rate
    lengths: Ints  # a short clip's own samples, after which it is repeated; no view may show that

    def paths(self, threshold: float | None = None) -> Ints:
        """Return (clips, frames) states, as `Classifier.paths` does."""
        model = self.model
        paths = model.paths(self.samples, threshold)
        short = np.flatnonzero(self.lengths < model.window_samples)
        if len(short) and assumes_call(model.scorer):
            frames = model.scorer.frames(self.samples[0])
            for index in short.tolist():
                paths[index] = _within_clip(
                    paths[index], frames, self.lengths[index] / model.rate_hz
                )
        return paths

    def is_own(self, times_s: Floats) -> Mask:
        """Return which of these evenly spaced frames are no repeat, shaped (clips, frames)."""
        half_hop_s = (times_s[-1] - times_s[0]) / max(1, len(times_s) - 1) / 2
        ends = np.round((times_s + half_hop_s) * self.model.rate_hz)
        is_own = (ends <= self.lengths[:, None]) | (self.lengths == self.samples.shape[1])[:, None]
        is_own[:, 0] = True
        return np.asarray(is_own)


@dataclass(frozen=True, eq=False)
class _BoxWindows(ModelWindows):
    """A window alone has too little noise to measure, so the paths come from the boxes."""

    clips: Sequence[ClipAudio]
    starts_s: Sequence[float]  # of the windows, from their clips' starts
    probabilities: Floats

    def paths(self, threshold: float | None = None) -> Ints:
        model = self.model
        times_s = model.scorer.frames(self.samples[0]).times_s
        paths = np.full((len(self.clips), len(times_s)), BACKGROUND_STATE)
        least = path_threshold(model.card, threshold) if assumes_call(model.scorer) else 0.0
        for index in np.flatnonzero(self.probabilities >= least).tolist():
            _, frames, _ = model.scoring.explain(self.clips[index])
            wanted_s = self.starts_s[index] + times_s
            nearest = np.round((wanted_s - frames.times_s[0]) / frames.hop_s).astype(int)
            is_inside = (nearest >= 0) & (nearest < len(frames.times_s))
            paths[index, is_inside] = frames.lanes[0].path[nearest[is_inside]]
        return paths


def model_windows(model: Classifier, sounds: Sequence[Sound]) -> ModelWindows:
    """Cut one or more clips that the model can score."""
    scoring = model.scoring
    clips = [scoring.audio_of(sound) for sound in sounds]
    lengths = np.minimum([len(clip.samples) for clip in clips], model.window_samples)
    if not isinstance(scoring, BoxScoring):
        return ModelWindows(model, np.stack([scoring.window(clip) for clip in clips]), lengths)
    prediction = scoring.predict(clips)
    windows, starts_s = zip(*map(scoring.window_around, clips, prediction.bounds_s), strict=True)
    probabilities = model.probability(prediction.scores)
    return _BoxWindows(model, np.stack(windows), lengths, clips, starts_s, probabilities)


def _within_clip(path: Ints, frames: Frames, duration_s: float) -> Ints:
    """Move a call that the path has in a repeat of the clip to its place in the clip itself."""
    in_call = np.flatnonzero(~np.isin(path, frames.lanes[0].background))
    if not len(in_call):
        return path
    shift = round(frames.times_s[in_call].mean() // duration_s * duration_s / frames.hop_s)
    moved = np.pad(path[shift:], (0, shift), "edge")
    return np.where(frames.times_s <= duration_s, moved, BACKGROUND_STATE)
