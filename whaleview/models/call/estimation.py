"""The first estimate of the densities: states that are slices of the calls themselves."""

from dataclasses import replace

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.models.call.alignment import aligned, at_loudest
from whaleview.models.call.densities import CallDensities, unit_mixtures
from whaleview.models.call.examples import CallExamples
from whaleview.models.call.locating import ScoredStrip
from whaleview.models.call.options import CallOptions
from whaleview.models.call.patches import patches
from whaleview.models.call.states import state_positions
from whaleview.models.call.unmarked import near_likely_calls

MIN_TIGHT_CALLS = 3
MAX_SLICED_CALLS = 600
MAX_ALIGNED_CALLS = 100
BACKGROUND_FRAMES = 8000
REJECTED_FRAMES = 6000
# Each call also counts as heard this many bands higher and lower.
PITCH_SHIFTS = (-2, -1, 0, 1, 2)
# Each slice is moved this much of the way to the mean of all, as part of it is only its own noise.
SHRINKAGE = 0.25
# Neighbouring patches overlap, so their evidence is not independent. The variance is this multiple
# of the background's to allow for that.
VARIANCE_FACTOR = 8
# Rejected sounds get one component for this many of their frames, and this share of the weight.
FRAMES_PER_REJECTED_COMPONENT = 4
REJECTED_SHARE = 0.3
KMEANS_ROUNDS = 5
CLEAN = 1
BGS = 0.9
LOUD = 0
LOCATING_ROUNDS = 2


def estimate(
    examples: CallExamples, options: CallOptions, rng: np.random.Generator
) -> CallDensities:
    """Estimate the densities from the calls, the rejected sounds and the unlabelled audio."""
    calls = examples.calls
    calls = calls.take(np.sort(rng.permutation(len(calls))[:MAX_SLICED_CALLS])).compacted()
    backgrounds = []
    if len(examples.rejected):
        backgrounds.append(examples.rejected.random_patches(REJECTED_FRAMES, rng))
    if len(examples.unlabelled):
        unlabelled = patches(examples.unlabelled.compacted().ratios)
        backgrounds.insert(0, unlabelled)
    centre = backgrounds[0].mean(axis=0)
    for values in backgrounds:
        values -= centre
    order = rng.permutation(len(backgrounds[0]))

    def from_boxes(boxed: CallExamples) -> CallDensities:
        slices = _slices(boxed, options) - centre
        chosen = order
        if len(examples.unlabelled) and CLEAN:
            is_call = near_likely_calls(unlabelled, slices[:, PITCH_SHIFTS.index(0)])
            if is_call.mean() < 0.5:
                chosen = order[~is_call[order]]
        some = [backgrounds[0][chosen[:BACKGROUND_FRAMES]], *backgrounds[1:]]
        return _from_slices(slices, some, centre, options, rng)

    tight = calls.take(calls.is_tight)
    if len(tight) < min(MIN_TIGHT_CALLS, len(calls)):
        tight = at_loudest(calls)
    tight = aligned(tight.take(slice(MAX_ALIGNED_CALLS)), centre)
    densities = from_boxes(tight)
    if len(tight) < len(calls) or not calls.is_tight.all():
        for _ in range(LOCATING_ROUNDS):
            bounds = ScoredStrip(densities, calls).best_in_boxes().bounds
            densities = from_boxes(replace(calls, boxes=bounds))
    return densities


def _slices(calls: CallExamples, options: CallOptions) -> Floats:
    """Return the (calls, shifts, states, patch size) patches at each state's place in each box."""
    frames = calls.boxes[:, :1] + np.diff(calls.boxes) * state_positions(options.states)
    return np.stack([calls.patches_at(frames.astype(int), shift) for shift in PITCH_SHIFTS], axis=1)


def _from_slices(
    slices: Floats,
    backgrounds: list[Floats],
    centre: Floats,
    options: CallOptions,
    rng: np.random.Generator,
) -> CallDensities:
    """Project the centred patches onto their principal axes, and cluster them there."""
    flat = slices.reshape(-1, len(centre))
    background_moments = backgrounds[0].T @ backgrounds[0] / len(backgrounds[0])
    _, axes = np.linalg.eigh(flat.T @ flat / len(flat) + background_moments)
    variance = VARIANCE_FACTOR * max(float(np.diag(background_moments).mean()), 1e-3)
    projection = (axes[:, ::-1][:, : options.dimensions] / np.sqrt(variance)).astype(np.float32)

    features = (flat @ projection).reshape(*slices.shape[:-1], -1)
    features += SHRINKAGE * (features.mean(axis=0) - features)
    by_state = features.reshape(-1, *features.shape[2:]).swapaxes(0, 1)
    weights, means = zip(
        *(_clusters(state, options.components, rng) for state in by_state), strict=True
    )

    first, *rejected = (values @ projection for values in backgrounds)
    background_weights, background_means = _clusters(first, options.background_components, rng)
    background_means = background_means * BGS
    for others in rejected:
        count = min(options.background_components, 1 + len(others) // FRAMES_PER_REJECTED_COMPONENT)
        other_weights, other_means = _clusters(others, count, rng)
        background_weights = np.append(
            (1 - REJECTED_SHARE) * background_weights, REJECTED_SHARE * other_weights
        )
        background_means = np.concatenate([background_means, other_means])
    return CallDensities(
        centre=centre,
        projection=projection,
        call=unit_mixtures(np.array(weights), np.array(means)),
        background=unit_mixtures(background_weights[None], background_means[None]),
    )


def _clusters(points: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Run k-means, and return each cluster's share of the points and its mean.

    It is written as matrix products, which take a tenth of the time of scipy's.
    """
    if len(points) <= count:
        return np.full(len(points), 1 / len(points)), points
    means = points[rng.permutation(len(points))[:count]]
    for _ in range(KMEANS_ROUNDS):
        nearest = (points @ means.T - np.vecdot(means, means) / 2).argmax(axis=1)
        members = np.eye(count, dtype=points.dtype)[nearest].T
        sizes = members.sum(axis=1, keepdims=True)
        means = np.where(sizes, members @ points / np.maximum(sizes, 1), means)
    return (sizes[:, 0] + 1.0) / (len(points) + count), means
