"""Charts drawn live with pyqtgraph, in as many columns as suit the room."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QBrush, QColor, QResizeEvent

from whaleview.charts.chart import BACKGROUND, HATCHED, Chart, Heatmap, Line, named_ticks
from whaleview.gui.widgets.colour_bar import COLOUR_BAR_PX
from whaleview.gui.widgets.colours import colour_map
from whaleview.gui.widgets.controls import named
from whaleview.gui.widgets.plots import Canvas, ColourBar

MAX_TICKS = 6
MAX_SHORT_TICKS = 12  # along the bottom, for names of under five characters
LEGEND_SPACING_CHARACTERS = 5
TITLE_PX = 20
AXES_PX = (55, 75)  # of a chart's width and height, taken by its axes and its title
BEST_ASPECT = 1.3  # the width of a chart over its height


@dataclass(frozen=True)
class PlotItems:
    """The pyqtgraph items that draw one chart."""

    image: pg.ImageItem | None
    lines: Sequence[pg.GraphicsObject]
    texts: Sequence[pg.TextItem]
    colour_bar: ColourBar | None


class ChartView(Canvas):
    picked = Signal(int, float, float)  # the index of the chart that was clicked, and x and y in it

    def __init__(self, name: str, tip: str = "") -> None:
        self.charts: Sequence[Chart] = []  # before the canvas, which resizes itself
        super().__init__()
        self._shape: object = None
        self.plots: list[pg.PlotItem] = []
        self.extra_items: dict[int, pg.GraphicsObject] = {}  # a panel's own, by the chart's index
        self._items: list[PlotItems] = []
        named(self, name, tip)
        self.setMinimumHeight(140)
        self.restyle()
        self.scene().sigMouseClicked.connect(self._clicked)

    def draw(self, charts: Sequence[Chart]) -> None:
        """Show these charts. Making plots is slow, so those of the same structure are reused."""
        shape = self._shape_for(charts)
        if shape != self._shape:
            self._shape = shape
            self._build_plots(charts, *shape[1:])
        self.charts = charts
        for plot, items, chart in zip(self.plots, self._items, charts, strict=True):
            _update_plot(plot, items, chart)
        self._name_ticks()
        if self.ci.geometry().width() > self.width():
            # The earlier plots, or their legend, kept the layout from shrinking with the widget.
            self.ci.layout.activate()
            super().resizeEvent(None)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.charts and self._shape != self._shape_for(self.charts):
            self.draw(self.charts)
        elif self.charts:
            self._name_ticks()

    def _name_ticks(self) -> None:
        columns = _best_columns(len(self.charts), self.width(), self.height())
        for plot, chart in zip(self.plots, self.charts, strict=True):
            count = MAX_TICKS
            if chart.x_names and (longest := max(map(len, chart.x_names))) < 5:
                bar_px = COLOUR_BAR_PX if chart.picture and chart.picture.scale else 0
                room_px = self.width() // columns - AXES_PX[0] - bar_px
                tick_px = self.fontMetrics().horizontalAdvance("0" * (longest + 1))
                count = min(MAX_SHORT_TICKS, max(2, room_px // tick_px))
            _set_ticks(plot.getAxis("bottom"), chart.x_names, count)
            _set_ticks(plot.getAxis("left"), chart.y_names, MAX_TICKS)

    def _shape_for(self, charts: Sequence[Chart]) -> tuple[object, int, str]:
        """Return the charts' structure, their number of columns and their legend."""
        columns = _best_columns(len(charts), self.width(), self.height())
        legend = _legend(charts, self.width() // self.fontMetrics().averageCharWidth())
        return list(map(_structure, charts)), columns, legend

    def _build_plots(self, charts: Sequence[Chart], columns: int, legend: str) -> None:
        if self.plots:
            # The extra items would otherwise be destroyed with their plots.
            for index, item in self.extra_items.items():
                self.plots[index].removeItem(item)
        self.ci.clear()
        self.plots = [self.add_plot(*divmod(index, columns)) for index in range(len(charts))]
        self._items = list(map(_add_items, self.plots, charts))
        self.ci.addLabel(legend, math.ceil(len(charts) / columns), 0, colspan=columns, size="9pt")
        for index, item in self.extra_items.items():
            self.plots[index].addItem(item)
        self.restyle()

    def _clicked(self, event: Any) -> None:
        for index, plot in enumerate(self.plots):
            if plot.vb.sceneBoundingRect().contains(event.scenePos()):
                point = plot.vb.mapSceneToView(event.scenePos())
                self.picked.emit(index, point.x(), point.y())


def _best_columns(count: int, width: int, height: int) -> int:
    """Return the number of columns that leaves each chart the most room, at a good shape."""

    def size(columns: int) -> float:
        rows = math.ceil(max(1, count) / columns)
        return min((width / columns - AXES_PX[0]) / BEST_ASPECT, height / rows - AXES_PX[1])

    return max(range(max(1, count), 0, -1), key=size)


def _structure(chart: Chart) -> object:
    """Return what decides which items a chart needs, leaving out its numbers."""
    lines = [(line.name, line.colour, line.dots, line.filled) for line in chart.lines]
    legend = (chart.picture.legend, chart.picture.scale) if chart.picture else None
    return chart.x_label, chart.y_label, legend, lines, len(chart.texts)


def _add_items(plot: pg.PlotItem, chart: Chart) -> PlotItems:
    items = PlotItems(
        image=pg.ImageItem(axisOrder="row-major") if chart.picture else None,
        lines=[_line_item(line) for line in chart.lines],
        texts=[pg.TextItem(anchor=(0.5, 0.5), color=text.colour) for text in chart.texts],
        colour_bar=ColourBar(plot.vb) if chart.picture and chart.picture.scale else None,
    )
    if items.colour_bar:
        plot.layout.addItem(items.colour_bar, 2, 3)
    for item in (items.image, *items.lines, *items.texts):
        if item is not None:
            plot.addItem(item)
    if chart.picture and HATCHED in chart.picture.legend.values():
        # The view's own background is drawn in pixels, so its pattern is never stretched.
        plot.vb.background.setBrush(QBrush(QColor(BACKGROUND), Qt.BrushStyle.BDiagPattern))
        plot.vb.background.show()
    plot.setLabel("bottom", escape(chart.x_label))
    plot.setLabel("left", escape(chart.y_label))
    plot.setMouseEnabled(False, False)
    return items


def _line_item(line: Line) -> pg.GraphicsObject:
    if line.dots:
        return pg.ScatterPlotItem(pen=None, brush=line.colour, size=7)
    if line.filled:
        return pg.PlotCurveItem(pen=pg.mkPen(None), brush=line.colour, fillLevel=0)
    return pg.PlotCurveItem(pen=pg.mkPen(line.colour, width=1), antialias=True)


def _legend(charts: Sequence[Chart], line_characters: int) -> str:
    """Return one legend for all the charts, as HTML. It goes beneath them, and covers nothing."""
    colours = {line.name[:40]: line.colour for chart in charts for line in chart.lines if line.name}
    for chart in charts:
        colours |= chart.picture.legend if chart.picture else {}
    entries = [f"{_swatch(colour)} {escape(name)}" for name, colour in colours.items()]
    # A legend that is wider than the view would push the charts past its edge.
    entry_characters = max(map(len, colours), default=0) + LEGEND_SPACING_CHARACTERS
    per_line = max(1, line_characters // entry_characters)
    starts = range(0, len(entries), per_line)
    return "<br>".join(" &nbsp; ".join(entries[start : start + per_line]) for start in starts)


def _swatch(colour: str) -> str:
    return "▨" if colour == HATCHED else f'<span style="color:{colour}">■</span>'


def _update_plot(plot: pg.PlotItem, items: PlotItems, chart: Chart) -> None:
    if chart.picture:
        _update_image(plot, items.image, chart.picture, chart.lines)
        if items.colour_bar:
            items.colour_bar.set_scale(
                chart.picture.colours, chart.picture.range, chart.picture.scale
            )
    elif chart.x_names:
        plot.setXRange(0.5, len(chart.x_names) + 0.5, padding=0)
    for item, line in zip(items.lines, chart.lines, strict=True):
        x = line.x.astype(float)
        y = line.y.astype(float)
        if line.dots:
            item.setData(x=x[np.isfinite(y)], y=y[np.isfinite(y)])
        else:
            item.setData(x=x, y=y, connect="finite")
    for item, text in zip(items.texts, chart.texts, strict=True):
        item.setText(text.text)
        item.setPos(text.x, text.y)
    plot.setTitle(escape(chart.title[:60]), size="9pt")
    plot.layout.setRowFixedHeight(0, TITLE_PX)


def _update_image(
    plot: pg.PlotItem, item: pg.ImageItem, picture: Heatmap, lines: Sequence[Line]
) -> None:
    left, right, bottom, top = picture.extent
    is_rgb = picture.values.ndim == 3
    item.setLookupTable(None if is_rgb else colour_map(picture.colours).getLookupTable())
    item.setImage(picture.values, levels=(0, 255) if is_rgb else picture.range)
    item.setRect(left, bottom, right - left, top - bottom)
    # The filter bank is drawn to the left of its picture.
    leftmost = min([left, *(np.nanmin(line.x) for line in lines)])
    plot.setRange(xRange=(leftmost, right), yRange=(bottom, top), padding=0)


def _set_ticks(axis: pg.AxisItem, names: Sequence[str], max_count: int) -> None:
    """Name the positions 1, 2, 3 and so on. With no names, the axis shows numbers."""
    axis.setTicks([named_ticks(names, max_count)] if names else None)
