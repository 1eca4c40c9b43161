"""A clip's audio at a model's rate, with the box in it that is to be scored."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.reading import MIN_CLIP_S, Sound
from whaleview.audio.surroundings import with_surroundings
from whaleview.base.arrays import Floats
from whaleview.dsp.resampling import resample
from whaleview.models.scorer import Prediction


@dataclass(frozen=True, eq=False)
class ClipAudio:
    """What is scored is `samples[first:last]`. The rest is the box's surroundings."""

    samples: Floats
    first: int
    last: int
    start_s: float = 0.0  # of the samples, from the clip's start

    @classmethod
    def whole(cls, samples: Floats) -> "ClipAudio":
        """Take all of these samples as the box."""
        return cls(samples, 0, len(samples))

    @classmethod
    def with_box(cls, samples: Floats, rate_hz: int, box_s: Sequence[float]) -> "ClipAudio":
        """Take the part of these samples between two times as the box, and at least one."""
        first, last = (round(time_s * rate_hz) for time_s in box_s)
        first = min(max(0, first), len(samples) - 1)
        return cls(samples, first, min(max(first + 1, last), len(samples)))

    @classmethod
    def of(cls, sound: Sound, rate_hz: int) -> "ClipAudio":
        """Resample a clip as it was read."""
        samples = resample(sound.samples, sound.rate_hz, rate_hz)
        if sound.box_s is None:
            return cls.whole(samples)
        first, last = (round(time_s * sound.rate_hz) for time_s in sound.box_s)
        if last - first >= len(sound.samples):
            return cls.whole(samples)
        return cls.with_box(samples, rate_hz, [time_s - sound.start_s for time_s in sound.box_s])

    @classmethod
    def for_window(cls, sound: Sound, rate_hz: int, window_s: float) -> "ClipAudio":
        """Resample a clip, with enough audio around its box for a window, if there is that much."""
        if sound.box_s is None or not window_context_s(window_s):
            return cls.of(sound, rate_hz)
        # At a file's edge, all that the box lacks must come from its other side.
        wide = with_surroundings(sound, window_s - (sound.box_s[1] - sound.box_s[0]))
        return replace(cls.of(wide, rate_hz), start_s=wide.start_s - sound.start_s)

    @classmethod
    def in_context(cls, sound: Sound, rate_hz: int, context_s: float, grain: int) -> "ClipAudio":
        """Read a box with this much audio on each side, cut on the grain that a scan reads on.

        Where the audio ends on one side, a scan measures the noise further along the other.
        """
        if sound.box_s is None:
            return cls.of(sound, rate_hz)
        start_s, end_s = sound.box_s
        wide = with_surroundings(sound, context_s + grain / rate_hz)
        if min(start_s - wide.start_s, wide.end_s - end_s) < context_s:
            wide = with_surroundings(wide, box_context_s(context_s, grain, rate_hz))
            context_s *= 2
        grain_s = grain / rate_hz
        start_s = math.floor((start_s - context_s) / grain_s) * grain_s
        end_s = math.ceil((end_s + context_s) / grain_s) * grain_s
        cut = wide.between(start_s, end_s)
        return replace(cls.of(cut, rate_hz), start_s=cut.start_s - sound.start_s)

    def around_box(self, least: int) -> slice:
        """Return the box, or if it is shorter, this many samples as nearly centred on it as fit."""
        count = max(self.last - self.first, least)
        return centred(self.first + self.last, count, len(self.samples))


def box_context_s(context_s: float, grain: int, rate_hz: int) -> float:
    """Return the most that `ClipAudio.in_context` reads on each side of a box."""
    return 2 * context_s + grain / rate_hz


def window_context_s(window_s: float) -> float:
    """Return the most that is read on each side of a box to fill a window. Mostly it is there."""
    return window_s if window_s > MIN_CLIP_S else 0.0


def centred(twice_middle: int, count: int, length: int) -> slice:
    """Return `count` of `length` samples, or all of fewer, as nearly centred on a place as fit."""
    first = max(0, min((twice_middle - count) // 2, length - count))
    return slice(first, min(length, first + count))


def filled(clips: Floats, length: int) -> Floats:
    """Repeat (clips, samples) audio until it is at least `length` samples long.

    Padding with silence would spoil the noise estimate, and a mirror image would turn a falling
    sweep into a rising one.
    """
    missing = length - clips.shape[1]
    if missing <= 0:
        return clips
    return np.pad(clips, ((0, 0), (0, missing)), mode="wrap")


def predict_by_length(
    lengths: Sequence[int], predict: Callable[[list[int]], list[Prediction]]
) -> Prediction:
    """Give `predict` the indices of the clips of each length, and put its results in order."""
    groups = defaultdict(list)
    for index, length in enumerate(lengths):
        groups[length].append(index)
    joined = Prediction.join([part for group in groups.values() for part in predict(group)])
    if len(groups) == 1:
        return joined
    return joined.take(np.argsort(np.concatenate(list(groups.values()))))
