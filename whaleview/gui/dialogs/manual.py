"""The manual's pages, shown from the copy that is installed with the program."""

import re
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from whaleview.base.files import bundled
from whaleview.gui.widgets.controls import button, column, named, row

WIDTH_PX = 900
HEIGHT_PX = 620
PICTURE_WIDTH_PX = WIDTH_PX - 70
# The pages to start from, by their buttons' titles. The others are reached by links.
FIRST_PAGES = {
    "A first review": "guide.md",
    "A season": "recordings.md",
    "A new call": "teaching.md",
    "Results": "results.md",
}


class ManualPage(QTextBrowser):
    """Shows Markdown files, and follows the links between them."""

    def __init__(self) -> None:
        super().__init__()
        self.setOpenExternalLinks(True)
        self.sourceChanged.connect(self._go_to_heading)

    def open_page(self, name: str) -> None:
        self.setSource(QUrl.fromLocalFile(bundled("docs") / name))

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        """Shrink a picture to the page's width."""
        resource = super().loadResource(kind, name)
        if kind != QTextDocument.ResourceType.ImageResource.value or not resource:
            return resource
        picture = QImage.fromData(resource)
        ratio = self.devicePixelRatio()
        width = round(min(picture.width(), PICTURE_WIDTH_PX) * ratio)
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(ratio)
        return picture

    def _go_to_heading(self, source: QUrl) -> None:
        """Qt gives Markdown's headings no anchors, so find the one that a link names."""
        block = self.document().begin()
        while source.fragment() and block.isValid():
            anchor = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
            if block.blockFormat().headingLevel() and anchor == source.fragment():
                # Coming from the end leaves the heading at the top.
                self.moveCursor(QTextCursor.MoveOperation.End)
                self.setTextCursor(QTextCursor(block))
                return
            block = block.next()


def show_manual(parent: QWidget) -> None:
    page = named(ManualPage(), "Manual")
    dialog = QDialog(parent)
    dialog.setWindowTitle("Manual")
    starts = [
        button(title, "Go to this page", lambda *_, name=name: page.open_page(name))
        for title, name in FIRST_PAGES.items()
    ]
    back = button("Back", "Return to the page before", page.backward)
    close = button("Close", "Or press Esc", dialog.accept)
    dialog.setLayout(column(page, row(back, *starts, None, close)))
    dialog.resize(WIDTH_PX, HEIGHT_PX)
    dialog.finished.connect(dialog.deleteLater)
    page.open_page("guide.md")
    dialog.show()
