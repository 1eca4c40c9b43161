"""The table of each site's effort, calls and days in each category."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from whaleview.gui.widgets.controls import named
from whaleview.gui.widgets.tables import list_rows
from whaleview.reporting.presence import Presence
from whaleview.review.season_results import SiteTotals

TITLES = (
    *("Site", "Hours\nrecorded", "Hours\nscanned", "Calls\nverified", "Clips\nwaiting"),
    *("Days\ndetected", "Days\npossibly", "Days not\ndetected", "Days not\navailable"),
)
RIGHT_ALIGNED = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class TotalsTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__(0, len(TITLES))
        named(self, "Effort", "Each site's effort and results. Audio that overlaps counts once.")
        list_rows(self)
        self.setHorizontalHeaderLabels(TITLES)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setAlternatingRowColors(True)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)

    def show_totals(self, totals: Mapping[str, SiteTotals]) -> None:
        self.setRowCount(len(totals))
        for row, (site, total) in enumerate(totals.items()):
            hours = map(hours_text, (total.hours_recorded, total.hours_scanned))
            counts = (total.calls, total.unreviewed, *(total.day_counts[one] for one in Presence))
            self.setItem(row, 0, QTableWidgetItem(site))
            for column, text in enumerate([*hours, *(f"{count:,}" for count in counts)], 1):
                item = QTableWidgetItem(text)
                item.setTextAlignment(RIGHT_ALIGNED)
                self.setItem(row, column, item)


def hours_text(hours: float) -> str:
    """Write a few minutes with enough decimals not to look like none."""
    return f"{hours:.2f}" if 0 < hours < 1 else f"{hours:,.1f}"
