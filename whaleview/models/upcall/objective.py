"""What the call states' scores are trained to do, and its gradient."""

import numpy as np

from whaleview.base.arrays import Floats, sigmoid
from whaleview.models.upcall.states import CALL_STATES, CHAIN, with_background

# The share of labels taken to be wrong, which caps the pull of any one of them.
LABEL_NOISE = 0.005
BOUNDS_WEIGHT = 0.08


def loss_gradient(
    call_scores: Floats,
    labels: Floats,
    weights: Floats,
    prior_logit: float,
    bounds: Floats | None = None,
) -> tuple[Floats, Floats, float]:
    """The mean loss's slope at (clips, frames, call states) scores, each clip's error, and the
    loss.

    A clip's score is the forward log-sum, whose slope at each emission is that state's posterior.
    Where `bounds` (clips, 2), in frames, are known, the path through them is made likelier too.
    """
    posteriors = CHAIN.posteriors(with_background(call_scores))
    occupancy = posteriors.states[1:-1].T
    likely = sigmoid(posteriors.log_likelihood + prior_logit)
    observed = LABEL_NOISE + (1 - 2 * LABEL_NOISE) * likely
    pull = (
        (1 - 2 * LABEL_NOISE)
        * likely
        * (1 - likely)
        * (observed - labels)
        / (observed * (1 - observed))
    )
    gradient = occupancy * (pull * weights).astype(np.float32)[:, None, None]
    if bounds is not None:
        for clip in np.flatnonzero(np.isfinite(bounds[:, 0])):
            gradient[clip] += BOUNDS_WEIGHT * (
                occupancy[clip] - _path(bounds[clip], gradient.shape[1])
            )
    loss = float(
        np.mean(-weights * (labels * np.log(observed) + (1 - labels) * np.log1p(-observed)))
    )
    return np.ascontiguousarray(gradient / len(labels), np.float32), np.abs(pull), loss


def _path(bounds: Floats, frames: int) -> Floats:
    """(frames, call states), one-hot: the bounds, with the sweep's states sharing what is
    between."""
    first = min(round(bounds[0]), frames - CALL_STATES)
    last = min(max(round(bounds[1]) - 1, first + CALL_STATES - 1), frames - 1)
    inner = last - first - 1
    states = [0, *(1 + np.arange(inner) * (CALL_STATES - 2) // inner), CALL_STATES - 1]
    path = np.zeros((frames, CALL_STATES), np.float32)
    path[np.arange(first, last + 1), states] = 1
    return path
