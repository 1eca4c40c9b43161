"""The probabilities that scans gave their detections, which no later scoring of a clip replaces."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Mask
from whaleview.models.classifier import Classifier
from whaleview.store.runs import NO_DETECTION, best_detections
from whaleview.store.season_schema import Detections, Runs
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class RunProbabilities:
    """Each array has a value for every clip, which is NaN if no such run found it."""

    shown: Floats  # from the run that found it first, among those of the store's selected class
    own: Floats  # from one model's runs
    detections: Detections  # this and the class are what they were computed from
    class_name: str

    @classmethod
    def of(cls, store: StoreView, model: Classifier) -> "RunProbabilities":
        detections = store.detections
        best = best_detections(store)
        shown = np.full(len(store), np.nan)
        shown[best != NO_DETECTION] = detections.probability[best[best != NO_DETECTION]]
        own = np.full(len(store), np.nan)
        if len(detections):
            own_runs = store.runs.id[is_run_of(store.runs, model)]
            latest_first = np.flatnonzero(np.isin(detections.run, own_runs))[::-1]
            own[detections.clip[latest_first]] = detections.probability[latest_first]
        return cls(shown, own, detections, store.class_name)

    def is_for(self, store: StoreView) -> bool:
        """Return whether these still hold. Each save gives a store a new table of detections."""
        is_same = store.detections is self.detections and store.class_name == self.class_name
        return is_same and len(store) == len(self.shown)


def is_run_of(runs: Runs, model: Classifier) -> Mask:
    """Return which runs are this model's. One whose settings are unknown has only its name."""
    has_its_name = runs.version.equals("") & runs.detector.equals(model.name)
    return np.asarray(runs.version.equals(model.fingerprint) | has_its_name)
