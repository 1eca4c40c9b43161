"""Interpreting the audio that callers pass to a model: files, clips or channels."""

import os
from collections.abc import Iterable

import numpy as np

from whaleview.audio.reading import Sound, Span, Unreadable, file_facts, read_clip
from whaleview.base.arrays import Array
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import StrPath, as_path
from whaleview.base.limits import MAX_CHANNELS, MAX_CLIP_SAMPLES, MAX_RATE_HZ, MIN_RATE_HZ

# The squares of larger samples overflow float32. No recorder's units come near this.
LOUDEST = 1e12
# An array is plainly (samples, channels) if it has at most this many columns, and at least this
# many rows for each column.
PLAIN_CHANNELS = 64
PLAIN_SAMPLES_PER_CHANNEL = 16
# At the model's rate. Repeating fewer to fill a window would give a score that means nothing.
MIN_SCORED_SAMPLES = 16

_SHAPES = "Audio must be numbers shaped (samples,), (samples, channels) or (clips, samples)."


def paths_in(clips: object) -> list[StrPath] | None:
    """Return the paths, if `clips` is one path or any collection of them. Otherwise return None."""
    if isinstance(clips, str | os.PathLike):
        return [clips]
    if not isinstance(clips, Iterable):
        return None
    if isinstance(clips, np.ndarray) and (clips.ndim != 1 or clips.dtype.kind not in "OU"):
        return None
    paths = []
    for item in clips:
        if not isinstance(item, str | os.PathLike):
            return None
        paths.append(item)
    return paths


def read_file(path: StrPath, rate_hz: float | None, channel: int | None) -> tuple[Span, Sound]:
    """Read a whole file as one clip. With no channel given, the span allows any."""
    require(rate_hz is None, "An audio file states its own sample rate. Leave out rate_hz.")
    name = os.fspath(as_path(path))
    require(
        not os.path.isdir(name),
        f"{name} is a folder. To score the clips in it, use scored(read_source(folder)).",
    )
    if channel is None:
        span = Span(name, any_channel=True)
    else:
        check_channel(channel, file_facts(name).channels)
        span = Span(name, channel=int(channel))
    return span, read_clip(span)


def checked_rate(rate_hz: float | None) -> float:
    """Return the sample rate that came with an array, if it is given and within the limits."""
    if rate_hz is None:
        raise WhaleviewError("An array of audio needs its sample rate. Pass rate_hz.")
    require(MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ, f"A rate of {rate_hz} Hz is out of range.")
    return rate_hz


def as_audio(audio: object) -> Array:
    """Convert audio to an array of numbers with one or two axes."""
    try:
        array = np.asarray(audio)
    except ValueError as error:
        raise WhaleviewError(f"{_SHAPES} Pass clips of different lengths separately.") from error
    require(
        array.ndim in (1, 2) and array.dtype.kind in "fiu",
        f"{_SHAPES} For a store, use scored(store).",
    )
    return array


def as_clips(audio: object, rate_hz: float, model_rate_hz: int) -> Array:
    """Convert one clip or several to (clips, samples), if their length can be scored."""
    clips = np.atleast_2d(as_audio(audio))
    length = clips.shape[1] * model_rate_hz / checked_rate(rate_hz)
    require(length >= 1, "The clip holds no audio.")
    require(length <= MAX_CLIP_SAMPLES, "This is too long for a clip. Scan it instead.")
    return clips


def as_channels(audio: object) -> Array:
    """Convert one clip, shaped (samples,) or (samples, channels), to (channels, samples)."""
    clip = as_audio(audio)
    if clip.ndim == 1 or len(clip) == 1:
        return np.atleast_2d(clip)
    rows, columns = clip.shape
    require(
        0 < columns <= min(rows, MAX_CHANNELS),
        f"Expected one clip, shaped (samples,) or (samples, channels), but got {clip.shape}. "
        "Pass one row of it, or its transpose if the rows are channels.",
    )
    return clip.T


def has_usable_values(audio: Array) -> bool:
    """Tell whether every sample is finite and small enough to square."""
    return bool(float(audio.min()) >= -LOUDEST and float(audio.max()) <= LOUDEST)


def require_usable_values(audio: Array) -> None:
    """Refuse audio that fails `has_usable_values`."""
    require(has_usable_values(audio), "The audio holds NaN, infinite or impossibly large values.")


def require_scorable(path: str, sound: Sound, model_rate_hz: int) -> None:
    """Raise `Unreadable` if a file's sound is too short or too long, or has impossible values."""
    length = len(sound.samples) * model_rate_hz / sound.rate_hz
    if length < MIN_SCORED_SAMPLES:
        raise Unreadable(path, f"has only {len(sound.samples)} samples, too few to score")
    if length > MAX_CLIP_SAMPLES:
        raise Unreadable(path, "is too long to be one clip; scan it instead")
    if not has_usable_values(sound.samples):
        raise Unreadable(path, "holds NaN, infinite or impossibly large samples")


def is_multichannel(audio: Array, window_samples: float) -> bool:
    """Tell a (samples, channels) array from a (clips, samples) one, or raise if it could be either.

    `window_samples` is the length of the model's window at the array's rate.
    """
    if audio.ndim == 1:
        return False
    rows, columns = audio.shape
    if rows <= columns or not 0 < columns < window_samples / 2:
        return False
    require(
        columns <= MAX_CHANNELS,
        f"The rows of an array shaped {audio.shape} are too short to be clips, and its columns are "
        "too many to be channels. If the columns are clips, pass its transpose. If the rows "
        "really are clips, call predict_clips.",
    )
    require(
        columns <= PLAIN_CHANNELS and rows >= PLAIN_SAMPLES_PER_CHANNEL * columns,
        f"An array shaped {audio.shape} could be {rows:,} very short clips, or one clip with "
        f"{columns} channels. For clips, call predict_clips. For channels, pass channel= or the "
        "file's path.",
    )
    return True


def check_channel(channel: int, channels: int) -> None:
    """Refuse a channel that the audio does not have."""
    require(
        isinstance(channel, int | np.integer) and 0 <= channel < channels,
        f"There is no channel {channel!r}: this audio's channels are 0 to {channels - 1}.",
    )
