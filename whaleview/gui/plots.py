"""The pyqtgraph pieces that the views share."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QGraphicsRectItem

from whaleview.dsp.display import Spectrogram
from whaleview.gui.widgets import colour_map
from whaleview.review.showing import shades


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
        self.picture = pg.ImageItem(axisOrder="row-major")
        self.box = QGraphicsRectItem()
        self.box.setPen(pg.mkPen("w", width=1, style=Qt.PenStyle.DashLine))
        self.box.setZValue(10)
        self.box.hide()
        self.addItem(self.picture)
        self.addItem(self.box)
        self._colours = ""

    def draw(self, picture: Spectrogram, start_s: float, contrast: float, colours: str) -> None:
        if colours != self._colours:
            self._colours = colours
            self.picture.setLookupTable(colour_map(colours).getLookupTable(nPts=256))
        _, length_s, bottom_hz, top_hz = picture.extent
        self.picture.setImage(
            shades(picture.decibels, picture.levels(contrast)), levels=None, autoLevels=False
        )
        self.picture.setRect(start_s, bottom_hz, length_s, top_hz - bottom_hz)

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
