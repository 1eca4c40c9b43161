"""The Listen menu: playing the clip, a box on it, or the pinned reference."""

from functools import partial

from PySide6.QtCore import QObject, QRectF, QTimer
from PySide6.QtWidgets import QComboBox

from whaleview.audio.playback import Player
from whaleview.audio.reading import Sound
from whaleview.base.errors import WhaleviewError
from whaleview.gui.actions import Actions
from whaleview.gui.settings import Settings
from whaleview.gui.views.clip_view import ClipView
from whaleview.gui.widgets.controls import delay_timer, named
from whaleview.review.session import Session

SPEEDS = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0)
# As shares of a model's rate: 50 to 400 Hz at 2 kHz, where an up-call and its first harmonic lie.
BAND_PASS_LOW = 0.025
BAND_PASS_HIGH = 0.2
MAX_PLAYED_S = 120.0
CURSOR_MS = 33
AUTOPLAY_DELAY_MS = 20  # opening the device takes a moment, so the clip is drawn first


class Playback(QObject):
    def __init__(
        self,
        parent: QObject,
        session: Session,
        actions: Actions,
        clip_view: ClipView,
        settings: Settings,
    ) -> None:
        super().__init__(parent)
        self._session = session
        self._actions = actions
        self._clip_view = clip_view
        self._player = Player()
        self._cursor_start_s: float | None = None  # None unless the clip on screen is playing
        self._current_clip = self._identify_clip()
        self.speed = named(
            QComboBox(), "Playback speed", "Faster is higher, which small speakers need (, and .)"
        )
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self._set_speed(settings.get("speed", 1))
        self.speed.currentIndexChanged.connect(partial(settings.set, "speed"))
        self._cursor_timer = QTimer(self, interval=CURSOR_MS)
        self._cursor_timer.timeout.connect(self._move_cursor)
        self._autoplay = delay_timer(self, AUTOPLAY_DELAY_MS, self._play_clip)
        actions.on("play", self._play_or_stop)
        actions.on("play_pinned", self._play_pinned)
        actions.on("faster", lambda: self._set_speed(self.speed.currentIndex() + 1))
        actions.on("slower", lambda: self._set_speed(self.speed.currentIndex() - 1))
        actions.on("loop", self._restart)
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
            model_rate_hz = self._session.models.active.rate_hz
            band_hz = BAND_PASS_LOW * model_rate_hz, BAND_PASS_HIGH * model_rate_hz
        first = min(max(0, int(start_s * sound.rate_hz)), len(sound.samples) - 1)
        end = max(first + 1, int((start_s + length_s) * sound.rate_hz))
        speed = SPEEDS[self.speed.currentIndex()]
        is_looping = self._actions.is_checked("loop")
        try:
            self._player.play(sound.samples[first:end], sound.rate_hz, speed, band_hz, is_looping)
        except WhaleviewError as error:
            self._actions["autoplay"].setChecked(False)
            self._session.messages.tell(str(error))
            return
        clip = self._session.visible.clip
        is_on_screen = clip is not None and sound is clip.sound
        self._cursor_start_s = sound.start_s + start_s if is_on_screen else None
        self._cursor_timer.start()

    def stop(self) -> None:
        self._autoplay.stop()
        self._cursor_timer.stop()
        self._player.stop()
        self._clip_view.play_cursor.hide()

    def _set_speed(self, index: int) -> None:
        self.speed.setCurrentIndex(min(max(index, 0), len(SPEEDS) - 1))

    def _play_or_stop(self) -> None:
        if self._player.is_playing:
            self.stop()
        else:
            self._play_clip()

    def _restart(self) -> None:
        if self._player.is_playing:
            self._play_clip()

    def _play_clip(self) -> None:
        clip = self._session.visible.clip
        box = self._clip_view.view.box
        if clip:
            self.play(clip.sound, box.rect() if box.isVisible() else None)

    def _play_pinned(self) -> None:
        pinned = self._session.options.values.pinned
        if pinned:
            self.play(pinned.clip.sound)

    def _identify_clip(self) -> tuple[int, int, int] | None:
        clip = self._session.visible.clip
        return (clip.row, clip.sound.channels_hash, clip.sound.channel) if clip else None

    def _follow_clip(self) -> None:
        """Stop when another clip is shown, but not when the same one is only redrawn."""
        if self._identify_clip() != self._current_clip:
            self._current_clip = self._identify_clip()
            self.stop()
            if self._actions.is_checked("autoplay"):
                self._autoplay.start()

    def _move_cursor(self) -> None:
        if not self._player.is_playing:
            self.stop()
        elif self._cursor_start_s is not None:
            self._clip_view.play_cursor.setValue(self._cursor_start_s + self._player.position_s())
            self._clip_view.play_cursor.show()
