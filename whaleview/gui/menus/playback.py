"""Playing the clip, a box on it, or the reference."""

from PySide6.QtCore import QObject, QRectF, QTimer
from PySide6.QtWidgets import QComboBox

from whaleview.audio.playback import Player
from whaleview.audio.reading import Sound
from whaleview.base.errors import WhaleviewError
from whaleview.gui.desk import Desk
from whaleview.gui.views.clip_view import ClipView
from whaleview.gui.views.reference import Reference
from whaleview.gui.widgets.controls import named

SPEEDS = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0)
# As shares of a model's rate: 50 to 400 Hz at 2 kHz, where an up-call and its first harmonic lie.
CALL_BAND = (0.025, 0.2)
CURSOR_MS, LONGEST_S = 33, 120


class Playing(QObject):
    def __init__(self, desk: Desk, clip: ClipView, reference: Reference) -> None:
        super().__init__(desk)
        self._desk, self._clip, self.player = desk, clip, Player()
        self._from_s: float | None = None
        self._current_sound: tuple[int, int] | None = None
        self.speed = named(
            QComboBox(), "Playback speed", "Faster is higher, which small speakers need (, and .)"
        )
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.speed.setCurrentIndex(min(max(desk.recall("speed", 1), 0), len(SPEEDS) - 1))
        self.speed.currentIndexChanged.connect(lambda index: desk.settings.setValue("speed", index))
        self._tick = QTimer(self, interval=CURSOR_MS)
        self._tick.timeout.connect(self._move_cursor)
        desk.on("play", lambda: self.stop() if self.player.is_playing else self._play_clip())
        desk.on(
            "play_pinned", lambda: self.play(reference.pinned.sound) if reference.pinned else None
        )
        desk.on(
            "faster",
            lambda: self.speed.setCurrentIndex(min(self.speed.currentIndex() + 1, len(SPEEDS) - 1)),
        )
        desk.on("slower", lambda: self.speed.setCurrentIndex(max(self.speed.currentIndex() - 1, 0)))
        desk.on("loop", lambda: self._play_clip() if self.player.is_playing else None)
        # Opening the device takes a moment, so the clip is drawn first.
        self._autoplay = desk.timer(20, self._play_clip)
        desk.play.connect(self.play)
        desk.shown_changed.connect(self._arrived)
        clip.view.boxed.connect(lambda: self._play_clip())

    def play(self, sound: Sound, box: QRectF | None = None) -> None:
        desk, rate_hz = self._desk, self._desk.session.model.rate_hz
        self.stop()
        band_hz = (
            (CALL_BAND[0] * rate_hz, CALL_BAND[1] * rate_hz) if desk.is_on("band_pass") else None
        )
        first_s, last_s = 0.0, float(LONGEST_S)
        if box:
            first_s, band_hz = box.left() - sound.start_s, (box.top(), box.bottom())
            last_s = first_s + min(box.width(), LONGEST_S)
        first = min(max(0, int(first_s * sound.rate_hz)), len(sound.samples) - 1)
        samples = sound.samples[first : max(first + 1, int(last_s * sound.rate_hz))]
        try:
            self.player.play(
                samples,
                sound.rate_hz,
                SPEEDS[self.speed.currentIndex()],
                band_hz,
                desk.is_on("loop"),
            )
        except WhaleviewError as error:
            desk.actions["autoplay"].setChecked(False)
            desk.tell(str(error))
            return
        self._from_s = sound.start_s + first_s if desk.shown and sound is desk.shown.sound else None
        self._tick.start()

    def stop(self) -> None:
        self._autoplay.stop()
        self._tick.stop()
        self.player.stop()
        self._clip.play_cursor.hide()

    def _play_clip(self) -> None:
        box = self._clip.view.box
        if shown := self._desk.shown:
            self.play(shown.sound, box.rect() if box.isVisible() else None)

    def _arrived(self) -> None:
        shown = self._desk.shown
        if (now := (shown.row, shown.sound.hash) if shown else None) != self._current_sound:
            self._current_sound = now
            self.stop()
            if self._desk.is_on("autoplay"):
                self._autoplay.start()

    def _move_cursor(self) -> None:
        if not self.player.is_playing:
            self.stop()
        elif self._from_s is not None:
            self._clip.play_cursor.setValue(self._from_s + self.player.position_s())
            self._clip.play_cursor.show()
