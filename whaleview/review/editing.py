"""The reviewer's changes: verdicts, what a clip is instead, notes, call bounds and boxes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, label_name
from whaleview.base.report import counted
from whaleview.evaluation import audit
from whaleview.evaluation.audit_verdicts import AuditSetting
from whaleview.review.background_scoring import BackgroundScoring
from whaleview.review.blind_mode import BlindMode
from whaleview.review.browser import Browser
from whaleview.review.class_choice import ClassChoice
from whaleview.review.clip_queue import ClipQueue, QueueChoice
from whaleview.review.cursor import Cursor
from whaleview.review.key_names import key_name
from whaleview.review.options import Options
from whaleview.review.undo import Change, UndoStack
from whaleview.review.visible import VisibleData
from whaleview.store.duplicates import with_copies
from whaleview.store.schema import EventKind
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store

MAX_MODEL_NAME_CHARACTERS = 200


class NotOnScreen(WhaleviewError):
    """A verdict came before its clip was drawn."""


class NoAudioToJudge(WhaleviewError):
    """A verdict was on audio that cannot be seen or heard. A no could hide a call."""


@dataclass(frozen=True, eq=False)
class FollowUp:
    """A verdict of no or possible that was just given. The next number key is about its clips."""

    rows: Ints
    label: int
    choice: QueueChoice  # this and the cursor are the queue as the verdict left it
    cursor: Cursor


class Editor:
    """Each change is on disk before the queue moves or a signal is emitted."""

    saved = Signal(str)  # what was done, in words
    nothing_done = Signal(str)  # why, in words
    follow_up_changed = Signal()
    box_moved = Signal(int)  # with its row. This and the next come before `saved`
    box_added_or_deleted = Signal(int)

    def __init__(
        self,
        store: Store,
        queue: ClipQueue,
        classes: ClassChoice,
        scoring: BackgroundScoring,
        visible: VisibleData,
        options: Options,
        blind_mode: BlindMode,
        history: UndoStack,
        browser: Browser,
    ) -> None:
        self._store = store
        self._queue = queue
        self._classes = classes
        self._scoring = scoring
        self._visible = visible
        self._options = options
        self._blind_mode = blind_mode
        self._undo_stack = history
        self._browser = browser
        self._follow_up: FollowUp | None = None

    @property
    def follow_up(self) -> FollowUp | None:
        """The verdict that a number key would add to, or None if it would judge the selection."""
        return self._follow_up

    @property
    def reviewer(self) -> str:
        return self._options.values.reviewer

    def end_follow_up(self) -> None:
        self._set_follow_up(None)

    def follow_queue(self) -> None:
        """End the follow-up if the reviewer has gone to another clip, or has selected several."""
        follow_up = self._follow_up
        if follow_up is None:
            return
        cursor = self._queue.cursor
        # Scores or detections that arrive can put another clip on screen, unasked.
        is_refilled = (
            self._queue.choice is follow_up.choice and cursor.rows is not follow_up.cursor.rows
        )
        if is_refilled or (cursor.row == follow_up.cursor.row and len(cursor.selected) <= 1):
            self._follow_up = replace(follow_up, cursor=cursor)
        else:
            self.end_follow_up()

    def judge(self, label: int) -> None:
        """Give a verdict on the selection, and move past it."""
        rows = self._rows_to_judge()
        change = self._do(self.verdict(rows, label))
        self._queue.move_past_selection()
        follow_up = FollowUp(rows, label, self._queue.choice, self._queue.cursor)
        self._set_follow_up(None if label == CALL else follow_up)
        self.saved.emit(change.description)

    def judge_instead(self, text: str) -> None:
        """Give a no for the chosen class and a yes for another, on the selection, and move past it.

        Straight after a no, this is about that verdict's clips, and stays where it is. Straight
        after a possible, it leaves the verdict alone and keeps the class as its reason.
        """
        follow_up = self._follow_up
        rows = follow_up.rows if follow_up else self._rows_to_judge()
        if follow_up and follow_up.label == POSSIBLE:
            change = self.change(EventKind.REASON, rows, f"may be {text}", text=text)
        elif instead := self._classes.name_for(text):
            change = self.verdict(rows, NOT_CALL, instead)
        else:
            # A reviewer's list may have a word such as "maybe", which only explains a verdict.
            require(follow_up, f"'{text}' is not a class. Give a verdict, then press its key.")
            change = self.change(EventKind.REASON, rows, f"reason {text}", text=text)
        self._do(change)
        if not follow_up:
            self._queue.move_past_selection()
        self._announce(change.description)

    def write_note(self, row: int, text: str) -> None:
        change = self._do(self.change(EventKind.NOTE, np.array([row]), "note", text=text))
        self._announce(change.description)

    def set_bounds(self, row: int, start_s: float, end_s: float) -> None:
        start_s, end_s = sorted((round(start_s, 3), round(end_s, 3)))
        what = f"call from {start_s:.2f} to {end_s:.2f} s"
        rows = np.array([row])
        change = self.change(EventKind.BOUNDS, rows, what, call_start=start_s, call_end=end_s)
        self._announce(self._do(change).description)

    def edit_box(self, change: Change) -> None:
        """Make a change to a box, and go to it in the workspace that is on screen."""
        self._do(change)
        self._follow_boxes(change)
        self._go_to(change)
        self._announce(change.description)

    def undo(self) -> None:
        if self._undo_stack.pass_merge():
            self.nothing_done.emit(
                "A merge cannot be undone. Undo again to take back your own last change."
            )
        elif change := self._undo_stack.undo(self._options.values.reviewer):
            if change.gives_verdict:
                self._return_to_class(change)
                self._blind_mode.hide_again(change.rows)
            self._follow_boxes(change)
            self._go_to(change)
            self._announce(f"Undid {change.description}")
        else:
            self.nothing_done.emit("There is nothing to undo.")

    def redo(self) -> None:
        if change := self._undo_stack.redo(self._options.values.reviewer):
            if change.gives_verdict:
                self._return_to_class(change)
                self._blind_mode.reveal(change.rows)
            self._follow_boxes(change)
            self._go_to(change)
            self._announce(f"Redid {change.description}")
        else:
            self.nothing_done.emit("There is nothing to redo.")

    def verdict(
        self,
        rows: Ints,
        label: int,
        instead: str | None = None,
        *,
        class_name: str | None = None,
        queue: str | None = None,
        shows_score: bool = True,
    ) -> Change:
        """Return the change that gives a verdict, by default for the chosen class and queue."""
        class_name = class_name or self._classes.name
        is_chosen = class_name == self._classes.name
        table = self._scoring.detector
        values: dict[str, Any] = {"label": label, "queue": queue or self._queue.choice.key}
        if values["queue"] == audit.QUEUE:
            values["text"] = AuditSetting(table.name, self._scoring.chosen_threshold).text
        # The history says what the reviewer could see.
        is_for_class = table is not self._scoring.tables[0] or self._classes.suits_active_model
        if shows_score and is_chosen and is_for_class and not self._options.values.is_blind:
            values["model"] = table.name[:MAX_MODEL_NAME_CHARACTERS]
            scores = table.scale.sign * table.scores(rows)
            values["score"] = np.where(np.abs(scores) <= np.finfo(np.float32).max, scores, np.nan)
        what = f"{instead} instead" if instead else label_name(label, class_name)
        is_reversed = self._store.reviewed[rows] & (self._store.clips.label[rows] != label)
        is_reversed &= is_chosen
        return replace(
            self.change(EventKind.VERDICT, rows, what, **values),
            class_name=class_name,
            instead=instead,
            outdated_reasons=self._rows_with_reasons(rows if instead else rows[is_reversed]),
        )

    def change(self, kind: EventKind, rows: Ints, what: str, **values: Any) -> Change:
        subject = self._store.clips.name[rows[0]] if len(rows) == 1 else counted(len(rows), "clip")
        return Change(kind, rows, values, f"{subject}: {what}", self._classes.name)

    def _return_to_class(self, change: Change) -> None:
        # The browser shows every class, and another's settings would hide the box.
        if not self._browser.is_shown:
            self._classes.choose(change.class_name)

    def _follow_boxes(self, change: Change) -> None:
        for step in change.steps:
            if step.kind in (EventKind.MOVE, EventKind.UNDO):
                self.box_moved.emit(int(step.rows[0]))
            elif step.kind in (EventKind.DRAW, EventKind.DELETE):
                self.box_added_or_deleted.emit(int(step.rows[0]))

    def _go_to(self, change: Change) -> None:
        """Show the clip that was changed, without leaving the workspace."""
        clips = self._store.clips
        # An undone drawing may have been the first step of moving a detection.
        rows = [int(step.rows[0]) for step in change.steps]
        row = next((one for one in rows if not clips.removed[one]), rows[0])
        if not self._browser.is_shown or clips.recording[row] == NO_RECORDING:
            if row != rows[0]:
                self._queue.drop(rows[0])
            if change.kind is EventKind.DRAW and not clips.removed[row]:
                self._queue.insert(row)
            else:
                self._queue.return_to(change.rows)
            return
        self._queue.follow_verdicts()
        self._browser.select_box(row)
        if clips.deleted[row]:
            self._browser.select(None)

    def _rows_to_judge(self) -> Ints:
        row = self._queue.require_row()
        rows = self._queue.cursor.selected_rows
        if len(rows) == 1 and self._visible.is_loading(row):
            raise NotOnScreen("That verdict was not saved, because the clip was not on screen yet.")
        self._require_audio(rows)
        if self._options.values.covers_duplicates:
            rows = with_copies(self._store.clips, rows)
            rows = rows[self._store.clips.removed[rows] == 0]
        return rows

    def _require_audio(self, rows: Ints) -> None:
        unreadable = self._visible.unreadable_among(rows)
        if not len(unreadable):
            return
        which = "this clip" if len(rows) == 1 else f"{len(unreadable):,} of the selected clips"
        advice = (
            "If it has moved, use File > Find missing audio."
            f" If it is back, press {key_name('F5')}."
        )
        if np.any(self._store.clips.recording[unreadable] != NO_RECORDING):
            advice += " If it is lost, leave its recording out in Recordings > Deployments."
        raise NoAudioToJudge(
            f"That verdict was not saved, because the audio of {which} cannot be read.\n{advice}"
        )

    def _rows_with_reasons(self, rows: Ints) -> Ints:
        if not len(rows):
            return rows
        reasons = self._store.current_events(EventKind.REASON, rows)
        events = self._store.events
        return np.unique(events.clip[reasons[~events.text.equals("", reasons)]])

    def _do(self, change: Change) -> Change:
        self._undo_stack.do(change, self._options.values.reviewer)
        if change.gives_verdict:
            self._blind_mode.reveal(change.rows)
        return change

    def _announce(self, description: str) -> None:
        self.end_follow_up()
        self.saved.emit(description)

    def _set_follow_up(self, follow_up: FollowUp | None) -> None:
        if follow_up is not self._follow_up:
            self._follow_up = follow_up
            self.follow_up_changed.emit()
