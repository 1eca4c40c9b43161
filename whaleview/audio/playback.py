"""Playing sound on the computer's output device, if it has one."""

import time
from contextlib import suppress
from typing import Any

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import WhaleviewError
from whaleview.dsp.audible import for_playback

# Devices drop the end of a sound unless silence follows for their latency and this much more.
TAIL_S = 0.1
LOOP_GAP_S = 0.3


class Player:
    """Plays one sound at a time, without blocking, and reports how far it has got."""

    def __init__(self) -> None:
        self._stream: Any = None  # sounddevice has no type information
        self._buffer: Floats = np.zeros(0, np.float32)  # the sound, then silence
        self._sound_frames = 0
        self._sent_frames = 0
        self._device_hz = 1.0
        self._speed = 1.0
        self._loop = False
        # When the first sample left the device, or will, on the clock of `time.monotonic`.
        self._origin_s: float | None = None

    def play(
        self,
        samples: Floats,
        rate_hz: float,
        speed: float = 1.0,
        band_hz: tuple[float, float] | None = None,
        loop: bool = False,
    ) -> None:
        """Stop any other sound and start this one, keeping only `band_hz` if that is given."""
        self.stop()
        # Importing sounddevice loads PortAudio, which the rest of the program does not need.
        try:
            import sounddevice
        except OSError as error:
            raise WhaleviewError(
                "No sound: the PortAudio library is missing. On Debian or Ubuntu, run: "
                "sudo apt-get install libportaudio2"
            ) from error
        try:
            self._device_hz = sounddevice.query_devices(kind="output")["default_samplerate"]
            sound = for_playback(samples, rate_hz, self._device_hz, speed, band_hz)
            self._stream = sounddevice.OutputStream(
                self._device_hz, channels=1, dtype="float32", callback=self._fill_output
            )
            silence_s = LOOP_GAP_S if loop else self._stream.latency + TAIL_S
            self._buffer = np.pad(sound, (0, int(silence_s * self._device_hz)))
            self._sound_frames = len(sound)
            self._sent_frames = 0
            self._speed = speed
            self._loop = loop
            self._origin_s = None
            self._stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            self.stop()
            # PortAudio lists devices only when it starts, so one plugged in later needs a restart.
            with suppress(sounddevice.PortAudioError):
                sounddevice._terminate()
                sounddevice._initialize()
            raise WhaleviewError(f"No sound: no output device can be used ({error}).") from error

    def stop(self) -> None:
        """Stop the sound, if one is playing."""
        stream = self._stream
        self._stream = None
        if stream is not None:
            stream.close(ignore_errors=True)

    @property
    def is_playing(self) -> bool:
        if self._stream is None:
            return False
        import sounddevice

        try:
            return bool(self._stream.active)
        except sounddevice.PortAudioError:  # The device has been unplugged.
            return False

    def position_s(self) -> float:
        """Return the time, within the samples given to `play`, that is being played now."""
        if self._origin_s is None:
            return 0.0
        played_frames = max(0.0, time.monotonic() - self._origin_s) * self._device_hz
        if self._loop:
            played_frames %= len(self._buffer)
        return min(played_frames, self._sound_frames) / self._device_hz * self._speed

    def _fill_output(self, out: Floats, frames: int, times: Any, _status: object) -> None:
        """Give the device its next frames. PortAudio calls this on a thread of its own."""
        import sounddevice

        if times.outputBufferDacTime:
            delay_s = times.outputBufferDacTime - times.currentTime
        else:  # Some hosts give no time for the buffer. The stream's latency is the best guess.
            delay_s = getattr(self._stream, "latency", 0.0)
        self._origin_s = time.monotonic() + delay_s - self._sent_frames / self._device_hz
        indices = np.arange(self._sent_frames, self._sent_frames + frames)
        out[:, 0] = self._buffer.take(indices, mode="wrap" if self._loop else "clip")
        self._sent_frames += frames
        if not self._loop and self._sent_frames >= len(self._buffer):
            raise sounddevice.CallbackStop
