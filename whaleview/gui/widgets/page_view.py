"""A page of a recording. It draws what it is given, and reports what the mouse asks for."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from whaleview.gui.widgets.box_dragging import CURSORS, Drag, Grip, grip_at
from whaleview.gui.widgets.box_painting import BoxesOnStrip, paint_selection
from whaleview.gui.widgets.page_layout import Strip, lay_out, spectrogram_width_px
from whaleview.gui.widgets.page_scene import PageScene, paint_findings, paint_spectrograms
from whaleview.review.box_place import BoxPlace
from whaleview.review.page_words import describe_page_point

CURSOR_COLOUR = "#ff5555"
WHEEL_STEP = 120  # a notch, in Qt's eighths of a degree
ZOOM_PER_NOTCH = 0.75
SCROLL_PER_NOTCH = 0.1  # of a row


class PageView(QWidget):
    """The left button selects, and drags what is selected. The right one pans; the wheel zooms."""

    resized = Signal()
    painted = Signal()
    hovered = Signal(str)
    drawn = Signal(BoxPlace)  # a new selection
    reshaped = Signal(BoxPlace)  # the selection was moved or resized
    clicked = Signal(int, float)  # on no box: the channel and the time
    box_clicked = Signal(int)  # its clip's row
    double_clicked = Signal()
    menu_requested = Signal(QPointF)
    scrolled = Signal(float)  # by this many seconds
    zoomed = Signal(float, float)  # the factor for the page's length, and the time that stays put
    band_zoomed = Signal(float, float)  # the same, for the frequencies

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.scene: PageScene | None = None
        self.strips: list[Strip] = []
        self._shown_boxes: list[BoxesOnStrip] = []
        self._spectrograms: QPixmap | None = None  # kept while only boxes and paths change
        self._findings: QPixmap | None = None  # the same with those, kept while the cursor moves
        self._selection: BoxPlace | None = None
        self._is_box_selected = False
        self._paint_details: Callable[[QPainter, Strip], object] | None = None
        self._cursor_s: float | None = None
        self._drag: Drag | None = None
        self._dragged: BoxPlace | None = None  # None until the mouse has moved far enough
        self._pan_from: QPointF | None = None
        self._has_panned = False

    @property
    def spectrogram_width_px(self) -> int:
        return spectrogram_width_px(self.width())

    def show_scene(self, scene: PageScene) -> None:
        earlier = self.scene
        self.scene = scene
        if earlier is None or _background_of(earlier) != _background_of(scene):
            self._spectrograms = None
        self._lay_out()
        if self._drag and self._drag.strip not in self.strips:
            self._end_drag()

    def show_selection(
        self,
        place: BoxPlace | None,
        is_box: bool = False,
        paint_details: Callable[[QPainter, Strip], object] | None = None,
    ) -> None:
        """`paint_details` is called for each strip that shows the selection."""
        if self._drag and self._drag.grip and place != self._drag.place:
            self._end_drag()
        self._selection = place
        self._is_box_selected = is_box
        self._paint_details = paint_details
        self.update()

    def show_cursor(self, time_s: float | None) -> None:
        for strip in self.strips:
            for one_s in (self._cursor_s, time_s):
                if one_s is not None and strip.start_s <= one_s <= strip.end_s:
                    area = strip.area
                    self.update(int(strip.x_of(one_s)) - 3, int(area.top()), 7, int(area.height()))
        self._cursor_s = time_s

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.scene is None:
                painter.fillRect(self.rect(), self.palette().base())
                return
            is_new = self._findings is None
            painter.drawPixmap(0, 0, self._painted_findings(self.scene))
            for strip in self.strips:
                painter.setClipRect(strip.area.united(strip.lanes))
                self._paint_selection(painter, strip)
                if self._cursor_s is not None and strip.start_s <= self._cursor_s <= strip.end_s:
                    x = strip.x_of(self._cursor_s)
                    painter.setPen(QPen(QColor(CURSOR_COLOUR), 2, c=Qt.PenCapStyle.FlatCap))
                    painter.drawLine(QLineF(x, strip.area.top(), x, strip.area.bottom() - 1))
        if is_new:
            self.painted.emit()

    def event(self, event: QEvent) -> bool:
        kinds = QEvent.Type
        if event.type() in (kinds.Resize, kinds.PaletteChange, kinds.DevicePixelRatioChange):
            self._spectrograms = None
            self._lay_out()
        if event.type() == kinds.Resize:
            self.resized.emit()
        elif event.type() in (kinds.Leave, kinds.Hide):
            self.hovered.emit("")
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        strip = self._strip_at(point)
        is_shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if event.button() != Qt.MouseButton.LeftButton or is_shifted:
            self._pan_from = point
            self._has_panned = False
        elif strip and self._selection and (grip := self._grip_at(strip, point)):
            self._drag = Drag(strip, point, grip, self._selection)
        elif strip:
            self._drag = Drag.drawing(strip, point)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._pan_from is not None and self.strips:
            if self._has_panned or _is_far(point, self._pan_from):
                strip = self.strips[0]
                shift_s = strip.time_at(self._pan_from.x()) - strip.time_at(point.x())
                self._pan_from = point
                self._has_panned = True
                self.scrolled.emit(shift_s)
        elif self._drag:
            if self._dragged or _is_far(point, self._drag.origin):
                self._dragged = self._drag.place_at(point)
                self.update()
        else:
            self._hover(point)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, dragged, pan_from = self._drag, self._dragged, self._pan_from
        self._drag = self._dragged = self._pan_from = None
        self.update()
        if drag and dragged:
            dragged = drag.place_at(event.position())
            has_area = dragged.start_s < dragged.end_s and dragged.low_hz < dragged.high_hz
            if has_area and drag.reshapes_at(event.position()):
                self.reshaped.emit(dragged)
            elif has_area:
                self.drawn.emit(dragged)
        elif drag:
            self._click(event.position())
        elif pan_from and not self._has_panned and event.button() == Qt.MouseButton.RightButton:
            self._click(event.position())
            self.menu_requested.emit(event.globalPosition())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.double_clicked.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        strip = self._strip_at(event.position())
        if strip is None or self._drag:
            return
        across, along = event.angleDelta().x() / WHEEL_STEP, event.angleDelta().y() / WHEEL_STEP
        if abs(across) > abs(along) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.scrolled.emit(
                -(across or along) * SCROLL_PER_NOTCH * (strip.end_s - strip.start_s)
            )
        elif event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.band_zoomed.emit(ZOOM_PER_NOTCH**along, strip.hertz_at(event.position().y()))
        else:
            self.zoomed.emit(ZOOM_PER_NOTCH**along, strip.time_at(event.position().x()))

    def _end_drag(self) -> None:
        """What it began on is no longer there, so letting go must change nothing."""
        self._drag = self._dragged = None

    def _lay_out(self) -> None:
        scene = self.scene
        if scene is not None:
            self.strips = lay_out(scene.page, self.width(), self.height(), scene.has_lanes)
            boxes = scene.boxes
            self._shown_boxes = []
            if boxes is not None:
                self._shown_boxes = [BoxesOnStrip.of(boxes, strip) for strip in self.strips]
        self._findings = None
        self.update()

    def _painted_findings(self, scene: PageScene) -> QPixmap:
        if self._spectrograms is None:
            self._spectrograms = QPixmap(self.size() * self.devicePixelRatio())
            self._spectrograms.setDevicePixelRatio(self.devicePixelRatio())
            self._spectrograms.fill(self.palette().base().color())
            with QPainter(self._spectrograms) as painter:
                paint_spectrograms(painter, scene, self.strips, self.palette())
        if self._findings is None:
            self._findings = self._spectrograms.copy()
            with QPainter(self._findings) as painter:
                paint_findings(painter, scene, self.strips, self._shown_boxes, self.palette())
        return self._findings

    def _paint_selection(self, painter: QPainter, strip: Strip) -> None:
        place = self._dragged or self._selection
        if place is None or not strip.shows(place):
            return
        paint_selection(
            painter, _visible_rect(strip, place), self._is_box_selected and not self._dragged
        )
        if self._paint_details and not self._dragged:
            self._paint_details(painter, strip)

    def _strip_at(self, point: QPointF) -> Strip | None:
        return next((strip for strip in self.strips if strip.area.contains(point)), None)

    def _grip_at(self, strip: Strip, point: QPointF) -> Grip:
        if self._selection is None or not strip.shows(self._selection):
            return Grip.NONE
        return grip_at(strip.rect_of(self._selection), point)

    def _row_at(self, strip: Strip, point: QPointF) -> int | None:
        if self.scene is None or self.scene.boxes is None:
            return None
        index = self._shown_boxes[self.strips.index(strip)].at(point.x(), point.y())
        return None if index is None else int(self.scene.boxes.rows[index])

    def _click(self, point: QPointF) -> None:
        strip = self._strip_at(point)
        if strip is None or (self._grip_at(strip, point) and not self._is_box_selected):
            return
        row = self._row_at(strip, point)
        if row is None:
            self.clicked.emit(strip.channel, strip.time_at(point.x()))
        else:
            self.box_clicked.emit(row)

    def _hover(self, point: QPointF) -> None:
        strip = self._strip_at(point)
        if strip is None or self.scene is None:
            self.unsetCursor()
            self.hovered.emit("")
            return
        grip = self._grip_at(strip, point)
        is_on_box = not grip and self._row_at(strip, point) is not None
        self.setCursor(Qt.CursorShape.PointingHandCursor if is_on_box else CURSORS[grip])
        time_s, hertz = strip.time_at(point.x()), strip.hertz_at(point.y())
        self.hovered.emit(
            describe_page_point(self.scene.page, self.scene.picture, strip.channel, time_s, hertz)
        )


def _background_of(scene: PageScene) -> tuple[object, ...]:
    return scene.page, scene.picture, scene.colour_map, scene.has_lanes, scene.names_channels


def _visible_rect(strip: Strip, place: BoxPlace) -> QRectF:
    """Qt takes long over dashes that lie far outside the window."""
    return strip.rect_of(place).intersected(strip.area.adjusted(-20, -20, 20, 20))


def _is_far(point: QPointF, other: QPointF) -> bool:
    return (point - other).manhattanLength() >= QApplication.startDragDistance() / 2
