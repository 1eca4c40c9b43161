"""Playing sound on the computer's output device, if it has one."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np

from whaleview.audio.output_device import OutputDevice, close_stream, on_device_thread, with_device
from whaleview.base.arrays import Floats
from whaleview.dsp.audible import FADE_S, for_playback

# Devices drop the end of a sound unless silence follows for their latency and this much more.
TAIL_S = 0.1
LOOP_GAP_S = 0.3
# A device that is unplugged may only stop asking for sound, and report nothing.
STALL_S = 3.0


@dataclass(frozen=True, eq=False)
class _Buffer:
    """What is still to be played. It is replaced and never changed, as two threads use it."""

    first_frame: int
    sound: Floats
    has_more: bool  # the device waits at the end, for what will be appended

    @property
    def end_frame(self) -> int:
        return self.first_frame + len(self.sound)


class _Stream:
    """One sound, from when it is asked for until it ends. A later one shares nothing with it."""

    def __init__(self, speed: float, loop: bool) -> None:
        self.speed = speed
        self.rate_hz = 1.0
        self.buffer = _Buffer(0, np.zeros(0, np.float32), has_more=False)
        self.sent_frames = 0
        self.is_stopped = False
        self._loop = loop
        self._native: Any = None  # sounddevice's stream
        self._latency_s = 0.0
        self._silent_frames = 0  # that follow the sound
        self._has_ended = False
        # These two are on the clock of `time.monotonic`.
        self._origin_s: float | None = None  # when the first sample left the device, or will
        self._last_filled_s = 0.0

    @property
    def is_running(self) -> bool:
        return not self._has_ended and time.monotonic() - self._last_filled_s < STALL_S

    def load(self, sound: Floats, rate_hz: float, has_more: bool = False) -> None:
        self.rate_hz = rate_hz
        self.buffer = _Buffer(0, sound, has_more)

    def open(self, device: OutputDevice) -> None:
        """Start playing. This and `close` run on the device's thread."""
        if self.is_stopped:
            return
        self._has_ended = False
        self._native = device.open(self.rate_hz, self._fill_output, self._note_end)
        self._latency_s = self._native.latency
        silence_s = LOOP_GAP_S if self._loop else self._latency_s + TAIL_S
        self._silent_frames = int(silence_s * self.rate_hz)
        try:
            self._native.start()
        except Exception:
            self.close()
            raise
        self._last_filled_s = time.monotonic()

    def close(self) -> None:
        if self._native is not None:
            close_stream(self._native)
            self._native = None

    def position_s(self) -> float:
        if self._origin_s is None:
            return 0.0
        played_frames = max(0.0, time.monotonic() - self._origin_s) * self.rate_hz
        end_frame = self.buffer.end_frame
        if self._loop:
            played_frames %= end_frame + self._silent_frames
        return min(played_frames, end_frame) / self.rate_hz * self.speed

    def _note_end(self) -> None:
        self._has_ended = True

    def _fill_output(self, out: Floats, frames: int, times: Any, _status: object) -> None:
        """Give the device its next frames. PortAudio calls this on a thread of its own."""
        import sounddevice

        if times.outputBufferDacTime:
            delay_s = times.outputBufferDacTime - times.currentTime
        else:  # Some hosts give no time for the buffer. The stream's latency is the best guess.
            delay_s = self._latency_s
        self._last_filled_s = time.monotonic()
        self._origin_s = self._last_filled_s + delay_s - self.sent_frames / self.rate_hz
        buffer = self.buffer
        last_frame = buffer.end_frame + self._silent_frames
        indices = np.arange(self.sent_frames, self.sent_frames + frames)
        if self._loop:
            indices %= last_frame
        is_sound = indices < buffer.end_frame
        out.fill(0)
        out[is_sound, 0] = buffer.sound[indices[is_sound] - buffer.first_frame]
        self.sent_frames += int(is_sound.sum()) if buffer.has_more else frames
        if not self._loop and self.sent_frames >= last_frame:
            raise sounddevice.CallbackStop


class Player:
    """Plays one sound at a time, and reports how far it has got. It never waits for the device."""

    def __init__(self) -> None:
        self._stream = _Stream(speed=1.0, loop=False)
        self._opening: Future[None] | None = None  # None while stopped

    def play(
        self,
        samples: Floats,
        rate_hz: float,
        speed: float = 1.0,
        band_hz: tuple[float, float] | None = None,
        loop: bool = False,
    ) -> None:
        """Stop any other sound and start this one, keeping only `band_hz` if that is given."""
        stream = _Stream(speed, loop)

        def prepare_and_open(device: OutputDevice) -> None:
            sound = for_playback(samples, rate_hz, device.rate_hz, speed, band_hz)
            stream.load(sound, device.rate_hz)
            stream.open(device)

        self._begin(stream, prepare_and_open, is_new_sound=True)

    def device_rate_hz(self) -> float:
        """Find the device for `start`, and return its rate. This waits, so call it in a job."""
        return with_device(lambda device: device.rate_hz).result()

    def start(self, sound: Floats, rate_hz: float, speed: float) -> None:
        """Play the first part of a sound from `for_playback`. `append` gives the rest."""
        stream = _Stream(speed, loop=False)
        stream.load(sound, rate_hz, has_more=True)
        self._begin(stream, stream.open, is_new_sound=False)

    def append(self, sound: Floats, has_more: bool) -> float:
        """Fade a further sound in as the last fades out. Return its start, as `position_s` does."""
        stream = self._stream
        buffer = stream.buffer
        sent_frames = min(stream.sent_frames, buffer.end_frame)
        unsent = buffer.sound[sent_frames - buffer.first_frame :]
        overlap = min(round(FADE_S * stream.rate_hz), len(unsent), len(sound))
        joined = np.concatenate([unsent, sound[overlap:]])
        joined[len(unsent) - overlap : len(unsent)] += sound[:overlap]
        stream.buffer = _Buffer(sent_frames, joined, has_more)
        return (buffer.end_frame - overlap) / stream.rate_hz * stream.speed

    def remaining_s(self) -> float:
        """Return how long the device will take to play what it has not been given yet."""
        return (self._stream.buffer.end_frame - self._stream.sent_frames) / self._stream.rate_hz

    def stop(self) -> None:
        """Stop the sound, if one is playing."""
        if self._opening is not None:
            self._opening.cancel()
            self._opening = None
            self._stream.is_stopped = True
            on_device_thread(self._stream.close)

    @property
    def is_playing(self) -> bool:
        """Whether a sound is playing, or waiting for the device to open."""
        opening = self._opening
        if opening is None:
            return False
        return not opening.done() or (opening.exception() is None and self._stream.is_running)

    def raise_if_failed(self) -> None:
        """Raise the reason, if the last sound has ended because it could not start."""
        if self._opening is not None and self._opening.done():
            self._opening.result()

    def position_s(self) -> float:
        """Return the time, within the samples given to `play`, that is being played now."""
        return self._stream.position_s()

    def _begin(
        self, stream: _Stream, open_stream: Callable[[OutputDevice], None], is_new_sound: bool
    ) -> None:
        self.stop()
        self._stream = stream
        self._opening = with_device(open_stream, is_new_sound)
