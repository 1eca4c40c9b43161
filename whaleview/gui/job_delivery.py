"""Bringing background jobs' results to the window's thread, through Qt's event loop."""

from PySide6.QtCore import QObject, Qt, Signal

from whaleview.review.jobs import JobRunner
from whaleview.review.messages import Messages


class JobDelivery(QObject):
    _result_ready = Signal()

    def __init__(self, parent: QObject, messages: Messages) -> None:
        super().__init__(parent)
        self.runner = JobRunner(self._result_ready.emit, messages.show_error)
        self._result_ready.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self) -> None:
        self.runner.deliver()
