"""All that is drawn of a page, and the painting of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPalette

from whaleview.gui.widgets.box_painting import BoxesOnStrip, paint_boxes
from whaleview.gui.widgets.colour_bar import COLOUR_BAR_PX, paint_colour_bar
from whaleview.gui.widgets.page_layout import Strip
from whaleview.gui.widgets.page_painting import (
    paint_blank,
    paint_frequency_axis,
    paint_gaps,
    paint_picture,
    paint_time_axis,
    picture_image,
    span_rect,
)
from whaleview.gui.widgets.path_painting import paint_lane_titles, paint_lanes, paint_tracks
from whaleview.inspection.path_along import PathAlong
from whaleview.review.box_place import BoxPlace
from whaleview.review.pages import Page, PagePicture
from whaleview.review.shown_boxes import Boxes

MARK_COLOUR = QColor("#ff5555")
MARK_PX = 4
UNKNOWN_COLOUR = QColor(110, 110, 110)


@dataclass(frozen=True, eq=False)
class PageScene:
    page: Page
    picture: PagePicture | None
    colour_map: str
    boxes: Boxes | None = None
    has_lanes: bool = False
    has_tracks: bool = True
    paths: Mapping[int, PathAlong] = field(default_factory=dict)  # by channel
    why_no_path: str = ""
    names_channels: bool = False
    marked: BoxPlace | None = None  # a span of time to point out


def paint_spectrograms(
    painter: QPainter, scene: PageScene, strips: Sequence[Strip], palette: QPalette
) -> None:
    """Paint the pictures, the gaps, the axes and the colour bar."""
    page = scene.page
    picture = scene.picture
    timeline = page.audio.timeline
    images = {}
    if picture:
        levels = picture.levels(page.settings)
        images = {
            one: picture_image(picture, one, levels, scene.colour_map) for one in page.channels
        }
        first, last = strips[0].area, strips[-1].area
        bar = QRectF(first.right(), first.top(), COLOUR_BAR_PX, last.bottom() - first.top())
        paint_colour_bar(painter, bar, scene.colour_map, levels, picture.unit)
    for strip in strips:
        painter.fillRect(strip.area, UNKNOWN_COLOUR)
        if picture:
            paint_picture(painter, strip, picture, images[strip.channel])
            _paint_faults(painter, strip, picture, palette)
        paint_gaps(painter, strip, timeline, picture.bridged_s if picture else 0.0, palette)
        title = f"Ch {strip.channel + 1}, Hz" if scene.names_channels else "Hz"
        paint_frequency_axis(painter, strip, title, palette)
        paint_lane_titles(painter, strip, palette)
        if strip.channel == page.channels[-1]:
            paint_time_axis(painter, strip, timeline, palette)


def paint_findings(
    painter: QPainter,
    scene: PageScene,
    strips: Sequence[Strip],
    shown: Sequence[BoxesOnStrip],
    palette: QPalette,
) -> None:
    """Paint what people and models have found: the paths and the boxes."""
    for position, strip in enumerate(strips):
        painter.setClipRect(strip.area.united(strip.lanes))
        if path := scene.paths.get(strip.channel):
            paint_lanes(painter, strip, path, palette)
            if scene.has_tracks:
                paint_tracks(painter, strip, path)
        elif scene.why_no_path and strip.lanes.height() >= painter.fontMetrics().height():
            painter.setPen(palette.placeholderText().color())
            painter.drawText(strip.lanes, Qt.AlignmentFlag.AlignCenter, scene.why_no_path)
        if scene.marked:
            _paint_mark(painter, span_rect(strip, scene.marked.start_s, scene.marked.end_s))
        if scene.boxes is not None:
            paint_boxes(painter, strip, scene.boxes, shown[position])
    painter.setClipping(False)


def _paint_mark(painter: QPainter, span: QRectF) -> None:
    """Paint bars along the top and the bottom, which leave the sound between them in view."""
    for top in (span.top(), span.bottom() - MARK_PX):
        painter.fillRect(QRectF(span.left(), top, max(span.width(), 0), MARK_PX), MARK_COLOUR)


def _paint_faults(painter: QPainter, strip: Strip, picture: PagePicture, palette: QPalette) -> None:
    for blank in picture.blanks:
        if blank.channel == strip.channel:
            rect = span_rect(strip, blank.start_s, blank.end_s)
            texts = [blank.why, "⚠" if blank.is_fault else "…"]
            paint_blank(painter, rect, texts, palette, blank.is_fault)
    decibels = picture.decibels[strip.channel]
    known_rows = np.flatnonzero(~np.isnan(decibels[:, :: 1 + decibels.shape[1] // 200]).all(axis=1))
    if not len(known_rows):
        return
    unknown = QRectF(strip.area)
    unknown.setHeight(unknown.height() * (1 - (known_rows[-1] + 1) / len(decibels)))
    text = "Above what the recording's sample rate can hold"
    if unknown.height() > painter.fontMetrics().height():
        painter.setPen(QColor("white"))
        painter.drawText(unknown, Qt.AlignmentFlag.AlignCenter, text)
