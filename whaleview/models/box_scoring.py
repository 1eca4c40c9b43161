"""Scoring clips with a `BoxScorer`, which takes a box of any length among its surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.reading import Sound
from whaleview.base.arrays import Floats, Ints
from whaleview.base.parallel import blocks
from whaleview.models.card import Card
from whaleview.models.clip_audio import ClipAudio, box_context_s, centred, filled, predict_by_length
from whaleview.models.long_clips import chances_penalty
from whaleview.models.scorer import BoxScorer, Frames, Prediction

BLOCK_SAMPLES = 2**19


@dataclass(frozen=True, eq=False)
class BoxScoring:
    """A box gets the score of the best call in it, as a scan would give it. Nothing is repeated.

    Times in the results count from the clip's start.
    """

    scorer: BoxScorer
    card: Card
    rate_hz: int

    @property
    def context_s(self) -> float:
        """The most audio that is read on each side of a box."""
        return box_context_s(self.scorer.context_s, self.scorer.grain, self.rate_hz)

    def block_clips(self, length: int) -> int:
        """Return how many clips of this length to score at once."""
        return BLOCK_SAMPLES // length

    def audio_of(self, sound: Sound) -> ClipAudio:
        return ClipAudio.in_context(sound, self.rate_hz, self.scorer.context_s, self.scorer.grain)

    def predict(self, clips: Sequence[ClipAudio]) -> Prediction:
        lengths = [len(clip.samples) for clip in clips]
        boxes_s = self._boxes_s(clips)

        def predict_group(indices: list[int]) -> list[Prediction]:
            return [
                self.scorer.predict_boxes(
                    np.stack([clips[index].samples for index in indices[block]]),
                    boxes_s[indices[block]],
                )
                for block in blocks(len(indices), self.block_clips(lengths[indices[0]]))
            ]

        return self._for_clips(predict_by_length(lengths, predict_group), clips)

    def explain(self, clip: ClipAudio) -> tuple[Prediction, Frames, tuple[float, float]]:
        """Return the prediction, the frames, and the times of the box."""
        (box_s,) = self._boxes_s([clip])
        prediction, frames = self.scorer.explain_box(clip.samples, box_s)
        start_s, end_s = (box_s + clip.start_s).tolist()
        frames = replace(frames, times_s=frames.times_s + clip.start_s)
        return self._for_clips(prediction, [clip]), frames, (start_s, end_s)

    def window(self, clip: ClipAudio) -> Floats:
        """Return a window of the card's length around the call, for views that compare clips."""
        return self.window_around(clip, self.predict([clip]).bounds_s[0])[0]

    def window_around(self, clip: ClipAudio, bounds_s: Floats) -> tuple[Floats, float]:
        """Return the window centred on a call, or on the box if that is NaN, and when it starts."""
        length = round(self.card.window_s * self.rate_hz)
        twice_middle = clip.first + clip.last
        if np.isfinite(bounds_s).all():
            twice_middle = round(float(np.sum(bounds_s - clip.start_s)) * self.rate_hz)
        part = centred(twice_middle, length, len(clip.samples))
        window = filled(clip.samples[None, part], length)[0]
        return window, clip.start_s + part.start / self.rate_hz

    def path(self, clip: ClipAudio) -> Ints:
        """Return the positive model's path through the whole box."""
        return self.explain(clip)[1].lanes[0].path

    def _boxes_s(self, clips: Sequence[ClipAudio]) -> Floats:
        return np.asarray(np.array([(clip.first, clip.last) for clip in clips]) / self.rate_hz)

    def _for_clips(self, prediction: Prediction, clips: Sequence[ClipAudio]) -> Prediction:
        """Allow for a long box's many chances, and count times from each clip's start."""
        durations_s = np.diff(self._boxes_s(clips))[:, 0].tolist()
        penalties = [chances_penalty(self.card, duration_s) for duration_s in durations_s]
        starts_s = np.array([clip.start_s for clip in clips])[:, None]
        return replace(
            prediction,
            scores=prediction.scores - np.array(penalties),
            bounds_s=prediction.bounds_s + starts_s,
        )
