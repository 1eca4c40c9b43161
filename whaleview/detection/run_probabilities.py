"""The probabilities that scans gave their detections, which no later scoring of a clip replaces."""

from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Floats, Mask
from whaleview.models.classifier import Classifier
from whaleview.store.runs import NO_DETECTION, RunTables, best_detections
from whaleview.store.season_schema import DetectorKind, Runs
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class RunProbabilities:
    """Each array has a value for every clip, which is NaN if no such scan found it."""

    shown: Floats  # from the first detector that found it for the selected class, at its latest
    own: Floats  # from one model's scans
    tables: RunTables  # what they were computed from

    @classmethod
    def of(cls, store: StoreView, model: Classifier) -> "RunProbabilities":
        detections = store.detections
        shown = np.full(len(store), np.nan)
        own = np.full(len(store), np.nan)
        if not np.isnan(detections.probability).all():
            best = best_detections(store)
            shown[best != NO_DETECTION] = detections.probability[best[best != NO_DETECTION]]
            own_runs = store.runs.id[is_run_of(store.runs, model)]
            latest_first = np.flatnonzero(np.isin(detections.run, own_runs))[::-1]
            own[detections.clip[latest_first]] = detections.probability[latest_first]
        return cls(shown, own, RunTables.of(store))

    def updated(self, store: StoreView, model: Classifier) -> "RunProbabilities":
        """Return these for the store as it is now. A drawn call only adds a clip with none."""
        added = len(store) - len(self.shown)
        tables = replace(self.tables, clip_count=len(store))
        if added < 0 or not tables.are_of(store):
            return self.of(store, model)
        if not added:
            return self
        none = np.full(added, np.nan)
        return RunProbabilities(np.append(self.shown, none), np.append(self.own, none), tables)


def is_run_of(runs: Runs, model: Classifier) -> Mask:
    """Return which runs are this model's. One whose settings are unknown has only its name."""
    has_its_name = runs.version.equals("") & runs.detector.equals(model.name)
    is_own = runs.version.equals(model.fingerprint) | has_its_name
    return np.asarray(is_own & runs.kind.equals(DetectorKind.MODEL))
