"""Painting a model's filter bank on a spectrogram, as triangles along its frequency axis."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from whaleview.dsp.filterbank import FilterBank

# Long thin triangles cross one another and look like hatching, so their height follows their base.
HEIGHT_PER_BASE = 1.7
MIN_HEIGHT_PX = 18
MAX_HEIGHT_PX = 48
MIN_OUTLINED_BASE_PX = 8
# Every other filter is in front, so that each row of triangles has no overlaps.
FRONT_ALPHAS = (80, 225)  # of the fill and of the outline
BACK_ALPHAS = (45, 0)


def filter_height_px(bank: FilterBank, y_of: Callable[[float], float]) -> float:
    """Return how far the triangles reach from the axis."""
    low_hz, _, high_hz = bank.corners_hz[bank.count // 2 :][:3].tolist()
    height_px = HEIGHT_PER_BASE * abs(y_of(low_hz) - y_of(high_hz))
    return float(np.clip(height_px, MIN_HEIGHT_PX, MAX_HEIGHT_PX))


def triangle(
    bank: FilterBank, index: int, left: float, y_of: Callable[[float], float]
) -> QPolygonF:
    """Return one filter's corners, with its base on the axis at `left`."""
    low, peak, high = map(y_of, bank.corners_hz[index : index + 3].tolist())
    tip = QPointF(left + filter_height_px(bank, y_of), peak)
    return QPolygonF([QPointF(left, low), tip, QPointF(left, high)])


def paint_filters(
    painter: QPainter, bank: FilterBank, left: float, y_of: Callable[[float], float], colour: QColor
) -> None:
    """Paint the triangles so that the sound shows through them."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for first, (fill_alpha, line_alpha) in ((1, BACK_ALPHAS), (0, FRONT_ALPHAS)):
        painter.setBrush(translucent(colour, fill_alpha))
        outline = QPen(translucent(colour, line_alpha), 1)
        for index in range(first, bank.count, 2):
            corners = triangle(bank, index, left, y_of)
            has_room = corners.boundingRect().height() >= MIN_OUTLINED_BASE_PX
            painter.setPen(outline if has_room else QPen(Qt.PenStyle.NoPen))
            painter.drawPolygon(corners)


def translucent(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)
