"""The right-click menu of the selected clips, in the list and in the grid."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from whaleview.gui.action_table import VERDICT_ACTIONS
from whaleview.gui.actions import Actions
from whaleview.review.key_names import key_name
from whaleview.review.session import Session


class ClipMenu(QMenu):
    """Its entries are the window's own actions, so they show their keys."""

    def __init__(self, parent: QWidget, session: Session, actions: Actions) -> None:
        super().__init__(parent)
        self._session = session
        self._actions = actions
        self.addActions([actions[name] for name in VERDICT_ACTIONS])
        self.addAction(actions.submenu("instead").menuAction())
        self.addAction(actions["note"])
        self.addSeparator()
        # After a tab, the key is only shown. It belongs to the action that this one triggers.
        text = f"Show in Recordings\t{key_name('F3')}"
        self._show_in_recordings = self.addAction(text, self._show_clip)
        self.addActions([actions[name] for name in ("play", "pin", "similar")])
        self.addSeparator()
        self.addAction("Copy the name", self._copy_names)

    def offer(self, position: QPoint) -> None:
        row = self._session.queue.row
        if row is not None:
            # After a no, a number key is about that verdict's clips. This menu is about these.
            self._session.editor.end_follow_up()
            self._show_in_recordings.setEnabled(self._session.store.is_in_recording(row))
            self.popup(position)

    def _show_clip(self) -> None:
        self._actions["recordings"].trigger()
        # F3 alone would leave a reviewer where they last were in the recordings.
        self._session.browser.select_box(self._session.queue.require_row())

    def _copy_names(self) -> None:
        rows = self._session.queue.cursor.selected_rows
        QApplication.clipboard().setText("\n".join(self._session.store.clip_names(rows)))
