"""A table whose columns have their roles, and the values that they give each row."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.tables.cells import numbers, unclear_number
from whaleview.tables.layout import ENDS, STARTS, ColumnLayout
from whaleview.tables.roles import ColumnRole, Role, Unit
from whaleview.tables.sheet import Sheet, factorize
from whaleview.tables.time_columns import TimeKind, time_kind
from whaleview.tables.times import RowTimes, read_times

NO_CHANNEL = -1
MAX_CHANNEL_NUMBER = 2**15 - 1
BAND = (Role.LOW_HZ, Role.HIGH_HZ)


@dataclass(frozen=True, eq=False)
class BadRows:
    """Rows that cannot be used, for one reason."""

    rows: Mask
    why: str  # follows "because"
    headers: Sequence[str] = ()  # of the cells that show it


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """One table of labels, boxes or detections. Each array has a value for every row."""

    path: Path
    part_name: str  # its sheet, or its name in a database, if the file has several tables
    sheet: Sheet
    layout: ColumnLayout
    title_lines: Sequence[str] = ()
    is_blank: bool = False  # its file holds nothing at all, as after an export that failed
    _parsed: dict[Role, Floats] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.sheet)

    @property
    def title(self) -> str:
        return f"{self.path} ({self.part_name})" if self.part_name else str(self.path)

    @cached_property
    def readings(self) -> list[RowTimes]:
        """The ways to read the times: none for whole files, and two where the cells allow both."""
        return read_times(self.sheet, self.layout, self.title_lines)

    @cached_property
    def files(self) -> tuple[list[str], Ints]:
        """The distinct names of files, and each row's index among them. A row with none has ""."""
        headers = self.layout.headers(Role.FILE)
        if not headers:
            return [""], np.zeros(len(self), int)
        names = self.sheet[headers[-1]]
        for header in headers[:-1]:
            has_both = (self.sheet[header] != "") & (names != "")
            names = np.where(has_both, self.sheet[header] + "/" + names, names)
        return factorize(names)

    @cached_property
    def channels(self) -> Ints:
        """Counted from 0, or `NO_CHANNEL` where the table states none, or several."""
        return np.where(self._channel_values >= 0, self._channel_values, NO_CHANNEL).astype(int)

    @cached_property
    def scores(self) -> Floats:
        return self._numbers(Role.SCORE)

    def band_hz(self, role: Role) -> Floats:
        """Return the low or the high frequencies, with NaN where there is none."""
        values = self._numbers(role)
        if self.layout.unit(role) is Unit.KILOHERTZ:
            values = (1000 * values).round(6)
        return np.where(values >= 0, values, np.nan)  # Audacity writes -1 for none

    def bad_rows(self, times: RowTimes | None) -> Iterator[BadRows]:
        """Yield the rows whose own cells are wrong, by this reading of the times."""
        layout = self.layout
        if times is None:
            why = "of more cells than the header has. Put text that has a comma in quotes"
            yield BadRows(self.sheet.is_too_wide, why)
            return
        kind = "date-time" if times.is_dated else "span in seconds"
        yield BadRows(times.is_bad, f"the times are no {kind}", layout.headers(*STARTS, *ENDS))
        first = 0 if self._counts_channels_from_0 else 1
        why = f"the channel is no number that counts from {first}"
        yield BadRows(np.isinf(self._channel_values), why, layout.headers(Role.CHANNEL))
        for role in BAND:
            for header in layout.headers(role):
                texts = self.sheet[header]
                rows = np.flatnonzero(np.isnan(self._numbers(role)) & (texts != ""))
                is_bad = np.zeros(len(self), bool)
                # A cell with no digits, or a spreadsheet's error, only has no frequency.
                is_bad[rows] = [
                    any(map(str.isdigit, text)) and not text.startswith("#")
                    for text in texts[rows].tolist()
                ]
                yield BadRows(is_bad, "the frequency is no number", [header])

    @cached_property
    def problem(self) -> str:
        """Why the table cannot be read as it is, with the option that settles it, or nothing."""
        return next(self._problems(), "")

    def _problems(self) -> Iterator[str]:
        layout = self.layout
        sheet = self.sheet
        if not layout.has_times:
            if Role.FILE not in layout.roles or len(layout.roles) < 2:
                yield (
                    "cannot tell which columns hold the file, the times and the label. Name them,"
                    " as in --column file=HEADER --column start=HEADER. Its columns are:"
                    f" {', '.join(sheet.header[:30])}"
                )
            elif header := self._possible_times():
                yield (
                    f"its rows would label whole files, but '{header}' may hold their times. If so,"
                    f" give {ColumnRole(Role.START, (header,)).option()}, and if not,"
                    f" {ColumnRole(Role.START, ()).option()}"
                )
        for header in layout.headers(Role.LABEL) if Role.LABEL not in layout.stated else ():
            key = sheet.key_of(header)
            for other, other_key in zip(sheet.header, sheet.keys, strict=True):
                if other_key == key and np.any(differ := sheet[other] != sheet[header]):
                    yield (
                        f"line {sheet.lines[differ][0]}: the columns named '{header}' disagree."
                        f" Choose one, as in {ColumnRole(Role.LABEL, (other,)).option()}"
                    )
        numeric = layout.headers(Role.START, Role.END, Role.DURATION, *BAND)
        if unclear := unclear_number([sheet[header] for header in numeric]):
            row, text = unclear
            yield (
                f"line {sheet.lines[row]}: '{text}' may or may not have a thousands separator. Save"
                " the table without them"
            )

    def _possible_times(self) -> str:
        """Return a column of times, perhaps, that has no header or differs within a file."""
        if self.layout.stated.intersection(STARTS):
            return ""
        sheet = self.sheet
        names, name_of_row = self.files
        used = self.layout.headers(*Role)
        for position, header in enumerate(sheet.header):
            kind = TimeKind.OTHER if header in used else time_kind(sheet, position)
            if kind in (TimeKind.OTHER, TimeKind.DATE) or not len(sheet):
                continue
            cells = sheet.columns[position]
            values = numbers(cells) if kind is TimeKind.NUMBER else factorize(cells)[1] + 0.5
            is_count = np.all(np.diff(values) == 1) and values[0] in (0, 1)
            first_values = np.empty(len(names))
            first_values[name_of_row[::-1]] = values[::-1]
            differs = np.any(np.abs(values - first_values[name_of_row]) > 0)
            if not is_count and (differs or (position in sheet.unnamed and position > 0)):
                return header
        return ""

    def _numbers(self, role: Role) -> Floats:
        if role not in self.layout.roles:
            return np.full(len(self), np.nan)
        if role not in self._parsed:
            self._parsed[role] = numbers(self.sheet[self.layout.headers(role)[0]])
        return self._parsed[role]

    @cached_property
    def _counts_channels_from_0(self) -> bool:
        unit = self.layout.unit(Role.CHANNEL)
        return unit is Unit.FROM_0 or (not unit and bool(np.any(self._numbers(Role.CHANNEL) == 0)))

    @cached_property
    def _channel_values(self) -> Floats:
        """Counted from 0. NaN stands for none or several, and minus infinity for a wrong cell."""
        values = self._numbers(Role.CHANNEL)
        if self.layout.unit(Role.CHANNEL) is Unit.BITMAP:
            bits = np.log2(np.where(values > 0, values, np.nan))
            return np.where(bits % 1 == 0, bits, np.nan)
        values = values - (0 if self._counts_channels_from_0 else 1)
        is_right = (values >= 0) & (values < MAX_CHANNEL_NUMBER) & (values % 1 == 0)
        for header in self.layout.headers(Role.CHANNEL):
            is_right |= self.sheet[header] == ""
            values = np.where(is_right, values, -math.inf)
        return values
