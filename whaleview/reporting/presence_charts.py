"""Charts of calls by day and by hour."""

from datetime import timedelta

import numpy as np

from whaleview.charts.chart import Chart, Heatmap, Line, colour
from whaleview.reporting.presence import UNDATED, Calendar, pending, verified
from whaleview.store.view import StoreView

HOURS_IN_DAY = 24


def presence_charts(store: StoreView, calendar: Calendar) -> list[Chart]:
    """Chart each day's verified and unreviewed calls, and the verified calls by day and hour."""
    day_count = len(calendar.recorded_h)
    dates = [str(calendar.first_day + timedelta(day)) for day in range(day_count)]
    calls = verified(store)
    day_edges = np.arange(day_count + 1) + 0.5
    lines = [
        Line.of_steps(day_edges, calendar.count(calls), "verified", colour(0)),
        Line.of_steps(day_edges, calendar.count(pending(store)), "not yet reviewed", colour(1)),
    ]
    counts = np.zeros((HOURS_IN_DAY, day_count))
    calls = calls[calendar.day_of[calls] != UNDATED]
    np.add.at(counts, (calendar.hour_of[calls], calendar.day_of[calls]), 1)
    by_hour = Heatmap(
        values=counts,
        extent=(0.5, day_count + 0.5, 0, HOURS_IN_DAY),
        levels=(0, max(1, counts.max())),
        scale="Calls",
    )
    hour_label = f"Hour ({calendar.zone})"
    return [
        Chart("Calls by day", "Day", "Calls", lines, x_names=dates),
        Chart("Verified calls by hour", "Day", hour_label, picture=by_hour, x_names=dates),
    ]
