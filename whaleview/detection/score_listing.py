"""Make the table that the `score` command writes: a row for each clip, with its call."""

from collections.abc import Iterator, Sequence

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.errors import require
from whaleview.base.parallel import blocks
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.detection.likeliest import are_in_band, likeliest_models
from whaleview.detection.model_arguments import require_different_classes
from whaleview.detection.scoring import LARGE_JOB_CLIPS, ClipDetails, ScoringTask, score_clips
from whaleview.importing.audio_checks import report_changed_audio
from whaleview.models.classifier import Classifier
from whaleview.store.store import Store
from whaleview.store.view import StoreView

NUMBER_COLUMNS = (
    *("score", "probability", "call_start", "call_end", "call_duration"),
    *("call_start_hz", "call_end_hz"),
)
ROWS_PER_STEP = 16384


def score_listing(
    store: Store, models: Sequence[Classifier], report: Report, progress: Progress = silent
) -> Iterator[Sequence[object]]:
    """Score every clip now, and return a header and a row for each clip that could be scored.

    The column `channel` follows only if some clip has several channels. With several models, the
    numbers are those of the likeliest, and its class and every class's probability come last.
    """
    require_different_classes(models, store)
    numbers = np.full((len(models), len(store), len(NUMBER_COLUMNS)), np.nan)
    scores = np.full((len(models), len(store)), np.nan)  # before they are rounded
    channel_numbers = np.zeros((len(models), len(store)), int)  # 0 until a clip is scored
    has_several_channels = False
    tasks = [ScoringTask(model, with_details=True) for model in models]
    listed = np.flatnonzero(store.clips.removed == 0)
    for batch in score_clips(store, listed, tasks, progress, LARGE_JOB_CLIPS):
        store.record_observations(batch.observations)
        report.skipped += map(str, batch.failures.values())
        report.notes += batch.warnings
        for index, details in batch.details:
            numbers[index, details.rows] = _rounded_numbers(models[index], details)
            scores[index, details.rows] = details.scores
            channel_numbers[index, details.rows] = details.channels + 1
            has_several_channels |= details.has_several_channels
    report_changed_audio(store, report)

    rows = np.flatnonzero(channel_numbers.any(axis=0))
    require(len(rows), "No audio could be read.")
    every_row = np.arange(len(store))
    thresholds = [model.card.threshold for model in models]
    is_in_band = are_in_band(store, every_row, models)
    best, passes = likeliest_models(models, scores, thresholds, is_in_band)
    columns: dict[str, Array] = dict(zip(NUMBER_COLUMNS, numbers[best, every_row].T, strict=True))
    if has_several_channels:
        columns["channel"] = channel_numbers[best, every_row]
    if len(models) > 1:
        names = [model.card.class_name for model in models]
        columns["class"] = np.where(passes, np.array(names, object)[best], "")
        for name, own in zip(names, numbers, strict=True):
            columns[f"probability_{name}"] = own[:, NUMBER_COLUMNS.index("probability")]
    return _lines(store, rows, columns)


def _rounded_numbers(model: Classifier, details: ClipDetails) -> Floats:
    """Return (clips, columns), in the order of `NUMBER_COLUMNS`."""
    return np.column_stack(
        [
            details.scores.round(5),
            model.probability(details.scores).round(9),
            details.call_bounds_s.round(3),
            np.diff(details.call_bounds_s).round(3),
            details.call_frequencies_hz.round(1),
        ]
    )


def _lines(store: StoreView, rows: Ints, columns: dict[str, Array]) -> Iterator[Sequence[object]]:
    yield ["clip_name", *columns]
    for step in blocks(len(rows), ROWS_PER_STEP):
        names = store.clips.name.tolist(rows[step])
        values = [column[rows[step]].tolist() for column in columns.values()]
        yield from zip(names, *values, strict=True)
