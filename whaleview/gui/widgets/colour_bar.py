"""A slim colour bar with ticks and a unit, painted beside a heat map."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QGuiApplication, QPainter

from whaleview.gui.widgets.colours import heat_map_image

COLOUR_BAR_PX = 62  # the width that a bar needs, with its numbers and its unit
GAP_PX = 5
BAR_PX = 8
TICK_PX = 3
FONT_SHARE = 0.85
LINES_PER_TICK = 3
MAX_SHORT_UNIT = 3


def paint_colour_bar(
    painter: QPainter, rect: QRectF, map_name: str, levels: tuple[float, float], unit: str
) -> None:
    """Paint an upright bar as tall as `rect`, from the lower of `levels` at its foot to the higher.

    The unit runs up the right side. A bar that is too short for that has only its ends numbered,
    with the unit after the upper one if it is as short as "dB".
    """
    rect = QRectF(rect)
    low, high = levels
    bar = QRectF(rect.left() + GAP_PX, rect.top(), BAR_PX, rect.height())
    painter.save()
    painter.drawImage(bar, heat_map_image(np.linspace(0, 1, 256)[:, None], (0, 1), map_name))
    font = painter.font()
    if font.pointSizeF() > 0:
        font.setPointSizeF(font.pointSizeF() * FONT_SHARE)
    painter.setFont(font)
    painter.setPen(QGuiApplication.palette().text().color())
    line_px = painter.fontMetrics().height()
    ticks = round_ticks(low, high, int(rect.height() / line_px / LINES_PER_TICK) + 1)
    if painter.fontMetrics().horizontalAdvance(unit) > rect.height() >= 5 * line_px:
        unit = unit.partition(" ")[0]
    is_short = rect.height() < max(painter.fontMetrics().horizontalAdvance(unit), 4 * line_px)
    if len(ticks) < 2 or is_short:
        word = unit.partition(" ")[0]
        top_text = f"{_short(high)} {word}" if len(word) <= MAX_SHORT_UNIT else _short(high)
        marks = [(bar.bottom(), _short(low)), (bar.top(), top_text)]
        if rect.height() < 2 * line_px:  # the two numbers would run into each other
            del marks[0]
    else:
        px_per_unit = bar.height() / (high - low)
        marks = [(bar.bottom() - (tick - low) * px_per_unit, _number(tick)) for tick in ticks]
        _paint_upwards(painter, rect, unit, line_px)
    for y, text in marks:
        y = min(y, bar.bottom() - 1)
        painter.drawLine(QLineF(bar.right(), y, bar.right() + TICK_PX - 1, y))
        top = max(rect.top() - 1, min(y - line_px / 2, rect.bottom() - line_px))
        place = QRectF(bar.right() + TICK_PX + 2, top, rect.width(), line_px)
        painter.drawText(place, Qt.AlignmentFlag.AlignVCenter, text)
    painter.restore()


def round_ticks(low: float, high: float, most_steps: int) -> list[float]:
    """Return the multiples, between two levels, of a step that is 1, 2 or 5 times a power of 10."""
    if not (math.isfinite(high - low) and high > low):
        return []
    least = (high - low) / max(most_steps, 1)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * 0.999)
    first = math.ceil(low / step - 1e-9)
    last = math.floor(high / step + 1e-9)
    return [index * step for index in range(first, last + 1)]


def _paint_upwards(painter: QPainter, rect: QRectF, text: str, line_px: float) -> None:
    painter.save()
    painter.translate(rect.left() + COLOUR_BAR_PX - line_px, rect.bottom())
    painter.rotate(-90)
    painter.drawText(QRectF(0, 0, rect.height(), line_px), Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()


def _short(value: float) -> str:
    return _number(float(f"{value:.2g}") if abs(value) < 10 else float(np.round(value)))


def _number(value: float) -> str:
    return f"{value + 0.0:g}".replace("-", "−")
