"""The message box for a failure that has no window and no terminal to be shown in.

It imports little but Qt, so that it still shows when another library cannot be loaded.
"""

from contextlib import suppress

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from whaleview.base.error_log import SHOW_LOG
from whaleview.base.errors import WhaleviewError
from whaleview.gui.identity import NAME, named_application
from whaleview.gui.log_folder import show_log_folder


def show_failure(text: str, is_logged: bool) -> None:
    """Show the text, and wait until the user has closed the box."""
    named_application()
    box = QMessageBox(QMessageBox.Icon.Critical, NAME, text, QMessageBox.StandardButton.Close)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setDefaultButton(QMessageBox.StandardButton.Close)
    log_button = box.addButton(SHOW_LOG, QMessageBox.ButtonRole.ActionRole) if is_logged else None
    box.exec()
    if log_button and box.clickedButton() is log_button:
        with suppress(WhaleviewError):  # the text has the log's path
            show_log_folder()
