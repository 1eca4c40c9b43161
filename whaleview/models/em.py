"""Expectation-maximisation for the densities, from k-means starts."""

import operator
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.limits import MAX_STATES
from whaleview.base.parallel import blocks, each
from whaleview.models.chain import Chain
from whaleview.models.gaussians import Mixtures, expand
from whaleview.models.hmm import Density, FrameMixtures, Hmm, Statistics, shifted

BLOCK_FRAMES = 11_000
KMEANS_FRAMES_PER_COMPONENT = 300
# Keeps every allowed transition possible, and an ergodic chain on its fast path.
TRANSITION_FLOOR = 1e-7

OnIteration = Callable[[str, int, float], None]
"""Called with the run's name, the iteration and the mean log-likelihood of a clip."""


@dataclass(frozen=True)
class Shape:
    type: Literal["gmm", "frame-gmms", "ergodic", "left-right"] = "gmm"
    states: int = 1
    components: int = 1
    covariance: Literal["full", "diagonal"] = "full"
    self_loops: bool = True
    start_from_bounds: bool = False

    def __post_init__(self) -> None:
        require(1 <= self.states <= MAX_STATES, f"Use from 1 to {MAX_STATES} states.")
        require(1 <= self.components <= 1024, "Use from 1 to 1,024 components.")


@dataclass(frozen=True)
class Schedule:
    restarts: int = 5
    termination: Literal["relative", "absolute"] = "relative"
    tolerance: float = 1e-4
    max_iterations: int = 300
    covariance_floor: float = 1e-4  # as a share of the features' mean variance

    def __post_init__(self) -> None:
        require(self.restarts >= 1, "restarts must be 1 or more.")
        require(self.max_iterations >= 1, "max_iterations must be 1 or more.")
        require(self.tolerance >= 0, "tolerance must not be negative.")
        require(self.covariance_floor > 0, "covariance_floor must be above 0.")

    def has_converged(self, before: float, after: float) -> bool:
        scale = abs(before) if self.termination == "relative" else 1.0
        return abs(after - before) <= self.tolerance * scale


class Expanded:
    """Training features, centred and expanded once, in blocks."""

    def __init__(self, features: Floats, full: bool) -> None:
        self.centre = features.mean(axis=(0, 1), dtype=np.float64)
        self.features = features - self.centre.astype(features.dtype)
        self.full = full
        parts = blocks(len(features), BLOCK_FRAMES // features.shape[1])
        self.blocks = [expand(self.features[part], full) for part in parts]
        self.variance = max(float(self.features.var()), 1e-6)

    def expect(self, density: Density) -> Statistics:
        return reduce(operator.add, each(density.expect, self.blocks))

    def log_likelihoods(self, density: Density) -> Floats:
        """(clips,), under a density that has not been centred."""
        centred = shifted(density, -self.centre)
        return np.concatenate(list(each(centred.log_likelihood, self.blocks)))


def fit_density(
    features: Floats,
    shape: Shape,
    schedule: Schedule,
    seed: int,
    on_iteration: OnIteration = lambda *_: None,
    call_frames: Floats | None = None,
) -> Density:
    """The best of several runs of EM on (clips, frames, dimensions) features.

    `call_frames` (clips, 2) gives the first and last frame of each call, or NaN.
    """
    if shape.type == "frame-gmms":
        return _fit_each_frame(features, shape, schedule, seed, on_iteration)
    clips, size = len(features), features.shape[2]
    if shape.type == "gmm":
        features = features.reshape(-1, 1, size)
    frames = Expanded(features, shape.covariance == "full")
    floor = schedule.covariance_floor * frames.variance
    runs = []
    for restart in range(schedule.restarts):
        hmm = _first_guess(
            frames, shape, floor, np.random.default_rng([seed, restart]), call_frames
        )
        previous = np.nan
        for iteration in range(schedule.max_iterations):
            hmm, total = improve(hmm, frames, floor)
            on_iteration(f"start {restart + 1}", iteration, total / clips)
            if schedule.has_converged(previous, total):
                break
            previous = total
        runs.append((total, hmm))
    best = max(runs, key=lambda run: run[0])[1]
    return shifted(best, frames.centre)


def improve(hmm: Hmm, frames: Expanded, floor: float) -> tuple[Hmm, float]:
    """One iteration: the next model, and this one's log-likelihood."""
    found = frames.expect(hmm)
    chain = Chain(
        _proportions(found.starts, hmm.chain.start),
        _proportions(found.transitions, hmm.chain.transitions),
        hmm.chain.end,
    )
    # A component that has lost its frames becomes the data's own Gaussian, not a spike.
    overall = found.sums.sum(axis=(0, 1))
    sums = found.sums + 1e-6 * overall / overall[0]
    mixtures = Mixtures.estimate(sums, hmm.mixtures.dimensions, frames.full, floor)
    return Hmm(chain, mixtures), found.log_likelihood


def _proportions(counts: Floats, before: Floats) -> Floats:
    """Rows that sum to 1, in which what was impossible stays so."""
    rows = (counts + TRANSITION_FLOOR * (counts.sum(axis=-1, keepdims=True) + 1e-9)) * (before > 0)
    return np.asarray(rows / rows.sum(axis=-1, keepdims=True))


def _fit_each_frame(
    features: Floats, shape: Shape, schedule: Schedule, seed: int, on_iteration: OnIteration
) -> FrameMixtures:
    single = Shape("gmm", 1, shape.components, shape.covariance)

    def fit_frame(frame: int) -> Mixtures:
        def report(run: str, iteration: int, value: float) -> None:
            on_iteration(f"frame {frame + 1}, {run}", iteration, value)

        own = features[:, frame, None]
        return fit_density(own, single, schedule, seed * 1000 + frame, report).mixtures

    fitted = [
        (m.weights, m.means, m.covariances) for m in each(fit_frame, range(features.shape[1]))
    ]
    return FrameMixtures(Mixtures(*(np.concatenate(part) for part in zip(*fitted, strict=True))))


def _first_guess(
    frames: Expanded,
    shape: Shape,
    floor: float,
    rng: np.random.Generator,
    call_frames: Floats | None,
) -> Hmm:
    """Deal the frames out to the states, then run k-means within each (thesis 4.3.6, 6.4.4.2)."""
    clips, length, size = frames.features.shape
    if shape.type == "left-right":
        chain = Chain.left_right(shape.states, shape.self_loops)
        states = _stretches(clips, length, shape, rng, call_frames)
    else:
        chain = Chain.ergodic(1 if shape.type == "gmm" else shape.states)
        states = rng.permutation(clips * length).reshape(clips, length) % chain.states
    sums = [
        _cluster_sums(frames.features[states == state], shape.components, frames.full, rng)
        for state in range(chain.states)
    ]
    return Hmm(chain, Mixtures.estimate(np.stack(sums), size, frames.full, floor))


def _stretches(
    clips: int, length: int, shape: Shape, rng: np.random.Generator, call_frames: Floats | None
) -> Ints:
    """(clips, frames): each clip cut into one stretch for each state. -1 leaves a frame out."""
    count, frames = shape.states, np.arange(length)
    require(count <= length, f"A clip has {length} frames: use at most that many states.")
    if not shape.self_loops:
        return np.tile(np.minimum(frames, count - 1), (clips, 1))
    if not shape.start_from_bounds:
        cuts = 1 + rng.random((clips, length - 1)).argsort(axis=1)[:, : count - 1]
        return np.asarray((frames[:, None] >= cuts[:, None]).sum(axis=2))
    require(count >= 3, "Starting from call bounds needs 3 or more states.")
    if call_frames is None or not np.isfinite(call_frames).any():
        raise WhaleviewError("No training clip has call bounds. Mark some, or start without them.")
    along = (frames - call_frames[:, :1]) / (np.diff(call_frames, axis=1) + 1)
    states = np.clip(1 + np.floor(along * (count - 2)), 0, count - 1)
    return np.asarray(np.nan_to_num(states, nan=-1), int)


def _cluster_sums(points: Floats, count: int, full: bool, rng: np.random.Generator) -> Floats:
    """(components, terms): the sums of each k-means cluster, on a sample of the points."""
    from scipy.cluster.vq import kmeans2

    require(
        len(points) >= 2 * count,
        f"Too little data: a state has {len(points)} frames for {count} components. "
        "Label more clips, or use fewer states or components.",
    )
    points = points[rng.permutation(len(points))[: KMEANS_FRAMES_PER_COMPONENT * count]]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        members = kmeans2(points, points[:count], minit="matrix", check_finite=False)[1]
    terms = expand(points[:, None].astype(np.float64), full)[:, 0]
    # Each cluster borrows one average frame, so that a small or empty one is still sound.
    return np.asarray((members == np.arange(count)[:, None]) @ terms.T + terms.mean(axis=1))
