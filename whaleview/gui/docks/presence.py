"""Daily presence, and calls by day and hour."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit, QSpinBox

from whaleview.audio.clock import Clock
from whaleview.base.errors import require
from whaleview.base.progress import Progress
from whaleview.charts.chart import Chart
from whaleview.gui.desk import Desk
from whaleview.gui.dialogs import file_pickers
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import button, label, named, row, text_box
from whaleview.reporting.presence import Calendar, Day, clock_of, daily_presence, presence_table
from whaleview.reporting.presence_charts import presence_charts
from whaleview.review.queues import DAYS
from whaleview.tables.cells import write_cells


class Presence(Panel):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, (desk.opened, desk.labels_changed))
        self.days: list[Day] = []
        self._calendar: Calendar | None = None
        self.view, self._table = ChartView(desk, "presence"), text_box("Days")
        self._table.setFixedWidth(self._table.fontMetrics().horizontalAdvance("0" * 50))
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
        self._needed = named(
            QSpinBox(minimum=1, value=desk.session.calls_for_day),
            "Calls for a day",
            "Verified calls that make a day DETECTED",
        )
        fields = (
            label("Zone"),
            self.zone,
            label("Time pattern"),
            self._pattern,
            label("Calls for a day"),
            self._needed,
        )
        review = button(
            "Review day by day",
            "Moves on to the next day once a day is confirmed",
            partial(desk.choose, DAYS),
        )
        saves = (
            button("Save table…", "As CSV", self._save),
            button("Save figure…", "PNG, SVG or PDF", self.view.save),
        )
        self.arrange(row(self._table, self.view), row(review, *fields, *saves))
        for field in (self.zone, self._pattern):
            field.editingFinished.connect(partial(desk.attempt, self._set_clock))
        self._needed.valueChanged.connect(self.refresh)
        desk.opened.connect(self._show_clock)
        self._show_clock()

    def job(self) -> Callable[[Progress], Any]:
        session, known = self.desk.session, self._calendar
        session.calls_for_day = self._needed.value()

        def work(_: Progress) -> tuple[Calendar, list[Day], list[Chart]]:
            store = session.store
            calendar = (
                known
                if known and len(known.day_of) == len(store)
                else Calendar.of(store, clock_of(store))
            )
            return (
                calendar,
                daily_presence(store, calendar, session.calls_for_day),
                presence_charts(store, calendar),
            )

        return work

    def present(self, result: tuple[Calendar, list[Day], list[Chart]]) -> None:
        self._calendar, self.days, charts = result
        lines = [
            f"{day.date} {day.presence:18}{day.calls:>6}{day.unreviewed:>9}" for day in self.days
        ]
        self._table.setPlainText(
            "\n".join([f"{'Day':11}{'Presence':18}{'Calls':>6}{'Waiting':>9}", *lines])
        )
        self.view.draw(charts)

    def _show_clock(self) -> None:
        self._calendar, clock = None, self.desk.session.store.settings
        self.zone.setText(clock.get("time_zone", ""))
        self._pattern.setText(clock.get("time_pattern", ""))

    def _set_clock(self) -> None:
        clock, store = (
            Clock(self._pattern.text().strip(), self.zone.text().strip()),
            self.desk.session.store,
        )
        if clock != clock_of(store):
            with store.changing() as contents:
                contents.settings.update(time_pattern=clock.pattern, time_zone=clock.zone)
            self._calendar = None
            self.refresh()

    def _save(self) -> None:
        days = self.days
        require(days, "There are no days to save yet.")
        asked = file_pickers.ask_new_file(self.desk, "Save daily presence", "presence.csv")
        self.desk.write(asked, lambda out, _: write_cells(out, presence_table(days)))
