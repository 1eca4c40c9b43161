"""Drawing a Viterbi path as a coloured strip, for the clip view, its lanes and the grid."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.charts.chart import BACKGROUND, COLOURS, ink_on, rgb, runs, state_colour
from whaleview.inspection.state_colours import state_codes
from whaleview.models.scorer import Frames, Lane

MIN_FULL_EVIDENCE = 0.5  # as a log ratio, in one frame
UPRIGHT_FONT_SHARE = 0.75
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


def full_evidence(evidence: Floats, lane: Lane) -> float:
    """Return the evidence that fills a bar's height.

    One scale for all would hide the evidence of a model whose scores are small. But a path in the
    background has next to none, which must not be enlarged until it looks like a call's.
    """
    return max(float(np.abs(evidence).max()), MIN_FULL_EVIDENCE if lane.background else 1e-9)


def lane_colours(lane: Lane, is_faint: bool = False) -> Sequence[tuple[QColor, QColor]]:
    """Return `state_colours` for each of a lane's states, or those of their weights."""
    if lane.weights is not None:
        return _weight_colours(lane)
    background = tuple(lane.background)
    return [state_colours(state, background, is_faint) for state in range(len(lane.posteriors))]


@lru_cache(maxsize=4)
def _weight_colours(lane: Lane) -> list[tuple[QColor, QColor]]:
    return [(QColor(code), QColor(ink_on(code))) for code in state_codes(lane)]


def path_height_px(lane: Lane, usual_px: float) -> float:
    """Return the height of a path's strip. Numbers of three digits stand upright in it."""
    return max(usual_px, 24) if len(lane.posteriors) > len(COLOURS) else usual_px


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
    metrics = painter.fontMetrics()
    digit_px = metrics.horizontalAdvance("0")
    colours = lane_colours(lane, is_faint)
    narrow = []
    for first, last, state in runs(path):
        left = x_of(frames.times_s[first] - frames.hop_s / 2)
        right = x_of(frames.times_s[last] + frames.hop_s / 2)
        width = right - left - (1 if right - left > 4 else 0)
        cell = QRectF(left, area.top(), max(1.0, width), area.height()).intersected(area)
        fill, text_colour = colours[state]
        painter.fillRect(cell, fill)
        number = str(state + 1)
        if area.height() >= metrics.ascent() and cell.width() >= digit_px * len(number):
            painter.setPen(text_colour)
            painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, number)
        elif min(cell.width(), area.height() / 3) >= digit_px * UPRIGHT_FONT_SHARE:
            narrow.append((cell, number, text_colour))
    if narrow:
        _paint_upright_numbers(painter, narrow)


def _paint_upright_numbers(painter: QPainter, cells: Sequence[tuple[QRectF, str, QColor]]) -> None:
    painter.save()
    font = painter.font()
    font.setPointSizeF(font.pointSizeF() * UPRIGHT_FONT_SHARE)
    painter.setFont(font)
    painter.rotate(-90)
    for cell, number, colour in cells:
        painter.setPen(colour)
        turned = QRectF(-cell.bottom(), cell.left() - 4, cell.height(), cell.width() + 8)
        painter.drawText(turned, Qt.AlignmentFlag.AlignCenter, number)
    painter.restore()


def draw_pixels(painter: QPainter, rect: QRectF, pixels: Array) -> None:
    """Draw (rows, columns) colours, each as `QColor.rgba` gives it, or 0 for none."""
    height, width = pixels.shape
    data = np.ascontiguousarray(pixels, np.uint32).data
    image = QImage(data, width, height, 4 * width, QImage.Format.Format_ARGB32_Premultiplied)
    painter.drawImage(rect, image)
