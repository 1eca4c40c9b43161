"""Painting boxes on a strip. The line gives the verdict, and the tag over it gives the class."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED
from whaleview.charts.chart import BACKGROUND, colour, ink_on
from whaleview.gui.widgets.page_layout import Strip
from whaleview.gui.widgets.painting import draw_pixels
from whaleview.review.shown_boxes import Boxes

# Lighter than the list's colours. With a black edge, each stands out on every colour map.
LINE_COLOURS = {CALL: "#5dffb8", NOT_CALL: "#ff8a4d", POSSIBLE: "#ffe84d", UNLABELLED: "#ffffff"}
DASHES_PX = {NOT_CALL: [4.0, 2.0], POSSIBLE: [12.0, 5.0]}
VERDICT_MARKS = {CALL: "✓ ", NOT_CALL: "✗ ", POSSIBLE: "? ", UNLABELLED: ""}
IMPORTED_MARKS = {CALL: "(✓) ", NOT_CALL: "(✗) ", POSSIBLE: "(?) ", UNLABELLED: ""}
PAINTING_ORDER = (NOT_CALL, UNLABELLED, POSSIBLE, CALL)  # so that nothing covers a yes
EDGE_COLOUR = QColor(0, 0, 0, 190)
MARGIN_PX = 2  # the line lies outside the box, so that it hides nothing of the call
MIN_BOX_PX = 2.0  # a narrower box is a mark at the top of the strip
MARK_PX = 8
BAR_PX = 4
MAX_TAGGED = 60
MAX_EDGED = 150
HANDLE_PX = 6


@dataclass(frozen=True, eq=False)
class BoxesOnStrip:
    indices: Ints  # into the `Boxes`
    corners: Floats  # (boxes, 4): left, top, right and bottom, in pixels

    @classmethod
    def of(cls, boxes: Boxes, strip: Strip) -> "BoxesOnStrip":
        """A box with no band has the strip's height. One outside the band lies at its edge."""
        is_shown = (boxes.start_s < strip.end_s) & (boxes.end_s >= strip.start_s)
        indices = np.flatnonzero(is_shown & np.isin(boxes.channel, (strip.channel, -1)))
        area = strip.area
        highest, lowest = area.top() + MARGIN_PX + 1, area.bottom() - MARGIN_PX - 2
        tops = np.nan_to_num(strip.y_of(boxes.high_hz[indices]), nan=highest)
        bottoms = np.nan_to_num(strip.y_of(boxes.low_hz[indices]), nan=lowest)
        corners = [
            strip.x_of(boxes.start_s[indices]).clip(area.left() - 20),
            tops.clip(highest, lowest),
            strip.x_of(boxes.end_s[indices]).clip(None, area.right() + 20),
            bottoms.clip(highest, lowest),
        ]
        return cls(indices, np.stack(corners, axis=1))

    def at(self, x: float, y: float) -> int | None:
        """Return the index of the smallest box at a point."""
        left, top, right, bottom = self.corners.T
        reach = MARGIN_PX + 2
        is_under = (left - reach <= x) & (x <= right + reach)
        is_under &= (right - left < MIN_BOX_PX) | ((top - reach <= y) & (y <= bottom + reach))
        if not is_under.any():
            return None
        return int(
            self.indices[np.where(is_under, (right - left) * (bottom - top), np.inf).argmin()]
        )


def paint_boxes(painter: QPainter, strip: Strip, boxes: Boxes, shown: BoxesOnStrip) -> None:
    is_narrow = shown.corners[:, 2] - shown.corners[:, 0] < MIN_BOX_PX
    labels = boxes.label[shown.indices]
    pixels = shown.corners[~is_narrow].round().astype(int) + [
        -MARGIN_PX,
        -MARGIN_PX,
        MARGIN_PX,
        MARGIN_PX,
    ]
    if np.count_nonzero(~is_narrow) > MAX_EDGED:
        _paint_crowd(painter, strip.area.toRect(), pixels, labels[~is_narrow])
    else:
        for label in PAINTING_ORDER:
            for is_verdict in (False, True):
                is_alike = (labels == label) & (boxes.is_verdict[shown.indices] == is_verdict)
                _paint_outlines(painter, pixels[is_alike[~is_narrow]], label, 1 + is_verdict)
        _paint_tags(painter, strip, boxes, shown.indices[~is_narrow], shown.corners[~is_narrow])
    for label in PAINTING_ORDER:
        _paint_marks(painter, strip, shown.corners[is_narrow & (labels == label), 0], label)


def paint_selection(painter: QPainter, rect: QRectF, is_box: bool) -> None:
    """Paint the handles by which the selection is resized, and its outline.

    The handles are inside it, where its edges are gripped. A box that has them needs no outline.
    """
    has_handles = min(rect.width(), rect.height()) >= 3 * HANDLE_PX
    outline = rect.toRect().adjusted(-MARGIN_PX, -MARGIN_PX, MARGIN_PX, MARGIN_PX)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if not (is_box and has_handles):
        painter.setPen(QPen(QColor("black"), 1))
        painter.drawRect(outline)
        painter.setPen(QPen(QColor("white"), 1, Qt.PenStyle.DashLine))
        painter.drawRect(outline)
    if not has_handles:
        return
    inside = rect.toRect()
    painter.setPen(QPen(QColor("black"), 1))
    painter.setBrush(QColor("white"))
    for x in (inside.left(), inside.right() - HANDLE_PX):
        for y in (inside.top(), inside.bottom() - HANDLE_PX):
            painter.drawRect(x, y, HANDLE_PX, HANDLE_PX)
    painter.setBrush(Qt.BrushStyle.NoBrush)


def box_text(boxes: Boxes, index: int, has_class: bool = True) -> str:
    """Return the verdict's mark, the class and, while the box waits for a verdict, its score."""
    label = int(boxes.label[index])
    if boxes.is_in_conflict[index]:
        return "⚠ conflict"
    mark = (VERDICT_MARKS if boxes.is_verdict[index] else IMPORTED_MARKS)[label]
    name = boxes.shown_class(index) if has_class else ""
    score = float(boxes.score[index])
    is_scored = label == UNLABELLED and np.isfinite(score)
    score_text = (f"{score:.2f}" if abs(score) < 100 else f"{score:.0f}") if is_scored else ""
    return " ".join(f"{mark}{name} {score_text}".split())


def _paint_outlines(painter: QPainter, pixels: Ints, label: int, width_px: int) -> None:
    """Qt draws several thin lines much faster than one thick one."""
    line = QPen(QColor(LINE_COLOURS[label]), 0)
    if label in DASHES_PX:
        line.setDashPattern(DASHES_PX[label])
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen, steps in (
        (QPen(EDGE_COLOUR, 0), range(-1, width_px + 1)),
        (line, range(width_px)),
    ):
        painter.setPen(pen)
        for left, top, right, bottom in pixels.tolist():
            for out in steps:
                painter.drawRect(
                    left - out, top - out, right - left + 2 * out, bottom - top + 2 * out
                )


def _paint_crowd(painter: QPainter, area: QRect, pixels: Ints, labels: Ints) -> None:
    """Paint thousands of plain outlines as one image. A call to Qt for each would stall."""
    width, height = area.width(), area.height()
    origin = [area.left(), area.top()] * 2
    left, top, right, bottom = (pixels - origin).clip(0, [width - 2, height - 2] * 2).T
    image = np.zeros(height * width, np.uint32)
    outlines = {}
    for label in PAINTING_ORDER:
        own = labels == label
        corners = top[own] * width + left[own]
        widths, heights = right[own] - left[own], bottom[own] - top[own]
        along, down = _steps(widths + 1), _steps(heights + 1) * width
        outlines[label] = np.concatenate(
            [
                *(
                    start.repeat(widths + 1) + along
                    for start in (corners, corners + heights * width)
                ),
                *(start.repeat(heights + 1) + down for start in (corners, corners + widths)),
            ]
        )
        image[outlines[label] + width + 1] = EDGE_COLOUR.rgba()
    for label, outline in outlines.items():
        image[outline] = QColor(LINE_COLOURS[label]).rgba()
    draw_pixels(painter, QRectF(area), image.reshape(height, width))


def _steps(counts: Ints) -> Ints:
    """Count from 0 up to each of these in turn."""
    return np.asarray(np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts))


def _paint_marks(painter: QPainter, strip: Strip, xs: Floats, label: int) -> None:
    """Paint each run of pixels that hold a box as one rectangle."""
    if not len(xs):
        return
    pixels = np.flatnonzero(np.bincount(xs.clip(0).astype(int)))
    breaks = np.flatnonzero(np.diff(pixels) > 2)
    top = int(strip.area.top())
    rects = [
        QRect(first - 1, top - 1, last - first + 3, MARK_PX)
        for first, last in zip(
            pixels[np.append(0, breaks + 1)].tolist(),
            pixels[np.append(breaks, -1)].tolist(),
            strict=True,
        )
    ]
    painter.setPen(QPen(EDGE_COLOUR, 0))
    painter.setBrush(QColor(LINE_COLOURS[label]))
    painter.drawRects(rects)
    painter.setBrush(Qt.BrushStyle.NoBrush)


def _paint_tags(
    painter: QPainter, strip: Strip, boxes: Boxes, indices: Ints, corners: Floats
) -> None:
    """Give each box the longest tag that ends before the next box, or else a bar of its colour."""
    painter.save()
    font = painter.font()
    font.setPointSizeF(font.pointSizeF() * 0.85)
    painter.setFont(font)
    metrics = painter.fontMetrics()
    order = np.argsort(corners[:, 0])
    lefts = corners[order, 0].clip(strip.area.left() + MARGIN_PX + 1) - MARGIN_PX - 1
    rooms = np.diff(lefts, append=strip.area.right() + 40)
    has_room_for_text = len(order) <= MAX_TAGGED and strip.area.height() > 5 * metrics.height()
    for index, left, room, (_, top, right, _) in zip(
        indices[order].tolist(),
        lefts.tolist(),
        rooms.tolist(),
        corners[order].tolist(),
        strict=True,
    ):
        fill = BACKGROUND if boxes.is_hidden[index] else colour(int(boxes.class_index[index]))
        texts = [
            box_text(boxes, index, has_class) for has_class in (True, False) if has_room_for_text
        ]
        text = next((one for one in texts if metrics.horizontalAdvance(one) + 6 < room), "")
        height = metrics.height() - 1 if text else BAR_PX
        width = metrics.horizontalAdvance(text) + 6 if text else right - left + MARGIN_PX + 2
        tag = QRectF(left, max(strip.area.top(), top - MARGIN_PX - 1 - height), width, height)
        painter.fillRect(tag, QColor(fill))
        painter.setPen(QColor(ink_on(fill)))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()
