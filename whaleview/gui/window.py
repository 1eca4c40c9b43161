"""The main window. It builds the workspaces for each session, and holds what outlasts them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QMainWindow

from whaleview.base.error_log import log_path
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.dialogs.help import show_about, show_keys
from whaleview.gui.dialogs.manual import show_manual
from whaleview.gui.job_delivery import JobDelivery
from whaleview.gui.log_folder import show_log_folder
from whaleview.gui.menus.deployments import DeploymentsMenu
from whaleview.gui.menus.display import DisplayMenu
from whaleview.gui.menus.files import FileMenu
from whaleview.gui.menus.models import ModelMenu
from whaleview.gui.menus.review import ReviewMenu
from whaleview.gui.settings import Settings
from whaleview.gui.views.banner import Banner
from whaleview.gui.views.start_page import StartPage
from whaleview.gui.views.status_bar import StatusBar
from whaleview.gui.widgets.controls import column, container
from whaleview.gui.workspaces.stack import WorkspaceStack
from whaleview.models.classifier import Classifier
from whaleview.review import key_names
from whaleview.review.manager import SessionManager
from whaleview.review.messages import Messages
from whaleview.review.opening import OpenRequest
from whaleview.review.recent_work import place_text, store_titles

WIDTH_PX = 1366
HEIGHT_PX = 728
FRAME_PX = 40
RESULTS_BUTTON_LINES = 5


class Window(QMainWindow):
    def __init__(
        self,
        request: OpenRequest,
        models: Sequence[Classifier],
        reviewer: str | None = None,
        use_store_model: bool = True,
    ) -> None:
        """With `use_store_model`, the adapted model that the request's store remembers is used."""
        super().__init__()
        self.setAcceptDrops(True)
        self.closing_problem = ""  # why the store's file could not be brought up to date
        self._settings = Settings()
        self.messages = Messages()
        self.manager = SessionManager(
            models,
            self._settings.initial_options(models[0], reviewer),
            JobDelivery(self, self.messages).runner,
            self.messages,
            self._settings.recent_stores(),
        )
        self.action_set = Actions(self, self.messages)
        self._file_dialogs = FileDialogs(self, self.manager)
        self._build_menus()
        self._lay_out()
        if not request.is_empty:
            request = replace(request, use_store_model=use_store_model)
            self.messages.attempt(self.manager.open_now, request)
        self.workspaces = self._build_workspaces()
        self.manager.session_changed.connect(self._replace_workspaces)

    def show_on_screen(self) -> None:
        """Show the window, maximised if its title bar and borders would not fit the screen."""
        spare = self.screen().availableSize() - self.size()
        if min(spare.width(), spare.height()) < FRAME_PX:
            self.showMaximized()
        else:
            self.show()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        self.messages.attempt(self.file_menu.open_paths, paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.manager.objects_to_closing(self.close):
            event.ignore()
            return
        self.hide()
        self.closing_problem = self.manager.close() or self.closing_problem
        self.workspaces.stop()
        event.accept()

    def _build_menus(self) -> None:
        actions = self.action_set
        self.file_menu = FileMenu(self, self.manager, actions, self._file_dialogs, self._settings)
        self.model_menu = ModelMenu(self, self.manager, actions, self._file_dialogs)
        self._review_menu = ReviewMenu(self, self.manager, actions, self._settings)
        self._deployments_menu = DeploymentsMenu(self, self.manager, actions)
        self._display_menu = DisplayMenu(self.manager, actions, self._settings)
        actions.always_on("quit", self.close)
        actions.always_on("keys", partial(show_keys, self))
        actions.always_on("manual", partial(show_manual, self))
        actions.always_on("log", self._show_log)
        self.messages.log_wanted.connect(lambda: actions["log"].trigger())
        actions.always_on("about", partial(show_about, self))
        if key_names.SYSTEM == "darwin":
            # Mac programs have this key in a Window menu, which Qt does not add.
            QShortcut(QKeySequence("Ctrl+M"), self, self.showMinimized)

    def _show_log(self) -> None:
        if log_path().exists():
            show_log_folder()
        else:
            text = "There is no log, because nothing unexpected has happened."
            self.messages.tell(text, action=self._show_log)

    def _lay_out(self) -> None:
        self.status = StatusBar(self.manager, self.action_set)
        self.setStatusBar(self.status)
        self._central_layout = column()
        centre = container(self._central_layout)
        self.setCentralWidget(centre)
        self.banner = Banner(centre, self.messages, self.action_set)
        screen = self.screen().availableGeometry()
        self.resize(min(WIDTH_PX, screen.width()), min(HEIGHT_PX, screen.height()))

    def _build_workspaces(self) -> WorkspaceStack:
        session = self.manager.session
        workspaces = WorkspaceStack(
            self, session, self.action_set, self._file_dialogs, self._settings
        )
        self._central_layout.addWidget(workspaces, stretch=1)
        workspaces.currentChanged.connect(lambda: self._place_banner(workspaces))
        self._place_banner(workspaces)
        review = workspaces.review
        for view in (review.clip_view, review.context, workspaces.recordings.page):
            view.hovered.connect(self.status.hover_text.setText)
        workspaces.show_first()
        self._connect_start_page(workspaces.review.start_page)
        session.writer.file_changed.connect(self._show_title)
        self._show_title()
        return workspaces

    def _replace_workspaces(self) -> None:
        """Throw away every view of the old store, with all that it held."""
        self.action_set.remove_session_handlers()
        self._central_layout.removeWidget(self.workspaces)
        self.workspaces.remove_from_window()
        self.workspaces = self._build_workspaces()

    def _place_banner(self, workspaces: WorkspaceStack) -> None:
        """It keeps off the buttons at the foot of Results, and elsewhere off the spectrogram."""
        is_results = workspaces.currentWidget() is workspaces.results
        is_review = workspaces.currentWidget() is workspaces.review
        side_px = workspaces.review.details.width() if is_review else 0
        self.banner.keep_clear(RESULTS_BUTTON_LINES if is_results else 0, side_px)

    def _connect_start_page(self, page: StartPage) -> None:
        def forget(path: Path) -> None:
            self.manager.forget(path)
            page.show_recent(self.manager.recent)

        page.store_chosen.connect(self.file_menu.open_recent)
        page.store_forgotten.connect(forget)
        store = self.manager.session.store
        if not (store.clip_count or store.recording_count):
            page.show_recent(self.manager.recent)

    def _show_title(self) -> None:
        """A task bar shows only the start, so that alone tells the store from recent ones."""
        store = self.manager.session.store
        parts = ["whaleview"]
        if store.path:
            name = store_titles(list(dict.fromkeys([store.path, *self.manager.recent])))[0]
            state = " (read-only)" if store.read_only_because else ""
            parts[:0] = [name + state, place_text(store.path.parent)]
        # Qt would take a single one of these for the place of its mark of unsaved changes.
        self.setWindowTitle(" – ".join(parts).replace("[*]", "[*][*]"))
