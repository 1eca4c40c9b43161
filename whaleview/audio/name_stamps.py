"""The ways in which recorders write a time, and its zone, in a file's name."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo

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

# Early AudioMoths name a file by its Unix time in hexadecimal. These are the years 2016 to 2029.
_HEXADECIMAL_NAME = re.compile(r"(?:5[7-9A-F]|6[0-9A-F])[0-9A-F]{6}", re.IGNORECASE)


@dataclass(frozen=True)
class StampFormat:
    """A regular expression with the group `time`, and the `strptime` format of that group."""

    expression: re.Pattern[str]
    time_format: str
    ignores_separators: bool = False  # `time_format` is then for the digits alone


def _recorder_format(time_expression: str, time_format: str) -> StampFormat:
    expression = re.compile(rf"(?<!\d)(?P<time>{time_expression}){_ENDING}")
    return StampFormat(expression, time_format, ignores_separators=True)


# They are tried in this order, so that a full year is preferred to a short one.
RECORDER_FORMATS = (
    # MARU, AMAR, PAMGuard, AudioMoth and Song Meter
    _recorder_format(r"(?:19|20)\d{6}[-_T$]?\d{6}", "%Y%m%d%H%M%S"),
    # ISO 8601 and OSEkit, with hyphens or underscores for the colons that a name cannot hold
    _recorder_format(r"(?:19|20)\d\d(?:[-_]\d\d){2}[-_T ]\d\d(?:[-_]\d\d){2}", "%Y%m%d%H%M%S"),
    # SoundTrap
    _recorder_format(r"(?<=\.)\d{12}", "%y%m%d%H%M%S"),
    # HARP, WISPR and gliders
    _recorder_format(r"\d{6}[-_]\d{6}", "%y%m%d%H%M%S"),
)


def find_stamp(stem: str, formats: tuple[StampFormat, ...]) -> tuple[datetime, str] | None:
    """Return the time in a name, with its zone if the name gives one, and the rest of the name."""
    for stamp_format in formats:
        position = 0
        while found := stamp_format.expression.search(stem, position):
            time = _parse_time(found, stamp_format)
            if time is not None:
                zone = _offset_zone(found.groupdict().get("offset")) or named_zone(stem)
                return time.replace(tzinfo=zone), stem[: found.start()] + stem[found.end() :]
            # A serial number can look like a date, and the real one may overlap this match.
            position = found.start() + 1
    return None


def hexadecimal_stamp(stem: str) -> datetime | None:
    """Return the time that an early AudioMoth's name stands for, if this is one."""
    if _HEXADECIMAL_NAME.fullmatch(stem):
        return datetime.fromtimestamp(int(stem, 16), UTC)
    return None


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
    parts = found.groupdict()
    text = re.sub(r"\D", "", parts["time"]) if stamp_format.ignores_separators else parts["time"]
    try:
        time = datetime.strptime(text, stamp_format.time_format)
    except ValueError:
        return None
    fraction_s = float(f"0.{parts.get('fraction') or 0}")
    return time + timedelta(seconds=int(parts.get("seconds_in") or 0) + fraction_s)


def _offset_zone(offset: str | None) -> tzinfo | None:
    return datetime.strptime(offset.lstrip("_"), "%z").tzinfo if offset else None
