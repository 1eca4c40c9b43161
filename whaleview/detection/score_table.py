"""Each model's scores for a store's clips, cached on disk by model and sound."""

import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whaleview.audio.reading import Span
from whaleview.base.arrays import Array, Floats, Ints, Mask
from whaleview.base.files import cache_folder
from whaleview.base.parallel import blocks, each
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.detection.score_cache import CHUNK_ROWS, Cache
from whaleview.detection.scoring import predict_sounds
from whaleview.importing.clip_loading import (
    ClipBatch,
    note_changes,
    read_spans,
    spans,
    take_in,
    unverified,
)
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import Prediction
from whaleview.store.store import Store

# Raise this when a change to the code makes cached scores out of date.
CACHE_VERSION = 1
JOB_CLIPS = 128


class ScoreTable:
    """A score is shown only while the clip still has the sound that it was computed for."""

    def __init__(self, store: Store, model: Classifier) -> None:
        self.store, self.model = store, model
        size = model.predict(np.zeros((0, model.window_samples)), model.rate_hz).embeddings.shape[1]
        self._record = np.dtype([("hash", "<u8"), ("score", "<f4"), ("embedding", "i1", size)])
        self._path = cache_folder("scores") / f"{model.fingerprint}-{CACHE_VERSION}.bin"
        self._hashes, self._scores = np.zeros(0, np.uint64), np.zeros(0, np.float32)
        self._out_of_fold, self._seen = np.zeros(0, np.float32), np.zeros(0, bool)
        self._embeddings = np.zeros((0, size), np.int8)
        self._growing = threading.Lock()

    def _grow(self) -> None:
        """Make room for clips that the store has gained."""
        count = len(self.store)
        with self._growing:
            for name in ("_hashes", "_scores", "_out_of_fold", "_seen", "_embeddings"):
                if len(old := getattr(self, name)) < count:
                    new = np.zeros((count, *old.shape[1:]), old.dtype)
                    new[: len(old)] = old
                    setattr(self, name, new)

    def known(self, rows: Array | slice = slice(None)) -> Mask:
        self._grow()
        hashes = self._hashes[rows]
        return np.asarray((hashes != 0) & (hashes == self.store.clips.hash[rows]))

    def scores(self, rows: Array | slice = slice(None)) -> Floats:
        """NaN where a clip has not been scored."""
        return np.where(self.known(rows), self._scores[rows], np.nan)

    def probabilities(self, rows: Array | slice = slice(None)) -> Floats:
        return self.model.probability(self.scores(rows))

    def seen(self, rows: Array | slice = slice(None)) -> Mask:
        """Whether the model was trained on each clip."""
        return self.known(rows) & self._seen[rows]

    def held_out_scores(self, rows: Array | slice = slice(None)) -> Floats:
        """Scores that no training flatters: out-of-fold for seen clips, and NaN if they
        have none."""
        return np.where(self.seen(rows), self._out_of_fold[rows], self.scores(rows))

    def nearest(self, row: int, count: int) -> Ints:
        """The clips most like this one in the model's own representation, starting with itself."""
        known = self.known()
        query = self._embeddings[row].astype(np.float32)
        cosines = np.empty(len(self._embeddings), np.float32)
        for part in blocks(len(cosines), CHUNK_ROWS):
            others = self._embeddings[part].astype(np.float32)
            cosines[part] = others @ query / np.sqrt(np.einsum("ij,ij->i", others, others) + 1e-6)
        cosines[~known], cosines[row] = -np.inf, np.inf
        count = min(count, max(1, int(known.sum())))
        best = np.argpartition(-cosines, count - 1)[:count]
        return best[np.argsort(-cosines[best])]

    def forget(self, rows: Sequence[int] | Ints) -> None:
        self._grow()
        self._hashes[np.asarray(rows, int)] = 0

    def enter(self, rows: Ints, records: Array) -> None:
        self._scores[rows], self._embeddings[rows] = records["score"], records["embedding"]
        self._seen[rows], self._out_of_fold[rows] = self.model.manifest.look_up(records["hash"])
        self._hashes[rows] = records["hash"]

    def enter_sound(self, row: int, sound_hash: int, prediction: Prediction) -> None:
        """A clip that was scored because it is on screen."""
        if not self.known(np.array([row]))[0]:
            self.enter(np.array([row]), self.records(np.array([sound_hash], np.uint64), prediction))

    def records(self, hashes: Ints, prediction: Prediction) -> Array:
        records = np.empty(len(hashes), self._record)
        records["hash"], records["score"] = hashes, prediction.scores
        scale = 127 / (np.abs(prediction.embeddings).max(axis=1, keepdims=True) + 1e-12)
        records["embedding"] = np.round(prediction.embeddings * scale)
        return records

    def open_cache(self) -> Cache:
        return Cache(self._path, self._record)


def fill_tables(
    score_tables: Sequence[ScoreTable], report: Report, progress: Progress = silent, first: int = 0
) -> dict[int, str]:
    """Score what is not cached, starting from row `first`. Returns why rows could not be read."""
    store, failures = score_tables[0].store, dict[int, str]()
    rows = np.roll(np.arange(len(store)), -first)
    stale, caches = (
        unverified(store, rows, progress),
        [score_table.open_cache() for score_table in score_tables],
    )
    for score_table, cache in zip(score_tables, caches, strict=True):
        score_table.forget(rows[stale])
        wanted = rows[~stale & ~score_table.known(rows)]
        for part in blocks(len(wanted), CHUNK_ROWS):
            found, records = cache.get(store.clips.hash[wanted[part]])
            score_table.enter(wanted[part][found], records)
            progress("Reading earlier scores", part.stop / len(wanted))
    rows = rows[~np.logical_and.reduce([score_table.known(rows) for score_table in score_tables])]

    def work(job: tuple[list[int], list[Span]]) -> list[ClipBatch]:
        batches = []
        for batch in read_spans(*job):
            batches.append(replace(batch, sounds=()))
            for score_table, cache in zip(score_tables, caches, strict=True):
                found, records = cache.get(batch.seen["hash"])
                score_table.enter(batch.seen["row"][found], records)
                if fresh := [batch.sounds[index] for index in np.flatnonzero(~found).tolist()]:
                    records = score_table.records(
                        batch.seen["hash"][~found], predict_sounds(score_table.model, fresh)
                    )
                    score_table.enter(batch.seen["row"][~found], records)
                    cache.add(records)
        return batches

    parts = blocks(len(rows), JOB_CLIPS)
    jobs = ((rows[part].tolist(), spans(store, rows[part])) for part in parts)
    for done, batches in enumerate(each(work, jobs), 1):
        for batch in batches:
            take_in(store, batch, report)
            failures |= batch.failures
        progress("Scoring", done / len(parts))
    note_changes(store, report)
    return failures


def scored(
    store: Store, models: Sequence[Classifier], report: Report, progress: Progress = silent
) -> list[ScoreTable]:
    score_tables = [ScoreTable(store, model) for model in models]
    fill_tables(score_tables, report, progress)
    return score_tables
