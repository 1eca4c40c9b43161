"""The strip under the clip, which shows the recording around it with its neighbours' boxes."""

from functools import partial

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QWidget

from whaleview.base.errors import require
from whaleview.base.labels import CALL
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import delay_timer, menu_text, named, shortcut_name
from whaleview.gui.widgets.page_scene import PageScene
from whaleview.gui.widgets.page_view import PageView
from whaleview.review.box_place import BoxPlace
from whaleview.review.session import Session

HEIGHT_PX = 112
ZOOM_FACTOR = 3
LOAD_DELAY_MS = 10  # lets the clip itself be painted first
TIP = (
    "The recording around the clip. Click a box to go to it, or drag around a sound to select it.\n"
    "A double click opens this place in Recordings."
)


class ContextStrip(PageView):
    """It goes on showing the last clip's surroundings until the next one's have been computed."""

    def __init__(self, parent: QWidget, session: Session, actions: Actions) -> None:
        super().__init__()
        self.setParent(parent)  # without one, it would show as a window and take the keys
        self._session = session
        self._actions = actions
        self._context = session.context
        self.selection: BoxPlace | None = None
        named(self, "Context", TIP)
        self.setFixedHeight(HEIGHT_PX)
        self._load = delay_timer(self, LOAD_DELAY_MS, self._start_loading)
        self._connect_session()
        self._connect_gestures()
        self._follow_clip()

    def showEvent(self, _: QShowEvent) -> None:
        self._load.start()

    def _connect_session(self) -> None:
        session = self._session
        context = self._context
        session.visible.clip_changed.connect(self._follow_clip)
        session.queue.moved.connect(self._clear_selection)
        for signal in (context.changed, session.browser.settings_changed):
            signal.connect(self._draw)
        for signal in (session.visible.labels_changed, session.detectors.threshold_changed):
            signal.connect(self._follow_labels)
        self._actions.on("context", self._draw)
        self._actions.on("reset", self._clear_selection)
        self._actions.on("wider", partial(self._zoom, ZOOM_FACTOR))
        self._actions.on("narrower", partial(self._zoom, 1 / ZOOM_FACTOR))
        self._actions.on("earlier", partial(self._scroll_by_half, -1))
        self._actions.on("later", partial(self._scroll_by_half, 1))
        self._actions.on("add_call", self._add_call)

    def _connect_gestures(self) -> None:
        self.resized.connect(self._load.start)
        self.drawn.connect(self._select)
        self.reshaped.connect(self._select)
        self.clicked.connect(self._clear_selection)
        self.box_clicked.connect(self._session.queue.go_to_row)
        self.scrolled.connect(self._context.scroll)
        self.zoomed.connect(lambda factor, _: self._context.zoom(factor))
        self.double_clicked.connect(self._try_recordings)
        self.menu_requested.connect(self._show_menu)

    def _follow_clip(self) -> None:
        visible = self._session.visible
        row = self._session.queue.row
        if visible.clip or row is None or not visible.is_loading(row):
            self._context.follow(visible.clip)

    def _follow_labels(self) -> None:
        if self.isVisible() and self._context.picture:
            self._draw()

    def _start_loading(self) -> None:
        if self.isVisible():
            self._context.load(self.spectrogram_width_px)

    def _draw(self) -> None:
        page = self._context.page
        self.setVisible(page is not None and self._actions.is_checked("context"))
        if not self._shows_selection:
            self._clear_selection()
        picture = self._context.picture
        if page is None or picture is None:
            self._load.start()
            # Its boxes and times are another clip's, so it takes no clicks meanwhile.
            is_same_clip = self.scene and self.scene.marked == self._context.clip_place
            self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, not is_same_clip)
            return
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, False)
        scene = PageScene(
            page=page,
            picture=picture,
            colour_map=self._session.options.display.colour_map,
            boxes=self._session.boxes.near(
                self._context.row, page.audio.timeline, page.start_s, page.end_s
            ),
            marked=self._context.clip_place,
        )
        self.show_scene(scene)

    @property
    def _shows_selection(self) -> bool:
        """Whether the selection lies in the present page. Its times are those of the one drawn."""
        page, place = self._context.page, self.selection
        if not (page and place and self.scene and self.isVisible()):
            return False
        is_same_clip = self.scene.marked == self._context.clip_place
        is_same_clip &= self.scene.page.audio.timeline.equals(page.audio.timeline)
        return is_same_clip and place.touches_span(page.start_s, page.end_s)

    def _zoom(self, factor: float) -> None:
        self._actions["context"].setChecked(True)
        self._context.zoom(factor)

    def _scroll_by_half(self, direction: int) -> None:
        self._actions["context"].setChecked(True)
        page = self._context.page
        self._context.scroll(direction * page.span_s / 2 if page else 0.0)

    def _select(self, place: BoxPlace) -> None:
        self.selection = place
        self.show_selection(place)
        key = shortcut_name(self._actions["add_call"])
        self.hovered.emit(f"Not saved. {key} adds it as {self._session.classes.name}.")

    def _clear_selection(self) -> None:
        if self.selection:
            self.selection = None
            self.show_selection(None)

    def _add_call(self) -> None:
        page, place = self._context.page, self.selection
        require(self._shows_selection, "Drag around the call in the strip under the clip first.")
        assert page and place
        session = self._session
        if session.store.is_in_recording(self._context.row):
            session.browser.open_site(page.audio.timeline.name)
            session.boxes.add(place, CALL)
        else:
            session.boxes.add_beside(self._context.row, place)
        self._clear_selection()

    def _try_recordings(self) -> None:
        self._session.messages.attempt(self._open_in_recordings)

    def _open_in_recordings(self) -> None:
        page, place = self._context.page, self.selection
        row = self._session.queue.require_row()
        is_in_recording = self._session.store.is_in_recording(row)
        require(is_in_recording, "This clip's file is too short to be one of the recordings.")
        browser = self._session.browser
        self._actions["recordings"].trigger()
        if page and place:
            browser.go_to_selection(page.audio.timeline.name, place)
        elif not browser.hides_detector:
            browser.select_box(row)

    def _show_menu(self, position: QPointF) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if self.selection:
            text = menu_text(f"Add as {self._session.classes.name}")
            menu.addAction(text, self._actions["add_call"].trigger)
        menu.addAction("Show in Recordings", self._try_recordings)
        menu.addActions([self._actions[name] for name in ("wider", "narrower", "context")])
        menu.popup(position.toPoint())
