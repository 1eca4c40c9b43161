"""One session's workspaces, of which one is shown, and the toolbar that they share."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from whaleview.gui.action_table import TEXTS_IN_RECORDINGS, UNAVAILABLE_ACTIONS
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.area import PANELS
from whaleview.gui.session_timers import SessionTimers
from whaleview.gui.settings import Settings
from whaleview.gui.sound_output import SoundOutput
from whaleview.gui.views.toolbar import Toolbar
from whaleview.gui.workspaces.recordings import RecordingsWorkspace
from whaleview.gui.workspaces.results import ResultsWorkspace
from whaleview.gui.workspaces.review import ReviewWorkspace
from whaleview.review.session import Session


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
        self._session = session
        self._actions = actions
        # A session may go on from one that was browsing. Qt hides each workspace that is added.
        self._was_browsing = session.browser.is_shown
        self.output = SoundOutput(self, session.messages, actions, settings)
        self.review = ReviewWorkspace(session, actions, file_dialogs, settings, self.output)
        self.recordings = RecordingsWorkspace(session, actions, file_dialogs, self.output)
        self.results = ResultsWorkspace(session, actions, file_dialogs)
        # By the name of the action that shows each.
        self._workspaces: dict[str, ReviewWorkspace | RecordingsWorkspace | ResultsWorkspace] = {
            "review": self.review,
            "recordings": self.recordings,
            "results": self.results,
        }
        self._current_name = ""
        self._shared_row: int | None = None  # the clip that Review and Recordings last agreed on
        self._had_audio = False
        self._is_waiting_for_clips = False
        self.toolbar = Toolbar(session, actions, self.output)
        window.addToolBar(self.toolbar)
        self._timers = SessionTimers(self, session)
        for name, workspace in self._workspaces.items():
            self.addWidget(workspace)
            actions.on(name, partial(self.switch_to, name))
        for name in PANELS:
            actions.on(name, partial(self.switch_to, "review"))
        for name in ("undo", "redo"):
            actions.on(name, self._leave_results)
        session.writer.contents_changed.connect(self._follow_first_contents)
        session.teaching.began.connect(self._show_review)
        actions.on("save_figure", lambda: self._workspaces[self._current_name].save_figure())

    def show_first(self) -> None:
        if self._was_browsing:
            self._shared_row = self._session.queue.row
            self.switch_to("recordings")
        else:
            self.switch_to("review")
        self._follow_first_contents()

    def switch_to(self, name: str) -> None:
        for other in self._workspaces:
            self._actions[other].setChecked(other == name)
        if name == self._current_name:
            return
        self._is_waiting_for_clips = False
        self._share_selection(name)
        self._current_name = name
        self._actions.disable_only(UNAVAILABLE_ACTIONS[name])
        if name == "recordings":
            self._actions.override(self.recordings.handlers, TEXTS_IN_RECORDINGS)
        else:
            self._actions.override({}, {})
        self.setCurrentWidget(self._workspaces[name])
        self._workspaces[name].setFocus()

    def stop(self) -> None:
        """Stop the sound and every timer, so that nothing more is asked of the session."""
        self.review.playback.stop()
        self.recordings.listening.stop()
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

    def _share_selection(self, next_name: str) -> None:
        """Take the clip along. A reviewer who has not chosen another stays where they were."""
        session = self._session
        row = session.queue.row
        if self._current_name == "recordings":
            selected_row = session.browser.selected_row
            if selected_row is not None and selected_row != row:
                session.queue.go_to_row(selected_row)
            self._shared_row = session.queue.row
        elif next_name == "recordings" and row is not None and row != self._shared_row:
            self._shared_row = row
            if session.store.is_in_recording(row) and not session.browser.hides_detector:
                session.browser.select_box(row)

    def _show_review(self) -> None:
        self.switch_to("review")

    def _leave_results(self) -> None:
        """What an undo does cannot be seen there."""
        if self._current_name == "results":
            self.switch_to("review")

    def _follow_first_contents(self) -> None:
        """Recordings alone leave Review empty. It comes back with the first clips, if the reviewer
        has not begun to browse."""
        session = self._session
        store = session.store
        if store.recording_count and not (store.clip_count or self._had_audio):
            self.switch_to("recordings")
            self._is_waiting_for_clips = True
        elif store.clip_count and self._is_waiting_for_clips:
            self._is_waiting_for_clips = False
            is_browsing = (
                session.browser.start_s or session.selection.place or self.output.is_playing
            )
            if not is_browsing and not self.recordings.paging_bar.isVisible():
                self.switch_to("review")
                self._shared_row = None
        self._had_audio |= bool(store.recording_count or store.clip_count)

    def _parts(self) -> list[QWidget]:
        return [self, self.toolbar]
