"""The workspace for browsing a site's recordings: the overview, a page, and the table of boxes."""

from collections.abc import Mapping

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QSplitter, QStackedWidget, QWidget

from whaleview.base.errors import require
from whaleview.gui.action_table import TABLE_ACTIONS
from whaleview.gui.actions import Actions, Handler
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.menus.browsing import browsing_handlers
from whaleview.gui.menus.site_listening import SiteListening
from whaleview.gui.sound_output import SoundOutput
from whaleview.gui.views.box_table import BoxTable
from whaleview.gui.views.browser_controls import BrowserControls
from whaleview.gui.views.browser_page import BrowserPage
from whaleview.gui.views.overview_bar import OverviewBar
from whaleview.gui.views.paging_bar import PagingBar
from whaleview.gui.widgets.controls import action_button, column, container, delay_timer, label, row
from whaleview.gui.widgets.page_layout import AROUND_STRIP_PX
from whaleview.review.page_charts import page_charts
from whaleview.review.session import Session

MAX_TABLE_PX = 200
MENU_ACTIONS = ("play", None, "yes", "no", "possible", "instead", "accept_bounds", "delete_box")
NO_RECORDINGS = (
    "This store has no recordings. A file of over two minutes, or one that joins others, is one.\n"
    "Shorter files are clips, until you choose to browse them here."
)


class RecordingsWorkspace(QStackedWidget):
    def __init__(
        self, session: Session, actions: Actions, file_dialogs: FileDialogs, output: SoundOutput
    ) -> None:
        super().__init__()
        self._session = session
        self._actions = actions
        self._file_dialogs = file_dialogs
        self.page = BrowserPage(session, actions)
        self.controls = BrowserControls(session, actions, self.page)
        self.paging_bar = PagingBar(session, actions)
        self.listening = SiteListening(self.page, session, actions, output)
        self.overview = OverviewBar(session)
        self.table = BoxTable(session, actions)
        self.description = label()
        self.description.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.description.setIndent(4)
        self.page.described.connect(self.description.setText)
        self._lay_out()
        self.setFocusProxy(self.page)
        self.page.clicked.connect(self.listening.put_cursor)
        self.page.double_clicked.connect(self._open_in_review)
        self.page.menu_requested.connect(self._show_menu)
        self.table.double_clicked.connect(self._open_in_review)
        self.table.menu_requested.connect(lambda at: self._show_menu(QPointF(at), TABLE_ACTIONS))
        session.browser.timeline_changed.connect(self._choose_page)
        session.browser.settings_changed.connect(self._check_noise_action)
        self._choose_page()

    @property
    def handlers(self) -> Mapping[str, Handler]:
        """What the window's actions do while this workspace is shown."""
        return browsing_handlers(self._session, self.listening) | {
            "note": self._write_note,
            "go_to_time": self.controls.ask_time,
            "spectrogram": self.controls.open_settings,
        }

    def showEvent(self, _: QShowEvent) -> None:
        self._session.browser.set_shown(True)
        self._check_noise_action()

    def hideEvent(self, _: QHideEvent) -> None:
        # A window that is only minimised goes on playing, and one that closes is still here.
        if self.isHidden():
            self.listening.stop()
            self._session.browser.set_shown(False)
            self._check_noise_action()

    def save_figure(self) -> None:
        scene = self.page.scene
        require(scene and scene.picture, "There is no spectrogram on screen.")
        assert scene and scene.picture
        charts = page_charts(scene.page, scene.picture, scene.colour_map, scene.boxes)
        self._file_dialogs.save_figure("page", charts, columns=1)

    def _lay_out(self) -> None:
        self._above = column(
            self.overview, self.controls, self.paging_bar, self.page, self.description
        )
        self._above.setStretchFactor(self.page, 1)
        self._splitter = QSplitter(Qt.Orientation.Vertical)
        self._splitter.addWidget(container(self._above))
        self._splitter.addWidget(self.table)
        self._splitter.setCollapsible(0, False)
        self._splitter.setStretchFactor(0, 1)
        self._is_split_by_hand = False
        self._splitter.splitterMoved.connect(self._keep_split)
        # Qt's layout must have settled first, and must not be changed from within itself.
        self.page.resized.connect(delay_timer(self, 0, self._give_half_to_the_page).start)
        self.addWidget(self._splitter)
        advice = label(NO_RECORDINGS)
        advice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        add = action_button(self._actions["add_folder"])
        self._short_files = action_button(self._actions["short_files"])
        self._empty = QWidget()
        self._empty.setLayout(column(None, advice, row(None, self._short_files, add, None), None))
        self.addWidget(self._empty)

    def _keep_split(self) -> None:
        self._is_split_by_hand = True

    def _give_half_to_the_page(self) -> None:
        """The table gets what is left once the spectrogram has half the window, within limits."""
        if self._is_split_by_hand:
            return
        above_px, table_px = self._splitter.sizes()
        spare_px = self.page.height() - AROUND_STRIP_PX - (self.window().height() + 1) // 2
        wanted_px = min(max(table_px + spare_px, self.table.minimumHeight()), MAX_TABLE_PX)
        if above_px and wanted_px != table_px:
            self._splitter.setSizes([above_px + table_px - wanted_px, wanted_px])

    def _choose_page(self) -> None:
        has_recordings = len(self._session.browser.timeline.rows) > 0
        self.setCurrentWidget(self._splitter if has_recordings else self._empty)
        if has_recordings and self.isVisible():
            self.setFocus()

    def _check_noise_action(self) -> None:
        """Each workspace has its own setting for the one action."""
        session = self._session
        is_on = session.options.display.equalised
        if session.browser.is_shown:
            is_on = session.browser.settings.removes_noise
        self._actions["equalise"].setChecked(is_on)

    def _write_note(self) -> None:
        """The side panel has the note, with all else that was said about the clip."""
        require(self._session.browser.selected_row is not None, "Select a box to write a note on.")
        self._open_in_review()
        self._actions["note"].trigger()

    def _open_in_review(self) -> None:
        if self._session.browser.selected_row is not None:
            self._actions["review"].trigger()

    def _show_menu(self, position: QPointF, more: tuple[str, ...] = ()) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        names = MENU_ACTIONS if self._session.selection.place else ("play", "select_here")
        for name in (*names, None, *more):
            if name is None:
                menu.addSeparator()
            elif name == "instead":
                # `addMenu` would hand the submenu to this menu, and it would go with it.
                menu.addAction(self._actions.submenu(name).menuAction())
            else:
                menu.addAction(self._actions[name])
        if self._session.browser.selected_row is not None:
            menu.addSeparator()
            menu.addAction("Show in Review", self._open_in_review)
        menu.popup(position.toPoint())
