"""The line above the clip that says which site and day the Day by day queue is on."""

from PySide6.QtWidgets import QSizePolicy, QWidget

from whaleview.gui.widgets.controls import bold_label, label, row
from whaleview.review.session import Session


class DayBar(QWidget):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        self.title = bold_label()
        self.text = label()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = row(self.title, self.text)
        layout.setStretch(1, 1)
        layout.setContentsMargins(8, 3, 8, 3)
        self.setLayout(layout)
        session.queue.moved.connect(self._refresh)
        session.options.changed.connect(self._refresh)
        session.calls_for_day.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        progress = self._session.queue.day_progress()
        if progress:
            self.title.setText(progress.title)
            self.text.setText("  ".join(progress.sentences))
        self.setVisible(progress is not None)
