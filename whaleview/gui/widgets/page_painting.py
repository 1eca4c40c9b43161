"""Painting a strip's spectrogram, its gaps and its axes."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPalette

from whaleview.base.arrays import Floats
from whaleview.base.report import duration_text
from whaleview.gui.widgets.colour_bar import round_ticks
from whaleview.gui.widgets.colours import heat_map_image
from whaleview.gui.widgets.page_layout import FREQUENCY_AXIS_PX, TIME_AXIS_PX, Strip
from whaleview.gui.widgets.time_ticks import DAY_S, time_ticks
from whaleview.review.pages import PagePicture
from whaleview.store.site_timeline import SiteTimeline

TICK_PX = 4
FREQUENCY_TICK_PX = 34
MIN_GAP_PX = 3
BRIDGED_GAP_PX = 5  # the height of a short gap's mark, on the long-term average
CENTRED = Qt.AlignmentFlag.AlignCenter


def picture_image(
    picture: PagePicture, channel: int, levels: tuple[float, float], map_name: str
) -> QImage:
    """Colour one channel. It is transparent where nothing is known."""
    return image_with_holes(picture.decibels[channel], levels, map_name)


def image_with_holes(decibels: Floats, levels: tuple[float, float], map_name: str) -> QImage:
    """Colour (rows, columns) levels, leaving NaN transparent."""
    is_unknown = np.isnan(decibels)
    if not is_unknown.any():
        image = heat_map_image(decibels, levels, map_name)
        return image.convertToFormat(QImage.Format.Format_RGB32)
    image = heat_map_image(np.where(is_unknown, levels[0], decibels), levels, map_name)
    image = image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
    np.frombuffer(image.bits(), np.uint32).reshape(decibels.shape)[is_unknown[::-1]] = 0
    return image


def paint_picture(painter: QPainter, strip: Strip, picture: PagePicture, image: QImage) -> None:
    start_s, end_s = max(strip.start_s, picture.start_s), min(strip.end_s, picture.end_s)
    if end_s <= start_s:
        return
    columns_per_s = image.width() / (picture.end_s - picture.start_s)
    first_column = (start_s - picture.start_s) * columns_per_s
    source = QRectF(first_column, 0, (end_s - start_s) * columns_per_s, image.height())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(span_rect(strip, start_s, end_s), image, source)


def span_rect(strip: Strip, start_s: float, end_s: float) -> QRectF:
    left, right = strip.x_of(max(start_s, strip.start_s)), strip.x_of(min(end_s, strip.end_s))
    return QRectF(left, strip.area.top(), right - left, strip.area.height())


def paint_gaps(
    painter: QPainter, strip: Strip, timeline: SiteTimeline, bridged_s: float, palette: QPalette
) -> None:
    """Mark where the site has no recording, and say for how long.

    The picture runs on over gaps of up to `bridged_s`, which are marked only along the bottom.
    """
    positions = timeline.between(strip.start_s, strip.end_s)
    before_s = timeline.ends_s[positions.start - 1] if positions.start else 0.0
    after_s = timeline.starts_s[positions.stop] if positions.stop < len(timeline.rows) else np.inf
    starts_s = np.append(before_s, timeline.ends_s[positions])
    ends_s = np.append(timeline.starts_s[positions], after_s)
    pixel_s = (strip.end_s - strip.start_s) / strip.area.width()
    overlaps_s = timeline.overlaps_s(strip.start_s, strip.end_s + 1)
    is_wide = strip.x_of(ends_s) - strip.x_of(starts_s) >= MIN_GAP_PX
    for start_s, end_s in zip(starts_s[is_wide].tolist(), ends_s[is_wide].tolist(), strict=True):
        # A recording that is thinner than a pixel must not be covered.
        rect = span_rect(strip, start_s + pixel_s, end_s - pixel_s)
        if any(one[0] == end_s for one in overlaps_s):
            texts = ["Next file"]
        elif end_s - start_s <= bridged_s:
            rect.setTop(rect.bottom() - BRIDGED_GAP_PX)
            texts = []
        elif end_s == math.inf:
            texts = ["The end of the recordings", "End"]
        elif timeline.is_dated:
            length = duration_text(end_s - start_s)
            texts = [f"No recording for {length}", length]
        else:
            texts = ["Next file"]
        paint_blank(painter, rect, texts, palette)
    for start_s, end_s, shift_s in overlaps_s:
        rect = span_rect(strip, start_s, end_s)
        rect.setTop(max(rect.center().y(), rect.bottom() - painter.fontMetrics().height()))
        text = f"Overlap: the {'next' if shift_s > 0 else 'previous'} file has this time too"
        paint_blank(painter, rect, [text, "Overlap"], palette)


def paint_blank(
    painter: QPainter, rect: QRectF, texts: list[str], palette: QPalette, is_fault: bool = False
) -> None:
    """Cover a span that has no sound, with the first of these texts that fits."""
    if rect.width() <= 0:
        return
    painter.fillRect(rect, palette.window())
    painter.setPen(palette.text().color())
    if is_fault:
        painter.fillRect(rect, QColor(213, 94, 0, 70))
    widths = map(painter.fontMetrics().horizontalAdvance, texts)
    fitting = [text for text, width in zip(texts, widths, strict=True) if width < rect.width() - 6]
    if fitting:
        painter.drawText(rect, CENTRED, fitting[0])


def paint_frequency_axis(painter: QPainter, strip: Strip, title: str, palette: QPalette) -> None:
    area = strip.area
    line_px = painter.fontMetrics().height()
    painter.setPen(palette.text().color())
    for hertz in _frequency_ticks(strip):
        y = min(round(strip.y_of(hertz)), area.bottom() - 1)
        painter.drawLine(QLineF(area.left() - TICK_PX, y, area.left() - 1, y))
        top = max(area.top() - 2, min(y - line_px / 2, area.bottom() - line_px + 2))
        place = QRectF(0, top, FREQUENCY_AXIS_PX - TICK_PX - 2, line_px)
        painter.drawText(place, Qt.AlignmentFlag.AlignRight, f"{hertz:g}")
    painter.save()
    painter.translate(1, area.bottom())
    painter.rotate(-90)
    painter.drawText(QRectF(0, 0, area.height(), line_px), CENTRED, title)
    painter.restore()


def paint_time_axis(
    painter: QPainter, strip: Strip, timeline: SiteTimeline, palette: QPalette
) -> None:
    """Paint the ticks under a row. The date stands at its left, unless the ticks give it."""
    top = strip.lanes.bottom()
    metrics = painter.fontMetrics()
    painter.setPen(palette.text().color())
    free_from = 0.0
    if timeline.is_dated:
        moment = timeline.datetime_at(strip.start_s)
        is_long = strip.end_s - strip.start_s > 4 * DAY_S
        date = f"{moment:%Y}" if is_long else f"{moment.day} {moment:%b %Y}"
        font = painter.font()
        font.setBold(True)
        painter.save()
        painter.setFont(font)
        painter.drawText(QRectF(3, top + 3, 400, TIME_AXIS_PX), 0, date)
        free_from = painter.fontMetrics().horizontalAdvance(date) + 12
        painter.restore()
    for time_s, text in time_ticks(timeline, strip.start_s, strip.end_s, strip.area.width()):
        x = min(round(strip.x_of(time_s)), strip.area.right() - 1)
        width = metrics.horizontalAdvance(text)
        if x - width / 2 >= free_from and x + width / 2 <= strip.area.right() + TICK_PX:
            painter.drawLine(QLineF(x, top, x, top + TICK_PX - 1))
            painter.drawText(QRectF(x - width / 2, top + 3, width + 2, TIME_AXIS_PX), 0, text)


def _frequency_ticks(strip: Strip) -> list[float]:
    most = max(1, int(strip.area.height() / FREQUENCY_TICK_PX))
    decades = math.log10(strip.high_hz / strip.low_hz) if strip.is_log else 0
    if decades < 1:
        return round_ticks(strip.low_hz, strip.high_hz, most)
    factors = (1, 2, 5) if most >= 2.5 * decades else (1,)
    ticks = (factor * 10.0**power for power in range(-2, 7) for factor in factors)
    return [tick for tick in ticks if strip.low_hz <= tick <= strip.high_hz]
