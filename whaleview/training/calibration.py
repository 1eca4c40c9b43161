"""From scores to probabilities, fitted on what a model was not trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whaleview.base.arrays import Floats, Ints, sigmoid
from whaleview.evaluation.annotated import (
    AnnotatedRecording,
    MatchedDetections,
    match,
    scan_figures,
)
from whaleview.models.card import Card
from whaleview.models.logistic import fit_logistic
from whaleview.models.scanning import Candidates, scan_probability

FEWEST_SCAN_CALLS = 20
# A missed whale costs more than a false alarm, so scans use the threshold that finds this share of
# the held-out calls, within these limits.
SCAN_RECALL, SCAN_THRESHOLDS = 0.88, (0.15, 0.5)
GENTLEST_SLOPE = 1e-6


def calibrated(card: Card, scores: Floats, labels: Ints) -> Card:
    """Platt's method. His soft targets keep a few separable clips from giving certainty."""
    calls, others = labels.sum(), len(labels) - labels.sum()
    targets = np.where(labels, (calls + 1) / (calls + 2), 1 / (others + 2))
    # A handful of wild scores would otherwise flatten the curve for every other clip.
    tame = np.clip(scores, *np.percentile(scores, [0.5, 99.5]))
    centre, spread = tame.mean(), tame.std() + 1e-9
    inputs = np.stack([(tame - centre) / spread, np.ones(len(tame))], axis=1)
    slope, level = fit_logistic(inputs, targets, 1e-3 * np.eye(2))
    slope = max(slope, GENTLEST_SLOPE) / spread
    return replace(card, slope=float(slope), intercept=float(level - slope * centre))


def calibrated_for_scans(
    card: Card, swept: Sequence[tuple[AnnotatedRecording, Candidates]]
) -> Card:
    found = [match(one.bounds_s, one.scores, recording.calls_s) for recording, one in swept]
    if sum(int(one.sum()) for one in found) >= FEWEST_SCAN_CALLS:
        cues = np.concatenate([one.cues for _, one in swept])
        inputs = np.column_stack([cues, np.ones(len(cues))])
        prior_precision = np.diag([*np.ones(cues.shape[1]), 1e-3])
        weights = fit_logistic(inputs, np.concatenate(found) * 1.0, prior_precision)
        on_calls = np.sort(sigmoid(inputs @ weights)[np.concatenate(found)])[::-1]
        wanted = int(SCAN_RECALL * sum(len(recording.calls_s) for recording, _ in swept))
        threshold = np.clip(
            np.floor(100 * on_calls.take(wanted, mode="clip")) / 100, *SCAN_THRESHOLDS
        )
        card = replace(card, scan_weights=tuple(weights.tolist()), scan_threshold=float(threshold))
    outcomes = []
    for recording, one in swept:
        probabilities = scan_probability(card, one.cues)
        outcomes.append(
            MatchedDetections(
                recording, probabilities, match(one.bounds_s, probabilities, recording.calls_s)
            )
        )
    figures = {"scan": scan_figures(outcomes, card.scan_threshold)} if swept else {}
    return replace(card, validation=card.validation | figures)
