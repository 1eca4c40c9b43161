"""Comparing two detectors on the same clips, and finding those on which detectors disagree."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.table_arguments import ScoreTables, as_score_table
from whaleview.evaluation.intervals import Interval, paired_intervals
from whaleview.evaluation.metrics import ThresholdCurves
from whaleview.evaluation.model_class import checked_threshold, table_for_class
from whaleview.evaluation.splits import groups_of
from whaleview.store.queries import labelled_rows, reviewable, training_labels


class DetectorComparison(TypedDict, total=False):
    """The result of `compare_detectors`. The differences are left out if a label is missing."""

    first: str
    second: str
    clips: int
    calls: int
    auc_difference: float
    auc_difference_interval: Interval
    average_precision_difference: float
    average_precision_difference_interval: Interval
    calls_found_by_both: int
    calls_found_by_first_only: int
    calls_found_by_second_only: int
    calls_found_by_neither: int
    false_alarms_of_first_only: int
    false_alarms_of_second_only: int


def compare_detectors(
    first: ScoreTables,
    second: ScoreTables,
    thresholds: Sequence[float | None] = (None, None),
    class_name: str | None = None,
) -> DetectorComparison:
    """Compare two detectors on the labelled clips for which both have a held-out score.

    A clip that a stored detector did not report ranks below all that it did.

    Parameters
    ----------
    first, second : ScoreTable or RunScores
        Scores of one store's clips, from `scored`.
    thresholds : pair of float or None, optional
        Each detector's threshold, in its own units. By default each has its usual one.
    class_name : str, optional
        The class whose labels to use, as for `evaluate_clips`.

    Returns
    -------
    dict
        ``auc_difference`` and ``average_precision_difference``, first minus second, each with a
        paired 95% interval, and counts such as ``calls_found_by_first_only``.
    """
    tables = of_one_store([first, second], class_name)
    return comparison_of(tables, thresholds, groups_of(tables[0].store.clips))


def comparison_of(
    tables: Sequence[DetectorScores], thresholds: Sequence[float | None], groups: Ints
) -> DetectorComparison:
    """Compare two detectors, given every clip's group."""
    all_labels = training_labels(tables[0].store)
    rows = labelled_rows(all_labels)
    scores = np.array([table.held_out_scores(rows) for table in tables])
    is_shared = ~np.isnan(scores).any(axis=0)
    rows = rows[is_shared]
    scores = scores[:, is_shared]
    labels = all_labels[rows].astype(int)
    result = DetectorComparison(
        first=tables[0].name, second=tables[1].name, clips=len(rows), calls=int(labels.sum())
    )
    if 0 < labels.sum() < len(labels):
        one, other = (ThresholdCurves.of(own, labels) for own in scores)
        differences = (one.auc - other.auc, one.average_precision - other.average_precision)
        intervals = paired_intervals(scores[0], scores[1], labels, groups[rows], differences)
        result["auc_difference"] = differences[0]
        result["auc_difference_interval"] = intervals[0]
        result["average_precision_difference"] = differences[1]
        result["average_precision_difference_interval"] = intervals[1]

    by_first, by_second = (
        table.scale.passes(table.as_values(own), threshold)
        for table, own, threshold in zip(tables, scores, _checked(tables, thresholds), strict=True)
    )
    cells = np.bincount(4 * labels + 2 * by_first + by_second, minlength=8)
    others, calls = cells.reshape(2, 2, 2).tolist()
    result["calls_found_by_both"] = calls[1][1]
    result["calls_found_by_first_only"] = calls[1][0]
    result["calls_found_by_second_only"] = calls[0][1]
    result["calls_found_by_neither"] = calls[0][0]
    result["false_alarms_of_first_only"] = others[1][0]
    result["false_alarms_of_second_only"] = others[0][1]
    return result


def disagreements(
    first: ScoreTables,
    second: ScoreTables,
    thresholds: Sequence[float | None] = (None, None),
    class_name: str | None = None,
) -> tuple[list[str], list[str]]:
    """List the clips, labelled or not, that one detector counts as a call and the other does not.

    Parameters
    ----------
    first, second : ScoreTable or RunScores
        Scores of one store's clips, from `scored`.
    thresholds : pair of float or None, optional
        Each detector's threshold, in its own units. By default each has its usual one.
    class_name : str, optional
        The class that they detect, as for `evaluate_clips`.

    Returns
    -------
    only_first, only_second : list of str
        The names of the clips that each alone found, the widest disagreement first.
    """
    tables = of_one_store([first, second], class_name)
    checked = _checked(tables, thresholds)
    rows = disagreeing_rows(tables, checked)
    by_first = tables[0].scale.passes(tables[0].as_values(tables[0].scores(rows)), checked[0])
    names = tables[0].store.clips.name
    return names.tolist(rows[by_first]), names.tolist(rows[~by_first])


def disagreeing_rows(tables: Sequence[DetectorScores], thresholds: Sequence[float | None]) -> Ints:
    """Return the clips on which these detectors disagree, the widest disagreement first."""
    widths = disagreement(tables, thresholds)
    rows = np.flatnonzero(~np.isnan(widths))
    return rows[np.argsort(-widths[rows], kind="stable")]


def disagreement(tables: Sequence[DetectorScores], thresholds: Sequence[float | None]) -> Floats:
    """Return how far apart the detectors are on each clip, or NaN unless only some detect it.

    A scan's probabilities are on another scale, so models are compared by their scores of clips.
    """
    store = tables[0].store
    surest_yes = np.full(len(store), np.nan)
    surest_no = np.full(len(store), np.nan)
    for table, threshold in zip(tables, thresholds, strict=True):
        values = table.as_values(table.scores())
        positions = table.scale.position(values)
        is_detected = table.scale.passes(values, threshold)
        surest_yes = np.fmax(surest_yes, np.where(is_detected, positions, np.nan))
        surest_no = np.fmin(surest_no, np.where(is_detected, np.nan, positions))
    return np.where(reviewable(store) & (store.clips.removed == 0), surest_yes - surest_no, np.nan)


def of_one_store(given: Sequence[ScoreTables], class_name: str | None) -> list[DetectorScores]:
    """Return each detector's scores beside the chosen class's labels, if they share a store."""
    tables = [table_for_class(as_score_table(one), class_name) for one in given]
    stores = {(table.store.id, len(table.store), table.store.class_name) for table in tables}
    require(len(stores) == 1, "These scores must be for one store and one class.")
    return tables


def _checked(
    tables: Sequence[DetectorScores], thresholds: Sequence[float | None]
) -> list[float | None]:
    require(
        isinstance(thresholds, Sequence) and len(thresholds) == len(tables),
        "Give a threshold, or None, for each detector.",
    )
    return list(map(checked_threshold, tables, thresholds))
