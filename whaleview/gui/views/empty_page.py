"""What is shown in place of a clip: why there is none, and what to do next."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from whaleview.base.report import counted
from whaleview.gui.desk import Desk
from whaleview.gui.widgets.controls import action_button, column, label, row


class Empty(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, self.text = desk, label(wrap=True)
        self.text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.text.setMargin(16)
        names = ("open_folder", "open_files", "demo", "scan", "add_table", "relocate", "queue")
        self._buttons = {name: action_button(desk.actions[name]) for name in names}
        self.setLayout(column(None, self.text, row(None, *self._buttons.values(), None), None))

    def explain(self) -> None:
        text, offered = self._situation()
        self.text.setText(text)
        for name, made in self._buttons.items():
            made.setVisible(name in offered)

    def _situation(self) -> tuple[str, tuple[str, ...]]:
        session = self._desk.session
        store, row = session.store, session.cursor.row
        if row is not None:
            return session.unreadable.get(row, ""), ("relocate",)
        if len(store.recordings) and not len(store):
            if store.recordings.scanned.all():
                return (
                    (
                        "The scan found no calls. If you see one, drag a box around it in the"
                        " context view."
                    ),
                    (),
                )
            return (
                (
                    f"This store has {counted(len(store.recordings), 'recording')} and no clips"
                    " yet.\nScan for calls, or add a table from another detector."
                ),
                ("scan", "add_table"),
            )
        if not len(store):
            return (
                (
                    "Open a folder of clips or recordings, or drop one here.\nDrop its table of"
                    " labels with it, if it has one."
                ),
                ("open_folder", "open_files", "demo"),
            )
        if session.search:
            return f"No clip in this queue has '{session.search}' in its name.", ()
        if session.queue.needs_scores and self._desk.tasks.is_running("scoring"):
            return "Clips will appear here as they are scored.", ()
        return session.queue.when_empty, ("queue",)
