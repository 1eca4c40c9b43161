"""The pyqtgraph classes that several views use."""

import math
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPalette, QPixmap, QTransform
from PySide6.QtWidgets import QGraphicsPixmapItem, QGraphicsRectItem

from whaleview.dsp.display import LEVEL_UNIT, Spectrogram
from whaleview.gui.widgets.colour_bar import COLOUR_BAR_PX, paint_colour_bar
from whaleview.gui.widgets.colours import spectrogram_image
from whaleview.review.render import DisplaySettings


class Canvas(pg.GraphicsLayoutWidget):
    """A grid of plots that follows the system's light or dark theme."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.ci.setContentsMargins(0, 4, 8, 0)
        self.ci.setSpacing(2)

    def add_plot(
        self, row: int, column: int, view: pg.ViewBox | None = None, **options: Any
    ) -> pg.PlotItem:
        plot = self.ci.addPlot(row, column, viewBox=view, enableMenu=False, **options)
        plot.hideButtons()
        return plot

    def restyle(self) -> None:
        """Apply the theme's colours. Call this after adding plots or labels."""
        text_colour = self.palette().color(QPalette.ColorRole.Text)
        self.setBackground(self.palette().color(QPalette.ColorRole.Base))
        for item in self.scene().items():
            if isinstance(item, pg.AxisItem):
                item.enableAutoSIPrefix(False)
                item.setPen(text_colour)
                item.setTextPen(text_colour)
            elif isinstance(item, pg.LabelItem):
                item.setText(item.text, color=text_colour)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "ci"):
            self.restyle()


class ColourBar(pg.GraphicsWidget):
    """A colour bar for a canvas's cell, as tall as the view that it stands beside."""

    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__()
        self._view = view
        self.scale_shown: tuple[str, tuple[float, float], str] | None = None
        self.setFixedWidth(COLOUR_BAR_PX)
        view.sigResized.connect(lambda: self.update())

    def set_scale(self, map_name: str, levels: tuple[float, float], unit: str) -> None:
        self.scale_shown = map_name, levels, unit
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.scale_shown:
            beside = self.mapRectFromScene(self._view.sceneBoundingRect())
            rect = QRectF(0, beside.top(), COLOUR_BAR_PX, beside.height())
            paint_colour_bar(painter, rect, *self.scale_shown)


class SecondsAxis(pg.AxisItem):
    """A time axis with the unit in each number, which saves the height of a label."""

    def tickStrings(self, values: Any, scale: float, spacing: float) -> list[str]:
        decimals = max(0, math.ceil(-math.log10(spacing) - 1e-9))
        return [f"{value:.{decimals}f} s" for value in values]


class SpectrogramView(pg.ViewBox):
    """A spectrogram that can be zoomed, panned and boxed.

    Dragging draws a box, and dragging with the right button or Shift pans. The wheel zooms in time,
    or with Ctrl in frequency.
    """

    boxed = Signal(QRectF)
    clicked = Signal(QPointF)

    def __init__(self) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.disableAutoRange()
        self.picture = QGraphicsPixmapItem()
        self.picture.setShapeMode(QGraphicsPixmapItem.ShapeMode.BoundingRectShape)
        self.picture.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self.box = QGraphicsRectItem()
        self.box.setPen(pg.mkPen("w", width=1, style=Qt.PenStyle.DashLine))
        self.box.setZValue(10)
        self.box.hide()
        self.addItem(self.picture)
        self.addItem(self.box)
        self._colour_bar: ColourBar | None = None

    def add_colour_bar(self, canvas: Canvas, row: int, column: int) -> ColourBar:
        """Put a bar that follows this view's levels in a cell of its canvas."""
        self._colour_bar = ColourBar(self)
        canvas.ci.addItem(self._colour_bar, row, column)
        return self._colour_bar

    def draw(self, picture: Spectrogram, start_s: float, display: DisplaySettings) -> None:
        _, length_s, bottom_hz, top_hz = picture.extent
        image = spectrogram_image(picture, display)
        if self._colour_bar:
            levels = picture.levels(display.contrast)
            self._colour_bar.set_scale(display.colour_map, levels, LEVEL_UNIT)
        # Qt scales a pixmap of whole colours faster than an image of indices into a table.
        self.picture.setPixmap(QPixmap.fromImage(image))
        # An image's rows run downwards, and the frequency axis runs upwards.
        transform = QTransform.fromTranslate(start_s, top_hz)
        transform.scale(length_s / image.width(), (bottom_hz - top_hz) / image.height())
        self.picture.setTransform(transform)

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        by_frequency = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        super().wheelEvent(event, int(by_frequency) if axis is None else axis)

    def mouseClickEvent(self, event: Any) -> None:
        self.box.hide()
        self.clicked.emit(self.mapToView(event.pos()))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        here = self.mapToView(event.pos())
        is_plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers().value
        if axis is not None or not is_plain:
            self.translateBy(self.mapToView(event.lastPos()) - here)
            self.sigRangeChangedManually.emit([True, True])
            return
        dragged = QRectF(self.mapToView(event.buttonDownPos()), here)
        box = dragged.normalized().intersected(self.viewRect())
        self.box.setRect(box)
        self.box.setVisible(not box.isEmpty())
        if event.isFinish() and not box.isEmpty():
            self.boxed.emit(box)
