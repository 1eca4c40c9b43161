"""Painting the contents of the lanes under the spectrogram."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPalette

from whaleview.base.arrays import Floats
from whaleview.charts.chart import BLUE_TO_RED, COLOURS
from whaleview.gui.widgets.colour_bar import COLOUR_BAR_PX, paint_colour_bar
from whaleview.gui.widgets.colours import heat_map_image
from whaleview.gui.widgets.painting import full_evidence, paint_path, state_colours
from whaleview.models.scorer import Frames, Lane

FOR_CALL_COLOUR = COLOURS[2]
AGAINST_CALL_COLOUR = COLOURS[5]
# A legend's names are cut short to no less than this share of their width.
MIN_NAME_SHARE = 0.9
CHIP_PX = 14


@dataclass(frozen=True)
class TimeAxis:
    """Where the spectrogram's visible times lie on screen."""

    left: float
    right: float
    first_s: float  # from the clip's start
    length_s: float

    def x_of(self, time_s: float) -> float:
        return self.left + (float(time_s) - self.first_s) / self.length_s * (self.right - self.left)


@dataclass(frozen=True)
class LanePainter:
    """Paints one lane's area."""

    painter: QPainter
    area: QRectF
    axis: TimeAxis
    palette: QPalette

    def states(self, frames: Frames, lane: Lane, is_faint: bool) -> None:
        paint_path(self.painter, self.area, self.axis.x_of, frames, lane, lane.path, is_faint)

    def legend(self, lane: Lane) -> None:
        """Paint each state's number, colour and name, in a line."""
        painter = self.painter
        area = self.area
        painter.save()
        font = painter.font()
        font.setPointSizeF(font.pointSizeF() * 0.85)
        painter.setFont(font)
        metrics = painter.fontMetrics()
        widths = np.array([metrics.horizontalAdvance(name) + 26.0 for name in lane.state_names])
        if widths.sum() > area.width():
            # Grey says "background" plainly enough.
            widths[list(lane.background)] = CHIP_PX + 6
        if widths.sum() * MIN_NAME_SHARE > area.width():
            # The call's first and last names say more than the first letters of them all.
            in_call = np.setdiff1d(np.arange(len(widths)), lane.background)
            widths[in_call[1:-1]] = CHIP_PX + 6
        widths *= min(1.0, area.width() / widths.sum())
        left = area.left()
        for state, (name, width) in enumerate(zip(lane.state_names, widths.tolist(), strict=True)):
            chip = QRectF(left, area.center().y() - CHIP_PX / 2, CHIP_PX, CHIP_PX)
            fill, number_colour = state_colours(state, tuple(lane.background))
            painter.fillRect(chip, fill)
            painter.setPen(number_colour)
            painter.drawText(chip, Qt.AlignmentFlag.AlignCenter, str(state + 1))
            text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, int(width) - CHIP_PX - 4)
            text_area = QRectF(chip.right() + 3, area.top(), width, area.height())
            painter.setPen(self.palette.text().color())
            painter.drawText(text_area, Qt.AlignmentFlag.AlignVCenter, text)
            left += width
        painter.restore()

    def weight_legend(self, lane: Lane) -> None:
        """Paint the key to a path that is coloured by its states' weights."""
        painter = self.painter
        area = self.area
        left = area.left()
        painter.setPen(self.palette.text().color())
        for colour, text in zip(
            BLUE_TO_RED, ("against a call", "neutral", "for a call"), strict=True
        ):
            chip = QRectF(left, area.center().y() - CHIP_PX / 2, CHIP_PX, CHIP_PX)
            painter.fillRect(chip, self.palette.mid())
            painter.fillRect(chip.adjusted(1, 1, -1, -1), QColor(colour))
            text_area = QRectF(chip.right() + 3, area.top(), area.width(), area.height())
            text = f"{lane.unit} {text}" if left == area.left() else text
            painter.drawText(text_area, Qt.AlignmentFlag.AlignVCenter, text)
            left += painter.fontMetrics().horizontalAdvance(text) + 2 * CHIP_PX

    def evidence(self, frames: Frames) -> None:
        """Paint a bar for each frame: upwards for a call, and downwards against."""
        area = self.area
        middle = area.center().y()
        px_per_unit = area.height() / 2 / full_evidence(frames.evidence, frames.lanes[0])
        for_call = QColor(FOR_CALL_COLOUR)
        against_call = QColor(AGAINST_CALL_COLOUR)
        self.painter.fillRect(QRectF(area.left(), middle, area.width(), 1), self.palette.mid())
        for time_s, value in zip(frames.times_s.tolist(), frames.evidence.tolist(), strict=True):
            left = self.axis.x_of(time_s - frames.hop_s / 2)
            right = self.axis.x_of(time_s + frames.hop_s / 2)
            bar = QRectF(left, middle, max(1.0, right - left - 1), -value * px_per_unit)
            self.painter.fillRect(bar.normalized(), for_call if value > 0 else against_call)

    def heat_map(
        self, frames: Frames, values: Floats, levels: tuple[float, float], map_name: str, unit: str
    ) -> None:
        """Paint values that have a column for each frame, and their colour bar."""
        left = self.axis.x_of(frames.times_s[0] - frames.hop_s / 2)
        right = self.axis.x_of(frames.times_s[-1] + frames.hop_s / 2)
        target = QRectF(left, self.area.top(), right - left, self.area.height())
        self.painter.drawImage(target, heat_map_image(values, levels, map_name))
        self.painter.setClipping(False)
        beside = QRectF(self.area.right(), self.area.top(), COLOUR_BAR_PX, self.area.height())
        paint_colour_bar(self.painter, beside, map_name, levels, unit)
