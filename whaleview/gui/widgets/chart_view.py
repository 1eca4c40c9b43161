"""Charts, live, side by side."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal

from whaleview.base.errors import require
from whaleview.charts.chart import Chart
from whaleview.gui.desk import Desk
from whaleview.gui.dialogs.figures import save_figure
from whaleview.gui.widgets.controls import colour_map, named
from whaleview.gui.widgets.plots import Canvas

MOST_TICKS, KEYS_A_LINE, TITLE_PX = 6, 8, 20


class ChartView(Canvas):
    picked = Signal(int, float, float)  # which chart, and where in it

    def __init__(self, desk: Desk, name: str, tip: str = "") -> None:
        super().__init__()
        self._desk, self._name = desk, name
        self.charts: Sequence[Chart] = []
        self.plots: list[pg.PlotItem] = []
        self.guests: dict[int, pg.GraphicsObject] = {}  # a panel's own items, by chart
        self._drawn: list[list[Any]] = []
        named(self, name, tip)
        self.setMinimumHeight(140)
        self.restyle()
        self.scene().sigMouseClicked.connect(self._clicked)

    def draw(self, charts: Sequence[Chart]) -> None:
        """Plots and their items are used again where they can be: making them is the slow part."""
        if [_outline(chart) for chart in charts] != [_outline(chart) for chart in self.charts]:
            # Or they would be destroyed with their plots.
            for index, item in self.guests.items() if self.plots else ():
                self.plots[index].removeItem(item)
            self.ci.clear()
            self.plots = [self.add_plot(0, index) for index in range(len(charts))]
            self._drawn = [
                self._furnish(plot, chart) for plot, chart in zip(self.plots, charts, strict=True)
            ]
            self.ci.addLabel(_legend(charts), 1, 0, colspan=max(1, len(charts)), size="9pt")
            for index, item in self.guests.items():
                self.plots[index].addItem(item)
            self.restyle()
        self.charts = charts
        for plot, items, chart in zip(self.plots, self._drawn, charts, strict=True):
            _fill(plot, iter(items), chart)

    def save(self) -> None:
        require(self.charts, "There is nothing to save yet.")
        save_figure(self._desk, self._name, list(self.charts).copy)

    def _furnish(self, plot: pg.PlotItem, chart: Chart) -> list[Any]:
        items: list[Any] = [pg.ImageItem(axisOrder="row-major")] if chart.picture else []
        for line in chart.lines:
            if line.dots:
                items.append(pg.ScatterPlotItem(pen=None, brush=line.colour, size=7))
            else:
                items.append(pg.PlotCurveItem(pen=pg.mkPen(line.colour, width=1), antialias=True))
        items += [pg.TextItem(anchor=(0.5, 0.5), color=text.colour) for text in chart.texts]
        for item in items:
            plot.addItem(item)
        plot.setLabel("bottom", escape(chart.x_label))
        plot.setLabel("left", escape(chart.y_label))
        plot.setMouseEnabled(False, False)
        return items

    def _clicked(self, event: Any) -> None:
        for index, plot in enumerate(self.plots):
            if plot.vb.sceneBoundingRect().contains(event.scenePos()):
                point = plot.vb.mapSceneToView(event.scenePos())
                self.picked.emit(index, point.x(), point.y())


def _legend(charts: Sequence[Chart]) -> str:
    """One for all the charts, beneath them, where it covers nothing."""
    inks = {line.name: line.colour for chart in charts for line in chart.lines if line.name}
    keys = [f'<span style="color:{ink}">■</span> {escape(name[:40])}' for name, ink in inks.items()]
    return "<br>".join(
        " &nbsp; ".join(keys[at : at + KEYS_A_LINE]) for at in range(0, len(keys), KEYS_A_LINE)
    )


def _outline(chart: Chart) -> object:
    lines = [(line.name, line.colour, line.dots) for line in chart.lines]
    return chart.x_label, chart.y_label, chart.picture is None, lines, len(chart.texts)


def _fill(plot: pg.PlotItem, items: Any, chart: Chart) -> None:
    title = chart.title
    if picture := chart.picture:
        item, (left, right, bottom, top) = next(items), picture.extent
        is_rgb = picture.values.ndim == 3
        item.setLookupTable(None if is_rgb else colour_map(picture.colours).getLookupTable())
        item.setImage(picture.values, levels=(0, 255) if is_rgb else picture.range)
        item.setRect(left, bottom, right - left, top - bottom)
        reach = min([left, *(np.nanmin(line.x) for line in chart.lines)])
        plot.setRange(xRange=(reach, right), yRange=(bottom, top), padding=0)
        title += f" ({picture.range[0]:.3g} to {picture.range[1]:.3g})" if picture.scale else ""
    elif chart.x_names:
        plot.setXRange(0.5, len(chart.x_names) + 0.5, padding=0)
    for line in chart.lines:
        drawn = np.isfinite(line.y) | (not line.dots)
        next(items).setData(
            x=line.x[drawn] * 1.0,
            y=line.y[drawn] * 1.0,
            **({} if line.dots else {"connect": "finite"}),
        )
    for text in chart.texts:
        item = next(items)
        item.setText(text.text)
        item.setPos(text.x, text.y)
    plot.setTitle(escape(title[:60]), size="9pt")
    plot.layout.setRowFixedHeight(0, TITLE_PX)
    for side, names in (("bottom", chart.x_names), ("left", chart.y_names)):
        ticks = list(enumerate(names, 1))[
            :: 1
            + len(names)
            // (2 * MOST_TICKS if side == "bottom" and len("".join(names[:1])) < 5 else MOST_TICKS)
        ]
        plot.getAxis(side).setTicks([ticks] if names else None)
