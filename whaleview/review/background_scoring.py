"""Keeping every loaded model's scores up to date, while the reviewer works."""

import time
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.audio.errors import RateTooLow, Unreadable
from whaleview.base.parallel import leave_one_core_free
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.score_keys import place_keys_of
from whaleview.detection.score_table import ClipScores, ScoreTable
from whaleview.detection.store_scoring import ScoreUpdate, score_updates
from whaleview.importing.audio_checks import report_changed_audio
from whaleview.importing.clip_loading import observations_of
from whaleview.review.detector_choice import DetectorChoice
from whaleview.review.jobs import JobScope
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.render import RenderedClip
from whaleview.review.snapshot import ReviewSnapshot
from whaleview.store.store import Store

SCORING_JOB = "scoring"
BOXES_JOB = "scoring edited boxes"
ANNOUNCE_EVERY_S = 0.5
MAX_SHARE_OF_TIME = 0.05


class BackgroundScoring:
    """Owns the score tables, and applies to them and to the store what reading the audio finds."""

    scores_changed = Signal()
    audio_changed = Signal()  # some file holds other audio now, so its labels no longer apply
    warned = Signal(list)  # of what is odd about some files, once for each
    finished = Signal(Report, bool)  # and whether it found clips newly unreadable

    def __init__(
        self, store: Store, models: LoadedModels, detectors: DetectorChoice, jobs: JobScope
    ) -> None:
        self._store = store
        self._models = models
        self._detectors = detectors
        self._jobs = jobs
        self._tables = [ScoreTable(store, model) for model in models.scoring]
        self._unreadable: dict[int, Unreadable] = {}
        self._low_rate_rows: set[int] = set()
        self._reported_rows: set[int] = set()  # unreadable when scoring last finished
        self._warnings: dict[str, bool] = {}  # whether each has been announced
        self._next_announcement_s = 0.0
        self._has_changed_audio = False
        self._is_due = True
        self._edited_rows: set[int] = set()  # that have not been scored since

    @property
    def tables(self) -> Sequence[ScoreTable]:
        """A table for each model that scores clips, the active model's first."""
        return self._tables

    @property
    def detector(self) -> DetectorScores:
        """The chosen detector's scores."""
        return self._detectors.chosen_run or self._tables[0]

    @property
    def chosen_threshold(self) -> float | None:
        """The chosen detector's threshold, or None while it is its usual one."""
        return self._detectors.chosen_threshold

    @property
    def unreadable(self) -> Mapping[int, Unreadable]:
        """Why clips' audio cannot be read, by row."""
        return self._unreadable

    @property
    def low_rate_rows(self) -> Set[int]:
        """The clips whose sample rate is too low for one of the models."""
        return self._low_rate_rows

    @property
    def is_due(self) -> bool:
        """Whether clips or models have been added since scoring last started."""
        return self._is_due

    @property
    def is_running(self) -> bool:
        return self._jobs.is_running(SCORING_JOB)

    def snapshot(self) -> ReviewSnapshot:
        store = self._store.snapshot()
        tables = [table.snapshot(store) for table in self._tables]
        detectors = self._detectors
        runs = {name: run.snapshot(store) for name, run in detectors.stored.items()}
        return ReviewSnapshot(
            store,
            tables,
            self._models.threshold,
            list(self._unreadable),
            runs=list(runs.values()),
            run_thresholds={name: detectors.threshold_of(name) for name in runs},
            chosen_run=runs.get(detectors.name),
            chosen_threshold=detectors.chosen_threshold,
            is_taught=self._models.is_active_taught,
            low_rate_rows=list(self._low_rate_rows),
        )

    def invalidate(self) -> None:
        """Take note that the clips or the models have changed, so that scoring must run again."""
        self._jobs.drop(SCORING_JOB)
        self._jobs.drop(BOXES_JOB)
        self._is_due = True
        self._low_rate_rows = set()
        table_of = {table.model: table for table in self._tables}
        self._tables = [
            table_of.get(model) or ScoreTable(self._store, model) for model in self._models.scoring
        ]

    def start(self, first_row: int, shows_progress: bool = True) -> None:
        """Score every clip that lacks a score, beginning at the reviewer's clip."""
        self._is_due = False
        if not len(self._store):
            return
        self._jobs.stream(
            SCORING_JOB,
            partial(_score_beside_review, self.snapshot(), first_row),
            partial(self._apply, self._tables),
            self._finish,
            title="Scoring" if shows_progress else "",
        )

    def score_again(self, row: int) -> None:
        """Read and score a box that was drawn or moved, without going through every clip."""
        self._unreadable.pop(row, None)
        self._edited_rows.add(row)
        rows = np.array(sorted(self._edited_rows))
        rows = rows[self._store.clips.removed[rows] == 0]

        def finish() -> None:
            self._edited_rows.clear()
            self._announce()

        store = self._store.snapshot()
        tables = [table.snapshot(store) for table in self._tables]
        self._jobs.stream(
            BOXES_JOB,
            lambda progress: score_updates(tables, progress, only=rows),
            partial(self._apply, self._tables),
            finish,
            title="",
        )

    def record_rendered(self, clip: RenderedClip) -> None:
        """Keep what was learnt from the clip on screen, which scoring may not have reached."""
        rows = np.array([clip.row])
        known_hash = self._store.clips.hash[clip.row]
        self._store.record_observations(observations_of([clip.row], [clip.sound]))
        self._unreadable.pop(clip.row, None)
        explanations = dict(clip.explanations)
        # The channel on screen is the active model's best, and may not be the other models'.
        tables = self._tables[:1] if clip.had_choice_of_channel else self._tables
        for table in self._tables:
            table.forget(rows[table.outdated(rows, place_keys_of([clip.sound], table.model))])
        for table in tables:
            if table.model in explanations and not table.known(rows)[0]:
                prediction = explanations[table.model].prediction
                table.add(ClipScores.of(rows, [clip.sound], table.model, prediction))
        if known_hash not in (0, self._store.clips.hash[clip.row]):
            self.audio_changed.emit()

    def record_failure(self, row: int, error: Unreadable) -> None:
        self._unreadable[row] = error
        for table in self._tables:
            table.forget(np.array([row]))

    def _apply(self, tables: Sequence[ScoreTable], update: ScoreUpdate) -> None:
        rows = update.observations.row
        known_hashes = self._store.clips.hash[rows]
        update.apply(self._store, tables)
        if np.any((known_hashes != 0) & (known_hashes != self._store.clips.hash[rows])):
            self._has_changed_audio = True
        for warning in update.warnings:
            self._warnings.setdefault(warning, False)
        if self._unreadable:
            for row in rows.tolist():
                self._unreadable.pop(row, None)
        for row, error in update.failures.items():
            if isinstance(error, RateTooLow):
                self._low_rate_rows.add(row)
            else:
                self._unreadable[row] = error
        if time.monotonic() >= self._next_announcement_s:
            self._announce()

    def _announce(self) -> None:
        began_s = time.monotonic()
        if self._has_changed_audio:
            self._has_changed_audio = False
            self.audio_changed.emit()
        self.scores_changed.emit()
        # Following new scores takes longer in a large store, so there it is done less often.
        taken_s = time.monotonic() - began_s
        self._next_announcement_s = began_s + max(ANNOUNCE_EVERY_S, taken_s / MAX_SHARE_OF_TIME)

    def _finish(self) -> None:
        # A clip that has a score was found unchanged, so an earlier failure no longer holds.
        rows = np.array(list(self._unreadable), int)
        for row in rows[self._tables[0].known(rows)].tolist():
            del self._unreadable[row]
        report = Report()
        report_changed_audio(self._store, report)
        if warnings := [text for text, is_told in self._warnings.items() if not is_told]:
            self._warnings = dict.fromkeys(self._warnings, True)
            self.warned.emit(warnings)
        self._announce()
        has_new_failures = bool(self._unreadable.keys() - self._reported_rows)
        self._reported_rows = set(self._unreadable)
        self.finished.emit(report, has_new_failures)


def _score_beside_review(
    snapshot: ReviewSnapshot, first_row: int, progress: Progress
) -> Iterator[ScoreUpdate]:
    """With every core busy, a verdict would take half as long again to draw."""
    leave_one_core_free()
    rows = snapshot.rows_to_score
    rows = np.roll(rows, -np.searchsorted(rows, first_row))
    return score_updates(snapshot.score_tables, progress, only=rows)
