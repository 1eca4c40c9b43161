"""Saving charts as PNG, SVG or PDF files."""

from collections.abc import Iterable

from whaleview.base.errors import require
from whaleview.base.files import StrPath, as_path
from whaleview.base.writing import check_output, write_whole
from whaleview.charts.chart import Chart, draw_charts

FORMATS = ("png", "svg", "pdf")
PRINT_DPI = 300


def save_charts(charts: Chart | Iterable[Chart], path: StrPath, columns: int = 0) -> None:
    """Save charts as one figure.

    Parameters
    ----------
    charts : Chart or list of Chart
        The charts, row by row.
    path : str or path
        The file to write. Its name ends in .png, .svg or .pdf.
    columns : int, optional
        The number of charts in each row, as for `draw_charts`.
    """
    path = as_path(path)
    file_format = path.suffix.lower().lstrip(".")
    require(file_format in FORMATS, f"End the figure's name in .{', .'.join(FORMATS)}.")
    check_output(path)
    write_whole(path, draw_charts(charts, columns).to_bytes(file_format, PRINT_DPI))
