"""Reading the time at which a recording began from its file's name."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from zoneinfo import ZoneInfo

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import StrPath

_ZONE_HOURS = {"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "AST": -4, "ADT": -3}
# A zone's name, then perhaps an offset, whose sign file names often spell as m or p.
_ZONE = re.compile(r"(?:^|_)(UTC|GMT|EST|EDT|AST|ADT)(?:([mp+-])(\d{1,2})(?::?(\d\d))?)?(?=_|$)")
_DIGITS_OF_CODE = {"Y": 4, "y": 2, "m": 2, "d": 2, "j": 3, "H": 2, "M": 2, "S": 2}
# Each regular expression has four groups: the date, the time, milliseconds, and a Z for UTC. The
# `strptime` format beside it reads the first two, joined.
_RECORDER_FORMATS = (
    # MARU, AMAR, PAMGuard and AudioMoth
    (r"(?<!\d)(\d{8})[_T](\d{6})(?:[._](\d{3})(?!\d))?(Z?)(?!\d)", "%Y%m%d%H%M%S"),
    # SoundTrap
    (r"(?<=\d\.)(\d{6})(\d{6})()()(?!\d)", "%y%m%d%H%M%S"),
    # ISO 8601, with hyphens in place of the colons that a file name cannot hold
    (r"(?<!\d)(\d{4}-\d\d-\d\d)[_T](\d\d-\d\d-\d\d)()(Z?)(?!\d)", "%Y-%m-%d%H-%M-%S"),
)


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
        By default, the names of MARU, AMAR, PAMGuard, AudioMoth and SoundTrap are recognised.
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
        stem = file.stem
        for expression, time_format in self._formats():
            found = re.search(expression, stem)
            if found is None:
                continue
            day, time, milliseconds, utc_mark = found.groups()
            try:
                moment = datetime.strptime(day + time, time_format)
            except ValueError:
                continue
            moment += timedelta(milliseconds=int(milliseconds or 0))
            zone = UTC if utc_mark else _named_zone(stem)
            rest = stem[: found.start()] + stem[found.end() :]
            return Stamp(moment.replace(tzinfo=zone), f"{file.parent}/{rest}")
        return None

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

    def _formats(self) -> tuple[tuple[str, str], ...]:
        """Return the formats to try, in the form of `_RECORDER_FORMATS`."""
        if not self.pattern:
            return _RECORDER_FORMATS
        expression = re.escape(self.pattern)
        for code, digits in _DIGITS_OF_CODE.items():
            expression = expression.replace(f"%{code}", rf"\d{{{digits}}}")
        return ((rf"(?<!\d)({expression})()()()(?!\d)", self.pattern),)


def parse_zone(text: str) -> tzinfo | None:
    """Parse a zone such as `UTC`, `UTC-5`, `EST` or `America/Halifax`. Empty text gives None."""
    name = text.strip()
    if not name:
        return None
    try:
        return _named_zone(name.upper()) or ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise WhaleviewError(
            f"'{text}' is not a time zone. Try UTC, UTC-5 or America/New_York."
        ) from error


def _named_zone(text: str) -> tzinfo | None:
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
