"""What must be said beside a stored detector's figures, for them to be read rightly."""

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.report import counted
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.run_calibration import MIN_LABELS_OF_EACH_KIND, can_be_calibrated
from whaleview.detection.run_scores import RunScores
from whaleview.evaluation.intervals import auc_interval


def run_notes(table: DetectorScores) -> list[str]:
    """Say if the scores run backwards, how unreported clips rank, and how it is calibrated."""
    if not isinstance(table, RunScores):
        return []
    _, scores, labels = table.labelled()
    notes = direction_notes(table)
    reported_count = int(np.isfinite(scores).sum())
    if unreported_count := len(scores) - reported_count:
        notes.append(
            f"{table.name} did not report {counted(unreported_count, 'labelled clip')}. Such a clip"
            " ranks below all that it did."
        )
    if not table.scale.has_scores:
        notes.append(f"{table.name} gives no scores, so all its detections rank alike.")
    elif can_be_calibrated(scores, labels):
        notes.append(
            f"{table.name} is calibrated on {reported_count:,} labelled detections, each of which"
            " is judged by a fit without it."
        )
    else:
        notes.append(
            f"To be calibrated, {table.name} needs {MIN_LABELS_OF_EACH_KIND} detections labelled"
            f" yes and {MIN_LABELS_OF_EACH_KIND} labelled no."
        )
    return notes


def direction_notes(table: DetectorScores) -> list[str]:
    """Return a warning if the labels show clearly that better scores go to the false alarms."""
    if not isinstance(table, RunScores) or not _is_backwards(*table.labelled()[1:]):
        return []
    stated, shown = ("lower", "higher") if table.scale.lower_is_better else ("higher", "lower")
    return [
        f"The scores of {table.name} seem to run backwards: {stated} is taken as better, but calls"
        f" score {shown}. If so, import its table again with --column score:{shown}=HEADER, or give"
        f" add_scores lower_is_better={shown == 'lower'}."
    ]


def _is_backwards(scores: Floats, labels: Ints) -> bool:
    """Return whether the AUC's whole interval, on the reported clips, is below chance."""
    is_reported = np.isfinite(scores)
    labels = labels[is_reported]
    if not 0 < labels.sum() < len(labels):
        return False
    return auc_interval(scores[is_reported], labels, np.zeros(len(labels), int))[1] < 0.5
