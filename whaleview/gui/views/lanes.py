"""The lanes under the spectrogram, on its time axis: states, evidence and features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from whaleview.base.arrays import Floats
from whaleview.charts.chart import COLOURS, DIVERGING
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import named
from whaleview.gui.widgets.lane_painting import LanePainter, TimeAxis
from whaleview.gui.widgets.painting import path_height_px
from whaleview.models.classifier import Classifier
from whaleview.models.explanation import Explanation
from whaleview.models.scorer import Frames, Lane
from whaleview.review.session import Session

LANE_ACTIONS = ("states", "others", "posteriors", "evidence", "energies", "features")
STATES_PX = 20
LEGEND_PX = 18
HEAT_MAP_PX = 52
EVIDENCE_PX = 40
FEATURE_SDS = 3.0  # the standard deviations at each end of the features' colours
GAP_PX = 3
MAX_HEIGHT_PX = 330
# The lanes shrink to leave the spectrogram its height, but to no less than this share.
MIN_SHARE = 0.7
MAX_TITLE_PX = 132


@dataclass(frozen=True, eq=False)
class LaneStrip:
    """One horizontal strip, with the frames and the path that hovering over it describes."""

    title: str
    height_px: float
    paint: Callable[[LanePainter], None]
    frames: Frames
    lane: Lane


class Lanes(QWidget):
    hovered = Signal(object, float)  # a strip or None, and the x position

    def __init__(
        self, session: Session, actions: Actions, find_axis: Callable[[], TimeAxis]
    ) -> None:
        super().__init__(mouseTracking=True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._session = session
        self._actions = actions
        self._find_axis = find_axis
        self.strips: list[LaneStrip] = []
        self.wanted_px = 0
        self.title_px = 0  # the width that the titles need
        tip = "Each frame's state and evidence. Point at a frame to see all that it covers."
        named(self, "Lanes", tip)

    @property
    def has_active_path(self) -> bool:
        """Whether the active model's path is here, and so not on the spectrogram.

        It joins other models' paths, so that they can be compared.
        """
        is_checked = self._actions.is_checked
        is_compared = is_checked("others") and len(self._session.models.compared) > 1
        return is_checked("states") and (is_compared or not is_checked("path"))

    def rebuild(self) -> None:
        clip = self._session.visible.clip
        explanations = clip.explanations if clip else []
        self.strips = []
        self.update()
        # With nothing to show it keeps its height, so that the spectrogram does not jump.
        if not explanations:
            return
        if self._actions.is_checked("states"):
            shown = explanations if self._actions.is_checked("others") else explanations[:1]
            for model, explanation in shown:
                self.strips += self._state_strips(model, explanation, len(explanations) > 1)
        self.strips += self._measurement_strips(explanations[0][1].frames)
        self.wanted_px = min(MAX_HEIGHT_PX, round(self._full_height_px()))
        widths = [self.fontMetrics().horizontalAdvance(strip.title) + 10 for strip in self.strips]
        self.title_px = min(MAX_TITLE_PX, max(widths, default=0))

    def fit(self, room_px: int) -> None:
        """Take the height that the lanes want, or less if there is only this much room."""
        self.setFixedHeight(min(self.wanted_px, max(room_px, round(MIN_SHARE * self.wanted_px))))

    def paintEvent(self, _: QPaintEvent) -> None:
        axis = self._find_axis()
        palette = self.palette()
        right_aligned = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), palette.base())
            for strip, area in self._areas(axis):
                margin = QRectF(2, area.top(), area.left() - 8, area.height())
                title = painter.fontMetrics().elidedText(
                    strip.title, Qt.TextElideMode.ElideLeft, int(margin.width())
                )
                painter.setPen(palette.text().color())
                painter.drawText(margin, right_aligned, title)
                painter.setClipRect(area)
                strip.paint(LanePainter(painter, area, axis, palette))
                painter.setClipping(False)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        under = [strip for strip, area in self._areas(self._find_axis()) if area.contains(position)]
        self.hovered.emit(under[0] if under else None, position.x())

    def leaveEvent(self, _: QEvent) -> None:
        self.hovered.emit(None, 0.0)

    def _state_strips(
        self, model: Classifier, explanation: Explanation, names_models: bool
    ) -> list[LaneStrip]:
        frames = explanation.frames
        is_detection = explanation.probability >= self._session.models.threshold
        is_active = model is self._session.models.active
        if is_active and (clip := self._session.visible.clip):
            is_detection |= self._session.visible.is_candidate(clip.row)
        strips = []
        for lane in frames.lanes:
            sign = "+" if lane is frames.lanes[0] else "−"
            title = f"{model.name} {sign}" if names_models else f"{lane.name} {lane.unit}s"
            is_faint = bool(lane.background) and not is_detection
            paint = partial(LanePainter.states, frames=frames, lane=lane, is_faint=is_faint)
            is_first = is_active and lane is frames.lanes[0]
            if not is_first or self.has_active_path:
                strips.append(
                    LaneStrip(title, path_height_px(lane, STATES_PX), paint, frames, lane)
                )
            if is_first and lane.weights is not None:
                paint = partial(LanePainter.weight_legend, lane=lane)
                strips.append(LaneStrip("", LEGEND_PX, paint, frames, lane))
            if is_active and 0 < len(lane.state_names) <= len(COLOURS):
                paint = partial(LanePainter.legend, lane=lane)
                strips.append(LaneStrip("", LEGEND_PX, paint, frames, lane))
            if is_active and self._actions.is_checked("posteriors"):
                strips.append(
                    _heat_map_strip(
                        "posteriors", frames, lane, 100 * lane.posteriors, (0, 100), "viridis", "%"
                    )
                )
        return strips

    def _measurement_strips(self, frames: Frames) -> list[LaneStrip]:
        lane = frames.lanes[0]
        strips = []
        if self._actions.is_checked("evidence"):
            paint = partial(LanePainter.evidence, frames=frames)
            strips.append(LaneStrip("evidence", EVIDENCE_PX, paint, frames, lane))
        if self._actions.is_checked("energies"):
            energies = frames.energies_db.T
            levels = float(np.percentile(energies, 10)), float(energies.max())
            map_name = self._session.options.display.colour_map
            strips.append(
                _heat_map_strip("filter energies", frames, lane, energies, levels, map_name, "dB")
            )
        if self._actions.is_checked("features"):
            # Each is shown against its own median, or one large feature would leave the rest blank.
            features = (frames.features - np.median(frames.features, axis=0)).T
            features = features / (features.std() + 1e-12)
            levels = -FEATURE_SDS, FEATURE_SDS
            strips.append(
                _heat_map_strip(
                    frames.feature_name, frames, lane, features, levels, DIVERGING, "SD"
                )
            )
        return strips

    def _full_height_px(self) -> float:
        return sum(strip.height_px + GAP_PX for strip in self.strips) + GAP_PX

    def _areas(self, axis: TimeAxis) -> list[tuple[LaneStrip, QRectF]]:
        """Return where each strip lies. They all shrink if there is too little room."""
        scale = min(1.0, self.height() / self._full_height_px())
        top = float(GAP_PX)
        areas = []
        for strip in self.strips:
            area = QRectF(axis.left, top, axis.right - axis.left, strip.height_px * scale)
            areas.append((strip, area))
            top += (strip.height_px + GAP_PX) * scale
        return areas


def _heat_map_strip(
    title: str,
    frames: Frames,
    lane: Lane,
    values: Floats,
    levels: tuple[float, float],
    map_name: str,
    unit: str,
) -> LaneStrip:
    paint = partial(
        LanePainter.heat_map,
        frames=frames,
        values=values,
        levels=levels,
        map_name=map_name,
        unit=unit,
    )
    return LaneStrip(title, HEAT_MAP_PX, paint, frames, lane)
