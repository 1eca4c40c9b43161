"""A scorer with its calibration, applied to audio of any rate, length and number of channels."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import TypeAlias, overload

import numpy as np
import xxhash
from numpy.typing import ArrayLike

from whaleview.audio.errors import RateTooLow
from whaleview.audio.reading import Sound, Span, read_channels
from whaleview.base.arrays import Array, Floats, Ints, sigmoid
from whaleview.base.errors import require
from whaleview.base.files import StrPath, StrPaths
from whaleview.base.parallel import blocks, each
from whaleview.dsp.band_limit import RESAMPLED_SHARE
from whaleview.dsp.resampling import resample
from whaleview.models import inputs
from whaleview.models.box_scoring import BoxScoring
from whaleview.models.call_path import BACKGROUND_STATE, assumes_call, path_threshold
from whaleview.models.card import Card, TrainingManifest
from whaleview.models.clip_audio import ClipAudio
from whaleview.models.explanation import Explanation, call_and_pitch
from whaleview.models.scorer import BoxScorer, Prediction, Scorer
from whaleview.models.window_scoring import WindowScoring

OneClip: TypeAlias = ArrayLike | StrPath | Sound | ClipAudio
ManyClips: TypeAlias = ArrayLike | StrPaths

# A clip's channels are scored in batches of about this many samples (8 MB).
CHANNEL_BATCH_SAMPLES = 2**21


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

    @property
    def lowest_rate_hz(self) -> int:
        """The lowest sample rate that it accepts.

        Audio must reach the middle of the model's band or, if that is lower, nearly as high as its
        training audio did.
        """
        trained_hz = RESAMPLED_SHARE * self.card.band_limit_hz or math.inf
        return math.ceil(min(sum(self.band_hz), 2 * trained_hz))

    @property
    def context_s(self) -> float:
        """The audio that the model reads on each side of a box, to measure the noise."""
        return self.scoring.context_s

    @cached_property
    def scoring(self) -> WindowScoring | BoxScoring:
        """How clips of any length are given to the scorer."""
        if isinstance(self.scorer, BoxScorer):
            return BoxScoring(self.scorer, self.card, self.rate_hz)
        return WindowScoring(self.scorer, self.card)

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
        that is shorter than the window is repeated to fill it, unless the model takes any length.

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

        def predict_part(part: slice) -> Prediction:
            return self.scoring.predict(self._whole_clips(audio[part], rate_hz))

        parts = blocks(len(audio), self.scoring.block_clips(length))
        return Prediction.join(list(each(predict_part, parts)))

    def predict_sounds(self, sounds: Sequence[Sound]) -> Prediction:
        """Score a store's clips. Of a box that was read with its surroundings, the box is scored.

        Parameters
        ----------
        sounds : sequence of Sound
            One or more, which have passed `require_scorable`.

        Returns
        -------
        Prediction
            One row for each clip, with times from the start of its sound.
        """
        return self.scoring.predict([self.scoring.audio_of(sound) for sound in sounds])

    def explain(
        self, clip: OneClip, rate_hz: float | None = None, *, channel: int | None = None
    ) -> Explanation:
        """Score one clip, and show how the model arrived at the score.

        Parameters
        ----------
        clip : array_like, path or Sound
            Audio shaped (samples,) or (samples, channels), an audio file, or a store's clip.
        rate_hz : float, optional
            The sample rate of an array. Leave it out for a file.
        channel : int, optional
            The channel to explain, counted from 0. By default it is the one that scores best.

        Returns
        -------
        Explanation
            The score, the call, and the paths through the window that gave the score.
        """
        audio, channel = self._one_clip(clip, rate_hz, channel)
        prediction, frames, window_s = self.scoring.explain(audio)
        front_end = self.scorer.front_end
        candidate, pitch = call_and_pitch(audio, front_end, prediction.bounds_s[0], window_s)
        explanation = Explanation(
            prediction=prediction,
            score=float(prediction.scores[0]),
            probability=float(self.probability(prediction.scores)[0]),
            window_s=window_s,
            bank=self.scorer.front_end.bank,
            frames=frames,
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
        audio, _ = self._one_clip(clip, rate_hz, channel)
        path = self.scoring.path(audio)
        if assumes_call(self.scorer):
            scores = self.scoring.predict([audio]).scores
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
        return self.scoring.window(self._one_clip(clip, rate_hz, channel=None)[0])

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

        parts = blocks(len(windows), self.scorer.block_windows(self.window_samples))
        return np.concatenate(list(each(paths_of, parts)))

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

        def audio_of(channel: int, samples: Array) -> ClipAudio:
            inputs.require_usable_values(samples)
            return self.scoring.audio_of(replace(sound, samples=samples, channel=channel))

        channels = (one.samples for one in read_channels(span))
        channel, samples = self._best_of(channels, len(sound.samples), audio_of)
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
            If the sound is too short or too long, its rate is too low, or it holds impossible
            values.
        """
        inputs.require_scorable(os.fspath(path), sound, self.rate_hz)
        if sound.rate_hz < self.lowest_rate_hz:
            raise RateTooLow(os.fspath(path), self._too_slow(sound.rate_hz))

    def _too_slow(self, rate_hz: float) -> str:
        return (
            f"has a sample rate of {rate_hz:,g} Hz, too low for {self.name}, which needs"
            f" {self.lowest_rate_hz:,} Hz"
        )

    def _no_prediction(self) -> Prediction:
        """Return the prediction for no clips, whose embeddings still have the right width."""
        silence = np.zeros((1, self.window_samples), np.float32)
        return self.scorer.predict(silence).take(slice(0))

    def _predict_one(self, clip: OneClip, rate_hz: float | None, channel: int | None) -> Prediction:
        return self.scoring.predict([self._one_clip(clip, rate_hz, channel)[0]])

    def _one_clip(
        self, clip: OneClip, rate_hz: float | None, channel: int | None
    ) -> tuple[ClipAudio, int]:
        """Return the chosen or best channel at the model's rate, and its number."""
        if isinstance(clip, ClipAudio):
            return clip, 0
        if isinstance(clip, str | os.PathLike):
            span, sound = inputs.read_file(clip, rate_hz, channel)
            self.require_scorable(span.path, sound)
            clip = self.best_channel(span, sound)
        if isinstance(clip, Sound):
            return self.scoring.audio_of(clip), clip.channel

        rate_hz = inputs.checked_rate(rate_hz)
        channels = inputs.as_clips(inputs.as_channels(clip), rate_hz, self.rate_hz)

        def audio_of(_: int, samples: Array) -> ClipAudio:
            return self._whole_clips(samples[None], rate_hz)[0]

        if channel is not None:
            inputs.check_channel(channel, len(channels))
        elif len(channels) == 1:
            channel = 0
        else:
            channel, _ = self._best_of(channels, channels.shape[1], audio_of)
        return audio_of(channel, channels[channel]), int(channel)

    def _best_of(
        self, channels: Iterable[Array], length: int, audio_of: Callable[[int, Array], ClipAudio]
    ) -> tuple[int, Array]:
        """Return the number and samples of the best of a clip's channels, each `length` long.

        A dead channel, whose samples are all equal, loses to any other: some models give digital
        silence a higher score than ocean noise. The first of equal channels wins.
        """

        def ranked() -> Iterator[tuple[tuple[bool, float], tuple[int, Array]]]:
            remaining = enumerate(channels)
            while batch := list(islice(remaining, max(1, CHANNEL_BATCH_SAMPLES // length))):
                scores = self.scoring.predict([audio_of(*entry) for entry in batch]).scores
                for (number, samples), score in zip(batch, scores.tolist(), strict=True):
                    is_live = bool(samples.min() < samples.max())
                    yield (is_live, score), (number, samples)

        return max(ranked(), key=lambda entry: entry[0])[1]

    def _whole_clips(self, clips: Floats, rate_hz: float) -> list[ClipAudio]:
        """Check the clips' values, and convert them to float32 at the model's rate."""
        inputs.require_usable_values(clips)
        require(rate_hz >= self.lowest_rate_hz, f"The audio {self._too_slow(rate_hz)}.")
        return list(map(ClipAudio.whole, resample(clips, rate_hz, self.rate_hz)))
