"""Logistic regression with a Gaussian prior, for calibration and for adaptation."""

import numpy as np

from whaleview.base.arrays import Floats, sigmoid


def fit_logistic(
    inputs: Floats, targets: Floats, prior_precision: Floats, offsets: Floats | float = 0.0
) -> Floats:
    """The w that minimises the log loss of `offsets + inputs @ w`, plus w' stiffness w / 2."""

    def loss(weights: Floats) -> float:
        logits = offsets + inputs @ weights
        misfit = np.sum(np.logaddexp(0, logits) - targets * logits)
        return float(misfit + weights @ prior_precision @ weights / 2)

    weights = np.zeros(inputs.shape[1])
    for _ in range(50):
        predicted = sigmoid(offsets + inputs @ weights)
        gradient = inputs.T @ (predicted - targets) + prior_precision @ weights
        curvature = (inputs.T * (predicted * (1 - predicted))) @ inputs + prior_precision
        step, before = np.linalg.solve(curvature, gradient), loss(weights)
        # Newton's step overshoots where the model is confidently wrong.
        while loss(weights - step) > before and np.abs(step).max() > 1e-9:
            step /= 2
        weights = weights - step
        if gradient @ step < 1e-6:
            break
    return weights
