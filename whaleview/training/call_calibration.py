"""Calibrating a taught model, which may have only a few calls and no verdicts of no to go on."""

import numpy as np

from whaleview.base.arrays import Floats, Ints, sigmoid
from whaleview.base.labels import CALL
from whaleview.models.logistic import fit_logistic

# A score is a log ratio whose frames overlap, so it overstates the log odds by about this factor.
# It is much the same for whales and for birds.
USUAL_SLOPE = 0.09
SLOPE_DEVIATION = 0.04
LOG_ODDS_DEVIATION = 1.0
MIN_SLOPE = 0.01
# Even odds lie at a score of 0 or, if the calls score high, this far below this share of the score
# of a faint one. People box their clearest calls, so most others score lower than any of those.
BELOW_CALLS = 15
FAINT_CALL_SHARE = 0.5
# An unlabelled sound whose log odds are below this is taken for a no.
SURE_NO_LOGIT = -2.0
NESTED_PARTS = 5


def fit_calibration(scores: Floats, labels: Ints, unlabelled_scores: Floats) -> tuple[float, float]:
    """Return the slope and intercept that turn scores into log odds, from held-out scores.

    The calls alone give a first guess. Boxes are drawn around clear calls, so they say nothing of
    how many sounds at a given score are calls, and the guess moves only if there are noes too.
    Nobody is asked about plain noise, so the lowest `unlabelled_scores` stand for that.
    """
    calls = scores[labels == CALL]
    faint_call = float(np.median(calls) - 2 * calls.std()) if len(calls) else 0.0
    even_odds = max(0.0, FAINT_CALL_SHARE * faint_call - BELOW_CALLS)
    if len(calls) == len(scores):
        return USUAL_SLOPE, -USUAL_SLOPE * even_odds
    is_noise = USUAL_SLOPE * (unlabelled_scores - even_odds) < SURE_NO_LOGIT
    distances = np.append(scores, unlabelled_scores[is_noise]) - even_odds
    change, shift = fit_logistic(
        inputs=np.stack([distances, np.ones(len(distances))], axis=1),
        targets=np.append(labels, np.zeros(is_noise.sum())),
        prior_precision=np.diag([SLOPE_DEVIATION**-2, LOG_ODDS_DEVIATION**-2]),
        offsets=USUAL_SLOPE * distances,
    ).tolist()
    slope = max(MIN_SLOPE, USUAL_SLOPE + change)
    return slope, shift - slope * even_odds


def nested_probabilities(scores: Floats, labels: Ints, unlabelled_scores: Floats) -> Floats:
    """Convert scores to probabilities, each by a calibration that it had no part in."""
    parts = np.argsort(np.argsort(labels, stable=True)) % NESTED_PARTS
    probabilities = np.empty(len(scores))
    for part in np.unique(parts):
        is_own = parts == part
        slope, intercept = fit_calibration(scores[~is_own], labels[~is_own], unlabelled_scores)
        probabilities[is_own] = sigmoid(slope * scores[is_own] + intercept)
    return probabilities
