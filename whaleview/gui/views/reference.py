"""A pinned clip, kept in view to compare with."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from whaleview.gui.desk import Desk
from whaleview.gui.widgets.controls import image, named
from whaleview.review.render import RenderedClip, shades

HEIGHT_PX = 150


class Reference(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, self._title = desk, ""
        self.pinned: RenderedClip | None = None
        named(self, "Reference clip", "Shift+Space plays it. Press R on the same clip to unpin it.")
        self.setMaximumHeight(HEIGHT_PX)
        self.hide()
        desk.on("pin", self._pin)
        desk.look_changed.connect(self.update)

    def paintEvent(self, _: QPaintEvent) -> None:
        if not self.pinned:
            return
        picture, line = self.pinned.picture, self.fontMetrics().height() + 2
        with QPainter(self) as painter:
            painter.drawText(
                0,
                line - 5,
                self.fontMetrics().elidedText(
                    self._title, Qt.TextElideMode.ElideMiddle, self.width()
                ),
            )
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            pixels = image(
                shades(picture.decibels, picture.levels(self._desk.look.contrast)),
                self._desk.colours,
            )
            painter.drawImage(QRect(0, line, self.width(), self.height() - line), pixels)

    def _pin(self) -> None:
        shown = self._desk.shown
        is_same = shown and self.pinned and shown.sound.hash == self.pinned.sound.hash
        self.pinned = None if is_same else shown
        self._title = f"Reference: {self._desk.session.name(shown.row)}" if shown else ""
        self.setVisible(self.pinned is not None)
        self.update()
