"""The queue that goes through each site's days, and skips the rest of a day that is DETECTED."""

import datetime
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.report import counted
from whaleview.reporting.presence import UNDATED, Calendar, verified_calls
from whaleview.review.cursor import Cursor
from whaleview.review.site_words import day_title
from whaleview.store.queries import awaits_verdict
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView


@dataclass(frozen=True)
class DayProgress:
    """How far the review of one day has come."""

    title: str  # the site and the day
    sentences: list[str]


class DayByDay:
    """The clips are placed on their days once. A verdict then recounts only its own day."""

    def __init__(self, store: StoreView, calls_needed: int) -> None:
        self._store = store
        self._calls_needed = calls_needed
        self._calendar = Calendar.of(store, check_files=False)
        self._calls = self._calendar.count(verified_calls(store, self._calendar))
        self._event_count = len(store.events)
        self._listed: Ints = np.zeros(0, int)
        self._listed_days: Ints = np.zeros(0, int)  # distinct
        self._just_detected: Ints = np.zeros(0, int)
        self.awaits_scores = False  # some clips had no probability when they were put in order

    @property
    def listed(self) -> Ints:
        """The queue's clips, with those that are being skipped."""
        return self._listed

    def in_order(self, rows: Ints, probabilities: Floats) -> Ints:
        """Sort clips by site and day, and drop those that have no day.

        The likeliest come first, so that a few keys confirm a day that has calls.
        """
        rows = rows[self._day_of[rows] != UNDATED]
        self.awaits_scores = bool(np.isnan(probabilities[rows]).any())
        return np.asarray(rows[np.lexsort((-probabilities[rows], self._day_of[rows]))])

    def set_listed(self, rows: Ints) -> None:
        self._listed = rows
        self._listed_days = np.flatnonzero(self._calendar.count(rows))

    def insert(self, row: int, before: int | None) -> None:
        self._listed = np.insert(self._listed, self._position_of(before), row)

    def are_on_detected_days(self, rows: Ints) -> Mask:
        return np.asarray(np.append(self._is_detected, False)[self._day_of[rows]])

    def open_rows(self) -> Ints:
        return self._listed[self._are_open()]

    def cursor_from(self, row: int | None, is_past: bool = False) -> Cursor:
        """Return a cursor on the first open clip from this one on, or after it. None is the end."""
        are_open = self._are_open()
        position = np.count_nonzero(are_open[: self._position_of(row) + is_past])
        return Cursor(self._listed[are_open]).advanced_to(int(position))

    def follow(self, calls_needed: int) -> bool:
        """Recount the days that have had events. Returns whether other days are DETECTED now."""
        store = self._store
        was_detected = self._is_detected
        self._calls_needed = calls_needed
        changed_rows = store.events.clip[self._event_count :]
        is_verdict = store.events.kind.equals(EventKind.VERDICT, slice(self._event_count, None))
        earlier = self._calendar
        if len(self._day_of) < len(store) or (
            not is_verdict.all() and len(earlier.unplaced_clips(store))
        ):
            self._calendar = earlier.updated(store)
        calendar = self._calendar
        self._event_count = len(store.events)
        placed = changed_rows[changed_rows < len(earlier.day_of)]
        has_left_day = np.any(earlier.day_of[placed] != calendar.day_of[placed])
        if has_left_day or calendar.day_count != len(self._calls):  # or one is on a day that is new
            self._calls = calendar.count(verified_calls(store, calendar))
            self._just_detected = np.zeros(0, int)
            self.set_listed(self._listed)
            return True
        if len(changed_rows):
            is_changed = calendar.count(changed_rows) > 0
            rows = np.flatnonzero(np.append(is_changed, False)[self._day_of])
            calls = calendar.count(verified_calls(store, calendar, among=rows))
            self._calls = np.where(is_changed, calls, self._calls)
            self._just_detected = np.flatnonzero(self._is_detected & ~was_detected)
        return not np.array_equal(was_detected, self._is_detected)

    def progress(self, row: int, shows_calls: bool) -> DayProgress | None:
        """Describe a clip's day. The calls on it may be others' verdicts, so they can be hidden."""
        day = int(self._day_of[row])
        if day == UNDATED:
            return None
        if self._is_detected[day]:
            sentences = ["This day is DETECTED."]
        else:
            waiting = self._are_waiting(self._listed[self._day_of[self._listed] == day])
            calls = f"{self._calls[day]:,} of {counted(self._calls_needed, 'call')}, "
            clips = counted(int(waiting.sum()), "clip")
            sentences = [f"{calls if shows_calls else ''}{clips} waiting."]
        later_days = self._listed_days[self._listed_days > day]
        days_left = int(np.count_nonzero(~self._is_detected[later_days]))
        sentences.append(f"{counted(days_left, 'more day')} to review.")
        if len(self._just_detected) and self._just_detected[-1] != day:
            _, date = self._site_and_date(int(self._just_detected[-1]))
            sentences.append(f"✓ {date.day} {date:%b} is DETECTED.")
        return DayProgress(day_title(*self._site_and_date(day)), sentences)

    @property
    def _day_of(self) -> Ints:
        return self._calendar.day_of

    @property
    def _is_detected(self) -> Mask:
        return np.asarray(self._calls >= self._calls_needed)

    def _position_of(self, row: int | None) -> int:
        return len(self._listed) if row is None else int(np.argmax(self._listed == row))

    def _are_open(self) -> Mask:
        """Return which of the listed clips are not skipped. One that was judged never is."""
        is_skipped = self.are_on_detected_days(self._listed)
        is_skipped[is_skipped] = self._are_waiting(self._listed[is_skipped])
        return np.asarray(~is_skipped & (self._store.clips.removed[self._listed] == 0))

    def _are_waiting(self, rows: Ints) -> Mask:
        return np.asarray(
            awaits_verdict(self._store, rows) & (self._store.clips.removed[rows] == 0)
        )

    def _site_and_date(self, day: int) -> tuple[str, datetime.date]:
        for site in self._calendar.deployments:
            dates = self._calendar.days(site).dates
            if day < len(dates):
                break
            day -= len(dates)
        return site, dates[day]
