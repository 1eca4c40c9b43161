"""The Listen menu in the Recordings workspace: playing on from anywhere, or playing a box."""

import math
from functools import partial

from PySide6.QtCore import QObject

from whaleview.gui.actions import Actions
from whaleview.gui.sound_output import SoundOutput
from whaleview.gui.widgets.page_view import PageView
from whaleview.review.session import Session
from whaleview.review.site_playback import Piece, PlayRequest, SitePlayback


class SiteListening(QObject):
    """The cursor is where a click has put it, or where the sound has got to."""

    def __init__(
        self, view: PageView, session: Session, actions: Actions, output: SoundOutput
    ) -> None:
        super().__init__(view)
        self._view = view
        self._session = session
        self._actions = actions
        self._output = output
        self._playback = SitePlayback(output.player, session.jobs)
        self._cursor_s: float | None = None
        self._channel = 0
        output.advanced.connect(self._advance)
        output.finished.connect(self._loop)
        output.playing_changed.connect(self._follow_output)
        output.speed.currentIndexChanged.connect(self.restart)
        session.browser.timeline_changed.connect(self._forget_cursor)

    @property
    def place_to_start(self) -> tuple[int, float | None]:
        """The channel that was clicked, and the cursor's time if that is on the page."""
        browser = self._session.browser
        channel = self._channel if self._channel in browser.channels else browser.channels[0]
        cursor_s = self._cursor_s
        is_in_view = cursor_s is not None and browser.start_s <= cursor_s < browser.end_s
        return channel, cursor_s if is_in_view else None

    def put_cursor(self, channel: int, time_s: float) -> None:
        """If the sound is playing, it goes on from there."""
        self._channel = channel
        self._move_cursor(time_s)
        self.restart()

    def play_or_stop(self) -> None:
        if self._playback.request:
            self.stop()
        else:
            self.play()

    def play(self) -> None:
        """Play the selection in its own band, or else everything from the cursor on."""
        browser = self._session.browser
        audio = self._session.pages.page.audio
        speed = self._output.factor
        if place := self._session.selection.place:
            band_hz = place.low_hz, place.high_hz
            self._start(
                PlayRequest(audio, place.channel, place.start_s, place.end_s, speed, band_hz)
            )
            return
        channel, cursor_s = self.place_to_start
        start_s = browser.start_s if cursor_s is None else cursor_s
        class_band_hz = browser.class_band_hz if self._actions.is_checked("band_pass") else None
        self._start(PlayRequest(audio, channel, start_s, math.inf, speed, class_band_hz))

    def restart(self) -> None:
        """If the sound is playing, go on with the present cursor, speed and filter."""
        if self._playback.request:
            self._session.messages.attempt(self.play)

    def stop(self) -> None:
        self._output.stop()
        self._playback.stop()

    def _start(self, request: PlayRequest) -> None:
        self.stop()
        self._move_cursor(request.start_s)
        self._playback.prepare(request, partial(self._start_sound, request))

    def _start_sound(self, request: PlayRequest, piece: Piece) -> None:
        self._output.start(lambda _: self._playback.start(request, piece))

    def _loop(self) -> None:
        request = self._playback.request
        if request and not self._plays_on and self._actions.is_checked("loop"):
            self._session.messages.attempt(self._start, request)

    def _follow_output(self, is_playing: bool) -> None:
        if not is_playing:
            self._playback.stop()

    def _advance(self) -> None:
        time_s = self._playback.position_s()
        if time_s is None:
            return
        self._playback.supply()
        browser = self._session.browser
        # The view follows the sound, unless the reviewer has moved it elsewhere. It scrolls,
        # because a page that is turned counts as searched, and nobody may be watching.
        if time_s >= browser.end_s and self.place_to_start[1] is not None and self._plays_on:
            start_s = browser.page_start_s(1)
            if start_s is None or not start_s <= time_s < start_s + browser.span_s:
                start_s = time_s
            browser.show(start_s, browser.span_s)
        self._move_cursor(time_s)

    @property
    def _plays_on(self) -> bool:
        """Whether the sound goes on to the end of the recordings, and is not only a box's."""
        request = self._playback.request
        return request is not None and request.end_s == math.inf

    def _move_cursor(self, time_s: float | None) -> None:
        self._cursor_s = time_s
        self._view.show_cursor(time_s)

    def _forget_cursor(self) -> None:
        if self._playback.request:
            self.stop()
        self._move_cursor(None)
