"""The Listen menu: playing the clip, a box on it, or the pinned reference."""

from PySide6.QtCore import QObject, QRectF

from whaleview.audio.reading import Sound
from whaleview.gui.actions import Actions
from whaleview.gui.sound_output import SoundOutput
from whaleview.gui.views.clip_view import ClipView
from whaleview.gui.widgets.controls import delay_timer
from whaleview.review.session import Session

MAX_PLAYED_S = 120.0
AUTOPLAY_DELAY_MS = 20  # opening the device takes a moment, so the clip is drawn first


class Playback(QObject):
    def __init__(
        self,
        parent: QObject,
        session: Session,
        actions: Actions,
        clip_view: ClipView,
        output: SoundOutput,
    ) -> None:
        super().__init__(parent)
        self._session = session
        self._actions = actions
        self._clip_view = clip_view
        self._output = output
        self._cursor_start_s: float | None = None  # None unless the clip on screen is playing
        self._current_clip = self._identify_clip()
        self._autoplay = delay_timer(self, AUTOPLAY_DELAY_MS, self._play_clip)
        actions.on("play", self._play_or_stop)
        actions.on("play_pinned", self._play_pinned)
        actions.on("loop", self._restart)
        output.advanced.connect(self._move_cursor)
        output.playing_changed.connect(self._hide_cursor)
        session.visible.clip_changed.connect(self._follow_clip)
        clip_view.view.boxed.connect(lambda: self._play_clip())

    def play(self, sound: Sound, box: QRectF | None = None) -> None:
        """Play a sound, or only the time and the band of a box on it."""
        self.stop()
        start_s = 0.0
        length_s = MAX_PLAYED_S
        band_hz = None
        if box:
            start_s = box.left() - sound.start_s
            length_s = min(box.width(), MAX_PLAYED_S)
            band_hz = box.top(), box.bottom()
        elif self._actions.is_checked("band_pass"):
            band_hz = self._session.browser.class_band_hz
        first = min(max(0, int(start_s * sound.rate_hz)), len(sound.samples) - 1)
        end = max(first + 1, int((start_s + length_s) * sound.rate_hz))
        samples = sound.samples[first:end]
        speed = self._output.factor
        is_looping = self._actions.is_checked("loop")
        self._output.start(
            lambda player: player.play(samples, sound.rate_hz, speed, band_hz, is_looping)
        )
        clip = self._session.visible.clip
        is_on_screen = clip is not None and sound is clip.shown
        self._cursor_start_s = sound.start_s + start_s if is_on_screen else None

    def stop(self) -> None:
        self._autoplay.stop()
        self._output.stop()

    def _hide_cursor(self) -> None:
        self._cursor_start_s = None
        self._clip_view.play_cursor.hide()

    def _play_or_stop(self) -> None:
        if self._output.player.is_playing:
            self.stop()
        else:
            self._play_clip()

    def _restart(self) -> None:
        if self._output.player.is_playing:
            self._play_clip()

    def _play_clip(self) -> None:
        clip = self._session.visible.clip
        box = self._clip_view.view.box
        if clip:
            self.play(clip.shown, box.rect() if box.isVisible() else None)

    def _play_pinned(self) -> None:
        pinned = self._session.options.values.pinned
        if pinned:
            self.play(pinned.clip.shown)

    def _identify_clip(self) -> tuple[int, int, int] | None:
        clip = self._session.visible.clip
        return (clip.row, clip.sound.channels_hash, clip.sound.channel) if clip else None

    def _follow_clip(self) -> None:
        """Stop when another clip is shown, but not when the same one is only redrawn."""
        if self._identify_clip() != self._current_clip:
            self._current_clip = self._identify_clip()
            # Another workspace may be playing its own sound.
            if self._session.browser.is_shown:
                return
            self.stop()
            if self._actions.is_checked("autoplay"):
                self._autoplay.start()

    def _move_cursor(self) -> None:
        if self._cursor_start_s is not None:
            position_s = self._cursor_start_s + self._output.player.position_s()
            self._clip_view.play_cursor.setValue(position_s)
            self._clip_view.play_cursor.show()
