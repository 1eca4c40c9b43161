"""The list of clips that the reviewer is working through."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import UNLABELLED
from whaleview.evaluation import audit
from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.calls_for_day import CallsForDay
from whaleview.review.clip_places import ClipPlacing
from whaleview.review.clip_search import search_annotations, search_in_view
from whaleview.review.cursor import Cursor
from whaleview.review.day_by_day import DayByDay, DayProgress
from whaleview.review.listed_classes import listed_classes
from whaleview.review.options import Options
from whaleview.review.queues import (
    ALL,
    DAYS,
    EVERY_CLASS,
    QUEUES,
    TEACHING,
    QueueDefinition,
    QueueInputs,
    day_queue,
    fixed_queue,
)
from whaleview.review.sites import ALL_SITES, SiteChoice, clips_at_site
from whaleview.store.queries import awaits_verdict, reviewable
from whaleview.store.schema import ClipOrigin
from whaleview.store.view import StoreView

CUSTOM = "custom"  # the key of a list that is not one of the QUEUES
SIMILAR_CLIPS = 120


class SortKey(Enum):
    QUEUE = auto()  # the queue's own order
    NAME = auto()
    TIME = auto()
    SITE = auto()  # and then time
    LABEL = auto()
    CLASS = auto()
    PROBABILITY = auto()  # or a stored detector's score; descending means the best first


@dataclass(frozen=True)
class QueueChoice:
    """Everything that decides which clips are listed, and in what order."""

    key: str = ALL
    definition: QueueDefinition = QUEUES[ALL]
    search: str = ""
    sort_key: SortKey = SortKey.QUEUE
    descending: bool = False

    @property
    def goes_by_scores(self) -> bool:
        """Whether the chosen detector's scores have a part in the list or in its order."""
        return self.definition.needs_scores or self.sort_key is SortKey.PROBABILITY

    @property
    def lists_whole_queue(self) -> bool:
        """Whether the list is the queue as it is, with no search and in its own order."""
        return not self.search and self.sort_key is SortKey.QUEUE

    @property
    def is_widened(self) -> bool:
        """A search of all the clips also looks among those of other classes."""
        return bool(self.search) and self.key == ALL


class ClipQueue:
    """The list changes when the reviewer asks, or as scores arrive.

    A verdict changes it only in Day by day, which drops the rest of a day once it is DETECTED.
    """

    rows_changed = Signal()
    moved = Signal()  # the position or the selection; also emitted after `rows_changed`

    def __init__(
        self,
        store: StoreView,
        scoring: BackgroundScoring,
        options: Options,
        sites: SiteChoice,
        calls_for_day: CallsForDay,
        places: ClipPlacing,
    ) -> None:
        self._places = places
        self._store = store
        self._scoring = scoring
        self._options = options
        self._sites = sites
        self._calls_for_day = calls_for_day
        self._choice = QueueChoice()
        self._cursor = Cursor.at_row(np.flatnonzero(reviewable(store)), None)
        self._whole = self._cursor.rows  # the queue, before any search or sorting
        self._last_row = self._cursor.row  # remembered while the list is empty
        self._days: DayByDay | None = None  # only in that queue
        self._is_restored = False  # the list is an earlier session's, which is only added to
        self._page_size = 1  # of the clips that are on screen together
        self._audit_state: tuple[object, ...] = ()  # of the store, when the next was computed
        self._lacks_audit_verdict: Mask = np.zeros(0, bool)

    @property
    def choice(self) -> QueueChoice:
        return self._choice

    @property
    def cursor(self) -> Cursor:
        return self._cursor

    @property
    def row(self) -> int | None:
        """The current clip's row in the store, or None in an empty list or past its end."""
        return self._cursor.row

    @property
    def listed(self) -> Ints:
        """The list's rows, with those that Day by day is skipping."""
        return self._cursor.rows if self._days is None else self._days.listed

    @property
    def whole(self) -> Ints:
        """The queue's rows in its own order, with those that a search leaves out."""
        listed = self.listed
        if self._choice.lists_whole_queue:
            return listed
        if self._choice.is_widened:
            return self._whole
        return _followed_by(self._whole, listed)

    @property
    def rows_in_view(self) -> Ints:
        """The clips that a key may be meant for: the selection, and the rest of the grid's page."""
        cursor = self._cursor
        first = cursor.position // self._page_size * self._page_size
        return np.union1d(cursor.selected_rows, cursor.rows[first : first + self._page_size])

    def set_page_size(self, size: int) -> None:
        self._page_size = size

    def require_row(self) -> int:
        if self.row is None:
            raise WhaleviewError("There is no clip on screen.")
        return self.row

    def are_waiting(self, rows: Ints) -> Mask:
        """Return which clips still need a verdict. The audit counts only those given in it."""
        store = self._store
        if self._choice.key != audit.QUEUE:
            return awaits_verdict(store, rows)
        state = (len(store), len(store.events), store.class_name)
        if state != self._audit_state:
            self._audit_state = state
            self._lacks_audit_verdict = audit.audit_labels(store) == UNLABELLED
        return awaits_verdict(store, rows) | self._lacks_audit_verdict[rows]

    def choose(self, key: str, row: int | None = None, keeps_search: bool = True) -> None:
        """List one of the QUEUES, starting on `row` if it is there."""
        self._list(QueueChoice(key, QUEUES[key], self._choice.search if keeps_search else ""), row)

    def resume(self, key: str, row: int, earlier: Ints | None = None) -> None:
        """Like `choose`, but a row that no longer belongs to the queue is put at its top.

        The clips of `earlier` that were judged in the queue stay in it.
        """
        rows = self._adopt(QueueChoice(key, QUEUES[key]), earlier)
        # In Day by day, such a clip has been judged or is on a day that is skipped.
        if row not in rows and key != DAYS and reviewable(self._store)[row]:
            rows = np.insert(rows, 0, row)
        self._set_cursor(Cursor.at_row(rows, row))

    def restore(self, choice: QueueChoice, listed: Ints, whole: Ints, row: int) -> None:
        """List the rows of an earlier session again, and after them any that are new to the queue.

        Computed anew, a queue such as Unreviewed would lose the clips that were judged in it.
        """
        self._adopt(choice, whole)
        self._is_restored = True
        rows = self._with_new_rows(listed)
        if self._days is None:
            self._set_cursor(Cursor.at_row(rows, row), is_new_choice=True)
        else:
            self._days.set_listed(rows)
            self._set_cursor(self._days.cursor_from(row), is_new_choice=True)

    def choose_rows(self, title: str, rows: Ints) -> None:
        self._list(QueueChoice(CUSTOM, fixed_queue(title, rows), self._choice.search), None)

    def choose_day(self, title: str, rows: Ints) -> bool:
        """List those of a day's clips that are up for review. Returns False if there are none."""
        has_clips = bool(self._store.candidates[rows].any())
        if has_clips:
            self._list(QueueChoice(CUSTOM, day_queue(title, rows)), None)
        return has_clips

    def choose_similar(self) -> None:
        """List the clips that the active model finds most like the current one."""
        row = self.require_row()
        table = self._scoring.tables[0]
        require(table.known(np.array([row]))[0], "This clip has not been scored yet.")
        self.choose_rows(f"Like {self._store.clips.name[row]}", table.nearest(row, SIMILAR_CLIPS))

    def continue_audit(self) -> None:
        """List the random audit, starting on its first clip without an audit verdict."""
        self.choose(audit.QUEUE)
        labels = audit.audit_labels(self._store)[self._cursor.rows]
        if len(labels):
            self.go(int(np.argmax(labels == UNLABELLED)))

    def search(self, text: str) -> None:
        self._list(replace(self._choice, search=text), self._last_row, self.whole)

    def sort_by(self, key: SortKey) -> None:
        """Choosing the same key again reverses the order."""
        require(
            not (self._options.values.is_blind and _uses_hidden_values(key)),
            "In blind mode the list cannot be sorted by label, class or score.",
        )
        if key is self._choice.sort_key:
            descending = not self._choice.descending
        else:
            descending = key is SortKey.PROBABILITY
        choice = replace(self._choice, sort_key=key, descending=descending)
        self._list(choice, self.row, self.whole)

    def refresh(self, keeps_progress: bool = False) -> None:
        """Compute the list again, and stay on the current clip if it still belongs.

        With `keeps_progress`, the clips that were judged while they were in the queue stay in it.
        """
        earlier = self.whole if keeps_progress else None
        if not self._cursor.is_past_end:
            self._list(self._choice, self.row, earlier)
            return
        # Only a clip that is new to the list may take the place of its end.
        rows = self._adopt(self._choice, earlier)
        is_new = ~np.isin(rows, self._cursor.rows, kind="table")
        self._set_cursor(Cursor(rows).advanced_to(int(np.argmax(np.append(is_new, True)))))

    def follow_scores(self) -> None:
        """Bring the part of the list that is still ahead up to date with new scores."""
        if self._days is not None:
            is_affected = self._days.awaits_scores
        elif self._scoring.detector is self._scoring.tables[0]:
            is_affected = self._choice.goes_by_scores
        else:
            definition = self._choice.definition
            is_affected = definition.needs_scores and not definition.by_detector
        if is_affected:
            self.follow_new_clips()

    def follow_new_clips(self) -> None:
        """Compute the list again, but keep in place all that the reviewer has reached."""
        days = self._days
        if days is None:
            # This list changes all through a review, and not only while it is first scored.
            page_size = self._page_size if self._choice.key == TEACHING else 1
            cursor = self._cursor.with_new_rows_ahead(self._latest_rows(), page_size)
            self._set_cursor(self._without_withdrawn(cursor))
        elif len(self._cursor.selected) == 1:
            days.follow(self._calls_for_day.count)
            reached = Cursor.at_row(days.listed, self.row)
            days.set_listed(reached.with_new_rows_ahead(self._latest_rows()).rows)
            self._set_cursor(days.cursor_from(self.row))

    def follow_blind_mode(self) -> None:
        if self._options.values.is_blind and _uses_hidden_values(self._choice.sort_key):
            self.sort_by(SortKey.QUEUE)
        if self._choice.search:
            self.refresh(keeps_progress=True)

    def go(self, position: int, extend: bool = False) -> None:
        self._set_cursor(self._cursor.moved_to(position, extend))

    def step(self, count: int, extend: bool = False) -> None:
        if count < 0 or not self._cursor.is_past_end:
            self.go(self._cursor.position + count, extend)

    def select(self, positions: Ints, current: int) -> None:
        self._set_cursor(self._cursor.with_selection(positions, current))

    def go_to_first_waiting(self) -> None:
        is_waiting = self.are_waiting(self._cursor.rows)
        require(is_waiting.any(), "Every clip in this queue has a verdict.")
        self.go(int(np.argmax(is_waiting)))

    def go_to_row(self, row: int) -> None:
        """Go to a clip: in this list if it is there, and otherwise among all the clips."""
        if row in self._cursor.rows:
            self._set_cursor(Cursor.at_row(self._cursor.rows, row))
            return
        if not clips_at_site(self._store, self._sites.name)[row]:
            self._sites.choose(ALL_SITES)
        key = ALL if reviewable(self._store)[row] else EVERY_CLASS
        self._list(QueueChoice(key, QUEUES[key]), row)

    def return_to(self, rows: Ints) -> None:
        """Go to the first of the clips that an undo or a redo has changed."""
        first_row = int(rows[0])
        clips = self._store.clips
        if clips.removed[first_row]:
            self._remove(first_row)
            return
        if len(rows) == 1 and clips.origin[first_row] == ClipOrigin.DRAWN:
            self.insert(first_row)
            return
        self.follow_verdicts()
        # The list may have been made again since those clips were judged.
        if self._days and not np.isin(rows, self._cursor.rows, kind="table").any():
            self._list(self._choice, None)
        listed = self._cursor.rows[np.isin(self._cursor.rows, rows, kind="table")]
        self.go_to_row(int(listed[0] if len(listed) else first_row))

    def insert(self, row: int) -> None:
        """Put a clip in the list, just before the current one, unless it is there. Go to it."""
        rows = self._cursor.rows
        if self._days:
            if row not in self._days.listed:
                self._days.insert(row, before=self.row)
            self._days.follow(self._calls_for_day.count)
            rows = self._days.open_rows()
        elif row not in rows:
            rows = np.insert(rows, self._cursor.position, row)
        self._set_cursor(Cursor.at_row(rows, row))

    def drop(self, row: int) -> None:
        """Take a removed clip out of the list, and stay on the current one if it is another."""
        current = self.row
        if self._days:
            self._days.follow(self._calls_for_day.count)
            self._set_cursor(self._days.cursor_from(current))
        elif row == current:
            self._remove(row)
        elif len(positions := np.flatnonzero(self._cursor.rows == row)):
            position = self._cursor.position - int(positions[0] < self._cursor.position)
            self._set_cursor(Cursor(np.delete(self._cursor.rows, positions)).advanced_to(position))

    def move_past_selection(self) -> None:
        """Move on after a verdict. Day by day drops the rest of a day that is now DETECTED."""
        cursor = self._cursor
        last = int(cursor.selected[-1])
        if self._days and self._days.follow(self._calls_for_day.count):
            self._set_cursor(self._days.cursor_from(int(cursor.rows[last]), is_past=True))
        else:
            self._set_cursor(cursor.advanced_to(last + 1))

    def follow_verdicts(self) -> None:
        """In Day by day, skip the days that are DETECTED now, and reopen the others."""
        if self._days and self._days.follow(self._calls_for_day.count):
            self._set_cursor(self._days.cursor_from(self.row))

    def day_progress(self) -> DayProgress | None:
        """Return where Day by day has got to, or None in another queue or at its end."""
        if self._days is None or self.row is None:
            return None
        return self._days.progress(self.row, shows_calls=not self._options.values.is_blind)

    def _without_withdrawn(self, cursor: Cursor) -> Cursor:
        """Drop the withdrawn proposals that were passed over, unless that would shift the grid."""
        is_dropped = self._store.clips.removed[cursor.rows] == 1
        is_dropped[cursor.selected] = False
        return cursor.without(is_dropped & (self._page_size == 1))

    def _remove(self, row: int) -> None:
        """Take a removed clip out of the list, and go to the one that followed it."""
        rows = self._cursor.rows
        if self._days:
            self._days.follow(self._calls_for_day.count)
            self._set_cursor(self._days.cursor_from(row if row in rows else self.row))
        elif row in rows:
            position = int(np.argmax(rows == row))
            self._set_cursor(Cursor(np.delete(rows, position)).advanced_to(position))

    def _list(self, choice: QueueChoice, row: int | None, earlier: Ints | None = None) -> None:
        cursor = Cursor.at_row(self._adopt(choice, earlier), row)
        if self._days and earlier is not None and cursor.row != row and row in self._days.listed:
            cursor = self._days.cursor_from(row)  # its day is DETECTED now
        self._set_cursor(cursor, is_new_choice=True)

    def _adopt(self, choice: QueueChoice, earlier: Ints | None = None) -> Ints:
        """Return the rows to show for a choice, which becomes the current one unless that fails.

        `earlier` is the whole queue so far, if the progress in it is to be kept.
        """
        days = None
        if choice.key == DAYS and len(self._store.recordings):
            days = DayByDay(self._store, self._calls_for_day.count)
        self._whole, rows = self._rows_for(choice, days, earlier)
        self._choice = choice
        self._days = days
        self._is_restored = False
        if days is None:
            return rows
        days.set_listed(rows)
        return days.open_rows()

    def _latest_rows(self) -> Ints:
        if self._is_restored and self._choice.key != TEACHING:
            return self._with_new_rows(self.listed)
        self._whole, rows = self._rows_for(self._choice, self._days, self.whole)
        return rows

    def _with_new_rows(self, listed: Ints) -> Ints:
        self._whole, rows = self._rows_for(self._choice, self._days, self._whole)
        return _followed_by(listed[self._store.clips.removed[listed] == 0], rows)

    def _set_cursor(self, cursor: Cursor, is_new_choice: bool = False) -> None:
        has_new_rows = is_new_choice or cursor.rows is not self._cursor.rows
        self._cursor = cursor
        if cursor.row is not None:
            self._last_row = cursor.row
        if has_new_rows:
            self.rows_changed.emit()
        self.moved.emit()

    def _rows_for(
        self, choice: QueueChoice, days: DayByDay | None, earlier: Ints | None
    ) -> tuple[Ints, Ints]:
        """Return the whole queue, and the list that the search and the sorting make of it."""
        inputs = QueueInputs(self._scoring.snapshot())
        is_at_site = clips_at_site(inputs.store, self._sites.name)
        whole = choice.definition.order(inputs, inputs.members(choice.definition))
        # The audit's estimate holds only for its own clips in its own order.
        if earlier is not None and choice.key != audit.QUEUE:
            whole = self._with_progress(whole, earlier, days)
        whole = whole[is_at_site[whole]]
        if days:
            whole = days.in_order(whole, inputs.likeliness)
        rows = whole
        if choice.is_widened:
            rows = inputs.members(QUEUES[EVERY_CLASS])
            rows = rows[is_at_site[rows]]
        return whole, self._searched_and_sorted(rows, choice, inputs)

    def _with_progress(self, rows: Ints, earlier: Ints, days: DayByDay | None) -> Ints:
        """Put back, in their places, the earlier clips that verdicts have taken out of a queue."""
        earlier = earlier[self._store.clips.removed[earlier] == 0]
        is_member = np.isin(earlier, rows, kind="table")
        is_settled = ~awaits_verdict(self._store, earlier)
        if days:  # an undo may yet reopen a day that is skipped
            is_settled |= days.are_on_detected_days(earlier)
        end = np.flatnonzero(is_settled & ~is_member).max(initial=-1) + 1
        return _followed_by(earlier[:end][(is_member | is_settled)[:end]], rows)

    def _searched_and_sorted(self, rows: Ints, choice: QueueChoice, inputs: QueueInputs) -> Ints:
        if choice.search:
            is_found = search_in_view(self._store, self._places, rows, choice.search)
            if not self._options.values.is_blind:
                is_found |= search_annotations(self._store, rows, choice.search)
            rows = rows[is_found]
        if choice.sort_key is SortKey.QUEUE:
            return rows
        if choice.sort_key is SortKey.PROBABILITY:
            return inputs.by_score(rows, best_first=choice.descending)
        order = self._order(rows, choice.sort_key)
        return rows[order[::-1] if choice.descending else order]

    def _order(self, rows: Ints, key: SortKey) -> Ints:
        clips = self._store.clips
        if key is SortKey.NAME:
            return clips.name.argsort(rows)
        if key is SortKey.LABEL:
            return np.lexsort((self._store.reviewed[rows], clips.label[rows]))
        if key is SortKey.CLASS:
            return np.argsort(listed_classes(self._store, rows)[1], kind="stable")
        order = np.argsort(self._places.starts_s(rows), kind="stable")
        if key is SortKey.SITE:
            order = order[np.argsort(self._places.site_ranks(rows[order]), kind="stable")]
        return order


def _followed_by(rows: Ints, others: Ints) -> Ints:
    """Return the rows, and after them those of the others that are not among them."""
    return np.append(rows, others[~np.isin(others, rows, kind="table")])


def _uses_hidden_values(key: SortKey) -> bool:
    return key in (SortKey.LABEL, SortKey.CLASS, SortKey.PROBABILITY)
