"""Read date-times in the ways that people, spreadsheets and programs write them."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import lru_cache

import numpy as np

from whaleview.audio.clock import parse_zone
from whaleview.base.arrays import Array, Floats
from whaleview.base.errors import WhaleviewError
from whaleview.tables.cells import number, numbers
from whaleview.tables.roles import Unit

DAY_S = 86_400
EPOCH = date(1970, 1, 1)
# A number is a date only in these years, which keeps the ways of counting apart.
FIRST_S, LAST_S = ((date(year, 1, 1) - EPOCH).days * DAY_S for year in (1980, 2070))
# Spreadsheets and MATLAB count days, and this is their number for 1970.
EPOCH_DAYS = (25_569, 719_529)
UNIX_TICKS_A_SECOND = (1, 1e3, 1e6, 1e9)
# The short names of zones that tables use, without those that could be one of several.
ZONES = {
    "EST": "UTC-5",
    "EDT": "UTC-4",
    "AST": "UTC-4",
    "ADT": "UTC-3",
    "ET": "America/New_York",
    "PST": "UTC-8",
    "PDT": "UTC-7",
    "AKST": "UTC-9",
    "AKDT": "UTC-8",
    "HST": "UTC-10",
    "NST": "UTC-3:30",
    "NDT": "UTC-2:30",
    "CET": "UTC+1",
    "CEST": "UTC+2",
    "AEST": "UTC+10",
    "NZST": "UTC+12",
    "NZDT": "UTC+13",
}

_AFTER_CLOCK = r"\s*(?:([ap])\.?m\.?)?\s*\(?([\w/+: -]*?)\)?"
_SPELLINGS = (
    re.compile(
        rf"(.*?\d)(?:T|[ ,_]+(?:at )?|-)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?{_AFTER_CLOCK}",
        re.IGNORECASE,
    ),
    # As in files' names.
    re.compile(
        r"(\d{4}[-_]?\d\d[-_]?\d\d)[T_ -]?"
        rf"(\d\d)[-_.]?(\d\d)[-_.]?(\d\d(?:\.\d+)?){_AFTER_CLOCK}",
        re.IGNORECASE,
    ),
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/._ ]?(\d\d?)[-/._ ]?(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)")
_DURATION = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
_UNREAD = (math.nan, math.nan)


def is_datetime(text: str) -> bool:
    """Return whether a cell spells a date with a time of day."""
    return any(not math.isnan(_parse(text, order)[0]) for order in _ORDERS)


def is_date(text: str) -> bool:
    """Return whether a cell spells a date alone. A workbook adds midnight to one."""
    text = text.removesuffix(" 00:00:00")
    return any(not math.isnan(_day_s(text, order)) for order in _ORDERS)


def is_clock(text: str) -> bool:
    """Return whether a cell is like 5:00:20, which is a time of day or a time into a file."""
    return bool(_DURATION.match(text))


def clock_s(text: str) -> float:
    """Convert "H:MM:SS" or "M:SS" to seconds, or return NaN."""
    found = _DURATION.fullmatch(text)
    if not found:
        return math.nan
    return int(found[1] or 0) * 3600 + int(found[2]) * 60 + number(found[3])


def from_day_numbers(days: Floats) -> Floats:
    """Convert spreadsheets' or MATLAB's numbers to seconds since 1970, and others to NaN."""
    # They are only this exact.
    return _in_range([(days - epoch) * DAY_S for epoch in EPOCH_DAYS]).round(3)


def from_unix_numbers(ticks: Floats) -> Floats:
    """Convert Unix times in any usual unit to seconds, and other numbers to NaN."""
    return _in_range([ticks / rate for rate in UNIX_TICKS_A_SECOND])


def read_datetimes(texts: Array, order: Unit) -> tuple[Floats, Floats]:
    """Return each cell's time by its own clock, in seconds since 1970, and its offset from UTC.

    The time is NaN if it cannot be read, and the offset if the cell gives none.
    """
    is_spelt = np.strings.find(texts, ":") >= 0
    values = np.full(len(texts), np.nan)
    values[~is_spelt] = numbers(texts[~is_spelt])
    times_s = from_unix_numbers(values)
    offsets_s = np.where(np.isnan(times_s), np.nan, 0)
    times_s = np.fmax(times_s, from_day_numbers(values))
    rows = np.flatnonzero(np.isnan(times_s) & (texts != ""))
    parsed = np.fromiter((_parse(text, order) for text in texts[rows].tolist()), (float, 2))
    times_s[rows], offsets_s[rows] = parsed.T
    return times_s, offsets_s


def possible_orders(texts: Iterable[str]) -> list[Unit]:
    """Return the orders of day and month that fit some date-times, or one if it is all the same."""
    hours = {text.partition(":")[0] for text in texts}
    dates = {found[1] for hour in hours if (found := _SPELLINGS[0].fullmatch(f"{hour}:00"))}
    days = np.array([[_day_s(text, order) for order in _ORDERS] for text in dates]).reshape(-1, 2)
    counts = np.isfinite(days).sum(axis=0)
    if counts[0] == counts[1] and not np.array_equal(days[:, 0], days[:, 1], equal_nan=True):
        return list(_ORDERS)
    return [_ORDERS[counts.argmax()]]


_ORDERS = (Unit.MONTH_FIRST, Unit.DAY_FIRST)


def _in_range(readings_s: list[Floats]) -> Floats:
    in_range = [np.where((one >= FIRST_S) & (one < LAST_S), one, np.nan) for one in readings_s]
    return np.asarray(np.fmax.reduce(in_range))


def _parse(text: str, order: Unit) -> tuple[float, float]:
    found = _SPELLINGS[0].fullmatch(text) or _SPELLINGS[1].fullmatch(text)
    if not found:
        return _UNREAD
    day, hours, minutes, seconds, half_of_day, zone = found.groups()
    hour = int(hours)
    if half_of_day:
        hour = hour % 12 + 12 * (half_of_day in "pP")
    second = float(seconds.replace(",", ".")) if seconds else 0.0
    offset_s = fixed_offset_s(zone) if zone else math.nan
    if hour > 24 or minutes > "59" or second >= 61 or (zone and math.isnan(offset_s)):
        return _UNREAD
    return _day_s(day, order) + hour * 3600 + int(minutes) * 60 + second, offset_s


@lru_cache(maxsize=8192)
def _day_s(text: str, order: Unit) -> float:
    """Return the seconds from 1970 to a date, or NaN."""
    with suppress(ValueError, OverflowError):
        if found := _YEAR_FIRST.fullmatch(text):
            day = date(*map(int, found.groups()))
        elif found := _YEAR_LAST.fullmatch(text):
            first, second, year = map(int, found.groups())
            year += 0 if year > 99 else 1900 if year >= 69 else 2000
            day = (
                date(year, second, first) if order is Unit.DAY_FIRST else date(year, first, second)
            )
        else:
            day = _with_month_in_words(text)
        return float((day - EPOCH).days * DAY_S)
    return math.nan


def _with_month_in_words(text: str) -> date:
    from dateutil.parser import parse

    # With fewer than two numbers, dateutil would take the rest from today.
    if len(re.findall(r"\d+", text)) != 2 or not re.search("[A-Za-z]{3}", text) or len(text) > 40:
        raise ValueError(text)
    return parse(text, dayfirst=True).date()


@lru_cache(maxsize=256)
def fixed_offset_s(text: str) -> float:
    """Return the offset that follows a time, such as Z, -05:00 or EST, or NaN."""
    with suppress(WhaleviewError):
        zone = parse_zone("UTC" if text in ("z", "Z") else ZONES.get(text.upper(), text))
        offset = zone.utcoffset(None) if zone else None
        if offset is not None:
            return offset.total_seconds()
    return math.nan
