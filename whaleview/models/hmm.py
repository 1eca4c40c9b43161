"""Two densities of whole clips: a GMM-HMM, and a separate GMM for each frame.

A plain GMM is an HMM with one state. The methods take `terms`, which is the (terms, frames, clips)
result of `gaussians.expand`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.errors import require
from whaleview.models.chain import Chain, chain_cost, log_sum, normalise
from whaleview.models.cost import Cost
from whaleview.models.gaussians import Mixtures, mixtures_along_cost, mixtures_cost
from whaleview.models.reprs import short_repr


@dataclass(frozen=True, eq=False)
class Decoding:
    """A density's analysis of one clip, frame by frame."""

    path: Ints  # (frames,)
    posteriors: Floats  # (states, frames)
    # (frames,): of each frame given those before it, so that they sum to the clip's.
    log_likelihoods: Floats

    __repr__ = short_repr


@dataclass(frozen=True, eq=False)
class Statistics:
    """The sufficient statistics of EM. Those of separate blocks of clips can be added."""

    log_likelihood: float
    starts: Floats  # (states,): the expected number of paths that start in each state
    transitions: Floats  # (states, states): the expected number of each transition
    sums: Floats  # (states, components, terms): the terms, weighted by each Gaussian's posterior

    __repr__ = short_repr

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            log_likelihood=self.log_likelihood + other.log_likelihood,
            starts=self.starts + other.starts,
            transitions=self.transitions + other.transitions,
            sums=self.sums + other.sums,
        )


@dataclass(frozen=True, eq=False)
class Hmm:
    """A hidden Markov model whose states emit Gaussian mixtures."""

    chain: Chain
    mixtures: Mixtures

    def __post_init__(self) -> None:
        require(self.chain.states == len(self.mixtures.weights), "Each state needs one mixture.")

    def __repr__(self) -> str:
        return f"Hmm({self.mixtures!r})"

    @classmethod
    def from_arrays(
        cls, start: Array, transitions: Array, weights: Array, means: Array, covariances: Array
    ) -> "Hmm":
        """Build an HMM in which a path may end in any state."""
        chain = Chain(
            start=np.asarray(start, float),
            transitions=np.asarray(transitions, float),
            end=np.ones(len(start)),
        )
        return cls(chain, Mixtures.from_arrays(weights, means, covariances))

    def arrays(self) -> dict[str, Array]:
        """Return the arguments of `from_arrays`."""
        chain = {"start": self.chain.start, "transitions": self.chain.transitions}
        return chain | self.mixtures.arrays()

    @property
    def unit(self) -> str:
        """What a path consists of: "state", or "component" if there is only one state."""
        return "state" if self.chain.states > 1 else "component"

    def cost(self, frames: int) -> Cost:
        """Estimate the cost of scoring a clip of this many frames."""
        mixtures = self.mixtures
        emissions = mixtures_cost(frames, mixtures.weights.size, mixtures.dimensions, mixtures.full)
        return emissions + chain_cost(frames, self.chain.states)

    def emissions(self, terms: Floats) -> Floats:
        """Compute each state's log-density, shaped (states, frames, clips)."""
        return log_sum(self.mixtures.log_joint(terms))

    def log_likelihood(self, terms: Floats) -> Floats:
        """Compute the log-likelihood of each clip."""
        return self.chain.log_likelihood(self.emissions(terms))

    def paths(self, terms: Floats) -> Ints:
        """Return the (frames, clips) Viterbi states or, for a GMM, the likeliest components."""
        if self.chain.states > 1:
            return self.chain.viterbi(self.emissions(terms))
        return np.asarray(self.mixtures.log_joint(terms)[:, 0].argmax(axis=0))

    def decode(self, terms: Floats) -> Decoding:
        """Analyse the first clip frame by frame."""
        responsibilities, emissions = normalise(self.mixtures.log_joint(terms))
        if self.chain.states > 1:
            posteriors = self.chain.posteriors(emissions).states
        else:
            posteriors = responsibilities[:, 0]
        cumulative = log_sum(self.chain.forward(emissions))[:, 0]
        return Decoding(
            path=self.paths(terms)[:, 0],
            posteriors=posteriors[..., 0],
            log_likelihoods=np.diff(cumulative, prepend=0),
        )

    def expect(self, terms: Floats) -> Statistics:
        """Run the E step of EM."""
        responsibilities, emissions = normalise(self.mixtures.log_joint(terms))
        posteriors = self.chain.posteriors(emissions)
        responsibilities *= posteriors.states
        per_gaussian = responsibilities.reshape(self.mixtures.weights.size, -1)
        sums = per_gaussian @ terms.reshape(len(terms), -1).T
        sums = sums.reshape(*responsibilities.shape[:2], -1).swapaxes(0, 1)
        return Statistics(
            log_likelihood=float(posteriors.log_likelihood.sum()),
            starts=posteriors.states[:, 0].sum(axis=1, dtype=np.float64),
            transitions=posteriors.transitions,
            sums=sums.astype(np.float64),
        )

    def sample(self, frames: int, clips: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Draw (clips, frames, dimensions) features. Also return their (clips, frames) states."""
        states = self.chain.sample(frames, clips, rng).T
        return self.mixtures.sample(states, rng), states


@dataclass(frozen=True, eq=False)
class FrameMixtures:
    """A separate GMM for each frame. In a longer clip, the GMMs are used again from the first."""

    mixtures: Mixtures
    unit = "component"

    def __repr__(self) -> str:
        return f"FrameMixtures({self.mixtures!r})"

    def arrays(self) -> dict[str, Array]:
        """Return the parameters, by name."""
        return self.mixtures.arrays()

    def cost(self, frames: int) -> Cost:
        """Estimate the cost of scoring a clip of this many frames."""
        _, components, dimensions = self.mixtures.means.shape
        return mixtures_along_cost(frames, components, dimensions, self.mixtures.full)

    def log_likelihood(self, terms: Floats) -> Floats:
        """Compute the log-likelihood of each clip."""
        return np.asarray(log_sum(self._log_joint(terms)).sum(axis=0, dtype=np.float64))

    def paths(self, terms: Floats) -> Ints:
        """Return the likeliest components, shaped (frames, clips)."""
        return np.asarray(self._log_joint(terms).argmax(axis=0))

    def decode(self, terms: Floats) -> Decoding:
        """Analyse the first clip frame by frame."""
        responsibilities, log_likelihoods = normalise(self._log_joint(terms)[..., 0])
        return Decoding(responsibilities.argmax(axis=0), responsibilities, log_likelihoods)

    def expect(self, terms: Floats) -> Statistics:
        """Run the E step of EM. There is no chain, so there are no starts or transitions."""
        responsibilities, log_likelihoods = normalise(self._log_joint(terms))
        sums = responsibilities.swapaxes(0, 1) @ terms.transpose(1, 2, 0)
        return Statistics(
            log_likelihood=float(log_likelihoods.sum()),
            starts=np.zeros(0),
            transitions=np.zeros(0),
            sums=sums.astype(np.float64),
        )

    def sample(self, frames: int, clips: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Draw (clips, frames, dimensions) features. Also return which GMM gave each frame."""
        states = np.tile(self._states(frames), (clips, 1))
        return self.mixtures.sample(states, rng), states

    def _states(self, frames: int) -> Ints:
        """Return the index of each frame's GMM."""
        return np.arange(frames) % len(self.mixtures.weights)

    def _log_joint(self, terms: Floats) -> Floats:
        return self.mixtures.log_joint_along(self._states(terms.shape[1]), terms)


Density = Hmm | FrameMixtures


def density_from_arrays(arrays: Mapping[str, Array]) -> Density:
    """Rebuild either kind of density from the result of its `arrays`."""
    if "start" in arrays:
        return Hmm.from_arrays(**arrays)
    return FrameMixtures(Mixtures.from_arrays(**arrays))


def shifted(density: Density, offset: Floats) -> Density:
    """Return a copy of the density with the offset added to its means."""
    mixtures = replace(density.mixtures, means=density.mixtures.means + offset)
    return replace(density, mixtures=mixtures)
