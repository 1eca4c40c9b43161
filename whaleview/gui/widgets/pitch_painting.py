"""Painting a pitch track over a spectrogram."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from whaleview.base.arrays import Floats
from whaleview.dsp.pitch import PitchTrack
from whaleview.gui.widgets.painting import lane_colours
from whaleview.models.scorer import Frames

# Dots with gaps between them leave a faint call in view, where a line would cover it.
DOT_SPACING_PX = 22
DOT_RADIUS_PX = 3.8
MAX_DOTS = 400


def paint_pitch_track(
    painter: QPainter,
    track: PitchTrack,
    x_of: Callable[[float], float],
    y_of: Callable[[float], float],
    frames: Frames | None = None,
) -> None:
    """Paint a track as dots, each in the colour of its frame's state, or white if it has none.

    `x_of` gives the position of one of the track's times, and `y_of` of a frequency. The frames'
    times count from the same moment as the track's.
    """
    xs = np.array([x_of(time_s) for time_s in track.times_s.tolist()])
    ys = np.array([y_of(hertz) for hertz in track.hertz.tolist()])
    along_px = np.concatenate([[0], np.hypot(np.diff(xs), np.diff(ys)).cumsum()])
    count = min(MAX_DOTS, round(along_px[-1] / DOT_SPACING_PX) + 1)
    places_px = np.linspace(0, along_px[-1], max(2, count))
    dot_xs, dot_ys, times_s = (np.interp(places_px, along_px, of) for of in (xs, ys, track.times_s))
    # A white ring inside a black one stands out from both ends of every colour map.
    white_ring = QPen(QColor("white"), 1)
    black = QColor("black")
    outer_px = DOT_RADIUS_PX + 1.3
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for x, y, fill in zip(dot_xs.tolist(), dot_ys.tolist(), _fills(times_s, frames), strict=True):
        painter.setPen(QColor(0, 0, 0, 0))
        painter.setBrush(black)
        painter.drawEllipse(QRectF(x - outer_px, y - outer_px, 2 * outer_px, 2 * outer_px))
        painter.setPen(white_ring)
        painter.setBrush(fill)
        painter.drawEllipse(QPointF(x, y), DOT_RADIUS_PX, DOT_RADIUS_PX)
    painter.restore()


def _fills(times_s: Floats, frames: Frames | None) -> list[QColor]:
    no_state = QColor("white")
    if frames is None:
        return [no_state] * len(times_s)
    lane = frames.lanes[0]
    colours = lane_colours(lane)
    distances_s = np.abs(times_s[:, None] - frames.times_s)
    states = lane.path[distances_s.argmin(axis=1)].tolist()
    have_frames = (distances_s.min(axis=1) <= max(frames.frame_s, frames.hop_s) / 2).tolist()
    return [
        colours[state][0] if has_frame else no_state
        for state, has_frame in zip(states, have_frames, strict=True)
    ]
