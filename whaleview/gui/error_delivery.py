"""Bringing the errors that nothing caught, on any thread, to the window's messages."""

import queue
import traceback

from PySide6.QtCore import QObject, Qt, Signal

from whaleview.base.error_log import log_error, origin, unwrapped
from whaleview.base.errors import WhaleviewError
from whaleview.gui.handler_guard import EMPTY_RESULTS
from whaleview.gui.window import Window

# Qt calls these at every repaint, which showing or dismissing a message itself brings about.
PAINTING = {"paintEvent", *EMPTY_RESULTS}


class ErrorDelivery(QObject):
    _caught = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._errors: queue.SimpleQueue[BaseException] = queue.SimpleQueue()
        self._painting_errors: set[object] = set()
        self._window: Window | None = None
        self._caught.connect(self._show_next, Qt.ConnectionType.QueuedConnection)

    def deliver_to(self, window: Window) -> None:
        """Call this before the event loop starts."""
        self._window = window

    def catch(self, error: BaseException) -> None:
        """Log an error at once, in case a crash follows. Widgets may change only later."""
        if not isinstance(unwrapped(error), WhaleviewError | OSError):
            log_error(error)
        frames = traceback.walk_tb(error.__traceback__)
        if any(frame.f_code.co_name in PAINTING for frame, _ in frames):
            # The frames hold a painter, and Qt crashes if that outlives the paint event.
            traceback.clear_frames(error.__traceback__)
            if origin(error) in self._painting_errors:
                return
            self._painting_errors.add(origin(error))
        self._errors.put(error)
        self._caught.emit()

    def raise_unshown(self) -> None:
        """Raise an error that came as the window closed, for the command to report."""
        if not self._errors.empty():
            raise self._errors.get()

    def _show_next(self) -> None:
        if self._window and self._window.isVisible():
            self._window.messages.show_error(self._errors.get())
