"""A scorer and its calibration, for audio of any rate and length."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import xxhash
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from whaleview.audio.reading import Sound, Span, Unreadable, read_channels
from whaleview.base.arrays import Floats, Ints, sigmoid
from whaleview.base.errors import require
from whaleview.base.limits import MAX_CLIP_SAMPLES, MAX_RATE_HZ, MIN_RATE_HZ
from whaleview.base.parallel import blocks, each
from whaleview.dsp.filterbank import FilterBank
from whaleview.dsp.resampling import resample
from whaleview.models.card import Card, TrainingManifest
from whaleview.models.contour import call_frequencies
from whaleview.models.scorer import Frames, Prediction, Scorer

WINDOWS_PER_LENGTH = 8
# Squares of anything louder overflow float32. No recorder's units come near it.
LOUDEST = 1e12


@dataclass(frozen=True)
class Call:
    start_s: float
    end_s: float
    start_hz: float
    end_hz: float


@dataclass(frozen=True, eq=False)
class Explanation:
    """All that a view needs to show what a model made of one clip. Times are from the
    clip's start."""

    prediction: Prediction  # of this one clip
    score: float
    probability: float
    window_s: tuple[float, float]  # the part of the clip that gave the score
    bank: FilterBank
    frames: Frames
    candidate: Call | None  # the path's call, which is only a call if the probability says so


@dataclass(frozen=True, eq=False)
class Classifier:
    scorer: Scorer
    card: Card
    manifest: TrainingManifest = field(default_factory=TrainingManifest)

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def rate_hz(self) -> int:
        return self.scorer.front_end.rate_hz

    @property
    def window_samples(self) -> int:
        return round(self.card.window_s * self.rate_hz)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for models that give equal scores."""
        digest = xxhash.xxh3_128(repr((self.scorer.front_end, self.card.window_s)).encode())
        for _, array in sorted(self.scorer.arrays().items()):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def score(self, clips: ArrayLike, rate_hz: float) -> Floats:
        """(clips, samples) -> (clips,): the log-likelihood ratio of each clip's best window."""
        return self.predict(clips, rate_hz).scores

    def probability(self, scores: ArrayLike) -> Floats:
        """The calibrated probability of a call, from scores."""
        with np.errstate(invalid="ignore"):
            return sigmoid(self.card.logit(np.asarray(scores, float)))

    def viterbi(self, clip: ArrayLike, rate_hz: float) -> Ints:
        """The positive model's state for each frame of the whole clip, counted from 0."""
        samples = self._at_rate(self._checked(clip, rate_hz, single=True), rate_hz)
        return np.asarray(self.scorer.paths(self._filled(samples))[0])

    def best_channel(self, span: Span, sound: Sound) -> Sound:
        """`sound`, which was read from `span`, with the samples of the channel that scores best.

        It is returned as it is if the span has no choice of channel. Its hashes never change,
        because they identify the clip whichever model looks at it.
        """
        if not span.any_channel or sound.file.channels == 1:
            return sound
        best = max(read_channels(span), key=lambda one: self.score(one.samples, one.rate_hz)[0])
        return replace(sound, samples=best.samples, channel=best.channel)

    def require_scorable(self, path: str, sound: Sound) -> None:
        """Raise `Unreadable`, which names the file, if this model cannot score the sound."""
        length = len(sound.samples) * self.rate_hz / sound.rate_hz
        if length < 1:
            raise Unreadable(path, f"has only {len(sound.samples)} samples, too few to score")
        if length > MAX_CLIP_SAMPLES:
            raise Unreadable(path, "is too long to be one clip; scan it instead")

    def window(self, clip: Floats, rate_hz: float) -> Floats:
        """The part of a clip that gives its score, at the model's rate and length."""
        samples = self._filled(resample(clip[None], rate_hz, self.rate_hz))
        first = self._best_windows(samples)[1][0] if samples.shape[1] > self.window_samples else 0
        return samples[0, first : first + self.window_samples]

    def paths(self, windows: Floats) -> Ints:
        """(windows, frames): the positive model's paths, for audio at its own rate and length."""
        parts = blocks(len(windows), self.scorer.block_samples // self.window_samples)
        return np.concatenate(list(each(lambda part: self.scorer.paths(windows[part]), parts)))

    def predict(self, clips: ArrayLike, rate_hz: float) -> Prediction:
        """Scores, the paths' call bounds, and embeddings, for (clips, samples)."""
        audio = self._checked(clips, rate_hz)
        if not len(audio):
            return self.scorer.predict(np.zeros((1, self.window_samples), np.float32)).take(
                slice(0)
            )
        per_clip = len(self._starts(round(audio.shape[1] * self.rate_hz / rate_hz)))
        parts = blocks(len(audio), self.scorer.block_samples // (self.window_samples * per_clip))
        best = each(lambda part: self._best_windows(self._at_rate(audio[part], rate_hz))[0], parts)
        return Prediction.join(list(best))

    def frequencies(self, clips: ArrayLike, rate_hz: float, bounds_s: Floats) -> Floats:
        """(clips, 2): the start and end frequency of a call within each of the given bounds."""
        samples = self._filled(self._at_rate(self._checked(clips, rate_hz), rate_hz))
        return call_frequencies(samples, bounds_s, self.rate_hz)

    def explain(self, clip: ArrayLike, rate_hz: float) -> Explanation:
        samples = self._at_rate(self._checked(clip, rate_hz, single=True), rate_hz)
        prediction, (first,) = self._best_windows(samples)
        frames = self.scorer.frames(self._filled(samples)[0, first:][: self.window_samples])
        start_s, candidate = first / self.rate_hz, None
        if np.isfinite(prediction.bounds_s).all():
            hertz = self.frequencies(samples, self.rate_hz, prediction.bounds_s)
            candidate = Call(*prediction.bounds_s[0].tolist(), *hertz[0].tolist())
        return Explanation(
            prediction=prediction,
            score=float(prediction.scores[0]),
            probability=float(self.probability(prediction.scores)[0]),
            window_s=(start_s, start_s + self.card.window_s),
            bank=self.scorer.front_end.bank,
            frames=replace(frames, times_s=frames.times_s + start_s),
            candidate=candidate,
        )

    def _best_windows(self, clips: Floats) -> tuple[Prediction, Ints]:
        """What was heard in each clip's best window, and that window's first sample."""
        duration_s, starts = clips.shape[1] / self.rate_hz, self._starts(clips.shape[1])
        if len(starts) == 1:
            prediction, firsts = self.scorer.predict(self._filled(clips)), np.zeros(len(clips), int)
        else:
            windows = sliding_window_view(clips, self.window_samples, axis=1)
            which, where = np.divmod(np.arange(len(clips) * len(starts)), len(starts))
            parts = blocks(len(which), self.scorer.block_samples // self.window_samples)
            every = Prediction.join(
                [self.scorer.predict(windows[which[p], starts[where[p]]]) for p in parts]
            )
            best = every.scores.reshape(len(clips), -1).argmax(axis=1)
            prediction, firsts = (
                every.take(np.arange(len(clips)) * len(starts) + best),
                starts[best],
            )
        bounds_s = prediction.bounds_s + firsts[:, None] / self.rate_hz
        # A short clip was repeated to fill the window, so its call may have been found in a repeat.
        bounds_s -= bounds_s.mean(axis=1, keepdims=True) // duration_s * duration_s
        return replace(prediction, bounds_s=np.clip(bounds_s, 0, duration_s)), firsts

    def _starts(self, samples: int) -> Ints:
        last = max(0, samples - self.window_samples)
        return np.append(np.arange(0, last, self.window_samples // WINDOWS_PER_LENGTH), last)

    def _filled(self, clips: Floats) -> Floats:
        return filled(clips, self.window_samples)

    def _at_rate(self, clips: Floats, rate_hz: float) -> Floats:
        peak = max(float(clips.max()), -float(clips.min()))
        require(peak <= LOUDEST, "The audio holds NaN, infinite or impossibly large values.")
        return resample(clips, rate_hz, self.rate_hz)

    def _checked(self, clips: ArrayLike, rate_hz: float, single: bool = False) -> Floats:
        audio = np.atleast_2d(np.asarray(clips))
        require(MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ, f"A rate of {rate_hz} Hz is out of range.")
        require(
            audio.ndim == 2 and audio.dtype.kind in "fiu" and not (single and len(audio) != 1),
            f"Expected numbers shaped {'(samples,)' if single else '(clips, samples)'}.",
        )
        length = audio.shape[1] * self.rate_hz / rate_hz
        require(length >= 1, "The clip holds no audio.")
        require(length <= MAX_CLIP_SAMPLES, "This is too long for a clip. Scan it instead.")
        return audio


def filled(clips: Floats, length: int) -> Floats:
    """Short clips, repeated up to `length`. Silence would spoil the noise estimate, and a mirror
    image would turn a falling sweep into a rising one."""
    missing = length - clips.shape[1]
    return np.pad(clips, ((0, 0), (0, missing)), mode="wrap") if missing > 0 else clips
