"""The first estimate of the densities: states that are slices of the calls themselves."""

from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.models.call.alignment import aligned, at_loudest
from whaleview.models.call.densities import CallDensities, unit_mixtures
from whaleview.models.call.examples import CallExamples
from whaleview.models.call.locating import ScoredStrip
from whaleview.models.call.options import CallOptions
from whaleview.models.call.patches import patch_size, patches
from whaleview.models.call.states import state_positions
from whaleview.models.call.unmarked import near_unmarked_calls

MIN_TIGHT_CALLS = 3
MAX_SLICED_CALLS = 400
MAX_ALIGNED_CALLS = 40
LOCATING_ROUNDS = 2
UNLABELLED_FRAMES = 8000
REJECTED_FRAMES = 6000
# Each call also counts as heard this many bands higher and lower, as another animal might make it.
# The weight of such a copy falls by a factor of e in every `PITCH_DECAY_BANDS`.
PITCH_SHIFTS = (-5, -2, 0, 2, 5)
PITCH_DECAY_BANDS = 2
# Each slice is moved this much of the way to the mean of all, as part of it is only its own noise.
CALL_SHRINKAGE = 0.25
# The background's means are moved this much towards its centre, in case one is of unmarked calls.
BACKGROUND_SHRINKAGE = 0.15
# Neighbouring patches overlap, so their evidence is not independent. The variance is this multiple
# of the background's to allow for that.
VARIANCE_FACTOR = 8
MIN_VARIANCE = 1e-2
# Rejected sounds get one component for this many of their frames, and this share of the weight.
# The share is small because many a rejected sound is a faint call, or is like one in part.
FRAMES_PER_REJECTED_COMPONENT = 4
REJECTED_SHARE = 0.05
KMEANS_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class _Background:
    """Centred (frames, size) patches of what is not a call. One of the two sets may be empty."""

    centre: Floats
    unlabelled: Floats  # every frame, in order of time
    rejected: Floats

    @classmethod
    def of(cls, examples: CallExamples, rng: np.random.Generator) -> "_Background":
        unlabelled = rejected = np.zeros((0, patch_size(examples.ratios.shape[1])), np.float32)
        if len(examples.unlabelled):
            unlabelled = patches(examples.unlabelled.compacted().ratios)
        if len(examples.rejected):
            rejected = examples.rejected.random_patches(REJECTED_FRAMES, rng)
        centre = (unlabelled if len(unlabelled) else rejected).mean(axis=0)
        return cls(centre, unlabelled - centre, rejected - centre)

    def usual(self, slices: Floats, rng: np.random.Generator) -> Floats:
        """Draw patches of the unlabelled audio, away from sounds like these calls' slices."""
        if not len(self.unlabelled):
            return self.rejected
        is_free = ~near_unmarked_calls(self.unlabelled, slices)
        # If most sounds pass for calls, the calls are too unlike each other to judge by.
        frames = np.flatnonzero(is_free | (is_free.mean() < 0.5))
        return self.unlabelled.take(rng.permutation(frames)[:UNLABELLED_FRAMES], axis=0)


def estimate(
    examples: CallExamples, options: CallOptions, rng: np.random.Generator
) -> CallDensities:
    """Estimate the densities from the calls, the rejected sounds and the unlabelled audio.

    The calls with tight boxes give a first model. That finds the call in each of the others.
    """
    background = _Background.of(examples, rng)
    calls = examples.calls
    order = rng.permutation(len(calls))
    order = order[np.argsort(~calls.is_tight[order], kind="stable")]
    calls = calls.take(order[:MAX_SLICED_CALLS]).compacted()

    tight = calls.take(calls.is_tight)
    if len(tight) < min(MIN_TIGHT_CALLS, len(calls)):
        tight = at_loudest(calls)
    tight = aligned(tight.take(slice(MAX_ALIGNED_CALLS)), background.centre)
    densities = _from_boxes(tight, background, options, rng)
    rounds = int(len(tight) < len(calls)) if calls.is_tight.all() else LOCATING_ROUNDS
    for _ in range(rounds):
        bounds = ScoredStrip(densities, calls).best_in_boxes().bounds
        densities = _from_boxes(replace(calls, boxes=bounds), background, options, rng)
    return densities


def _from_boxes(
    calls: CallExamples, background: _Background, options: CallOptions, rng: np.random.Generator
) -> CallDensities:
    """Slice each call at its states' places, and cluster the slices on their principal axes."""
    frames = calls.boxes[:, :1] + np.diff(calls.boxes) * state_positions(options.states)
    # The shape is (shifts, calls, states, size).
    slices = calls.patches_at(frames.astype(int), PITCH_SHIFTS) - background.centre
    usual = background.usual(slices[PITCH_SHIFTS.index(0)], rng)

    flat = slices.reshape(-1, slices.shape[-1])
    moments = usual.T @ usual / len(usual)
    _, axes = np.linalg.eigh(flat.T @ flat / len(flat) + moments)
    variance = VARIANCE_FACTOR * max(float(np.diag(moments).mean()), MIN_VARIANCE)
    projection = (axes[:, ::-1][:, : options.dimensions] / np.sqrt(variance)).astype(np.float32)

    features = (flat @ projection).reshape(*slices.shape[:-1], -1)
    features += CALL_SHRINKAGE * (features.mean(axis=1, keepdims=True) - features)
    by_state = features.reshape(-1, *features.shape[2:]).swapaxes(0, 1)
    shift_weights = np.exp(-np.abs(PITCH_SHIFTS) / PITCH_DECAY_BANDS).repeat(len(calls))
    states = [_clusters(state, options.components, rng, shift_weights) for state in by_state]

    weights, means = _clusters(usual @ projection, options.background_components, rng)
    means = means * (1 - BACKGROUND_SHRINKAGE)
    if len(background.unlabelled) and len(background.rejected):
        count = 1 + len(background.rejected) // FRAMES_PER_REJECTED_COMPONENT
        count = min(count, options.background_components)
        rejected_weights, rejected_means = _clusters(background.rejected @ projection, count, rng)
        weights = np.append((1 - REJECTED_SHARE) * weights, REJECTED_SHARE * rejected_weights)
        means = np.concatenate([means, rejected_means])
    return CallDensities(
        centre=background.centre,
        projection=projection,
        call=unit_mixtures(*map(np.array, zip(*states, strict=True))),
        background=unit_mixtures(weights[None], means[None]),
    )


def _clusters(
    points: Floats, count: int, rng: np.random.Generator, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """Run k-means, and return each cluster's share of the points' weight and its mean.

    The libraries that have it take longer to import than all of teaching does.
    """
    weights = np.ones(len(points)) if weights is None else weights
    if len(points) <= count:
        return weights / weights.sum(), points
    means = points[rng.permutation(len(points))[:count]]
    for _ in range(KMEANS_ROUNDS):
        nearest = (points @ means.T - np.vecdot(means, means) / 2).argmax(axis=1)
        members = np.eye(count, dtype=points.dtype)[nearest].T
        sizes = np.bincount(nearest, minlength=count)[:, None].astype(points.dtype)
        means = np.where(sizes, members @ points / np.maximum(sizes, 1), means)
    totals = np.bincount(nearest, weights, count) + weights.min()
    return totals / totals.sum(), means
