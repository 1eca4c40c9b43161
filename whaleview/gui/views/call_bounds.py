"""The call's bounds on the spectrogram, which a reviewer can drag or nudge."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from whaleview.gui.desk import Desk
from whaleview.gui.widgets.plots import SoundView
from whaleview.models.classifier import Call
from whaleview.store import annotations

NUDGE_S = 0.03
MARKED = "#ff9ed2"


class Bounds:
    def __init__(self, desk: Desk, view: SoundView) -> None:
        self._desk, self._view = desk, view
        self.lines = [
            pg.InfiniteLine(movable=True, hoverPen=pg.mkPen(MARKED, width=3)) for _ in range(2)
        ]
        for line in self.lines:
            line.setCursor(Qt.CursorShape.SizeHorCursor)
            line.sigPositionChangeFinished.connect(
                lambda: desk.attempt(self._save, *(x.value() for x in self.lines))
            )
            view.addItem(line, ignoreBounds=True)
        desk.on("accept_bounds", partial(self._nudge, 0, 0))
        for name, steps in {
            "start_earlier": (-1, 0),
            "start_later": (1, 0),
            "end_earlier": (0, -1),
            "end_later": (0, 1),
        }.items():
            desk.on(name, partial(self._nudge, *steps))

    def redraw(self, ink: QColor) -> tuple[str, float]:
        """Returns the call's measurements in words, and the time in the clip to centre them on."""
        call, is_marked = (
            self._call(below_threshold=False) if self._desk.is_on("call") else (None, False)
        )
        for line in self.lines:
            line.setVisible(call is not None)
        if not (call and self._desk.shown):
            return "", 0.0
        pen = pg.mkPen(MARKED, width=2) if is_marked else pg.mkPen(ink, style=Qt.PenStyle.DashLine)
        for line, time_s in zip(self.lines, (call.start_s, call.end_s), strict=True):
            line.setPen(pen)
            line.setValue(self._desk.shown.sound.start_s + time_s)
        words = f"{call.end_s - call.start_s:.2f} s, {call.start_hz:.0f} to {call.end_hz:.0f} Hz"
        return f"{'Marked' if is_marked else 'Call'}: {words}", (call.start_s + call.end_s) / 2

    def _call(self, below_threshold: bool) -> tuple[Call | None, bool]:
        """The reviewer's bounds, or else the model's, and whether they are the reviewer's."""
        session, shown = self._desk.session, self._desk.shown
        if not shown:
            return None, False
        sound, marked = (
            shown.sound,
            annotations.call_bounds(session.store, [shown.row]) - shown.sound.start_s,
        )
        is_own = not session.is_hidden(shown.row) or session.has_marked(shown.row)
        if np.isfinite(marked).all() and is_own:
            hertz = session.model.frequencies(sound.samples, sound.rate_hz, marked)
            return Call(*marked[0].tolist(), *hertz[0].tolist()), True
        for _, explanation in shown.explanations[: not session.is_hidden(shown.row)]:
            if below_threshold or explanation.probability >= session.threshold:
                return explanation.candidate, False
        return None, False

    def _nudge(self, start_steps: int, end_steps: int) -> None:
        if not (shown := self._desk.shown):
            return
        call, start_s, length_s = (
            self._call(below_threshold=True)[0],
            shown.sound.start_s,
            shown.picture.duration_s,
        )
        first_s, last_s = (
            start_s + x
            for x in ((call.start_s, call.end_s) if call else (length_s / 4, length_s * 3 / 4))
        )
        if self._view.box.isVisible():
            first_s, last_s = self._view.box.rect().left(), self._view.box.rect().right()
            self._view.box.hide()
        self._save(first_s + start_steps * NUDGE_S, last_s + end_steps * NUDGE_S)

    def _save(self, start_s: float, end_s: float) -> None:
        if shown := self._desk.shown:
            inside = np.clip([start_s, end_s], shown.sound.start_s, shown.sound.end_s).tolist()
            self._desk.change(partial(self._desk.session.set_bounds, shown.row, *inside))
