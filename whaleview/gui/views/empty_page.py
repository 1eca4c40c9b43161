"""What is shown in place of a clip: why there is none, and what to do next."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from whaleview.audio.reading import MissingAudio
from whaleview.base.report import counted
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import action_button, column, label, row
from whaleview.review.key_names import key_name
from whaleview.review.queues import DAYS, TEACHING
from whaleview.review.session import Session
from whaleview.review.snapshot import other_class_advice

OFFERED_ACTIONS = ("scan", "add_table", "relocate", "first_waiting", "results", "queue")
END_OF_QUEUE = "That was the last clip in this queue."
NOTHING_FOUND = "The scan found no calls. If you see one, drag a box around it in the context view."


class EmptyPage(QWidget):
    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__()
        self._session = session
        self.text = label(wrap=True)
        self.text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.text.setMargin(16)
        self._buttons = {name: action_button(actions[name]) for name in OFFERED_ACTIONS}
        self.setLayout(column(None, self.text, row(None, *self._buttons.values(), None), None))
        # Until some are hidden, the buttons would set the least width of every page.
        self.refresh()

    def refresh(self) -> None:
        text, offered = self._explanation()
        self.text.setText(text)
        for name, button in self._buttons.items():
            button.setVisible(name in offered)

    def _explanation(self) -> tuple[str, tuple[str, ...]]:
        """Return the text to show, and the names of the actions to offer."""
        session = self._session
        store = session.store
        choice = session.queue.choice
        if session.queue.row is not None:
            error = session.visible.audio_error(session.queue.row)
            if error is None:
                return "Reading the clip…", ()
            return str(error), ("relocate",) if isinstance(error, MissingAudio) else ()
        if choice.key == TEACHING and session.teaching.is_busy:
            return "Candidates will appear here as they are found.", ()
        if not store.clip_count and session.scan.is_running:
            return "Scanning. Calls will appear here as they are found.", ()
        if not store.clip_count and store.is_fully_scanned:
            return NOTHING_FOUND, ()
        if not store.clip_count:
            text = (
                f"This store has {counted(store.recording_count, 'recording')} and no clips yet.\n"
                "Scan for calls, or add a table from another detector."
            )
            return text, ("scan", "add_table")
        if session.queue.cursor.is_past_end:
            return self._ending()
        if choice.search:
            where = (
                "name or site" if session.options.values.is_blind else "name, site, note or class"
            )
            return f"No clip in this queue has '{choice.search}' in its {where}.", ()
        asks_model = not (choice.definition.by_detector and session.detectors.name)
        if asks_model and choice.definition.needs_model and not session.classes.suits_active_model:
            return other_class_advice(session.models.active, session.classes.name), ("queue",)
        if asks_model and choice.definition.needs_scores and session.is_scoring:
            return "Clips will appear here as they are scored.", ()
        text = choice.definition.when_empty
        if session.sites.name:
            text += f"\nOnly the site {session.sites.name} is shown."
        return text, self._ways_on()

    def _ending(self) -> tuple[str, tuple[str, ...]]:
        session = self._session
        rows = session.queue.cursor.rows
        waiting = len(rows) - session.visible.reviewed_count(rows)
        is_day_by_day = session.queue.choice.key == DAYS
        where = session.sites.name or "every site"
        lines = [f"Day by day has been through {where}." if is_day_by_day else END_OF_QUEUE]
        if waiting:
            lines.append(f"{counted(waiting, 'clip')} in this queue still without a verdict.")
        elif is_day_by_day and not session.queue.choice.search:
            lines.append("Each day is DETECTED, or has a verdict on every detection.")
        if session.queue.choice.key == TEACHING and session.teaching.is_in_use:
            lines.append("To search every recording with the model, scan for calls.")
        lines.append(
            f"{key_name('Up')} goes back to the last clip,"
            f" and {key_name('Ctrl+Z')} takes back its verdict."
        )
        return "\n".join(lines), ("first_waiting",) * bool(waiting) + self._ways_on()

    def _ways_on(self) -> tuple[str, ...]:
        if self._session.queue.choice.key == TEACHING and self._session.store.recording_count:
            return "scan", "queue"
        return ("results", "queue") if self._session.store.recording_count else ("queue",)
