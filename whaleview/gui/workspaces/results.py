"""The workspace that shows each site's daily presence, and saves what is sent to others."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSpinBox

from whaleview.base.errors import WhaleviewError
from whaleview.base.progress import Progress
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.deployments.dialog import DeploymentsDialog
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.panel import Panel
from whaleview.gui.views.season_page import SeasonPage
from whaleview.gui.widgets.controls import action_button, column, container, label, named, row
from whaleview.reporting.presence import Calendar, DayPresence
from whaleview.reporting.presence_charts import calendar_chart
from whaleview.review.messages import Message, Remedy, Topic
from whaleview.review.queues import DAYS
from whaleview.review.season_results import (
    MissingStep,
    NoResults,
    SeasonResults,
    season_results,
    write_daily_table,
)
from whaleview.review.session import Session
from whaleview.review.site_words import day_title
from whaleview.store.season_schema import PagePurpose

# The action that takes each step.
STEP_ACTIONS = {
    MissingStep.RECORDINGS: "open_folder",
    MissingStep.TIMES: "deployments",
    MissingStep.SCAN: "scan",
}


class ResultsWorkspace(Panel[SeasonResults | NoResults]):
    """Like a docked panel, it computes in the background, and only while it can be seen."""

    def __init__(self, session: Session, actions: Actions, dialogs: FileDialogs) -> None:
        super().__init__(session, dialogs)
        self._actions = actions
        self._calendar: Calendar | None = None  # slow to make, and not changed by verdicts
        self.calls_needed = named(
            QSpinBox(minimum=1, maximum=9999, value=session.calls_for_day.count),
            "Calls for a detected day",
            "The verified calls that make a day DETECTED. The store keeps it, for every export.",
        )
        self.page = SeasonPage(
            self.button("Its recordings…", "To see their state, or leave some out", self._list_day),
            self.button("Audit", "Review detections in random order, skipping none", self._audit),
            self.button("Random pages", "Box every call on each, to estimate recall", self._sample),
            row(label("Calls for a detected day"), self.calls_needed),
        )
        self._step_buttons = {
            step: action_button(actions[name]) for step, name in STEP_ACTIONS.items()
        }
        self._lay_out()
        self._name_exports()
        self._connect()

    def prepare_job(self) -> Callable[[Progress], SeasonResults | NoResults]:
        session = self.session
        snapshot = session.visible.snapshot()
        calls_needed = session.calls_for_day.count
        return partial(season_results, snapshot, session.sites.name, calls_needed, self._calendar)

    def present(self, result: SeasonResults | NoResults) -> None:
        if isinstance(result, NoResults):
            self.show_message(result.advice)
            self._step_buttons[result.step].show()
            self._step_buttons[result.step].setFocus()
            return
        self._calendar = result.calendar
        self._steps.hide()
        self.page.show_results(result)
        if self.hasFocus():
            self.page.calendar.setFocus()

    def show_message(self, text: str) -> None:
        if self.isAncestorOf(self.window().focusWidget() or self.window()):
            self.setFocus()  # or Qt would pass it to the toolbar, whose menus answer to the arrows
        self._steps.show()
        for button in self._step_buttons.values():
            button.hide()
        super().show_message(text)

    def showEvent(self, _: QShowEvent) -> None:
        self.set_on_screen(True)

    def hideEvent(self, _: QHideEvent) -> None:
        self.set_on_screen(False)
        if self.result is None:
            self.refresh()  # which stops a job that would slow the reviewer down

    def focusInEvent(self, _: object) -> None:
        if self.body.isVisible():
            self.page.calendar.setFocus()

    def save_figure(self) -> None:
        charts = [calendar_chart(self._require_results().days), *self.page.hourly.charts]
        self.dialogs.save_figure("presence", charts, columns=1)

    def _lay_out(self) -> None:
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.message.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom)
        self.message.setMargin(16)
        export = self.dialogs.export
        self._table_button = self.button("", "The days that are shown, as CSV", self._save_table)
        self._noaa_button = self.button("", "For every site and class", partial(export, "pars"))
        self._report_button = self.button("", "A page for a client", partial(export, "html"))
        buttons = row(
            self.button(
                "Review day by day", "Moves on once a day is DETECTED", self._review_day_by_day
            ),
            action_button(self._actions["deployments"]),
            None,
            self._table_button,
            self._noaa_button,
            self._report_button,
        )
        body = column(self.page, buttons)
        body.setContentsMargins(6, 4, 6, 2)
        self.body.setLayout(body)
        self._steps = container(column(row(None, *self._step_buttons.values(), None), None))
        layout = column(self.message, self._steps, self.body)
        for index in range(layout.count()):
            layout.setStretch(index, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.show_message("Working…")

    def _name_exports(self) -> None:
        """With one site chosen, say which exports are limited to it."""
        for button, name, extent in (
            (self._table_button, "Daily table", "this site"),
            (self._noaa_button, "NOAA's files", "all sites"),
            (self._report_button, "Report", "all sites"),
        ):
            button.setText(f"{name} for {extent}…" if self.session.sites.name else f"{name}…")
            button.setAccessibleName(button.text())

    def _connect(self) -> None:
        session = self.session
        self.calls_needed.valueChanged.connect(session.calls_for_day.choose)
        session.calls_for_day.changed.connect(self._follow_calls_needed)
        session.sites.changed.connect(self._name_exports)
        self.page.calendar.day_opened.connect(
            lambda day: session.messages.attempt(self._open_day, day)
        )
        self._actions.on("refresh", self._look_at_files_again)
        session.sites.changed.connect(self.clear_and_refresh)
        session.writer.settings_changed.connect(self.refresh)
        session.models.changed.connect(self.refresh)
        session.detectors.changed.connect(self.refresh)
        session.detectors.threshold_changed.connect(self.refresh)
        session.visible.labels_changed.connect(self.refresh_when_idle)
        session.paging.pages_changed.connect(self.refresh_when_idle)

    def _require_results(self) -> SeasonResults:
        result = self.require_result()
        if isinstance(result, NoResults):
            raise WhaleviewError(result.advice)
        return result

    def _look_at_files_again(self) -> None:
        self._calendar = None
        self.refresh()

    def _follow_calls_needed(self) -> None:
        count = self.session.calls_for_day.count
        if count != self.calls_needed.value():
            self.calls_needed.setMaximum(max(count, self.calls_needed.maximum()))
            self.calls_needed.setValue(count)
        self.refresh()

    def _open_day(self, day: DayPresence) -> None:
        messages = self.session.messages
        messages.withdraw(Topic.DAY_WITHOUT_CLIPS)
        title = day_title(day.deployment, day.date)
        rows = self._require_results().calendar.rows_of_day(day.deployment, day.date)
        if self.session.queue.choose_day(title, rows):
            self._actions["review"].trigger()
            return
        why = day.why or "Its audio was searched, and nothing was detected."
        remedy = Remedy("Its recordings…", partial(self._show_recordings, day))
        text = f"{title} has no clips to review. {why}"
        messages.post(Message(text, remedy=remedy, topic=Topic.DAY_WITHOUT_CLIPS))

    def _list_day(self) -> None:
        if day := self.page.calendar.day_in_question:
            self._show_recordings(day)

    def _show_recordings(self, day: DayPresence) -> None:
        dialog = DeploymentsDialog(self.window(), self.session)
        dialog.show()
        dialog.go_to(day.deployment, day.date)

    def _review_day_by_day(self) -> None:
        self.session.queue.search("")
        self.session.queue.choose(DAYS)
        self._actions["review"].trigger()

    def _audit(self) -> None:
        self.session.queue.continue_audit()
        self._actions["audit"].trigger()  # which goes to Review, with the estimate in view

    def _sample(self) -> None:
        self.session.paging.set_mode(PagePurpose.RECALL)
        self._actions["recordings"].trigger()

    def _save_table(self) -> None:
        self._require_results()
        session = self.session
        store = session.visible.snapshot().store
        calls_needed = session.calls_for_day.count
        write = partial(write_daily_table, store, session.sites.name, calls_needed)
        self.dialogs.save("Save daily presence", "presence.csv", write)
