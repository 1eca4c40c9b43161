"""Where each row and channel of a page lies on screen."""

from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from whaleview.base.arrays import Floats
from whaleview.gui.widgets.colour_bar import COLOUR_BAR_PX
from whaleview.review.box_place import BoxPlace
from whaleview.review.pages import Page

Values = TypeVar("Values", float, Floats)

FREQUENCY_AXIS_PX = 62
TIME_AXIS_PX = 19
TOP_PX = 2
GAP_PX = 2
STATES_PX = 11
EVIDENCE_PX = 17
MIN_PX_FOR_EVIDENCE = 110
AROUND_STRIP_PX = TOP_PX + STATES_PX + EVIDENCE_PX + TIME_AXIS_PX  # on a page of one strip


@dataclass(frozen=True)
class Strip:
    """One channel of one row."""

    channel: int
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    is_log: bool
    area: QRectF  # of the spectrogram
    lanes: QRectF  # under it, for the path and the evidence; it may have no height

    def x_of(self, time_s: Values) -> Values:
        share = (time_s - self.start_s) / (self.end_s - self.start_s)
        return self.area.left() + share * self.area.width()

    def y_of(self, hertz: Values) -> Values:
        if self.is_log:
            ratio = np.maximum(hertz, self.low_hz / 10) / self.low_hz
            share = np.log(ratio) / np.log(self.high_hz / self.low_hz)
        else:
            share = (hertz - self.low_hz) / (self.high_hz - self.low_hz)
        return cast(Values, self.area.bottom() - share * self.area.height())

    def time_at(self, x: float) -> float:
        share = (x - self.area.left()) / self.area.width()
        return self.start_s + share * (self.end_s - self.start_s)

    def hertz_at(self, y: float) -> float:
        share = (self.area.bottom() - y) / self.area.height()
        if self.is_log:
            return float(self.low_hz * (self.high_hz / self.low_hz) ** share)
        return self.low_hz + share * (self.high_hz - self.low_hz)

    def shows(self, place: BoxPlace) -> bool:
        is_in_time = place.start_s < self.end_s and place.end_s > self.start_s
        return place.channel == self.channel and is_in_time

    def rect_of(self, place: BoxPlace) -> QRectF:
        top_left = QPointF(self.x_of(place.start_s), self.y_of(place.high_hz))
        return QRectF(top_left, QPointF(self.x_of(place.end_s), self.y_of(place.low_hz)))


def spectrogram_width_px(widget_width_px: int) -> int:
    return max(100, widget_width_px - FREQUENCY_AXIS_PX - COLOUR_BAR_PX)


def lay_out(page: Page, width_px: int, height_px: int, has_lanes: bool) -> list[Strip]:
    """Return the strips from the top down. Each row's last is followed by its time axis."""
    settings = page.settings
    row_px = (height_px - TOP_PX) // settings.row_count
    strip_px = max(GAP_PX + 1, (row_px - TIME_AXIS_PX) // len(page.channels))
    lanes_px = 0
    if has_lanes and strip_px > 3 * STATES_PX:
        lanes_px = STATES_PX + (EVIDENCE_PX if strip_px >= MIN_PX_FOR_EVIDENCE else 0)
    width = spectrogram_width_px(width_px)
    strips = []
    for row in range(settings.row_count):
        start_s = page.start_s + row * page.row_s
        for position, channel in enumerate(page.channels):
            top = TOP_PX + row * row_px + position * strip_px
            gap_px = GAP_PX if position + 1 < len(page.channels) else 0
            area = QRectF(FREQUENCY_AXIS_PX, top, width, strip_px - lanes_px - gap_px)
            strip = Strip(
                channel=channel,
                start_s=start_s,
                end_s=start_s + page.row_s,
                low_hz=settings.bottom_hz,
                high_hz=settings.high_hz,
                is_log=settings.is_log,
                area=area,
                lanes=QRectF(area.left(), area.bottom(), width, lanes_px),
            )
            strips.append(strip)
    return strips
