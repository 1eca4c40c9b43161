"""Filling score tables: a worker computes updates from a snapshot, and the owner applies them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from whaleview.audio.reading import Span, Unreadable
from whaleview.base.arrays import Array, Ints
from whaleview.base.files import cache_folder
from whaleview.base.parallel import blocks, each
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.detection.score_cache import CHUNK_ROWS, Cache
from whaleview.detection.score_table import ClipScores, ScoreTable
from whaleview.detection.scoring import predict_sounds
from whaleview.importing.audio_checks import needs_reading, report_changed_audio
from whaleview.importing.clip_loading import read_batches, spans
from whaleview.models.classifier import Classifier
from whaleview.store.schema import Observations
from whaleview.store.store import Store

# Raise this when a change to the code makes cached scores out of date.
CACHE_VERSION = 2
JOB_CLIPS = 128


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
        store.record_observations(self.observations)
        for table in tables:
            table.forget(self.stale_rows)
        for index, scores in self.scores:
            tables[index].add(scores)


def score_updates(
    tables: Sequence[ScoreTable], progress: Progress = silent, first_row: int = 0
) -> Iterator[ScoreUpdate]:
    """Score what these snapshots of one store's tables lack, starting from `first_row`."""
    store = tables[0].store
    rows = np.roll(np.arange(len(store)), -first_row)
    is_stale = needs_reading(store, rows, progress) | (store.clips.channels_hash[rows] == 0)
    yield ScoreUpdate(stale_rows=rows[is_stale])
    caches = [_open_cache(table.model) for table in tables]
    must_read = is_stale.copy()
    for index, (table, (cache, _)) in enumerate(zip(tables, caches, strict=True)):
        wanted = np.flatnonzero(~is_stale & ~table.known(rows))
        for part in blocks(len(wanted), CHUNK_ROWS):
            some = rows[wanted[part]]
            found, records = cache.get(store.clips.channels_hash[some])
            must_read[wanted[part][~found]] = True
            yield ScoreUpdate(scores=[(index, _from_records(some[found], records))])
            progress("Reading earlier scores", part.stop / len(wanted))
    rows = rows[must_read]

    def work(job: tuple[list[int], list[Span]]) -> list[ScoreUpdate]:
        updates = []
        for index, (table, (cache, record)) in enumerate(zip(tables, caches, strict=True)):
            for batch in read_batches(*job, table.model):
                hashes = batch.observations.channels_hash
                found, records = cache.get(hashes)
                scores = [(index, _from_records(batch.rows[found], records))]
                if fresh := [batch.sounds[at] for at in np.flatnonzero(~found).tolist()]:
                    prediction = predict_sounds(table.model, fresh)
                    new = ClipScores.of(batch.rows[~found], hashes[~found], prediction)
                    records = np.empty(len(fresh), record)
                    records["hash"], records["score"] = new.hashes, new.scores
                    records["embedding"] = new.embeddings
                    cache.add(records)
                    scores.append((index, new))
                updates.append(
                    ScoreUpdate(
                        batch.observations, scores, failures=batch.failures, warnings=batch.warnings
                    )
                )
        return updates

    parts = blocks(len(rows), JOB_CLIPS)
    jobs = ((rows[part].tolist(), spans(store, rows[part])) for part in parts)
    for done, updates in enumerate(each(work, jobs), 1):
        yield from updates
        progress("Scoring", done / len(parts))


def scored(
    store: Store, models: Sequence[Classifier], report: Report, progress: Progress = silent
) -> list[ScoreTable]:
    tables = [ScoreTable(store, model) for model in models]
    snapshot = store.snapshot()
    for update in score_updates([table.snapshot(snapshot) for table in tables], progress):
        update.apply(store, tables)
        report.skipped += map(str, update.failures.values())
        report.notes += update.warnings
    report_changed_audio(store, report)
    return tables


def _open_cache(model: Classifier) -> tuple[Cache, np.dtype[np.void]]:
    size = model.predict(np.zeros((0, model.window_samples)), model.rate_hz).embeddings.shape[1]
    record = np.dtype([("hash", "<u8"), ("score", "<f4"), ("embedding", "i1", size)])
    path = cache_folder("scores") / f"{model.fingerprint}-{CACHE_VERSION}.bin"
    return Cache(path, record), record


def _from_records(rows: Ints, records: Array) -> ClipScores:
    return ClipScores(rows, records["hash"], records["score"], records["embedding"])
