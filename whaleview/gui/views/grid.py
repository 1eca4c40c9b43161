"""A page of the queue as small spectrograms, each with its path."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from whaleview.audio.finding import is_audio
from whaleview.base.arrays import Ints
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.dsp.display import LEVEL_UNIT, colour_levels
from whaleview.gui.actions import Actions
from whaleview.gui.settings import Settings
from whaleview.gui.views.clip_menu import ClipMenu
from whaleview.gui.widgets.box_painting import VERDICT_MARKS
from whaleview.gui.widgets.colour_bar import COLOUR_BAR_PX, paint_colour_bar
from whaleview.gui.widgets.colours import LABEL_COLOURS, NO_LABEL_COLOUR, heat_map_image
from whaleview.gui.widgets.controls import add_choices, named
from whaleview.gui.widgets.painting import paint_path
from whaleview.review.key_names import key_name
from whaleview.review.session import Session
from whaleview.review.tiles import Tile
from whaleview.review.visible import ClipSummary

COLUMNS_BY_PAGE_SIZE = {12: 4, 20: 5, 30: 6, 42: 7, 60: 10}
DEFAULT_PAGE_SIZE = 20
LABEL_LETTERS = {CALL: "Y", NOT_CALL: "N", POSSIBLE: "U"}
PATH_PX = 6
BORDER_PX = 4
LOUDEST_DB = 18  # every tile has the same scale, so that one colour bar serves them all
WHEEL_STEP = 120  # one notch of a mouse wheel, in Qt's units


class Grid(QWidget):
    def __init__(self, session: Session, actions: Actions, settings: Settings) -> None:
        super().__init__()
        self._session = session
        self._actions = actions
        self._settings = settings
        saved_size = settings.get("grid", DEFAULT_PAGE_SIZE)
        self._page_size = saved_size if saved_size in COLUMNS_BY_PAGE_SIZE else DEFAULT_PAGE_SIZE
        self._wheel_total = 0
        self._menu = ClipMenu(self, session, actions)
        tip = (
            f"Click, or {key_name('Ctrl')}+click and {key_name('Shift')}+click for several."
            " A double click opens one."
        )
        named(self, "Grid", tip)
        sizes = [(str(size), size) for size in COLUMNS_BY_PAGE_SIZE]
        add_choices(actions.submenu("grid_size"), sizes, self._page_size, self.set_page_size)
        actions.on("grid", self._follow_page_size)
        actions.on("path", self._repaint)
        session.queue.moved.connect(self._load_tiles)
        session.models.threshold_changed.connect(self._repaint)
        session.visible.tiles_changed.connect(self._repaint)
        session.visible.labels_changed.connect(self._repaint)
        session.visible.scores_changed.connect(self._repaint)
        self._follow_page_size()

    @property
    def column_count(self) -> int:
        return COLUMNS_BY_PAGE_SIZE[self._page_size]

    def positions_on_page(self, offset: int = 0) -> Ints:
        """Return the queue's positions on the current page, or on the one `offset` pages later."""
        cursor = self._session.queue.cursor
        first = (cursor.position // self._page_size + offset) * self._page_size
        return np.arange(max(0, first), min(first + self._page_size, len(cursor.rows)))

    def rows_on_page(self, offset: int = 0) -> list[int]:
        rows: list[int] = self._session.queue.cursor.rows[self.positions_on_page(offset)].tolist()
        return rows

    def set_page_size(self, size: int) -> None:
        self._page_size = size
        self._settings.set("grid", size)
        self._follow_page_size()

    def paintEvent(self, _: QPaintEvent) -> None:
        cursor = self._session.queue.cursor
        visible = self._session.visible
        positions = self.positions_on_page()
        rows = cursor.rows[positions]
        are_selected = np.isin(positions, cursor.selected)
        palette = self.palette()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), palette.base())
            bar = QRectF(self.width() - COLOUR_BAR_PX, BORDER_PX, COLOUR_BAR_PX, self.height() / 2)
            map_name = self._session.options.display.colour_map
            paint_colour_bar(painter, bar, map_name, self._levels(), LEVEL_UNIT)
            for index, clip in enumerate(visible.summaries(rows)):
                cell = self._cell(int(positions[index]))
                text_colour = palette.text().color()
                if are_selected[index]:
                    painter.fillRect(cell.adjusted(1, 1, -1, -1), palette.highlight())
                    text_colour = palette.highlightedText().color()
                inside = cell.adjusted(BORDER_PX, BORDER_PX, -BORDER_PX, -1)
                caption_px = painter.fontMetrics().height()
                painter.setPen(text_colour)
                tile = visible.tile(int(rows[index]))
                self._paint_tile(painter, inside.adjusted(0, 0, 0, -caption_px), tile, clip)
                _paint_instead(painter, inside.adjusted(0, 0, 0, -caption_px), clip)
                caption = inside.adjusted(0, inside.height() - caption_px, 0, 0)
                _paint_caption(painter, caption, clip, text_colour)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        queue = self._session.queue
        for position in self.positions_on_page().tolist():
            if not self._cell(position).contains(event.position()):
                continue
            if event.button() == Qt.MouseButton.RightButton and position in queue.cursor.selected:
                return  # the menu is about the whole selection
            if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                queue.select(np.setxor1d(queue.cursor.selected, [position]), position)
            else:
                has_shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
                queue.go(position, extend=has_shift)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._menu.offer(event.globalPos())

    def mouseDoubleClickEvent(self, _: QMouseEvent) -> None:
        self._actions["grid"].trigger()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # A touchpad sends many small turns, which add up to one page.
        self._wheel_total += event.angleDelta().y()
        if abs(self._wheel_total) >= WHEEL_STEP:
            self._actions["next_page" if self._wheel_total < 0 else "previous_page"].trigger()
            self._wheel_total = 0

    def _repaint(self) -> None:
        self.update()

    def _follow_page_size(self) -> None:
        is_shown = self._actions.is_checked("grid")
        self._session.queue.set_page_size(self._page_size if is_shown else 1)
        self._load_tiles()

    def _load_tiles(self) -> None:
        """Load this page, then its neighbours, so that turning a page finds it ready."""
        offsets = (0, 1, -1) if self._actions.is_checked("grid") else ()
        self._session.visible.load_tiles([self.rows_on_page(offset) for offset in offsets])
        self.update()

    def _levels(self) -> tuple[float, float]:
        return colour_levels(LOUDEST_DB, self._session.options.display.contrast)

    def _cell(self, position: int) -> QRectF:
        width = (self.width() - COLOUR_BAR_PX) / self.column_count
        height = self.height() / (self._page_size // self.column_count)
        grid_row, grid_column = divmod(position % self._page_size, self.column_count)
        return QRectF(grid_column * width, grid_row * height, width, height)

    def _paint_tile(
        self, painter: QPainter, area: QRectF, tile: Tile | None, clip: ClipSummary
    ) -> None:
        if tile is None or tile.picture is None:
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, "no audio" if tile else "…")
            return
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        map_name = self._session.options.display.colour_map
        painter.drawImage(area, heat_map_image(tile.picture.decibels, self._levels(), map_name))
        if tile.path is None or not self._actions.is_checked("path"):
            return
        frames = tile.path.example_frames
        lane = frames.lanes[0]
        is_weak = clip.probability < self._session.models.threshold
        is_call = clip.is_candidate or clip.probability >= self._session.models.threshold
        px_per_s = area.width() / tile.picture.duration_s
        paint_path(
            painter,
            area=QRectF(area.left(), area.top(), area.width(), PATH_PX),
            x_of=lambda time_s: area.left() + time_s * px_per_s,
            frames=frames,
            lane=lane,
            path=tile.path.states_if_call if is_call else tile.path.states,
            is_faint=bool(lane.background) and is_weak,
        )


def _paint_instead(painter: QPainter, picture: QRectF, clip: ClipSummary) -> None:
    """Name what the clip is instead, at the top of its picture, above where most calls lie."""
    if not clip.instead:
        return
    metrics = painter.fontMetrics()
    text = metrics.elidedText(
        f" {clip.instead} ", Qt.TextElideMode.ElideRight, int(picture.width())
    )
    top = picture.top() + PATH_PX
    chip = QRectF(picture.left(), top, metrics.horizontalAdvance(text), metrics.height())
    painter.fillRect(chip, QColor(LABEL_COLOURS.get(clip.label, NO_LABEL_COLOUR)))
    painter.setPen(QColor("black"))
    painter.drawText(chip, text)


def _paint_caption(painter: QPainter, area: QRectF, clip: ClipSummary, text_colour: QColor) -> None:
    """Paint a clip's label, name and score, from left to right."""
    metrics = painter.fontMetrics()
    name_area = area
    if not clip.is_hidden:
        chip = QRectF(area.left(), area.top() + 2, area.height() * 1.7, area.height() - 3)
        letter = LABEL_LETTERS.get(clip.label, "–")
        colour = QColor(LABEL_COLOURS.get(clip.label, NO_LABEL_COLOUR))
        if clip.is_imported:  # hollow, as no reviewer has filled it in
            painter.setPen(QPen(colour, 1.5))
            painter.drawRect(chip)
            letter = f"({letter})"
        else:
            painter.fillRect(chip, colour)
        painter.setPen(text_colour if clip.is_imported else QColor("black"))
        mark = VERDICT_MARKS[clip.label].strip() if clip.is_reviewed else ""
        painter.drawText(
            chip, Qt.AlignmentFlag.AlignCenter, letter if mark == letter else mark + letter
        )
        score_px = metrics.horizontalAdvance(f"  {clip.score_text or '0.00'}")
        name_area = area.adjusted(chip.width() + 3, 0, -score_px, 0)
    painter.setPen(text_colour)
    painter.drawText(area, Qt.AlignmentFlag.AlignRight, clip.score_text)
    name = clip.name.rpartition(".")[0] if is_audio(clip.name) else clip.name
    if clip.time and not clip.is_whole_file:
        name = f"{clip.time.day} {clip.time:%b %H:%M:%S}"
    shortened = metrics.elidedText(name, Qt.TextElideMode.ElideLeft, int(name_area.width()))
    painter.drawText(name_area, Qt.TextFlag.TextDontClip, shortened)
