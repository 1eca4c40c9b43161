"""What goes on in the background: scoring, bringing the HDF5 file up to date, and keeping
the place."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer

from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.detection.score_table import fill_tables
from whaleview.gui.desk import Desk, Notice
from whaleview.review.position import Place, find_place, return_to, save_place
from whaleview.store.disk import SaveFailed

FIRST_PAINT_MS, SCORES_MS, IDLE_MS = 150, 500, 3000
FIND_AUDIO = "Find the audio…"


class Upkeep(QObject):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._desk = desk
        self._place: Place | None = None
        self._tick = QTimer(self, interval=SCORES_MS)
        self._tick.timeout.connect(lambda: desk.attempt(self._take_scores))
        self._soon, self._idle = (
            desk.timer(FIRST_PAINT_MS, self._score),
            desk.timer(IDLE_MS, self._write),
        )
        for signal in (desk.opened, desk.models_changed):
            signal.connect(self._soon.start)
        for signal in (desk.moved, desk.labels_changed):
            signal.connect(self._idle.start)
        desk.on("refresh", self._soon.start)
        desk.arriving.connect(self._arrive)
        desk.leaving.connect(lambda: save_place(desk.session))
        desk.saved.connect(lambda: setattr(self, "_place", None))

    def _arrive(self) -> None:
        self._place = find_place(self._desk.session)
        if self._place:
            return_to(self._desk.session, self._place)

    def _score(self) -> None:
        session, report = self._desk.session, Report()
        if len(session.store):
            work = partial(
                fill_tables, list(session.score_tables), report, first=session.cursor.row or 0
            )
            self._desk.run("scoring", work, partial(self._scored, report))
            self._tick.start()

    def _scored(self, report: Report, failures: dict[int, str]) -> None:
        desk = self._desk
        is_news, desk.session.unreadable = (
            failures.keys() - desk.session.unreadable.keys(),
            failures,
        )
        if failures and (is_news or len(failures) == 1):
            text = "\n".join(
                [
                    f"The audio of {counted(len(failures), 'clip')} cannot be read.",
                    *failures.values(),
                ]
            )
            is_missing = any(why.endswith("is missing") for why in failures.values())
            desk.noticed.emit(
                Notice(text, False, FIND_AUDIO * is_missing, desk.actions["relocate"].trigger)
            )
        desk.tell(Report(report.skipped[len(failures) :], report.notes))
        self._take_scores()
        desk.labels_changed.emit()

    def _take_scores(self) -> None:
        desk, session, place = self._desk, self._desk.session, self._place
        rows, is_last = session.cursor.rows, not desk.tasks.is_running("scoring")
        # The queue that the reviewer left is rebuilt around their clip, unless they have moved on.
        if (
            place
            and (session.cursor.row, session.queue_key) == (place.row, place.queue)
            and not (session.sort or session.search)
        ):
            if session.queue.needs_scores:
                return_to(session, replace(place, threshold=session.threshold))
        else:
            session.take_new_scores()
        if is_last:
            self._tick.stop()
            self._place = None
        if rows is not session.cursor.rows:
            desk.queue_changed.emit()
        desk.scores_changed.emit()

    def _write(self) -> None:
        desk, store = self._desk, self._desk.session.store
        save_place(desk.session)

        def work(_: Progress) -> Report:
            # The journal holds every verdict, so a failure here is only tried again later.
            with suppress(SaveFailed):
                store.checkpoint()
            return Report(notes=store.take_notes())

        if store.is_unwritten and not desk.tasks.is_running("writing"):
            desk.run("writing", work, desk.tell, quiet=True)
