"""What is shown before anything is open: the ways to begin, and recent work."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QGridLayout, QScrollArea, QWidget

from whaleview.base.files import bundled
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import (
    action_button,
    bold_label,
    button,
    column,
    container,
    label,
    menu_text,
    plain_tip,
    row,
)
from whaleview.review.recent_work import (
    RecentStore,
    look_at_stores,
    place_text,
    store_titles,
    when_text,
)
from whaleview.review.session import Session

LOOKING_JOB = "looking at recent stores"
ADVICE = (
    "Open a folder of clips or recordings, or drop one here.\n"
    "Drop its table of labels with it, if it has one."
)
NOT_FOUND = "Not found. Is its drive connected?"
LOGO_PX = 64
NAME_CHARACTERS = 36
PLACE_CHARACTERS = 60


class StartPage(QScrollArea):
    store_chosen = Signal(Path)
    store_forgotten = Signal(Path)

    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self._session = session
        logo = label()
        logo.setPixmap(QIcon(str(bundled("resources") / "icon.svg")).pixmap(LOGO_PX))
        title = bold_label(2.0)
        title.setText("whaleview")
        starts = [action_button(actions[name]) for name in ("open_folder", "open_files", "demo")]
        self._heading = bold_label(1.2)
        self._heading.setText("Recent work")
        self._table = QWidget()
        self._body = column(row(logo, column(title, label(ADVICE)), None), row(*starts, None))
        self._body.setSpacing(14)
        self._body.addSpacing(10)
        self._body.addWidget(self._heading)
        self._body.addWidget(self._table)
        self._heading.hide()
        self.setWidget(container(column(None, row(None, self._body, None), None, None)))
        self.setFocusProxy(starts[0])

    def show_recent(self, paths: Sequence[Path]) -> None:
        self._session.jobs.start(LOOKING_JOB, partial(look_at_stores, list(paths)), self._fill)

    def _fill(self, stores: list[RecentStore]) -> None:
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(18)
        titles = store_titles([store.path for store in stores])
        for index, (store, title) in enumerate(zip(stores, titles, strict=True)):
            for place, cell in enumerate(self._cells(store, title)):
                grid.addWidget(cell, index, place)
        table = QWidget()
        table.setLayout(grid)
        self._body.replaceWidget(self._table, table)
        self._table.hide()
        self._table.deleteLater()
        self._table = table
        self._heading.setVisible(bool(stores))

    def _cells(self, store: RecentStore, title: str) -> list[QWidget]:
        tip = plain_tip(place_text(store.path))
        text = menu_text(self._shortened(title, NAME_CHARACTERS))
        name = button(text, tip, lambda: self.store_chosen.emit(store.path))
        place = label(self._shortened(place_text(store.path.parent), PLACE_CHARACTERS))
        place.setToolTip(tip)
        if store.last_used:
            when = when_text(store.last_used, datetime.now().astimezone().date())
            return [name, place, label(when), label(self._shortened(store.progress, 60))]
        name.setEnabled(False)
        place.setEnabled(False)
        forget = button(
            "Forget", "Take it off this list", lambda: self.store_forgotten.emit(store.path)
        )
        return [name, place, forget, label(NOT_FOUND)]

    def _shortened(self, text: str, characters: int) -> str:
        metrics = self.fontMetrics()
        width_px = characters * metrics.averageCharWidth()
        return metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, width_px)
