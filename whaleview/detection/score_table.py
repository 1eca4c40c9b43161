"""Hold one model's scores for the clips of one store."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whaleview.audio.reading import Sound
from whaleview.base.arrays import Array, Floats, Ints, Mask
from whaleview.base.parallel import blocks
from whaleview.base.report import counted
from whaleview.detection.detector_scores import AuditedDetections
from whaleview.detection.model_arguments import is_for_class
from whaleview.detection.run_probabilities import RunProbabilities
from whaleview.detection.score_keys import place_keys_of
from whaleview.detection.score_scale import PROBABILITY, ScoreScale
from whaleview.detection.training_clips import seen_in_training
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import Prediction
from whaleview.store.columns import Columns
from whaleview.store.runs import detector_names
from whaleview.store.season_schema import NO_RECORDING, DetectorKind
from whaleview.store.view import StoreView

ROWS_PER_STEP = 16384


@dataclass(frozen=True, eq=False)
class ClipScores:
    """One model's scores for some clips, ready to be added to its table."""

    rows: Ints
    hashes: Ints  # the `channels_hash` of the audio that was scored
    place_keys: Ints  # what else the scores depend on, as `score_keys` has it
    scores: Floats
    embeddings: Array  # (clips, size), as int8

    @classmethod
    def of(
        cls, rows: Ints, sounds: Sequence[Sound], model: Classifier, prediction: Prediction
    ) -> "ClipScores":
        """Take the scores and embeddings from a prediction for these rows and their sounds."""
        hashes = np.array([sound.channels_hash for sound in sounds], np.uint64)
        # Only the angles between embeddings matter, so each is scaled to fill 8 bits.
        scale = 127 / (np.abs(prediction.embeddings).max(axis=1, keepdims=True) + 1e-12)
        embeddings = np.round(prediction.embeddings * scale).astype(np.int8)
        scores = prediction.scores.astype(np.float32)
        return cls(rows, hashes, place_keys_of(sounds, model), scores, embeddings)

    @classmethod
    def join(cls, parts: Sequence["ClipScores"]) -> "ClipScores":
        return cls(
            rows=np.concatenate([part.rows for part in parts]),
            hashes=np.concatenate([part.hashes for part in parts]),
            place_keys=np.concatenate([part.place_keys for part in parts]),
            scores=np.concatenate([part.scores for part in parts]),
            embeddings=np.concatenate([part.embeddings for part in parts]),
        )


class _ScoreColumns(Columns):
    """One row for each clip of the store. A hash of 0 means that it has not been scored."""

    SCHEMA: ClassVar = {
        "hash": (np.uint64, 0),
        "place_key": (np.uint64, 0),
        "score": (np.float32, np.nan),
        "seen": (np.bool_, False),
        "out_of_fold": (np.float32, np.nan),
    }
    hash: Ints
    place_key: Ints
    score: Floats
    seen: Mask
    out_of_fold: Floats


class ScoreTable:
    """One model's scores for the clips of a store. `scored` returns these.

    A score counts only while the clip still has the audio that it was computed for. Only the
    store's own thread may use a table: give other threads a `snapshot`.

    Parameters
    ----------
    store : Store
        The store whose clips are scored. It is also an attribute.
    model : Classifier
        The model that scores them. It is also an attribute.
    """

    def __init__(self, store: StoreView, model: Classifier) -> None:
        self.store = store
        self.model = model
        self._columns = _ScoreColumns()
        self._embeddings: Array = np.zeros((0, 0), np.int8)
        self._from_runs: RunProbabilities | None = None

    def __repr__(self) -> str:
        clips = counted(len(self.store), "clip")
        return f"<ScoreTable: {self.model.name}, {self.known().sum():,} of {clips} scored>"

    @property
    def name(self) -> str:
        """The model's name."""
        return self.model.name

    @property
    def scale(self) -> ScoreScale:
        """Users see a model's scores as probabilities."""
        return PROBABILITY

    @property
    def usual_threshold(self) -> float:
        """The probability from which the model counts a clip as a call."""
        return self.model.card.threshold

    def snapshot(self, store: StoreView) -> "ScoreTable":
        """Return the scores as they are now, for use on another thread.

        Parameters
        ----------
        store : StoreView
            A snapshot of this table's store, taken at the same time.

        Returns
        -------
        ScoreTable
            A table that never changes. It has no embeddings, so `nearest` does not work on it.
        """
        self._add_missing_rows()
        snapshot = copy.copy(self)
        snapshot.store = store
        snapshot._columns = self._columns.snapshot()
        snapshot._embeddings = np.zeros((0, 0), np.int8)
        return snapshot

    def known(self, rows: Array | slice = slice(None)) -> Mask:
        """Return which clips have been scored.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.

        Returns
        -------
        ndarray of bool, shape (clips,)
        """
        self._add_missing_rows()
        hashes = self._columns.hash[rows]
        return np.asarray((hashes != 0) & (hashes == self.store.clips.channels_hash[rows]))

    def outdated(self, rows: Ints, place_keys: Ints) -> Mask:
        """Return which clips were scored with another box, or with other audio around it.

        Parameters
        ----------
        rows : array of int
            The clips' rows in the store.
        place_keys : array of int
            Each clip's key from `score_keys`, as its box and its files are now.

        Returns
        -------
        ndarray of bool, shape (clips,)
        """
        return np.asarray(self.known(rows) & (self._columns.place_key[rows] != place_keys))

    def scores(self, rows: Array | slice = slice(None)) -> Floats:
        """Return the clips' scores, which are higher for a call.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.

        Returns
        -------
        ndarray of float, shape (clips,)
            NaN where a clip has not been scored.
        """
        return np.where(self.known(rows), self._columns.score[rows], np.nan)

    def probabilities(self, rows: Array | slice = slice(None)) -> Floats:
        """Return each clip's calibrated probability of holding a call.

        For a detection from this model's scan, it is the probability that the scan gave.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.

        Returns
        -------
        ndarray of float, shape (clips,)
            NaN where a clip has not been scored.
        """
        own = self.from_runs.own[rows]
        return np.where(np.isnan(own), self.model.probability(self.scores(rows)), own)

    def as_values(self, scores: Floats) -> Floats:
        """Convert scores to probabilities.

        Parameters
        ----------
        scores : ndarray
            From `scores` or `held_out_scores`.

        Returns
        -------
        ndarray
        """
        return self.model.probability(scores)

    def held_out_logits(self) -> Floats:
        """Return `held_out_scores` as the log odds of a call."""
        return self.model.card.logit(self.held_out_scores())

    def shown_values(self, rows: Array | slice = slice(None)) -> Floats:
        """Return `probabilities`, but for a detection that of whichever detector found it first.

        They are about the store's selected class, so a model for another class adds none.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.

        Returns
        -------
        ndarray of float, shape (clips,)
        """
        shown = self.from_runs.shown[rows]
        if not self.is_for_class:
            return np.asarray(shown)
        return np.where(np.isnan(shown), self.probabilities(rows), shown)

    def detected(self, threshold: float | None, rows: Array | slice = slice(None)) -> Mask:
        """Return which clips count as calls.

        Parameters
        ----------
        threshold : float or None
            The lowest of `shown_values` that counts. With None, every detection of a scan
            counts, and any other clip from the model's own threshold.
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.

        Returns
        -------
        ndarray of bool, shape (clips,)
        """
        probabilities = self.shown_values(rows)
        if threshold is not None:
            return np.asarray(probabilities >= threshold)
        is_from_scan = np.isfinite(self.from_runs.shown[rows])
        return np.asarray(is_from_scan | (probabilities >= self.model.card.threshold))

    def audited(self, threshold: float | None) -> AuditedDetections:
        """Return the detections that an audit samples.

        In recordings that were scanned, these are the scan's detections: the model's own if it has
        any. A call that only an analyst found says nothing of the detector's precision.

        Parameters
        ----------
        threshold : float or None
            As for `detected`.

        Returns
        -------
        AuditedDetections
        """
        store = self.store
        from_runs = self.from_runs
        name = self.name
        if self.is_for_class and not np.isnan(from_runs.own).all():
            scanned = from_runs.own
        else:
            scanned = from_runs.shown
            if not np.isnan(scanned).all():
                scans = store.runs.take(store.runs.kind.equals(DetectorKind.MODEL))
                name = " and ".join(detector_names(scans, store.class_name))
        values = scanned
        if self.is_for_class:
            values = self.probabilities()
            if not np.isnan(scanned).all():
                values = np.where(store.clips.recording == NO_RECORDING, values, scanned)
            # A detection that is listed under a likelier class is still one of this detector's.
            values = np.where(store.candidates | (store.clips.whole_file == 1), values, np.nan)
        is_detection = PROBABILITY.passes(values, threshold) & (store.clips.removed == 0)
        if threshold is None:
            is_detection &= self.detected(None)
        return AuditedDetections(name, is_detection, values)

    @property
    def is_for_class(self) -> bool:
        """Whether the model detects the store's selected class."""
        return is_for_class(self.model, self.store)

    @property
    def from_runs(self) -> RunProbabilities:
        """The probabilities of the clips that scans have found. They need no scoring."""
        known = self._from_runs or RunProbabilities.of(self.store, self.model)
        self._from_runs = known.updated(self.store, self.model)
        return self._from_runs

    def seen(self, rows: Array | slice = slice(None)) -> Mask:
        """Return which of the scored clips the model was trained on.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.

        Returns
        -------
        ndarray of bool, shape (clips,)
        """
        return self.known(rows) & self._columns.seen[rows]

    def held_out_scores(self, rows: Array | slice = slice(None)) -> Floats:
        """Return the scores, but for a training clip its out-of-fold score.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.

        Returns
        -------
        ndarray of float, shape (clips,)
            NaN where a clip has not been scored, or is a training clip with no such score.
        """
        return np.where(self.seen(rows), self._columns.out_of_fold[rows], self.scores(rows))

    def nearest(self, row: int, count: int) -> Ints:
        """Find the clips whose embeddings are most like one clip's.

        Parameters
        ----------
        row : int
            The row of a clip that has been scored.
        count : int
            How many clips to return, if that many have been scored.

        Returns
        -------
        ndarray of int, shape (count,)
            Rows, the most similar first. The first is `row` itself.
        """
        known = self.known()
        query = self._embeddings[row].astype(np.float32)
        cosines = np.zeros(len(known), np.float32)
        for part in blocks(min(len(known), len(self._embeddings)), ROWS_PER_STEP):
            others = self._embeddings[part].astype(np.float32)
            lengths = np.sqrt(np.einsum("ij,ij->i", others, others) + 1e-6)
            cosines[part] = others @ query / lengths
        cosines[~known] = -np.inf
        cosines[row] = np.inf
        count = min(count, max(1, int(known.sum())))
        best = np.argpartition(-cosines, count - 1)[:count]
        return best[np.argsort(-cosines[best])]

    def add(self, scores: ClipScores) -> None:
        """Record some clips' scores, in place of any that they had.

        Parameters
        ----------
        scores : ClipScores
            Scores from this table's model.
        """
        if not len(scores.rows):
            return
        self._add_missing_rows()
        seen, out_of_fold = seen_in_training(self.model, self.store, scores.rows, scores.hashes)
        self._columns.put("hash", scores.rows, scores.hashes)
        self._columns.put("place_key", scores.rows, scores.place_keys)
        self._columns.put("score", scores.rows, scores.scores)
        self._columns.put("seen", scores.rows, seen)
        self._columns.put("out_of_fold", scores.rows, out_of_fold)
        if len(self._embeddings) < len(self.store):
            # The spare rows let clips be added one at a time without a copy for each.
            grown = np.zeros((len(self.store) * 9 // 8, scores.embeddings.shape[1]), np.int8)
            grown[: len(self._embeddings), : self._embeddings.shape[1]] = self._embeddings
            self._embeddings = grown
        self._embeddings[scores.rows] = scores.embeddings

    def forget(self, rows: Ints) -> None:
        """Drop the scores of clips whose audio has changed or can no longer be read.

        Parameters
        ----------
        rows : array of int
            The clips' rows in the store.
        """
        if len(rows):
            self._add_missing_rows()
            self._columns.put("hash", rows, 0)

    def _add_missing_rows(self) -> None:
        """Make room for the clips that the store has gained."""
        missing = len(self.store) - len(self._columns)
        if missing:
            self._columns.extend(_ScoreColumns(missing))
