"""Give each column of a table its role and unit.

The user's word comes first, then what is known of the table's program, and then the headers and
the cells.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from whaleview.audio.clock import parse_zone
from whaleview.audio.finding import is_audio
from whaleview.base.errors import WhaleviewError
from whaleview.tables import headers
from whaleview.tables.datetimes import ZONES, is_clock, is_datetime
from whaleview.tables.label_columns import (
    class_columns,
    has_fractions,
    has_label_words,
    label_column,
    looks_like_codes,
    looks_like_labels,
    name_and_label,
)
from whaleview.tables.programs import Program
from whaleview.tables.roles import DATETIME_ROLES, ColumnRole, Role, Unit, column_roles
from whaleview.tables.sheet import Sheet, are_numbers, factorize
from whaleview.tables.time_columns import TimeColumns, TimeKind, time_kind

STARTS = (Role.START, Role.DATETIME)
ENDS = (Role.END, Role.END_DATETIME, Role.DURATION)
_NO_TIMES = (TimeKind.DATE, TimeKind.OTHER)
_AS_DATETIME = {Role.START: Role.DATETIME, Role.END: Role.END_DATETIME}


@dataclass(frozen=True)
class UnusedColumn:
    """A column that looks as if it had a role, and was given none."""

    likely: ColumnRole
    is_usable: bool  # its cells could serve in that role, as a date alone cannot
    matters: bool  # the table may have been misread without it


@dataclass(frozen=True)
class ColumnLayout:
    """The roles of one table's columns."""

    roles: Mapping[Role, ColumnRole]  # only those that some column has
    stated: frozenset[Role]  # by the user, perhaps as "no column"
    stated_units: frozenset[Role]  # those of them whose unit was stated too
    program: Program
    unused: Sequence[UnusedColumn]

    @property
    def has_times(self) -> bool:
        """Whether each row is a span of a recording, and not a whole file."""
        return any(role in self.roles for role in STARTS)

    def headers(self, *roles: Role) -> list[str]:
        """Return the headers of the columns that have any of these roles."""
        return [one for role in roles if role in self.roles for one in self.roles[role].headers]

    def unit(self, role: Role) -> Unit | None:
        return self.roles[role].unit if role in self.roles else None


def find_layout(sheet: Sheet, stated: Mapping[Role, ColumnRole], program: Program) -> ColumnLayout:
    """Decide each column's role. A stated role whose header the sheet lacks is passed over."""
    finder = _RoleFinder(sheet, program)
    for one in stated.values():
        finder.take(finder.as_cells_are(one))
    stated_roles = frozenset(finder.roles)
    stated_units = frozenset(role for role, one in finder.roles.items() if one.unit)
    for known in column_roles(program.columns).values():
        finder.take(known)
    if not program.is_complete:
        finder.infer()
    roles = {role: finder.with_unit(one) for role, one in finder.roles.items() if one.headers}
    unused = [] if program.is_complete else list(finder.unused())
    return ColumnLayout(roles, stated_roles, stated_units, program, unused)


class _RoleFinder:
    def __init__(self, sheet: Sheet, program: Program) -> None:
        self.roles: dict[Role, ColumnRole] = {}  # one with no headers is known to have no column
        self._sheet = sheet
        self._program = program
        self._free = list(range(len(sheet.header)))

    def as_cells_are(self, column: ColumnRole) -> ColumnRole:
        """Make a start or an end a date-time, if that is what its cells hold."""
        position = self._sheet.position(column.headers[0]) if column.headers else None
        if column.role not in _AS_DATETIME or position is None or column.unit:
            return column
        is_dated = time_kind(self._sheet, position) is TimeKind.DATETIME
        return replace(column, role=_AS_DATETIME[column.role]) if is_dated else column

    def take(self, wanted: ColumnRole) -> None:
        """Give a role its columns, unless the sheet lacks them or something else has been said."""
        positions = [self._sheet.position(header) for header in wanted.headers]
        found = [position for position in positions if position is not None]
        names = tuple(self._sheet.header[position] for position in found)
        earlier = self.roles.get(wanted.role)
        if earlier and earlier.headers == names:
            unit = earlier.unit or wanted.unit
            self.roles[wanted.role] = replace(earlier, unit=unit, zone=earlier.zone or wanted.zone)
            return
        is_rival = any(wanted.role in group and self._has(*group) for group in (STARTS, ENDS))
        # An end may share the start's column of dates, so only the last must be free.
        is_taken = any(name in one.headers for one in self.roles.values() for name in names[-1:])
        if len(found) == len(positions) and not (earlier or is_rival or is_taken):
            self.roles[wanted.role] = replace(wanted, headers=names)
            self._free = [position for position in self._free if position not in found]

    def infer(self) -> None:
        sheet = self._sheet
        files = self._file_columns(headers.FILE)[:1]
        is_file_blank = bool(files and len(sheet) and not sheet.sample(files[0]))
        if files and not is_file_blank:
            self._take_columns(Role.FILE, [*self._matching(headers.FOLDER)[:1], *files])
        self._infer_times(is_file_blank)
        has_times = self._has(*STARTS)
        if has_times:
            for role in (Role.LOW_HZ, Role.HIGH_HZ, Role.CHANNEL):
                self._assign(role, self._matching(headers.PLAIN_ROLES[role]))
            if self._has(Role.DATETIME):
                self._assign(Role.DEPLOYMENT, self._matching(headers.DEPLOYMENT))
        else:
            self._assign(Role.FILE, self._matching(headers.CLIP_ID))
            channels = self._matching(headers.PLAIN_ROLES[Role.CHANNEL])
            self._assign(Role.CHANNEL, [one for one in channels if are_numbers(sheet.sample(one))])
        if not self._program.is_detector or "label" in sheet.keys:
            self._assign(Role.LABEL, [label_column(sheet, self._free, has_times)])
        if classes := class_columns(sheet, self._free):
            self._take_columns(Role.CLASS, classes)
        scores = self._matching(headers.PLAIN_ROLES[Role.SCORE])
        scores += [one for one in self._matching(headers.LABEL) if has_fractions(sheet.sample(one))]
        self._assign(Role.SCORE, [one for one in scores if are_numbers(sheet.sample(one))])
        if not self._has(Role.LABEL, Role.CLASS, Role.SCORE):
            self._infer_from_cells(has_times)

    def with_unit(self, column: ColumnRole) -> ColumnRole:
        """Add the unit or the zone that a header states, unless the column has one."""
        sheet = self._sheet
        header = column.headers[-1]
        unit = column.unit or headers.unit_in(column.role, sheet.key_of(header))
        zone = column.zone or headers.zone_in(" ".join(column.headers))
        if column.role in DATETIME_ROLES:
            return replace(column, zone=zone or self._only_zone())
        position = sheet.header.index(header)
        is_by_clock = zone or re.search("local|clock|day", sheet.keys[position])
        is_open = column.role is Role.START and not column.unit
        if is_open and is_by_clock and time_kind(sheet, position) is TimeKind.CLOCK:
            return replace(column, unit=Unit.TIME_OF_DAY, zone=zone)
        return replace(column, unit=unit)

    def _only_zone(self) -> str:
        """Return the zone that a column gives every row, if it does."""
        for position in self._matching(headers.ZONE):
            zone, *others = factorize(self._sheet.columns[position])[0] or [""]
            with suppress(WhaleviewError):
                zone = ZONES.get(zone.upper(), zone)
                return zone if parse_zone(zone) and not others else ""
        return ""

    def unused(self) -> Iterable[UnusedColumn]:
        sheet = self._sheet
        has_file = self._has(Role.FILE)
        time_matters = not (has_file and self._has(*STARTS))
        starts = (*headers.START, *headers.OFFSET, *headers.ONE_TIME)
        labels = (*headers.LABEL, *headers.SPECIES, *headers.CALL_TYPE, *headers.OTHER_LABEL)
        likely = dict.fromkeys(self._matching(labels), (Role.LABEL, True))
        says_nothing = not self._has(Role.LABEL, Role.CLASS, Role.SCORE)
        for position in self._free:
            texts = sheet.sample(position)
            key = sheet.keys[position]
            has_codes = says_nothing and looks_like_codes(texts)
            if has_codes or looks_like_labels(key, texts, self._has(Role.LABEL)):
                likely[position] = (Role.LABEL, True)
            elif any(is_clock(text) or is_datetime(text) for text in texts[:1]):
                likely[position] = (Role.START, time_matters)
        likely |= {one: (Role.END, not self._has(*ENDS)) for one in self._matching(headers.END)}
        likely |= dict.fromkeys(self._matching(starts), (Role.START, time_matters))
        likely |= dict.fromkeys(self._file_columns(headers.FILE), (Role.FILE, not has_file))
        for position, (role, matters) in sorted(likely.items()):
            if sheet.sample(position) and sheet.keys[position] not in self._program.ignored.split():
                column = self.as_cells_are(ColumnRole(role, (sheet.header[position],)))
                is_usable = role not in _AS_DATETIME or time_kind(sheet, position) not in _NO_TIMES
                yield UnusedColumn(column, is_usable, matters and not self._is_refused(role))

    def _infer_from_cells(self, has_times: bool) -> None:
        """Find the label, and perhaps the name, under headers that say nothing."""
        sheet = self._sheet
        if has_times:
            worded = [one for one in self._free if has_label_words(sheet.sample(one))]
            is_plain = len(worded) == 1 and not self._matching(headers.OTHER_LABEL)
            self._assign(Role.LABEL, worded if is_plain else [])
            return
        names = self.roles[Role.FILE].headers[-1:] if self._has(Role.FILE) else ()
        if found := name_and_label(sheet, sheet.position(names[0]) if names else None):
            is_time = not names and has_fractions(sheet.sample(found[0]))
            self._assign(Role.START if is_time else Role.FILE, found[:1])
            self._assign(Role.LABEL, found[1:])

    def _infer_times(self, is_file_blank: bool) -> None:
        sheet = self._sheet
        has_file = self._has(Role.FILE)
        for role, positions in TimeColumns(sheet, self._free).start(has_file, is_file_blank):
            self._take_columns(role, positions)
            if self._has(*STARTS):
                break
        start = next((self.roles[role] for role in STARTS if self._has(role)), None)
        if start is None:
            return
        own = [sheet.header.index(name) for name in start.headers]
        for role, positions in TimeColumns(sheet, self._free).end(start.role, own):
            self._take_columns(role, positions)
        if start.role is Role.DATETIME and "file" in sheet.keys[own[0]]:  # when the file began
            self._assign(Role.FILE_OFFSET, TimeColumns(sheet, self._free).seconds())
        if sheet.keys[own[0]].startswith("begintime"):  # as Raven's do
            self._assign(Role.FILE_OFFSET, self._matching([re.compile("fileoffsets?")]))
            self._assign(Role.SELECTION, self._matching([re.compile("selection")]))

    def _file_columns(self, patterns: Sequence[re.Pattern[str]]) -> list[int]:
        """Return the columns that name files. Those with extensions come first."""
        sheet = self._sheet
        named = self._matching(patterns)
        others = [position for position in self._free if position not in named]
        with_audio = [one for one in named + others if any(map(is_audio, sheet.sample(one)[:20]))]
        by_filling = sorted(named, key=lambda position: not sheet.sample(position))
        return list(dict.fromkeys(with_audio + by_filling))

    def _matching(self, patterns: Sequence[re.Pattern[str]]) -> list[int]:
        return [one for one in headers.matching(patterns, self._sheet.keys) if one in self._free]

    def _assign(self, role: Role, candidates: Sequence[int | None]) -> None:
        if candidates and candidates[0] is not None:
            self._take_columns(role, [candidates[0]])

    def _take_columns(self, role: Role, positions: Sequence[int]) -> None:
        self.take(ColumnRole(role, tuple(self._sheet.header[one] for one in positions)))

    def _has(self, *roles: Role) -> bool:
        return any(role in self.roles and self.roles[role].headers for role in roles)

    def _is_refused(self, role: Role) -> bool:
        return role in self.roles and not self.roles[role].headers
