"""The pyqtgraph pieces that the views share."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPalette, QPixmap, QTransform
from PySide6.QtWidgets import QGraphicsPixmapItem, QGraphicsRectItem

from whaleview.dsp.display import Spectrogram
from whaleview.gui.widgets.controls import image
from whaleview.review.render import shades


class Canvas(pg.GraphicsLayoutWidget):
    """It follows the system's light or dark theme."""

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
        ink = self.palette().color(QPalette.ColorRole.Text)
        self.setBackground(self.palette().color(QPalette.ColorRole.Base))
        for item in self.scene().items():
            if isinstance(item, pg.AxisItem):
                item.enableAutoSIPrefix(False)
                item.setPen(ink)
                item.setTextPen(ink)
            elif isinstance(item, pg.LabelItem):
                item.setText(item.text, color=ink)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "ci"):
            self.restyle()


class SoundView(pg.ViewBox):
    """A spectrogram. Dragging draws a box, the right button or Shift pans, and the wheel zooms
    time, or with Ctrl frequency."""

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

    def draw(self, picture: Spectrogram, start_s: float, contrast: float, colours: str) -> None:
        _, length_s, bottom_hz, top_hz = picture.extent
        # Qt scales a picture of whole colours faster than one of indices into a table.
        pixels = image(shades(picture.decibels, picture.levels(contrast))[::-1], colours)
        self.picture.setPixmap(QPixmap.fromImage(pixels))
        scale = length_s / pixels.width(), (top_hz - bottom_hz) / pixels.height()
        self.picture.setTransform(QTransform.fromTranslate(start_s, bottom_hz).scale(*scale))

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
        box = (
            QRectF(self.mapToView(event.buttonDownPos()), here)
            .normalized()
            .intersected(self.viewRect())
        )
        self.box.setRect(box)
        self.box.setVisible(not box.isEmpty())
        if event.isFinish() and not box.isEmpty():
            self.boxed.emit(box)
