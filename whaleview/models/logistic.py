"""Logistic regression with a Gaussian prior, for calibration and for adaptation."""

import numpy as np

from whaleview.base.arrays import Floats, Ints, sigmoid

MAX_ITERATIONS = 50
MIN_SLOPE = 1e-6


def fit_logistic(
    inputs: Floats, targets: Floats, prior_precision: Floats, offsets: Floats | float = 0.0
) -> Floats:
    """Find the most probable weights `w` by Newton's method.

    They minimise the log loss of the logits `offsets + inputs @ w`, plus
    `w @ prior_precision @ w / 2`. `inputs` is (examples, weights), and `targets` are from 0 to 1.
    """

    def loss(weights: Floats) -> float:
        logits = offsets + inputs @ weights
        log_loss = np.sum(np.logaddexp(0, logits) - targets * logits)
        return float(log_loss + weights @ prior_precision @ weights / 2)

    weights = np.zeros(inputs.shape[1])
    for _ in range(MAX_ITERATIONS):
        predicted = sigmoid(offsets + inputs @ weights)
        gradient = inputs.T @ (predicted - targets) + prior_precision @ weights
        hessian = (inputs.T * (predicted * (1 - predicted))) @ inputs + prior_precision
        step = np.linalg.solve(hessian, gradient)
        loss_before = loss(weights)
        # Newton's step overshoots where the model is confidently wrong.
        while loss(weights - step) > loss_before and np.abs(step).max() > 1e-9:
            step /= 2
        weights = weights - step
        if gradient @ step < 1e-6:
            break
    return weights


def fit_platt(scores: Floats, labels: Ints) -> tuple[float, float]:
    """Return the slope and intercept that turn scores into log odds, by Platt's method.

    Its soft targets keep a few separable clips from giving probabilities of 0 and 1.
    """
    call_count = labels.sum()
    other_count = len(labels) - call_count
    targets = np.where(labels, (call_count + 1) / (call_count + 2), 1 / (other_count + 2))
    # A handful of extreme scores would otherwise flatten the curve for every other clip.
    clipped = np.clip(scores, *np.percentile(scores, [0.5, 99.5]))
    mean = clipped.mean()
    deviation = clipped.std() + 1e-9
    inputs = np.stack([(clipped - mean) / deviation, np.ones(len(clipped))], axis=1)
    standard_slope, offset = fit_logistic(inputs, targets, 1e-3 * np.eye(2))
    slope = max(standard_slope, MIN_SLOPE) / deviation
    return float(slope), float(offset - slope * mean)
