"""The charts of presence show each day and hour in the colour that their legends give."""

import numpy as np
import pytest

from tests.effort import HOUR_S, Effort
from whaleview import draw_charts
from whaleview.charts.chart import HATCHED, rgb
from whaleview.reporting.presence_charts import MAX_CHARTS, presence_charts


@pytest.fixture
def effort():
    effort = Effort()
    first = effort.record(2, 4)
    effort.record(48)
    later = effort.record(24, site="B")
    effort.search()
    effort.record(6)
    for start_s in (10, 20, 30):
        effort.detect(first, start_s, label=1)
    effort.detect(first, HOUR_S + 5)
    effort.detect(later, 10, label=1)
    return effort


def shown_at(chart, x, y):
    """Return the legend's name for the colour at a point, or None where the picture is blank."""
    picture = chart.picture
    left, right, bottom, top = picture.extent
    rows, columns, _ = picture.values.shape
    row = int((y - bottom) / (top - bottom) * rows)
    *colour, alpha = picture.values[row, int((x - left) / (right - left) * columns)].tolist()
    for name, code in picture.legend.items():
        if alpha == 0 if code == HATCHED else (alpha and colour == rgb(code)):
            return name
    return None


def test_the_calendar_has_a_row_for_each_site_on_shared_days(effort):
    chart = presence_charts(effort.store, effort.calendar())[0]
    shown = {
        name: [shown_at(chart, day, row) for day in (1, 2, 3)]
        for row, name in enumerate(chart.y_names, 1)
    }
    assert shown == {
        "A": ["Detected", "Not available", "Not detected"],
        "B": [None, "Possibly detected", None],
    }


def test_an_unrecorded_hour_differs_from_a_quiet_one(effort):
    _, by_hour, hours, by_hour_at_b, _ = presence_charts(effort.store, effort.calendar())
    assert [shown_at(by_hour, 1, hour + 0.5) for hour in range(1, 8)] == [
        *("Not recorded", "3 to 9 calls", "Unreviewed or possible", "No call", "No call"),
        *("Not scanned", "Not recorded"),
    ]
    assert shown_at(by_hour_at_b, 2, 0.5) == "1 or 2 calls"
    assert [np.interp([1, 2, 3], line.x, line.y).tolist() for line in hours.lines] == [
        [5, 0, 1],
        [4, 0, 1],
    ]


def test_the_printed_calendar_has_a_legend_and_names_every_site(effort):
    sites = [f"site {number}" for number in range(20)]
    for site in sites:
        effort.record(0, site=site)
    charts = presence_charts(effort.store, effort.calendar())
    assert len(charts) <= MAX_CHARTS
    (axes,) = draw_charts(charts[0]).axes
    assert {label.get_text() for label in axes.get_yticklabels()} == {"A", "B", *sites}
    assert [text.get_text() for text in axes.get_legend().get_texts()] == [
        *("Detected", "Possibly detected", "Not detected", "Not available")
    ]
