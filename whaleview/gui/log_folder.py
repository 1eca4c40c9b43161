"""Showing the log's folder in the system's file manager."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from whaleview.base.error_log import log_path
from whaleview.base.errors import require


def show_log_folder() -> None:
    path = log_path()
    require(path.exists(), f"There is no log. An unexpected error would be written to {path}.")
    is_shown = QDesktopServices.openUrl(QUrl.fromLocalFile(path.parent))
    require(is_shown, f"No file manager could be opened. The log is {path}.")
