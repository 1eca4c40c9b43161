"""Drawing a Viterbi path as a coloured strip, for the clip view, its lanes and the grid."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from whaleview.base.arrays import Ints
from whaleview.charts.chart import BACKGROUND, ink_on, rgb, runs, state_colour
from whaleview.models.scorer import Frames, Lane

MIN_DIGIT_PX = 7
# A path that found no call keeps only this share of its colour.
FAINT_SHARE = 0.2


@cache
def state_colours(
    state: int, background: tuple[int, ...], is_faint: bool = False
) -> tuple[QColor, QColor]:
    """Return a state's fill colour, and the colour of the number that is written on it."""
    fill = state_colour(state, background)
    if is_faint:
        mixed = FAINT_SHARE * np.array(rgb(fill)) + (1 - FAINT_SHARE) * np.array(rgb(BACKGROUND))
        fill = QColor(*mixed.round().astype(int).tolist()).name()
    return QColor(fill), QColor(ink_on(fill))


def paint_path(
    painter: QPainter,
    area: QRectF,
    x_of: Callable[[float], float],
    frames: Frames,
    lane: Lane,
    path: Ints,
    is_faint: bool = False,
) -> None:
    """Paint each run of one state as a cell. `x_of` gives the position of a time in the clip."""
    has_room_for_numbers = area.height() >= painter.fontMetrics().ascent()
    for first, last, state in runs(path):
        left = x_of(frames.times_s[first] - frames.hop_s / 2)
        right = x_of(frames.times_s[last] + frames.hop_s / 2)
        cell = QRectF(left, area.top(), max(1.0, right - left - 1), area.height()).intersected(area)
        fill, text_colour = state_colours(state, tuple(lane.background), is_faint)
        painter.fillRect(cell, fill)
        number = str(state + 1)
        if has_room_for_numbers and cell.width() >= MIN_DIGIT_PX * len(number):
            painter.setPen(text_colour)
            painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, number)
