"""The scores that a store holds for one detector, such as another program's."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints, Mask, sigmoid
from whaleview.base.report import counted
from whaleview.detection.detector_scores import AuditedDetections
from whaleview.detection.run_calibration import (
    RunCalibration,
    can_be_calibrated,
    cross_validated_logits,
)
from whaleview.detection.score_scale import ScoreScale
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.store.runs import RunTables
from whaleview.store.season_schema import DetectorKind
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class _RunColumns:
    """One detector's scores, by clip. Snapshots share these, so each is computed once."""

    tables: RunTables
    detector: str

    @cached_property
    def _found(self) -> tuple[Ints, Floats, bool]:
        """The clips that it reported, their values, and whether lower is better."""
        runs = self.tables.runs
        is_own = runs.detector.equals(self.detector) & runs.class_name.equals(
            self.tables.class_name
        )
        is_imported = is_own & runs.kind.equals(DetectorKind.TABLE)
        own = runs.take(is_imported if is_imported.any() else is_own)
        detections = self.tables.detections
        values = detections.score if is_imported.any() else detections.probability
        found = np.flatnonzero(np.isin(detections.run, own.id))
        return detections.clip[found], values[found], bool(own.lower_is_better.any())

    @cached_property
    def scale(self) -> ScoreScale:
        _, values, lower_is_better = self._found
        return ScoreScale.of(values[np.isfinite(values)], lower_is_better)

    def updated(self, store: StoreView) -> "_RunColumns":
        """Return these for the store as it is now. A drawn box only adds a clip with no score."""
        if self.tables.are_of(store):
            return self
        columns = _RunColumns(RunTables.of(store), self.detector)
        if replace(self.tables, clip_count=len(store)).are_of(store):
            vars(columns).update(_found=self._found, scale=self.scale)
        return columns

    @cached_property
    def values(self) -> Floats:
        rows, found_values, _ = self._found
        values = np.full(self.tables.clip_count, np.nan)
        values[rows] = np.where(np.isfinite(found_values), found_values, np.nan)
        return values

    @cached_property
    def scores(self) -> Floats:
        rows, _, _ = self._found
        found_scores = self.scale.sign * self.values[rows]
        worst = np.nanmin(found_scores) if self.scale.has_scores else 0.0
        scores = np.full(self.tables.clip_count, -np.inf)
        scores[rows] = np.where(np.isnan(found_scores), worst, found_scores)
        return scores


class RunScores:
    """The scores of a detector in a store, for its selected class. `scored` returns these.

    They come from an imported table, from `add_scores`, or from a scan. A detection with no score
    ranks with the detector's worst, and a clip that it did not report ranks below them all.

    Parameters
    ----------
    store : Store
        The store that holds them. It is also an attribute.
    name : str
        The detector's name. It is also an attribute.
    """

    def __init__(self, store: StoreView, name: str) -> None:
        self.store = store
        self.name = name
        self._cached = _RunColumns(RunTables.of(store), name)

    def __repr__(self) -> str:
        clips = counted(len(self.store), "clip")
        return f"<RunScores: {self.name}, {self.detected(None).sum():,} of {clips} reported>"

    @property
    def scale(self) -> ScoreScale:
        """The units and direction of its scores."""
        return self._columns.scale

    @property
    def usual_threshold(self) -> None:
        """There is none: every clip that it reported is a detection."""
        return None

    def snapshot(self, store: StoreView) -> "RunScores":
        """Return the scores as they are now, for use on another thread.

        Parameters
        ----------
        store : StoreView
            A snapshot of this store, taken at the same time.
        """
        columns = self._columns
        snapshot = copy.copy(self)
        snapshot.store = store
        snapshot._cached = columns
        return snapshot

    def shown_values(self, rows: Array | slice = slice(None)) -> Floats:
        """Return the scores as the detector gave them, with NaN where it gave none.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.
        """
        return self._columns.values[rows].copy()

    def scores(self, rows: Array | slice = slice(None)) -> Floats:
        """Return scores that are higher for a call, with -inf for a clip that it did not report.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.
        """
        return self._columns.scores[rows].copy()

    def held_out_scores(self, rows: Array | slice = slice(None)) -> Floats:
        """Return `scores`, as nothing is known of what the detector was trained on.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.
        """
        return self.scores(rows)

    def seen(self, rows: Array | slice = slice(None)) -> Mask:
        """Return which clips it is known to have been trained on, which is none.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.
        """
        return np.zeros_like(self._columns.scores[rows], bool)

    def as_values(self, scores: Floats) -> Floats:
        """Convert scores back to the detector's own direction.

        Parameters
        ----------
        scores : ndarray
            From `scores`.
        """
        return self.scale.sign * scores

    def detected(self, threshold: float | None, rows: Array | slice = slice(None)) -> Mask:
        """Return which clips count as calls.

        Parameters
        ----------
        threshold : float or None
            The worst score that counts, in the detector's own units. With None, or if it gives no
            scores, every clip that it reported counts.
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.
        """
        values = self.as_values(self._columns.scores[rows])
        return self.scale.passes(values, threshold if self.scale.has_scores else None)

    def audited(self, threshold: float | None) -> AuditedDetections:
        """Return the detections that an audit samples.

        Parameters
        ----------
        threshold : float or None
            As for `detected`.
        """
        is_detection = self.detected(threshold) & (self.store.clips.removed == 0)
        return AuditedDetections(self.name, is_detection, self.as_values(self._columns.scores))

    def calibration(self) -> RunCalibration | None:
        """Fit probabilities to the labels. This needs 10 of its detections with yes, 10 with no."""
        _, scores, labels = self.labelled()
        return RunCalibration.of(scores, labels) if can_be_calibrated(scores, labels) else None

    def held_out_logits(self) -> Floats:
        """Return each labelled clip's log odds of a call, by a calibration fitted without it."""
        rows, scores, labels = self.labelled()
        logits = np.full(len(self.store), np.nan)
        logits[rows] = cross_validated_logits(scores, labels)
        return logits

    def probabilities(self, rows: Array | slice = slice(None)) -> Floats:
        """Return each clip's probability of holding a call, or NaN if there are too few labels.

        No clip's own label has a part in its probability.

        Parameters
        ----------
        rows : array of int or bool, or slice, optional
            The clips' rows in the store. By default all.
        """
        calibration = self.calibration()
        logits = self.held_out_logits()[rows]
        if calibration is None:
            return logits
        return sigmoid(np.where(np.isnan(logits), calibration.logits(self.scores(rows)), logits))

    def labelled(self) -> tuple[Ints, Floats, Ints]:
        """Return the rows, scores and labels of the clips that are labelled yes or no."""
        labels = training_labels(self.store)
        rows = labelled_rows(labels)
        return rows, self.scores(rows), labels[rows].astype(int)

    @property
    def _columns(self) -> _RunColumns:
        self._cached = self._cached.updated(self.store)
        return self._cached
