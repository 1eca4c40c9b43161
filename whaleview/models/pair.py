"""The thesis's classifier: the log-likelihood ratio of a positive and a negative density."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.errors import require
from whaleview.base.progress import Progress
from whaleview.dsp.cepstra import CepstralFrontEnd
from whaleview.models.cepstral import (
    all_features,
    cepstral_frames,
    em_reporter,
    features_cost,
    window_frames,
)
from whaleview.models.chain import Chain
from whaleview.models.cost import Cost, check_cost, check_window, windows_per_block
from whaleview.models.em import Schedule, Shape, fit_density, map_adapted
from whaleview.models.gaussians import expand
from whaleview.models.hmm import Density, Hmm, density_from_arrays, shifted
from whaleview.models.scorer import (
    Frames,
    Lane,
    Prediction,
    TrainingMonitor,
    TrainingSet,
    call_bounds,
    no_bounds,
)

BLOCK_SAMPLES = 2**21
# In adaptation, a Gaussian moves halfway to the new frames once it has this many clips' worth.
RELEVANCE_CLIPS = 200
# An embedding is the mean of the features over each of this many equal segments of the window.
EMBEDDING_SEGMENTS = 4


@dataclass(frozen=True)
class PairOptions:
    """The shapes of the two densities, and how EM trains them."""

    positive: Shape = Shape()
    negative: Shape = Shape()
    em: Schedule = Schedule()


@dataclass(frozen=True, eq=False)
class PairScorer:
    """A `Scorer` that compares a density of calls with a density of other sounds."""

    front_end: CepstralFrontEnd
    positive: Density
    negative: Density

    FrontEndType: ClassVar[type[Any]] = CepstralFrontEnd
    OptionsType: ClassVar[type[Any]] = PairOptions
    training_extra: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for density in (self.positive, self.negative):
            require(
                density.mixtures.dimensions == self.front_end.dimensions,
                f"A model has {density.mixtures.dimensions} dimensions, "
                f"but the front end gives {self.front_end.dimensions}.",
            )

    def __repr__(self) -> str:
        return f"PairScorer(positive={self.positive!r}, negative={self.negative!r})"

    @classmethod
    def fit(
        cls,
        front_end: CepstralFrontEnd,
        options: PairOptions,
        training_set: TrainingSet,
        seed: int,
        monitor: TrainingMonitor,
    ) -> "PairScorer":
        """Fit one density to the calls and one to the other clips, each by EM."""
        window_samples = training_set.clips.shape[1]
        check_window(window_samples)
        frames = window_frames(front_end, window_samples)
        check_cost(
            features_cost(front_end, frames)
            + options.positive.cost(frames, front_end.dimensions)
            + options.negative.cost(frames, front_end.dimensions)
        )

        features = all_features(front_end, training_set.clips)
        is_call = training_set.labels == 1
        bound_samples = training_set.bounds_s[is_call] * front_end.rate_hz
        frame_starts = bound_samples - front_end.frame_samples / 2
        positive = fit_density(
            features[is_call],
            shape=options.positive,
            schedule=options.em,
            seed=seed,
            on_iteration=em_reporter(monitor, "positive", fraction=0.0),
            call_frames=np.round(frame_starts / front_end.hop_samples),
        )
        negative = fit_density(
            features[~is_call],
            shape=options.negative,
            schedule=options.em,
            seed=seed,
            on_iteration=em_reporter(monitor, "negative", fraction=float(is_call.mean())),
        )
        return cls(front_end, positive, negative)

    @classmethod
    def from_arrays(cls, front_end: CepstralFrontEnd, arrays: Mapping[str, Array]) -> "PairScorer":
        """Rebuild a scorer from the result of `arrays`."""

        def density(prefix: str) -> Density:
            names = [name for name in arrays if name.startswith(prefix)]
            return density_from_arrays({name.removeprefix(prefix): arrays[name] for name in names})

        return cls(front_end, positive=density("positive/"), negative=density("negative/"))

    @property
    def chain(self) -> Chain | None:
        """The positive model's Markov chain, if it has one."""
        return self.positive.chain if isinstance(self.positive, Hmm) else None

    def arrays(self) -> dict[str, Array]:
        """Return the parameters, under their names in a model file."""
        positive = {f"positive/{name}": array for name, array in self.positive.arrays().items()}
        negative = {f"negative/{name}": array for name, array in self.negative.arrays().items()}
        return positive | negative

    def cost(self, window_samples: int) -> Cost:
        """Estimate the cost of scoring one window."""
        frames = window_frames(self.front_end, window_samples)
        densities = self.positive.cost(frames) + self.negative.cost(frames)
        return features_cost(self.front_end, frames) + densities

    def block_windows(self, window_samples: int) -> int:
        """Return the number of windows to score at once."""
        return windows_per_block(self.cost(window_samples), window_samples, BLOCK_SAMPLES)

    def predict(self, windows: Floats) -> Prediction:
        """Score (windows, samples) audio."""
        features = self.front_end.features(windows)
        _, frames, dimensions = features.shape
        terms = self._terms(features)
        positive, negative = self._centred_densities
        scores = positive.log_likelihood(terms) - negative.log_likelihood(terms)
        if self._background_states:
            bounds_s = call_bounds(
                in_call=~np.isin(positive.paths(terms), self._background_states),
                times_s=self.front_end.frame_centres_s(frames),
                hop_s=self.front_end.hop_samples / self.front_end.rate_hz,
            )
        else:
            bounds_s = no_bounds(len(windows))
        centred_features = terms[1 : 1 + dimensions]
        segments = np.array_split(centred_features, min(EMBEDDING_SEGMENTS, frames), axis=1)
        embeddings = np.concatenate([segment.mean(axis=1) for segment in segments]).T
        return Prediction(scores, bounds_s, embeddings)

    def paths(self, windows: Floats) -> Ints:
        """Return the positive model's paths, shaped (windows, frames)."""
        positive, _ = self._centred_densities
        return positive.paths(self._terms(self.front_end.features(windows))).T

    def frames(self, window: Floats) -> Frames:
        """Decode one window with both densities. The evidence is their log ratio in each frame."""
        terms = self._terms(self.front_end.features(window[None]).astype(np.float64))
        positive, negative = (density.decode(terms) for density in self._centred_densities)
        lanes = [
            Lane(
                name="positive",
                unit=self.positive.unit,
                path=positive.path,
                posteriors=positive.posteriors,
                state_names=self._state_names(),
                background=self._background_states,
            ),
            Lane("negative", self.negative.unit, negative.path, negative.posteriors),
        ]
        evidence = positive.log_likelihoods - negative.log_likelihoods
        return cepstral_frames(self.front_end, window, lanes, evidence)

    def explain(self, window: Floats) -> tuple[Prediction, Frames]:
        """Return the results of both `predict` and `frames` for one window."""
        return self.predict(window[None]), self.frames(window)

    def adapted(
        self, training_set: TrainingSet, logit: Callable[[Floats], Floats], progress: Progress
    ) -> "PairScorer":
        """Move each density's means towards the new clips of its class."""
        features = all_features(self.front_end, training_set.clips)
        progress("Adapting the Gaussians", 0.5)
        calls = features[training_set.labels == 1]
        others = features[training_set.labels == 0]
        return replace(
            self,
            positive=map_adapted(self.positive, calls, RELEVANCE_CLIPS),
            negative=map_adapted(self.negative, others, RELEVANCE_CLIPS),
        )

    @cached_property
    def _centre(self) -> Floats:
        """A typical frame. It is subtracted from the features and the means, because float32
        would otherwise lose the squares to cancellation."""
        mixtures = self.negative.mixtures
        state_means = (mixtures.weights[..., None] * mixtures.means).sum(axis=1)
        return np.asarray(state_means.mean(axis=0))

    @cached_property
    def _centred_densities(self) -> tuple[Density, Density]:
        return shifted(self.positive, -self._centre), shifted(self.negative, -self._centre)

    @cached_property
    def _background_states(self) -> tuple[int, ...]:
        """The states of a left-right model that mean background: the first, and also the last if
        there are more than two. The states of other models have no meanings."""
        if not (self.chain and self.chain.is_left_right):
            return ()
        last = self.chain.states - 1
        return (0, last) if last > 1 else (0,)

    def _state_names(self) -> list[str]:
        if not self._background_states:
            return []
        call_states = len(self.positive.mixtures.weights) - len(self._background_states)
        if call_states == 1:
            call_names = ["call"]
        else:
            call_names = [f"call, part {part + 1}" for part in range(call_states)]
        return ["background before", *call_names, "background after"]

    def _terms(self, features: Floats) -> Floats:
        """Centre the features, and expand them into the terms that both densities need."""
        full = self.positive.mixtures.full or self.negative.mixtures.full
        return expand(features - self._centre.astype(features.dtype), full)
