"""The measurements of boxes, made in the background for those that a view asks about."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.parallel import blocks, leave_one_core_free
from whaleview.base.progress import Progress
from whaleview.dsp.measurements import MEASUREMENT_NAMES
from whaleview.inspection.measuring import measure_clips
from whaleview.review.jobs import JobScope
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView

SHOWN_JOB = "measuring the boxes on screen"
ALL_JOB = "measuring many boxes"
TEXT_JOB = "copying boxes"
BOXES_PER_STEP = 64
# Fewer are measured too soon for a progress bar to be of use.
MIN_BOXES_FOR_PROGRESS = 200
TITLE = "Measuring the boxes"


class BoxMeasurements:
    """Values have the shape (boxes, measurements), in the order of `MEASUREMENT_NAMES`."""

    changed = Signal()
    finished = Signal()  # all that `measure_all` was asked for

    def __init__(self, store: StoreView, jobs: JobScope) -> None:
        self._store = store
        self._jobs = jobs
        self._values: Floats = np.zeros((0, len(MEASUREMENT_NAMES)))  # by row
        self._is_known: Mask = np.zeros(0, bool)
        self._event_count = len(store.events)
        self._edited_at: dict[int, int] = {}  # by row: the count of events after its last edit
        self._shown: Ints = np.zeros(0, int)

    def values(self, rows: Ints) -> tuple[Floats, Mask]:
        """Return what is known of these clips, with NaN for the rest, and which are known."""
        self._follow_events()
        is_known = self._is_known[rows]
        values = np.full((len(rows), len(MEASUREMENT_NAMES)), np.nan)
        values[is_known] = self._values[rows[is_known]]
        return values, is_known

    def measure_shown(self, rows: Ints) -> None:
        """Measure these few next. A job that is running is let finish, so scrolling wastes none."""
        self._shown = rows
        if not self._jobs.is_running(SHOWN_JOB):
            self._measure_missing_shown()

    def measure_all(self, rows: Ints) -> None:
        self._jobs.drop(ALL_JOB)
        if len(missing := self._missing(rows)):
            store = self._store.snapshot()
            self._jobs.stream(
                ALL_JOB,
                partial(_measured_steps, store, missing),
                partial(self._add, len(store.events)),
                self.finished.emit,
                title=_title_for(missing),
            )

    def describe(
        self, rows: Ints, as_text: Callable[[Floats], str], on_text: Callable[[str], object]
    ) -> None:
        """Have a worker measure whatever these clips lack, and turn all their values into text."""
        values, is_known = self.values(rows)
        store = self._store.snapshot()

        def work(progress: Progress) -> str:
            steps = _measured_steps(store, rows[~is_known], progress)
            values[~is_known] = np.concatenate([values[:0], *(found for _, found in steps)])
            return as_text(values)

        self._jobs.start(TEXT_JOB, work, on_text, title=_title_for(rows))

    def invalidate(self) -> None:
        """Call this when the class, whose band some boxes take, or the clips' audio has changed."""
        self._jobs.drop(SHOWN_JOB)
        self._jobs.drop(ALL_JOB)
        self._is_known[:] = False
        self._event_count = len(self._store.events)
        self._edited_at.clear()

    def _missing(self, rows: Ints) -> Ints:
        self._follow_events()
        return rows[~self._is_known[rows]]

    def _measure_missing_shown(self) -> None:
        missing = self._missing(self._shown)
        if not len(missing):
            return
        store = self._store.snapshot()

        def finish(values: Floats) -> None:
            self._add(len(store.events), (missing, values))
            self._measure_missing_shown()

        self._jobs.start(SHOWN_JOB, partial(_measured, store, missing), finish)

    def _add(self, event_count: int, step: tuple[Ints, Floats]) -> None:
        self._follow_events()
        rows, values = step
        is_current = np.array([self._edited_at.get(row, 0) <= event_count for row in rows.tolist()])
        self._values[rows[is_current]] = values[is_current]
        self._is_known[rows[is_current]] = True
        self.changed.emit()

    def _follow_events(self) -> None:
        store = self._store
        if len(store) > len(self._is_known):
            known = np.flatnonzero(self._is_known)
            values = self._values[known]
            # The system gives no memory to zeros until they are changed.
            self._values = np.zeros((len(store) * 9 // 8 + 64, len(MEASUREMENT_NAMES)))
            self._is_known = np.zeros(len(self._values), bool)
            self._values[known] = values
            self._is_known[known] = True
        events = store.events
        if len(events) > self._event_count:
            later = slice(self._event_count, None)
            kinds = (EventKind.MOVE, EventKind.BOUNDS, EventKind.UNDO)
            may_move = np.any([events.kind.equals(kind, later) for kind in kinds], axis=0)
            rows = events.clip[later][may_move]
            self._event_count = len(events)
            self._is_known[rows] = False
            self._edited_at |= dict.fromkeys(rows.tolist(), len(events))


def _title_for(rows: Ints) -> str:
    return TITLE if len(rows) >= MIN_BOXES_FOR_PROGRESS else ""


def _measured(store: StoreView, rows: Ints, progress: Progress) -> Floats:
    leave_one_core_free()
    columns = measure_clips(store, rows, progress)
    return np.stack([columns[name] for name in MEASUREMENT_NAMES], axis=1)


def _measured_steps(
    store: StoreView, rows: Ints, progress: Progress
) -> Iterator[tuple[Ints, Floats]]:
    for part in blocks(len(rows), BOXES_PER_STEP):
        progress(TITLE, part.start / len(rows))
        yield rows[part], _measured(store, rows[part], lambda *_: None)
