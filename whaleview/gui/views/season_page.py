"""The results themselves: the calendar, the day in question, calls by hour and the totals."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QBoxLayout, QLayout, QSizePolicy, QWidget

from whaleview.base.report import counted
from whaleview.gui.views.presence_calendar import KEYS_HELP, PresenceCalendar
from whaleview.gui.views.season_totals import TotalsTable, hours_text
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import bold_label, column, label, plain_tip, row
from whaleview.gui.widgets.presence_marks import PresenceSwatch
from whaleview.reporting.presence import DayPresence, Presence
from whaleview.reporting.presence_charts import category_name
from whaleview.review.season_results import SeasonResults
from whaleview.review.site_words import day_title

WHY_LINES = 2
LOWER_PART_PX = 215


class SeasonPage(QWidget):
    def __init__(
        self,
        day_button: QWidget,
        audit_button: QWidget,
        recall_button: QWidget,
        calls_needed: QLayout,
    ) -> None:
        """The controls belong to the workspace, and are only placed here."""
        super().__init__()
        self._results: SeasonResults | None = None
        self.title = bold_label(1.15)
        self.calendar = PresenceCalendar()
        self.day_title = bold_label()
        self.day_facts = label()
        self.why = label(wrap=True)
        self.notes = label(wrap=True)
        self.hourly = ChartView("Calls by hour")
        self.totals = TotalsTable()
        self.precision = label(wrap=True)
        self.recall = label(wrap=True)
        self._lay_out(day_button, audit_button, recall_button, calls_needed)
        self.calendar.attention_moved.connect(self._show_day)

    def show_results(self, results: SeasonResults) -> None:
        self._results = results
        self.title.setText(f"Daily presence: {results.class_name}")
        self.totals.show_totals(results.totals)
        self.precision.setText(results.precision)
        self.recall.setText(results.recall)
        report = results.calendar.report
        notes = " ".join([*(f"Not included: {line}." for line in report.skipped), *report.notes])
        self.notes.setText(f"⚠ {notes}")
        self.notes.setToolTip(plain_tip(notes))
        self.notes.setVisible(bool(notes))
        self.calendar.show_days(results.days)

    def _lay_out(
        self,
        day_button: QWidget,
        audit_button: QWidget,
        recall_button: QWidget,
        calls_needed: QLayout,
    ) -> None:
        # What is written here changes under the pointer, and must not move the calendar.
        line_px = self.fontMetrics().lineSpacing()
        self.why.setFixedHeight(WHY_LINES * line_px + 2)
        self.notes.setMaximumHeight(WHY_LINES * line_px + 2)
        for text in (self.why, self.notes):
            text.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.day_facts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        day = row(self.day_title, self.day_facts, day_button)
        day.setStretch(1, 1)
        precision = row(self.precision, audit_button)
        precision.setStretch(0, 1)
        recall = row(self.recall, recall_button)
        recall.setStretch(0, 1)
        lower = row(self.hourly, column(self.totals, precision, recall))
        lower.setStretch(0, 1)
        lower.setStretch(1, 1)
        self.hourly.setMinimumHeight(LOWER_PART_PX)
        for view in (self.hourly, self.totals):
            view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        heading = row(self.title, None, _legend(), None, calls_needed)
        layout = column(heading, self.notes, self.calendar, day, self.why, lower)
        layout.setStretchFactor(self.calendar, 4)
        layout.setStretchFactor(lower, 3)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        self.setLayout(layout)

    def _show_day(self) -> None:
        day = self.calendar.day_in_question
        if day is None or self._results is None:
            return
        self.day_title.setText(
            f"{day_title(day.deployment, day.date)}: {category_name(day.presence)}."
        )
        self.day_facts.setText(_facts(day))
        self.why.setText(day.why or KEYS_HELP)
        roles = QPalette.ColorRole
        self.why.setForegroundRole(roles.WindowText if day.why else roles.PlaceholderText)
        self.why.setToolTip(plain_tip(day.why))
        self.calendar.setAccessibleDescription(f"{self.day_title.text()} {_facts(day)} {day.why}")
        chart = self._results.hourly_charts[day.deployment]
        if chart not in self.hourly.charts:
            self.hourly.draw([chart])


def _legend() -> QBoxLayout:
    legend = row()
    for presence in Presence:
        legend.addWidget(PresenceSwatch(presence))
        legend.addWidget(label(category_name(presence)))
        legend.addSpacing(12)
    return legend


def _facts(day: DayPresence) -> str:
    zone = f" The day is in {day.zone}." if day.zone else ""
    return (
        f"{counted(day.calls, 'verified call')}, {day.possible:,} possible, {day.unreviewed:,}"
        f" waiting. {hours_text(day.hours_recorded)} h recorded, {hours_text(day.hours_scanned)} h"
        f" scanned.{zone}"
    )
