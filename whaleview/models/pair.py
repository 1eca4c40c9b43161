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
from whaleview.models.cepstral import all_features, cepstral_frames, reporter
from whaleview.models.chain import Chain
from whaleview.models.em import Expanded, Schedule, Shape, fit_density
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

SIDES = ("positive", "negative")
# In adaptation, a Gaussian moves halfway to the new frames once it has this many clips' worth.
RELEVANCE_CLIPS = 200
EMBEDDING_STRETCHES = 4


@dataclass(frozen=True)
class PairOptions:
    positive: Shape = Shape()
    negative: Shape = Shape()
    em: Schedule = Schedule()


@dataclass(frozen=True, eq=False)
class PairScorer:
    front_end: CepstralFrontEnd
    positive: Density
    negative: Density

    FrontEndType: ClassVar[type[Any]] = CepstralFrontEnd
    OptionsType: ClassVar[type[Any]] = PairOptions
    block_samples: ClassVar[int] = 2**21
    training_extra: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for density in (self.positive, self.negative):
            require(
                density.mixtures.dimensions == self.front_end.dimensions,
                f"A model has {density.mixtures.dimensions} dimensions, "
                f"but the front end gives {self.front_end.dimensions}.",
            )

    @classmethod
    def fit(
        cls,
        front_end: CepstralFrontEnd,
        options: PairOptions,
        training_set: TrainingSet,
        seed: int,
        monitor: TrainingMonitor,
    ) -> "PairScorer":
        features, is_call = all_features(front_end, training_set.clips), training_set.labels == 1
        samples = training_set.bounds_s[is_call] * front_end.rate_hz - front_end.frame_samples / 2
        call_frames = np.round(samples / front_end.hop_samples)
        positive = fit_density(
            features[is_call],
            options.positive,
            options.em,
            seed,
            reporter(monitor, "positive", 0.0),
            call_frames,
        )
        report = reporter(monitor, "negative", float(is_call.mean()))
        negative = fit_density(features[~is_call], options.negative, options.em, seed, report)
        return cls(front_end, positive, negative)

    @classmethod
    def from_arrays(cls, front_end: CepstralFrontEnd, arrays: Mapping[str, Array]) -> "PairScorer":
        def density(side: str) -> Density:
            own = {k.partition("/")[2]: v for k, v in arrays.items() if k.startswith(f"{side}/")}
            return density_from_arrays(own)

        return cls(front_end, *map(density, SIDES))

    @property
    def chain(self) -> Chain | None:
        return self.positive.chain if isinstance(self.positive, Hmm) else None

    def arrays(self) -> dict[str, Array]:
        return {
            f"{side}/{name}": array
            for side in SIDES
            for name, array in getattr(self, side).arrays().items()
        }

    def predict(self, windows: Floats) -> Prediction:
        features = self.front_end.features(windows)
        terms = self._expand(features)
        positive, negative = self._centred
        scores = positive.log_likelihood(terms) - negative.log_likelihood(terms)
        bounds_s = no_bounds(len(windows))
        if self._background:
            bounds_s = call_bounds(
                ~np.isin(positive.paths(terms), self._background),
                self.front_end.frame_centres_s(features.shape[1]),
                self.front_end.hop_samples / self.front_end.rate_hz,
            )
        centred = terms[1 : 1 + features.shape[2]]
        stretches = np.array_split(centred, min(EMBEDDING_STRETCHES, features.shape[1]), axis=1)
        return Prediction(
            scores, bounds_s, np.concatenate([part.mean(axis=1) for part in stretches]).T
        )

    def paths(self, windows: Floats) -> Ints:
        return self._centred[0].paths(self._expand(self.front_end.features(windows))).T

    def frames(self, window: Floats) -> Frames:
        terms = self._expand(self.front_end.features(window[None]).astype(np.float64))
        ours, theirs = (density.decode(terms) for density in self._centred)
        names, background = self._state_names(), self._background
        lanes = [
            Lane("positive", self.positive.unit, ours.path, ours.posteriors, names, background),
            Lane("negative", self.negative.unit, theirs.path, theirs.posteriors),
        ]
        evidence = ours.log_likelihoods - theirs.log_likelihoods
        return cepstral_frames(self.front_end, window, lanes, evidence)

    def adapted(
        self, training_set: TrainingSet, logit: Callable[[Floats], Floats], progress: Progress
    ) -> "PairScorer":
        features = all_features(self.front_end, training_set.clips)
        progress("Adapting the Gaussians", 0.5)
        return replace(
            self,
            positive=map_adapted(
                self.positive, features[training_set.labels == 1], RELEVANCE_CLIPS
            ),
            negative=map_adapted(
                self.negative, features[training_set.labels == 0], RELEVANCE_CLIPS
            ),
        )

    @cached_property
    def _centre(self) -> Floats:
        """Features are taken from here, or float32 would lose the squares to cancellation."""
        mixtures = self.negative.mixtures
        return np.asarray((mixtures.weights[..., None] * mixtures.means).sum(axis=1).mean(axis=0))

    @cached_property
    def _centred(self) -> list[Density]:
        return [shifted(one, -self._centre) for one in (self.positive, self.negative)]

    @cached_property
    def _background(self) -> tuple[int, ...]:
        """A left-right model reads as background, call, background; with two states, no second."""
        if not (self.chain and self.chain.is_left_right):
            return ()
        last = self.chain.states - 1
        return (0, last) if last > 1 else (0,)

    def _state_names(self) -> list[str]:
        if not self._background:
            return []
        parts = len(self.positive.mixtures.weights) - len(self._background)
        call = ["call"] if parts == 1 else [f"call, part {part + 1}" for part in range(parts)]
        return ["background before", *call, "background after"]

    def _expand(self, features: Floats) -> Floats:
        full = self.positive.mixtures.full or self.negative.mixtures.full
        return expand(features - self._centre.astype(features.dtype), full)


def map_adapted(density: Density, features: Floats, relevance_clips: float) -> Density:
    """The density with its means moved towards the features, the further the more there are."""
    if not len(features):
        return density
    frames, old = Expanded(features, density.mixtures.full), density.mixtures
    sums = frames.expect(shifted(density, -frames.centre)).sums
    relevance = relevance_clips * features.shape[1] / old.weights.size
    pull = sums[..., 1 : 1 + old.dimensions] - sums[..., :1] * (old.means - frames.centre)
    return shifted(density, pull / (sums[..., :1] + relevance))
