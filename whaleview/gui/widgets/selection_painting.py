"""Painting what is known about a selection: a caption beside it, and its own path under it."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPalette

from whaleview.gui.widgets.page_layout import Strip
from whaleview.gui.widgets.path_painting import MIN_TRACKED_PX, paint_lanes
from whaleview.gui.widgets.pitch_painting import paint_pitch_track
from whaleview.inspection.path_along import PathAlong
from whaleview.review.box_place import BoxPlace
from whaleview.review.browser_paths import SelectionFindings

PADDING_PX = 5
CLEARANCE_PX = 14


def paint_selection_details(
    place: BoxPlace,
    lines: Sequence[str],
    findings: SelectionFindings,
    palette: QPalette,
    painter: QPainter,
    strip: Strip,
) -> None:
    scored = findings.scored
    if findings.pitch and strip.rect_of(place).width() >= MIN_TRACKED_PX:
        paint_pitch_track(
            painter, findings.pitch, strip.x_of, strip.y_of, scored.frames if scored else None
        )
    if scored and strip.lanes.height():
        left, right = (strip.x_of(time_s) for time_s in scored.window_s)
        window = QRectF(left, strip.lanes.top(), right - left, strip.lanes.height() - 1)
        painter.save()
        painter.setClipRect(window, Qt.ClipOperation.IntersectClip)
        painter.fillRect(window, palette.base())
        paint_lanes(painter, strip, PathAlong.of_window(scored.frames), palette)
        painter.restore()
        painter.setPen(palette.text().color())
        painter.drawRect(window)
    _paint_caption(painter, strip, strip.rect_of(place), lines)


def _paint_caption(painter: QPainter, strip: Strip, box: QRectF, lines: Sequence[str]) -> None:
    """Put it at the top or the bottom of the strip, where calls seldom are, clear of the box."""
    area = strip.area
    metrics = painter.fontMetrics()
    if metrics.height() * len(lines) > area.height() / 2:
        lines = ["; ".join(lines[:2])]
    width = max(map(metrics.horizontalAdvance, lines)) + 2 * PADDING_PX
    height = metrics.height() * len(lines) + PADDING_PX
    left = min(max(box.center().x() - width / 2, area.left()), area.right() - width)
    places = [
        QRectF(left, area.top(), width, height),
        QRectF(box.right() + CLEARANCE_PX, area.top(), width, height),
        QRectF(box.left() - CLEARANCE_PX - width, area.top(), width, height),
        QRectF(left, area.bottom() - height, width, height),
    ]
    kept_clear = box.adjusted(-4, -metrics.height() - 4, 4, 4)
    fitting = [one for one in places if area.contains(one) and not one.intersects(kept_clear)]
    caption = fitting[0] if fitting else places[0]
    painter.fillRect(caption, QColor(0, 0, 0, 170))
    painter.setPen(QColor("white"))
    painter.drawText(
        caption.translated(PADDING_PX, 0), Qt.AlignmentFlag.AlignVCenter, "\n".join(lines)
    )
