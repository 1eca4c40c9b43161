"""Inside the real program: notes what each window says when it has opened, and then acts on it."""

import json
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMainWindow, QMessageBox


def watch(out, act):
    texts = {}

    def look():
        for window in QApplication.topLevelWidgets():
            is_box = isinstance(window, QMessageBox)
            is_new = window.isVisible() and window not in texts
            if is_new and (is_box or isinstance(window, QMainWindow)):
                shown = [window.text()] if is_box else [one.text for one in window.messages.pending]
                texts[window] = "\n".join(shown)
                Path(out).write_text(json.dumps([*texts.values()]))
                exec("window.close()" if is_box else act)

    timer = QTimer(QApplication([]), interval=20)
    timer.timeout.connect(look)
    timer.start()
