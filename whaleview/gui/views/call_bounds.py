"""The call's bounds on the spectrogram, which a reviewer can drag or nudge."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGraphicsRectItem

from whaleview.base.errors import WhaleviewError
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.plots import SpectrogramView
from whaleview.inspection.clip_boxes import ClipBox
from whaleview.review.session import Session
from whaleview.review.shown_call import CallSource, ShownCall

NUDGE_S = 0.03
# A short box, such as a bird's syllable, moves by this share of its length.
NUDGE_SHARE = 0.1
MARKED_COLOUR = "#ff9ed2"


class CallBounds:
    """Two lines: at a reviewer's bounds, or else at the clip's box or the model's call."""

    def __init__(self, session: Session, actions: Actions, view: SpectrogramView) -> None:
        self._session = session
        self._actions = actions
        self._view = view
        hover_pen = pg.mkPen(MARKED_COLOUR, width=3)
        self.lines = [pg.InfiniteLine(movable=True, hoverPen=hover_pen) for _ in range(2)]
        for line in self.lines:
            line.setCursor(Qt.CursorShape.SizeHorCursor)
            line.sigPositionChangeFinished.connect(lambda: self._save_dragged_lines())
            view.addItem(line, ignoreBounds=True)
        self.outline = QGraphicsRectItem()  # of the clip's own box
        view.addItem(self.outline, ignoreBounds=True)
        actions.on("accept_bounds", self._accept)
        actions.on("start_earlier", partial(self._nudge, -1, 0))
        actions.on("start_later", partial(self._nudge, 1, 0))
        actions.on("end_earlier", partial(self._nudge, 0, -1))
        actions.on("end_later", partial(self._nudge, 0, 1))

    def redraw(self, call: ShownCall, is_detection: bool, colour: QColor) -> tuple[str, float]:
        """Place the lines. Returns a caption, and the time in the clip to centre it on."""
        clip = self._session.visible.clip
        is_on = self._actions.is_checked("call")
        self._outline(clip.box if clip and is_on else None, colour)
        is_call = is_detection or call.source != CallSource.MODEL
        if clip is None or call.bounds_s is None or not (is_call and is_on):
            for line in self.lines:
                line.hide()
            return "", 0.0
        if call.source == CallSource.MARKED:
            pen = pg.mkPen(MARKED_COLOUR, width=2)
        else:
            pen = pg.mkPen(colour, style=Qt.PenStyle.DashLine)
        for line, time_s in zip(self.lines, call.bounds_s, strict=True):
            line.setPen(pen)
            line.setValue(clip.sound.start_s + time_s)
            line.show()
        return call.caption, sum(call.bounds_s) / 2

    def _outline(self, box: ClipBox | None, colour: QColor) -> None:
        """Outline the clip's own box. The lines are all that one with no band needs."""
        self.outline.setVisible(bool(box and box.band_hz))
        if box and box.band_hz:
            corners = QPointF(box.start_s, box.band_hz[0]), QPointF(box.end_s, box.band_hz[1])
            self.outline.setRect(QRectF(*corners).normalized())
            self.outline.setPen(pg.mkPen(colour))

    def _accept(self) -> None:
        bounds_s = self._bounds_to_edit()
        if bounds_s is None:
            raise WhaleviewError("There are no bounds to keep. Drag a box around the call first.")
        self._nudge(0, 0)

    def _nudge(self, start_steps: int, end_steps: int) -> None:
        """Move the bounds. With none to move, start from the clip's middle half."""
        clip = self._session.visible.clip
        if clip is None:
            return
        quarter_s = (clip.sound.end_s - clip.sound.start_s) / 4
        middle_half_s = clip.sound.start_s + quarter_s, clip.sound.start_s + 3 * quarter_s
        start_s, end_s = self._bounds_to_edit() or middle_half_s
        self._view.box.hide()
        box_s = clip.box.end_s - clip.box.start_s if clip.box else 0.0
        step_s = min(NUDGE_S, NUDGE_SHARE * box_s) or NUDGE_S
        self._save(start_s + start_steps * step_s, end_s + end_steps * step_s)

    def _bounds_to_edit(self) -> tuple[float, float] | None:
        """Return the drawn box's, or else those of the lines."""
        clip = self._session.visible.clip
        if clip is None:
            return None
        if self._view.box.isVisible():
            box = self._view.box.rect()
            return box.left(), box.right()
        bounds_s = self._session.visible.call().bounds_s
        if bounds_s is None:
            return None
        return clip.sound.start_s + bounds_s[0], clip.sound.start_s + bounds_s[1]

    def _save_dragged_lines(self) -> None:
        start_line, end_line = self.lines
        self._session.messages.attempt(self._save, start_line.value(), end_line.value())

    def _save(self, start_s: float, end_s: float) -> None:
        clip = self._session.visible.clip
        if clip:
            inside_s = np.clip([start_s, end_s], clip.sound.start_s, clip.sound.end_s).tolist()
            self._session.editor.set_bounds(clip.row, *inside_s)
