"""Inside the real program: notes what each window says as it shows, and then acts on it."""

import json
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication, QMainWindow, QMessageBox


def watch(out, act):
    texts = []

    def look(window):
        is_box = isinstance(window, QMessageBox)
        shown = [window.text()] if is_box else [one.text for one in window.messages.pending]
        texts.append("\n".join(shown))
        Path(out).write_text(json.dumps(texts))
        exec("window.close()" if is_box else act)

    class Watcher(QObject):
        def eventFilter(self, widget, event):
            if event.type() == QEvent.Type.Show and isinstance(widget, QMainWindow | QMessageBox):
                QTimer.singleShot(0, lambda: look(widget))
            return False

    application = QApplication([])
    application.installEventFilter(Watcher(application))
