"""What every type of model provides. A new type implements `Scorer` and is listed in `kinds`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.progress import Progress, silent
from whaleview.dsp.filterbank import FilterBank
from whaleview.models.chain import Chain


class FrontEnd(Protocol):
    @property
    def rate_hz(self) -> int: ...
    @property
    def bank(self) -> FilterBank: ...


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a scorer makes of a batch of windows."""

    scores: Floats  # (windows,)
    bounds_s: Floats  # (windows, 2): where the path puts a call, or NaN
    embeddings: Floats  # (windows, size): similar sounds lie at small angles

    @classmethod
    def join(cls, parts: Sequence["Prediction"]) -> "Prediction":
        columns = zip(*((p.scores, p.bounds_s, p.embeddings) for p in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def take(self, chosen: Array | slice) -> "Prediction":
        return Prediction(self.scores[chosen], self.bounds_s[chosen], self.embeddings[chosen])


@dataclass(frozen=True, eq=False)
class Lane:
    """One model's path through a clip."""

    name: str
    unit: str  # "state" or "component"
    path: Ints  # (frames,)
    posteriors: Floats  # (states, frames)
    state_names: Sequence[str] = ()
    background: Sequence[int] = ()  # the states that stand for no call, if the model has such

    def state_name(self, state: int) -> str:
        number = f"{self.unit} {state + 1}"
        return f"{number}: {self.state_names[state]}" if self.state_names else number


@dataclass(frozen=True, eq=False)
class Frames:
    """One window, frame by frame."""

    times_s: Floats  # (frames,): the centre of each
    frame_s: float
    hop_s: float
    energies_db: Floats  # (frames, filters)
    features: Floats  # (frames, dimensions)
    feature_name: str
    lanes: Sequence[Lane]  # the positive model's first
    evidence: Floats  # (frames,): above 0 speaks for a call


@dataclass(frozen=True, eq=False)
class Recording:
    """Continuous audio at the model's rate, with every call in it marked."""

    samples: Floats
    calls_s: Floats  # (calls, 2): start and end


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What a scorer is fitted to."""

    clips: Floats  # (clips, samples), at the model's rate
    labels: Ints  # 0 or 1
    bounds_s: Floats  # (clips, 2): reviewers' call bounds, or NaN
    recordings: Sequence[Recording] = field(default=())

    def subset(self, chosen: Array, recordings: Sequence[Recording] = ()) -> "TrainingSet":
        return TrainingSet(
            self.clips[chosen], self.labels[chosen], self.bounds_s[chosen], recordings
        )


@dataclass(frozen=True)
class TrainingMonitor:
    progress: Progress = silent
    curve: Callable[[str, int, float], None] = lambda *_: None  # name, iteration, log-likelihood


class Scorer(Protocol):
    """Gives windows of one length, at the front end's rate, a score that is higher for a call."""

    FrontEndType: ClassVar[type[Any]]
    OptionsType: ClassVar[type[Any]]
    block_samples: ClassVar[int]  # how much audio to hear at once
    training_extra: ClassVar[str]  # the optional extra that `fit` needs, if any

    @property
    def front_end(self) -> FrontEnd: ...

    @property
    def chain(self) -> Chain | None:
        """The positive model's, if it has one."""

    @classmethod
    def fit(
        cls,
        front_end: Any,
        options: Any,
        training_set: TrainingSet,
        seed: int,
        monitor: TrainingMonitor,
    ) -> Self: ...

    @classmethod
    def from_arrays(cls, front_end: Any, arrays: Mapping[str, Array]) -> Self: ...

    def arrays(self) -> dict[str, Array]: ...

    def predict(self, windows: Floats) -> Prediction: ...

    def frames(self, window: Floats) -> Frames: ...

    def paths(self, windows: Floats) -> Ints:
        """(windows, frames): the positive model's paths."""

    def adapted(
        self, training_set: TrainingSet, logit: Callable[[Floats], Floats], progress: Progress
    ) -> Self:
        """Moved towards a few new labels, without forgetting. `logit` is the calibration."""


def no_bounds(count: int) -> Floats:
    return np.full((count, 2), np.nan)


def call_bounds(in_call: Array, times_s: Floats, hop_s: float) -> Floats:
    """(frames, windows) mask -> (windows, 2): from half a hop before the call's first frame to half
    a hop after its last."""
    first, last = in_call.argmax(axis=0), len(in_call) - 1 - in_call[::-1].argmax(axis=0)
    bounds = np.stack([times_s[first] - hop_s / 2, times_s[last] + hop_s / 2], axis=1)
    return np.where(in_call.any(axis=0, keepdims=True).T, bounds, np.nan)
