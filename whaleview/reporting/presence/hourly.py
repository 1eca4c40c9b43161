"""One deployment's calls and effort by day and hour."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import POSSIBLE
from whaleview.reporting.presence.calendar import Calendar
from whaleview.reporting.presence.verdicts import pending, verified_calls
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False, repr=False)
class HourlyCalls:
    """Each array has shape (days, 24), by the clock of the deployment's days."""

    deployment: str
    class_name: str
    zone: str
    dates: Sequence[datetime.date]
    calls: Ints  # verified
    unsettled: Ints  # clips that are unreviewed or only possible
    recorded_share: Floats  # from 0 to 1
    searched_share: Floats


def hourly_calls(store: StoreView, calendar: Calendar, deployment: str) -> HourlyCalls:
    """Count the selected class's verified calls in each hour, beside the effort in that hour."""
    calendar = calendar.updated(store)
    days = calendar.days(deployment)

    def count(rows: Ints) -> Ints:
        return days.count_by_hour(calendar.times_at(deployment, rows))

    possible = verified_calls(store, calendar, POSSIBLE)
    return HourlyCalls(
        deployment=deployment,
        class_name=store.class_name,
        zone=calendar.zone_name(deployment),
        dates=days.dates,
        calls=count(verified_calls(store, calendar)),
        unsettled=count(pending(store, calendar)) + count(possible),
        recorded_share=days.share_by_hour(calendar.audio(deployment).recorded),
        searched_share=days.share_by_hour(calendar.effort(deployment, store.class_name).searched),
    )
