"""Expectation-maximisation (EM) for the densities, starting from k-means."""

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
from whaleview.models.chain import Chain, chain_cost
from whaleview.models.cost import Cost
from whaleview.models.gaussians import Mixtures, expand, mixtures_along_cost, mixtures_cost
from whaleview.models.hmm import Density, FrameMixtures, Hmm, Statistics, shifted

BLOCK_FRAMES = 11_000
KMEANS_FRAMES_PER_COMPONENT = 300
# This keeps every allowed transition possible, and lets an ergodic chain use its faster recursion.
TRANSITION_FLOOR = 1e-7

OnIteration = Callable[[str, int, float], None]
"""Called with the run's name, the iteration and the mean log-likelihood of a clip."""


@dataclass(frozen=True)
class Shape:
    """The structure and size of a density."""

    type: Literal["gmm", "frame-gmms", "ergodic", "left-right"] = "gmm"
    states: int = 1
    components: int = 1
    covariance: Literal["full", "diagonal"] = "full"
    self_loops: bool = True  # whether a left-right model may stay in a state
    start_from_bounds: bool = False  # whether its first guess follows reviewers' call bounds

    def __post_init__(self) -> None:
        require(1 <= self.states <= MAX_STATES, f"Use from 1 to {MAX_STATES} states.")
        require(1 <= self.components <= 1024, "Use from 1 to 1,024 components.")

    def cost(self, frames: int, dimensions: int) -> Cost:
        """Return the `cost` that a density of this shape will have once it is fitted."""
        full = self.covariance == "full"
        if self.type == "frame-gmms":
            return mixtures_along_cost(frames, self.components, dimensions, full)
        states = 1 if self.type == "gmm" else self.states
        emissions = mixtures_cost(frames, states * self.components, dimensions, full)
        return emissions + chain_cost(frames, states)


@dataclass(frozen=True)
class Schedule:
    """How many times EM is run, and when each run ends."""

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
        """Tell whether the log-likelihood changed by no more than the tolerance."""
        scale = abs(before) if self.termination == "relative" else 1.0
        return abs(after - before) <= self.tolerance * scale


class Expanded:
    """(clips, frames, dimensions) features, centred and expanded once for every EM iteration."""

    def __init__(self, features: Floats, full: bool) -> None:
        self.centre = features.mean(axis=(0, 1), dtype=np.float64)
        self.features = features - self.centre.astype(features.dtype)
        self.full = full
        parts = blocks(len(features), BLOCK_FRAMES // features.shape[1])
        self.blocks = [expand(self.features[part], full) for part in parts]
        self.variance = max(float(self.features.var()), 1e-6)

    def expect(self, density: Density) -> Statistics:
        """Run the E step on every block. The density must be centred as the features are."""
        return reduce(operator.add, each(density.expect, self.blocks))

    def log_likelihoods(self, density: Density) -> Floats:
        """Compute each clip's log-likelihood, under a density that has not been centred."""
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
    """Run EM several times on (clips, frames, dimensions) features, and return the best result.

    `call_frames` is (clips, 2), and gives the first and last frame of each call, or NaN.
    """
    if shape.type == "frame-gmms":
        return _fit_each_frame(features, shape, schedule, seed, on_iteration)
    clips, _, dimensions = features.shape
    if shape.type == "gmm":
        features = features.reshape(-1, 1, dimensions)
    frames = Expanded(features, full=shape.covariance == "full")
    floor = schedule.covariance_floor * frames.variance
    runs = []
    for restart in range(schedule.restarts):
        rng = np.random.default_rng([seed, restart])
        hmm = _first_guess(frames, shape, floor, rng, call_frames)
        previous = np.nan
        for iteration in range(schedule.max_iterations):
            hmm, log_likelihood = improve(hmm, frames, floor)
            on_iteration(f"start {restart + 1}", iteration, log_likelihood / clips)
            if schedule.has_converged(previous, log_likelihood):
                break
            previous = log_likelihood
        runs.append((log_likelihood, hmm))
    _, best = max(runs, key=lambda run: run[0])
    return shifted(best, frames.centre)


def improve(hmm: Hmm, frames: Expanded, floor: float) -> tuple[Hmm, float]:
    """Run one EM iteration. Return the new model, and the log-likelihood of the old one."""
    statistics = frames.expect(hmm)
    chain = Chain(
        start=_proportions(statistics.starts, hmm.chain.start),
        transitions=_proportions(statistics.transitions, hmm.chain.transitions),
        end=hmm.chain.end,
    )
    # Adding a trace of the whole data turns a component with no frames into a broad Gaussian.
    overall = statistics.sums.sum(axis=(0, 1))
    sums = statistics.sums + 1e-6 * overall / overall[0]
    mixtures = Mixtures.estimate(sums, hmm.mixtures.dimensions, frames.full, floor)
    return Hmm(chain, mixtures), statistics.log_likelihood


def map_adapted(density: Density, features: Floats, relevance_clips: float) -> Density:
    """Move the density's means towards new features, by maximum a posteriori (MAP) adaptation.

    An average Gaussian moves halfway once the features hold `relevance_clips` clips.
    """
    if not len(features):
        return density
    mixtures = density.mixtures
    frames = Expanded(features, mixtures.full)
    sums = frames.expect(shifted(density, -frames.centre)).sums
    counts = sums[..., :1]
    deviations = sums[..., 1 : 1 + mixtures.dimensions] - counts * (mixtures.means - frames.centre)
    relevance_frames = relevance_clips * features.shape[1] / mixtures.weights.size
    return shifted(density, deviations / (counts + relevance_frames))


def _proportions(counts: Floats, previous: Floats) -> Floats:
    """Turn counts into rows that sum to 1. Probabilities that were 0 stay 0, and no others are."""
    totals = counts.sum(axis=-1, keepdims=True)
    rows = (counts + TRANSITION_FLOOR * (totals + 1e-9)) * (previous > 0)
    return np.asarray(rows / rows.sum(axis=-1, keepdims=True))


def _fit_each_frame(
    features: Floats, shape: Shape, schedule: Schedule, seed: int, on_iteration: OnIteration
) -> FrameMixtures:
    """Fit a separate GMM to the clips' first frames, to their second frames, and so on."""
    gmm_shape = Shape(type="gmm", components=shape.components, covariance=shape.covariance)

    def fit_frame(frame: int) -> Mixtures:
        def report(run: str, iteration: int, log_likelihood: float) -> None:
            on_iteration(f"frame {frame + 1}, {run}", iteration, log_likelihood)

        gmm = fit_density(
            features[:, frame, None],
            shape=gmm_shape,
            schedule=schedule,
            seed=seed * 1000 + frame,
            on_iteration=report,
        )
        return gmm.mixtures

    gmms = list(each(fit_frame, range(features.shape[1])))
    mixtures = Mixtures(
        weights=np.concatenate([gmm.weights for gmm in gmms]),
        means=np.concatenate([gmm.means for gmm in gmms]),
        covariances=np.concatenate([gmm.covariances for gmm in gmms]),
    )
    return FrameMixtures(mixtures)


def _first_guess(
    frames: Expanded,
    shape: Shape,
    floor: float,
    rng: np.random.Generator,
    call_frames: Floats | None,
) -> Hmm:
    """Assign the frames to states, then run k-means within each state (thesis 4.3.6, 6.4.4.2)."""
    clips, length, dimensions = frames.features.shape
    if shape.type == "left-right":
        chain = Chain.left_right(shape.states, shape.self_loops)
        states = _segmentation(clips, length, shape, rng, call_frames)
    else:
        chain = Chain.ergodic(1 if shape.type == "gmm" else shape.states)
        states = rng.permutation(clips * length).reshape(clips, length) % chain.states
    sums = [
        _cluster_sums(frames.features[states == state], shape.components, frames.full, rng)
        for state in range(chain.states)
    ]
    return Hmm(chain, Mixtures.estimate(np.stack(sums), dimensions, frames.full, floor))


def _segmentation(
    clips: int, length: int, shape: Shape, rng: np.random.Generator, call_frames: Floats | None
) -> Ints:
    """Cut each clip into one segment for each state of a left-right model.

    The result is each frame's state, shaped (clips, frames). A state of -1 leaves the frame out.
    """
    count = shape.states
    frames = np.arange(length)
    require(count <= length, f"A clip has {length} frames: use at most that many states.")
    if not shape.self_loops:
        return np.tile(np.minimum(frames, count - 1), (clips, 1))
    if not shape.start_from_bounds:
        cuts = 1 + rng.random((clips, length - 1)).argsort(axis=1)[:, : count - 1]
        return np.asarray((frames[:, None] >= cuts[:, None]).sum(axis=2))
    require(count >= 3, "Starting from call bounds needs 3 or more states.")
    if call_frames is None or not np.isfinite(call_frames).any():
        raise WhaleviewError("No training clip has call bounds. Mark some, or start without them.")
    # The inner states share the call equally, and the outer two take the rest of the clip.
    share_of_call = (frames - call_frames[:, :1]) / (np.diff(call_frames, axis=1) + 1)
    states = np.clip(1 + np.floor(share_of_call * (count - 2)), 0, count - 1)
    return np.asarray(np.nan_to_num(states, nan=-1), int)


def _cluster_sums(points: Floats, count: int, full: bool, rng: np.random.Generator) -> Floats:
    """Run k-means on a sample of the points, and sum each cluster's terms: (components, terms)."""
    from scipy.cluster.vq import kmeans2

    require(
        len(points) >= 2 * count,
        f"Too little data: a state has {len(points)} frames for {count} components. "
        "Label more clips, or use fewer states or components.",
    )
    points = points[rng.permutation(len(points))[: KMEANS_FRAMES_PER_COMPONENT * count]]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        _, clusters = kmeans2(points, points[:count], minit="matrix", check_finite=False)
    terms = expand(points[:, None].astype(np.float64), full)[:, 0]
    is_member = clusters == np.arange(count)[:, None]
    # Each cluster also gets one average frame, so that a small or empty one gives a valid Gaussian.
    return np.asarray(is_member @ terms.T + terms.mean(axis=1))
