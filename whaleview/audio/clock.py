"""Reading the time at which a recording began from its file's name."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import lru_cache
from pathlib import PurePath
from zoneinfo import ZoneInfo

from whaleview.audio.name_stamps import (
    RECORDER_FORMATS,
    STAMP_MARK,
    StampFormat,
    find_stamp,
    hexadecimal_stamp,
    named_zone,
)
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import StrPath

_DIGITS_OF_CODE = {"Y": 4, "y": 2, "m": 2, "d": 2, "j": 3, "H": 2, "M": 2, "S": 2}


@dataclass(frozen=True)
class Stamp:
    """The time stamp in a file's name.

    Attributes
    ----------
    time : datetime
        The time. It has a zone only if the name gives one.
    recorder : str
        The rest of the path, which all the files from one recorder share.
    """

    time: datetime
    recorder: str


@dataclass(frozen=True)
class Clock:
    """How to read the start time of a recording from its file's name.

    Parameters
    ----------
    pattern : str, optional
        A `strptime` pattern made of ``%Y %y %m %d %j %H %M %S``, such as ``"%d.%m.%Y-%H%M"``.
        It is tried first. The names that the common recorders give are always recognised.
    zone : str, optional
        The time zone of names that give none, such as ``"UTC"``, ``"UTC-5"`` or
        ``"America/Halifax"``. The computer's own zone is never assumed.

    Examples
    --------
    >>> Clock(zone="UTC-5").start("20231007_234400.wav").isoformat()
    '2023-10-07T23:44:00-05:00'
    """

    pattern: str = ""
    zone: str = ""

    def __post_init__(self) -> None:
        codes = re.findall("%(.?)", self.pattern)
        are_known = set(codes) <= set(_DIGITS_OF_CODE)
        are_distinct = len(set(codes)) == len(codes)
        allowed = " ".join(f"%{code}" for code in _DIGITS_OF_CODE)
        require(
            not self.pattern or (codes and are_known and are_distinct),
            f"A time pattern uses each of {allowed} at most once.",
        )
        parse_zone(self.zone)

    def stamp(self, path: StrPath) -> Stamp | None:
        """Find the time stamp in a file's name.

        Parameters
        ----------
        path : str or path-like
            The file's name or path. The file is not opened.

        Returns
        -------
        Stamp or None
            The time as the name gives it, or None if the name holds no time.
        """
        file = PurePath(path)
        found = read_name(file.name, self.pattern)
        if found is None:
            return None
        time, series = found
        return Stamp(time, f"{file.parent}/{series.replace(STAMP_MARK, '')}")

    def start(self, path: StrPath) -> datetime:
        """Return the time at which a recording began.

        Parameters
        ----------
        path : str or path-like
            The file's name or path. The file is not opened.

        Returns
        -------
        datetime
            The time, in the zone that the name gives, or else in this clock's.

        Raises
        ------
        WhaleviewError
            If the name holds no time, or if neither it nor this clock has a zone.
        """
        stamp = self.stamp(path)
        name = PurePath(path).name
        if stamp is None:
            raise WhaleviewError(
                f"No time was found in the name {name}. Give a time pattern, such as %Y%m%d-%H%M%S."
            )
        zone = stamp.time.tzinfo or parse_zone(self.zone)
        require(zone, f"The name {name} gives no time zone. State one, such as UTC or UTC-5.")
        return stamp.time.replace(tzinfo=zone)


def read_name(name: str, pattern: str) -> tuple[datetime, str] | None:
    """Return the time and the series in a file's name, or None if it holds no time."""
    stem, _, extension = name.rpartition(".")
    stem = stem or name
    if found := find_stamp(stem, _formats(pattern)):
        return found
    time = hexadecimal_stamp(stem, extension)
    return (time, STAMP_MARK) if time else None


@lru_cache(maxsize=16)
def _formats(pattern: str) -> tuple[StampFormat, ...]:
    """Return the formats to try: the user's pattern, and then every recorder's."""
    if not pattern:
        return RECORDER_FORMATS
    expression = re.escape(pattern)
    for code, digits in _DIGITS_OF_CODE.items():
        expression = expression.replace(f"%{code}", rf"\d{{{digits}}}")
    own = StampFormat(re.compile(rf"(?<!\d)(?P<time>{expression})(?!\d)"), pattern)
    return (own, *RECORDER_FORMATS)


def parse_zone(text: str) -> tzinfo | None:
    """Parse a zone such as `UTC`, `UTC-5`, `EST` or `America/Halifax`. Empty text gives None."""
    name = text.strip()
    if not name:
        return None
    fixed = name.upper().replace(" ", "").replace("\u2212", "-")
    if fixed.startswith(("+", "-")):
        fixed = "UTC" + fixed
    try:
        return named_zone(fixed) or ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise WhaleviewError(
            f"'{text}' is not a time zone. Try UTC, UTC-5 or America/New_York."
        ) from error
