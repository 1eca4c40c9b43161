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
from whaleview.models.explanation import Call
from whaleview.review.session import Session

NUDGE_S = 0.03
MARKED_COLOUR = "#ff9ed2"


class CallBounds:
    """Two lines: at a reviewer's bounds, or else a table's, a detection's or the model's."""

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
        self.outline = QGraphicsRectItem()  # of a table's box that has a band
        view.addItem(self.outline, ignoreBounds=True)
        actions.on("accept_bounds", self._accept)
        actions.on("start_earlier", partial(self._nudge, -NUDGE_S, 0))
        actions.on("start_later", partial(self._nudge, NUDGE_S, 0))
        actions.on("end_earlier", partial(self._nudge, 0, -NUDGE_S))
        actions.on("end_later", partial(self._nudge, 0, NUDGE_S))

    def redraw(self, colour: QColor) -> tuple[str, float]:
        """Place the lines. Returns a caption, and the time in the clip to centre it on."""
        clip = self._session.visible.clip
        marked = self._session.visible.marked_call()
        is_marked = marked is not None
        box = self._session.visible.table_box()
        self._outline(box, colour)
        call = marked or box or self._session.visible.detected_call()
        if call is None and clip and clip.explanation:
            is_detection = clip.explanation.probability >= self._session.models.threshold
            call = clip.explanation.candidate if is_detection else None
        if clip is None or call is None or not self._actions.is_checked("call"):
            for line in self.lines:
                line.hide()
            return "", 0.0
        if is_marked:
            pen = pg.mkPen(MARKED_COLOUR, width=2)
        else:
            pen = pg.mkPen(colour, style=Qt.PenStyle.DashLine)
        for line, time_s in zip(self.lines, (call.start_s, call.end_s), strict=True):
            line.setPen(pen)
            line.setValue(clip.sound.start_s + time_s)
            line.show()
        source = "Marked" if is_marked else "Table" if box else "Call"
        return _caption(call, source), (call.start_s + call.end_s) / 2

    def _outline(self, box: Call | None, colour: QColor) -> None:
        clip = self._session.visible.clip
        self.outline.hide()
        if clip and box and _has_band(box) and self._actions.is_checked("call"):
            start = QPointF(clip.sound.start_s + box.start_s, box.start_hz)
            end = QPointF(clip.sound.start_s + box.end_s, box.end_hz)
            self.outline.setRect(QRectF(start, end).normalized())
            self.outline.setPen(pg.mkPen(colour))
            self.outline.show()

    def _accept(self) -> None:
        bounds_s = self._bounds_to_edit()
        if bounds_s is None:
            raise WhaleviewError("There are no bounds to keep. Drag a box around the call first.")
        self._nudge(0, 0)

    def _nudge(self, start_shift_s: float, end_shift_s: float) -> None:
        """Move the bounds. With none to move, start from the clip's middle half."""
        clip = self._session.visible.clip
        if clip is None:
            return
        quarter_s = clip.picture.duration_s / 4
        middle_half_s = clip.sound.start_s + quarter_s, clip.sound.start_s + 3 * quarter_s
        start_s, end_s = self._bounds_to_edit() or middle_half_s
        self._view.box.hide()
        self._save(start_s + start_shift_s, end_s + end_shift_s)

    def _bounds_to_edit(self) -> tuple[float, float] | None:
        """Return the drawn box's, or else those of the lines."""
        clip = self._session.visible.clip
        if clip is None:
            return None
        if self._view.box.isVisible():
            box = self._view.box.rect()
            return box.left(), box.right()
        visible = self._session.visible
        call = visible.marked_call() or visible.table_box() or visible.detected_call()
        if call is None and clip.explanation:
            call = clip.explanation.candidate
        if call is None:
            return None
        return clip.sound.start_s + call.start_s, clip.sound.start_s + call.end_s

    def _save_dragged_lines(self) -> None:
        start_line, end_line = self.lines
        self._session.messages.attempt(self._save, start_line.value(), end_line.value())

    def _save(self, start_s: float, end_s: float) -> None:
        clip = self._session.visible.clip
        if clip:
            inside_s = np.clip([start_s, end_s], clip.sound.start_s, clip.sound.end_s).tolist()
            self._session.editor.set_bounds(clip.row, *inside_s)


def _has_band(call: Call) -> bool:
    return bool(np.isfinite([call.start_hz, call.end_hz]).all())


def _caption(call: Call, source: str) -> str:
    band = f", {call.start_hz:.0f} to {call.end_hz:.0f} Hz" if _has_band(call) else ""
    return f"{source}: {call.end_s - call.start_s:.2f} s{band}"
