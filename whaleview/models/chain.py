"""The forward, backward and Viterbi recursions of a Markov chain, for any kind of emission.

Emissions are log scores shaped (states, frames, clips), so that each step handles every clip at
once. Results have the emissions' precision, except that log-likelihoods are summed in float64.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.limits import MAX_STATES
from whaleview.models.cost import ELEMENT_OPERATIONS, LOOP_OPERATIONS, Cost
from whaleview.models.reprs import short_repr

# exp(-40) is negligible beside any term that matters, and the product of two is not denormal.
NEGLIGIBLE = -40.0
# This is used in place of log(0): differences of it stay finite, and sums of it fit float32.
IMPOSSIBLE = -1e30
# If every transition is at least this likely, a state dropped as negligible cannot matter later.
DENSE_FLOOR = 1e-8


@dataclass(frozen=True, eq=False)
class Posteriors:
    """The results of the forward-backward algorithm."""

    log_likelihood: Floats  # (clips,)
    states: Floats  # (states, frames, clips)
    transitions: Floats  # (states, states): expected counts, summed over frames and clips

    __repr__ = short_repr


@dataclass(frozen=True, eq=False)
class Chain:
    """The probabilities of starting in each state and of moving between states."""

    start: Floats  # (states,)
    transitions: Floats  # (from, to)
    end: Floats  # (states,): 1 where a path may finish, else 0

    __repr__ = short_repr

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
        """Build a chain in which every start and every transition is equally likely."""
        uniform = np.full(states, 1 / states)
        return cls(uniform, np.tile(uniform, (states, 1)), np.ones(states))

    @classmethod
    def left_right(cls, states: int, self_loops: bool = True) -> "Chain":
        """Build a chain that starts in its first state, and can only stay or move to the next."""
        stay = 0.5 if self_loops else 0.0
        transitions = stay * np.eye(states) + (1 - stay) * np.eye(states, k=1)
        transitions[-1, -1] = 1.0
        return cls(np.eye(states)[0], transitions, np.ones(states))

    @property
    def states(self) -> int:
        """The number of states."""
        return len(self.start)

    @property
    def is_left_right(self) -> bool:
        """Whether there are several states, and no path can return to an earlier one."""
        return self.states > 1 and not np.tril(self.transitions, k=-1).any()

    def log_likelihood(self, emissions: Floats) -> Floats:
        """Compute each clip's log-likelihood, summed over every path."""
        relative, offset = _relative(emissions)
        return offset + self._total(self.forward(relative))

    def forward(self, emissions: Floats) -> Floats:
        """Compute log P(frames so far, state now), shaped like the emissions."""
        alpha = emissions.copy()
        alpha[:, 0] += _log(self.start)[:, None]
        for frame in range(1, alpha.shape[1]):
            alpha[:, frame] += self._forward_step.propagate(alpha[:, frame - 1])
        return alpha

    def backward(self, emissions: Floats) -> Floats:
        """Compute log P(later frames | state now), shaped like the emissions."""
        beta = np.empty_like(emissions)
        beta[:, -1] = _log(self.end)[:, None]
        for frame in range(beta.shape[1] - 1, 0, -1):
            beta[:, frame - 1] = self._backward_step.propagate(beta[:, frame] + emissions[:, frame])
        return beta

    def posteriors(self, emissions: Floats) -> Posteriors:
        """Run the forward-backward algorithm."""
        relative, offset = _relative(emissions)
        alpha = self.forward(relative)
        beta = self.backward(relative)
        total = self._total(alpha)
        beta -= total
        counts = self._forward_step.counts(alpha[:, :-1], beta[:, 1:] + relative[:, 1:])
        beta += alpha
        # For very unlikely clips, rounding leaves sums that are not quite 1.
        states, _ = normalise(beta)
        return Posteriors(log_likelihood=offset + total, states=states, transitions=counts)

    def viterbi(self, emissions: Floats) -> Ints:
        """Find each clip's likeliest path. The result is (frames, clips)."""
        log_transitions = _log(self.transitions).astype(emissions.dtype)
        best, _ = _relative(emissions)
        best[:, 0] += _log(self.start)[:, None]
        for frame in range(1, best.shape[1]):
            best[:, frame] += (best[:, frame - 1, None] + log_transitions[:, :, None]).max(axis=0)
        # Finding each predecessor again on the way back is cheaper than storing them all.
        path = np.empty(best.shape[1:], np.intp)
        path[-1] = (best[:, -1] + _log(self.end)[:, None]).argmax(axis=0)
        for frame in range(len(path) - 1, 0, -1):
            path[frame - 1] = (best[:, frame - 1] + log_transitions[:, path[frame]]).argmax(axis=0)
        return path

    def sample(self, frames: int, clips: int, rng: np.random.Generator) -> Ints:
        """Draw random paths from the chain. The result is (frames, clips)."""
        path = np.empty((frames, clips), np.intp)
        path[0] = draw(np.tile(self.start, (clips, 1)), rng)
        for frame in range(1, frames):
            path[frame] = draw(self.transitions[path[frame - 1]], rng)
        return path

    def _total(self, alpha: Floats) -> Floats:
        """Sum the last frame's forward probabilities over the states that may end a path."""
        return log_sum(alpha[:, -1] + _log(self.end).astype(alpha.dtype)[:, None])

    @cached_property
    def _forward_step(self) -> "_DenseStep | _BandedStep":
        return _step(self.transitions)

    @cached_property
    def _backward_step(self) -> "_DenseStep | _BandedStep":
        return _step(self.transitions.T)


def chain_cost(frames: int, states: int) -> Cost:
    """Estimate the cost of the recursions on one clip, for any transitions among these states."""
    # At worst a step loops over every diagonal of the matrix, and holds a few copies of them all.
    step = ELEMENT_OPERATIONS * states**2 + LOOP_OPERATIONS * (3 + states)
    return Cost(memory_bytes=32 * states**2 + 48 * frames * states, operations=frames * step)


class _DenseStep:
    """One step of a recursion as a matrix product, for chains that allow every transition."""

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix

    def propagate(self, logs: Floats) -> Floats:
        """Move (states, clips) log probabilities on by one frame."""
        weights, peak = scaled_exp(logs)
        result = self._matrix.T.astype(logs.dtype) @ weights
        np.log(result, out=result)
        result += peak
        return result

    def counts(self, before: Floats, after: Floats) -> Floats:
        """Count the expected transitions, from the log probabilities on either side of each."""
        source = scaled_exp(before)[0].reshape(len(before), -1)
        target = scaled_exp(after)[0].reshape(len(after), -1)
        source /= np.einsum("ij,ij->j", source, self._matrix.astype(source.dtype) @ target)
        return np.asarray(self._matrix * (source @ target.T))


class _BandedStep:
    """One step of a recursion along the matrix's non-zero diagonals.

    It works in logs, so it stays exact however unlikely a state has become.
    """

    def __init__(self, matrix: Floats) -> None:
        states = len(matrix)
        self._states = states
        # Each band has its source states, its target states and its log probabilities.
        self._bands: list[tuple[slice, slice, Floats]] = []
        for offset in range(1 - states, states):
            band = np.diagonal(matrix, offset)
            if band.any():
                source = slice(max(0, -offset), states - max(0, offset))
                target = slice(max(0, offset), states - max(0, -offset))
                self._bands.append((source, target, _log(band)))

    def propagate(self, logs: Floats) -> Floats:
        """Move (states, clips) log probabilities on by one frame."""
        terms = np.full((len(self._bands), *logs.shape), IMPOSSIBLE, logs.dtype)
        for term, (source, target, band) in zip(terms, self._bands, strict=True):
            np.add(logs[source], band.astype(logs.dtype)[:, None], out=term[target])
        return log_sum(terms)

    def counts(self, before: Floats, after: Floats) -> Floats:
        """Count the expected transitions, from the log probabilities on either side of each."""
        counts = np.zeros((self._states, self._states))
        for source, target, band in self._bands:
            logs = before[source] + after[target] + band.astype(before.dtype)[:, None, None]
            expected = np.exp(np.clip(logs, NEGLIGIBLE, 0)).sum(axis=(1, 2))
            counts[source, target] += np.diag(np.where(band > IMPOSSIBLE, expected, 0))
        return counts


def _step(matrix: Floats) -> _DenseStep | _BandedStep:
    """Choose the faster step that is exact for this transition matrix."""
    return _DenseStep(matrix) if matrix.min() >= DENSE_FLOOR else _BandedStep(matrix)


def scaled_exp(logs: Floats) -> tuple[Floats, Floats]:
    """Return exp(logs - peak) and the peak, which is the largest value along the first axis."""
    peak = logs.max(axis=0)
    weights = logs - peak
    np.maximum(weights, NEGLIGIBLE, out=weights)
    return np.exp(weights, out=weights), peak


def log_sum(logs: Floats) -> Floats:
    """Compute log(sum(exp(logs))) along the first axis."""
    weights, peak = scaled_exp(logs)
    peak += np.log(weights.sum(axis=0))
    return peak


def normalise(logs: Floats) -> tuple[Floats, Floats]:
    """Turn logs into probabilities that sum to 1 along the first axis. Also return `log_sum`."""
    weights, peak = scaled_exp(logs)
    total = weights.sum(axis=0)
    weights /= total
    return weights, peak + np.log(total)


def draw(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """Draw one index from each distribution along the last axis."""
    cumulative = np.cumsum(probabilities, axis=-1)
    points = rng.random((*cumulative.shape[:-1], 1)) * cumulative[..., -1:]
    return np.asarray((cumulative <= points).sum(axis=-1))


def _relative(emissions: Floats) -> tuple[Floats, Floats]:
    """Subtract each frame's best score, to keep numbers small. Also return each clip's total."""
    peak = emissions.max(axis=0)
    return emissions - peak, peak.sum(axis=0, dtype=np.float64)


def _log(probabilities: Floats) -> Floats:
    """Take logs, with `IMPOSSIBLE` for a probability of 0."""
    logs = np.full(probabilities.shape, IMPOSSIBLE)
    return np.log(probabilities, out=logs, where=probabilities > 0)
