"""Charts as PNG, SVG or PDF. matplotlib needs no display, so every interface can use this."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from whaleview.base.errors import require
from whaleview.base.files import check_output, write_whole
from whaleview.charts.chart import BLUE_TO_RED, DIVERGING, Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMATS = ("png", "svg", "pdf")
MOST_TICKS = 16


def save_charts(charts: Sequence[Chart], path: Path, columns: int = 0) -> None:
    kind = path.suffix.lower().lstrip(".")
    require(kind in FORMATS, f"End the figure's name in .{', .'.join(FORMATS)}.")
    check_output(path)
    write_whole(path, render(charts, kind, columns))


def render(charts: Sequence[Chart], kind: str, columns: int = 0, dpi: int = 300) -> bytes:
    """Charts of unequal heights are lanes, one above the other; the rest go three to a row."""
    import matplotlib
    from matplotlib.figure import Figure

    are_lanes = len({chart.height for chart in charts}) > 1
    columns = columns or (1 if are_lanes else min(3, len(charts)))
    heights = [chart.height for chart in charts[::columns]]
    # A name with dollar signs is text, not a formula.
    with matplotlib.rc_context({"font.size": 9, "svg.fonttype": "none", "text.parse_math": False}):
        size = (7.0 if columns == 1 else 4.2 * columns, 3.3 * sum(heights) + 0.3 * len(heights))
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
        for index, chart in enumerate(charts):
            shared = figure.axes[index % columns] if are_lanes and index >= columns else None
            _draw(chart, figure.add_subplot(grid[divmod(index, columns)], sharex=shared))
        figure.savefig(output := io.BytesIO(), format=kind, dpi=dpi)
    return output.getvalue()


def _draw(chart: Chart, axes: "Axes") -> None:
    from matplotlib.colors import LinearSegmentedColormap

    axes.set_title(chart.title, fontsize=9 if chart.height >= 1 else 8, pad=3)
    axes.tick_params(labelbottom=bool(chart.x_label))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    if picture := chart.picture:
        diverging = LinearSegmentedColormap.from_list(DIVERGING, BLUE_TO_RED)
        image = axes.imshow(
            picture.values,
            origin="lower",
            aspect="auto",
            extent=picture.extent,
            interpolation="nearest",
        )
        image.set(
            cmap=diverging if picture.colours == DIVERGING else picture.colours, clim=picture.range
        )
        axes.set_ylim(picture.extent[2:])
        axes.autoscale(axis="x", tight=True)
        if picture.scale:
            axes.figure.colorbar(image, ax=axes, label=picture.scale)
    for line in chart.lines:
        axes.plot(
            line.x,
            line.y,
            "o" if line.dots else "-",
            color=line.colour,
            label=line.name,
            lw=1.1,
            ms=4,
        )
    for text in chart.texts:
        axes.text(text.x, text.y, text.text, color=text.colour, ha="center", va="center", size=7)
    for axis, names in ((axes.xaxis, chart.x_names), (axes.yaxis, chart.y_names)):
        if names:
            step = 1 + (len(names) - 1) // MOST_TICKS
            axis.set_ticks(range(1, len(names) + 1, step), names[::step])
    if sum(map(len, chart.x_names[:MOST_TICKS])) > 36:
        axes.tick_params("x", labelrotation=90)
    if any(line.name for line in chart.lines):
        axes.legend(fontsize=7)
