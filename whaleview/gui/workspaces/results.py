"""The workspace that shows daily presence, and calls by day and hour."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QLineEdit, QSpinBox

from whaleview.audio.clock import Clock
from whaleview.base.progress import Progress
from whaleview.charts.chart import Chart
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import label, named, row, text_box
from whaleview.reporting.presence import (
    Calendar,
    DayPresence,
    daily_presence,
    presence_table,
)
from whaleview.reporting.presence_charts import presence_charts
from whaleview.review.queues import DAYS
from whaleview.review.session import Session
from whaleview.store.view import StoreView
from whaleview.tables.cells import write_cells

TABLE_CHARACTERS = 50


@dataclass(frozen=True, eq=False)
class PresenceResult:
    calendar: Calendar
    days: Sequence[DayPresence]
    charts: Sequence[Chart]


class ResultsWorkspace(Panel[PresenceResult]):
    def __init__(self, session: Session, _: Actions, dialogs: FileDialogs) -> None:
        super().__init__(session, dialogs)
        self._calendar: Calendar | None = None  # slow to compute, and not changed by verdicts
        self.view = ChartView("presence")
        self.table = text_box("Days")
        self.table.setFixedWidth(self.table.fontMetrics().horizontalAdvance("0" * TABLE_CHARACTERS))
        self.zone = named(
            QLineEdit(placeholderText="from the names"),
            "Time zone",
            "Such as UTC, UTC-5 or America/Halifax",
        )
        self._pattern = named(
            QLineEdit(placeholderText="recognised"),
            "Time pattern",
            "The time in the files' names, such as %Y%m%d-%H%M%S",
        )
        self._calls_needed = named(
            QSpinBox(minimum=1, value=session.options.values.calls_for_day),
            "Calls for a day",
            "Verified calls that make a day DETECTED",
        )
        self._lay_out()
        self._show_clock()
        for field in (self.zone, self._pattern):
            field.editingFinished.connect(partial(session.messages.attempt, self._set_clock))
        self._calls_needed.valueChanged.connect(self._set_calls_needed)
        session.writer.contents_changed.connect(self._follow_contents)
        session.writer.settings_changed.connect(self._follow_contents)
        session.visible.labels_changed.connect(self.refresh)

    def prepare_job(self) -> Callable[[Progress], PresenceResult]:
        store = self.session.visible.snapshot().store
        return partial(_compute, store, self._calendar, self.session.options.values.calls_for_day)

    def present(self, result: PresenceResult) -> None:
        self._calendar = result.calendar
        lines = [f"{'Day':11}{'Presence':18}{'Calls':>6}{'Waiting':>9}"]
        for day in result.days:
            lines.append(f"{day.date} {day.presence:18}{day.calls:>6}{day.unreviewed:>9}")
        self.table.setPlainText("\n".join(lines))
        self.view.draw(result.charts)
        if skipped := result.calendar.report.skipped:
            self.message.setText(f"Left out: {'; '.join(skipped)}.")
            self.message.show()

    def showEvent(self, _: QShowEvent) -> None:
        self.set_on_screen(True)

    def hideEvent(self, _: QHideEvent) -> None:
        self.set_on_screen(False)

    def save_figure(self) -> None:
        self.require_result()
        self.dialogs.save_figure("presence", self.view.charts)

    def save_table(self) -> None:
        days = self.require_result().days
        self.dialogs.save(
            "Save daily presence",
            "presence.csv",
            lambda out, _: write_cells(out, presence_table(days)),
        )

    def _lay_out(self) -> None:
        review = self.button(
            "Review day by day",
            "Moves on to the next day once a day is confirmed",
            partial(self.session.queue.choose, DAYS),
        )
        controls = row(
            review,
            label("Zone"),
            self.zone,
            label("Time pattern"),
            self._pattern,
            label("Calls for a day"),
            self._calls_needed,
            self.button("Save table…", "As CSV", self.save_table),
            self.save_figure_button("presence", lambda: self.view.charts),
        )
        self.arrange(row(self.table, self.view), controls)

    def _follow_contents(self) -> None:
        self._calendar = None
        self._show_clock()
        self.refresh()

    def _show_clock(self) -> None:
        clock = self.session.store.clock
        for field, text in ((self.zone, clock.zone), (self._pattern, clock.pattern)):
            if not field.hasFocus():
                field.setText(text)

    def _set_clock(self) -> None:
        self.session.writer.set_clock(Clock(self._pattern.text().strip(), self.zone.text().strip()))

    def _set_calls_needed(self, count: int) -> None:
        self.session.options.update(calls_for_day=count)
        self.refresh()


def _compute(
    store: StoreView, calendar: Calendar | None, calls_needed: int, progress: Progress
) -> PresenceResult:
    if calendar is None or len(calendar.day_of) != len(store):
        calendar = Calendar.of(store)
    progress("Counting the calls", 0.5)
    days = daily_presence(store, calendar, calls_needed)
    return PresenceResult(calendar, days, presence_charts(store, calendar, calls_needed)[:2])
