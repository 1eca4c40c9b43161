"""The network's training loss, and its gradient."""

import numpy as np

from whaleview.base.arrays import Floats, sigmoid
from whaleview.models.upcall.states import CALL_STATES, CHAIN, with_background

# This share of the labels is assumed to be wrong, which caps the gradient from any one of them.
LABEL_NOISE = 0.005
BOUNDS_WEIGHT = 0.08


def loss_gradient(
    call_scores: Floats,
    labels: Floats,
    weights: Floats,
    prior_logit: float,
    bounds: Floats | None = None,
) -> tuple[Floats, Floats, float]:
    """Return the gradient of the mean loss, the size of each clip's error, and the mean loss.

    The gradient is with respect to `call_scores`, which is (clips, frames, call states). A clip's
    score is its forward log-likelihood, whose gradient at an emission is that state's posterior.
    `bounds` is (clips, 2), in frames. Where they are known, the gradient also favours the path
    through them.
    """
    posteriors = CHAIN.posteriors(with_background(call_scores))
    occupancy = posteriors.states[1:-1].T
    p_call = sigmoid(posteriors.log_likelihood + prior_logit)
    p_labelled_call = LABEL_NOISE + (1 - 2 * LABEL_NOISE) * p_call
    # This is the chain rule, from the loss through both probabilities to the clip's score.
    sensitivity = (1 - 2 * LABEL_NOISE) * p_call * (1 - p_call)
    errors = sensitivity * (p_labelled_call - labels) / (p_labelled_call * (1 - p_labelled_call))
    gradient = occupancy * (errors * weights).astype(np.float32)[:, None, None]
    if bounds is not None:
        for clip in np.flatnonzero(np.isfinite(bounds[:, 0])):
            target = _target_path(bounds[clip], frames=gradient.shape[1])
            gradient[clip] += BOUNDS_WEIGHT * (occupancy[clip] - target)
    log_likelihoods = labels * np.log(p_labelled_call) + (1 - labels) * np.log1p(-p_labelled_call)
    loss = float(np.mean(-weights * log_likelihoods))
    return np.ascontiguousarray(gradient / len(labels), np.float32), np.abs(errors), loss


def _target_path(bounds: Floats, frames: int) -> Floats:
    """Build the one-hot (frames, call states) path through a call's known bounds.

    The first and last states lie on the bounds, and the others share the frames between equally.
    """
    first = min(round(bounds[0]), frames - CALL_STATES)
    last = max(round(bounds[1]) - 1, first + CALL_STATES - 1)
    last = min(last, frames - 1)
    inner_frames = last - first - 1
    inner_states = 1 + np.arange(inner_frames) * (CALL_STATES - 2) // inner_frames
    path = np.zeros((frames, CALL_STATES), np.float32)
    path[np.arange(first, last + 1), [0, *inner_states, CALL_STATES - 1]] = 1
    return path
