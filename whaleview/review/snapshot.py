"""A review at one moment, for work in the background."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.report import counted
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.run_scores import RunScores
from whaleview.detection.score_table import ScoreTable
from whaleview.evaluation import audit
from whaleview.models.classifier import Classifier
from whaleview.review.sites import clips_at_site
from whaleview.store.queries import implied_noes, reviewable, without_recorded_files
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView

# With more clips than this, a scan's detections keep the probabilities that it gave them.
MAX_SCORED_BY_EACH_VERSION = 5000


@dataclass(frozen=True, eq=False)
class ReviewSnapshot:
    """The store and its scores. Nothing in it changes, so any thread may read it."""

    store: StoreView
    score_tables: Sequence[ScoreTable]  # the active model's first
    threshold: float  # the models'
    unreadable_rows: Sequence[int]
    runs: Sequence[RunScores] = ()  # the store's own detectors for the class
    run_thresholds: Mapping[str, float | None] = field(default_factory=dict)  # by name
    chosen_run: RunScores | None = None  # one of `runs`, unless the active model is chosen
    chosen_threshold: float | None = None  # the chosen detector's, unless it is its usual one
    is_taught: bool = False  # the active model is, and so has a new version every few verdicts
    low_rate_rows: Sequence[int] = ()  # that one of the models has refused

    @property
    def detector(self) -> DetectorScores:
        """The scores that the list, the queues and the audit go by."""
        return self.chosen_run or self.score_tables[0]

    @property
    def detectors(self) -> list[DetectorScores]:
        """Every model and stored detector for the class. The chosen one is first, if it is one."""
        tables: list[DetectorScores] = [*self.tables_for_class, *self.runs]
        return sorted(tables, key=lambda table: table is not self.detector)

    def threshold_of(self, table: DetectorScores) -> float | None:
        return self.run_thresholds[table.name] if isinstance(table, RunScores) else self.threshold

    @property
    def model(self) -> Classifier:
        """The active model."""
        return self.score_tables[0].model

    @property
    def audit_needs_scoring(self) -> bool:
        """Whether the detections to audit are known only once the model has scored the clips."""
        if self.chosen_run:
            return False
        has_detections = np.isfinite(self.score_tables[0].from_runs.shown).any()
        return not (has_detections and np.all(self.store.clips.recording != NO_RECORDING))

    @property
    def tables_for_class(self) -> list[ScoreTable]:
        """The scores of the models for the chosen class, or none if the active model is not."""
        if not self.score_tables[0].is_for_class:
            return []
        return [table for table in self.score_tables if table.is_for_class]

    def require_model_for_class(self) -> None:
        require(self.tables_for_class, other_class_advice(self.model, self.store.class_name))

    @property
    def rows_to_score(self) -> Ints:
        """Every clip or, for a taught model, those of its class and the other classes' calls."""
        store = self.store
        if not self.is_taught:
            return np.arange(len(store))
        is_wanted = reviewable(store) | implied_noes(store)
        # The confusion between the classes also counts the clips that were a no for another.
        is_wanted[store.events.clip] |= store.clips.removed[store.events.clip] == 0
        rows = without_recorded_files(store, np.flatnonzero(is_wanted))
        if len(rows) <= MAX_SCORED_BY_EACH_VERSION:
            return rows
        is_from_scan = np.isfinite(self.score_tables[0].from_runs.shown[rows])
        return rows[~is_from_scan | store.reviewed[rows]]

    @property
    def is_fully_scored(self) -> bool:
        """Whether the active model has scored all of `rows_to_score` that it can."""
        is_done = self.score_tables[0].known() | (self.store.clips.removed == 1)
        is_done[[*self.unreadable_rows, *self.low_rate_rows]] = True
        return bool(is_done[self.rows_to_score].all())

    @property
    def low_rate_warning(self) -> str:
        """Say how many clips the class's active model has refused for their rate, if any."""
        table = self.score_tables[0]
        count = int(np.count_nonzero(~table.known(np.array(self.low_rate_rows, int))))
        if not (count and table.is_for_class):
            return ""
        return (
            f"{self.model.name} needs a sample rate of {self.model.lowest_rate_hz:,} Hz, so it"
            f" gives no score to {counted(count, 'clip')}. You can still judge them. For another"
            " sound, choose its Class."
        )

    def precision_at(
        self, site: str, wanted: float = audit.DEFAULT_WANTED_PRECISION
    ) -> audit.PrecisionEstimate:
        """Estimate the precision at a site, or at all, from the random audit."""
        among = clips_at_site(self.store, site)
        return audit.estimate_precision(
            self.detector,
            self.chosen_threshold,
            wanted,
            among=among,
            class_name=self.store.class_name,
        )


def other_class_advice(model: Classifier, class_name: str) -> str:
    """Say that the active model's scores tell nothing about the chosen class, and what to do."""
    return (
        f"This needs a model for {class_name}, and {model.name} detects {model.card.class_name}."
        " Box five calls and press Find more like these, load one from the Model menu, or choose"
        " another Class."
    )
