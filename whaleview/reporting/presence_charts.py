"""Calls by day and by hour."""

from datetime import timedelta

import numpy as np

from whaleview.charts.chart import Chart, Line, Picture, colour
from whaleview.reporting.presence import Calendar, pending, verified
from whaleview.store.view import StoreView


def presence_charts(store: StoreView, calendar: Calendar) -> list[Chart]:
    count, calls = len(calendar.recorded_h), verified(store)
    days = [str(calendar.first_day + timedelta(day)) for day in range(count)]
    edges = (np.arange(count + 1) + 0.5).repeat(2)[1:-1]
    lines = [
        Line(edges, calendar.count(rows).repeat(2), name, colour(index))
        for index, (name, rows) in enumerate(
            (("verified", calls), ("not yet reviewed", pending(store)))
        )
    ]
    by_hour = np.zeros((24, count))
    np.add.at(by_hour, (calendar.hour_of[calls], calendar.day_of[calls]), 1)
    picture = Picture(
        by_hour, (0.5, count + 0.5, 0, 24), levels=(0, max(1, by_hour.max())), scale="Calls"
    )
    return [
        Chart("Calls by day", "Day", "Calls", lines, x_names=days),
        Chart(
            "Verified calls by hour", "Day", f"Hour ({calendar.zone})", (), picture, x_names=days
        ),
    ]
