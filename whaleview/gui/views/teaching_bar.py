"""The line above the clip that says what a taught model has learnt from."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import action_button, label, plain_tip, row
from whaleview.review.queues import TEACHING
from whaleview.review.session import Session


class TeachingBar(QWidget):
    """It is on screen in the queue that teaches, so that it never moves a clip that is there."""

    def __init__(self, parent: QWidget, session: Session, actions: Actions) -> None:
        super().__init__(parent)
        self._session = session
        self.text = label()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        again = action_button(actions["find_more"])
        again.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # the list keeps the keys after a click
        layout = row(self.text, again)
        layout.setStretch(0, 1)
        layout.setContentsMargins(8, 0, 4, 0)
        self.setLayout(layout)
        for signal in (
            session.teaching.changed,
            session.queue.rows_changed,
            session.classes.changed,
            session.options.blind_changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        status = self._session.teaching.status
        self.text.setText(status)
        self.text.setToolTip(plain_tip(status))
        self.setVisible(bool(status) and self._session.queue.choice.key == TEACHING)
