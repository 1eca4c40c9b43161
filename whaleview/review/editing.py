"""The reviewer's changes: verdicts, reasons, notes, call bounds and added calls."""

from dataclasses import replace
from typing import Any

import numpy as np
from psygnal import Signal

from whaleview.audio.reading import Span
from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, label_name
from whaleview.base.report import counted
from whaleview.importing.entries import add_span
from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.blind_mode import BlindMode
from whaleview.review.clip_queue import ClipQueue
from whaleview.review.options import Options
from whaleview.review.undo import Change, UndoStack
from whaleview.review.visible import VisibleData
from whaleview.store import annotations
from whaleview.store.duplicates import with_copies
from whaleview.store.schema import EventKind
from whaleview.store.store import Store

MAX_MODEL_NAME_CHARACTERS = 200


class Editor:
    """Each change is on disk before the queue moves or a signal is emitted."""

    saved = Signal(str)  # what was done, in words
    clip_added = Signal()

    def __init__(
        self,
        store: Store,
        queue: ClipQueue,
        scoring: BackgroundScoring,
        visible: VisibleData,
        options: Options,
        blind_mode: BlindMode,
    ) -> None:
        self._store = store
        self._queue = queue
        self._scoring = scoring
        self._visible = visible
        self._options = options
        self._blind_mode = blind_mode
        self._undo_stack = UndoStack(store)
        # The clips of the last verdict, and the clip that it moved on to.
        self._last_verdict: tuple[Ints, int | None] | None = None

    def judge(self, label: int) -> None:
        """Give a verdict on the selection, and move past it."""
        row = self._queue.require_row()
        rows = self._queue.cursor.selected_rows
        require(
            len(rows) > 1 or not self._visible.is_loading(row),
            "That verdict was not saved, because the clip was not on screen yet.",
        )
        if self._options.values.covers_duplicates:
            rows = with_copies(self._store.clips, rows)
        change = self._record_verdict(rows, label)
        self._queue.move_past_selection()
        self._last_verdict = rows, self._queue.row
        self.saved.emit(change.description)

    def give_reason(self, reason: str) -> None:
        """Explain the verdict just given or, if the reviewer has moved since, the selection's."""
        rows = self._queue.cursor.selected_rows
        if self._last_verdict and self._last_verdict[1] == self._queue.row and len(rows) <= 1:
            rows = self._last_verdict[0]
        else:
            self._queue.require_row()
        change = self._record(EventKind.REASON, rows, f"reason {reason}", text=reason)
        self.saved.emit(change.description)

    def write_note(self, row: int, text: str) -> None:
        change = self._record(EventKind.NOTE, np.array([row]), "note", text=text)
        self.saved.emit(change.description)

    def set_bounds(self, row: int, start_s: float, end_s: float) -> None:
        start_s, end_s = sorted((round(start_s, 3), round(end_s, 3)))
        what = f"call from {start_s:.2f} to {end_s:.2f} s"
        rows = np.array([row])
        change = self._record(EventKind.BOUNDS, rows, what, call_start=start_s, call_end=end_s)
        self.saved.emit(change.description)

    def add_call(self, span: Span, low_hz: float, high_hz: float) -> None:
        """Make a clip of a call that the model missed, give it a verdict, and go to it."""
        row = add_span(self._store, span, (round(low_hz, 1), round(high_hz, 1)))
        self.clip_added.emit()
        change = self._record_verdict(np.array([row]), CALL)
        self._queue.insert(row)
        self.saved.emit(change.description)

    def undo(self) -> None:
        change = self._undo_stack.undo(self._options.values.reviewer)
        if change and change.kind is EventKind.VERDICT:
            self._blind_mode.hide_again(change.rows)
        self._return_to(change, "Undid")

    def redo(self) -> None:
        change = self._undo_stack.redo(self._options.values.reviewer)
        if change and change.kind is EventKind.VERDICT:
            self._blind_mode.reveal(change.rows)
        self._return_to(change, "Redid")

    def _record_verdict(self, rows: Ints, label: int) -> Change:
        table = self._scoring.tables[0]
        values: dict[str, Any] = {"label": label, "queue": self._queue.choice.key}
        # The history says what the reviewer could see.
        if not self._options.values.is_blind:
            values["model"] = table.model.name[:MAX_MODEL_NAME_CHARACTERS]
            values["score"] = table.scores(rows)
        what = label_name(label, table.model.card.class_name)
        change = replace(
            self._change(EventKind.VERDICT, rows, what, values),
            outdated_reasons=self._rows_with_outdated_reasons(rows, label),
        )
        self._undo_stack.do(change, self._options.values.reviewer)
        self._blind_mode.reveal(rows)
        return change

    def _rows_with_outdated_reasons(self, rows: Ints, label: int) -> Ints:
        """Return the clips whose reason explains an earlier verdict that this one reverses."""
        reversed_rows = rows[self._store.reviewed[rows] & (self._store.clips.label[rows] != label)]
        if not len(reversed_rows):
            return np.zeros(0, int)
        reasons = annotations.current_texts(self._store, EventKind.REASON, reversed_rows)
        return np.array([row for row, reason in reasons.items() if reason], int)

    def _record(self, kind: EventKind, rows: Ints, what: str, **values: Any) -> Change:
        change = self._change(kind, rows, what, values)
        self._undo_stack.do(change, self._options.values.reviewer)
        return change

    def _change(self, kind: EventKind, rows: Ints, what: str, values: dict[str, Any]) -> Change:
        subject = self._store.clips.name[rows[0]] if len(rows) == 1 else counted(len(rows), "clip")
        return Change(kind, rows, values, f"{subject}: {what}")

    def _return_to(self, change: Change | None, verb: str) -> None:
        """Go to the clip of a change that was undone or redone."""
        self._last_verdict = None
        if change is None:
            return
        self._queue.return_to(change.rows)
        self.saved.emit(f"{verb} {change.description}")
