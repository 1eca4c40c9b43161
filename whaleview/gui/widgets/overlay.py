"""What is drawn over the spectrogram: the filters, the path and the call's measurements."""

from collections.abc import Callable
from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from whaleview.dsp.filterbank import FilterBank
from whaleview.gui.widgets.painting import paint_path
from whaleview.models.scorer import Frames

PATH_PX = 15


@dataclass
class OverlayLayers:
    """What the overlay draws. Times count from the clip's start."""

    bank: FilterBank | None = None
    clip_start_s: float = 0.0  # where the clip begins on the view's time axis
    frames: Frames | None = None  # for the path
    is_faint: bool = False
    caption: str = ""
    caption_s: float = 0.0
    hovered_band_hz: tuple[float, float] | None = None
    hovered_frame_s: tuple[float, float] | None = None


class Overlay(pg.GraphicsObject):
    """It draws only at the edges or in hairlines, so that it never hides a call."""

    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__()
        self._view = view
        self.layers = OverlayLayers()
        self.line_colour = QColor("white")
        view.addItem(self, ignoreBounds=True)
        view.sigRangeChanged.connect(lambda: self.prepareGeometryChange())

    def boundingRect(self) -> QRectF:
        return QRectF(self._view.viewRect())

    def paint(self, painter: QPainter, *_: object) -> None:
        layers = self.layers
        to_screen = painter.transform()
        area = to_screen.mapRect(self.boundingRect())
        painter.resetTransform()

        def x_of(time_s: float) -> float:
            return to_screen.map(QPointF(layers.clip_start_s + time_s, 0)).x()

        def y_of(hertz: float) -> float:
            return to_screen.map(QPointF(0, hertz)).y()

        if layers.bank:
            painter.setPen(QPen(self._translucent(26), 1))
            heights = [round(y_of(hertz)) for hertz in layers.bank.centres_hz.tolist()]
            painter.drawLines([QLineF(area.left(), y, area.right(), y) for y in heights])
        if layers.hovered_band_hz:
            bottom, top = map(y_of, layers.hovered_band_hz)
            band = QRectF(area.left(), top, area.width(), bottom - top)
            painter.fillRect(band, self._translucent(45))
        if layers.hovered_frame_s:
            left, right = map(x_of, layers.hovered_frame_s)
            frame = QRectF(left, area.top(), right - left, area.height())
            painter.fillRect(frame, self._translucent(35))
        if layers.frames:
            strip = QRectF(area.left(), area.top(), area.width(), PATH_PX)
            lane = layers.frames.lanes[0]
            paint_path(painter, strip, x_of, layers.frames, lane, lane.path, layers.is_faint)
        if layers.caption:
            self._paint_caption(painter, area, x_of)

    def _paint_caption(
        self, painter: QPainter, area: QRectF, x_of: Callable[[float], float]
    ) -> None:
        metrics = painter.fontMetrics()
        width = metrics.horizontalAdvance(self.layers.caption) + 12
        left = max(area.left(), min(x_of(self.layers.caption_s) - width / 2, area.right() - width))
        box = QRectF(left, area.top() + PATH_PX + 3, width, metrics.height() + 2)
        painter.fillRect(box, QColor(0, 0, 0, 150))
        painter.setPen(QColor("white"))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, self.layers.caption)

    def _translucent(self, alpha: int) -> QColor:
        colour = QColor(self.line_colour)
        colour.setAlpha(alpha)
        return colour
