"""What a drag on a strip does to a selection: it draws one, moves it, or moves its edges."""

from dataclasses import dataclass, replace
from enum import Flag, auto

from PySide6.QtCore import QPointF, QRectF, Qt

from whaleview.gui.widgets.page_layout import Strip
from whaleview.review.box_place import BoxPlace

# An edge is gripped from within, since the next call's box may begin right beside it.
EDGE_PX = 8
ROUNDING_PX = 0.5
# A drag that would leave less of a box than either of these is taken to draw another.
LEAST_PX = 4
LEAST_SHARE = 0.1


class Grip(Flag):
    """The edges that follow the mouse."""

    NONE = 0
    START = auto()
    END = auto()
    LOW = auto()
    HIGH = auto()
    WHOLE = START | END | LOW | HIGH


CURSORS = {
    Grip.NONE: Qt.CursorShape.CrossCursor,
    Grip.WHOLE: Qt.CursorShape.SizeAllCursor,
    Grip.START: Qt.CursorShape.SizeHorCursor,
    Grip.END: Qt.CursorShape.SizeHorCursor,
    Grip.LOW: Qt.CursorShape.SizeVerCursor,
    Grip.HIGH: Qt.CursorShape.SizeVerCursor,
    Grip.START | Grip.HIGH: Qt.CursorShape.SizeFDiagCursor,
    Grip.END | Grip.LOW: Qt.CursorShape.SizeFDiagCursor,
    Grip.START | Grip.LOW: Qt.CursorShape.SizeBDiagCursor,
    Grip.END | Grip.HIGH: Qt.CursorShape.SizeBDiagCursor,
}


def grip_at(rect: QRectF, point: QPointF) -> Grip:
    if not rect.adjusted(-ROUNDING_PX, -ROUNDING_PX, ROUNDING_PX, ROUNDING_PX).contains(point):
        return Grip.NONE
    # A narrow box must keep a middle by which to move it.
    across_px, down_px = min(EDGE_PX, rect.width() / 4), min(EDGE_PX, rect.height() / 4)
    grip = Grip.NONE
    if point.x() < rect.left() + across_px:
        grip |= Grip.START
    elif point.x() > rect.right() - across_px:
        grip |= Grip.END
    if point.y() < rect.top() + down_px:
        grip |= Grip.HIGH
    elif point.y() > rect.bottom() - down_px:
        grip |= Grip.LOW
    return grip or Grip.WHOLE


@dataclass(frozen=True)
class Drag:
    strip: Strip
    origin: QPointF
    grip: Grip  # `NONE` draws a new selection
    place: BoxPlace  # as it was when the drag began

    @classmethod
    def drawing(cls, strip: Strip, origin: QPointF) -> "Drag":
        time_s, hertz = strip.time_at(origin.x()), strip.hertz_at(origin.y())
        return cls(strip, origin, Grip.NONE, BoxPlace(strip.channel, time_s, time_s, hertz, hertz))

    def reshapes_at(self, point: QPointF) -> bool:
        """Return whether it moves or resizes the selection, with the mouse at a point."""
        if self.grip in (Grip.NONE, Grip.WHOLE):
            return bool(self.grip)
        rect = self.strip.rect_of(self.place)
        shift = self._within_strip(point) - self.origin
        wider_px = shift.x() * ((Grip.END in self.grip) - (Grip.START in self.grip))
        taller_px = shift.y() * ((Grip.LOW in self.grip) - (Grip.HIGH in self.grip))
        return not (_collapses(rect.width(), wider_px) or _collapses(rect.height(), taller_px))

    def place_at(self, point: QPointF) -> BoxPlace:
        """Return the selection with the mouse at a point, which is kept within the strip."""
        strip = self.strip
        if self.grip and not self.reshapes_at(point):
            return Drag.drawing(strip, self.origin).place_at(point)
        point = self._within_strip(point)
        x, y = point.x(), point.y()
        grip = self.grip or Grip.END | Grip.HIGH
        shift_s = strip.time_at(x) - strip.time_at(self.origin.x())
        shift_px = y - self.origin.y()
        if grip is Grip.WHOLE and not strip.is_log:
            shift_px = min(shift_px, strip.y_of(0.0) - strip.y_of(self.place.low_hz))

        def moved_hz(hertz: float, edge: Grip) -> float:
            if edge not in grip or not shift_px:
                return hertz
            return max(0.0, strip.hertz_at(strip.y_of(hertz) + shift_px))

        place = self.place
        start_s, end_s = sorted(
            (
                place.start_s + shift_s * (Grip.START in grip),
                place.end_s + shift_s * (Grip.END in grip),
            )
        )
        low_hz, high_hz = sorted(
            (moved_hz(place.low_hz, Grip.LOW), moved_hz(place.high_hz, Grip.HIGH))
        )
        return replace(place, start_s=start_s, end_s=end_s, low_hz=low_hz, high_hz=high_hz)

    def _within_strip(self, point: QPointF) -> QPointF:
        area = self.strip.area
        x = min(max(point.x(), area.left()), area.right())
        return QPointF(x, min(max(point.y(), area.top()), area.bottom()))


def _collapses(size_px: float, change_px: float) -> bool:
    return change_px < 0 and size_px + change_px < max(LEAST_PX, LEAST_SHARE * size_px)
