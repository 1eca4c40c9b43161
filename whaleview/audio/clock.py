"""When a recording began, from its file's name."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from zoneinfo import ZoneInfo

from whaleview.base.errors import WhaleviewError, require

_ZONE_HOURS = {"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "AST": -4, "ADT": -3}
_ZONE = re.compile(r"(?:^|_)(UTC|GMT|EST|EDT|AST|ADT)(?:([mp+-])(\d{1,2})(?::?(\d\d))?)?(?=_|$)")
_FIELDS = {"Y": 4, "y": 2, "m": 2, "d": 2, "j": 3, "H": 2, "M": 2, "S": 2}
_STAMPS = (
    # MARU, AMAR, PAMGuard and AudioMoth
    (r"(?<!\d)(\d{8})[_T](\d{6})(?:[._](\d{3})(?!\d))?(Z?)(?!\d)", "%Y%m%d%H%M%S"),
    # SoundTrap
    (r"(?<=\d\.)(\d{6})(\d{6})()()(?!\d)", "%y%m%d%H%M%S"),
    (r"(?<!\d)(\d{4}-\d\d-\d\d)[_T](\d\d-\d\d-\d\d)()(Z?)(?!\d)", "%Y-%m-%d%H-%M-%S"),
)


@dataclass(frozen=True)
class Stamp:
    time: datetime  # with a zone only if the name gives one
    recorder: str  # the rest of the path, which files from one recorder share


@dataclass(frozen=True)
class Clock:
    """What the user has said about file names: a `strptime` pattern and a zone, both optional."""

    pattern: str = ""
    zone: str = ""

    def __post_init__(self) -> None:
        codes = re.findall("%(.?)", self.pattern)
        require(
            set(codes) <= set(_FIELDS)
            and len(set(codes)) == len(codes)
            and bool(codes) == bool(self.pattern),
            f"A time pattern uses each of {' '.join('%' + code for code in _FIELDS)} at most once.",
        )
        parse_zone(self.zone)

    def stamp(self, path: str) -> Stamp | None:
        stem, folder = PurePath(path).stem, str(PurePath(path).parent)
        for expression, layout in self._layouts():
            if found := re.search(expression, stem):
                day, time, milliseconds, zulu = found.groups()
                try:
                    moment = datetime.strptime(day + time, layout)
                except ValueError:
                    continue
                moment += timedelta(milliseconds=int(milliseconds or 0))
                zone = UTC if zulu else _named_zone(stem)
                rest = stem[: found.start()] + stem[found.end() :]
                return Stamp(moment.replace(tzinfo=zone), f"{folder}/{rest}")
        return None

    def start(self, path: str) -> datetime:
        """With a zone, which is never the computer's."""
        stamp, name = self.stamp(path), PurePath(path).name
        if stamp is None:
            raise WhaleviewError(
                f"No time was found in the name {name}. Give a time pattern, such as %Y%m%d-%H%M%S."
            )
        zone = stamp.time.tzinfo or parse_zone(self.zone)
        require(zone, f"The name {name} gives no time zone. State one, such as UTC or UTC-5.")
        return stamp.time.replace(tzinfo=zone)

    def _layouts(self) -> tuple[tuple[str, str], ...]:
        if not self.pattern:
            return _STAMPS
        digits = re.sub("%(.)", lambda code: rf"\d{{{_FIELDS[code[1]]}}}", re.escape(self.pattern))
        return ((rf"(?<!\d)({digits})()()()(?!\d)", self.pattern),)


def parse_zone(text: str) -> tzinfo | None:
    """`UTC`, `UTC-5`, `EST` or `America/Halifax`."""
    if not text.strip():
        return None
    try:
        return _named_zone(text.strip().upper()) or ZoneInfo(text.strip())
    except (KeyError, ValueError, OSError) as error:
        raise WhaleviewError(
            f"'{text}' is not a time zone. Try UTC, UTC-5 or America/New_York."
        ) from error


def _named_zone(text: str) -> tzinfo | None:
    if not (found := _ZONE.search(text)):
        return None
    name, sign, hours, minutes = found.groups()
    shift = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    offset = timedelta(hours=_ZONE_HOURS[name]) + (-shift if sign in ("m", "-") else shift)
    return timezone(offset) if abs(offset) < timedelta(hours=24) else None
