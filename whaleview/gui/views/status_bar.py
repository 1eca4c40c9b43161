"""The status bar: what is saved and where, how far the review has come, and what is running."""

from html import escape

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from whaleview.gui.desk import Desk
from whaleview.gui.widgets.controls import action_button, label, named
from whaleview.review.undo import Change

TICK_MS = 150
MOST_CHARACTERS = 90


class Status(QStatusBar):
    def __init__(self, desk: Desk) -> None:
        super().__init__(sizeGripEnabled=False)
        self._desk = desk
        self.saved, self.reviewed, self.pointed = label(), label(), label()
        self.pointed.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.pointed.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.reviewed.setMargin(4)
        self.reviewed.setIndent(16)
        self._bar = named(QProgressBar(), "Progress")
        self._bar.setFixedWidth(280)
        self._cancel = action_button(desk.actions["cancel"], "Cancel")
        for control in (self._bar, self._cancel):
            control.setFixedHeight(self.reviewed.sizeHint().height() - 2)
        for part, stretch in (
            (self.saved, 0),
            (self.reviewed, 0),
            (self.pointed, 1),
            (self._bar, 0),
            (self._cancel, 0),
        ):
            self.addPermanentWidget(part, stretch)
        self._tick = QTimer(self, interval=TICK_MS)
        self._tick.timeout.connect(self._show_progress)
        desk.tasks.changed.connect(self._show_progress)
        desk.opened.connect(self._show_store)
        desk.saved.connect(self._show_saved)
        desk.save_failed.connect(lambda: self.saved.setText("✗ NOT SAVED"))
        desk.pointed.connect(self.pointed.setText)
        for signal in (desk.moved, desk.labels_changed):
            signal.connect(self._show_reviewed)
        desk.on("cancel", self._cancel_job)
        self._show_progress()

    def _show_store(self) -> None:
        store = self._desk.session.store
        where = str(store.path or "")
        where = where if len(where) <= MOST_CHARACTERS else "…" + where[-MOST_CHARACTERS:]
        self.saved.setText(
            where and (f"Read-only: {where}" if store.read_only_because else f"Saving to {where}")
        )
        self.saved.setToolTip(f"<p>{escape(str(store.path or ''))}</p>")

    def _show_saved(self, change: Change, verb: str) -> None:
        path = self._desk.session.store.path
        what = f"{verb} {change.description}".strip()
        self.saved.setText(
            f"✓ Saved to {path.name[-40:] if path else ''}.  {what[-MOST_CHARACTERS:]}"
        )

    def _show_reviewed(self) -> None:
        cursor, reviewed = self._desk.session.cursor, self._desk.session.store.reviewed
        text = f"{int(reviewed[cursor.rows].sum()):,} of {len(cursor.rows):,} reviewed" * bool(
            len(cursor.rows)
        )
        if len(cursor.selected) > 1:
            text += f", {len(cursor.selected):,} selected"
        elif cursor.position == len(cursor.rows) - 1:
            text += ", end of the queue"
        self.reviewed.setText(text)

    def _show_progress(self) -> None:
        job = self._desk.tasks.shown()
        self._bar.setVisible(job is not None)
        self._cancel.setVisible(job is not None)
        if job is None:
            self._tick.stop()
            return
        self._bar.setFormat(f"{job.stage[:36]} %p%")
        self._bar.setValue(round(100 * job.fraction))
        if not self._tick.isActive():
            self._tick.start()

    def _cancel_job(self) -> None:
        if job := self._desk.tasks.shown():
            job.cancel()
            self._show_progress()
