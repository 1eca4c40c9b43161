"""The list of clips that the reviewer is working through."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import UNLABELLED
from whaleview.evaluation import audit
from whaleview.reporting import presence
from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.cursor import Cursor
from whaleview.review.options import Options
from whaleview.review.queues import ALL, DAYS, QUEUES, QueueDefinition, QueueInputs
from whaleview.store.view import StoreView

CUSTOM = "custom"  # the key of a list that is not one of the QUEUES
SIMILAR_CLIPS = 120


class SortKey(Enum):
    QUEUE = auto()  # the queue's own order
    NAME = auto()
    LABEL = auto()
    PROBABILITY = auto()


@dataclass(frozen=True)
class QueueChoice:
    """Everything that decides which clips are listed, and in what order."""

    key: str = ALL
    definition: QueueDefinition = QUEUES[ALL]
    search: str = ""
    sort_key: SortKey = SortKey.QUEUE
    descending: bool = False


class ClipQueue:
    """A verdict never changes the list. It changes when the reviewer asks, or as scores arrive."""

    rows_changed = Signal()
    moved = Signal()  # the position or the selection; also emitted after `rows_changed`

    def __init__(self, store: StoreView, scoring: BackgroundScoring, options: Options) -> None:
        self._store = store
        self._scoring = scoring
        self._options = options
        self._choice = QueueChoice()
        self._cursor = Cursor.at_row(np.arange(len(store)), None)
        self._last_row = self._cursor.row  # remembered while the list is empty
        self._calendar: presence.Calendar | None = None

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

    def require_row(self) -> int:
        if self.row is None:
            raise WhaleviewError("There is no clip on screen.")
        return self.row

    def choose(self, key: str, row: int | None = None) -> None:
        """List one of the QUEUES, starting on `row` if it is there."""
        self._list(QueueChoice(key, QUEUES[key], self._choice.search), row)

    def resume(self, key: str, row: int) -> None:
        """Like `choose`, but a row that no longer belongs to the queue is put at its top."""
        choice = QueueChoice(key, QUEUES[key])
        rows = self._rows_for(choice)
        self._choice = choice
        self._set_cursor(Cursor.at_row(rows if row in rows else np.insert(rows, 0, row), row))

    def choose_rows(self, title: str, rows: Ints) -> None:
        definition = QueueDefinition(title, lambda _: rows)
        self._list(QueueChoice(CUSTOM, definition, self._choice.search), None)

    def choose_similar(self) -> None:
        """List the clips that the active model finds most like the current one."""
        row = self.require_row()
        table = self._scoring.tables[0]
        require(table.known(np.array([row]))[0], "This clip has not been scored yet.")
        self.choose_rows(f"Like {self._store.clips.name[row]}", table.nearest(row, SIMILAR_CLIPS))

    def continue_audit(self) -> None:
        """List the random audit, starting on its first clip without an audit verdict."""
        self.choose(audit.QUEUE)
        labels = audit.audit_labels(self._scoring.tables[0])[self._cursor.rows]
        if len(labels):
            self.go(int(np.argmax(labels == UNLABELLED)))

    def search(self, text: str) -> None:
        self._list(replace(self._choice, search=text), self._last_row)

    def sort_by(self, key: SortKey) -> None:
        """Choosing the same key again reverses the order."""
        require(
            not (self._options.values.is_blind and _uses_hidden_values(key)),
            "In blind mode the list cannot be sorted by label or by probability.",
        )
        if key is self._choice.sort_key:
            descending = not self._choice.descending
        else:
            descending = key is SortKey.PROBABILITY
        self._list(replace(self._choice, sort_key=key, descending=descending), self.row)

    def refresh(self) -> None:
        """Compute the list again, and stay on the current clip if it still belongs."""
        if not self._cursor.is_past_end:
            self._list(self._choice, self.row)
            return
        # Only a clip that is new to the list may take the place of its end.
        rows = self._rows_for(self._choice)
        is_new = ~np.isin(rows, self._cursor.rows, kind="table")
        self._set_cursor(Cursor(rows).advanced_to(int(np.argmax(np.append(is_new, True)))))

    def follow_scores(self) -> None:
        """Bring the part of the list that is still ahead up to date with new scores."""
        if self._choice.definition.needs_scores or self._choice.sort_key is SortKey.PROBABILITY:
            self._set_cursor(self._cursor.with_new_rows_ahead(self._rows_for(self._choice)))

    def follow_blind_mode(self) -> None:
        if self._options.values.is_blind and _uses_hidden_values(self._choice.sort_key):
            self.sort_by(SortKey.QUEUE)

    def go(self, position: int, extend: bool = False) -> None:
        self._set_cursor(self._cursor.moved_to(position, extend))

    def step(self, count: int, extend: bool = False) -> None:
        if count < 0 or not self._cursor.is_past_end:
            self.go(self._cursor.position + count, extend)

    def select(self, positions: Ints, current: int) -> None:
        self._set_cursor(self._cursor.with_selection(positions, current))

    def go_to_row(self, row: int) -> None:
        """Go to a clip: in this list if it is there, and otherwise among all the clips."""
        if row in self._cursor.rows:
            self._set_cursor(Cursor.at_row(self._cursor.rows, row))
        else:
            self._list(QueueChoice(), row)

    def insert(self, row: int) -> None:
        """Put a clip in the list, just before the current one, and go to it."""
        rows = np.insert(self._cursor.rows, self._cursor.position, row)
        self._set_cursor(Cursor.at_row(rows, row))

    def move_past_selection(self) -> None:
        """Move on after a verdict."""
        self._set_cursor(self._cursor.advanced_to(self._position_after_selection()))

    def _position_after_selection(self) -> int:
        """Return where a verdict moves on to. Day by day skips the days that are confirmed."""
        position = int(self._cursor.selected[-1]) + 1
        if self._choice.key != DAYS:
            return position
        if self._calendar is None or len(self._calendar.day_of) != len(self._store):
            self._calendar = presence.Calendar.of(self._store, check_files=False)
        calls = self._calendar.count(presence.verified_calls(self._store, self._calendar))
        is_confirmed = calls >= self._options.values.calls_for_day
        days = self._calendar.day_of[self._cursor.rows[position:]]
        is_open = (days == presence.UNDATED) | ~is_confirmed[days]
        return position + int(np.argmax(np.append(is_open, True)))

    def _list(self, choice: QueueChoice, row: int | None) -> None:
        rows = self._rows_for(choice)
        self._choice = choice
        self._calendar = None
        self._set_cursor(Cursor.at_row(rows, row), is_new_choice=True)

    def _set_cursor(self, cursor: Cursor, is_new_choice: bool = False) -> None:
        has_new_rows = is_new_choice or cursor.rows is not self._cursor.rows
        self._cursor = cursor
        if cursor.row is not None:
            self._last_row = cursor.row
        if has_new_rows:
            self.rows_changed.emit()
        self.moved.emit()

    def _rows_for(self, choice: QueueChoice) -> Ints:
        inputs = QueueInputs(self._scoring.snapshot())
        clips = inputs.store.clips
        rows = choice.definition.order(inputs, choice.definition.members(inputs))
        if choice.search:
            rows = rows[clips.name.contains(choice.search, rows)]
        if choice.sort_key is SortKey.QUEUE:
            return rows
        if choice.sort_key is SortKey.PROBABILITY:
            # Negating, and not reversing, keeps the clips without a score at the end.
            # The scores tell apart the probabilities that have reached 0 or 1.
            keys = np.stack([inputs.snapshot.score_tables[0].scores(), inputs.probabilities])
            return rows[np.lexsort(-keys[:, rows] if choice.descending else keys[:, rows])]
        if choice.sort_key is SortKey.NAME:
            order = clips.name.argsort(rows)
        else:
            order = np.argsort(clips.label[rows], kind="stable")
        return rows[order[::-1] if choice.descending else order]


def _uses_hidden_values(key: SortKey) -> bool:
    return key in (SortKey.LABEL, SortKey.PROBABILITY)
