"""What the docks share: they work only while they can be seen, and always in the background."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QWidget

from whaleview.base.errors import WhaleviewError
from whaleview.base.progress import Progress
from whaleview.gui.desk import Desk
from whaleview.gui.widgets.controls import column, label


class Panel(QWidget):
    """A subclass gives `job` and `present`. Why a job cannot be done is said in the panel."""

    is_quick = True

    def __init__(self, desk: Desk, follows: Iterable[SignalInstance]) -> None:
        super().__init__()
        self.desk, self.message = desk, label(wrap=True)
        self.is_stale = True
        self._soon = desk.timer(0, self._start)
        for signal in follows:
            signal.connect(self.refresh)

    def job(self) -> Callable[[Progress], Any]:
        """Take what is needed from the session now, and return the work to do with it."""
        raise NotImplementedError

    def present(self, result: Any) -> None:
        raise NotImplementedError

    def arrange(self, body: QWidget | QLayout, *controls: QWidget | QLayout) -> None:
        self.setLayout(layout := column(self.message, body, *controls))
        layout.setContentsMargins(6, 0, 6, 2)
        layout.setSpacing(3)
        layout.setStretch(1, 1)

    def refresh(self) -> None:
        self.is_stale = True
        if self.isVisible():
            self._soon.start()

    def showEvent(self, _: QShowEvent) -> None:
        if self.is_stale:
            self._soon.start()

    def say(self, text: str) -> None:
        self.message.setText(text)
        self.message.setVisible(bool(text))

    def _start(self) -> None:
        self.is_stale, work = False, self.job()
        if not self.is_quick:
            self.say("Working…")

        def guarded(progress: Progress) -> Any:
            try:
                return work(progress)
            except WhaleviewError as error:
                return str(error)

        self.desk.run(type(self).__name__, guarded, self._finished, quiet=self.is_quick)

    def _finished(self, result: Any) -> None:
        self.say(result if isinstance(result, str) else "")
        if not isinstance(result, str):
            self.present(result)
