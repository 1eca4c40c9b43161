"""A pinned clip, kept in view to compare others with."""

from dataclasses import replace

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from whaleview.dsp.display import LEVEL_UNIT
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.colour_bar import COLOUR_BAR_PX, paint_colour_bar
from whaleview.gui.widgets.colours import spectrogram_image
from whaleview.gui.widgets.controls import named
from whaleview.review.key_names import key_name
from whaleview.review.options import PinnedClip
from whaleview.review.render import RenderedClip
from whaleview.review.session import Session

MAX_HEIGHT_PX = 150


class ReferenceView(QWidget):
    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__()
        self._session = session
        named(
            self,
            "Reference clip",
            f"{key_name('Shift+Space')} plays it. Press R on the same clip to unpin it.",
        )
        self.setMaximumHeight(MAX_HEIGHT_PX)
        actions.on("pin", self._pin_or_unpin)
        session.options.changed.connect(self.refresh)

    def refresh(self) -> None:
        self.setVisible(self._session.options.values.pinned is not None)
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        options = self._session.options.values
        if options.pinned is None:
            return
        metrics = self.fontMetrics()
        title_px = metrics.height() + 2
        title = metrics.elidedText(
            f"Reference: {options.pinned.name}", Qt.TextElideMode.ElideMiddle, self.width()
        )
        image = spectrogram_image(options.pinned.clip.picture, options.display)
        with QPainter(self) as painter:
            painter.drawText(0, title_px - 5, title)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            area = QRectF(0, title_px, self.width() - COLOUR_BAR_PX, self.height() - title_px)
            painter.drawImage(area, image)
            bar = QRectF(area.right(), area.top(), COLOUR_BAR_PX, area.height())
            levels = options.pinned.clip.picture.levels(options.display.contrast)
            paint_colour_bar(painter, bar, options.display.colour_map, levels, LEVEL_UNIT)

    def _pin_or_unpin(self) -> None:
        session = self._session
        clip = session.visible.clip
        pinned = session.options.values.pinned
        if clip is None or (pinned and _is_same_sound(pinned.clip, clip)):
            session.options.update(pinned=None)
        else:
            name = session.visible.name(clip.row)
            session.options.update(pinned=PinnedClip(name, replace(clip, explanations=())))


def _is_same_sound(first: RenderedClip, second: RenderedClip) -> bool:
    """Two boxes near a file's edge are read as the same samples."""
    return first.sound.channels_hash == second.sound.channels_hash and first.box == second.box
