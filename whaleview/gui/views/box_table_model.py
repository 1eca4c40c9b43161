"""The cells of the table of boxes. Only the rows on screen are ever written or measured."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt
from PySide6.QtGui import QFont

from whaleview.gui.views.box_columns import HEADINGS, BoxColumn, BoxRows
from whaleview.gui.views.clip_list import (
    ALIGNMENT_ROLE,
    DISPLAY_ROLE,
    FONT_ROLE,
    ITEM_FLAGS,
    RIGHT_ALIGNED,
    TIP_ROLE,
)
from whaleview.gui.widgets.controls import plain_tip
from whaleview.gui.widgets.tables import Index
from whaleview.review.box_measurements import BoxMeasurements

LEFT_ALIGNED = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class BoxTableModel(QAbstractTableModel):
    def __init__(self, parent: QObject, measurements: BoxMeasurements, listed: BoxRows) -> None:
        super().__init__(parent)
        self.listed = listed
        self._measurements = measurements
        self._cells: dict[int, list[str]] = {}  # by position
        self._italic = QFont()
        self._italic.setItalic(True)

    def rowCount(self, parent: Index = QModelIndex()) -> int:
        return len(self.listed.boxes)

    def columnCount(self, parent: Index = QModelIndex()) -> int:
        return len(HEADINGS)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return ITEM_FLAGS

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == DISPLAY_ROLE:
            return self.listed.heading(section).title
        if role == TIP_ROLE:
            return plain_tip(self.listed.heading(section).definition)
        return _alignment(section) if role == ALIGNMENT_ROLE else None

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == DISPLAY_ROLE:
            return self._cells_at(index.row())[index.column()]
        if role == ALIGNMENT_ROLE:
            return _alignment(index.column())
        if role == FONT_ROLE and index.column() == BoxColumn.VERDICT:
            return self._italic if self.listed.is_imported(index.row()) else None
        return None

    def set_listed(self, listed: BoxRows) -> None:
        """If the boxes are the same ones, the view stays where it was scrolled to."""
        is_same = np.array_equal(listed.boxes.rows, self.listed.boxes.rows)
        if not is_same:
            self.beginResetModel()
        self.listed = listed
        self.forget_cells()
        if not is_same:
            self.endResetModel()

    def forget_cells(self) -> None:
        self._cells = {}

    def _cells_at(self, position: int) -> list[str]:
        if position not in self._cells:
            one = self.listed.take(np.array([position]))
            values, is_known = self._measurements.values(one.boxes.rows)
            self._cells[position] = one.cells(0, one.with_own_values(values)[0], bool(is_known[0]))
        return self._cells[position]


def _alignment(column: int) -> Qt.AlignmentFlag:
    return RIGHT_ALIGNED if column >= BoxColumn.SCORE else LEFT_ALIGNED
