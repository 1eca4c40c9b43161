"""Discriminative training: moving the Gaussians so that they tell calls from rejected sounds.

The loss is the log loss of each example's score, whose gradient at a state's log ratio is that
state's posterior. Training starts from the densities that it is given and takes a few steps for
each example, so a handful of verdicts moves them a little, and thousands reshape them.
"""

import math
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, sigmoid
from whaleview.base.labels import CALL
from whaleview.base.progress import Progress, silent
from whaleview.models.call.decoding import emissions_of, window_frames
from whaleview.models.call.densities import CallDensities, unit_mixtures
from whaleview.models.call.examples import CallExamples
from whaleview.models.call.locating import ScoredStrip
from whaleview.models.call.patches import PADDING, patches, shifted
from whaleview.models.call.states import call_chain
from whaleview.models.chain import normalise
from whaleview.models.logistic import fit_platt

BATCH_EXAMPLES = 64
MIN_STEPS = 32
LEARNING_RATE = 0.007
# The projection's entries are far smaller than the means.
PROJECTION_RATE = 0.15
# The slope of the loss is at most this, so that a few separable examples still give a gradient.
MAX_SLOPE_SPREADS = 3.0
MAX_PITCH_SHIFT = 3
# An example is mixed with up to this share of another's sound.
MAX_NOISE_SHARE = 0.6
# That sound's loud parts are capped, as only its noise is wanted.
MAX_NOISE_RATIO = 8
MOMENTUM = 0.9
SQUARES_MOMENTUM = 0.99
SCALE_FLOOR = 0.05


def discriminate(
    densities: CallDensities,
    examples: CallExamples,
    epochs: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> CallDensities:
    """Train on the calls and the rejected sounds. Without both, nothing changes."""
    if not (epochs and len(examples.calls) and len(examples.rejected)):
        return densities
    examples = examples.labelled.compacted()
    is_call = examples.labels == CALL
    located = ScoredStrip(densities, examples).best_in_boxes()
    slope, intercept = fit_platt(located.scores, is_call.astype(int))
    threshold = -intercept / slope
    slope = min(slope, MAX_SLOPE_SPREADS / (located.scores.std() + 1e-9))

    parameters = _parameters(densities)
    rates = LEARNING_RATE * np.array([1, 1, 1, 1, PROJECTION_RATE])
    optimiser = _Adam(parameters)
    steps = max(MIN_STEPS, math.ceil(epochs * len(examples) / BATCH_EXAMPLES))
    others = np.flatnonzero(~is_call)
    for step in range(steps):
        chosen = rng.integers(len(examples), size=BATCH_EXAMPLES)
        batch = _batch(examples, located.middles, chosen, rng.choice(others, BATCH_EXAMPLES), rng)
        gradients = _gradients(densities, batch, is_call[chosen], slope, threshold)
        optimiser.step(gradients, rates * (1 - step / steps))
        densities = _densities(densities.centre, parameters)
        progress("Learning from the verdicts", step / steps)
    return densities


@dataclass(frozen=True, eq=False)
class _Batch:
    patches: Floats  # (examples, frames, patch size)
    is_audio: Mask  # (examples, frames)


def _batch(
    examples: CallExamples, middles: Ints, chosen: Ints, noises: Ints, rng: np.random.Generator
) -> _Batch:
    """Cut the chosen examples' windows, each a little moved and mixed with one of the `noises`."""
    frames = window_frames(middles[chosen] + rng.integers(-1, 2, len(chosen)))
    around = frames[:, :1] + np.arange(-PADDING, frames.shape[1] + PADDING)
    own = examples.take(chosen)
    ratios = own.ratios_at(around)
    limits = examples.limits[noises]
    noise = np.minimum(examples.ratios[limits[:, :1] + around % np.diff(limits)], MAX_NOISE_RATIO)
    shares = rng.uniform(-MAX_NOISE_SHARE, MAX_NOISE_SHARE, len(chosen)).clip(0).astype(np.float32)
    ratios += (shares[:, None] * own.is_audio(around))[..., None] * (noise - ratios)
    shift = int(rng.integers(-MAX_PITCH_SHIFT, MAX_PITCH_SHIFT + 1))
    return _Batch(patches(shifted(ratios, shift)), own.is_audio(frames))


def _gradients(
    densities: CallDensities, batch: _Batch, is_call: Mask, slope: float, threshold: float
) -> list[Floats]:
    """Return the gradient of the batch's log loss, for each of `_parameters`."""
    terms = densities.terms(batch.patches)
    features = terms[:, 1:]
    in_call, call_logs = normalise(densities.call.log_joint_shared(terms))
    in_background, background_logs = normalise(densities.background.log_joint_shared(terms))
    log_ratios = (call_logs - background_logs).reshape(-1, *batch.is_audio.shape)
    posteriors = call_chain(densities.call_states).posteriors(
        emissions_of(log_ratios, batch.is_audio)
    )
    errors = sigmoid(slope * (posteriors.log_likelihood - threshold)) - is_call
    of_log_ratios = posteriors.states[1:-1] * errors.astype(np.float32)
    of_log_ratios = of_log_ratios.swapaxes(1, 2).reshape(len(call_logs), -1)
    in_call *= of_log_ratios
    in_background *= -of_log_ratios.sum(axis=0)

    gradients = []
    of_features = np.zeros_like(features)
    for mixtures, of_joint in ((densities.call, in_call), (densities.background, in_background)):
        means = mixtures.means.swapaxes(0, 1).astype(np.float32)
        flat = of_joint.reshape(-1, len(features))
        totals = of_joint.sum(axis=2)
        of_means = (flat @ features).reshape(means.shape) - totals[..., None] * means
        gradients += [(totals - mixtures.weights.T * totals.sum(axis=0)).T, of_means.swapaxes(0, 1)]
        of_features += flat.T @ means.reshape(len(flat), -1)
    of_projection = batch.patches.reshape(len(features), -1).T @ of_features
    return [*gradients, of_projection - np.outer(densities.centre, of_features.sum(axis=0))]


def _parameters(densities: CallDensities) -> list[Floats]:
    """Copy the log weights and the means of the call and of the background, and the projection."""
    call = densities.call
    background = densities.background
    arrays = [np.log(call.weights), call.means, np.log(background.weights), background.means]
    return [np.array(array, np.float32) for array in (*arrays, densities.projection)]


def _densities(centre: Floats, parameters: list[Floats]) -> CallDensities:
    call_logs, call_means, background_logs, background_means, projection = parameters
    return CallDensities(
        centre=centre,
        projection=projection.copy(),
        call=unit_mixtures(normalise(call_logs.T)[0].T, call_means),
        background=unit_mixtures(normalise(background_logs.T)[0].T, background_means),
    )


class _Adam:
    """Kingma and Ba's optimiser, which changes these arrays in place.

    A share of each array's mean squared gradient is added to that of every entry, so that a
    Gaussian which the examples hardly reach stays where it is.
    """

    def __init__(self, parameters: list[Floats]) -> None:
        self._parameters = parameters
        self._means = [np.zeros_like(array) for array in parameters]
        self._squares = [np.zeros_like(array) for array in parameters]
        self._steps = 0

    def step(self, gradients: list[Floats], rates: Floats) -> None:
        self._steps += 1
        moments = zip(self._parameters, self._means, self._squares, gradients, rates, strict=True)
        for array, mean, square, gradient, rate in moments:
            mean += (1 - MOMENTUM) * (gradient - mean)
            square += (1 - SQUARES_MOMENTUM) * (np.square(gradient) - square)
            scale = np.sqrt(
                (square + SCALE_FLOOR * square.mean()) / (1 - SQUARES_MOMENTUM**self._steps)
            )
            array -= rate / (1 - MOMENTUM**self._steps) * mean / (scale + 1e-12)
