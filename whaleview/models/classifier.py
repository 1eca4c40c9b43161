"""A scorer with its calibration, applied to audio of any rate, length and number of channels."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import TypeAlias, overload

import numpy as np
import xxhash
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from whaleview.audio.reading import Sound, Span, Unreadable, read_channels
from whaleview.base.arrays import Array, Floats, Ints, sigmoid
from whaleview.base.errors import require
from whaleview.base.files import StrPath, StrPaths
from whaleview.base.limits import MAX_CLIP_SAMPLES
from whaleview.base.parallel import blocks, each
from whaleview.dsp.pitch import PitchTrack, pitch_track
from whaleview.dsp.resampling import resample
from whaleview.models import inputs
from whaleview.models.call_path import BACKGROUND_STATE, assumes_call, path_threshold
from whaleview.models.card import Card, TrainingManifest
from whaleview.models.explanation import Call, Explanation
from whaleview.models.long_clips import best_window, window_starts
from whaleview.models.scorer import Prediction, Scorer

OneClip: TypeAlias = ArrayLike | StrPath
ManyClips: TypeAlias = ArrayLike | StrPaths

# A clip's channels are scored in batches of about this many samples (8 MB).
CHANNEL_BATCH_SAMPLES = 2**21
# At the model's rate. Repeating fewer to fill a window would give a score that means nothing.
MIN_SCORED_SAMPLES = 16


@dataclass(frozen=True, eq=False)
class Classifier:
    """A trained model, which scores audio. Get one from `load_model` or `train`.

    Parameters
    ----------
    scorer : Scorer
        The part that scores windows of one length at one rate.
    card : Card
        The model's description and calibration.
    manifest : TrainingManifest, optional
        The clips that it was trained on.

    Examples
    --------
    >>> model = whaleview.load_model()
    >>> model.probability(model.score("clip.wav"))
    """

    scorer: Scorer
    card: Card
    manifest: TrainingManifest = field(default_factory=TrainingManifest)

    def __repr__(self) -> str:
        return (
            f"<Classifier {self.name!r}: {self.card.class_name}, "
            f"{self.card.window_s:g} s windows at {self.rate_hz} Hz>"
        )

    @property
    def name(self) -> str:
        """The name that the model is shown under."""
        return self.card.name

    @property
    def rate_hz(self) -> int:
        """The sample rate that the model works at. Other audio is resampled to it."""
        return self.scorer.front_end.rate_hz

    @property
    def window_samples(self) -> int:
        """The length of audio that the model scores at once, at its own rate."""
        return round(self.card.window_s * self.rate_hz)

    @property
    def band_hz(self) -> tuple[float, float]:
        """The lowest and highest frequency that the model listens to."""
        bank = self.scorer.front_end.bank
        return bank.low_hz, bank.high_hz

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that the scores depend on."""
        # The slope and the scan's weights take part in the scores of long clips.
        card = self.card
        settings = (self.scorer.front_end, card.window_s, card.slope, card.scan_weights)
        digest = xxhash.xxh3_128(repr(settings).encode())
        for _, array in sorted(self.scorer.arrays().items()):
            digest.update(array.tobytes())
        return digest.hexdigest()

    # With one signature, type checkers cannot infer a list that mixes text and path objects.
    @overload
    def score(
        self, clips: StrPaths, rate_hz: float | None = None, *, channel: int | None = None
    ) -> Floats: ...

    @overload
    def score(
        self, clips: ArrayLike, rate_hz: float | None = None, *, channel: int | None = None
    ) -> Floats: ...

    def score(
        self, clips: ManyClips, rate_hz: float | None = None, *, channel: int | None = None
    ) -> Floats:
        """Score clips for "there is a call somewhere in this clip".

        A clip of up to twice the model's window gets the score of its best window. A longer one
        has more chances to resemble a call, and its score is lowered to allow for that. A clip
        that is shorter than the window is repeated to fill it.

        Parameters
        ----------
        clips : array_like, path or list of paths
            Audio shaped (samples,) or (clips, samples); one clip shaped (samples, channels), as
            `soundfile.read` gives it; or audio files, each of which is one clip.
        rate_hz : float, optional
            The sample rate of an array. Leave it out for files.
        channel : int, optional
            The channel to score, counted from 0. By default it is the one that scores best.

        Returns
        -------
        ndarray of shape (clips,)
            Log-likelihood ratios, or an SVM's margins. `probability` converts them.
        """
        return self.predict(clips, rate_hz, channel=channel).scores

    def probability(self, scores: ArrayLike) -> Floats:
        """Convert scores to the calibrated probability of a call.

        Parameters
        ----------
        scores : array_like
            This model's scores, for clips of any length.

        Returns
        -------
        ndarray
            Probabilities, in the same shape. NaN stays NaN.
        """
        with np.errstate(invalid="ignore"):
            return sigmoid(self.card.logit(np.asarray(scores, float)))

    @overload
    def predict(
        self, clips: StrPaths, rate_hz: float | None = None, *, channel: int | None = None
    ) -> Prediction: ...

    @overload
    def predict(
        self, clips: ArrayLike, rate_hz: float | None = None, *, channel: int | None = None
    ) -> Prediction: ...

    def predict(
        self, clips: ManyClips, rate_hz: float | None = None, *, channel: int | None = None
    ) -> Prediction:
        """Compute the scores, call bounds and embeddings of clips.

        Parameters
        ----------
        clips : array_like, path or list of paths
            Audio or audio files, as for `score`.
        rate_hz : float, optional
            The sample rate of an array. Leave it out for files.
        channel : int, optional
            The channel to score, counted from 0. By default it is the one that scores best.

        Returns
        -------
        Prediction
            One row for each clip.
        """
        paths = inputs.paths_in(clips)
        if paths is not None:
            parts = each(lambda path: self._predict_one(path, rate_hz, channel), paths)
            return Prediction.join(list(parts) or [self._no_prediction()])
        audio = inputs.as_audio(clips)
        rate_hz = inputs.checked_rate(rate_hz)
        if channel is not None or inputs.is_multichannel(audio, self.card.window_s * rate_hz):
            return self._predict_one(audio, rate_hz, channel)
        return self.predict_clips(audio, rate_hz)

    def predict_clips(self, clips: ArrayLike, rate_hz: float) -> Prediction:
        """Like `predict`, but every row is a clip, however short the rows are.

        Parameters
        ----------
        clips : array_like of shape (clips, samples) or (samples,)
            Audio of one channel.
        rate_hz : float
            Its sample rate.

        Returns
        -------
        Prediction
            One row for each clip.
        """
        audio = inputs.as_clips(clips, rate_hz, self.rate_hz)
        if not len(audio):
            return self._no_prediction()
        length = round(audio.shape[1] * self.rate_hz / rate_hz)
        windows_per_clip = len(window_starts(length, self.window_samples))

        def predict_part(part: slice) -> Prediction:
            return self._best_windows(self._resampled(audio[part], rate_hz))[0]

        parts = blocks(len(audio), self._block_windows // windows_per_clip)
        return Prediction.join(list(each(predict_part, parts)))

    def explain(
        self, clip: OneClip, rate_hz: float | None = None, *, channel: int | None = None
    ) -> Explanation:
        """Score one clip, and show how the model arrived at the score.

        Parameters
        ----------
        clip : array_like or path
            Audio shaped (samples,) or (samples, channels), or an audio file.
        rate_hz : float, optional
            The sample rate of an array. Leave it out for a file.
        channel : int, optional
            The channel to explain, counted from 0. By default it is the one that scores best.

        Returns
        -------
        Explanation
            The score, the call, and the paths through the window that gave the score.
        """
        samples, channel = self._one_clip(clip, rate_hz, channel)
        padded = filled(samples, self.window_samples)
        if samples.shape[1] <= self.window_samples:
            start = 0
            prediction, frames = self.scorer.explain(padded[0])
            prediction = _within_clip(prediction, samples.shape[1] / self.rate_hz)
        else:
            prediction, (start,) = self._best_windows(samples)
            frames = self.scorer.frames(samples[0, start : start + self.window_samples])

        start_s = float(start / self.rate_hz)
        window_s = (start_s, start_s + self.card.window_s)
        if np.isfinite(prediction.bounds_s).all():
            pitch = self._call_pitch(samples[0], prediction.bounds_s[0])
            first_s, last_s = prediction.bounds_s[0].tolist()
            candidate = Call.tracked(first_s, last_s, pitch)
        else:
            candidate = None
            pitch = pitch_track(samples[0], self.rate_hz, *window_s, *self.band_hz)
        explanation = Explanation(
            prediction=prediction,
            score=float(prediction.scores[0]),
            probability=float(self.probability(prediction.scores)[0]),
            window_s=window_s,
            bank=self.scorer.front_end.bank,
            frames=replace(frames, times_s=frames.times_s + start_s),
            candidate=candidate,
            channel=channel,
            pitch=pitch,
        )
        if assumes_call(self.scorer):
            return explanation.allowing_no_call(path_threshold(self.card))
        return explanation

    def viterbi(
        self, clip: OneClip, rate_hz: float | None = None, *, channel: int | None = None
    ) -> Ints:
        """Find the positive model's likeliest path through a whole clip.

        Parameters
        ----------
        clip : array_like or path
            Audio shaped (samples,) or (samples, channels), or an audio file.
        rate_hz : float, optional
            The sample rate of an array. Leave it out for a file.
        channel : int, optional
            The channel to decode, counted from 0. By default it is the one that scores best.

        Returns
        -------
        ndarray of shape (frames,)
            The state of each frame, counted from 0. In a model whose states are the parts of a
            call, a clip that has no call stays in state 0, the background.
        """
        samples, _ = self._one_clip(clip, rate_hz, channel)
        path = np.asarray(self.scorer.paths(filled(samples, self.window_samples))[0])
        if assumes_call(self.scorer):
            scores = self._best_windows(samples)[0].scores
            if self.probability(scores)[0] < path_threshold(self.card):
                path[:] = BACKGROUND_STATE
        return path

    def window(self, clip: ArrayLike, rate_hz: float) -> Floats:
        """Cut out the part of a clip that gives its score.

        Parameters
        ----------
        clip : array_like of shape (samples,) or (samples, channels)
            The audio.
        rate_hz : float
            Its sample rate.

        Returns
        -------
        ndarray of shape (window_samples,)
            The window, at the model's rate.
        """
        samples, _ = self._one_clip(clip, rate_hz, channel=None)
        if samples.shape[1] <= self.window_samples:
            return np.asarray(filled(samples, self.window_samples)[0])
        _, (start,) = self._best_windows(samples)
        return samples[0, start : start + self.window_samples]

    def paths(self, windows: Floats, threshold: float | None = None) -> Ints:
        """Find the positive model's likeliest path through each of many windows.

        Parameters
        ----------
        windows : ndarray of shape (windows, window_samples)
            Audio at the model's rate, as `window` gives it.
        threshold : float, optional
            A window with this probability or more has its call on the path, even if the model
            would otherwise stay in the background.

        Returns
        -------
        ndarray of shape (windows, frames)
            The state of each frame, counted from 0.
        """

        def paths_of(part: slice) -> Ints:
            some = windows[part]
            if not assumes_call(self.scorer):
                return self.scorer.paths(some)
            probabilities = self.probability(self.scorer.predict(some).scores)
            has_call = probabilities >= path_threshold(self.card, threshold)
            # Most windows have no call and need no decoding. One is decoded for a path's length.
            is_decoded = has_call.copy()
            is_decoded[0] = True
            decoded = self.scorer.paths(some[is_decoded])
            paths = np.full((len(some), decoded.shape[1]), BACKGROUND_STATE)
            paths[has_call] = decoded[has_call[is_decoded]]
            return paths

        return np.concatenate(list(each(paths_of, blocks(len(windows), self._block_windows))))

    def frequencies(self, clips: ArrayLike, rate_hz: float, bounds_s: Floats) -> Floats:
        """Measure the frequencies at which calls start and end.

        Parameters
        ----------
        clips : array_like of shape (clips, samples) or (samples,)
            Audio of one channel.
        rate_hz : float
            Its sample rate.
        bounds_s : ndarray of shape (clips, 2)
            The start and end of each clip's call.

        Returns
        -------
        ndarray of shape (clips, 2)
            Each call's start and end frequency in hertz, or NaN if it has no pitch track.
        """
        samples = self._resampled(inputs.as_clips(clips, rate_hz, self.rate_hz), rate_hz)
        tracks = map(self._call_pitch, samples, bounds_s)
        ends_hz = [track.ends_hz if track else (np.nan, np.nan) for track in tracks]
        return np.reshape(ends_hz, (-1, 2))

    def best_channel(self, span: Span, sound: Sound) -> Sound:
        """Give a sound the samples of its file's best channel, if nobody chose a channel.

        Parameters
        ----------
        span : Span
            The part of the file that was read.
        sound : Sound
            The result of reading it.

        Returns
        -------
        Sound
            The sound with the samples and number of the channel that scores best. Its hashes do
            not change, because they identify the clip whichever model scores it.
        """
        if not span.any_channel or sound.file.channels == 1:
            return sound
        self.require_scorable(span.path, sound)
        channels = (one.samples for one in read_channels(span))
        channel, samples = self._best_of(channels, len(sound.samples), sound.rate_hz)
        return replace(sound, samples=samples, channel=channel)

    def require_scorable(self, path: StrPath, sound: Sound) -> None:
        """Check that this model can score a sound. If it can, no other method will refuse it.

        Parameters
        ----------
        path : path
            The file that the sound was read from, for the error's message.
        sound : Sound
            The sound.

        Raises
        ------
        Unreadable
            If the sound is too short or too long, or holds impossible values.
        """
        name = os.fspath(path)
        length = len(sound.samples) * self.rate_hz / sound.rate_hz
        if length < MIN_SCORED_SAMPLES:
            raise Unreadable(name, f"has only {len(sound.samples)} samples, too few to score")
        if length > MAX_CLIP_SAMPLES:
            raise Unreadable(name, "is too long to be one clip; scan it instead")
        if not inputs.has_usable_values(sound.samples):
            raise Unreadable(name, "holds NaN, infinite or impossibly large samples")

    @cached_property
    def _block_windows(self) -> int:
        return self.scorer.block_windows(self.window_samples)

    def _call_pitch(self, samples: Floats, bounds_s: Floats) -> PitchTrack | None:
        """Track a call near the (2,) bounds that the model gave it, in audio at its rate."""
        start_s, end_s = bounds_s
        return pitch_track(samples, self.rate_hz, start_s, end_s, *self.band_hz, is_estimate=True)

    def _no_prediction(self) -> Prediction:
        """Return the prediction for no clips, whose embeddings still have the right width."""
        silence = np.zeros((1, self.window_samples), np.float32)
        return self.scorer.predict(silence).take(slice(0))

    def _predict_one(self, clip: OneClip, rate_hz: float | None, channel: int | None) -> Prediction:
        samples, _ = self._one_clip(clip, rate_hz, channel)
        return self._best_windows(samples)[0]

    def _one_clip(
        self, clip: OneClip, rate_hz: float | None, channel: int | None
    ) -> tuple[Floats, int]:
        """Return the chosen or best channel as (1, samples) at the model's rate, and its number."""
        if isinstance(clip, str | os.PathLike):
            span, sound = inputs.read_file(clip, rate_hz, channel)
            self.require_scorable(span.path, sound)
            sound = self.best_channel(span, sound)
            return self._resampled(sound.samples[None], sound.rate_hz), sound.channel

        rate_hz = inputs.checked_rate(rate_hz)
        channels = inputs.as_clips(inputs.as_channels(clip), rate_hz, self.rate_hz)
        if channel is not None:
            inputs.check_channel(channel, len(channels))
        elif len(channels) == 1:
            channel = 0
        else:
            channel, _ = self._best_of(channels, channels.shape[1], rate_hz)
        return self._resampled(channels[channel][None], rate_hz), int(channel)

    def _best_of(self, channels: Iterable[Array], length: int, rate_hz: float) -> tuple[int, Array]:
        """Return the number and samples of the best of a clip's channels, each `length` long.

        A dead channel, whose samples are all equal, loses to any other: some models give digital
        silence a higher score than ocean noise. The first of equal channels wins.
        """

        def ranked() -> Iterator[tuple[tuple[bool, float], Array]]:
            remaining = iter(channels)
            while batch := list(islice(remaining, max(1, CHANNEL_BATCH_SAMPLES // length))):
                scores = self.predict_clips(np.stack(batch), rate_hz).scores
                for samples, score in zip(batch, scores.tolist(), strict=True):
                    is_live = bool(samples.min() < samples.max())
                    yield (is_live, score), samples

        number, (_, samples) = max(enumerate(ranked()), key=lambda entry: entry[1][0])
        return number, samples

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
            best[index], scores[index] = best_window(self.card, clip, self.rate_hz, own_windows)
        chosen = every_window.take(np.arange(len(clips)) * len(starts) + best)
        bounds_s = chosen.bounds_s + starts[best, None] / self.rate_hz
        prediction = replace(chosen, scores=scores, bounds_s=bounds_s)
        return _within_clip(prediction, duration_s), starts[best]

    def _predict_windows(self, clips: Floats, starts: Ints) -> Prediction:
        """Score the window at each of `starts` in the first clip, then in the second, and so on."""
        windows = sliding_window_view(clips, self.window_samples, axis=1)
        clip_indices = np.repeat(np.arange(len(clips)), len(starts))
        every_start = np.tile(starts, len(clips))
        parts = blocks(len(every_start), self._block_windows)
        return Prediction.join(
            [self.scorer.predict(windows[clip_indices[part], every_start[part]]) for part in parts]
        )

    def _resampled(self, clips: Floats, rate_hz: float) -> Floats:
        """Check the clips' values, and convert them to float32 at the model's rate."""
        require(
            inputs.has_usable_values(clips),
            "The audio holds NaN, infinite or impossibly large values.",
        )
        return resample(clips, rate_hz, self.rate_hz)


def filled(clips: Floats, length: int) -> Floats:
    """Repeat (clips, samples) audio until it is at least `length` samples long.

    Padding with silence would spoil the noise estimate, and a mirror image would turn a falling
    sweep into a rising one.
    """
    missing = length - clips.shape[1]
    if missing <= 0:
        return clips
    return np.pad(clips, ((0, 0), (0, missing)), mode="wrap")


def _within_clip(prediction: Prediction, duration_s: float) -> Prediction:
    """Move call bounds into the clip. In a clip that was repeated, they may lie in a repeat."""
    repeats = prediction.bounds_s.mean(axis=1, keepdims=True) // duration_s
    bounds_s = np.clip(prediction.bounds_s - repeats * duration_s, 0, duration_s)
    return replace(prediction, bounds_s=bounds_s)
