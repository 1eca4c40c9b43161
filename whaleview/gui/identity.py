"""The names and the icon by which the desktop knows whaleview."""

import ctypes
import sys

from PySide6.QtCore import QCoreApplication
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from whaleview.base.files import bundled

NAME = "whaleview"
# Without an ID of its own, Windows' taskbar counts the window as Python's, and shows Python's icon.
WINDOWS_APP_ID = "whaleview.whaleview"


def named_application() -> QCoreApplication:
    """Return Qt's application, which is made if there is none. Call this before any window."""
    if sys.platform == "win32":
        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID(WINDOWS_APP_ID)
    QApplication.setApplicationName(NAME)
    QApplication.setDesktopFileName(NAME)
    application = QApplication.instance() or QApplication([NAME])
    QApplication.setStyle("Fusion")
    QApplication.setWindowIcon(QIcon(str(bundled("resources") / "icon.svg")))
    return application
