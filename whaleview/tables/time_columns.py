"""Find the columns that say when each row is, from their headers and their cells."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto

import numpy as np

from whaleview.tables import datetimes, headers
from whaleview.tables.cells import number
from whaleview.tables.roles import Role, Unit
from whaleview.tables.sheet import Sheet

Assignment = tuple[Role, list[int]]


class TimeKind(Enum):
    """How most of a column's cells are written."""

    NUMBER = auto()
    CLOCK = auto()  # such as 5:00:20
    DATE = auto()
    DATETIME = auto()
    OTHER = auto()


def time_kind(sheet: Sheet, position: int) -> TimeKind:
    texts = sheet.sample(position)
    key = sheet.keys[position]
    if not texts:
        return TimeKind.OTHER if len(sheet) else TimeKind.NUMBER
    values = np.array([number(text) for text in texts])
    is_number = np.isfinite(values)
    is_dated = np.isfinite(datetimes.from_unix_numbers(values))
    is_dated &= headers.unit_in(Role.START, key) is not Unit.SAMPLES
    is_day = np.isfinite(datetimes.from_day_numbers(values)) & headers.says_date(key)
    # Fourteen digits are a date-time as files' names have it.
    may_be_spelt = [text for text in texts if not re.fullmatch(r"\d{0,7}([.,]\d*)?", text)]
    counts = {
        TimeKind.DATE: sum(map(datetimes.is_date, may_be_spelt))
        * (headers.says_date(key) or not is_number.any()),
        TimeKind.DATETIME: sum(map(datetimes.is_datetime, may_be_spelt))
        + np.sum(is_dated | is_day),
        TimeKind.CLOCK: sum(map(datetimes.is_clock, may_be_spelt)),
        TimeKind.NUMBER: np.sum(is_number),
    }
    if counts[TimeKind.DATE] < counts[TimeKind.DATETIME]:  # only some are at midnight
        del counts[TimeKind.DATE]
    return next((kind for kind, count in counts.items() if 2 * count >= len(texts)), TimeKind.OTHER)


class TimeColumns:
    """The columns of a sheet that have no role yet, as candidates for its times."""

    def __init__(self, sheet: Sheet, free: Sequence[int]) -> None:
        self._sheet = sheet
        self._free = free

    def seconds(self) -> list[int]:
        """Return the columns that plainly hold a start as a number."""
        return self._of_kind((*headers.START, *headers.OFFSET), TimeKind.NUMBER)

    def start(self, has_file: bool, is_file_blank: bool) -> Iterator[Assignment]:
        """Yield the roles that say when a row starts, the likeliest first."""
        starts = (*headers.START, *headers.OFFSET)
        any_time = (*headers.START, *headers.ONE_TIME)
        # Without a file, seconds may count from anywhere, so a date-time is the safer.
        if has_file or (self._of_kind(headers.END, TimeKind.NUMBER) and not is_file_blank):
            yield from ((Role.START, [position]) for position in self.seconds())
        if has_file:
            yield from ((Role.START, [one]) for one in self._of_kind(any_time, TimeKind.NUMBER))
        yield from ((Role.DATETIME, [one]) for one in self._of_kind(any_time, TimeKind.DATETIME))
        for day in self._of_kind(any_time, TimeKind.DATE):
            yield from (
                (Role.DATETIME, [day, clock]) for clock in self._of_kind(any_time, TimeKind.CLOCK)
            )
        for kind in (TimeKind.NUMBER, TimeKind.CLOCK):
            yield from ((Role.START, [one]) for one in self._of_kind((*starts, *any_time), kind))
        # So that each row's fault is named, and the table is not taken for one with no times.
        if self._matching(headers.END):
            yield from ((Role.START, [one]) for one in self._matching(headers.START))
        if not has_file:
            yield from ((Role.DATETIME, [position]) for position in self._datetimes())

    def end(self, start_role: Role, start: Sequence[int]) -> Iterator[Assignment]:
        """Yield the roles that say when a row ends, the likeliest first."""
        if start_role is Role.START:
            has_onset = "onset" in self._sheet.keys[start[0]]
            ends = (*headers.END, *headers.OFFSET) if has_onset else headers.END
            for kind in (TimeKind.NUMBER, TimeKind.CLOCK):
                yield from ((Role.END, [position]) for position in self._of_kind(ends, kind))
        else:
            for position in self._of_kind(headers.END, TimeKind.DATETIME):
                yield Role.END_DATETIME, [position]
            for day in [*self._of_kind(headers.END, TimeKind.DATE), *start[:-1]]:
                for clock in self._of_kind(headers.END, TimeKind.CLOCK):
                    yield Role.END_DATETIME, [day, clock]
        for kind in (TimeKind.NUMBER, TimeKind.CLOCK):
            yield from ((Role.DURATION, [one]) for one in self._of_kind(headers.DURATION, kind))
        if start_role is Role.DATETIME and start[0] in self._sheet.unnamed:
            yield from ((Role.END_DATETIME, [position]) for position in self._datetimes())

    def _matching(self, patterns: Sequence[re.Pattern[str]]) -> list[int]:
        found = [one for one in headers.matching(patterns, self._sheet.keys) if one in self._free]
        # Samples need a rate, which is better not to rely on.
        return sorted(found, key=lambda position: "sample" in self._sheet.keys[position])

    def _of_kind(self, patterns: Sequence[re.Pattern[str]], kind: TimeKind) -> list[int]:
        return [one for one in self._matching(patterns) if time_kind(self._sheet, one) is kind]

    def _datetimes(self) -> list[int]:
        """Return the columns that spell date-times, whatever their headers."""
        samples = {position: self._sheet.sample(position)[:1] for position in self._free}
        return [one for one, texts in samples.items() if any(map(datetimes.is_datetime, texts))]
