"""Take the dates out of folders' names, so that a site's daily or monthly folders are one place."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_MONTH_NAME = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_GAP = r"[-_. ]"
_TIME = rf"(?:[-_T ]\d\d(?:{_GAP}?\d\d){{2}}Z?)?"
# These are dates whatever the folder holds, since a folder may be named for the day of a download.
_PLAIN_DATE = re.compile(
    rf"(?<!\d)(?:{_YEAR}{_GAP}?{_MONTH}{_GAP}?{_DAY}{_TIME}"
    rf"|{_YEAR}{_GAP}\d\d?{_GAP}\d\d?"
    rf"|\d\d?{_GAP}\d\d?{_GAP}{_YEAR}"
    rf"|(?:{_YEAR}{_GAP}?)?(?:(?<![a-z\d])\d\d?{_GAP}?|(?<={_YEAR})\d\d)?{_MONTH_NAME}"
    rf"(?:{_GAP}?\d\d?(?!\d))?(?:{_GAP}?{_YEAR})?"
    rf"|(?<![a-z])(?:day|night|week|month|doy|jd){_GAP}?\d{{1,3}})(?!\d)",
    re.IGNORECASE,
)
# Any other number may be a site's or a recorder's, and is a date only if the files bear that out.
_NUMBER = re.compile(r"^\d{2,3}$|(?<!\d)(?:\d{4}[-_.]\d{2,3}|\d\d(?:[-_.]\d\d){1,2}|\d{4,8})(?!\d)")
_NUMBER_FORMATS = (
    *("%m", "%d", "%j", "%H", "%m%d", "%d%m", "%y%m", "%Y%m", "%m%Y", "%Y%j"),
    *("%y%m%d", "%d%m%y", "%m%d%y", "%d%m%Y", "%m%d%Y"),
)
_YEAR_NUMBER = re.compile(rf"(?<!\d){_YEAR}(?!\d)")
# Folders may follow local days while names are in UTC.
_LARGEST_OFFSET = timedelta(hours=14)
_LONGEST_FOLDER = timedelta(days=33)
_SEPARATORS = "-_. "


@dataclass(frozen=True)
class Period:
    """The earliest and the latest time in the names of a folder's files."""

    first: datetime
    last: datetime

    def joined(self, other: "Period") -> "Period":
        return Period(min(self.first, other.first), max(self.last, other.last))

    def formats_that_give(self, digits: str) -> set[str]:
        """Return the formats in which this whole period is written with these digits."""
        if self.last - self.first > _LONGEST_FOLDER:
            return set()
        ends = (
            (self.first, self.first + _LARGEST_OFFSET),
            (self.last, self.last - _LARGEST_OFFSET),
        )
        return {
            time_format
            for time_format in _NUMBER_FORMATS
            if all(any(time.strftime(time_format) == digits for time in end) for end in ends)
        }


def without_dates(periods: Mapping[str, Period]) -> dict[str, str]:
    """Return each folder's path with its dates taken out. Its parts are separated by `/`."""
    within: dict[tuple[str, ...], Period] = {}  # for each folder and every folder above it
    for folder, period in periods.items():
        parts = tuple(folder.split("/"))
        for depth in range(1, len(parts) + 1):
            within[parts[:depth]] = within.get(parts[:depth], period).joined(period)
    names = _names_without_dates(within)
    places = {}
    for folder in periods:
        parts = tuple(folder.split("/"))
        kept = [name for depth in range(len(parts)) if (name := names[parts[: depth + 1]])]
        # A store that lies in one day's folder reaches the other days through "..".
        is_beside_store = len(kept) < len(parts) and set(kept) == {".."}
        places[folder] = "" if is_beside_store else "/".join(kept)
    return places


def without_possible_dates(name: str) -> str:
    """Return a folder's name without anything that its files could show to be a date."""
    rest = _NUMBER.sub("", _PLAIN_DATE.sub("", name))
    return name if rest == name else rest.strip(_SEPARATORS)


def _names_without_dates(within: Mapping[tuple[str, ...], Period]) -> dict[tuple[str, ...], str]:
    """Return each folder's own name without dates.

    A number is a date only if it is one, in the same format, in all the folders beside it too.
    """
    names = {}
    numbered = defaultdict(list)
    for parts in within:
        name = names[parts] = _PLAIN_DATE.sub("", parts[-1])
        if number := _NUMBER.search(name):
            rest = name[: number.start()] + name[number.end() :]
            numbered[parts[:-1], rest].append((parts, re.sub(r"\D", "", number[0])))
    for (_, rest), siblings in numbered.items():
        formats = [within[parts].formats_that_give(digits) for parts, digits in siblings]
        if set.intersection(*formats):
            names |= {parts: rest for parts, _ in siblings}
    for parts, period in within.items():
        name = _without_years(names[parts], period)
        names[parts] = name if name == parts[-1] else name.strip(_SEPARATORS)
    return names


def _without_years(name: str, period: Period) -> str:
    years = range(period.first.year - 1, period.last.year + 2)
    return _YEAR_NUMBER.sub(lambda year: "" if int(year[0]) in years else year[0], name)
