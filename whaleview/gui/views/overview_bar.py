"""The whole site at a glance: its long-term spectrogram, its lanes, and where the page is."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QToolButton, QToolTip, QWidget

from whaleview.base.arrays import Floats
from whaleview.gui.widgets import overview_painting as painting
from whaleview.gui.widgets.colour_bar import paint_colour_bar
from whaleview.gui.widgets.controls import delay_timer, named, plain_tip
from whaleview.gui.widgets.page_layout import FREQUENCY_AXIS_PX, spectrogram_width_px
from whaleview.gui.widgets.page_painting import image_with_holes
from whaleview.overview.levels import OverviewLevels
from whaleview.review import overview_words as words
from whaleview.review.overview_lanes import BoxCounts, EffortSeconds
from whaleview.review.pages import average_on_rows, level_unit
from whaleview.review.session import Session

TOP_PX = 2
PICTURE_PX = 46
LANE_PX = 11
DATES_PX = 15
FONT_PX = 10
LANES = ("Detections", "Verdicts", "Effort")
KEYS = {
    "Detections": "The taller the bar, the more boxes of this class, whoever found them.",
    "Verdicts": "Tall and green: yes. Middling and yellow: possible. Short and orange: no.",
    "Effort": "Blue, above: searched by a detector. Purple, below: paged through by hand."
    " A short bar is partly searched.",
}
PICTURE_KEY = (
    "The mean of all the site's sound. Click or drag to go there. An orange line marks digital"
    " silence, and damaged or missing audio."
)
# A bar of the lanes is this wide, so that one call is not a hairline.
BAR_PX = 2
MIN_MARKER_PX = 8  # leaves a bar visible inside it
# News from the background is shown this often at most, so that it does not hold up the pages.
NEWS_DELAY_MS = 400
LEVELS, BOXES, EFFORT = "levels", "boxes", "effort"


class OverviewBar(QWidget):
    """All but the marker is painted once and kept. Each part is computed only when it is stale."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._levels: OverviewLevels | None = None
        self._counts: BoxCounts | None = None
        self._effort: EffortSeconds | None = None
        self._pixmap: QPixmap | None = None
        self._drawn_for: tuple[object, ...] = ()
        self._marker = QRect()
        self._news: set[str] = set()
        self._news_timer = delay_timer(self, NEWS_DELAY_MS, self._show_news)
        self.setAccessibleName("Overview of the site")
        self.setFixedHeight(TOP_PX + PICTURE_PX + len(LANES) * LANE_PX + DATES_PX)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        tip = "Stop summarising the recordings, or carry on. What has been done is kept."
        self.pause_button = named(QToolButton(self), "Summarising", tip)
        self.pause_button.setFont(self._small_font())
        self.pause_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.pause_button.clicked.connect(self._toggle_pause)
        self._connect()
        self._show_progress()

    def words_at(self, point: QPointF) -> str:
        """Return the tooltip for a point: what is there or, over a label, the key."""
        lanes = [name for name in LANES if self._lane(name).top() <= point.y()]
        lane = lanes[-1] if lanes else ""
        area = self._picture_area()
        timeline = self._session.browser.timeline
        if not (timeline.duration_s and area.left() <= point.x() < area.right()):
            return KEYS.get(lane, PICTURE_KEY)
        levels, counts, effort = self._parts()
        share = (point.x() - area.left()) / area.width()
        # Lanes' words take in the neighbouring bars, since one is hard to point at.
        count = len(counts.boxes) if lane else len(levels.sound_s)
        reach = 1 if lane else 0
        near = slice(max(0, int(share * count) - reach), min(count, int(share * count) + reach + 1))
        # Blind mode hides a box's class too.
        class_name = "" if self._session.options.values.is_blind else self._session.classes.name
        text = {
            "Detections": partial(words.detection_words, counts, near, class_name),
            "Verdicts": partial(words.verdict_words, counts, near),
            "Effort": partial(words.effort_words, effort, near),
        }.get(lane, partial(words.audio_words, levels, near))()
        start, end = (
            timeline.time_text(timeline.duration_s * edge / count)
            for edge in (near.start, near.stop)
        )
        return f"{start} to {end}\n{text}"

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            text = self.words_at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), plain_tip(text), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            browser = self._session.browser
            area = self._picture_area()
            share = min(max((event.position().x() - area.left()) / area.width(), 0), 1)
            browser.centre_on(share * browser.timeline.duration_s)

    def resizeEvent(self, _: QResizeEvent) -> None:
        self._forget(LEVELS, BOXES, EFFORT)
        self._show_progress()

    def paintEvent(self, event: QPaintEvent) -> None:
        looks = self._looks()
        if self._pixmap is None or looks != self._drawn_for:
            self._pixmap = self._draw()
            self._drawn_for = looks
        self._marker = self._marker_rect()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._pixmap)
            # Black beside white stands out on every colour map, and in both themes.
            painter.setPen(QPen(QColor("black")))
            painter.drawRect(self._marker.adjusted(0, 0, -1, -1))
            painter.setPen(QPen(QColor("white")))
            painter.drawRect(self._marker.adjusted(1, 1, -2, -2))

    def _connect(self) -> None:
        session = self._session
        session.browser.moved.connect(self._move_marker)
        session.browser.timeline_changed.connect(self._forget_all)
        session.browser.settings_changed.connect(self._follow_settings)
        session.options.display_changed.connect(self._follow_settings)
        session.options.blind_changed.connect(self._forget_all)
        session.classes.changed.connect(self._forget_all)
        session.overview.changed.connect(self._follow_overview)
        session.boxes.changed.connect(self._follow_boxes)
        session.paging.pages_changed.connect(self._follow_effort)
        session.writer.contents_changed.connect(self._follow_effort)
        self._shown_for = session.browser.channels, session.browser.hides_detector

    def _follow_settings(self) -> None:
        browser = self._session.browser
        if self._shown_for != (browser.channels, browser.hides_detector):
            self._shown_for = browser.channels, browser.hides_detector
            self._forget_all()
        self.update()

    def _follow_overview(self) -> None:
        if self._levels is not None and self._levels.sound_s.any():
            self._note(LEVELS)
        else:
            self._forget(LEVELS)
        self._show_progress()

    def _follow_boxes(self) -> None:
        self._note(BOXES)

    def _follow_effort(self) -> None:
        self._note(EFFORT)

    def _note(self, part: str) -> None:
        self._news.add(part)
        if not self.isVisible():
            self._show_news()
        elif not self._news_timer.isActive():
            self._news_timer.start()

    def _show_news(self) -> None:
        self._forget(*self._news)
        self._news.clear()

    def _forget_all(self) -> None:
        self._forget(LEVELS, BOXES, EFFORT)

    def _forget(self, *parts: str) -> None:
        if LEVELS in parts:
            self._levels = None
        if BOXES in parts:
            self._counts = None
        if EFFORT in parts:
            self._effort = None
        self._pixmap = None
        self.update()

    def _toggle_pause(self) -> None:
        overview = self._session.overview
        overview.set_paused(not overview.is_paused)

    def _show_progress(self) -> None:
        overview = self._session.overview
        done = f"{math.floor(100 * (1 - overview.due_share))}% summarised"
        button = self.pause_button
        button.setText(f"{done}. {'Carry on' if overview.is_paused else 'Pause'}")
        button.setVisible(overview.due_share > 0 and not self._session.scan.is_running)
        button.adjustSize()
        button.move(int(self._picture_area().right()) - button.width() - 2, TOP_PX + 2)

    def _move_marker(self) -> None:
        marker = self._marker_rect()
        if marker != self._marker:
            self.update(self._marker)
            self.update(marker)

    def _marker_rect(self) -> QRect:
        browser = self._session.browser
        area = self._picture_area()
        duration_s = browser.timeline.duration_s
        if not duration_s:
            return QRect()
        left, right = (
            area.left() + area.width() * min(time_s / duration_s, 1)
            for time_s in (browser.start_s, browser.end_s)
        )
        width = max(MIN_MARKER_PX, round(right - left) + 4)
        return QRect(round((left + right - width) / 2), 0, width, self.height() - DATES_PX + 2)

    def _parts(self) -> tuple[OverviewLevels, BoxCounts, EffortSeconds]:
        session = self._session
        timeline = session.browser.timeline
        width_px = spectrogram_width_px(self.width())
        edges_s = np.linspace(0, timeline.duration_s, width_px // BAR_PX + 1)
        if self._levels is None:
            columns = round(width_px * self.devicePixelRatioF())
            channel = session.browser.channels[0]
            self._levels = session.overview.levels(channel, 0, timeline.duration_s, columns)
        if self._counts is None:
            boxes = session.boxes.between(0, timeline.duration_s)
            self._counts = BoxCounts.of(boxes, session.classes.name, edges_s)
        if self._effort is None:
            scanned = session.overview.scanned_time()
            self._effort = EffortSeconds.of(timeline, scanned, session.paging.paged(), edges_s)
        return self._levels, self._counts, self._effort

    def _looks(self) -> tuple[object, ...]:
        """Return whatever the picture depends on, apart from its parts."""
        settings = self._session.browser.settings
        band = settings.bottom_hz, settings.high_hz, settings.is_log, settings.removes_noise
        theme = self.palette().cacheKey(), self.devicePixelRatioF()
        return *band, *theme, self._session.options.display.colour_map

    def _draw(self) -> QPixmap:
        pixmap = QPixmap(self.size() * self.devicePixelRatioF())
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        palette = self.palette()
        pixmap.fill(palette.window().color())
        timeline = self._session.browser.timeline
        if not timeline.duration_s:
            return pixmap
        levels, counts, effort = self._parts()
        with QPainter(pixmap) as painter:
            painter.setFont(self._small_font())
            self._draw_spectrogram(painter, levels)
            painter.setPen(palette.text().color())
            for name in LANES:
                painting.paint_track(painter, self._lane(name), effort, palette)
                self._draw_label(painter, self._lane(name).center().y(), name)
            painting.paint_detections(painter, self._lane("Detections"), counts, palette)
            painting.paint_verdicts(painter, self._lane("Verdicts"), counts)
            painting.paint_effort(painter, self._lane("Effort"), effort)
            last = self._lane(LANES[-1])
            dates = QRectF(last.left(), last.bottom(), last.width(), DATES_PX)
            painting.paint_dates(painter, dates, timeline, self._session.pages.page.audio.file_name)
        return pixmap

    def _draw_spectrogram(self, painter: QPainter, levels: OverviewLevels) -> None:
        browser = self._session.browser
        settings = browser.settings
        map_name = self._session.options.display.colour_map
        area = self._picture_area()
        spaced = np.geomspace if settings.is_log else np.linspace
        rows = round(PICTURE_PX * self.devicePixelRatioF())
        rows_hz: Floats = spaced(settings.bottom_hz, settings.high_hz, rows + 1)
        decibels = average_on_rows(levels.decibels, levels.edges_hz, rows_hz, settings)
        range_db = painting.colour_range(decibels)
        decibels = levels.bridged(decibels)
        painter.drawImage(area, image_with_holes(decibels, range_db, map_name))
        painting.paint_blanks(painter, area, levels, self.palette())
        if np.isfinite(decibels).any():
            bar = QRectF(
                area.right(), TOP_PX, self.width() - area.right(), self.height() - DATES_PX - TOP_PX
            )
            paint_colour_bar(painter, bar, map_name, range_db, level_unit(settings))
        painter.setPen(self.palette().text().color())
        self._draw_label(painter, area.top() + FONT_PX / 2, f"{settings.high_hz:g} Hz")
        self._draw_label(painter, area.bottom() - FONT_PX / 2 - 1, f"{settings.bottom_hz:g} Hz")
        if browser.channel_count > 1:
            self._draw_label(painter, area.center().y(), f"Channel {browser.channels[0] + 1}")

    def _draw_label(self, painter: QPainter, middle_y: float, text: str) -> None:
        place = QRectF(0, middle_y - FONT_PX, FREQUENCY_AXIS_PX - 4, 2 * FONT_PX)
        painter.drawText(place, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, text)

    def _small_font(self) -> QFont:
        font = self.font()
        font.setPixelSize(FONT_PX)
        return font

    def _picture_area(self) -> QRectF:
        return QRectF(FREQUENCY_AXIS_PX, TOP_PX, spectrogram_width_px(self.width()), PICTURE_PX)

    def _lane(self, name: str) -> QRectF:
        area = self._picture_area()
        top = area.bottom() + LANES.index(name) * LANE_PX + 1
        return QRectF(area.left(), top, area.width(), LANE_PX - 1)
