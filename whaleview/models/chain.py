"""A Markov chain's recursions, apart from what its states emit.

Emissions are log scores shaped (states, frames, clips), so that each step handles every clip at
once. Results have the emissions' precision, except that log-likelihoods are summed in float64.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.limits import MAX_STATES

# exp(-40) vanishes beside any term that matters, and products of two never become denormal.
NEGLIGIBLE = -40.0
# Stands in for log(0): differences of it stay finite, and sums of it fit float32.
IMPOSSIBLE = -1e30
# With every transition this likely, a state dropped as negligible can never matter later.
DENSE_FLOOR = 1e-8


@dataclass(frozen=True, eq=False)
class Posteriors:
    log_likelihood: Floats  # (clips,)
    states: Floats  # (states, frames, clips)
    transitions: Floats  # (states, states): expected counts, summed over frames and clips


@dataclass(frozen=True, eq=False)
class Chain:
    start: Floats  # (states,)
    transitions: Floats  # (from, to)
    end: Floats  # (states,): 1 where a path may finish, else 0

    def __post_init__(self) -> None:
        states = len(self.start)
        require(states <= MAX_STATES, f"An HMM may have up to {MAX_STATES} states.")
        require(
            self.start.shape == self.end.shape == (states,)
            and self.transitions.shape == (states, states),
            "The start probabilities and the transition matrix must have the same states.",
        )
        for name, rows in (("start", self.start[None]), ("transition", self.transitions)):
            require(
                np.all(rows >= 0) and np.allclose(rows.sum(axis=1), 1, atol=1e-4),
                f"The {name} probabilities must not be negative, and must sum to 1.",
            )
        require(np.isin(self.end, (0, 1)).all() and self.end.any(), "No state may end a path.")

    @classmethod
    def ergodic(cls, states: int) -> "Chain":
        uniform = np.full(states, 1 / states)
        return cls(uniform, np.tile(uniform, (states, 1)), np.ones(states))

    @classmethod
    def left_right(cls, states: int, self_loops: bool = True) -> "Chain":
        stay = 0.5 if self_loops else 0.0
        transitions = stay * np.eye(states) + (1 - stay) * np.eye(states, k=1)
        transitions[-1, -1] = 1.0
        return cls(np.eye(states)[0], transitions, np.ones(states))

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def is_left_right(self) -> bool:
        return self.states > 1 and not np.tril(self.transitions, k=-1).any()

    def log_likelihood(self, emissions: Floats) -> Floats:
        """(clips,): the log of the sum over every path."""
        relative, offset = _relative(emissions)
        return offset + self._total(self.forward(relative))

    def forward(self, emissions: Floats) -> Floats:
        """log P(frames so far, state now), shaped like the emissions."""
        alpha = emissions.copy()
        alpha[:, 0] += _log(self.start)[:, None]
        for frame in range(1, alpha.shape[1]):
            alpha[:, frame] += self._onward.carry(alpha[:, frame - 1])
        return alpha

    def backward(self, emissions: Floats) -> Floats:
        """log P(later frames | state now), shaped like the emissions."""
        beta = np.empty_like(emissions)
        beta[:, -1] = _log(self.end)[:, None]
        for frame in range(beta.shape[1] - 1, 0, -1):
            beta[:, frame - 1] = self._back.carry(beta[:, frame] + emissions[:, frame])
        return beta

    def posteriors(self, emissions: Floats) -> Posteriors:
        relative, offset = _relative(emissions)
        alpha, beta = self.forward(relative), self.backward(relative)
        total = self._total(alpha)
        beta -= total
        counts = self._onward.counts(alpha[:, :-1], beta[:, 1:] + relative[:, 1:])
        beta += alpha
        # Far from a model, rounding leaves sums that are not quite 1.
        states = normalise(beta)[0]
        return Posteriors(offset + total, states, counts)

    def viterbi(self, emissions: Floats) -> Ints:
        """(frames, clips): the likeliest path."""
        steps = _log(self.transitions).astype(emissions.dtype)
        best = _relative(emissions)[0]
        best[:, 0] += _log(self.start)[:, None]
        for frame in range(1, best.shape[1]):
            best[:, frame] += (best[:, frame - 1, None] + steps[:, :, None]).max(axis=0)
        # Finding each predecessor again on the way back is cheaper than storing them all.
        path = np.empty(best.shape[1:], np.intp)
        path[-1] = (best[:, -1] + _log(self.end)[:, None]).argmax(axis=0)
        for frame in range(len(path) - 1, 0, -1):
            path[frame - 1] = (best[:, frame - 1] + steps[:, path[frame]]).argmax(axis=0)
        return path

    def sample(self, frames: int, clips: int, rng: np.random.Generator) -> Ints:
        """(frames, clips): paths drawn from the chain."""
        path = np.empty((frames, clips), np.intp)
        path[0] = draw(np.tile(self.start, (clips, 1)), rng)
        for frame in range(1, frames):
            path[frame] = draw(self.transitions[path[frame - 1]], rng)
        return path

    def _total(self, alpha: Floats) -> Floats:
        return log_sum(alpha[:, -1] + _log(self.end).astype(alpha.dtype)[:, None])

    @cached_property
    def _onward(self) -> "_DenseStep | _BandedStep":
        return _step(self.transitions)

    @cached_property
    def _back(self) -> "_DenseStep | _BandedStep":
        return _step(self.transitions.T)


class _DenseStep:
    """A step between any two states: one matrix product."""

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix

    def carry(self, logs: Floats) -> Floats:
        weights, peak = scaled_exp(logs)
        carried = self._matrix.T.astype(logs.dtype) @ weights
        np.log(carried, out=carried)
        carried += peak
        return carried

    def counts(self, before: Floats, after: Floats) -> Floats:
        (source, _), (target, _) = scaled_exp(before), scaled_exp(after)
        source, target = source.reshape(len(source), -1), target.reshape(len(target), -1)
        source /= np.einsum("ij,ij->j", source, self._matrix.astype(source.dtype) @ target)
        return np.asarray(self._matrix * (source @ target.T))


class _BandedStep:
    """A step along the matrix's diagonals, in logs: exact however far a state has fallen behind."""

    def __init__(self, matrix: Floats) -> None:
        self._states = states = len(matrix)
        self._bands = [
            (
                slice(max(0, -k), states - max(0, k)),
                slice(max(0, k), states - max(0, -k)),
                _log(band),
            )
            for k in range(1 - states, states)
            if (band := np.diagonal(matrix, k)).any()
        ]

    def carry(self, logs: Floats) -> Floats:
        terms = np.full((len(self._bands), *logs.shape), IMPOSSIBLE, logs.dtype)
        for term, (source, target, band) in zip(terms, self._bands, strict=True):
            np.add(logs[source], band.astype(logs.dtype)[:, None], out=term[target])
        return log_sum(terms)

    def counts(self, before: Floats, after: Floats) -> Floats:
        counts = np.zeros((self._states, self._states))
        for source, target, band in self._bands:
            logs = before[source] + after[target] + band.astype(before.dtype)[:, None, None]
            expected = np.exp(np.clip(logs, NEGLIGIBLE, 0)).sum(axis=(1, 2))
            counts[source, target] += np.diag(np.where(band > IMPOSSIBLE, expected, 0))
        return counts


def _step(matrix: Floats) -> _DenseStep | _BandedStep:
    return _DenseStep(matrix) if matrix.min() >= DENSE_FLOOR else _BandedStep(matrix)


def scaled_exp(logs: Floats) -> tuple[Floats, Floats]:
    """exp(logs - peak) and the peak, which is the largest value along the first axis."""
    peak = logs.max(axis=0)
    weights = logs - peak
    np.maximum(weights, NEGLIGIBLE, out=weights)
    return np.exp(weights, out=weights), peak


def log_sum(logs: Floats) -> Floats:
    """log(sum(exp(logs))) along the first axis."""
    weights, peak = scaled_exp(logs)
    peak += np.log(weights.sum(axis=0))
    return peak


def normalise(logs: Floats) -> tuple[Floats, Floats]:
    """Probabilities that sum to 1 along the first axis, and the log of what they summed to."""
    weights, peak = scaled_exp(logs)
    total = weights.sum(axis=0)
    weights /= total
    return weights, peak + np.log(total)


def draw(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """(..., choices) -> (...): one choice from each row."""
    bounds = np.cumsum(probabilities, axis=-1)
    return np.asarray((bounds <= rng.random((*bounds.shape[:-1], 1)) * bounds[..., -1:]).sum(-1))


def _relative(emissions: Floats) -> tuple[Floats, Floats]:
    """Take each frame's best score out, so that the recursions work on small numbers."""
    peak = emissions.max(axis=0)
    return emissions - peak, peak.sum(axis=0, dtype=np.float64)


def _log(probabilities: Floats) -> Floats:
    logs = np.full(probabilities.shape, IMPOSSIBLE)
    return np.log(probabilities, out=logs, where=probabilities > 0)
