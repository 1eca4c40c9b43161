"""Reading a time that the user has typed, to go there."""

import math
import re
from datetime import UTC, datetime, timedelta

import numpy as np

from whaleview.base.errors import WhaleviewError, require
from whaleview.store.site_timeline import EPOCH, SiteTimeline
from whaleview.tables.cells import number
from whaleview.tables.datetimes import clock_s, possible_orders, read_datetimes

EXAMPLE = "2021-03-28 14:05"


def typed_time_s(text: str, timeline: SiteTimeline, now_s: float) -> float:
    """Return the timeline's time for a date, a date and a time, or a time on the day in view.

    Where the files have no dates, it is a time into the file in view.
    """
    text = " ".join(text.split())
    if not timeline.is_dated:
        offset_s = clock_s(text) if ":" in text else number(text)
        require(offset_s >= 0, f"'{text}' is not a time into the file. Type it like 12:30 or 750.")
        return now_s - float(timeline.clock_s(now_s)) + offset_s
    year = timeline.datetime_at(now_s).year
    text = re.sub(r"^(\d\d? [A-Za-z]+|[A-Za-z]+ \d\d?)(?= \d\d?:|$)", rf"\1 {year}", text)
    full = text if ":" in text or re.search(r"[T_]\d{6}", text) else f"{text} 00:00"
    if re.match(r"\d\d?:", text):
        full = f"{timeline.datetime_at(now_s):%Y-%m-%d} {text}"
    times_s = []
    for order in possible_orders([full]):
        (reading_s,), (offset_s,) = read_datetimes(np.array([full]), order)
        require(math.isfinite(reading_s), f"'{text}' is not a time. Type it like {EXAMPLE}.")
        wall = EPOCH + timedelta(seconds=float(reading_s))
        moment: datetime = wall.replace(tzinfo=timeline.zone or UTC)
        is_own_zone = math.isnan(offset_s) or timeline.zone is None
        times_s.append(
            timeline.time_at(moment.timestamp() if is_own_zone else reading_s - offset_s)
        )
    first_day_s = 86_400  # a date alone may be that of the first recording, which starts later
    inside_s = [float(one) for one in times_s if -first_day_s < one <= timeline.duration_s]
    if not inside_s:
        first, last = timeline.time_text(0.0), timeline.time_text(timeline.duration_s)
        raise WhaleviewError(f"{timeline.name} was recorded from {first} to {last}.")
    require(len(inside_s) == 1, f"'{text}' could be either of two days. Type it like {EXAMPLE}.")
    return inside_s[0]
