"""Playing sound, where there is a device to play it on."""

import time
from contextlib import suppress
from typing import Any

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import WhaleviewError
from whaleview.dsp.audible import for_listening

# Devices drop the end of a sound unless silence follows for their latency and this much more.
TAIL_S = 0.1
LOOP_GAP_S = 0.3


class Player:
    def __init__(self) -> None:
        self._stream: Any = None
        self._sound: Floats = np.zeros(0, np.float32)
        self._sent = 0
        self._loop = False
        self._rate_hz, self._speed, self._length = 1.0, 1.0, 0
        self._origin_s: float | None = None  # when the first sample was, or will be, heard

    def play(
        self,
        samples: Floats,
        rate_hz: float,
        speed: float = 1.0,
        band_hz: tuple[float, float] | None = None,
        loop: bool = False,
    ) -> None:
        self.stop()
        try:
            import sounddevice
        except OSError as error:
            raise WhaleviewError(
                "No sound: the PortAudio library is missing. On Debian or Ubuntu, run: "
                "sudo apt-get install libportaudio2"
            ) from error
        try:
            self._rate_hz = sounddevice.query_devices(kind="output")["default_samplerate"]
            sound = for_listening(samples, rate_hz, self._rate_hz, speed, band_hz)
            self._stream = sounddevice.OutputStream(
                self._rate_hz, channels=1, dtype="float32", callback=self._fill
            )
            silence_s = LOOP_GAP_S if loop else self._stream.latency + TAIL_S
            self._sound = np.pad(sound, (0, int(silence_s * self._rate_hz)))
            self._length, self._speed, self._loop = len(sound), speed, loop
            self._sent, self._origin_s = 0, None
            self._stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            self.stop()
            # PortAudio lists devices only when it starts, so one plugged in later needs a restart.
            with suppress(sounddevice.PortAudioError):
                sounddevice._terminate()
                sounddevice._initialize()
            raise WhaleviewError(f"No sound: no output device can be used ({error}).") from error

    def stop(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.close(ignore_errors=True)

    @property
    def is_playing(self) -> bool:
        if self._stream is None:
            return False
        import sounddevice

        try:
            return bool(self._stream.active)
        except sounddevice.PortAudioError:  # the device has gone
            return False

    def position_s(self) -> float:
        """What is being heard now, in the seconds of the samples that were given."""
        if self._origin_s is None:
            return 0.0
        played = max(0.0, time.monotonic() - self._origin_s) * self._rate_hz
        played = played % len(self._sound) if self._loop else played
        return min(played, self._length) / self._rate_hz * self._speed

    def _fill(self, out: Floats, frames: int, clock: Any, _status: object) -> None:
        import sounddevice

        # Some hosts give no time for the buffer; the stream's latency is then the best guess.
        stated = clock.outputBufferDacTime - clock.currentTime
        ahead_s = stated if clock.outputBufferDacTime else getattr(self._stream, "latency", 0.0)
        self._origin_s = time.monotonic() + ahead_s - self._sent / self._rate_hz
        wanted = np.arange(self._sent, self._sent + frames)
        out[:, 0] = self._sound.take(wanted, mode="wrap" if self._loop else "clip")
        self._sent += frames
        if not self._loop and self._sent >= len(self._sound):
            raise sounddevice.CallbackStop
