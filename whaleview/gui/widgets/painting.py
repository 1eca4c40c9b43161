"""Drawing a path, which the clip view, its lanes and the grid all do."""

from collections.abc import Callable
from functools import cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from whaleview.base.arrays import Ints
from whaleview.charts.chart import BACKGROUND, ink_on, rgb, runs, state_colour
from whaleview.models.scorer import Frames, Lane

NARROWEST_NUMBER_PX = 7
# A path that found no call keeps only this much of its colour.
FAINT = 0.2


@cache
def state_colours(
    state: int, background: tuple[int, ...], faint: bool = False
) -> tuple[QColor, QColor]:
    """The fill, and the ink for the number on it."""
    fill = state_colour(state, background)
    if faint:
        fill = (
            "#"
            + bytes(
                round(FAINT * own + (1 - FAINT) * grey)
                for own, grey in zip(rgb(fill), rgb(BACKGROUND), strict=True)
            ).hex()
        )
    return QColor(fill), QColor(ink_on(fill))


def paint_path(
    painter: QPainter,
    area: QRectF,
    x_of: Callable[[float], float],
    frames: Frames,
    lane: Lane,
    path: Ints,
    faint: bool = False,
) -> None:
    """Each state is centred on its frames' centres."""
    numbered = area.height() >= painter.fontMetrics().ascent()
    for first, last, state in runs(path):
        left, right = (
            x_of(frames.times_s[first] - frames.hop_s / 2),
            x_of(frames.times_s[last] + frames.hop_s / 2),
        )
        cell = QRectF(left, area.top(), max(1.0, right - left - 1), area.height()).intersected(area)
        fill, ink = state_colours(state, tuple(lane.background), faint)
        painter.fillRect(cell, fill)
        if numbered and cell.width() >= NARROWEST_NUMBER_PX * len(str(state + 1)):
            painter.setPen(ink)
            painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, str(state + 1))
