"""What is drawn over the spectrogram: the filters, the path and the call's measurements."""

from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from whaleview.dsp.filterbank import FilterBank
from whaleview.gui.widgets.painting import paint_path
from whaleview.models.scorer import Frames

PATH_PX = 15


@dataclass
class Layers:
    bank: FilterBank | None = None
    frames: Frames | None = None  # for the path
    start_s: float = 0.0
    is_faint: bool = False
    caption: str = ""
    caption_s: float = 0.0
    band_hz: tuple[float, float] | None = None  # of the filter under the mouse
    frame_s: tuple[float, float] | None = None  # of the frame under the mouse


class Overlay(pg.GraphicsObject):
    """It keeps to the edges, or to hairlines, so that it never hides a call."""

    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__()
        self._view = view
        self.layers = Layers()
        self.ink = QColor("white")
        view.addItem(self, ignoreBounds=True)
        view.sigRangeChanged.connect(lambda: self.prepareGeometryChange())

    def boundingRect(self) -> QRectF:
        return QRectF(self._view.viewRect())

    def paint(self, painter: QPainter, *_: object) -> None:
        to_screen, layers = painter.transform(), self.layers
        area = to_screen.mapRect(self.boundingRect())
        painter.resetTransform()

        def x_of(time_s: float) -> float:
            return to_screen.map(QPointF(layers.start_s + time_s, 0)).x()

        def y_of(hertz: float) -> float:
            return to_screen.map(QPointF(0, hertz)).y()

        if layers.bank:
            painter.setPen(QPen(self._veil(26), 1))
            heights = [round(y_of(hertz)) for hertz in layers.bank.centres_hz.tolist()]
            painter.drawLines([QLineF(area.left(), y, area.right(), y) for y in heights])
        if layers.band_hz:
            low, high = map(y_of, layers.band_hz)
            painter.fillRect(QRectF(area.left(), high, area.width(), low - high), self._veil(45))
        if layers.frame_s:
            left, right = map(x_of, layers.frame_s)
            painter.fillRect(QRectF(left, area.top(), right - left, area.height()), self._veil(35))
        if frames := layers.frames:
            strip = QRectF(area.left(), area.top(), area.width(), PATH_PX)
            paint_path(
                painter, strip, x_of, frames, frames.lanes[0], frames.lanes[0].path, layers.is_faint
            )
        if layers.caption:
            width = painter.fontMetrics().horizontalAdvance(layers.caption) + 12
            left = max(area.left(), min(x_of(layers.caption_s) - width / 2, area.right() - width))
            plate = QRectF(
                left, area.top() + PATH_PX + 3, width, painter.fontMetrics().height() + 2
            )
            painter.fillRect(plate, QColor(0, 0, 0, 150))
            painter.setPen(QColor("white"))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, layers.caption)

    def _veil(self, alpha: int) -> QColor:
        return QColor(self.ink.red(), self.ink.green(), self.ink.blue(), alpha)
