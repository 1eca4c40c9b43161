"""The detector whose scores the review goes by, and its threshold."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from psygnal import Signal

from whaleview.base.errors import WhaleviewError
from whaleview.base.report import some_of
from whaleview.detection.detector_names import find_detector, only_imported_detector
from whaleview.detection.run_calibration import RunCalibration
from whaleview.detection.run_scores import RunScores
from whaleview.detection.score_scale import PROBABILITY, ScoreScale
from whaleview.review.loaded_models import LoadedModels
from whaleview.store.runs import detector_names
from whaleview.store.season_schema import NO_RECORDING, DetectorKind
from whaleview.store.view import StoreView

ACTIVE_MODEL = ""  # in place of a stored detector's name
# Calibrating reads every clip's label, so a large store does it after every few verdicts only.
CLIPS_PER_VERDICT_SKIPPED = 20_000


@dataclass
class SavedDetectors:
    """A reviewer's choices for one store. Both are by class, and thresholds then by detector."""

    names: dict[str, str] = field(default_factory=dict)
    thresholds: dict[str, dict[str, float]] = field(default_factory=dict)


class DetectorChoice:
    """That is the active model, or a detector in the store. Paths always come from the model."""

    changed = Signal()  # the choice, or what there is to choose from
    threshold_changed = Signal()

    def __init__(self, store: StoreView, models: LoadedModels, saved: SavedDetectors) -> None:
        self._store = store
        self._models = models
        self._saved = saved
        self._stored: dict[str, RunScores] = {}
        self._name = ACTIVE_MODEL
        self._was_empty = not len(store)
        self._has_clips_beside_scans = False
        self._calibration: RunCalibration | None = None
        self._calibrated_at: int | None = None  # the number of events
        self._look_at_store(may_choose=True)
        models.threshold_changed.connect(self.threshold_changed)

    @property
    def stored(self) -> Mapping[str, RunScores]:
        """The store's detectors for the class, but for the scans of the loaded models."""
        return self._stored

    @property
    def name(self) -> str:
        """The stored detector that is chosen, or `ACTIVE_MODEL`."""
        return self._name

    @property
    def chosen_run(self) -> RunScores | None:
        return self._stored.get(self._name)

    @property
    def scale(self) -> ScoreScale:
        run = self.chosen_run
        return run.scale if run else PROBABILITY

    @property
    def threshold(self) -> float | None:
        """In the chosen detector's own units. With None, every one of its detections counts."""
        return self.threshold_of(self._name)

    @property
    def chosen_threshold(self) -> float | None:
        """`threshold`, or None where that selects the detections that a command would by default.

        A command has one threshold for a scan and another for short clips. The slider has one.
        """
        if self._name != ACTIVE_MODEL or self._has_clips_beside_scans:
            return self.threshold
        return self._models.chosen_threshold

    @property
    def saved(self) -> SavedDetectors:
        return self._saved

    def threshold_of(self, name: str) -> float | None:
        if name == ACTIVE_MODEL:
            return self._models.threshold
        threshold = self._saved.thresholds.get(self._store.class_name, {}).get(name)
        if threshold is None:
            return None
        # One that its scores have left behind, as when they are replaced in other units, is unset.
        scale = self._stored[name].scale
        steps = scale.sign * scale.steps
        is_within = len(steps) and steps[0] < scale.sign * threshold <= 2 * steps[-1] - steps[0]
        return threshold if is_within else None

    def set_threshold(self, threshold: float | None) -> None:
        if self._name == ACTIVE_MODEL:
            self._models.set_threshold(threshold or 0.0)
            return
        before = self.threshold
        thresholds = self._saved.thresholds.setdefault(self._store.class_name, {})
        thresholds.pop(self._name, None)
        if threshold is not None:
            thresholds[self._name] = threshold
        if self.threshold != before:
            self.threshold_changed.emit()

    def choose(self, name: str) -> None:
        """Go by one of `stored`, or by `ACTIVE_MODEL`."""
        if name != ACTIVE_MODEL:
            found = find_detector(self._store, name)
            if found not in self._stored:
                others = f" It has {some_of(list(self._stored))}." if self._stored else ""
                raise WhaleviewError(
                    f"This store has no detector '{name}' for {self._store.class_name}.{others}"
                )
            name = found
        # With nothing else on offer, the model is no choice that should outlast an import.
        if self._stored:
            self._saved.names[self._store.class_name] = name
        else:
            self._saved.names.pop(self._store.class_name, None)
        if name != self._name:
            self._name = name
            self._calibrated_at = None
            self.changed.emit()

    def calibration(self) -> RunCalibration | None:
        """Return the chosen run's calibration, if there are enough labels for one."""
        run = self.chosen_run
        if run is None:
            return None
        event_count = len(self._store.events)
        skipped = len(self._store) // CLIPS_PER_VERDICT_SKIPPED
        if self._calibrated_at is None or event_count > self._calibrated_at + skipped:
            self._calibration = run.calibration()
            self._calibrated_at = event_count
        return self._calibration

    def take_over(self, earlier: "DetectorChoice") -> None:
        """Keep the choice of the session whose import was undone, if that detector is left."""
        self._saved = earlier.saved
        self._name = earlier.name
        self._look_at_store(may_choose=False)
        self.changed.emit()

    def follow_class(self) -> None:
        self._look_at_store(may_choose=True)
        self.changed.emit()

    def follow_store(self) -> None:
        """Take note of new runs or models. Only a store's first clips may change the choice."""
        before = (self._name, list(self._stored))
        self._look_at_store(may_choose=self._was_empty)
        self._was_empty = not len(self._store)
        if self.chosen_run or before != (self._name, list(self._stored)):
            self.changed.emit()

    def _look_at_store(self, may_choose: bool) -> None:
        store = self._store
        imported = detector_names(store.runs, store.class_name, only_imported=True)
        loaded = [model.name for model in self._models.all]
        self._stored = {
            name: self._stored.get(name) or RunScores(store, name)
            for name in detector_names(store.runs, store.class_name)
            if name in imported or name not in loaded
        }
        saved = self._saved.names.get(store.class_name)
        if saved is not None and (saved == ACTIVE_MODEL or saved in self._stored):
            self._name = saved  # also when a redo brings it back
        elif may_choose:
            # Under a model's threshold, an audit would miss another detector's false alarms.
            self._name = only_imported_detector(store) or ACTIVE_MODEL
            if self._name != ACTIVE_MODEL:  # it must outlast a second detector's import
                self._saved.names[store.class_name] = self._name
        if self._name not in self._stored:
            self._name = ACTIVE_MODEL
        self._calibrated_at = None
        for_clips = self._models.active.card.threshold
        usual = min(for_clips, _lowest_in_scans(store))
        self._has_clips_beside_scans = usual < for_clips and NO_RECORDING in store.clips.recording
        self._models.set_usual_threshold(usual)


def _lowest_in_scans(store: StoreView) -> float:
    """Return a threshold that hides no detection of the class's scans. With no scan it is 1."""
    runs = store.runs
    scans = runs.take(
        runs.kind.equals(DetectorKind.MODEL) & runs.class_name.equals(store.class_name)
    )
    lowest = float(np.fmin.reduce(scans.threshold, initial=1.0))
    # An old store does not say what its scans' thresholds were.
    found = store.detections.probability[np.isin(store.detections.run, scans.id)]
    weakest = float(np.fmin.reduce(found, initial=1.0))
    return lowest if lowest <= weakest else float(np.floor(100 * weakest)) / 100
