"""Painting a model's path and evidence along a strip, a pixel at a time."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPalette

from whaleview.base.arrays import Ints
from whaleview.gui.widgets.lane_painting import AGAINST_CALL_COLOUR, FOR_CALL_COLOUR
from whaleview.gui.widgets.page_layout import STATES_PX, Strip
from whaleview.gui.widgets.painting import draw_pixels, full_evidence, lane_colours
from whaleview.gui.widgets.pitch_painting import paint_pitch_track
from whaleview.inspection.path_along import PathAlong

MIN_TRACKED_PX = 50  # on a narrower call, the dots of a pitch track would hide it


def paint_tracks(painter: QPainter, strip: Strip, path: PathAlong) -> None:
    for candidate in path.candidates:
        width_px = strip.x_of(candidate.end_s) - strip.x_of(candidate.start_s)
        if candidate.pitch and width_px >= MIN_TRACKED_PX:
            paint_pitch_track(painter, candidate.pitch, strip.x_of, strip.y_of, candidate.frames)


def paint_lanes(painter: QPainter, strip: Strip, path: PathAlong, palette: QPalette) -> None:
    lanes = strip.lanes
    if not lanes.height():
        return
    frames = _frame_of_each_pixel(strip, path)
    has_frame = frames >= 0
    colours = np.array(
        [
            [fill.rgba() for fill, _ in lane_colours(path.lane, is_faint)]
            for is_faint in (False, True)
        ],
        np.uint32,
    )
    states = colours[path.is_faint[frames].astype(int), path.states[frames]] * has_frame
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
    draw_pixels(
        painter, QRectF(lanes.left(), lanes.top() + 1, lanes.width(), STATES_PX - 2), states[None]
    )
    area = lanes.adjusted(0, STATES_PX, 0, 0)
    if area.height() <= 0:
        return
    values = path.evidence[frames] * has_frame / full_evidence(path.evidence, path.lane)
    values = np.sign(values) * np.abs(values) ** 0.7  # so that a strong call flattens no other
    heights = np.linspace(1, -1, int(area.height()) + 2)[1:-1, None]
    is_filled = (heights * values > 0) & (np.abs(heights) <= np.abs(values))
    for_call, against = (
        np.uint32(QColor(one).rgba()) for one in (FOR_CALL_COLOUR, AGAINST_CALL_COLOUR)
    )
    painter.fillRect(QRectF(area.left(), area.center().y() - 0.5, area.width(), 1), palette.mid())
    draw_pixels(painter, area, np.where(heights > 0, for_call, against) * is_filled)


def paint_lane_titles(painter: QPainter, strip: Strip, palette: QPalette) -> None:
    lanes = strip.lanes
    painter.save()
    font = painter.font()
    font.setPointSizeF(font.pointSizeF() * 0.8)
    painter.setFont(font)
    painter.setPen(palette.text().color())
    right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
    titles = QRectF(0, lanes.top(), lanes.left() - 4, STATES_PX + 2)
    if lanes.height():
        painter.drawText(titles, right, "Path")
    if lanes.height() > STATES_PX:
        painter.drawText(titles.translated(0, STATES_PX + 2), right, "Evidence")
    painter.restore()


def _frame_of_each_pixel(strip: Strip, path: PathAlong) -> Ints:
    """Return -1 where there is no frame. Of several in one pixel, a call's is the one shown."""
    width = int(strip.area.width())
    centres_s = strip.start_s + (np.arange(width) + 0.5) * (strip.end_s - strip.start_s) / width
    frames = np.searchsorted((path.times_s[1:] + path.times_s[:-1]) / 2, centres_s)
    # A model's frames may leave out the edges of each window.
    reach_s = max(3 * path.hop_s, (strip.end_s - strip.start_s) / width)
    frames[np.abs(path.times_s[frames] - centres_s) > reach_s] = -1
    if path.lane.background:
        in_calls = np.flatnonzero(~np.isin(path.states, path.lane.background))
        pixels = np.floor(strip.x_of(path.times_s[in_calls]) - strip.area.left()).astype(int)
        is_shown = (pixels >= 0) & (pixels < width)
        frames[pixels[is_shown]] = in_calls[is_shown]
    return frames
