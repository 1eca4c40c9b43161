"""A page of a recording as charts, to be saved as a figure."""

import math

import numpy as np

from whaleview.charts.chart import Chart, Heatmap, Line
from whaleview.review.pages import Page, PagePicture, row_edges_hz
from whaleview.review.shown_boxes import Boxes

TIME_UNITS = (("days", 86_400), ("h", 3600), ("min", 60), ("s", 1))
MAX_CHARTED_BOXES = 500


def page_charts(
    page: Page, picture: PagePicture, colour_map: str, boxes: Boxes | None
) -> list[Chart]:
    """Chart each channel of each row. The frequency axis is linear, whatever the page's is."""
    settings = page.settings
    timeline = page.audio.timeline
    edges_hz = row_edges_hz(picture.page.settings)
    even_hz = np.linspace(edges_hz[0], edges_hz[-1], 4 * len(edges_hz))
    rows = np.searchsorted(edges_hz[1:-1], even_hz)
    unit, unit_s = next(one for one in TIME_UNITS if page.row_s > 5 * one[1] or one[1] == 1)
    charts = []
    for start_s in (page.start_s + page.row_s * np.arange(settings.row_count)).tolist():
        when = f"{timeline.time_text(start_s)} {timeline.zone_text(start_s)}".strip()
        for channel, decibels in picture.decibels.items():
            column_s = (picture.end_s - picture.start_s) / decibels.shape[1]
            first = max(0, round((start_s - picture.start_s) / column_s))
            values = decibels[rows, first : first + math.ceil(page.row_s / column_s)]
            extent = (0, values.shape[1] * column_s / unit_s, edges_hz[0], edges_hz[-1])
            heatmap = Heatmap(values, extent, colour_map, picture.levels(settings), picture.unit)
            outlines = _outlines(boxes, channel, start_s, unit_s, extent) if boxes else []
            chart = Chart(
                f"{timeline.name} channel {channel + 1}".strip(),
                f"Time ({unit}) from {when}",
                "Frequency (Hz)",
                lines=outlines,
                picture=heatmap,
            )
            charts.append(chart)
    return charts


def _outlines(
    boxes: Boxes, channel: int, start_s: float, unit_s: float, extent: tuple[float, ...]
) -> list[Line]:
    _, length, bottom_hz, top_hz = extent
    left, right = (
        ((one - start_s) / unit_s).clip(0, length) for one in (boxes.start_s, boxes.end_s)
    )
    low = np.nan_to_num(boxes.low_hz, nan=bottom_hz).clip(bottom_hz, top_hz)
    high = np.nan_to_num(boxes.high_hz, nan=top_hz).clip(bottom_hz, top_hz)
    shown = np.flatnonzero((left < right) & np.isin(boxes.channel, (channel, -1)))
    if not 0 < len(shown) <= MAX_CHARTED_BOXES:
        return []
    breaks = np.full(len(left), np.nan)
    x = np.stack([left, right, right, left, left, breaks], axis=1)[shown].ravel()
    y = np.stack([low, low, high, high, low, breaks], axis=1)[shown].ravel()
    return [Line(x, y, colour="#ff5555")]
