"""Fitting the curves that turn scores into probabilities, on data that was held out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, sigmoid
from whaleview.evaluation.annotated import (
    AnnotatedRecording,
    MatchedDetections,
    match,
    scan_figures,
)
from whaleview.models.card import Card
from whaleview.models.logistic import fit_logistic, fit_platt
from whaleview.models.scanning import Candidates, scan_probability

MIN_SCAN_CALLS = 20
# A missed whale costs more than a false alarm, so scans use the threshold that finds this share of
# the held-out calls, within these limits.
SCAN_RECALL = 0.88
MIN_SCAN_THRESHOLD = 0.15
MAX_SCAN_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class HeldOutScan:
    """The candidates that a model found in a recording that it was not trained on."""

    recording: AnnotatedRecording
    candidates: Candidates

    def matches(self, ranking: Floats) -> Mask:
        """Return which candidates found a call, when the higher in `ranking` choose first."""
        return match(self.candidates.bounds_s, ranking, self.recording.calls_s)


def calibrated(card: Card, scores: Floats, labels: Ints) -> Card:
    """Return the card with a calibration fitted to these scores."""
    slope, intercept = fit_platt(scores, labels)
    return replace(card, slope=slope, intercept=intercept)


def calibrated_for_scans(card: Card, scans: Sequence[HeldOutScan]) -> Card:
    """Return the card with figures for these scans, calibrated on them if they found enough."""
    if not scans:
        return card
    found_call = np.concatenate([scan.matches(scan.candidates.scores) for scan in scans])
    if found_call.sum() >= MIN_SCAN_CALLS:
        card = _with_scan_calibration(card, scans, found_call)
    matched = []
    for scan in scans:
        probabilities = scan_probability(card, scan.candidates.cues)
        matched.append(
            MatchedDetections(scan.recording, probabilities, scan.matches(probabilities))
        )
    figures = scan_figures(matched, card.scan_threshold)
    return replace(card, validation=card.validation | {"scan": figures})


def _with_scan_calibration(card: Card, scans: Sequence[HeldOutScan], found_call: Mask) -> Card:
    """Fit the weights of the cues, and choose the threshold that gives `SCAN_RECALL`."""
    cues = np.concatenate([scan.candidates.cues for scan in scans])
    inputs = np.column_stack([cues, np.ones(len(cues))])
    prior_precision = np.diag([*np.ones(cues.shape[1]), 1e-3])
    weights = fit_logistic(inputs, found_call.astype(float), prior_precision)

    call_probabilities = np.sort(sigmoid(inputs @ weights)[found_call])[::-1]
    call_count = sum(len(scan.recording.calls_s) for scan in scans)
    lowest_wanted = call_probabilities.take(int(SCAN_RECALL * call_count), mode="clip")
    threshold = np.clip(np.floor(100 * lowest_wanted) / 100, MIN_SCAN_THRESHOLD, MAX_SCAN_THRESHOLD)
    return replace(card, scan_weights=tuple(weights.tolist()), scan_threshold=float(threshold))
