"""Playing sound on the computer's output device, if it has one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import WhaleviewError
from whaleview.dsp.audible import FADE_S, for_playback

# Devices drop the end of a sound unless silence follows for their latency and this much more.
TAIL_S = 0.1
LOOP_GAP_S = 0.3


@dataclass(frozen=True, eq=False)
class _Buffer:
    """What is still to be played. It is replaced and never changed, as two threads use it."""

    first_frame: int
    sound: Floats
    has_more: bool  # the device waits at the end, for what will be appended

    @property
    def end_frame(self) -> int:
        return self.first_frame + len(self.sound)


class Player:
    """Plays one sound at a time, without blocking, and reports how far it has got."""

    def __init__(self) -> None:
        self._stream: Any = None  # sounddevice has no type information
        self._buffer = _Buffer(0, np.zeros(0, np.float32), has_more=False)
        self._silent_frames = 0  # that follow the sound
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
        sound = for_playback(samples, rate_hz, self.device_rate_hz(), speed, band_hz)
        self.start(sound, speed, loop)

    def device_rate_hz(self) -> float:
        """Return the rate that `start` and `append` need. This stops any sound."""
        self.stop()
        with self._device() as sounddevice:
            self._device_hz = float(sounddevice.query_devices(kind="output")["default_samplerate"])
        return self._device_hz

    def start(
        self, sound: Floats, speed: float, loop: bool = False, has_more: bool = False
    ) -> None:
        """Play a sound from `for_playback`. With `has_more`, `append` gives the rest."""
        self.stop()
        with self._device() as sounddevice:
            self._stream = sounddevice.OutputStream(
                self._device_hz, channels=1, dtype="float32", callback=self._fill_output
            )
            silence_s = LOOP_GAP_S if loop else self._stream.latency + TAIL_S
            self._silent_frames = int(silence_s * self._device_hz)
            self._buffer = _Buffer(0, sound, has_more)
            self._sent_frames = 0
            self._speed = speed
            self._loop = loop
            self._origin_s = None
            self._stream.start()

    def append(self, sound: Floats, has_more: bool) -> float:
        """Fade a further sound in as the last fades out. Return its start, as `position_s` does."""
        buffer = self._buffer
        sent_frames = min(self._sent_frames, buffer.end_frame)
        unsent = buffer.sound[sent_frames - buffer.first_frame :]
        overlap = min(round(FADE_S * self._device_hz), len(unsent), len(sound))
        joined = np.concatenate([unsent, sound[overlap:]])
        joined[len(unsent) - overlap : len(unsent)] += sound[:overlap]
        self._buffer = _Buffer(sent_frames, joined, has_more)
        return (buffer.end_frame - overlap) / self._device_hz * self._speed

    def remaining_s(self) -> float:
        """Return how long the device will take to play what it has not been given yet."""
        return (self._buffer.end_frame - self._sent_frames) / self._device_hz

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
        end_frame = self._buffer.end_frame
        if self._loop:
            played_frames %= end_frame + self._silent_frames
        return min(played_frames, end_frame) / self._device_hz * self._speed

    @contextmanager
    def _device(self) -> Iterator[Any]:
        """Give the sounddevice module, and turn its errors into messages."""
        # Importing sounddevice loads PortAudio, which the rest of the program does not need.
        try:
            import sounddevice
        except OSError as error:
            raise WhaleviewError(
                "No sound: the PortAudio library is missing. On Debian or Ubuntu, run: "
                "sudo apt-get install libportaudio2"
            ) from error
        try:
            yield sounddevice
        except (sounddevice.PortAudioError, ValueError) as error:
            self.stop()
            # PortAudio lists devices only when it starts, so one plugged in later needs a restart.
            with suppress(sounddevice.PortAudioError):
                sounddevice._terminate()
                sounddevice._initialize()
            raise WhaleviewError(f"No sound: no output device can be used ({error}).") from error

    def _fill_output(self, out: Floats, frames: int, times: Any, _status: object) -> None:
        """Give the device its next frames. PortAudio calls this on a thread of its own."""
        import sounddevice

        if times.outputBufferDacTime:
            delay_s = times.outputBufferDacTime - times.currentTime
        else:  # Some hosts give no time for the buffer. The stream's latency is the best guess.
            delay_s = getattr(self._stream, "latency", 0.0)
        self._origin_s = time.monotonic() + delay_s - self._sent_frames / self._device_hz
        buffer = self._buffer
        last_frame = buffer.end_frame + self._silent_frames
        indices = np.arange(self._sent_frames, self._sent_frames + frames)
        if self._loop:
            indices %= last_frame
        is_sound = indices < buffer.end_frame
        out.fill(0)
        out[is_sound, 0] = buffer.sound[indices[is_sound] - buffer.first_frame]
        self._sent_frames += int(is_sound.sum()) if buffer.has_more else frames
        if not self._loop and self._sent_frames >= last_frame:
            raise sounddevice.CallbackStop
