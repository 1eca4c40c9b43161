"""The parts of a chart, their colours, and how matplotlib draws them.

matplotlib is slow to import, so it is imported only when a chart is drawn.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from whaleview.base.arrays import Array, Ints
from whaleview.base.errors import require
from whaleview.dsp.filterbank import FilterBank

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

    from whaleview.charts.matplotlib_figure import ChartFigure

# Okabe and Ito's colours, then Tol's: all stay apart for colour-blind readers.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#882255"),
    *("#44aa99", "#999933", "#aa4499", "#88ccee", "#ddcc77", "#117733", "#cc6677", "#332288"),
)
BACKGROUND = "#8a9099"
HATCHED = "hatched"  # in place of a colour, for cells about which nothing is known
DIVERGING = "diverging"
BLUE_TO_RED = ("#2166ac", "#f7f7f7", "#b2182b")

MAX_TICKS = 16
MAX_LEVEL_TICK_CHARACTERS = 36  # the labels of the x axis are rotated if they hold more in all
DEFAULT_COLUMNS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Line:
    """A series of points, joined or drawn as dots. One that has a name appears in the legend."""

    x: Array
    y: Array  # NaN breaks the line
    name: str = ""
    colour: str = COLOURS[0]
    dots: bool = False
    filled: bool = False  # down to 0

    def __repr__(self) -> str:
        return f"<Line {self.name!r} of {len(self.x):,} points>"

    @classmethod
    def of_steps(
        cls, edges: Array, heights: Array, name: str, colour: str, filled: bool = False
    ) -> Line:
        """Make the outline of a histogram, which has one more edge than it has heights."""
        return cls(edges.repeat(2)[1:-1], heights.repeat(2), name, colour, filled=filled)


@dataclass(frozen=True, eq=False, repr=False)
class Heatmap:
    """A grid of values that a colour map turns into an image, or a grid of colours."""

    values: Array  # (rows from the bottom up, columns), or with a last axis of 8-bit RGB(A)
    extent: tuple[float, float, float, float]  # left, right, bottom, top
    colours: str = "viridis"
    levels: tuple[float, float] | None = None
    scale: str = ""  # the label of the colour bar, if there is to be one
    legend: Mapping[str, str] = field(default_factory=dict)  # each category's colour, by its name

    def __repr__(self) -> str:
        return f"<Heatmap of shape {self.values.shape}>"

    @classmethod
    def of_cells(cls, values: Array, colours: str = "viridis", scale: str = "") -> Heatmap:
        """Make a heat map whose cells are centred on 1, 2, 3 and so on."""
        extent = (0.5, values.shape[1] + 0.5, 0.5, len(values) + 0.5)
        return cls(values, extent, colours, scale=scale)

    @classmethod
    def of_categories(
        cls, categories: Ints, extent: tuple[float, float, float, float], legend: Mapping[str, str]
    ) -> Heatmap:
        """Colour each cell by its index in the legend. A cell of -1 is white.

        `HATCHED` cells are transparent, and the hatching is drawn behind the picture.
        """
        colours = [*legend.values(), "#ffffff"]
        palette = [[0] * 4 if code == HATCHED else [*rgb(code), 255] for code in colours]
        return cls(np.array(palette, np.uint8)[categories], extent, legend=legend)

    @property
    def range(self) -> tuple[float, float]:
        """The values at the ends of the colour map. A diverging map is centred on 0."""
        low, high = self.levels or (float(np.nanmin(self.values)), float(np.nanmax(self.values)))
        if self.colours == DIVERGING:
            high = max(abs(low), abs(high))
            low = -high
        return low, max(high, low + 1e-9)


@dataclass(frozen=True)
class TextMark:
    """Text that is centred on a point of a chart."""

    x: float
    y: float
    text: str
    colour: str = "#000000"


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """One pair of axes and its data. It shows itself in a notebook.

    Parameters
    ----------
    title, x_label, y_label : str
        The texts above, below and beside the axes.
    lines : list of Line, optional
        Series, each with arrays ``x`` and ``y``.
    picture : Heatmap, optional
        An image behind the lines, with an array of ``values``.
    texts : list of TextMark, optional
        Texts at points of the chart.
    x_names, y_names : list of str, optional
        Tick labels for the positions 1, 2, 3 and so on. An empty one has no tick.
    height : float, optional
        The height relative to other charts in one figure.
    """

    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line] = ()
    picture: Heatmap | None = None
    texts: Sequence[TextMark] = ()
    x_names: Sequence[str] = ()
    y_names: Sequence[str] = ()
    height: float = 1.0

    def __repr__(self) -> str:
        return f"<Chart {self.title!r}>"

    def _repr_png_(self) -> bytes:
        return self.figure()._repr_png_()

    def figure(self) -> ChartFigure:
        """Return a new matplotlib figure of this chart, to adjust or to save."""
        return draw_charts(self)


def draw_charts(charts: Chart | Iterable[Chart], columns: int = 0) -> ChartFigure:
    """Draw charts as one matplotlib figure. It needs no display, and does not use pyplot.

    Parameters
    ----------
    charts : Chart or list of Chart
        The charts, row by row.
    columns : int, optional
        The number in each row. By default it is three, but charts of unequal heights are stacked
        in one column and share its x axis.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from whaleview.charts.matplotlib_figure import ChartFigure, chart_style

    charts = [charts] if isinstance(charts, Chart) else list(charts)
    require(charts, "There is no chart to draw.")
    are_stacked = len({chart.height for chart in charts}) > 1
    if not columns:
        columns = 1 if are_stacked else min(DEFAULT_COLUMNS, len(charts))
    row_heights = [chart.height for chart in charts[::columns]]
    width_in = 7.0 if columns == 1 else 4.2 * columns
    height_in = 3.3 * sum(row_heights) + 0.3 * len(row_heights)
    with chart_style():
        figure = ChartFigure(figsize=(width_in, height_in), layout="constrained")
        grid = figure.add_gridspec(len(row_heights), columns, height_ratios=row_heights)
        drawn: list[Axes] = []
        for index, chart in enumerate(charts):
            row, column = divmod(index, columns)
            top_axes = drawn[column] if are_stacked and row else None
            drawn.append(figure.add_subplot(grid[row, column], sharex=top_axes))
            _draw_chart(chart, drawn[-1])
    return figure


def _draw_chart(chart: Chart, axes: Axes) -> None:
    axes.set_title(chart.title, fontsize=9 if chart.height >= 1 else 8, pad=3)
    axes.tick_params(labelbottom=bool(chart.x_label))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    if chart.picture is not None:
        _draw_heatmap(chart.picture, axes)
    for line in chart.lines:
        if line.filled:
            area = axes.fill_between(line.x, line.y, color=line.colour, label=line.name, lw=0)
            area.sticky_edges.y.append(0)
            axes.autoscale(axis="x", tight=True)
        else:
            style = "o" if line.dots else "-"
            (drawn,) = axes.plot(line.x, line.y, style, color=line.colour, label=line.name)
            drawn.set(linewidth=1.1, markersize=4)
            if chart.picture and chart.picture.scale:
                drawn.set(markeredgecolor="white", markeredgewidth=0.6)
    for mark in chart.texts:
        axes.text(mark.x, mark.y, mark.text, color=mark.colour, ha="center", va="center", size=7)
    _name_ticks(axes.xaxis, chart.x_names, MAX_TICKS)
    _name_ticks(axes.yaxis, chart.y_names, round(MAX_TICKS * max(1, chart.height)))
    # Names with gaps between them have been chosen to fit.
    if all(chart.x_names) and sum(map(len, chart.x_names[:MAX_TICKS])) > MAX_LEVEL_TICK_CHARACTERS:
        axes.tick_params("x", labelrotation=90)
    if (chart.picture and chart.picture.legend) or any(line.filled for line in chart.lines):
        axes.legend(fontsize=7, loc="upper left", bbox_to_anchor=(1, 1), borderpad=0, frameon=False)
    elif any(line.name for line in chart.lines):
        axes.legend(fontsize=7)


def _draw_heatmap(heatmap: Heatmap, axes: Axes) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    image = axes.imshow(
        heatmap.values,
        origin="lower",
        aspect="auto",
        extent=heatmap.extent,
        interpolation="nearest",
    )
    if heatmap.colours == DIVERGING:
        image.set_cmap(LinearSegmentedColormap.from_list(DIVERGING, BLUE_TO_RED))
    else:
        image.set_cmap(heatmap.colours)
    image.set_clim(heatmap.range)
    axes.set_ylim(heatmap.extent[2:])
    axes.autoscale(axis="x", tight=True)
    if heatmap.scale:
        axes.figure.colorbar(image, ax=axes, label=heatmap.scale)
    left, right, bottom, top = heatmap.extent
    for name, code in heatmap.legend.items():
        if code == HATCHED:
            area = ([left, right], bottom, top)
            axes.fill_between(
                *area, label=name, fc="none", ec=BACKGROUND, hatch="////", lw=0, zorder=-1
            )
        else:
            axes.fill_between([], [], label=name, color=code, lw=0)


def _name_ticks(axis: Axis, names: Sequence[str], max_count: int) -> None:
    if names:
        ticks = named_ticks(names, max_count)
        axis.set_ticks([position for position, _ in ticks], [name for _, name in ticks])


def named_ticks(names: Sequence[str], max_count: int) -> list[tuple[int, str]]:
    """Return the position and the name of evenly chosen ticks, among those that have a name."""
    ticks = [(position, name) for position, name in enumerate(names, 1) if name]
    return ticks[:: 1 + max(0, len(ticks) - 1) // max_count]


def colour(index: int) -> str:
    """Return the colour of the series with this index. Colours repeat after sixteen."""
    return COLOURS[index % len(COLOURS)]


def rgb(code: str) -> list[int]:
    """Convert a colour such as "#0072b2" to its red, green and blue, from 0 to 255."""
    return list(bytes.fromhex(code[1:]))


def ink_on(code: str) -> str:
    """Return black or white, whichever can be read on this colour."""
    luminance = np.dot(rgb(code), [0.3, 0.59, 0.11])
    return "#000000" if luminance > 125 else "#ffffff"


def state_colour(state: int, background: Sequence[int] = ()) -> str:
    """Return a state's colour, which is grey if it is one of the `background` states."""
    if state in background:
        return BACKGROUND
    # Where there are background states the first state is one, so the colours start at the second.
    return colour(state - 1 if background else state)


def runs(path: Ints) -> list[tuple[int, int, int]]:
    """Return the first frame, the last frame and the state of each run of one state in a path."""
    firsts = np.flatnonzero(np.diff(path, prepend=-1))
    lasts = np.append(firsts[1:], len(path)) - 1
    return list(zip(firsts.tolist(), lasts.tolist(), path[firsts].tolist(), strict=True))


def filter_line(bank: FilterBank, duration_s: float, line_colour: str) -> Line:
    """Trace each filter's triangle, to the left of a picture of this length.

    The more there are the lower they are drawn, as long thin triangles look like hatching.
    """
    corners_hz = bank.corners_hz
    ends_hz = corners_hz[2:]
    frequencies_hz = np.stack([corners_hz[:-2], corners_hz[1:-1], ends_hz, ends_hz], axis=1)
    width_s = duration_s * np.clip(1.3 / bank.count, 0.02, 0.06)
    times_s = np.tile([-1, 0, -1, np.nan], bank.count) * width_s
    return Line(times_s, frequencies_hz.ravel(), colour=line_colour)
