"""Read when each row of a table starts and ends."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Array, Floats, Mask
from whaleview.base.limits import MAX_TIME_S
from whaleview.tables import datetimes, headers
from whaleview.tables.cells import numbers
from whaleview.tables.layout import ENDS, ColumnLayout
from whaleview.tables.roles import ColumnRole, Role, Unit
from whaleview.tables.sheet import Sheet, factorize

SECONDS_IN = {Unit.MILLISECONDS: 0.001, Unit.MINUTES: 60.0}
# Raven rounds File Offset to 3 or 4 decimals.
OFFSET_ROUNDING_S = 0.001
# As days, this is a quarter of an hour. As seconds, it is shorter than any whale's call.
LONGEST_CALL_IN_DAYS = 0.01


@dataclass(frozen=True, eq=False)
class RowTimes:
    """One way to read a table's times. Each array has a value for every row."""

    column: ColumnRole  # stating this would choose this reading
    starts: Floats  # seconds or samples; for a date-time, seconds since 1970 by its own clock
    ends: Floats  # in the same way; NaN for a row with one time, or with a length
    lengths: Floats  # seconds or samples, where the table gives them in place of ends
    offsets_s: Floats  # of a date-time's clock from UTC; NaN if the cell gives none
    is_bad: Mask
    is_in_file: Mask  # the start is known not to count through a sequence of files
    in_samples: frozenset[Role] = frozenset()  # those that need their file's rate
    may_count_on: bool = False  # through a sequence of files
    may_be_time_of_day: bool = False

    @property
    def is_dated(self) -> bool:
        return self.column.role is Role.DATETIME


def read_times(sheet: Sheet, layout: ColumnLayout, title_lines: Sequence[str]) -> list[RowTimes]:
    """Return each reading that fits the cells. Only the audio can tell which is meant."""
    if Role.DATETIME in layout.roles:
        column = layout.roles[Role.DATETIME]
        texts = _joined(sheet, column.headers)
        orders = [column.unit] if column.unit else datetimes.possible_orders(texts)
        return [_as_dates(sheet, layout, replace(column, unit=one), title_lines) for one in orders]
    if Role.START not in layout.roles:
        return []
    in_seconds = _as_seconds(sheet, layout)
    good = ~in_seconds.is_bad
    are_days = np.isfinite(datetimes.from_day_numbers(in_seconds.starts[good]))
    are_short = ~(in_seconds.ends - in_seconds.starts > LONGEST_CALL_IN_DAYS)[good]
    if layout.unit(Role.START) or not (good.any() and are_days.all() and are_short.all()):
        return [in_seconds]
    as_days = ColumnRole(Role.DATETIME, layout.roles[Role.START].headers)
    return [_as_dates(sheet, layout, as_days, title_lines), in_seconds]


def _as_seconds(sheet: Sheet, layout: ColumnLayout) -> RowTimes:
    column = layout.roles[Role.START]
    starts, ends, lengths = (
        _seconds(sheet, layout, role) for role in (Role.START, Role.END, Role.DURATION)
    )
    is_bad = ~(starts >= 0) | _has_unread_end(sheet, layout, np.fmax(ends, lengths))
    # Only a unit that the user states can say that Raven's times count from each file's start.
    is_raven = sheet.key_of(column.headers[0]).startswith("begintime")
    counts_on = column.unit is Unit.SEQUENCE or (is_raven and Role.START not in layout.stated_units)
    is_in_file = np.full(len(sheet), Role.FILE in layout.roles and not counts_on)
    if Role.FILE_OFFSET in layout.roles and Role.FILE in layout.roles:
        (header,) = layout.headers(Role.FILE_OFFSET)
        offsets_s = numbers(sheet[header])
        has_offset = (sheet[header] != "") & (sheet[layout.headers(Role.FILE)[-1]] != "")
        is_bad |= has_offset & ~(offsets_s >= 0)
        is_moved = has_offset & (np.abs(offsets_s - starts) > OFFSET_ROUNDING_S)
        ends = np.where(is_moved, offsets_s + ends - starts, ends)
        starts = np.where(is_moved, offsets_s, starts)
        is_in_file |= has_offset
    in_samples = _roles_in_samples(sheet, layout)
    if not in_samples:
        is_bad |= (ends < starts) | (np.fmax(starts, ends) >= MAX_TIME_S)
    is_bad |= (lengths < 0) | (lengths >= MAX_TIME_S)
    no_offsets = np.full(len(sheet), np.nan)
    is_clock = any(map(datetimes.is_clock, sheet[column.headers[0]][:1].tolist()))
    by_clock = column.unit is Unit.TIME_OF_DAY or (is_clock and not column.unit)
    column = replace(column, unit=column.unit or Unit.SECONDS)
    return RowTimes(
        column,
        starts,
        ends,
        lengths,
        no_offsets,
        is_bad,
        is_in_file,
        in_samples,
        counts_on,
        by_clock,
    )


def _as_dates(
    sheet: Sheet, layout: ColumnLayout, column: ColumnRole, title_lines: Sequence[str]
) -> RowTimes:
    order = column.unit or Unit.MONTH_FIRST
    texts = _joined(sheet, column.headers)
    starts_s, offsets_s = datetimes.read_datetimes(texts, order)
    program = layout.program
    if program.date_in_title:
        counted_s = numbers(texts) + _date_in_title_s(program.date_in_title, title_lines)
        starts_s = np.where(np.isnan(counted_s), starts_s, counted_s)
        offsets_s = np.where(np.isnan(counted_s), offsets_s, np.nan)
    for position in headers.matching(headers.ZONE, sheet.keys)[:1]:
        zones, zone_of_row = factorize(sheet.columns[position])
        stated_s = np.array(list(map(datetimes.fixed_offset_s, zones)), float)[zone_of_row]
        offsets_s = np.where(np.isnan(offsets_s), stated_s, offsets_s)
    for header in layout.headers(Role.FILE_OFFSET):
        starts_s += numbers(sheet[header])
    fraction_header, unit_s = program.fraction
    if fraction_header in sheet.keys:
        starts_s += (starts_s % 1 == 0) * np.nan_to_num(numbers(sheet[fraction_header])) * unit_s

    ends_s = np.full(len(sheet), np.nan)
    if end_headers := layout.headers(Role.END_DATETIME, Role.END):
        ends_s, end_offsets_s = datetimes.read_datetimes(_joined(sheet, end_headers), order)
        ends_s -= np.nan_to_num(end_offsets_s - offsets_s)
        if end_headers[:-1] == [column.headers[0]]:  # it has the start's date, even after midnight
            ends_s[ends_s < starts_s - datetimes.DAY_S / 2] += datetimes.DAY_S
    lengths = _seconds(sheet, layout, Role.DURATION)
    is_bad = np.isnan(starts_s) | (ends_s < starts_s) | (lengths < 0)
    is_bad |= np.fmax(ends_s - starts_s, lengths) >= MAX_TIME_S / 2
    is_bad |= _has_unread_end(sheet, layout, np.fmax(ends_s, lengths))
    is_in_file = np.zeros(len(sheet), bool)
    in_samples = _roles_in_samples(sheet, layout)
    return RowTimes(column, starts_s, ends_s, lengths, offsets_s, is_bad, is_in_file, in_samples)


def _seconds(sheet: Sheet, layout: ColumnLayout, role: Role) -> Floats:
    """Read a column of times or lengths. Samples stay so, unless the table gives their rate."""
    if role not in layout.roles:
        return np.full(len(sheet), np.nan)
    texts = sheet[layout.headers(role)[0]]
    # An end with no unit of its own has the start's.
    unit = layout.unit(role) or (layout.unit(Role.START) if role is Role.END else None)
    values = numbers(texts) * SECONDS_IN.get(unit or Unit.SECONDS, 1)
    if unit is Unit.SAMPLES:
        values /= _stated_rate_hz(sheet) or 1
    clocks = np.flatnonzero(np.isnan(values) & (np.strings.find(texts, ":") >= 0))
    values[clocks] = [datetimes.clock_s(text) for text in texts[clocks].tolist()]
    return values


def _roles_in_samples(sheet: Sheet, layout: ColumnLayout) -> frozenset[Role]:
    roles = {role for role in (Role.START, *ENDS) if layout.unit(role) is Unit.SAMPLES}
    if Role.START in roles and Role.END in layout.roles and not layout.unit(Role.END):
        roles.add(Role.END)
    return frozenset(() if not roles or _stated_rate_hz(sheet) else roles)


def _stated_rate_hz(sheet: Sheet) -> float:
    """PAMGuard counts samples at its detector's rate, which may not be the audio's."""
    if not {"startsample", "startseconds"} <= set(sheet.keys):
        return 0
    samples, seconds = (numbers(sheet[key]) for key in ("startsample", "startseconds"))
    is_usable = (samples > 0) & (seconds > 0)
    return float(np.median(samples[is_usable] / seconds[is_usable])) if is_usable.any() else 0


def _has_unread_end(sheet: Sheet, layout: ColumnLayout, values: Floats) -> Mask:
    """An end that is empty or "NA" leaves a row with one time. One with digits must be read."""
    is_unread = np.zeros(len(sheet), bool)
    for header in layout.headers(*ENDS)[-1:]:
        rows = np.flatnonzero(np.isnan(values) & (sheet[header] != ""))
        is_unread[rows] = [any(map(str.isdigit, text)) for text in sheet[header][rows].tolist()]
    return is_unread


def _joined(sheet: Sheet, names: Sequence[str]) -> Array:
    """Return a column of date-times, or make one from a date and a time of day."""
    if len(names) == 1:
        return sheet[names[0]]
    days, clocks = (sheet[name] for name in names)
    if any(map(datetimes.is_clock, days[:1].tolist())):
        days, clocks = clocks, days
    return np.asarray(np.strings.replace(days, " 00:00:00", "") + " " + clocks)


def _date_in_title_s(words: str, title_lines: Sequence[str]) -> float:
    """Return the date that follows some words above the header, or else 1970."""
    for line in title_lines:
        if found := re.search(rf"{words}\W*([\d/-]+ [\d:]+)", line, re.IGNORECASE):
            texts = np.array([found[1]], np.dtypes.StringDType())
            return float(datetimes.read_datetimes(texts, Unit.MONTH_FIRST)[0][0])
    return 0.0
