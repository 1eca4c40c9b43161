"""A page of the queue as small spectrograms, each with its path."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from whaleview.audio.finding import is_audio
from whaleview.base.arrays import Ints
from whaleview.gui.desk import Desk
from whaleview.gui.widgets.controls import LABEL_COLOURS, NO_LABEL_COLOUR, add_choices, image, named
from whaleview.gui.widgets.painting import paint_path
from whaleview.review.render import Tile, shades, tiles

# Clips on a page, and how many columns they take.
SIZES = {12: 4, 20: 5, 30: 6, 42: 7, 60: 10}
PATH_PX, BORDER_PX, WHEEL_STEP = 6, 4, 120


class Grid(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.page_size = size if (size := desk.recall("grid", 20)) in SIZES else 20
        self.tiles: dict[int, Tile | None] = {}  # None for a clip that cannot be read
        self._turned = 0
        named(
            self,
            "Grid",
            "Click, or Ctrl+click and Shift+click for several. A double click opens one.",
        )
        add_choices(
            desk.menus["grid_size"],
            ((str(size), size) for size in SIZES),
            self.page_size,
            self.set_size,
        )
        for signal in (desk.opened, desk.look_changed, desk.models_changed):
            signal.connect(self._forget)
        desk.moved.connect(self._load)
        desk.on("grid", self._forget)
        for signal in (desk.labels_changed, desk.scores_changed, desk.threshold_changed):
            signal.connect(self.update)

    def page(self, offset: int = 0) -> Ints:
        """The positions on the current page, or on one so many later."""
        cursor = self._desk.session.cursor
        first = (cursor.position // self.page_size + offset) * self.page_size
        return np.arange(max(0, first), min(first + self.page_size, len(cursor.rows)))

    def set_size(self, size: int) -> None:
        self.page_size = size
        self._desk.settings.setValue("grid", size)
        self._load()

    def paintEvent(self, _: QPaintEvent) -> None:
        cursor, page = self._desk.session.cursor, self.page()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            for position, is_selected in zip(
                page.tolist(), np.isin(page, cursor.selected), strict=True
            ):
                cell = self._cell(position)
                if is_selected:
                    painter.fillRect(cell.adjusted(1, 1, -1, -1), self.palette().highlight())
                ink = self.palette().highlightedText() if is_selected else self.palette().text()
                inside = cell.adjusted(BORDER_PX, BORDER_PX, -BORDER_PX, -1)
                self._paint_tile(painter, inside, int(cursor.rows[position]), ink.color())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        cursor = self._desk.session.cursor
        for position in self.page().tolist():
            if not self._cell(position).contains(event.position()):
                continue
            if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                cursor.select(np.setxor1d(cursor.selected, [position]), position)
                self._desk.moved.emit()
            else:
                self._desk.go(position, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def mouseDoubleClickEvent(self, _: QMouseEvent) -> None:
        self._desk.actions["grid"].trigger()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # A touchpad sends many small turns, which add up to one page.
        self._turned += event.angleDelta().y()
        if abs(self._turned) >= WHEEL_STEP:
            self._desk.actions["next_page" if self._turned < 0 else "previous_page"].trigger()
            self._turned = 0

    def _cell(self, position: int) -> QRectF:
        columns = SIZES[self.page_size]
        width, height = self.width() / columns, self.height() / (self.page_size // columns)
        down, across = divmod(position % self.page_size, columns)
        return QRectF(across * width, down * height, width, height)

    def _paint_tile(self, painter: QPainter, area: QRectF, row: int, ink: QColor) -> None:
        desk, session, metrics = self._desk, self._desk.session, painter.fontMetrics()
        caption = QRectF(
            area.left(), area.bottom() - metrics.height(), area.width(), metrics.height()
        )
        face, is_hidden = area.adjusted(0, 0, 0, -caption.height()), session.is_hidden(row)
        probability = float(session.score_tables[0].probabilities(slice(row, row + 1))[0])
        painter.setPen(ink)
        if tile := self.tiles.get(row):
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(
                face,
                image(
                    shades(tile.picture.decibels, tile.picture.levels(desk.look.contrast)),
                    desk.colours,
                ),
            )
            if desk.is_on("path") and not is_hidden:
                lane, scale = tile.like.lanes[0], face.width() / tile.picture.duration_s
                strip, faint = (
                    QRectF(face.left(), face.top(), face.width(), PATH_PX),
                    bool(lane.background) and probability < session.threshold,
                )
                paint_path(
                    painter,
                    strip,
                    lambda time_s: face.left() + time_s * scale,
                    tile.like,
                    lane,
                    tile.path,
                    faint,
                )
        else:
            painter.drawText(
                face, Qt.AlignmentFlag.AlignCenter, "no audio" if row in self.tiles else "…"
            )
        if not is_hidden:
            label = int(session.store.clips.label[row])
            chip = QRectF(
                caption.left(), caption.top() + 2, caption.height() * 1.7, caption.height() - 3
            )
            painter.fillRect(chip, QColor(LABEL_COLOURS.get(label, NO_LABEL_COLOUR)))
            painter.setPen(QColor("black"))
            painter.drawText(
                chip,
                Qt.AlignmentFlag.AlignCenter,
                "✓" * int(session.store.reviewed[row]) + "NYU–"[label],
            )
            painter.setPen(ink)
            painter.drawText(
                caption,
                Qt.AlignmentFlag.AlignRight,
                "" if np.isnan(probability) else f"{probability:.2f}",
            )
            caption.adjust(chip.width() + 3, 0, -metrics.horizontalAdvance(" 0.00"), 0)
        name = session.name(row)
        name = name.rpartition(".")[0] if is_audio(name) else name
        painter.drawText(
            caption, metrics.elidedText(name, Qt.TextElideMode.ElideLeft, int(caption.width()))
        )

    def _forget(self) -> None:
        self._desk.tasks.cancel("tiles")
        self.tiles = {}
        self._load()

    def _load(self) -> None:
        """This page first, then its neighbours, so that turning a page finds it ready."""
        desk, session = self._desk, self._desk.session
        self.update()
        if not desk.is_on("grid") or desk.tasks.is_running("tiles"):
            return
        pages = [session.cursor.rows[self.page(offset)].tolist() for offset in (0, 1, -1)]
        self.tiles = {row: self.tiles[row] for page in pages for row in page if row in self.tiles}
        for page in pages:
            if missing := [row for row in page if row not in self.tiles]:
                work = partial(tiles, session.store, np.array(missing), session.model, desk.look)
                desk.run("tiles", work, partial(self._loaded, missing), quiet=True)
                return

    def _loaded(self, rows: list[int], found: dict[int, Tile]) -> None:
        self.tiles |= {row: found.get(row) for row in rows}
        self._load()
