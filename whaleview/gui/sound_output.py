"""The one player and its speed, which the workspaces share."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QComboBox

from whaleview.audio.playback import Player
from whaleview.base.errors import WhaleviewError
from whaleview.gui.actions import Actions
from whaleview.gui.settings import Settings
from whaleview.gui.widgets.controls import named
from whaleview.review.messages import Messages

SPEEDS = (0.1, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 10.0, 16.0, 32.0)
SPEED_SETTING = "playback_speed"
CURSOR_MS = 33


class SoundOutput(QObject):
    playing_changed = Signal(bool)
    finished = Signal()  # the sound has reached its end, and is about to be stopped
    advanced = Signal()  # many times a second, while a sound plays

    def __init__(
        self, parent: QObject, messages: Messages, actions: Actions, settings: Settings
    ) -> None:
        super().__init__(parent)
        self._messages = messages
        self._actions = actions
        self.player = Player()
        self.speed = named(
            QComboBox(maxVisibleItems=len(SPEEDS)),
            "Playback speed",
            "Faster is higher, which small speakers need (, and .)",
        )
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        saved = settings.get(SPEED_SETTING, 1.0)
        self.speed.setCurrentIndex(SPEEDS.index(saved if saved in SPEEDS else 1.0))
        self.speed.currentIndexChanged.connect(lambda: settings.set(SPEED_SETTING, self.factor))
        self._timer = QTimer(self, interval=CURSOR_MS)
        self._timer.timeout.connect(self._advance)
        actions.on("faster", lambda: self._step_speed(1))
        actions.on("slower", lambda: self._step_speed(-1))

    @property
    def factor(self) -> float:
        return SPEEDS[self.speed.currentIndex()]

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    def start(self, play: Callable[[Player], object]) -> None:
        """Start a sound with the player."""
        self.stop()
        play(self.player)
        self._timer.start()
        self.playing_changed.emit(True)

    def stop(self) -> None:
        self.player.stop()
        if self.is_playing:
            self._timer.stop()
            self.playing_changed.emit(False)

    def _step_speed(self, step: int) -> None:
        self.speed.setCurrentIndex(min(max(self.speed.currentIndex() + step, 0), len(SPEEDS) - 1))

    def _advance(self) -> None:
        if self.player.is_playing:
            self.advanced.emit()
            return
        try:
            self.player.raise_if_failed()
        except WhaleviewError as error:
            self._actions["autoplay"].setChecked(False)
            self._messages.tell(str(error))
        else:
            self.finished.emit()
        finally:
            self.stop()
