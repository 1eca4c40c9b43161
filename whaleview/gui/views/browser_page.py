"""The browser's page: it follows the session, and passes the mouse's requests on to it."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, Signal

from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import delay_timer
from whaleview.gui.widgets.page_scene import PageScene
from whaleview.gui.widgets.page_view import PageView
from whaleview.gui.widgets.selection_painting import paint_selection_details
from whaleview.review.page_words import describe_selection
from whaleview.review.session import Session

PREFETCH_DELAY_MS = 5  # lets the page reach the screen before a worker competes with it
PATH_DELAY_MS = 60  # a held key turns pages sooner than this, and needs no paths
# The last page stays up this long for the next one's picture, which saves a flash of grey.
PICTURE_WAIT_MS = 150
MIN_HEIGHT_PX = 160


class BrowserPage(PageView):
    described = Signal(str)  # the selection, or what to do if there is none

    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__()
        self._session = session
        self._actions = actions
        self.setAccessibleName("Recording")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumHeight(MIN_HEIGHT_PX)
        self._prefetch = delay_timer(self, PREFETCH_DELAY_MS, session.pages.prefetch)
        self._load_paths = delay_timer(self, PATH_DELAY_MS, self._start_paths)
        self._wait = delay_timer(self, PICTURE_WAIT_MS, self._draw)
        self._follow_session()
        self._pass_on_gestures()

    def _follow_session(self) -> None:
        session = self._session
        session.pages.changed.connect(self._draw_when_ready)
        for signal in (
            session.boxes.changed,
            session.paths.changed,
            session.options.changed,
            session.models.changed,
            session.classes.list_changed,
        ):
            signal.connect(self._draw_when_ready)
        session.browser.selection_changed.connect(self._draw_selection)
        for name in ("path", "pitch", "call"):
            self._actions.on(name, self._draw_when_ready)

    def _pass_on_gestures(self) -> None:
        session = self._session
        browser = session.browser
        attempt = session.messages.attempt
        self.resized.connect(lambda: session.pages.set_width(self.spectrogram_width_px))
        self.painted.connect(self._follow_paint)
        self.drawn.connect(browser.select)
        self.reshaped.connect(lambda place: attempt(session.selection.reshape, place))
        self.clicked.connect(lambda: browser.select(None))
        self.box_clicked.connect(browser.select_box)
        self.scrolled.connect(lambda by_s: browser.show(browser.start_s + by_s, browser.span_s))
        self.zoomed.connect(browser.zoom)
        self.band_zoomed.connect(browser.zoom_band)

    def _follow_paint(self) -> None:
        pages = self._session.pages
        if self.scene and self.scene.page == pages.page and pages.is_final:
            pages.note_painted(min((one.area.height() for one in self.strips), default=0))
            self._prefetch.start()
            self._load_paths.start()

    def _start_paths(self) -> None:
        if self._actions.is_checked("path"):
            self._session.paths.load()

    def _draw_when_ready(self) -> None:
        if not self._session.browser.is_shown:
            return
        pages = self._session.pages
        is_grey = self.scene is None or self.scene.picture is None
        if is_grey or pages.picture:
            self._draw()
        elif not self._wait.isActive():
            self._wait.start()

    def _draw(self) -> None:
        self._wait.stop()
        session = self._session
        page = session.pages.page
        has_lanes = self._actions.is_checked("path")
        has_boxes = self._actions.is_checked("call")
        scene = PageScene(
            page=page,
            picture=session.pages.picture,
            colour_map=session.options.display.colour_map,
            boxes=session.boxes.to_draw(page.start_s, page.end_s) if has_boxes else None,
            has_lanes=has_lanes,
            has_tracks=self._actions.is_checked("pitch"),
            paths=session.paths.paths if has_lanes else {},
            why_no_path=session.paths.why_no_path,
            names_channels=page.channels != (0,),
        )
        self.show_scene(scene)
        self._draw_selection()

    def _draw_selection(self) -> None:
        session = self._session
        place = session.selection.place
        if place is None or not session.browser.is_shown:
            self.show_selection(None)
            keys = ", ".join(f"{key} {name}" for key, name in enumerate(session.classes.keyed, 1))
            self.described.emit(f"Drag around a sound, or click a box. Then Y, N, U, or {keys}.")
            return
        findings = session.paths.findings(place)
        path = self.scene.paths.get(place.channel) if self.scene else None
        lines = describe_selection(place, session.models.active, findings.scored, path)
        is_box = session.browser.selected_row is not None
        if not is_box:
            lines.append("Not saved: press Y, N, U, 1 to 9 or K")
            # It is near the start, since a narrow window cuts the line's end off.
            if destination := session.boxes.destination(place):
                lines.insert(1, destination)
        self.described.emit("   ·   ".join(lines))
        if not self._actions.is_checked("pitch") or (path and path.has_track_like(findings.pitch)):
            findings = replace(findings, pitch=None)
        details = partial(paint_selection_details, place, findings, self.palette())
        # A box that is hidden has only the outline of a selection.
        self.show_selection(place, is_box and self._actions.is_checked("call"), details)
