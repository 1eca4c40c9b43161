"""One session's workspaces, of which one is shown, and the toolbar that they share."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from whaleview.gui.action_table import UNAVAILABLE_ACTIONS
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.area import PANELS
from whaleview.gui.session_timers import SessionTimers
from whaleview.gui.settings import Settings
from whaleview.gui.sound_output import SoundOutput
from whaleview.gui.views.toolbar import Toolbar
from whaleview.gui.workspaces.results import ResultsWorkspace
from whaleview.gui.workspaces.review import ReviewWorkspace
from whaleview.review.session import Session

# What these do can be seen only in Review, so they go there.
ACTIONS_SHOWN_IN_REVIEW = ("undo", "redo", *PANELS)


class WorkspaceStack(QStackedWidget):
    """It is deleted, with its toolbar and all its views, when its session ends."""

    def __init__(
        self,
        window: QMainWindow,
        session: Session,
        actions: Actions,
        file_dialogs: FileDialogs,
        settings: Settings,
    ) -> None:
        super().__init__(window)
        self._window = window
        self._actions = actions
        self.output = SoundOutput(self, session.messages, actions, settings)
        self.review = ReviewWorkspace(session, actions, file_dialogs, settings, self.output)
        self.results = ResultsWorkspace(session, actions, file_dialogs)
        # By the name of the action that shows each.
        self._workspaces: dict[str, ReviewWorkspace | ResultsWorkspace] = {
            "review": self.review,
            "results": self.results,
        }
        self._current_name = ""
        self.toolbar = Toolbar(session, actions, self.output.speed)
        window.addToolBar(self.toolbar)
        self._timers = SessionTimers(self, session)
        for name, workspace in self._workspaces.items():
            self.addWidget(workspace)
            actions.on(name, partial(self.switch_to, name))
        for name in ACTIONS_SHOWN_IN_REVIEW:
            actions.on(name, partial(self.switch_to, "review"))
        actions.on("save_figure", lambda: self._workspaces[self._current_name].save_figure())

    def switch_to(self, name: str) -> None:
        for other in self._workspaces:
            self._actions[other].setChecked(other == name)
        if name != self._current_name:
            self._current_name = name
            self._actions.disable_only(UNAVAILABLE_ACTIONS[name])
            self.setCurrentWidget(self._workspaces[name])
            self._workspaces[name].setFocus()

    def stop(self) -> None:
        """Stop the sound and every timer, so that nothing more is asked of the session."""
        self.review.playback.stop()
        for part in self._parts():
            for timer in part.findChildren(QTimer):
                timer.stop()

    def remove_from_window(self) -> None:
        self.review.docks.detach()
        self._window.removeToolBar(self.toolbar)
        for part in self._parts():
            part.hide()
            part.deleteLater()
        self.stop()

    def _parts(self) -> list[QWidget]:
        return [self, self.toolbar]
