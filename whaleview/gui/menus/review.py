"""The keys that judge and move."""

from functools import partial

import numpy as np
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QInputDialog

from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.gui.desk import Desk
from whaleview.gui.views.clip_view import ClipView
from whaleview.gui.views.grid import Grid
from whaleview.gui.widgets.controls import menu_text

REASONS = "humpback, ship, noise, other"
MOST_REASONS, LIST_PAGE = 9, 20


class Reviewing:
    def __init__(self, desk: Desk, clip: ClipView, grid: Grid) -> None:
        self._desk, self._clip, self._grid = desk, clip, grid
        for name, label in (("yes", CALL), ("no", NOT_CALL), ("possible", POSSIBLE)):
            desk.on(name, partial(self._judge, label))
        desk.on("undo", partial(desk.change, lambda: desk.session.undo(), "Undid"))
        desk.on("redo", partial(desk.change, lambda: desk.session.redo(), "Redid"))
        for step, way, side in ((1, "next", "right"), (-1, "previous", "left")):
            desk.on(way, partial(self._step, step))
            desk.on(f"extend_{way}", partial(self._step, step, extend=True))
            desk.on(f"{way}_page", partial(self._turn_page, step))
            desk.on(side, partial(self._sideways, step))
        # A selection made in the grid must not catch the next verdict unawares.
        desk.on("grid", partial(self._step, 0))
        desk.on("first", lambda: desk.go(0))
        desk.on("last", lambda: desk.go(len(desk.session.cursor.rows)))
        desk.on("select_all", self._select_all)
        desk.on("similar", self._similar)
        desk.on("reviewer", self._ask_name)
        for name in ("blind", "cover"):
            desk.on(name, self._set_modes)
        desk.opened.connect(self._set_modes)
        self._list_reasons()

    def _judge(self, label: int) -> None:
        self._desk.change(partial(self._desk.session.judge, label))

    def _give_reason(self, reason: str) -> None:
        self._desk.attempt(self._desk.change, partial(self._desk.session.give_reason, reason))

    def _step(self, step: int, extend: bool = False) -> None:
        self._desk.go(self._desk.session.cursor.position + step, extend)

    def _turn_page(self, step: int) -> None:
        if not self._desk.is_on("grid"):
            self._step(step * LIST_PAGE)
        elif len(page := self._grid.page(step)):
            self._desk.go(int(page[0]))

    def _sideways(self, step: int) -> None:
        (self._step if self._desk.is_on("grid") else self._clip.pan)(step)

    def _select_all(self) -> None:
        cursor = self._desk.session.cursor
        cursor.select(
            self._grid.page() if self._desk.is_on("grid") else np.arange(len(cursor.rows)),
            cursor.position,
        )
        self._desk.moved.emit()

    def _similar(self) -> None:
        self._desk.session.choose_similar()
        self._desk.queue_changed.emit()

    def _set_modes(self) -> None:
        session = self._desk.session
        session.is_blind, session.covers_duplicates = (
            self._desk.is_on("blind"),
            self._desk.is_on("cover"),
        )
        self._desk.labels_changed.emit()

    def _ask_name(self) -> None:
        desk = self._desk
        name, accepted = QInputDialog.getText(
            desk.window, "Reviewer", "Your name:", text=desk.session.reviewer
        )
        if accepted and name.strip():
            desk.session.reviewer = name.strip()[:100]
            desk.settings.setValue("reviewer", desk.session.reviewer)

    def _list_reasons(self) -> None:
        desk, menu = self._desk, self._desk.menus["reasons"]
        reasons = [
            text.strip() for text in desk.recall("reasons", REASONS).split(",") if text.strip()
        ][:MOST_REASONS]
        menu.clear()
        for key, reason in enumerate(reasons, 1):
            give = partial(self._give_reason, reason)
            menu.addAction(menu_text(reason), QKeySequence(str(key)), give).setAutoRepeat(False)
        menu.addSeparator()
        menu.addAction("Edit the list…", desk.timer(0, self._edit_reasons).start)
        desk.reasons_changed.emit(reasons)

    def _edit_reasons(self) -> None:
        desk, prompt = self._desk, f"Up to {MOST_REASONS} reasons, separated by commas:"
        text, accepted = QInputDialog.getText(
            desk.window, "Reasons", prompt, text=desk.recall("reasons", REASONS)
        )
        if accepted:
            desk.settings.setValue("reasons", text)
            self._list_reasons()
