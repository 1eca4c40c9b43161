"""How the user has said that tables are to be read, and remembering that for the same header."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import msgspec
import xxhash

from whaleview.base.errors import WhaleviewError
from whaleview.base.files import settings_folder
from whaleview.base.writing import write_whole
from whaleview.tables.datetimes import is_clock
from whaleview.tables.layout import ENDS, STARTS, find_layout
from whaleview.tables.roles import (
    DATETIME_ROLES,
    PAIRED_ROLES,
    ColumnRole,
    Role,
    Unit,
    column_roles,
)
from whaleview.tables.table import Table

# The header of each table in a file.
FileHeaders: TypeAlias = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class TableChoices:
    """What is not stated here is left to the reader of tables."""

    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a `ColumnMapping`
    mapping: Mapping[str, int | str] = field(default_factory=dict)
    class_name: str = ""  # that the yes and no in `mapping` are about
    unexplained: tuple[str, ...] = ()  # texts that the user has seen, and left unlabelled
    detector: str = ""
    # These two are about the audio, and so are never remembered.
    searched: bool = False
    names_zone: str = ""

    @property
    def stated(self) -> dict[Role, ColumnRole]:
        return column_roles(self.columns)

    def applied_to(self, table: Table) -> Table:
        """Return a table with these roles, without reading its file again."""
        return replace(table, layout=find_layout(table.sheet, self.stated, table.layout.program))

    def limited_to(self, tables: Sequence[Table]) -> "TableChoices":
        """Leave out the roles that were stated for other tables' columns."""
        columns = {
            key: headers
            for key, headers in self.columns.items()
            if any(None not in map(table.sheet.position, headers) for table in tables)
        }
        return replace(self, columns=columns)

    def with_role(
        self, table: Table, header: str, role: Role | None, unit: Unit | None
    ) -> "TableChoices":
        """Give a column a role, or none. The others keep theirs, unless they had this one."""
        shown = table.layout.roles
        wanted = {}
        for one in shown.values():
            is_rival = any({role, one.role} <= set(group) for group in (STARTS, ENDS))
            headers = tuple(name for name in one.headers if name != header)
            if headers and not (is_rival and one.role is not role):
                wanted[one.role] = replace(self._as_stated(one), headers=headers)
        if role:
            headers = _paired(table, header, role, wanted)
            zone = self._as_stated(shown[role]).zone if role in shown else ""
            wanted[role] = ColumnRole(role, headers, unit, zone)
        choices = self._stating(wanted[role]) if role else self
        # A column or a role that has been set free would be given another by the reader.
        for _ in Role:
            found = choices.applied_to(table).layout
            for each in Role:
                column = wanted.get(each, ColumnRole(each, ()))
                if tuple(found.headers(each)) != column.headers:
                    choices = choices._stating(column)
        return choices

    def with_zone(self, table: Table, zone: str) -> "TableChoices":
        """State the zone of a table's date-times."""
        column = table.layout.roles.get(Role.DATETIME) or table.readings[0].column
        dated = replace(self._as_stated(column), role=Role.DATETIME, zone=zone)
        return self._stating(dated)

    def with_unit(self, table: Table, role: Role, unit: Unit) -> "TableChoices":
        return self._stating(replace(self._as_stated(table.layout.roles[role]), unit=unit))

    def _as_stated(self, column: ColumnRole) -> ColumnRole:
        """A unit that was only found is not stated, since that can change how times are counted."""
        stated = self.stated.get(column.role)
        if stated and stated.headers:
            return replace(stated, headers=column.headers)
        return ColumnRole(column.role, column.headers)

    def _stating(self, column: ColumnRole) -> "TableChoices":
        # Of two statements about one column, the reader takes the first.
        others = [one for one in self.stated.values() if one.role is not column.role]
        ordered = sorted([column, *others], key=lambda one: not one.headers)
        return replace(self, columns={one.key: one.headers for one in ordered})


def remembered_choices(headers: FileHeaders) -> TableChoices | None:
    with suppress(OSError, msgspec.DecodeError, WhaleviewError):
        choices = msgspec.json.decode(_path(headers).read_bytes(), type=TableChoices)
        column_roles(choices.columns)
        return replace(choices, searched=False, names_zone="")
    return None


def remember_choices(headers: FileHeaders, choices: TableChoices | None) -> None:
    """With None, forget them. If that fails, the next table is only asked about again."""
    path = _path(headers)
    with suppress(OSError, WhaleviewError):
        if choices is None:
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, msgspec.json.encode(replace(choices, searched=False, names_zone="")))


def _path(headers: FileHeaders) -> Path:
    name = xxhash.xxh3_128_hexdigest(ascii(headers).encode())
    return settings_folder() / "tables" / f"{name}.json"


def _paired(
    table: Table, header: str, role: Role, others: Mapping[Role, ColumnRole]
) -> tuple[str, ...]:
    """Return the columns that have a role once this one is given it."""

    def holds_clocks(name: str) -> bool:
        return any(map(is_clock, table.sheet.sample(table.sheet.header.index(name))))

    partners = others[role].headers if role in PAIRED_ROLES and role in others else ()
    if role in DATETIME_ROLES:
        if role is Role.END_DATETIME and holds_clocks(header) and Role.DATETIME in others:
            partners += others[Role.DATETIME].headers  # an end may have the start's date
        partners = tuple(one for one in partners if holds_clocks(one) != holds_clocks(header))
        return tuple(sorted([*partners[:1], header], key=holds_clocks))
    return tuple(sorted([*partners[:1], header], key=table.sheet.header.index))
