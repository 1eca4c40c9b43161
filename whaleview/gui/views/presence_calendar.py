"""The calendar of sites by days, in which a day can be pointed at, selected and opened."""

from collections.abc import Sequence
from datetime import date

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QFont,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea

from whaleview.gui.widgets.calendar_layout import CalendarLayout, SiteDay, lay_out_calendar
from whaleview.gui.widgets.controls import named
from whaleview.gui.widgets.presence_marks import paint_presence
from whaleview.reporting.presence import DayPresence
from whaleview.review.key_names import key_name

KEYS_HELP = (
    f"The arrows choose a day, {key_name('PgUp')} and {key_name('PgDown')} a site,"
    f" and {key_name('Enter')} or a click reviews the day."
)
MARGIN_PX = 6
LABEL_SCALE = 0.9
# Rightwards and downwards.
DIRECTIONS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
SITE_STEPS: dict[int, int] = {Qt.Key.Key_PageUp: -1, Qt.Key.Key_PageDown: 1}
ENDS: dict[int, int] = {Qt.Key.Key_Home: 0, Qt.Key.Key_End: -1}


class PresenceCalendar(QAbstractScrollArea):
    attention_moved = Signal()  # `day_in_question` may be another
    day_opened = Signal(object)  # a DayPresence

    def __init__(self) -> None:
        super().__init__()
        named(self, "Calendar")
        self.setToolTip("")  # it would cover the days
        self.setAccessibleDescription(KEYS_HELP)
        self.viewport().setMouseTracking(True)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * LABEL_SCALE)
        self.viewport().setFont(font)
        self._days: dict[SiteDay, DayPresence] = {}
        self._dates_of: dict[str, list[date]] = {}
        self._layout = CalendarLayout()
        self._selected: SiteDay | None = None
        self._pointed_at: SiteDay | None = None

    @property
    def day_in_question(self) -> DayPresence | None:
        """The day under the pointer, or else the selected one."""
        key = self._pointed_at or self._selected
        return self._days[key] if key else None

    def show_days(self, days: Sequence[DayPresence]) -> None:
        """Show these days, each site's in order. The selection stays if its day is among them."""
        self._days = {(day.deployment, day.date): day for day in days}
        self._dates_of = {}
        for site, day in self._days:
            self._dates_of.setdefault(site, []).append(day)
        self._lay_out()
        is_kept = self._selected in self._days
        self._select(self._selected if is_kept else next(iter(self._days), None))

    def area_of(self, site: str, day: date) -> QRect:
        """Return where a day is drawn in the viewport."""
        return self._layout.cells[site, day].translated(self._origin())

    def resizeEvent(self, _: QResizeEvent) -> None:
        self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        exposed = event.rect().translated(-self._origin())
        with QPainter(self.viewport()) as painter:
            painter.translate(self._origin())
            self._paint_labels(painter)
            for key, cell in self._layout.cells.items():
                if cell.intersects(exposed):
                    paint_presence(painter, cell, self._days[key].presence, self.palette())
            for outlined, width_px in ((self._pointed_at, 1), (self._selected, 2)):
                if outlined:
                    painter.setPen(QPen(self.palette().text(), width_px))
                    painter.drawRect(self._layout.cells[outlined].adjusted(-1, -1, 1, 1))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self._key_at(event.position().toPoint()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        key = self._key_at(event.position().toPoint())
        if key:
            self._select(key)
            if event.button() == Qt.MouseButton.LeftButton:
                self.day_opened.emit(self._days[key])

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._point_at(None)
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if self._selected is None:
            event.ignore()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.day_opened.emit(self.day_in_question)
        elif key in DIRECTIONS:
            self._select(self._neighbour(self._selected, *DIRECTIONS[key]))
        elif key in SITE_STEPS:
            self._select(self._at_another_site(self._selected, SITE_STEPS[key]))
        elif key in ENDS:
            site, _ = self._selected
            self._select((site, self._dates_of[site][ENDS[key]]))
        else:
            event.ignore()

    def _origin(self) -> QPoint:
        return QPoint(MARGIN_PX, MARGIN_PX - self.verticalScrollBar().value())

    def _lay_out(self) -> None:
        metrics = self.viewport().fontMetrics()
        # Room is always left for the scroll bar, or its coming and going could change the layout.
        width_px = self.maximumViewportSize().width() - self.verticalScrollBar().sizeHint().width()
        room = QRect(0, 0, width_px - MARGIN_PX, self.viewport().height() - 2 * MARGIN_PX)
        month_label_px = metrics.horizontalAdvance("May 2000  ")
        self._layout = lay_out_calendar(self._dates_of, room, month_label_px, metrics.height())
        # A short season leaves the rest of the height to the other views.
        self.setMaximumHeight(self._layout.greatest_height_px + 2 * (MARGIN_PX + self.frameWidth()))
        scroll_bar = self.verticalScrollBar()
        scroll_bar.setRange(0, max(0, self._layout.height_px - room.height()))
        scroll_bar.setPageStep(room.height())
        scroll_bar.setSingleStep(metrics.height())
        self.viewport().update()

    def _paint_labels(self, painter: QPainter) -> None:
        font = self.viewport().font()
        painter.setFont(font)
        for area, _ in self._layout.site_labels:
            painter.fillRect(area, self.palette().window())
        painter.setPen(self.palette().placeholderText().color())
        painter.drawLines(self._layout.dividers)
        painter.setPen(self.palette().text().color())
        for area, text in self._layout.month_labels:
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)
        for area, text in self._layout.day_labels:
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)
        font.setWeight(QFont.Weight.Bold)
        painter.setFont(font)
        for area, site in self._layout.site_labels:
            name = painter.fontMetrics().elidedText(
                site, Qt.TextElideMode.ElideMiddle, area.width()
            )
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, name)

    def _key_at(self, point: QPoint) -> SiteDay | None:
        point = point - self._origin()
        for key, cell in self._layout.cells.items():
            if cell.adjusted(0, 0, 1, 1).contains(point):
                return key
        return None

    def _neighbour(self, key: SiteDay, days: int, months: int) -> SiteDay:
        """Return the site's next or previous day, or the nearest one in the row above or below."""
        site, day = key
        if days:
            keys = list(self._days)
            return keys[min(max(keys.index(key) + days, 0), len(keys) - 1)]
        wanted = day.year * 12 + day.month + months
        row = [other for other in self._dates_of[site] if other.year * 12 + other.month == wanted]
        return site, min(row, key=lambda other: abs(other.day - day.day), default=day)

    def _at_another_site(self, key: SiteDay, step: int) -> SiteDay:
        sites = list(self._dates_of)
        site = sites[(sites.index(key[0]) + step) % len(sites)]
        return site, min(self._dates_of[site], key=lambda day: abs(day - key[1]))

    def _point_at(self, key: SiteDay | None) -> None:
        if key != self._pointed_at:
            self._repaint_around(self._pointed_at, key)
            self._pointed_at = key
            shape = Qt.CursorShape.PointingHandCursor if key else Qt.CursorShape.ArrowCursor
            self.viewport().setCursor(shape)
            self.attention_moved.emit()

    def _select(self, key: SiteDay | None) -> None:
        self._selected = key
        self._pointed_at = None
        if key:
            area = self.area_of(*key)
            headings_px = 2 * self.viewport().fontMetrics().height() + MARGIN_PX
            above_px = min(0, area.top() - headings_px)
            below_px = max(0, area.bottom() + MARGIN_PX - self.viewport().height())
            scroll_bar = self.verticalScrollBar()
            scroll_bar.setValue(scroll_bar.value() + (above_px or below_px))
        self.viewport().update()
        self.attention_moved.emit()

    def _repaint_around(self, *keys: SiteDay | None) -> None:
        for key in filter(None, keys):
            self.viewport().update(self.area_of(*key).adjusted(-3, -3, 3, 3))
