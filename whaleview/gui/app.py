"""Starting the window."""

import gc
import signal
import sys
from collections.abc import Sequence

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from whaleview.base.files import bundled
from whaleview.gui.window import Window
from whaleview.models.classifier import Classifier
from whaleview.review.opening import OpenRequest

WAKE_MS = 200


def run(request: OpenRequest, models: Sequence[Classifier], reviewer: str | None) -> int:
    # A collection on a worker thread could destroy Qt objects there, which crashes.
    gc.disable()
    application = QApplication.instance() or QApplication(["whaleview"])
    QApplication.setStyle("Fusion")
    QApplication.setWindowIcon(QIcon(str(bundled("resources") / "icon.svg")))
    window = Window(models, reviewer)
    if not request.is_empty:
        window.files.open_now(request)
    window.show()
    window.activateWindow()
    # What exists by now lasts as long as the window, so no collection need walk through it.
    gc.freeze()
    collector = GarbageCollector()

    sys.excepthook = lambda _kind, error, _trace: window.desk.fail(error)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    # Python handles signals only while it runs, so it is woken now and then.
    waker = QTimer(collector.timer, interval=WAKE_MS)
    waker.timeout.connect(lambda: None)
    waker.start()
    return application.exec()
