"""One reviewer at work on one store."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whaleview.audio.reading import Span
from whaleview.base.arrays import Array, Ints, Mask
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import CALL, label_name
from whaleview.base.report import counted
from whaleview.detection.score_table import ScoreTable
from whaleview.importing.entries import HIGH_HZ, LOW_HZ, add_span
from whaleview.models.classifier import Classifier
from whaleview.reporting import presence
from whaleview.review.cursor import Cursor
from whaleview.review.queues import ALL, DAYS, QUEUES, Facts, Queue
from whaleview.review.undo import Change, History
from whaleview.store import annotations
from whaleview.store.schema import EventKind
from whaleview.store.store import Store, login_name

SIMILAR_CLIPS = 120
CUSTOM = "custom"


class Session:
    def __init__(
        self, store: Store, models: Sequence[Classifier], reviewer: str | None = None
    ) -> None:
        self.store, self.reviewer = store, reviewer or login_name()
        self.score_tables = [
            ScoreTable(store, model) for model in models
        ]  # the active model's first
        self.threshold = models[0].card.threshold
        self.unreadable: dict[int, str] = {}
        self.is_blind = self.covers_duplicates = False
        self.calls_for_day = presence.CALLS_FOR_DETECTED
        self.cursor, self.history = Cursor(), History(store)
        self.search, self.sort, self.descending = "", "", False
        self._revealed: Ints = np.zeros(0, int)
        self._just_judged: tuple[Ints, int | None] | None = None
        self._calendar: presence.Calendar | None = None
        self.choose(ALL)

    @property
    def model(self) -> Classifier:
        return self.score_tables[0].model

    def facts(self) -> Facts:
        return Facts(self.store, list(self.score_tables), self.threshold, list(self.unreadable))

    def name(self, row: int) -> str:
        return self.store.clips.name[row]

    def label_name(self, row: int) -> str:
        clips = self.store.clips
        return (
            "in conflict"
            if clips.conflict[row]
            else label_name(clips.label[row], self.model.card.class_name)
        )

    def is_hidden(self, row: int) -> bool:
        """Whether blind mode is keeping this clip's scores, paths and labels out of sight."""
        return self.is_blind and row not in self._revealed

    def has_marked(self, row: int) -> bool:
        """Whether the clip's call bounds are this reviewer's own."""
        return (
            annotations.texts(self.store, EventKind.BOUNDS, [row], "reviewer").get(row)
            == self.reviewer
        )

    def choose(self, key: str, row: int | None = None) -> None:
        self._start(key, QUEUES[key], row)
        self._calendar = None
        if key == DAYS and len(self.cursor.rows):
            self._calendar = presence.Calendar.of(self.store, presence.clock_of(self.store))

    def choose_rows(self, title: str, rows: Ints) -> None:
        self._start(CUSTOM, Queue(title, lambda _: rows), None)

    def choose_similar(self) -> None:
        row = self._current()
        require(
            self.score_tables[0].known(np.array([row]))[0], "This clip has not been scored yet."
        )
        self.choose_rows(f"Like {self.name(row)}", self.score_tables[0].nearest(row, SIMILAR_CLIPS))

    def rebuild(self) -> None:
        """A queue changes only when this is called, never because of a verdict."""
        self.cursor.show(self._arranged(self.queue), self.cursor.row)

    def take_new_scores(self) -> None:
        if self.queue.needs_scores or self.sort == "probability":
            self.cursor.renew_ahead(self._arranged(self.queue))

    def reach(self, row: int) -> None:
        """Go to a clip, in this queue if it is there."""
        if row not in self.cursor.rows:
            self.search = ""
            self.choose(ALL)
        self.cursor.show(self.cursor.rows, row)

    def activate(self, model: Classifier) -> None:
        """Add the model if it is new, and put it first."""
        same = [
            score_table
            for score_table in self.score_tables
            if (score_table.model.fingerprint, score_table.model.card)
            == (model.fingerprint, model.card)
        ]
        first = same[0] if same else ScoreTable(self.store, model)
        self.score_tables = [
            first,
            *(score_table for score_table in self.score_tables if score_table is not first),
        ]

    def judge(self, label: int) -> Change:
        """Save a verdict on the selection, and move past it."""
        self._current()
        rows = self.cursor.rows[self.cursor.selected]
        if self.covers_duplicates:
            hashes = self.store.clips.hash
            rows = np.union1d(rows, np.flatnonzero(np.isin(hashes, hashes[rows]) & (hashes != 0)))
        change = self._verdict(rows, label)
        self.cursor.go(self._next_position())
        self._just_judged = rows, self.cursor.row
        return change

    def give_reason(self, reason: str) -> Change:
        """For the verdict just given or, if the reviewer has moved since, for the selection."""
        row, rows = self._current(), self.cursor.rows[self.cursor.selected]
        if self._just_judged and self._just_judged[1] == row and len(rows) == 1:
            rows = self._just_judged[0]
        return self._do(EventKind.REASON, rows, f"reason {reason}", text=reason)

    def write_note(self, row: int, text: str) -> Change:
        return self._do(EventKind.NOTE, np.array([row]), "note", text=text.strip())

    def set_bounds(self, row: int, start_s: float, end_s: float) -> Change:
        start_s, end_s = sorted((round(start_s, 3), round(end_s, 3)))
        what = f"call from {start_s:.2f} to {end_s:.2f} s"
        return self._do(EventKind.BOUNDS, np.array([row]), what, call_start=start_s, call_end=end_s)

    def add_call(self, span: Span, band_hz: tuple[float, float]) -> Change:
        """A call that the model missed becomes a clip, with a verdict."""
        row = add_span(
            self.store, span, {LOW_HZ: f"{band_hz[0]:.1f}", HIGH_HZ: f"{band_hz[1]:.1f}"}
        )
        change = self._verdict(np.array([row]), CALL)
        self.cursor.show(np.insert(self.cursor.rows, self.cursor.position, row), row)
        return change

    def undo(self) -> Change | None:
        return self._return_to(self.history.undo(self.reviewer))

    def redo(self) -> Change | None:
        return self._return_to(self.history.redo(self.reviewer))

    def _start(self, key: str, queue: Queue, row: int | None) -> None:
        self.sort = ""
        rows = self._arranged(queue)
        self.queue_key, self.queue = key, queue
        self.cursor.show(rows, row)

    def _arranged(self, queue: Queue) -> Ints:
        facts, clips = self.facts(), self.store.clips
        rows = queue.order(facts, queue.members(facts))
        if self.search:
            rows = rows[_contains(clips.name[rows], self.search)]
        if self.sort == "probability":
            scores = self.score_tables[0].scores(rows)
            return rows[np.argsort(-scores if self.descending else scores)]
        if self.sort:
            rows = rows[np.argsort(getattr(clips, self.sort)[rows], kind="stable")]
        return rows[::-1] if self.sort and self.descending else rows

    def _current(self) -> int:
        row = self.cursor.row
        if row is None:
            raise WhaleviewError("There is no clip in this queue.")
        return row

    def _verdict(self, rows: Ints, label: int) -> Change:
        shown: dict[str, Any] = (
            {}
            if self.is_blind
            else {"model": self.model.name[:200], "score": self.score_tables[0].scores(rows)}
        )
        what = label_name(label, self.model.card.class_name)
        change = self._do(EventKind.VERDICT, rows, what, label=label, queue=self.queue_key, **shown)
        if self.is_blind:
            self._revealed = np.append(self._revealed, rows)
        return change

    def _do(self, kind: bytes, rows: Ints, what: str, **values: Any) -> Change:
        whom = self.name(int(rows[0])) if len(rows) == 1 else counted(len(rows), "clip")
        change = Change(kind, rows, values, f"{whom}: {what}")
        self.history.do(change, self.reviewer)
        return change

    def _next_position(self) -> int:
        after = int(self.cursor.selected[-1]) + 1
        if (
            self.queue_key == DAYS
            and self._calendar
            and len(self._calendar.day_of) == len(self.store)
        ):
            is_confirmed = self._calendar.count(presence.verified(self.store)) >= self.calls_for_day
            is_open = ~is_confirmed[self._calendar.day_of[self.cursor.rows[after:]]]
            after += int(np.argmax(np.append(is_open, True)))
        return after

    def _return_to(self, change: Change | None) -> Change | None:
        self._just_judged = None
        if change:
            listed = self.cursor.rows[np.isin(self.cursor.rows, change.rows)]
            self.reach(int(listed[0] if len(listed) else change.rows[0]))
        return change


def _contains(names: Array, text: str) -> Mask:
    """In any letter case. Lowering all the bytes at once is what makes a million names quick."""
    if not text.isascii():
        return np.array(
            [text.casefold() in decode(name).casefold() for name in names.tolist()], bool
        )
    lowered = np.frombuffer(names.tobytes().lower(), names.dtype)
    return np.asarray(np.strings.find(lowered, text.lower().encode()) >= 0)
