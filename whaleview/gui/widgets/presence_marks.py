"""How each category of presence is drawn. Each has a shape of its own, as well as a colour."""

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPalette, QPen
from PySide6.QtWidgets import QWidget

from whaleview.charts.chart import BACKGROUND, ink_on
from whaleview.gui.widgets.controls import named
from whaleview.reporting.presence import Presence
from whaleview.reporting.presence_charts import PRESENCE_COLOURS

MARK_SHARE = 0.24  # the mark's radius, as a share of the cell


def paint_presence(painter: QPainter, cell: QRect, presence: Presence, palette: QPalette) -> None:
    """Paint a dot, a ring or a dash on the category's colour, or else a struck-through outline."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    area = QRectF(cell)
    if presence is Presence.NOT_AVAILABLE:
        area.adjust(0.5, 0.5, -0.5, -0.5)
        painter.setPen(QColor(BACKGROUND))
        painter.setBrush(palette.base())
        painter.drawRect(area)
        painter.drawLine(area.bottomLeft(), area.topRight())
    else:
        colour = PRESENCE_COLOURS[presence]
        ink = QColor(ink_on(colour))
        radius = MARK_SHARE * min(area.width(), area.height())
        painter.fillRect(area, QColor(colour))
        painter.setPen(QPen(ink, max(1.0, radius / 3)))
        painter.setBrush(ink if presence is Presence.DETECTED else Qt.BrushStyle.NoBrush)
        if presence is Presence.NOT_DETECTED:
            painter.drawLine(area.center() - QPointF(radius, 0), area.center() + QPointF(radius, 0))
        else:
            painter.drawEllipse(area.center(), radius, radius)
    painter.restore()


class PresenceSwatch(QWidget):
    """One category's mark, for a legend."""

    def __init__(self, presence: Presence) -> None:
        super().__init__()
        self._presence = presence
        named(self, presence)
        side_px = self.fontMetrics().height()
        self.setFixedSize(side_px, side_px)

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_presence(painter, self.rect(), self._presence, self.palette())
