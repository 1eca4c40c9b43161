"""Painting what is known about a selection: its pitch track, and its own path under it."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPalette

from whaleview.gui.widgets.page_layout import Strip
from whaleview.gui.widgets.path_painting import MIN_TRACKED_PX, paint_lanes
from whaleview.gui.widgets.pitch_painting import paint_pitch_track
from whaleview.inspection.path_along import PathAlong
from whaleview.review.box_place import BoxPlace
from whaleview.review.browser_paths import SelectionFindings


def paint_selection_details(
    place: BoxPlace,
    findings: SelectionFindings,
    palette: QPalette,
    painter: QPainter,
    strip: Strip,
) -> None:
    scored = findings.scored
    frames = scored.frames if scored else None
    if findings.pitch and strip.rect_of(place).width() >= MIN_TRACKED_PX:
        paint_pitch_track(painter, findings.pitch, strip.x_of, strip.y_of, frames)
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
