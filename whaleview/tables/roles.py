"""The roles that a table's columns can have, their units, and how a user states them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from whaleview.audio.clock import parse_zone
from whaleview.base.errors import WhaleviewError, require


class Role(StrEnum):
    """What a column says about each row."""

    FILE = "file"
    START = "start"
    END = "end"
    DURATION = "duration"
    DATETIME = "datetime"
    END_DATETIME = "end_datetime"
    LOW_HZ = "low_hz"
    HIGH_HZ = "high_hz"
    CHANNEL = "channel"
    CLASS = "class"
    LABEL = "label"
    SCORE = "score"
    DEPLOYMENT = "deployment"  # says which site a date-time is at
    FILE_OFFSET = "file_offset"  # the start within its file, where `start` counts through several
    SELECTION = "selection"  # lines that share it, and their times, are views of one box


class Unit(StrEnum):
    """How to read a column. A date-time's unit may also name a time zone."""

    SECONDS = "s"
    MILLISECONDS = "ms"
    MINUTES = "min"
    SAMPLES = "samples"
    SEQUENCE = "sequence"  # seconds through the files, laid end to end
    TIME_OF_DAY = "time-of-day"  # by the clock, on its file's date
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
    HERTZ = "hz"
    KILOHERTZ = "khz"
    FROM_1 = "from-1"
    FROM_0 = "from-0"
    BITMAP = "bitmap"
    HIGHER = "higher"  # is better
    LOWER = "lower"
    YES_NO = "yes-no"  # 1 is yes, 0 is no and 2 is possible
    CODES = "codes"  # numbers stand for a lab's own classes


_LENGTHS = (Unit.SECONDS, Unit.MILLISECONDS, Unit.MINUTES, Unit.SAMPLES)
_DATE_ORDERS = (Unit.DAY_FIRST, Unit.MONTH_FIRST)
UNITS: Mapping[Role, Sequence[Unit]] = {
    Role.START: (*_LENGTHS, Unit.SEQUENCE, Unit.TIME_OF_DAY),
    Role.END: _LENGTHS,
    Role.DURATION: _LENGTHS,
    Role.DATETIME: _DATE_ORDERS,
    Role.END_DATETIME: _DATE_ORDERS,
    Role.LOW_HZ: (Unit.HERTZ, Unit.KILOHERTZ),
    Role.HIGH_HZ: (Unit.HERTZ, Unit.KILOHERTZ),
    Role.CHANNEL: (Unit.FROM_1, Unit.FROM_0, Unit.BITMAP),
    Role.SCORE: (Unit.HIGHER, Unit.LOWER),
    Role.LABEL: (Unit.YES_NO, Unit.CODES),
}
DATETIME_ROLES = (Role.DATETIME, Role.END_DATETIME)
# A date and a time of day, a species and a call type, or a folder and a name share one role.
PAIRED_ROLES = (*DATETIME_ROLES, Role.CLASS, Role.FILE)

# Each key is "ROLE" or "ROLE:UNIT", and each value is one header, two, or "" for no column.
ColumnMapping: TypeAlias = Mapping[str, str | Sequence[str]]


@dataclass(frozen=True)
class ColumnRole:
    """The role of one column, or of two that are read together. With none, no column has it."""

    role: Role
    headers: tuple[str, ...]
    unit: Unit | None = None  # None if it is to be found from the header and the cells
    zone: str = ""  # of date-times that carry none

    @property
    def key(self) -> str:
        """The role and the unit, as a `ColumnMapping` has them."""
        return ":".join(filter(None, (self.role, self.unit, self.zone)))

    def option(self) -> str:
        """Return the options that state this on the command line."""
        values = [f"{self.key}={header}" for header in self.headers or ("",)]
        return " ".join(f'--column "{one}"' if " " in one else f"--column {one}" for one in values)


def parse_columns(pairs: Iterable[str]) -> dict[str, list[str]]:
    """Convert the command line's `ROLE=HEADER` pairs to a mapping."""
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        key, equals, header = pair.partition("=")
        require(equals, f"'{pair}' should read ROLE=HEADER, as in start=onset.")
        columns.setdefault(key, []).append(header)
    column_roles(columns)  # so that a slip is found before any work
    return columns


def column_roles(columns: ColumnMapping) -> dict[Role, ColumnRole]:
    """Check what a user has stated, and return it by role."""
    roles: dict[Role, ColumnRole] = {}
    for key, given in columns.items():
        headers = tuple(filter(None, map(str.strip, [given] if isinstance(given, str) else given)))
        stated = _parse_key(key, headers)
        most = 2 if stated.role in PAIRED_ROLES else 1
        require(
            stated.role not in roles and len(headers) <= most,
            f"Too many columns were given the role {stated.role}.",
        )
        roles[stated.role] = stated
    return roles


def _parse_key(key: str, headers: tuple[str, ...]) -> ColumnRole:
    name, _, rest = key.strip().partition(":")
    try:
        role = Role(name.lower())
    except ValueError:
        raise WhaleviewError(f"'{name}' is not a role. Choose from: {', '.join(Role)}.") from None
    units = UNITS.get(role, ())
    first, _, after_unit = rest.partition(":")
    unit = Unit(first.lower()) if first.lower() in units else None
    zone = after_unit if unit else rest
    if role in DATETIME_ROLES or unit is Unit.TIME_OF_DAY:
        parse_zone(zone)
    elif zone:
        choices = f"Choose from: {', '.join(units)}." if units else "It has none."
        raise WhaleviewError(f"'{rest}' is not a unit of {role}. {choices}")
    return ColumnRole(role, headers, unit, zone)
