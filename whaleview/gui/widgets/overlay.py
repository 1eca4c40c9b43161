"""What is drawn over the spectrogram: the filters, the path, the pitch track and a caption."""

from collections.abc import Callable
from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from whaleview.charts.chart import COLOURS
from whaleview.dsp.filterbank import FilterBank
from whaleview.dsp.pitch import PitchTrack
from whaleview.gui.widgets.filter_painting import (
    MAX_HEIGHT_PX,
    paint_filters,
    translucent,
    triangle,
)
from whaleview.gui.widgets.painting import paint_path, path_height_px
from whaleview.gui.widgets.pitch_painting import paint_pitch_track
from whaleview.models.scorer import Frames

PATH_PX = 16
SURROUNDINGS_SHADE = QColor(128, 128, 128, 80)


@dataclass
class OverlayLayers:
    """What the overlay draws. Times count from the clip's start."""

    bank: FilterBank | None = None
    clip_start_s: float = 0.0  # where the clip begins on the view's time axis
    frames: Frames | None = None  # for the path
    is_faint: bool = False
    pitch: PitchTrack | None = None
    pitch_frames: Frames | None = None  # whose states colour the track
    short_box_s: tuple[float, float] | None = None  # whose neighbours are shaded
    caption: str = ""
    caption_s: float = 0.0
    hovered_filter: int | None = None
    hovered_frame_s: tuple[float, float] | None = None


class FilterTriangles(pg.GraphicsObject):
    """The filters along the view's left edge. They seldom change, so their picture is kept."""

    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__()
        self._view = view
        self._bank: FilterBank | None = None
        self._colour = QColor()
        # In the view's pixels, and not its units, so that the picture outlasts a change of time.
        self.setParentItem(view)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.setCacheMode(self.CacheMode.DeviceCoordinateCache)
        view.sigYRangeChanged.connect(lambda: self.update())
        view.sigResized.connect(lambda: self.prepareGeometryChange())

    def set_bank(self, bank: FilterBank | None, colour: QColor) -> None:
        if (bank, colour) != (self._bank, self._colour):
            self._bank = bank
            self._colour = colour
            self.update()

    def boundingRect(self) -> QRectF:
        return QRectF(0, PATH_PX, MAX_HEIGHT_PX + 1, self._view.height() - PATH_PX)

    def y_of(self, hertz: float) -> float:
        low_hz, high_hz = self._view.viewRange()[1]
        return float(self._view.height() * (high_hz - hertz) / (high_hz - low_hz))

    def paint(self, painter: QPainter, *_: object) -> None:
        if self._bank:
            paint_filters(painter, self._bank, 0, self.y_of, self._colour)


class Overlay(pg.GraphicsObject):
    """It draws only at the edges or in dots, so that it never hides a call."""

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

        if layers.short_box_s:
            left, right = map(x_of, layers.short_box_s)
            for first, last in ((area.left(), left), (right, area.right())):
                side = QRectF(first, area.top(), max(0.0, last - first), area.height())
                painter.fillRect(side.intersected(area), SURROUNDINGS_SHADE)
        if layers.bank and layers.hovered_filter is not None:
            corners = triangle(layers.bank, layers.hovered_filter, area.left(), y_of)
            band = corners.boundingRect()
            band.setRight(area.right())
            painter.fillRect(band, translucent(self.line_colour, 45))
            painter.setPen(QPen(self.line_colour, 1))
            painter.setBrush(QColor(COLOURS[1]))
            painter.drawPolygon(corners)
        if layers.hovered_frame_s:
            left, right = map(x_of, layers.hovered_frame_s)
            frame = QRectF(left, area.top(), right - left, area.height())
            painter.fillRect(frame, translucent(self.line_colour, 35))
        if layers.pitch:
            paint_pitch_track(painter, layers.pitch, x_of, y_of, layers.pitch_frames)
        if layers.frames:
            lane = layers.frames.lanes[0]
            strip = QRectF(area.left(), area.top(), area.width(), path_height_px(lane, PATH_PX))
            paint_path(painter, strip, x_of, layers.frames, lane, lane.path, layers.is_faint)
            area.setTop(strip.bottom())
        if layers.caption:
            self._paint_caption(painter, area, x_of)

    def _paint_caption(
        self, painter: QPainter, area: QRectF, x_of: Callable[[float], float]
    ) -> None:
        metrics = painter.fontMetrics()
        width = metrics.horizontalAdvance(self.layers.caption) + 12
        left = max(area.left(), min(x_of(self.layers.caption_s) - width / 2, area.right() - width))
        box = QRectF(left, area.top() + 3, width, metrics.height() + 2)
        painter.fillRect(box, QColor(0, 0, 0, 150))
        painter.setPen(QColor("white"))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, self.layers.caption)
