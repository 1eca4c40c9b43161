"""What the tables of many rows share, so that they stay quick at any length."""

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QAbstractItemView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from whaleview.base.arrays import Ints

Index = QModelIndex | QPersistentModelIndex


class KeepingTheStart(QStyledItemDelegate):
    """Cuts a long text at its end, in a table whose names are told apart by their ends."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.textElideMode = Qt.TextElideMode.ElideRight


def list_rows(table: QTableView) -> None:
    """Make a table that has its model show compact rows, which are selected whole."""
    table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    # By default, no column is narrower than the font's widest character, which can be very wide.
    table.horizontalHeader().setMinimumSectionSize(0)
    # Windows fades the selection when the focus is elsewhere, but a verdict still goes to it.
    palette = QPalette()
    for role in (QPalette.ColorRole.Highlight, QPalette.ColorRole.HighlightedText):
        active = table.palette().color(QPalette.ColorGroup.Active, role)
        palette.setColor(QPalette.ColorGroup.Inactive, role, active)
    table.setPalette(palette)
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 6)
    # With the view's selection model, the header would ask about every selected row.
    table.horizontalHeader().setSelectionModel(QItemSelectionModel(table.model(), table))


def selected_positions(table: QTableView) -> Ints:
    ranges = table.selectionModel().selection().toList()
    runs = [np.arange(part.top(), part.bottom() + 1) for part in ranges]
    return np.concatenate([np.zeros(0, int), *runs])
