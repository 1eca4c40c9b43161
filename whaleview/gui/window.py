"""The main window, which only puts the views together."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QWidget

from whaleview.gui.autosave import Upkeep
from whaleview.gui.desk import Desk
from whaleview.gui.dialogs import help as help_
from whaleview.gui.dialogs.figures import save_view
from whaleview.gui.docks import Panels
from whaleview.gui.menus.display import add_look_actions
from whaleview.gui.menus.files import Files
from whaleview.gui.menus.models import Modelling
from whaleview.gui.menus.playback import Playing
from whaleview.gui.menus.recordings import Recordings
from whaleview.gui.menus.review import Reviewing
from whaleview.gui.views.banner import Banner
from whaleview.gui.views.clip_list import ClipList
from whaleview.gui.views.clip_view import ClipView
from whaleview.gui.views.details import Details
from whaleview.gui.views.empty_page import Empty
from whaleview.gui.views.grid import Grid
from whaleview.gui.views.reference import Reference
from whaleview.gui.views.status_bar import Status
from whaleview.gui.views.toolbar import Toolbar
from whaleview.gui.widgets.controls import column, row
from whaleview.models.classifier import Classifier

SIZE = 1366, 728
LIST_PX, WIDEST_LIST_PX = 262, 400


class Window(QMainWindow):
    def __init__(self, models: Sequence[Classifier], reviewer: str | None = None) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.setWindowTitle("whaleview")
        self.desk = desk = Desk(self, models, reviewer)
        self.banner, self.clips, self.clip, self.grid = (
            Banner(desk),
            ClipList(desk),
            ClipView(desk),
            Grid(desk),
        )
        self.empty, reference = Empty(desk), Reference(desk)
        self.details, self.playing = Details(desk, reference), Playing(desk, self.clip, reference)
        self.toolbar, self.status, self.files = (
            Toolbar(desk, self.playing.speed),
            Status(desk),
            Files(desk),
        )
        self.panels, self.modelling = Panels(desk), Modelling(desk)
        self._controls = (
            Upkeep(desk),
            Reviewing(desk, self.clip, self.grid),
            Recordings(desk, self.files, self.panels),
        )
        add_look_actions(desk)
        self._lay_out()
        desk.on("quit", self.close)
        desk.on("keys", partial(help_.show_keys, self))
        desk.on("about", partial(help_.show_about, self))
        desk.on("save_figure", partial(save_view, desk, self.grid))
        desk.on("grid", desk.reshow)
        desk.opened.connect(self._show_title)
        desk.opened.connect(self._fit_list)
        for signal in (desk.shown_changed, desk.queue_changed, desk.scores_changed):
            signal.connect(self._choose_page)
        desk.reshow()

    def showEvent(self, _: QShowEvent) -> None:
        self._fit_list()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        self.desk.attempt(self.files.open_paths, paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.playing.stop()
        self.hide()
        if problem := self.files.close():
            print(problem, file=sys.stderr)
        self.desk.stop_timers()
        event.accept()

    def _lay_out(self) -> None:
        self._pages, splitter, centre = (
            QStackedWidget(),
            QSplitter(Qt.Orientation.Horizontal),
            QWidget(),
        )
        self._splitter = splitter
        for page in (self.empty, self.clip, self.grid):
            self._pages.addWidget(page)
        splitter.addWidget(self.clips)
        splitter.addWidget(self._pages)
        splitter.setStretchFactor(1, 1)
        centre.setLayout(layout := column(self.banner, row(splitter, self.details)))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.setStretch(1, 1)
        self.setCentralWidget(centre)
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        room = self.screen().availableGeometry()
        self.resize(min(SIZE[0], room.width()), min(SIZE[1], room.height()))
        self.clips.setFocus()

    def _show_title(self) -> None:
        path = self.desk.session.store.path
        self.setWindowTitle(f"{path.name} – whaleview" if path else "whaleview")

    def _fit_list(self) -> None:
        """Detections' names are longer than clips'."""
        longest = "0" * self.desk.session.store.clips.name.itemsize
        width = min(
            max(LIST_PX, self.fontMetrics().horizontalAdvance(longest) + 150), WIDEST_LIST_PX
        )
        self._splitter.setSizes([width, self.width() - self.details.width() - width])

    def _choose_page(self) -> None:
        desk = self.desk
        if desk.is_on("grid") and len(desk.session.cursor.rows):
            self._pages.setCurrentWidget(self.grid)
        elif desk.shown:
            self._pages.setCurrentWidget(self.clip)
        else:
            self.empty.explain()
            self._pages.setCurrentWidget(self.empty)
        for part in (self.clips, self.details):
            part.setVisible(bool(len(desk.session.store)))
