"""Presence and effort for each deployment, class and day."""

from whaleview.reporting.presence.calendar import Calendar
from whaleview.reporting.presence.daily import (
    DayPresence,
    Presence,
    calls_needed,
    daily_presence,
    presence_table,
    reported_classes,
)
from whaleview.reporting.presence.days import UNDATED
from whaleview.reporting.presence.hourly import HourlyCalls, hourly_calls
from whaleview.reporting.presence.reasons import AbsenceObstacle
from whaleview.reporting.presence.verdicts import pending, verified_calls

__all__ = [
    "UNDATED",
    "AbsenceObstacle",
    "Calendar",
    "DayPresence",
    "HourlyCalls",
    "Presence",
    "calls_needed",
    "daily_presence",
    "hourly_calls",
    "pending",
    "presence_table",
    "reported_classes",
    "verified_calls",
]
