"""Fill score tables. A worker computes updates from a snapshot, and the owner applies them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.base.arrays import Ints
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.base.warning import reporting_to
from whaleview.detection.detector_names import model_or_detector
from whaleview.detection.model_arguments import ModelLike
from whaleview.detection.run_scores import RunScores
from whaleview.detection.score_cache import ScoreCache
from whaleview.detection.score_keys import place_keys
from whaleview.detection.score_table import ClipScores, ScoreTable
from whaleview.detection.scoring import ScoringTask, score_clips
from whaleview.importing.audio_checks import needs_reading, report_changed_audio
from whaleview.store.schema import Observations
from whaleview.store.store import Store
from whaleview.store.view import require_store

# This many clips are finished first, because checking every file of a large store takes seconds.
FIRST_CLIPS = 32


@dataclass(frozen=True, eq=False)
class ScoreUpdate:
    """One step of scoring a store."""

    observations: Observations = field(default_factory=Observations)
    scores: Sequence[tuple[int, ClipScores]] = ()  # each with the index of its table
    stale_rows: Ints = field(default_factory=lambda: np.zeros(0, int))  # their files have changed
    failures: dict[int, Unreadable] = field(default_factory=dict)  # by row
    warnings: Sequence[str] = ()

    def apply(self, store: Store, tables: Sequence[ScoreTable]) -> None:
        """Call this on the store's own thread, with the tables in the order of their snapshots."""
        if len(self.observations):
            store.record_observations(self.observations)
        for table in tables:
            table.forget(self.stale_rows)
        for index, scores in self.scores:
            tables[index].add(scores)


def scored(
    store: Store,
    models: ModelLike | Iterable[ModelLike] = None,
    report: Report | None = None,
    progress: Progress | None = None,
) -> list[ScoreTable | RunScores]:
    """Score every clip of a store. Scores are cached on disk, so a second time is quick.

    Parameters
    ----------
    store : Store
        The clips to score, as from `read_source` or `Store.open`.
    models : Classifier, str, path or a list of these, optional
        Models, sample models' names, model files, or the names of detectors in the store. By
        default the default model.
    report : Report, optional
        Collects the clips that could not be scored. Without one, they give a warning.
    progress : callable, optional
        Called with the stage and the fraction that is done.

    Returns
    -------
    list of ScoreTable or RunScores
        One for each model or detector, in order, even if there is only one.
    """
    require_store(store)
    given = [models] if isinstance(models, str) or not isinstance(models, Iterable) else models
    results = [
        RunScores(store, found) if isinstance(found, str) else ScoreTable(store, found)
        for found in (model_or_detector(store, one) for one in given)
    ]
    tables = [result for result in results if isinstance(result, ScoreTable)]
    snapshot = store.snapshot()
    table_snapshots = [table.snapshot(snapshot) for table in tables]
    with reporting_to(report) as report:
        for update in score_updates(table_snapshots, progress or silent):
            update.apply(store, tables)
            report.skipped += map(str, update.failures.values())
            report.notes += update.warnings
        report_changed_audio(store, report)
    return results


def score_updates(
    tables: Sequence[ScoreTable],
    progress: Progress = silent,
    only: Ints | None = None,
) -> Iterator[ScoreUpdate]:
    """Score what these snapshots of one store's tables lack, or `only` these rows, in order."""
    if not tables:
        return
    rows = np.arange(len(tables[0].store)) if only is None else only
    with ExitStack() as stack:
        caches = [stack.enter_context(closing(ScoreCache(table.model))) for table in tables]
        yield from _updates_for_rows(tables, caches, rows[:FIRST_CLIPS], silent)
        yield from _updates_for_rows(tables, caches, rows[FIRST_CLIPS:], progress)


def _updates_for_rows(
    tables: Sequence[ScoreTable], caches: Sequence[ScoreCache], rows: Ints, progress: Progress
) -> Iterator[ScoreUpdate]:
    """Drop the scores of changed files, then look up cached scores, then compute the rest."""
    store = tables[0].store
    hashes = store.clips.channels_hash
    keys = np.zeros((len(tables), len(store)), np.uint64)
    is_stale = needs_reading(store, rows, progress) | (hashes[rows] == 0)
    for index, table in enumerate(tables):
        keys[index, rows] = place_keys(store, rows, table.model)
        is_stale |= table.outdated(rows, keys[index, rows])
    if is_stale.any():
        yield ScoreUpdate(stale_rows=rows[is_stale])

    must_read = is_stale.copy()
    for index, (table, cache) in enumerate(zip(tables, caches, strict=True)):
        is_missing = np.zeros(len(store), bool)
        wanted_rows = rows[~is_stale & ~table.known(rows)]
        is_missing[wanted_rows] = True
        found_count = 0
        for scores in cache.look_up(wanted_rows, hashes[wanted_rows], keys[index, wanted_rows]):
            is_missing[scores.rows] = False
            found_count += len(scores.rows)
            yield ScoreUpdate(scores=[(index, scores)])
            progress("Reading earlier scores", found_count / len(wanted_rows))
        must_read |= is_missing[rows]

    tasks = [ScoringTask(table.model, cache) for table, cache in zip(tables, caches, strict=True)]
    for batch in score_clips(store, rows[must_read], tasks, progress):
        yield ScoreUpdate(
            batch.observations, batch.scores, failures=batch.failures, warnings=batch.warnings
        )
