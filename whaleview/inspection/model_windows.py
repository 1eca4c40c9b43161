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


@dataclass(frozen=True, eq=False)
class ModelWindows:
    """The window of each clip that gives its score."""

    model: Classifier
    samples: Floats  # (clips, window_samples), at the model's rate

    def paths(self, threshold: float | None = None) -> Ints:
        """Return (clips, frames) states, as `Classifier.paths` does."""
        return self.model.paths(self.samples, threshold)

    def is_heard(self, times_s: Floats) -> Mask:
        """Return which of the windows' frames the model is given, shaped (clips, frames)."""
        return np.ones((len(self.samples), len(times_s)), bool)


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

    def is_heard(self, times_s: Floats) -> Mask:
        # A short clip is repeated to fill its window, but this model hears it only once.
        hop = round((times_s[1] - times_s[0]) * self.model.rate_hz)
        counts = np.array([max(1, len(clip.samples) // hop) for clip in self.clips])
        return np.arange(len(times_s)) < counts[:, None]


def model_windows(model: Classifier, sounds: Sequence[Sound]) -> ModelWindows:
    """Cut one or more clips that the model can score."""
    scoring = model.scoring
    clips = [scoring.audio_of(sound) for sound in sounds]
    if not isinstance(scoring, BoxScoring):
        return ModelWindows(model, np.stack([scoring.window(clip) for clip in clips]))
    prediction = scoring.predict(clips)
    windows, starts_s = zip(*map(scoring.window_around, clips, prediction.bounds_s), strict=True)
    probabilities = model.probability(prediction.scores)
    return _BoxWindows(model, np.stack(windows), clips, starts_s, probabilities)
