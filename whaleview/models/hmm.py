"""The densities of whole clips: a GMM-HMM, and a GMM for each frame. A GMM is a one-state HMM."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.errors import require
from whaleview.models.chain import Chain, log_sum, normalise
from whaleview.models.gaussians import Mixtures


@dataclass(frozen=True, eq=False)
class Decoding:
    """One clip, frame by frame."""

    path: Ints  # (frames,)
    posteriors: Floats  # (states, frames)
    log_likelihoods: (
        Floats  # (frames,): each frame given those before it, so they sum to the clip's
    )


@dataclass(frozen=True, eq=False)
class Hmm:
    """Methods take `terms`, the (terms, frames, clips) expansion of the features."""

    chain: Chain
    mixtures: Mixtures

    def __post_init__(self) -> None:
        require(self.chain.states == len(self.mixtures.weights), "Each state needs one mixture.")

    @classmethod
    def from_arrays(
        cls, start: Array, transitions: Array, weights: Array, means: Array, covariances: Array
    ) -> "Hmm":
        start, transitions, *mixtures = (
            np.asarray(array, float) for array in (start, transitions, weights, means, covariances)
        )
        return cls(Chain(start, transitions, np.ones(len(start))), Mixtures(*mixtures))

    def arrays(self) -> dict[str, Array]:
        chain = {"start": self.chain.start, "transitions": self.chain.transitions}
        return chain | _mixture_arrays(self.mixtures)

    @property
    def unit(self) -> str:
        """What a path is made of."""
        return "state" if self.chain.states > 1 else "component"

    def emissions(self, terms: Floats) -> Floats:
        return log_sum(self.mixtures.log_joint(terms))

    def log_likelihood(self, terms: Floats) -> Floats:
        return self.chain.log_likelihood(self.emissions(terms))

    def paths(self, terms: Floats) -> Ints:
        """(frames, clips): Viterbi states or, with only one state, the likeliest components."""
        if self.unit == "state":
            return self.chain.viterbi(self.emissions(terms))
        return np.asarray(self.mixtures.log_joint(terms)[:, 0].argmax(axis=0))

    def decode(self, terms: Floats) -> Decoding:
        shares, emissions = normalise(self.mixtures.log_joint(terms))
        posteriors = (
            self.chain.posteriors(emissions).states if self.unit == "state" else shares[:, 0]
        )
        steps = np.diff(log_sum(self.chain.forward(emissions))[:, 0], prepend=0)
        return Decoding(self.paths(terms)[:, 0], posteriors[..., 0], steps)

    def expect(self, terms: Floats) -> "Statistics":
        """EM's E step."""
        shares, emissions = normalise(self.mixtures.log_joint(terms))
        posteriors = self.chain.posteriors(emissions)
        shares *= posteriors.states
        sums = shares.reshape(self.mixtures.weights.size, -1) @ terms.reshape(len(terms), -1).T
        return Statistics(
            float(posteriors.log_likelihood.sum()),
            posteriors.states[:, 0].sum(axis=1, dtype=np.float64),
            posteriors.transitions,
            sums.reshape(*shares.shape[:2], -1).swapaxes(0, 1).astype(np.float64),
        )

    def sample(self, frames: int, clips: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """(clips, frames, dimensions) features, and the (clips, frames) states that gave them."""
        states = self.chain.sample(frames, clips, rng).T
        return self.mixtures.sample(states, rng), states


@dataclass(frozen=True, eq=False)
class Statistics:
    log_likelihood: float
    starts: Floats  # (states,)
    transitions: Floats  # (states, states)
    sums: Floats  # (states, components, terms)

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.log_likelihood + other.log_likelihood,
            self.starts + other.starts,
            self.transitions + other.transitions,
            self.sums + other.sums,
        )


@dataclass(frozen=True, eq=False)
class FrameMixtures:
    """Frame t has mixture t to itself. Frames beyond the last mixture start again at the first."""

    mixtures: Mixtures
    unit = "component"

    def arrays(self) -> dict[str, Array]:
        return _mixture_arrays(self.mixtures)

    def log_likelihood(self, terms: Floats) -> Floats:
        return np.asarray(log_sum(self._log_joint(terms)).sum(axis=0, dtype=np.float64))

    def paths(self, terms: Floats) -> Ints:
        return np.asarray(self._log_joint(terms).argmax(axis=0))

    def decode(self, terms: Floats) -> Decoding:
        shares, steps = normalise(self._log_joint(terms)[..., 0])
        return Decoding(shares.argmax(axis=0), shares, steps)

    def expect(self, terms: Floats) -> Statistics:
        shares, steps = normalise(self._log_joint(terms))
        sums = shares.swapaxes(0, 1) @ terms.transpose(1, 2, 0)
        return Statistics(float(steps.sum()), np.zeros(0), np.zeros(0), sums.astype(np.float64))

    def sample(self, frames: int, clips: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        states = np.tile(self._states(frames), (clips, 1))
        return self.mixtures.sample(states, rng), states

    def _states(self, frames: int) -> Ints:
        return np.arange(frames) % len(self.mixtures.weights)

    def _log_joint(self, terms: Floats) -> Floats:
        return self.mixtures.log_joint_along(self._states(terms.shape[1]), terms)


Density = Hmm | FrameMixtures


def density_from_arrays(arrays: Mapping[str, Array]) -> Density:
    if "start" in arrays:
        return Hmm.from_arrays(**arrays)
    return FrameMixtures(Mixtures(**{name: np.asarray(x, float) for name, x in arrays.items()}))


def shifted(density: Density, offset: Floats) -> Density:
    """With the offset added to its means."""
    return replace(
        density, mixtures=replace(density.mixtures, means=density.mixtures.means + offset)
    )


def _mixture_arrays(mixtures: Mixtures) -> dict[str, Array]:
    return {name: getattr(mixtures, name) for name in ("weights", "means", "covariances")}
