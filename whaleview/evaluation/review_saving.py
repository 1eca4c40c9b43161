"""Measuring how much review a model would save, if it screened another detector's detections."""

import math
from typing import TypedDict

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.base.report import counted
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.table_arguments import ScoreTables
from whaleview.evaluation.intervals import Interval, dropped_share_interval
from whaleview.evaluation.model_class import checked_threshold
from whaleview.evaluation.side_by_side import of_one_store
from whaleview.store.queries import labelled_rows, training_labels

SHARES_KEPT = (0.95, 0.99)
TAIL = 0.025


class SavingLevel(TypedDict):
    """What is saved if one share of the true calls must be kept."""

    calls_kept: float
    false_alarms_dropped: float
    false_alarms_dropped_interval: Interval
    threshold: float  # the model's
    calls_needed: int  # with fewer, the interval starts at 0


class ReviewSaved(TypedDict):
    """The result of `review_saved`."""

    model: str
    detector: str
    calls: int
    false_alarms: int
    left_out: int
    levels: list[SavingLevel]


def review_saved(
    model: ScoreTables,
    detector: ScoreTables,
    threshold: float | None = None,
    class_name: str | None = None,
) -> ReviewSaved:
    """Find the share of a detector's false alarms that a model drops, while keeping its calls.

    It uses the detector's labelled detections, and the model's held-out scores for them.

    Parameters
    ----------
    model : ScoreTable
        The scores that would screen the detections, from `scored`.
    detector : RunScores
        The detector whose detections are to be reviewed, from `scored`.
    threshold : float, optional
        The detector's threshold. By default every detection counts.
    class_name : str, optional
        The class whose labels to use, as for `evaluate_clips`.

    Returns
    -------
    dict
        The ``calls`` and ``false_alarms`` that were counted, and those ``left_out`` for want of a
        held-out score. If there are both kinds, ``levels`` has an entry for 95% and for 99% of
        ``calls_kept``: the share of ``false_alarms_dropped``, its 95% interval, and the model's
        ``threshold``. With fewer calls than ``calls_needed``, the interval starts at 0.
    """
    screening, screened = of_one_store([model, detector], class_name)
    checked_threshold(screened, threshold)
    labels = training_labels(screened.store)
    rows = labelled_rows(labels)
    rows = rows[screened.detected(threshold, rows)]
    scores = screening.held_out_scores(rows)
    is_known = ~np.isnan(scores)
    calls = np.sort(scores[is_known & (labels[rows] == CALL)])
    others = np.sort(scores[is_known & (labels[rows] == NOT_CALL)])
    shares = SHARES_KEPT if len(calls) and len(others) else ()
    return ReviewSaved(
        model=screening.name,
        detector=screened.name,
        calls=len(calls),
        false_alarms=len(others),
        left_out=int(np.sum(~is_known)),
        levels=[_level(screening, calls, others, kept) for kept in shares],
    )


def saving_sentences(saved: ReviewSaved) -> list[str]:
    """Describe the review that is saved, and how far the labels can show it."""
    model = saved["model"]
    detector = saved["detector"]
    if not saved["levels"]:
        return [
            f"The review that {model} would save on {detector} is not known yet. Give both yes and"
            f" no to detections of {detector} that {model} was not trained on."
        ]
    sentences = [
        f"Review saved: {detector} has {counted(saved['calls'], 'true call')} and"
        f" {counted(saved['false_alarms'], 'false alarm')} among its labelled detections."
    ]
    for level in saved["levels"]:
        low, high = level["false_alarms_dropped_interval"]
        sentences.append(
            f"Set to keep {level['calls_kept']:.0%} of those calls, {model} would remove"
            f" {level['false_alarms_dropped']:.0%} of the false alarms (it could be {low:.0%} to"
            f" {high:.0%})."
        )
    if short := [level for level in saved["levels"] if saved["calls"] < level["calls_needed"]]:
        needs = [f"{level['calls_needed']} to keep {level['calls_kept']:.0%}" for level in short]
        sentences.append(f"These are too few calls to rely on. It takes {' and '.join(needs)}.")
    if saved["left_out"]:
        sentences.append(f"Left out, with no held-out score: {counted(saved['left_out'], 'clip')}.")
    return sentences


def _level(model: DetectorScores, calls: Floats, others: Floats, kept: float) -> SavingLevel:
    """Both arrays are ascending scores."""
    lowest_kept = calls[len(calls) - math.ceil(round(kept * len(calls), 6))]
    dropped = float(np.searchsorted(others, lowest_kept) / len(others))
    low, high = dropped_share_interval(calls, others, kept)
    calls_needed = math.ceil(math.log(TAIL) / math.log(kept))
    return SavingLevel(
        calls_kept=kept,
        false_alarms_dropped=dropped,
        false_alarms_dropped_interval=(
            min(low, dropped) if len(calls) >= calls_needed else 0.0,
            max(high, dropped),
        ),
        threshold=float(model.as_values(np.array([lowest_kept]))[0]),
        calls_needed=calls_needed,
    )
