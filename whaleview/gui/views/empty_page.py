"""What is shown in place of a clip: why there is none, and what to do next."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from whaleview.audio.reading import MissingAudio
from whaleview.base.report import counted
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import action_button, column, label, row
from whaleview.review.session import Session

OFFERED_ACTIONS = (
    "open_folder",
    "open_files",
    "demo",
    "scan",
    "add_table",
    "relocate",
    "last",
    "queue",
)
NOTHING_OPEN = (
    "Open a folder of clips or recordings, or drop one here.\n"
    "Drop its table of labels with it, if it has one."
)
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
        if not store.clip_count and not store.recording_count:
            return NOTHING_OPEN, ("open_folder", "open_files", "demo")
        if not store.clip_count and store.is_fully_scanned:
            return NOTHING_FOUND, ()
        if not store.clip_count:
            text = (
                f"This store has {counted(store.recording_count, 'recording')} and no clips yet.\n"
                "Scan for calls, or add a table from another detector."
            )
            return text, ("scan", "add_table")
        if session.queue.cursor.is_past_end:
            return END_OF_QUEUE, ("last", "queue")
        if choice.search:
            return f"No clip in this queue has '{choice.search}' in its name.", ()
        if choice.definition.needs_scores and session.is_scoring:
            return "Clips will appear here as they are scored.", ()
        return choice.definition.when_empty, ("queue",)
