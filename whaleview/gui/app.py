"""Starting the window."""

import gc
import signal
from collections.abc import Sequence

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QCoreApplication, QTimer

from whaleview.base.crashes import log_earlier_crashes
from whaleview.base.errors import require
from whaleview.base.uncaught import catching_uncaught
from whaleview.gui.error_delivery import ErrorDelivery
from whaleview.gui.handler_guard import guard_handlers
from whaleview.gui.identity import named_application
from whaleview.gui.window import Window
from whaleview.models.classifier import Classifier
from whaleview.review.opening import OpenRequest

SIGNAL_CHECK_MS = 200
COLLECT_DELAY_MS = 1000  # by then Qt has deleted the closed session's views


def run(
    request: OpenRequest, models: Sequence[Classifier], reviewer: str | None, use_store_model: bool
) -> int:
    """Show the window until it is closed. Returns the exit status."""
    # A collection on a worker thread could destroy Qt objects there, which crashes.
    gc.disable()
    application = named_application()
    guard_handlers()
    errors = ErrorDelivery()
    with catching_uncaught(errors.catch):
        window = Window(request, models, reviewer, use_store_model)
        errors.deliver_to(window)
        if log_earlier_crashes():
            window.messages.tell_of_crash()
        status = _show_until_closed(application, window)
    errors.raise_unshown()
    require(not window.closing_problem, window.closing_problem)
    return status


def _show_until_closed(application: QCoreApplication, window: Window) -> int:
    window.show_on_screen()
    window.activateWindow()
    # What exists by now lasts until another store is opened, so no collection need walk through it.
    gc.freeze()
    window.manager.session_changed.connect(
        lambda: QTimer.singleShot(COLLECT_DELAY_MS, _free_closed_session)
    )
    collector = GarbageCollector()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    # Python handles signals only while Python code runs, so a timer runs some now and then.
    signal_check = QTimer(collector.timer, interval=SIGNAL_CHECK_MS)
    signal_check.timeout.connect(lambda: None)
    signal_check.start()
    return application.exec()


def _free_closed_session() -> None:
    gc.unfreeze()
    gc.collect()
    gc.freeze()
