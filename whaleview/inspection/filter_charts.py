"""Charts of pictures that have a row for each of a model's filters."""

from collections.abc import Sequence

from whaleview.charts.chart import Chart, Heatmap, Line
from whaleview.dsp.filterbank import FilterBank


def filter_chart(
    title: str,
    x_label: str,
    x_names: Sequence[str],
    picture: Heatmap,
    bank: FilterBank,
    lines: Sequence[Line] = (),
) -> Chart:
    """Chart a picture whose rows are centred on 1, 2, 3 and so on, and name them in hertz."""
    centres = [f"{hz:.0f}" for hz in bank.centres_hz]
    y_label = "Filter's centre (Hz)"
    return Chart(title, x_label, y_label, lines, picture, x_names=x_names, y_names=centres)
