"""The workspace for judging clips: the list, the clip or the grid, and the side panel."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QSplitter, QStackedWidget, QWidget

from whaleview.base.errors import WhaleviewError
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.area import DockArea
from whaleview.gui.menus.navigation import Navigation
from whaleview.gui.menus.playback import Playback
from whaleview.gui.settings import Settings
from whaleview.gui.sound_output import SoundOutput
from whaleview.gui.views.clip_list import ClipList
from whaleview.gui.views.clip_view import ClipView
from whaleview.gui.views.context_strip import ContextStrip
from whaleview.gui.views.day_bar import DayBar
from whaleview.gui.views.details import DetailsPanel
from whaleview.gui.views.empty_page import EmptyPage
from whaleview.gui.views.grid import Grid
from whaleview.gui.views.queue_bar import QueueBar
from whaleview.gui.views.start_page import StartPage
from whaleview.gui.views.teaching_bar import TeachingBar
from whaleview.gui.widgets.controls import column, container
from whaleview.inspection.clip_charts import clip_charts, spectrogram_chart
from whaleview.review.session import Session

MAX_LIST_SHARE = 0.3  # of the window's width, until the reviewer drags it wider
PANEL_WIDTH_SHARE = 0.42


class ReviewWorkspace(QMainWindow):
    """It is a main window within the real one, so that its docks are shown and hidden with it."""

    def __init__(
        self,
        session: Session,
        actions: Actions,
        file_dialogs: FileDialogs,
        settings: Settings,
        output: SoundOutput,
    ) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self._has_been_shown = False
        self._is_list_dragged = False
        self._has_room_for_panel = False
        self._session = session
        self._actions = actions
        self._file_dialogs = file_dialogs
        self.queue_bar = QueueBar(session, actions)
        self.clip_list = ClipList(session, actions)
        self.clip_view = ClipView(session, actions)
        self.context = ContextStrip(self, session, actions)
        self.day_bar = DayBar(self, session)
        self.teaching_bar = TeachingBar(self, session, actions)
        self.grid = Grid(session, actions, settings)
        self.empty_page = EmptyPage(session, actions)
        self.start_page = StartPage(session, actions)
        self.details = DetailsPanel(session, actions)
        self.playback = Playback(self, session, actions, self.clip_view, output)
        self._navigation = Navigation(session, actions, self.clip_view, self.grid)
        self._lay_out()
        self.setFocusProxy(self.clip_list)
        self.docks = DockArea(self._left, session, actions, file_dialogs)
        self.docks.opened_or_closed.connect(self._follow_docks)
        actions.on("grid", self._choose_page)
        actions.on("clear", actions["reset"].trigger)
        self.clip_list.columns_changed.connect(self._refit_list)
        session.scan.changed.connect(self._choose_page)
        session.teaching.changed.connect(self._choose_page)
        session.visible.clip_changed.connect(self._choose_page)
        session.visible.clip_changed.connect(self._stay_silent_if_hidden)
        session.visible.scores_changed.connect(self._choose_page)
        session.queue.moved.connect(self._choose_page)
        self._choose_page()

    def showEvent(self, _: QShowEvent) -> None:
        if not self._has_been_shown:
            self._has_been_shown = True
            self._fit_list()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._refit_list()

    def hideEvent(self, _: QHideEvent) -> None:
        self.playback.stop()

    def _lay_out(self) -> None:
        self._pages = QStackedWidget()
        self._clip_page = container(column(self.clip_view, self.context))
        for page in (self.empty_page, self.start_page, self._clip_page, self.grid):
            self._pages.addWidget(page)
        self._splitter = QSplitter(Qt.Orientation.Horizontal)
        self._list_side = container(column(self.queue_bar, self.clip_list))
        # Panels open under the list, so that the spectrogram keeps its height.
        self._left = QMainWindow()
        self._left.setWindowFlags(Qt.WindowType.Widget)
        self._left.setCentralWidget(self._list_side)
        self._splitter.addWidget(self._left)
        self._splitter.addWidget(container(column(self.day_bar, self.teaching_bar, self._pages)))
        self._splitter.setStretchFactor(1, 1)
        self._splitter.splitterMoved.connect(self._keep_list_width)
        self.setCentralWidget(self._splitter)
        # The side panel keeps the window's whole height, so no open panel squeezes its buttons.
        self._side = QDockWidget(self)
        self._side.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        self._side.setTitleBarWidget(QWidget())
        self._side.toggleViewAction().setVisible(False)
        self._side.setWidget(self.details)
        self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self._side)
        for corner in (Qt.Corner.TopRightCorner, Qt.Corner.BottomRightCorner):
            self.setCorner(corner, Qt.DockWidgetArea.RightDockWidgetArea)

    def _stay_silent_if_hidden(self) -> None:
        if not (self.isVisible() or self._session.browser.is_shown):
            self.playback.stop()

    def _keep_list_width(self) -> None:
        self._is_list_dragged = True

    def _refit_list(self) -> None:
        """Follow the columns and the window, unless the reviewer has chosen the list's width."""
        if self._has_been_shown and not self._is_list_dragged:
            self._fit_list()

    def _follow_docks(self) -> None:
        if self.docks.has_open_dock != self._has_room_for_panel:
            self._choose_page()
            self._fit_list()

    def _fit_list(self) -> None:
        width = min(self.clip_list.best_width_px(), round(MAX_LIST_SHARE * self.window().width()))
        self._has_room_for_panel = self.docks.has_open_dock
        if self._has_room_for_panel:
            width = max(width, round(PANEL_WIDTH_SHARE * self.window().width()))
        self._splitter.setSizes([width, self.window().width() - self.details.width() - width])

    def _choose_page(self) -> None:
        session = self._session
        if self._actions.is_checked("grid") and session.queue.row is not None:
            self._pages.setCurrentWidget(self.grid)
        elif session.visible.clip:
            self._pages.setCurrentWidget(self._clip_page)
        elif not (session.store.clip_count or session.store.recording_count):
            self._pages.setCurrentWidget(self.start_page)
        else:
            self.empty_page.refresh()
            self._pages.setCurrentWidget(self.empty_page)
        has_clips = session.store.clip_count > 0
        self._list_side.setVisible(has_clips)
        self._left.setVisible(has_clips or self.docks.has_open_dock)
        self._side.setVisible(has_clips)

    def save_figure(self) -> None:
        """Save what is on screen, and nothing that is not."""
        visible = self._session.visible
        clip = visible.clip
        if self._pages.currentWidget() is self.grid:
            charts = []
            for clip_row in self.grid.rows_on_page():
                tile = visible.tile(clip_row)
                if tile and tile.picture:
                    charts.append(spectrogram_chart(visible.name(clip_row), tile.picture))
            self._file_dialogs.save_figure("grid", charts, self.grid.column_count)
        elif clip is None:
            raise WhaleviewError("There is no clip on screen.")
        elif clip.explanations:
            models = [model for model, _ in clip.explanations]
            charts = clip_charts(visible.name(clip.row), clip.sound, models, box=clip.box)
            self._file_dialogs.save_figure("clip", charts)
        else:
            chart = spectrogram_chart(visible.name(clip.row), clip.picture)
            self._file_dialogs.save_figure("clip", [chart])
