"""The ways in which recorders write a time, and its zone, in a file's name."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

_ZONE_HOURS = {"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "AST": -4, "ADT": -3}
# A zone's name, then perhaps an offset, whose sign file names often spell as m or p.
_ZONE = re.compile(r"(?:^|_)(UTC|GMT|EST|EDT|AST|ADT)(?:([mp+-])(\d{1,2})(?::?(\d\d))?)?(?=_|$)")

# A fraction of a second has three or six digits. A number with a letter after it is something else.
_FRACTION = r"(?:[._](?P<fraction>\d{3}|\d{6})(?![0-9A-Ya-z]))?"
# Clips cut for the Cornell challenge say how far into their recording they are, as in _517s6ms.
_SECONDS_INTO_FILE = r"(?:_(?P<seconds_in>\d{1,5})s\d{1,3}ms)?"
# Z, or an offset of the kind that a zone can have.
_OFFSET = r"(?P<offset>_?Z(?![A-Za-z])|[+-](?:0\d|1[0-4])(?:00|30|45)(?!\d))?"
_ENDING = rf"(?!\d){_SECONDS_INTO_FILE}{_FRACTION}{_OFFSET}"

# This stands for the time stamp in the name of a series of files, as in NOPP6_EST_*.
STAMP_MARK = "*"
# A second stamp that is at most this much later than the first is the time at which the file ends.
_LONGEST_FILE = timedelta(days=7)

# Early AudioMoths name a file by its Unix time in hexadecimal. These are the years 2016 to 2029.
_HEXADECIMAL_NAME = re.compile(r"(?:5[7-9A-F]|6[0-9A-F])[0-9A-F]{6}", re.IGNORECASE)
HEXADECIMAL_LENGTH = 8


@dataclass(frozen=True)
class StampFormat:
    """A regular expression with the group `time`, and the `strptime` format of that group."""

    expression: re.Pattern[str]
    time_format: str = ""  # empty if the digits run from the year down to the second


def _recorder_format(time_expression: str) -> StampFormat:
    return StampFormat(re.compile(rf"(?<!\d)(?P<time>{time_expression}){_ENDING}", re.ASCII))


# They are tried in this order, so that a full year is preferred to a short one.
RECORDER_FORMATS = (
    # MARU, AMAR, PAMGuard, AudioMoth and Song Meter
    _recorder_format(r"(?:19|20)\d{6}[-_T$]?\d{6}"),
    # ISO 8601 and OSEkit, with hyphens or underscores for the colons that a name cannot hold
    _recorder_format(r"(?:19|20)\d\d(?:[-_]\d\d){2}[-_T ]\d\d(?:[-_]\d\d){2}"),
    # SoundTrap
    _recorder_format(r"(?<=\.)\d{12}"),
    # HARP, WISPR and gliders
    _recorder_format(r"\d{6}[-_]\d{6}"),
)
# The fewest digits that any of those formats has.
FEWEST_STAMP_DIGITS = 12


def find_stamp(stem: str, formats: tuple[StampFormat, ...]) -> tuple[datetime, str] | None:
    """Return the time in a name, with its zone if the name gives one, and the name's series.

    The series is the name with `STAMP_MARK` in the place of its stamp.
    """
    for stamp_format in formats:
        if first := _first_stamp(stem, stamp_format, 0):
            time, found = first
            end = found.end()
            second = _first_stamp(stem, stamp_format, end)
            after = stem[end:]
            if second and time < second[0] <= time + _LONGEST_FILE:
                after = stem[end : second[1].start()] + STAMP_MARK + stem[second[1].end() :]
            series = stem[: found.start()] + STAMP_MARK + after
            zone = _offset_zone(found.groupdict().get("offset")) or named_zone(series)
            return time.replace(tzinfo=zone), series
    return None


def without_zone(series: str) -> str:
    """Return the name of a series without any zone that it states."""
    return _ZONE.sub("", series)


def _first_stamp(
    stem: str, stamp_format: StampFormat, position: int
) -> tuple[datetime, re.Match[str]] | None:
    while found := stamp_format.expression.search(stem, position):
        time = _parse_time(found, stamp_format)
        if time is not None:
            return time, found
        # A serial number can look like a date, and the real one may overlap this match.
        position = found.start() + 1
    return None


def hexadecimal_stamp(stem: str, extension: str) -> datetime | None:
    """Return the time that an early AudioMoth's name stands for, if this is one."""
    # The Watkins library's cuts, such as 6104700D.wav, begin with the five digits of their tape.
    # Taken for times, they would overlap, and different calls would seem to be one.
    may_be_cut = stem[:5].isdigit() and extension != "WAV"
    if _HEXADECIMAL_NAME.fullmatch(stem) and not may_be_cut:
        return datetime.fromtimestamp(int(stem, 16), UTC)
    return None


@lru_cache(maxsize=256)
def named_zone(text: str) -> tzinfo | None:
    """Find a fixed zone, such as `EST` or `UTCm5`, among the underscore-separated parts of text."""
    found = _ZONE.search(text)
    if found is None:
        return None
    name, sign, hours, minutes = found.groups()
    shift = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    if sign in ("m", "-"):
        shift = -shift
    offset = timedelta(hours=_ZONE_HOURS[name]) + shift
    return timezone(offset) if abs(offset) < timedelta(hours=24) else None


def _parse_time(found: re.Match[str], stamp_format: StampFormat) -> datetime | None:
    try:
        if stamp_format.time_format:
            return datetime.strptime(found["time"], stamp_format.time_format)
        # This is many times as quick as `strptime`, which matters for a year of files.
        digits = found["time"].encode().translate(None, b"-_T$ ").decode()
        if len(digits) == FEWEST_STAMP_DIGITS:
            digits = ("19" if digits >= "69" else "20") + digits
        time = datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}")
    except ValueError:
        return None
    seconds_in, fraction = found.group("seconds_in", "fraction")
    if seconds_in or fraction:
        time += timedelta(seconds=int(seconds_in or 0) + float(f"0.{fraction or 0}"))
    return time


@lru_cache(maxsize=256)
def _offset_zone(offset: str | None) -> tzinfo | None:
    return datetime.strptime(offset.lstrip("_"), "%z").tzinfo if offset else None
