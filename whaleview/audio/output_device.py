"""The system's default output device, whichever that is when a sound starts.

PortAudio lists devices only when it starts, and restarting it or opening a device can take a
second. So every call to it is made on one thread, which is also what Windows' COM needs.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from whaleview.base.errors import WhaleviewError

Result = TypeVar("Result")

SOUND_SERVERS = ("pulse", "pipewire")  # as ALSA names them

_thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="sound")
_open_streams: list[Any] = []  # sounddevice has no type information


class OutputDevice:
    """Valid only inside the function that was given to `with_device`."""

    def __init__(self, sounddevice: Any) -> None:
        self._sounddevice = sounddevice
        default = sounddevice.query_devices(kind="output")
        host = sounddevice.query_hostapis(default["hostapi"])
        devices = [sounddevice.query_devices(index) for index in host["devices"]]
        if host["name"] == "MME":
            # The first is Windows' Sound Mapper, whose name depends on the language.
            default = next(one for one in devices if one["max_output_channels"])
        has_server = any(one["name"] in SOUND_SERVERS for one in devices)
        # These pass each sound on to the system's default, so they spare the slow restart.
        self.follows_system = host["name"] == "MME" or (has_server and default["name"] == "default")
        self.rate_hz = float(default["default_samplerate"])
        self._index = default["index"]

    def open(self, rate_hz: float, fill: Callable[..., None], on_end: Callable[[], None]) -> Any:
        """Return a stream of one channel that has not started. `close_stream` must end it."""
        stream = self._sounddevice.OutputStream(
            rate_hz,
            device=self._index,
            channels=1,
            dtype="float32",
            callback=fill,
            finished_callback=on_end,
        )
        _open_streams.append(stream)
        return stream


def with_device(use: Callable[[OutputDevice], Result], is_new_sound: bool = True) -> Future[Result]:
    """Call `use` on the device's thread, and once more with a new list of devices if it fails."""
    return _thread.submit(_with_device, use, is_new_sound)


def close_stream(stream: Any) -> None:
    """Call this only on the device's thread."""
    stream.close(ignore_errors=True)
    _open_streams.remove(stream)


def on_device_thread(work: Callable[[], object]) -> None:
    """Do the work after all that has been asked for so far, without waiting for it."""
    _thread.submit(work)


def _with_device(use: Callable[[OutputDevice], Result], is_new_sound: bool) -> Result:
    # Importing sounddevice loads PortAudio, which the rest of the program does not need.
    try:
        import sounddevice
    except OSError as error:
        raise WhaleviewError(
            "No sound: the PortAudio library is missing. On Debian or Ubuntu, run: "
            "sudo apt-get install libportaudio2"
        ) from error
    errors = (sounddevice.PortAudioError, ValueError)
    with suppress(*errors):
        device = OutputDevice(sounddevice)
        if device.follows_system or not is_new_sound:
            return use(device)
    try:
        # A restart frees every stream, even one that is playing.
        if not _open_streams:
            with suppress(sounddevice.PortAudioError):  # The last start may have failed.
                sounddevice._terminate()
            sounddevice._initialize()
        return use(OutputDevice(sounddevice))
    except errors as error:
        raise WhaleviewError(f"No sound: no output device can be used ({error}).") from error
