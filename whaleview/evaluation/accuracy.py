"""Judging models against a store's labels, without flattering them."""

from collections.abc import Sequence

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.detection.scanning import recordings_of, scan
from whaleview.detection.score_table import ScoreTable
from whaleview.evaluation.annotated import (
    MatchedDetections,
    annotated_recordings,
    match,
    scan_figures,
)
from whaleview.evaluation.metrics import summary
from whaleview.evaluation.splits import groups_of
from whaleview.models.classifier import Classifier
from whaleview.store.queries import labelled_rows
from whaleview.store.view import StoreView


def evaluate_clips(score_table: ScoreTable, threshold: float | None = None) -> dict[str, object]:
    """Figures for clips that the model has not seen, for those it has, and for those again by their
    out-of-fold scores."""
    model, store = score_table.model, score_table.store
    threshold = model.card.threshold if threshold is None else threshold
    rows, groups = labelled_rows(store), groups_of(store.clips)
    seen, scores, held_out = (
        score_table.seen(rows),
        score_table.scores(),
        score_table.held_out_scores(),
    )
    figures: dict[str, object] = {"threshold": threshold}
    for name, chosen, values in (
        ("unseen", rows[~seen], scores),
        ("seen_out_of_fold", rows[seen], held_out),
        ("seen", rows[seen], scores),
    ):
        some = chosen[np.isfinite(values[chosen])]
        labels = store.clips.label[some].astype(int)
        figures[name] = summary(
            values[some], model.probability(values[some]), labels, groups[some], threshold
        )
    return figures


def fair_scores(score_table: ScoreTable) -> tuple[Ints, Floats]:
    """The labelled rows that have a score which training cannot have flattered, and those
    scores."""
    rows, scores = labelled_rows(score_table.store), score_table.held_out_scores()
    rows = rows[np.isfinite(scores[rows])]
    return rows, scores[rows]


def evaluate_scan(
    store: StoreView,
    model: Classifier,
    report: Report,
    threshold: float | None = None,
    progress: Progress = silent,
) -> dict[str, object]:
    """Scan the store's recordings, and judge the detections against its clips labelled 1."""
    result = scan(recordings_of(store), model, report, min_probability=0.0, progress=progress)
    threshold = model.card.scan_threshold if threshold is None else threshold
    by_path: dict[str, list[Sequence[float]]] = {path: [] for path in result.durations_s}
    for one in result.detections:
        by_path[one.path].append((one.start_s, one.end_s, one.probability))
    outcomes: dict[str, list[MatchedDetections]] = {"unseen": [], "seen": []}
    for recording in annotated_recordings(store):
        if recording.path in by_path:
            found = np.array(by_path[recording.path]).reshape(-1, 3)
            is_seen = model.manifest.look_up(np.array([recording.hash], np.uint64))[0][0]
            outcome = MatchedDetections(
                recording, found[:, 2], match(found[:, :2], found[:, 2], recording.calls_s)
            )
            outcomes["seen" if is_seen else "unseen"].append(outcome)
    return {name: scan_figures(some, threshold) for name, some in outcomes.items()}
