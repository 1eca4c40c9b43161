"""The message box for a failure that has no window and no terminal to be shown in.

It imports little but Qt, so that it still shows when another library cannot be loaded.
"""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from whaleview.gui.identity import NAME, named_application


def show_failure(text: str) -> None:
    """Show the text, and wait until the user has closed the box."""
    named_application()
    box = QMessageBox(QMessageBox.Icon.Critical, NAME, text, QMessageBox.StandardButton.Close)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.exec()
