"""The interface of every kind of model, and the values that pass through it.

To add a kind of model, implement `Scorer` and list the class in `kinds`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.progress import Progress, silent
from whaleview.dsp.call_shape import CallShape
from whaleview.dsp.filterbank import FilterBank
from whaleview.models.chain import Chain
from whaleview.models.cost import Cost
from whaleview.models.reprs import short_repr


class FrontEnd(Protocol):
    """The part of a model that turns audio into features."""

    @property
    def rate_hz(self) -> int:
        """The sample rate that the model works at."""

    @property
    def bank(self) -> FilterBank:
        """The filters that the features are made from."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's results for a batch of clips.

    Parameters
    ----------
    scores : ndarray of shape (clips,)
        Higher for a clip that is more like a call.
    bounds_s : ndarray of shape (clips, 2)
        The start and end of the likeliest place for a call, however low the score, in seconds from
        the clip's start. They are NaN if the model gives no bounds.
    embeddings : ndarray of shape (clips, size)
        Vectors that have a high cosine similarity for similar sounds.
    """

    scores: Floats
    bounds_s: Floats
    embeddings: Floats

    __repr__ = short_repr

    @classmethod
    def join(cls, parts: Sequence["Prediction"]) -> "Prediction":
        """Concatenate predictions.

        Parameters
        ----------
        parts : sequence of Prediction
            One or more predictions from the same model.

        Returns
        -------
        Prediction
            The clips of every part, in order.
        """
        return cls(
            scores=np.concatenate([part.scores for part in parts]),
            bounds_s=np.concatenate([part.bounds_s for part in parts]),
            embeddings=np.concatenate([part.embeddings for part in parts]),
        )

    def take(self, chosen: Array | slice) -> "Prediction":
        """Select some of the clips.

        Parameters
        ----------
        chosen : ndarray or slice
            Indices, a mask of shape (clips,), or a slice.

        Returns
        -------
        Prediction
            The results of those clips.
        """
        return Prediction(self.scores[chosen], self.bounds_s[chosen], self.embeddings[chosen])


@dataclass(frozen=True, eq=False)
class Lane:
    """The path of one HMM or GMM through a window.

    Parameters
    ----------
    name : str
        Which of the classifier's densities this is, such as "positive" or "negative".
    unit : str
        What the path consists of: "state" or "component".
    path : ndarray of shape (frames,)
        The likeliest state of each frame, counted from 0.
    posteriors : ndarray of shape (states, frames)
        The probability of each state in each frame.
    state_names : sequence of str
        The meaning of each state, if the states have meanings.
    background : sequence of int
        The states that mean background noise, if there are any.
    weights : ndarray of shape (states,), optional
        How much each state speaks for a call, in a model that weighs its states.
    """

    name: str
    unit: str
    path: Ints
    posteriors: Floats
    state_names: Sequence[str] = ()
    background: Sequence[int] = ()
    weights: Floats | None = None

    __repr__ = short_repr

    def state_name(self, state: int) -> str:
        """Describe a state to the user.

        Parameters
        ----------
        state : int
            A value of `path`, counted from 0.

        Returns
        -------
        str
            Its number, counted from 1, and its meaning if it has one.
        """
        number = f"{self.unit} {state + 1}"
        return f"{number}: {self.state_names[state]}" if self.state_names else number


@dataclass(frozen=True, eq=False)
class Frames:
    """What a model computed for each frame of one window.

    Parameters
    ----------
    times_s : ndarray of shape (frames,)
        The centre of each frame.
    frame_s : float
        The length of a frame.
    hop_s : float
        The time from one frame to the next.
    energies_db : ndarray of shape (frames, filters)
        The output of the filter bank.
    features : ndarray of shape (frames, dimensions)
        The model's input.
    feature_name : str
        What to call the features in a chart.
    lanes : sequence of Lane
        The paths through the window. The positive model's is first.
    evidence : ndarray of shape (frames,)
        Each frame's contribution to the score. Values above 0 favour a call.
    """

    times_s: Floats
    frame_s: float
    hop_s: float
    energies_db: Floats
    features: Floats
    feature_name: str
    lanes: Sequence[Lane]
    evidence: Floats

    __repr__ = short_repr


@dataclass(frozen=True, eq=False)
class Recording:
    """Continuous audio at the model's rate, with every call in it marked."""

    samples: Floats
    calls_s: Floats  # (calls, 2): start and end

    __repr__ = short_repr


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The labelled audio that a scorer is fitted to."""

    clips: Floats  # (clips, samples), at the model's rate
    labels: Ints  # (clips,): 0 or 1
    bounds_s: Floats  # (clips, 2): reviewers' call bounds, or NaN
    recordings: Sequence[Recording] = ()
    call_shape: CallShape | None = None  # for the network, if the calls are not up-calls

    __repr__ = short_repr

    def subset(self, chosen: Array, recordings: Sequence[Recording] = ()) -> "TrainingSet":
        """Return the chosen clips, with these recordings in place of this set's own."""
        return TrainingSet(
            self.clips[chosen],
            self.labels[chosen],
            self.bounds_s[chosen],
            recordings,
            self.call_shape,
        )


def _ignore_point(name: str, iteration: int, log_likelihood: float) -> None:
    """Discard a point of a learning curve. This is the default `TrainingMonitor.curve`."""


@dataclass(frozen=True)
class TrainingMonitor:
    """The callbacks through which training reports its progress.

    Parameters
    ----------
    progress : callable
        Called with the name of the stage and the fraction that is done.
    curve : callable
        Called as ``curve(name, iteration, log_likelihood)`` for each point of a learning curve.
        Each run of EM has its own name. A network's curve is named "network", and has minus its
        recent mean loss as the log-likelihood. Names recur in each fold of cross-validation.
    """

    progress: Progress = silent
    curve: Callable[[str, int, float], None] = _ignore_point


class Scorer(Protocol):
    """Gives windows of one length, at the front end's rate, a score that is higher for a call."""

    FrontEndType: ClassVar[type[Any]]
    OptionsType: ClassVar[type[Any]]
    training_extra: ClassVar[str]  # the optional extra that `fit` needs, if any

    @property
    def front_end(self) -> FrontEnd:
        """The part that turns audio into features."""

    @property
    def chain(self) -> Chain | None:
        """The positive model's Markov chain, if it has one."""

    @classmethod
    def fit(
        cls,
        front_end: Any,
        options: Any,
        training_set: TrainingSet,
        seed: int,
        monitor: TrainingMonitor,
    ) -> Self:
        """Train a scorer. Settings that pass the limits in `cost` are refused before any work."""

    @classmethod
    def from_arrays(cls, front_end: Any, arrays: Mapping[str, Array]) -> Self:
        """Rebuild a scorer from the result of `arrays`."""

    def arrays(self) -> dict[str, Array]:
        """Return the parameters, under their names in a model file."""

    def cost(self, window_samples: int) -> Cost:
        """Estimate the largest single step of scoring such windows, without running the model."""

    def block_windows(self, window_samples: int) -> int:
        """Return the number of such windows to pass to `predict` or `paths` at once."""

    def predict(self, windows: Floats) -> Prediction:
        """Score (windows, samples) audio."""

    def frames(self, window: Floats) -> Frames:
        """Analyse one window frame by frame."""

    def explain(self, window: Floats) -> tuple[Prediction, Frames]:
        """Return the results of both `predict` and `frames` for one window."""

    def paths(self, windows: Floats) -> Ints:
        """Return the positive model's paths, shaped (windows, frames)."""

    def adapted(
        self, training_set: TrainingSet, logit: Callable[[Floats], Floats], progress: Progress
    ) -> Self:
        """Return a copy that fits a few new labels better and stays close to this scorer.

        `logit` is the calibration, from scores to log odds.
        """


@runtime_checkable
class BoxScorer(Protocol):
    """A scorer that takes audio of any length, and measures the noise in the audio around a call.

    Times are in seconds from the start of the audio, which is at the front end's rate.
    """

    @property
    def context_s(self) -> float:
        """The audio that it needs on each side of a box, to score it as a scan would."""

    @property
    def call_band_hz(self) -> tuple[float, float]:
        """The band of the boxes that it was taught from, which the boxes that it finds get too."""

    @property
    def grain(self) -> int:
        """The samples by which the audio's start can move without changing the results."""

    def predict_boxes(self, clips: Floats, boxes_s: Floats) -> Prediction:
        """Score the best call in each of the (clips, 2) boxes of (clips, samples) audio."""

    def explain_box(self, clip: Floats, box_s: Floats) -> tuple[Prediction, Frames]:
        """Score one (2,) box of (samples,) audio, and analyse it frame by frame."""

    def search(self, samples: Floats) -> Prediction:
        """Find each sound in continuous audio that is at all like a call, in order of time."""


def no_bounds(count: int) -> Floats:
    """Return the `bounds_s` of a model that does not locate calls."""
    return np.full((count, 2), np.nan)


def call_bounds(in_call: Array, times_s: Floats, hop_s: float) -> Floats:
    """Convert a (frames, windows) mask of call frames to (windows, 2) start and end times.

    A call runs from half a hop before its first frame to half a hop after its last. A window with
    no call frame gets NaN.
    """
    first = in_call.argmax(axis=0)
    last = len(in_call) - 1 - in_call[::-1].argmax(axis=0)
    bounds_s = np.stack([times_s[first] - hop_s / 2, times_s[last] + hop_s / 2], axis=1)
    has_call = in_call.any(axis=0, keepdims=True).T
    return np.where(has_call, bounds_s, np.nan)
