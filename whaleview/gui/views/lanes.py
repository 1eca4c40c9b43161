"""The lanes under the spectrogram, on its time axis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from whaleview.base.arrays import Floats
from whaleview.charts.chart import COLOURS, DIVERGING
from whaleview.gui.desk import Desk
from whaleview.gui.widgets.controls import image, named
from whaleview.gui.widgets.painting import paint_path, state_colours
from whaleview.models.scorer import Frames, Lane
from whaleview.review.render import shades

STATES_PX, LEGEND_PX, PICTURE_PX, EVIDENCE_PX, GAP_PX = 20, 20, 52, 44, 3
MOST_PX = 330
Paint = Callable[[QPainter, QRectF], None]


@dataclass(frozen=True, eq=False)
class Strip:
    title: str
    height: float
    paint: Paint
    frames: Frames
    lane: Lane


@dataclass(frozen=True)
class TimeAxis:
    left: float
    right: float
    first_s: float  # from the clip's start
    length_s: float

    def x_of(self, time_s: float) -> float:
        return self.left + (float(time_s) - self.first_s) / self.length_s * (self.right - self.left)


class Lanes(QWidget):
    hovered = Signal(object, float)  # a strip or None, and the x position

    def __init__(self, desk: Desk, axis: Callable[[], TimeAxis]) -> None:
        super().__init__(mouseTracking=True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._desk, self._find_axis = desk, axis
        self._x_of = axis().x_of
        self.strips: list[Strip] = []
        named(
            self,
            "Lanes",
            "Each frame's state and evidence. Point at a frame to see all that it covers.",
        )

    def rebuild(self) -> None:
        desk, shown, strips = self._desk, self._desk.shown, []
        explained = shown.explanations if shown and not desk.session.is_hidden(shown.row) else []
        for index, (model, explanation) in enumerate(
            explained[: None if desk.is_on("others") else 1]
        ):
            frames, faint = explanation.frames, explanation.probability < desk.session.threshold
            for lane in frames.lanes if desk.is_on("states") else ():
                title = (
                    f"{model.name} {'+' if lane is frames.lanes[0] else '−'}"
                    if len(explained) > 1
                    else f"{lane.name} {lane.unit}s"
                )
                paint = partial(self._states, frames, lane, faint and bool(lane.background))
                strips.append(Strip(title, STATES_PX, paint, frames, lane))
                if not index and 0 < len(lane.state_names) <= len(COLOURS):
                    strips.append(Strip("", LEGEND_PX, partial(self._legend, lane), frames, lane))
                if not index and desk.is_on("posteriors"):
                    paint = partial(self._picture, frames, lane.posteriors, (0, 1), "viridis")
                    strips.append(Strip("posteriors", PICTURE_PX, paint, frames, lane))
        if explained:
            strips += self._measures(explained[0][1].frames)
        self.strips = strips
        # With nothing to show it keeps its height, so that the spectrogram does not jump.
        if explained:
            self.setFixedHeight(min(MOST_PX, round(self._wanted_px())))
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            for strip, area in self._areas():
                margin = QRectF(2, area.top(), area.left() - 8, area.height())
                title = painter.fontMetrics().elidedText(
                    strip.title, Qt.TextElideMode.ElideLeft, int(margin.width())
                )
                painter.setPen(self.palette().text().color())
                painter.drawText(
                    margin, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, title
                )
                painter.setClipRect(area)
                strip.paint(painter, area)
                painter.setClipping(False)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        under = next(
            (strip for strip, area in self._areas() if area.contains(event.position())), None
        )
        self.hovered.emit(under, event.position().x())

    def leaveEvent(self, _: QEvent) -> None:
        self.hovered.emit(None, 0.0)

    def _measures(self, frames: Frames) -> list[Strip]:
        energies, features = frames.energies_db.T, (frames.features - np.median(frames.features)).T
        reach = float(np.abs(features).max())
        offered = {
            "evidence": ("evidence", EVIDENCE_PX, partial(self._evidence, frames)),
            "energies": (
                "filter energies",
                PICTURE_PX,
                partial(
                    self._picture,
                    frames,
                    energies,
                    (float(np.percentile(energies, 10)), energies.max()),
                    self._desk.colours,
                ),
            ),
            "features": (
                frames.feature_name,
                PICTURE_PX,
                partial(self._picture, frames, features, (-reach, reach), DIVERGING),
            ),
        }
        return [
            Strip(*parts, frames, frames.lanes[0])
            for name, parts in offered.items()
            if self._desk.is_on(name)
        ]

    def _wanted_px(self) -> float:
        return sum(strip.height + GAP_PX for strip in self.strips) + GAP_PX

    def _areas(self) -> list[tuple[Strip, QRectF]]:
        axis, top, areas = self._find_axis(), float(GAP_PX), []
        left, right, self._x_of = axis.left, axis.right, axis.x_of
        scale = min(1.0, self.height() / self._wanted_px())
        for strip in self.strips:
            areas.append((strip, QRectF(left, top, right - left, strip.height * scale)))
            top += (strip.height + GAP_PX) * scale
        return areas

    def _states(
        self, frames: Frames, lane: Lane, faint: bool, painter: QPainter, area: QRectF
    ) -> None:
        paint_path(painter, area, self._x_of, frames, lane, lane.path, faint)

    def _legend(self, lane: Lane, painter: QPainter, area: QRectF) -> None:
        font, left = painter.font(), area.left()
        painter.save()
        font.setPointSizeF(font.pointSizeF() * 0.85)
        painter.setFont(font)
        metrics = painter.fontMetrics()
        widths = np.array(
            [metrics.horizontalAdvance(name) + 26 for name in lane.state_names], float
        )
        widths *= min(1.0, area.width() / widths.sum())
        for state, (name, width) in enumerate(zip(lane.state_names, widths.tolist(), strict=True)):
            chip, (fill, ink) = (
                QRectF(left, area.center().y() - 7, 14, 14),
                state_colours(state, tuple(lane.background)),
            )
            painter.fillRect(chip, fill)
            painter.setPen(ink)
            painter.drawText(chip, Qt.AlignmentFlag.AlignCenter, str(state + 1))
            painter.setPen(self.palette().text().color())
            text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, int(width) - 18)
            painter.drawText(
                QRectF(left + 17, area.top(), width, area.height()),
                Qt.AlignmentFlag.AlignVCenter,
                text,
            )
            left += width
        painter.restore()

    def _evidence(self, frames: Frames, painter: QPainter, area: QRectF) -> None:
        """Up speaks for a call, down against."""
        reach, middle = max(float(np.abs(frames.evidence).max()), 1e-9), area.center().y()
        colours = QColor(COLOURS[5]), QColor(COLOURS[2])
        painter.fillRect(QRectF(area.left(), middle, area.width(), 1), self.palette().mid())
        for time_s, value in zip(frames.times_s.tolist(), frames.evidence.tolist(), strict=True):
            left, right = (
                self._x_of(time_s - frames.hop_s / 2),
                self._x_of(time_s + frames.hop_s / 2),
            )
            bar = QRectF(
                left, middle, max(1.0, right - left - 1), -value / reach * area.height() / 2
            )
            painter.fillRect(bar.normalized(), colours[value > 0])

    def _picture(
        self,
        frames: Frames,
        values: Floats,
        levels: tuple[float, float],
        colours: str,
        painter: QPainter,
        area: QRectF,
    ) -> None:
        left, right = (
            self._x_of(frames.times_s[0] - frames.hop_s / 2),
            self._x_of(frames.times_s[-1] + frames.hop_s / 2),
        )
        painter.drawImage(
            QRectF(left, area.top(), right - left, area.height()),
            image(shades(values, levels), colours),
        )
