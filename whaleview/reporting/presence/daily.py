"""Daily presence in NOAA's four categories."""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from whaleview.base.errors import require
from whaleview.base.labels import CALLS_FOR_DETECTED, POSSIBLE
from whaleview.base.report import counted
from whaleview.base.warning import reporting_to
from whaleview.reporting.presence.calendar import Calendar
from whaleview.reporting.presence.days import HOUR_S
from whaleview.reporting.presence.reasons import AbsenceObstacle
from whaleview.reporting.presence.verdicts import pending, verified_calls
from whaleview.store.schema import CALLS_SETTING
from whaleview.store.view import StoreView, require_store

# The table's columns, and the attribute of a day that each holds.
COLUMNS = {
    **{name: name for name in ("date", "presence", "calls", "possible", "unreviewed")},
    **{name: name for name in ("hours_recorded", "hours_scanned", "deployment")},
    "class": "class_name",
    "zone": "zone",
    "why": "why",
}


class Presence(StrEnum):
    """NOAA's four categories. Each is equal to its name as text."""

    DETECTED = "DETECTED"
    POSSIBLY_DETECTED = "POSSIBLY_DETECTED"
    NOT_DETECTED = "NOT_DETECTED"
    NOT_AVAILABLE = "NOT_AVAILABLE"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class DayPresence:
    """The presence of one class at one deployment on one day, and the evidence for it.

    Attributes
    ----------
    date : date
        The day, by the clock of `zone`.
    presence : str
        DETECTED, POSSIBLY_DETECTED, NOT_DETECTED or NOT_AVAILABLE.
    calls, possible : int
        The sounds with a verdict of yes, and with a verdict of possible. A sound that is on
        several channels or in several files counts once.
    unreviewed : int
        The clips that are still to be reviewed.
    hours_recorded, hours_scanned : float
        How much of the day was recorded, and how much was searched for this class.
    deployment, class_name : str
        Where, and for what.
    zone : str
        The time zone of the day. It is empty if that of the files' names is not known.
    why : str
        For NOT_AVAILABLE, every reason with its remedy. Otherwise it is empty.
    obstacles : tuple of AbsenceObstacle
        The same reasons, for a program to read.
    """

    date: datetime.date
    presence: Presence
    calls: int
    possible: int
    unreviewed: int
    hours_recorded: float
    hours_scanned: float
    deployment: str
    class_name: str
    zone: str
    why: str = field(repr=False)
    obstacles: tuple[AbsenceObstacle, ...] = field(repr=False)


def daily_presence(
    store: StoreView,
    calendar: Calendar | None = None,
    needed: int | None = None,
    class_name: str | None = None,
) -> list[DayPresence]:
    """Put each day of each deployment in one of NOAA's four categories of presence.

    Parameters
    ----------
    store : Store
        Scanned recordings, with verdicts on their detections.
    calendar : Calendar, optional
        By default it is ``Calendar.of(store)``, which is the slow part.
    needed : int, optional
        The verified calls that make a day DETECTED. By default it is the store's setting, or 3.
    class_name : str, optional
        The class to report. By default it is the store's selected class, at first "up-call".

    Returns
    -------
    list of DayPresence
        For each deployment, every day from its first to its last, including those with no audio.
        A gap of over a year is left out. The calendar's `day_of` indexes this list.
    """
    require_store(store)
    needed = calls_needed(store, needed)
    store = store.for_class(class_name)
    if calendar is None:
        calendar = Calendar.of(store)
        with reporting_to(None) as report:
            report.extend(calendar.report)
        store = calendar.store
    calendar = calendar.updated(store)
    calls = calendar.count(verified_calls(store, calendar)).tolist()
    possible = calendar.count(verified_calls(store, calendar, POSSIBLE)).tolist()
    unreviewed = calendar.count(pending(store, calendar)).tolist()
    days: list[DayPresence] = []
    for deployment in calendar.deployments:
        effort = calendar.effort(deployment, store.class_name)
        zone = calendar.zone_name(deployment)
        for date, recorded_h, scanned_h, obstacles in zip(
            calendar.days(deployment).dates,
            (effort.recorded_s / HOUR_S).round(3).tolist(),
            (effort.searched_s / HOUR_S).round(3).tolist(),
            effort.obstacles,
            strict=True,
        ):
            index = len(days)
            if calls[index] or possible[index]:
                is_confirmed = calls[index] >= needed
                presence = Presence.DETECTED if is_confirmed else Presence.POSSIBLY_DETECTED
                obstacles = {}
            else:
                if unreviewed[index]:
                    obstacles = {**obstacles, **_review_obstacle(unreviewed[index])}
                presence = Presence.NOT_AVAILABLE if obstacles else Presence.NOT_DETECTED
            day = DayPresence(
                date=date,
                presence=presence,
                calls=calls[index],
                possible=possible[index],
                unreviewed=unreviewed[index],
                hours_recorded=recorded_h,
                hours_scanned=scanned_h,
                deployment=deployment,
                class_name=store.class_name,
                zone=zone,
                why=" ".join(obstacles.values()),
                obstacles=tuple(obstacles),
            )
            days.append(day)
    return days


def calls_needed(store: StoreView, given: int | None = None) -> int:
    """Return the verified calls that make a day DETECTED: as given, or else as the store says."""
    if given is None:
        text = store.settings.get(CALLS_SETTING, "")
        return int(text) if re.fullmatch(r"[1-9][0-9]{0,8}", text) else CALLS_FOR_DETECTED
    require(given >= 1, "At least one call is needed to make a day DETECTED.")
    return given


def reported_classes(store: StoreView) -> list[str]:
    """Return every class that has a run or a verdict, or else the store's first."""
    return store.classes_in_use() or [store.classes.name[0]]


def presence_table(days: Sequence[DayPresence]) -> Iterator[Sequence[object]]:
    """Yield a header, and then a row for each day."""
    yield list(COLUMNS)
    for day in days:
        yield [getattr(day, name) for name in COLUMNS.values()]


def _review_obstacle(count: int) -> dict[AbsenceObstacle, str]:
    obstacle = AbsenceObstacle.UNREVIEWED
    return {obstacle: obstacle.explain("", detail=counted(count, "detection"))}
