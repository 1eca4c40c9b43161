"""Fitting the curves that turn scores into probabilities, on data that was held out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask, sigmoid
from whaleview.evaluation.annotated import (
    AnnotatedRecording,
    MatchedDetections,
    ScanFigures,
    match,
    scan_figures,
)
from whaleview.models.card import Card
from whaleview.models.cues import CONTEXT_CUES, CUE_COUNT, OPINION_CUE, has_cue_weights
from whaleview.models.logistic import fit_logistic, fit_platt
from whaleview.models.scanning import RARITY, Candidates, scan_probability

CALIBRATION_PARTS = 10
MIN_SCAN_CALLS = 20
# A missed whale costs more than a false alarm, so scans use the threshold that finds this share of
# the held-out calls, within these limits.
SCAN_RECALL = 0.88
MIN_SCAN_THRESHOLD = 0.15
MAX_SCAN_THRESHOLD = 0.5
# A model that weighs the context has a higher limit: below it, song adds far more than calls do.
MIN_THRESHOLD_WITH_CUES = 0.25
# The precisions of the prior on the weight of a score in log odds, and of the other cues.
SCORE_PRECISION = 4.0
CUE_PRECISION = 0.5
# A second opinion is expected to count for about as much as the first.
OPINION_SHARE = 0.5
OPINION_PRECISION = 100.0
# One call in this many is counted again, in the context of a recording without calls.
MOVED_CALL_STEP = 3


@dataclass(frozen=True, eq=False)
class HeldOutScan:
    """The candidates that a model found in a recording that it was not trained on."""

    recording: AnnotatedRecording
    candidates: Candidates
    group: int = 0  # recordings that are too alike to test each other

    def matches(self, ranking: Floats) -> Mask:
        """Return which candidates found a call, when the higher in `ranking` choose first."""
        return match(self.candidates.bounds_s, ranking, self.recording.calls_s)


@dataclass(frozen=True, eq=False)
class _Evidence:
    """The candidates of several scans, in parts that can test each other."""

    cues: Floats  # (candidates, cues)
    found_call: Mask
    is_call_free: Mask  # whether its recording has no calls
    parts: Ints  # (candidates,)
    call_parts: Ints  # (calls,): of every marked call, found or not

    @classmethod
    def of(cls, scans: Sequence[HeldOutScan]) -> "_Evidence":
        """A part is a group. If only one group has calls, it is half of every recording."""
        is_by_group = len({scan.group for scan in scans if len(scan.recording.calls_s)}) > 1

        def parts_of(scan: HeldOutScan, bounds_s: Floats) -> Ints:
            if is_by_group:
                return np.full(len(bounds_s), scan.group)
            calls_s = scan.recording.calls_s
            # Between the two middle calls, so that both halves have some.
            middle = np.sort(calls_s.mean(axis=1))[len(calls_s) // 2 - 1 :][:2]
            cut_s = middle.mean() if len(middle) else scan.recording.duration_s / 2
            return np.asarray(bounds_s.mean(axis=1) > cut_s, int)

        counts = [len(scan.candidates.scores) for scan in scans]
        return cls(
            cues=np.concatenate([scan.candidates.cues for scan in scans]),
            found_call=np.concatenate([scan.matches(scan.candidates.scores) for scan in scans]),
            is_call_free=np.repeat([not len(scan.recording.calls_s) for scan in scans], counts),
            parts=np.concatenate([parts_of(scan, scan.candidates.bounds_s) for scan in scans]),
            call_parts=np.concatenate([parts_of(scan, scan.recording.calls_s) for scan in scans]),
        )

    @property
    def is_enough(self) -> bool:
        """Whether the scans found enough calls to calibrate on."""
        return bool(self.found_call.sum() >= MIN_SCAN_CALLS)

    def without(self, part: int) -> "_Evidence":
        """Leave one part out."""
        is_kept = self.parts != part
        columns = (self.cues, self.found_call, self.is_call_free, self.parts)
        cues, found_call, is_call_free, parts = (column[is_kept] for column in columns)
        call_parts = self.call_parts[self.call_parts != part]
        return _Evidence(cues, found_call, is_call_free, parts, call_parts)


def calibrated(card: Card, scores: Floats, labels: Ints) -> Card:
    """Return the card with a calibration fitted to these scores."""
    slope, intercept = fit_platt(scores, labels)
    return replace(card, slope=slope, intercept=intercept)


def held_out_probabilities(scores: Floats, labels: Ints, groups: Ints) -> Floats:
    """Convert scores to probabilities, each by a calibration that its own group had no part in."""
    parts = np.unique(groups, return_inverse=True)[1] % CALIBRATION_PARTS
    if not parts.any():
        parts = np.arange(len(scores)) % CALIBRATION_PARTS
    probabilities = np.empty(len(scores))
    for part in np.unique(parts):
        is_own = parts == part
        slope, intercept = fit_platt(scores[~is_own], labels[~is_own])
        probabilities[is_own] = sigmoid(slope * scores[is_own] + intercept)
    return probabilities


def calibrated_for_scans(card: Card, scans: Sequence[HeldOutScan]) -> Card:
    """Return the card with figures for these scans, calibrated on them if they found enough.

    For the figures, each part of the scans gets weights and a threshold from the other parts only.
    """
    if not scans:
        return card
    evidence = _Evidence.of(scans)
    probabilities = np.empty(len(evidence.cues))
    is_reported = np.empty(len(evidence.cues), bool)
    for part, part_card in held_out_cards(card, scans).items():
        is_own = evidence.parts == part
        probabilities[is_own] = scan_probability(part_card, evidence.cues[is_own])
        is_reported[is_own] = probabilities[is_own] >= part_card.scan_threshold
    if evidence.is_enough:
        card = _with_scan_calibration(card, evidence)
    figures = _figures(scans, probabilities, is_reported)
    figures["threshold"] = card.scan_threshold
    return replace(card, validation=card.validation | {"scan": figures})


def held_out_cards(card: Card, scans: Sequence[HeldOutScan]) -> dict[int, Card]:
    """Calibrate a card for each part of the scans, on the other parts.

    The parts are the scans' groups, if several of those have calls.
    """
    evidence = _Evidence.of(scans)
    return {
        part: _with_scan_calibration(card, evidence.without(part)) if evidence.is_enough else card
        for part in np.unique(evidence.parts).tolist()
    }


def _figures(scans: Sequence[HeldOutScan], probabilities: Floats, is_reported: Mask) -> ScanFigures:
    """Compute the figures of scans whose parts have different thresholds."""
    edges = np.cumsum([len(scan.candidates.scores) for scan in scans])[:-1]

    def figures_by(ranking: Floats) -> ScanFigures:
        rankings = zip(scans, np.split(ranking, edges), strict=True)
        matched = [MatchedDetections(one.recording, own, one.matches(own)) for one, own in rankings]
        return scan_figures(matched, threshold=1.0)

    figures = figures_by(probabilities / 2 + is_reported)
    if "average_precision" in figures:
        figures["average_precision"] = figures_by(probabilities)["average_precision"]
    return figures


def _with_scan_calibration(card: Card, evidence: _Evidence) -> Card:
    """Fit the weights of the cues, and choose the threshold that gives `SCAN_RECALL`."""
    if not evidence.found_call.any():
        return card
    card = replace(card, scan_weights=tuple(_cue_weights(card, evidence).tolist()))
    call_probabilities = np.sort(scan_probability(card, evidence.cues[evidence.found_call]))[::-1]
    wanted_count = int(SCAN_RECALL * len(evidence.call_parts))
    lowest_wanted = call_probabilities.take(wanted_count, mode="clip")
    least = MIN_THRESHOLD_WITH_CUES if has_cue_weights(card) else MIN_SCAN_THRESHOLD
    threshold = np.clip(np.floor(100 * lowest_wanted) / 100, least, MAX_SCAN_THRESHOLD)
    return replace(card, scan_threshold=float(threshold))


def _cue_weights(card: Card, evidence: _Evidence) -> Floats:
    """Fit the weights, with a prior that is centred on the calibration for clips."""
    of_scores = SCORE_PRECISION / card.slope**2
    if evidence.cues.shape[1] == CUE_COUNT:
        moved = _moved_calls(evidence)
        centres = [card.slope / 2] * 2 + [0.0] * (CUE_COUNT - 2)
        precisions = [of_scores] * 2 + [CUE_PRECISION] * (CUE_COUNT - 2)
        centres[OPINION_CUE], precisions[OPINION_CUE] = OPINION_SHARE, OPINION_PRECISION
    else:  # a `BoxScorer` has only its score
        moved, centres, precisions = evidence.cues[:0], [card.slope], [of_scores]
    cues = np.vstack([evidence.cues, moved])
    inputs = np.column_stack([cues, np.ones(len(cues))])
    targets = np.append(evidence.found_call.astype(float), np.ones(len(moved)))
    centre = np.array([*centres, card.intercept - RARITY])
    precision = np.diag([*precisions, 1e-3])
    return np.asarray(centre + fit_logistic(inputs, targets, precision, inputs @ centre))


def _moved_calls(evidence: _Evidence) -> Floats:
    """Return the cues of some calls, as if they had been made in the recordings without calls.

    Song is seldom recorded where calls were marked. That is no evidence that whales never call
    during song, but without these examples the weights would say so.
    """
    contexts = evidence.cues[evidence.is_call_free, CONTEXT_CUES]
    moved = evidence.cues[evidence.found_call][::MOVED_CALL_STEP].copy()
    if not len(contexts):
        return moved[:0]
    # They are spread evenly from the quietest context to the busiest.
    ranks = ((np.arange(len(moved)) + 0.5) / len(moved) * len(contexts)).astype(int)
    moved[:, CONTEXT_CUES] = contexts[np.argsort(contexts.sum(axis=1), kind="stable")[ranks]]
    return moved
