"""The status bar: what is saved and where, how far the review has come, and what is running."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import action_button, label, named, plain_tip
from whaleview.review.manager import SessionManager
from whaleview.store import readers

PROGRESS_MS = 150
MAX_CHARACTERS = 90


class StatusBar(QStatusBar):
    """It outlasts a session, because it also shows the jobs that do."""

    def __init__(self, manager: SessionManager, actions: Actions) -> None:
        super().__init__(sizeGripEnabled=False)
        self._manager = manager
        self.saved_text = label()
        self.reviewed_text = label()
        self.hover_text = label()
        self._progress = named(QProgressBar(), "Progress")
        self._cancel = action_button(actions["cancel"], "Cancel")
        self._lay_out()
        self._progress_timer = QTimer(self, interval=PROGRESS_MS)
        self._progress_timer.timeout.connect(self._show_progress)
        manager.runner.changed.connect(self._show_progress)
        manager.session_changed.connect(self._follow_session)
        manager.messages.save_failed.connect(self._show_not_saved)
        actions.always_on("cancel", self._cancel_job)
        self._show_progress()

    def _lay_out(self) -> None:
        self.hover_text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.hover_text.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.saved_text.setMinimumWidth(1)  # a long path must not widen the window
        self.reviewed_text.setMargin(4)
        self.reviewed_text.setIndent(16)
        self._progress.setFixedWidth(280)
        self.addPermanentWidget(self.saved_text)
        self.addPermanentWidget(self.reviewed_text)
        self.addPermanentWidget(self.hover_text, stretch=1)
        for control in (self._progress, self._cancel):
            control.setFixedHeight(self.reviewed_text.sizeHint().height() - 2)
            self.addPermanentWidget(control)

    def _follow_session(self) -> None:
        session = self._manager.session
        session.writer.file_changed.connect(self._show_store)
        session.editor.saved.connect(self._show_saved)
        session.editor.nothing_done.connect(self._show_nothing_done)
        session.queue.moved.connect(self._show_reviewed)
        session.visible.labels_changed.connect(self._show_reviewed)
        self.hover_text.clear()
        self._show_store()
        self._show_reviewed()

    def _show_store(self) -> None:
        store = self._manager.session.store
        path = str(store.path)
        shortened = path if len(path) <= MAX_CHARACTERS else "…" + path[-MAX_CHARACTERS:]
        state = "Read-only:" if store.read_only_because else "Saving to"
        self.saved_text.setText(f"{state} {shortened}")
        self.saved_text.setToolTip(plain_tip(path))

    def _show_saved(self, description: str) -> None:
        path = self._manager.session.store.path
        file_name = path.name[-40:] if path else ""
        self.saved_text.setText(f"✓ Saved to {file_name}.  {description[-MAX_CHARACTERS:]}")

    def _show_nothing_done(self, reason: str) -> None:
        self.saved_text.setText(reason)

    def _show_not_saved(self) -> None:
        self.saved_text.setText("✗ NOT SAVED")

    def _show_reviewed(self) -> None:
        session = self._manager.session
        cursor = session.queue.cursor
        rows = session.rows_to_review
        if not len(rows):
            self.reviewed_text.clear()
            return
        text = f"{session.visible.reviewed_count(rows):,} of {len(rows):,} reviewed"
        if len(cursor.selected) > 1:
            text += f", {len(cursor.selected):,} selected"
        elif cursor.position >= len(cursor.rows) - 1:
            text += ", end of the queue"
        self.reviewed_text.setText(text)

    def _show_progress(self) -> None:
        job = self._manager.runner.job_with_progress()
        self._progress.setVisible(job is not None)
        self._cancel.setVisible(job is not None)
        if job is None:
            self._progress_timer.stop()
            return
        share = "" if job.stage == readers.STAGE else " %p%"  # a wait has no known end
        self._progress.setFormat(f"{(job.stage or job.title)[:36]}{share}")
        self._progress.setValue(round(100 * job.fraction))
        if not self._progress_timer.isActive():
            self._progress_timer.start()

    def _cancel_job(self) -> None:
        job = self._manager.runner.job_with_progress()
        if job:
            self._manager.messages.tell(f"Cancelled: {job.title}.")
            self._manager.runner.cancel(job)
