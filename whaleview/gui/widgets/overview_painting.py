"""Painting the parts of the overview. Each column of their arrays is equally wide."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPalette

from whaleview.base.arrays import Floats
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.charts.chart import BACKGROUND, runs
from whaleview.gui.widgets.colours import LABEL_COLOURS
from whaleview.gui.widgets.page_painting import BRIDGED_GAP_PX, paint_blank
from whaleview.gui.widgets.time_ticks import overview_ticks
from whaleview.overview.levels import LEAST_S, ColumnState, OverviewLevels
from whaleview.review.overview_lanes import BoxCounts, EffortSeconds
from whaleview.review.overview_words import STATE_NAMES
from whaleview.store.site_timeline import SiteTimeline

SCANNED_COLOUR = "#56a0d8"
PAGED_COLOUR = "#a4448c"
FAULT_PX = 3
TICK_PX = 3
TEXT_PX = 84  # under the distance between two ticks
# A bar is at least this share of its lane, so that a single call in a year can be seen.
LEAST_HEIGHT = 0.3
# Verdicts differ in height as well as in colour. The later ones are painted over the earlier.
VERDICT_HEIGHTS = {NOT_CALL: 0.35, POSSIBLE: 0.65, CALL: 1.0}
# Until all of a column is searched, its bar stays visibly short of the top.
PART_HEIGHT = 0.7
NARROWEST_RANGE_DB = 6


def colour_range(decibels: Floats) -> tuple[float, float]:
    """Return whole decibels that span nearly all the levels. Long means differ by few of them."""
    known = decibels[np.isfinite(decibels)]
    low_db, high_db = np.percentile(known, (1, 99.7)).round() if len(known) else (0, 0)
    return float(low_db), float(max(high_db, low_db + NARROWEST_RANGE_DB))


def paint_blanks(
    painter: QPainter, area: QRectF, levels: OverviewLevels, palette: QPalette
) -> None:
    """Cover the columns that have no sound, and underline those that lack some of theirs."""
    states = levels.states
    in_short_gap = levels.in_short_gap
    column_px = area.width() / len(states)
    for first, last, state in runs(states):
        if state == ColumnState.SOUND:
            continue
        rect = QRectF(area)
        rect.setLeft(area.left() + first * column_px)
        rect.setWidth((last + 1 - first) * column_px)
        if in_short_gap[first]:
            rect.setTop(rect.bottom() - BRIDGED_GAP_PX)
        is_fault = state in (ColumnState.SILENT, ColumnState.LOST)
        paint_blank(painter, rect, [STATE_NAMES[ColumnState(state)]], palette, is_fault)
        if state == ColumnState.PENDING:
            painter.fillRect(
                rect, QBrush(_faint(QColor(BACKGROUND), 130), Qt.BrushStyle.BDiagPattern)
            )
    foot = QRectF(area.left(), area.bottom() - FAULT_PX, area.width(), FAULT_PX)
    has_fault = levels.silent_s + levels.lost_s > LEAST_S
    _paint_bars(painter, foot, [(has_fault.astype(float), QColor(LABEL_COLOURS[NOT_CALL]))])


def paint_track(painter: QPainter, area: QRectF, effort: EffortSeconds, palette: QPalette) -> None:
    """Shade a lane where there are recordings."""
    is_recorded = (effort.recorded > LEAST_S).astype(float)
    _paint_bars(painter, area, [(is_recorded, _faint(palette.text().color(), 24))])


def paint_detections(painter: QPainter, area: QRectF, counts: BoxCounts, palette: QPalette) -> None:
    shares = np.sqrt(counts.boxes / max(1, counts.boxes.max()))
    _paint_bars(painter, area, [(_visible(shares), _faint(palette.text().color(), 200))])


def paint_verdicts(painter: QPainter, area: QRectF, counts: BoxCounts) -> None:
    bars = [
        (height * (counts.verdicts[label] > 0), QColor(LABEL_COLOURS[label]))
        for label, height in VERDICT_HEIGHTS.items()
    ]
    _paint_bars(painter, area, bars)


def paint_effort(painter: QPainter, area: QRectF, effort: EffortSeconds) -> None:
    """Paint what detectors have searched in the upper half, and what people have in the lower."""
    half = QRectF(area.left(), area.top(), area.width(), area.height() / 2)
    for seconds, colour in ((effort.scanned, SCANNED_COLOUR), (effort.paged, PAGED_COLOUR)):
        shares = np.where(seconds > LEAST_S, seconds, 0) / np.maximum(effort.recorded, LEAST_S)
        heights = np.where(shares > 0.999, 1, PART_HEIGHT * _visible(shares))
        _paint_bars(painter, half, [(heights, QColor(colour))])
        half.translate(0, half.height())


def paint_dates(
    painter: QPainter, area: QRectF, timeline: SiteTimeline, name_of: Callable[[int], str]
) -> None:
    """Paint the ticks of the whole timeline. `name_of` gives the name of a recording's file."""
    metrics = painter.fontMetrics()
    for time_s, text in overview_ticks(timeline, area.width(), name_of):
        text = metrics.elidedText(text, Qt.TextElideMode.ElideLeft, TEXT_PX)
        x = round(area.left() + area.width() * time_s / timeline.duration_s)
        width = metrics.horizontalAdvance(text) + 2
        painter.drawLine(QLineF(x, area.top(), x, area.top() + TICK_PX - 1))
        # A file's name begins where the file does.
        left = max(area.left(), x - width / 2) if timeline.is_dated else x
        if left + width > area.right() and not timeline.is_dated:
            continue
        place = QRectF(left, area.top(), width, area.height())
        painter.drawText(place, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter, text)


def _visible(shares: Floats) -> Floats:
    return np.where(shares > 0, LEAST_HEIGHT + (1 - LEAST_HEIGHT) * shares, 0)


def _faint(colour: QColor, alpha: int) -> QColor:
    colour.setAlpha(alpha)
    return colour


def _paint_bars(painter: QPainter, area: QRectF, bars: Sequence[tuple[Floats, QColor]]) -> None:
    """Paint a bar in each column, for each set of heights from 0 to 1."""
    height = max(1, round(area.height() * painter.device().devicePixelRatioF()))
    middles = (np.arange(height)[::-1, None] + 0.5) / height
    pixels = np.zeros((height, len(bars[0][0])), np.uint32)
    for heights, colour in bars:
        pixels[middles < heights] = colour.rgba()
    painter.drawImage(area, QImage(pixels.data, *pixels.shape[::-1], QImage.Format.Format_ARGB32))
