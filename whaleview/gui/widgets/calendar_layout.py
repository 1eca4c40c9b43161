"""Where each day goes in a calendar of several sites.

A site has a row for each month and a column for each day of the month. Sites stand side by side,
so that a row compares them, and those that do not fit go below.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby

from PySide6.QtCore import QLine, QRect

SiteDay = tuple[str, date]

MIN_CELL_PX = 12
MAX_CELL_PX = 40
TALLER_BY_PX = 4  # the most by which a cell is taller than it is wide
MIN_SITE_PX = 160
SITE_GAP_PX = 16
SECTION_GAP_PX = 10
# Any more are split into years, so that the headings come again as the calendar scrolls.
MAX_MONTHS_IN_SECTION = 18
NUMBER_EVERY = 5  # where the cells are too narrow for every day's number


@dataclass(frozen=True)
class CalendarLayout:
    """The rectangle of each day and of each label."""

    cells: dict[SiteDay, QRect] = field(default_factory=dict)
    site_labels: list[tuple[QRect, str]] = field(default_factory=list)
    month_labels: list[tuple[QRect, str]] = field(default_factory=list)
    day_labels: list[tuple[QRect, str]] = field(default_factory=list)
    dividers: list[QLine] = field(default_factory=list)  # between sites that stand side by side
    height_px: int = 0
    greatest_height_px: int = 0  # that it would take at this width, given all the room


@dataclass(frozen=True)
class _Section:
    """Some sites side by side, under one row of headings."""

    sites: Sequence[str]
    months: Sequence[date]  # the first day of each


def lay_out_calendar(
    dates_of: Mapping[str, Sequence[date]], room: QRect, month_label_px: int, line_px: int
) -> CalendarLayout:
    """Place each site's dates. They always fit the room's width, and its height if they can."""
    all_dates = {day for dates in dates_of.values() for day in dates}
    if not all_dates:
        return CalendarLayout()
    numbers = range(min(day.day for day in all_dates), max(day.day for day in all_dates) + 1)
    width_px = room.width() - month_label_px
    least_site_px = max(MIN_SITE_PX, len(numbers) * MIN_CELL_PX + SITE_GAP_PX)
    sites_across = min(len(dates_of), max(1, width_px // least_site_px))
    cell_width = (width_px // sites_across - SITE_GAP_PX) // len(numbers)
    cell_width = max(1, min(cell_width, MAX_CELL_PX))
    site_px = max(MIN_SITE_PX, cell_width * len(numbers) + SITE_GAP_PX)
    sections = _sections(dates_of, sites_across)
    headings_px = len(sections) * (2 * line_px + SECTION_GAP_PX) - SECTION_GAP_PX
    row_count = sum(len(section.months) for section in sections)
    least_height = max(MIN_CELL_PX, line_px - 1)
    greatest_height = max(least_height, cell_width + TALLER_BY_PX)
    fitting_height = (room.height() - headings_px) // row_count
    cell_height = min(max(least_height, fitting_height), greatest_height)
    layout = CalendarLayout(
        height_px=headings_px + row_count * cell_height,
        greatest_height_px=headings_px + row_count * greatest_height,
    )
    labelled = [
        number
        for number in numbers
        if cell_width > line_px + 2 or number == numbers[0] or number % NUMBER_EVERY == 0
    ]

    top = 0
    for section in sections:
        row_tops = {
            month: top + 2 * line_px + index * cell_height
            for index, month in enumerate(section.months)
        }
        for month, row_top in row_tops.items():
            area = QRect(0, row_top, month_label_px, cell_height)
            layout.month_labels.append((area, f"{month:%b %Y}"))
        bottom = max(row_tops.values()) + cell_height
        for index, site in enumerate(section.sites):
            left = month_label_px + index * site_px
            if index:
                middle = left - SITE_GAP_PX // 2 - 1
                layout.dividers.append(QLine(middle, top, middle, bottom))
            layout.site_labels.append((QRect(left, top, site_px - SITE_GAP_PX, line_px), site))
            lefts = {number: left + (number - numbers[0]) * cell_width for number in numbers}
            for number in labelled:
                area = QRect(lefts[number], top + line_px, cell_width, line_px)
                layout.day_labels.append((area.adjusted(-line_px, 0, line_px, 0), str(number)))
            for day in dates_of[site]:
                if (day_top := row_tops.get(day.replace(day=1))) is not None:
                    cell = QRect(lefts[day.day], day_top, cell_width - 1, cell_height - 1)
                    layout.cells[site, day] = cell
        top = bottom + SECTION_GAP_PX
    return layout


def _sections(dates_of: Mapping[str, Sequence[date]], sites_across: int) -> list[_Section]:
    sections = []
    all_sites = list(dates_of)
    for first in range(0, len(all_sites), sites_across):
        sites = all_sites[first : first + sites_across]
        months = _months(day for site in sites for day in dates_of[site])
        if len(months) <= MAX_MONTHS_IN_SECTION:
            sections.append(_Section(sites, months))
        else:
            years = groupby(months, lambda month: month.year)
            sections += [_Section(sites, list(of_year)) for _, of_year in years]
    return sections


def _months(dates: Iterable[date]) -> list[date]:
    return sorted({day.replace(day=1) for day in dates})
