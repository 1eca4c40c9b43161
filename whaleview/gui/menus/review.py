"""The Review menu: verdicts, classes, undo and the reviewer's modes."""

from functools import partial

from PySide6.QtWidgets import QInputDialog, QWidget

from whaleview.gui.action_table import VERDICT_ACTIONS
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.classes import ClassesDialog
from whaleview.gui.menus.instead import InsteadMenu
from whaleview.gui.settings import Settings
from whaleview.review.clip_queue import SortKey
from whaleview.review.editing import NoAudioToJudge, NotOnScreen
from whaleview.review.manager import SessionManager
from whaleview.review.messages import Message, Remedy, Topic

SORT_TITLES = {
    SortKey.QUEUE: "Queue's own order",
    SortKey.NAME: "Name",
    SortKey.TIME: "Date and time",
    SortKey.SITE: "Site",
    SortKey.LABEL: "Label",
    SortKey.CLASS: "Class",
    SortKey.PROBABILITY: "Score",
}
MAX_REVIEWER_CHARACTERS = 100


class ReviewMenu:
    def __init__(
        self, window: QWidget, manager: SessionManager, actions: Actions, settings: Settings
    ) -> None:
        self._window = window
        self._manager = manager
        self._actions = actions
        self._settings = settings
        for name, label in VERDICT_ACTIONS.items():
            actions.always_on(name, partial(self._judge, label))
        actions.always_on("undo", manager.undo)
        actions.always_on("redo", manager.redo)
        actions.always_on("reviewer", self._ask_reviewer)
        actions.always_on("classes", self._edit_classes)
        actions.always_on("blind", self._set_modes)
        actions.always_on("cover", self._set_modes)
        for key, title in SORT_TITLES.items():
            actions.submenu("sort").addAction(title, partial(self._sort_by, key))
        self._instead_menu = InsteadMenu(window, manager, actions.submenu("instead"), settings)
        manager.session_changed.connect(self._show_blind_mode)
        manager.messages.explain(NotOnScreen, _refusal)
        find = Remedy("Find the audio…", actions["relocate"].trigger)
        manager.messages.explain(NoAudioToJudge, partial(_refusal, remedy=find))

    def _show_blind_mode(self) -> None:
        self._actions["blind"].setChecked(self._manager.session.options.values.is_blind)

    def _judge(self, label: int) -> None:
        self._manager.session.editor.judge(label)

    def _edit_classes(self) -> None:
        session = self._manager.session
        session.writer.require_open()
        ClassesDialog(self._window, session).show()

    def _sort_by(self, key: SortKey) -> None:
        self._manager.messages.attempt(self._manager.session.queue.sort_by, key)

    def _set_modes(self) -> None:
        self._manager.session.options.update(
            is_blind=self._actions.is_checked("blind"),
            covers_duplicates=self._actions.is_checked("cover"),
        )

    def _ask_reviewer(self) -> None:
        current = self._manager.session.options.values.reviewer
        text, is_accepted = QInputDialog.getText(
            self._window, "Reviewer", "Your name:", text=current
        )
        name = text.strip()[:MAX_REVIEWER_CHARACTERS]
        if is_accepted and name:
            self._manager.session.options.update(reviewer=name)
            self._settings.set("reviewer", name)


def _refusal(error: Exception, remedy: Remedy | None = None) -> Message:
    return Message(str(error), remedy=remedy, topic=Topic.REFUSED_VERDICT)
