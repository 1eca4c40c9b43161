"""Reading spans of audio files. Files are never modified."""

import hashlib
import math
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import soundfile
import xxhash

from whaleview.audio.wav_faults import RepairedWav, is_duty_cycled
from whaleview.base.arrays import Floats
from whaleview.base.errors import WhaleviewError
from whaleview.base.limits import MAX_CHANNELS, MAX_CLIP_SAMPLES, MAX_RATE_HZ, MIN_RATE_HZ

# A shorter span is heard, shown and hashed with enough of its surroundings to last this long.
MIN_CLIP_S = 2.0
CHUNK_SAMPLES = 2**20
# One pass over a file keeps as many channels as fit in this many samples (32 MB), and at least one.
PASS_SAMPLES = 2**23
LOSSY = ("MPEG", "VORBIS", "OPUS")
TRUNCATED = "is cut short, and was read as far as it goes"
# How libsndfile's log reports a chunk of samples that runs past the end of the file. The
# largest size of all only means that the writer did not know it.
_SHORTFALL = re.compile(r"(?:data|SSND) *: (?!4294967295)\d+ \(should be|truncated")


class Unreadable(WhaleviewError):
    def __init__(self, path: str, why: str) -> None:
        super().__init__(path, why)
        self.path = path
        self.why = why

    def __str__(self) -> str:
        return f"{printable(self.args[0])}: {self.why}"


class MissingAudio(Unreadable):
    """There is no file at the path. It may only have moved."""


@dataclass(frozen=True)
class Span:
    path: str
    channel: int = 0
    start_s: float = 0.0
    end_s: float = math.nan  # NaN for the end of the file
    any_channel: bool = False  # nobody chose the channel, so a model may take its best


@dataclass(frozen=True)
class FileFacts:
    rate_hz: int
    channels: int
    frames: int
    size: int
    modified_ns: int
    warning: str = ""

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz


@dataclass(frozen=True, eq=False)
class Sound:
    samples: Floats
    start_s: float  # where the samples begin in the file
    hash: int  # of the content; never 0, which stands for "not read yet"
    file: FileFacts
    channel: int  # where the samples come from
    channels_hash: int  # of every channel that the span allows; `hash` if that is one channel

    @property
    def rate_hz(self) -> int:
        return self.file.rate_hz

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz


def printable(name: str) -> str:
    """A file name as text, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def read_clip(span: Span) -> Sound:
    """Read one channel of a span, widened to at least `MIN_CLIP_S` if the file allows."""
    with opened(span.path) as (file, facts):
        return _read_pass(span, file, facts, [span.channel])[0]


def read_channels(span: Span) -> Iterator[Sound]:
    """Yield each of the file's channels in turn, as `read_clip` gives it for that channel alone."""
    span = replace(span, any_channel=False)
    with opened(span.path) as (file, facts):
        _, length = _frame_range(span, facts.rate_hz, facts.frames)
        channels = range(facts.channels)
        per_pass = max(1, PASS_SAMPLES // length)
        for first in channels[::per_pass]:
            yield from _read_pass(span, file, facts, channels[first : first + per_pass])


def _frame_range(span: Span, rate_hz: int, frames: int) -> tuple[int, int]:
    """Return the first frame and the number of frames to read, in a file of `frames` frames."""
    first = round(span.start_s * rate_hz)
    last = frames if math.isnan(span.end_s) else min(frames, round(span.end_s * rate_hz))
    length = min(frames, max(last - first, round(MIN_CLIP_S * rate_hz)))
    centred = (first + last - length) // 2
    return min(max(0, centred), frames - length), length


def _read_pass(
    span: Span, file: soundfile.SoundFile, facts: FileFacts, channels: Sequence[int]
) -> list[Sound]:
    """Decode the span once, and keep only these channels."""
    if round(span.start_s * facts.rate_hz) > facts.frames:
        raise Unreadable(span.path, f"ends before {span.start_s:g} s")
    first, length = _frame_range(span, facts.rate_hz, facts.frames)
    if length > MAX_CLIP_SAMPLES:
        raise Unreadable(span.path, "is too long to be one clip; scan it instead")
    if channels[-1] >= facts.channels:
        raise Unreadable(span.path, f"has no channel {channels[-1] + 1}")

    # Lossy decoders differ in their last bits from one system to another; the file's bytes do not.
    is_lossy = file.subtype.startswith(LOSSY)
    has_choice = span.any_channel and facts.channels > 1
    interleaved = xxhash.xxh3_64(seed=facts.rate_hz) if has_choice and not is_lossy else None
    tracks = [np.empty(length, np.float32) for _ in channels]
    filled = 0
    for chunk in read_chunks(span.path, file, first, length):
        for channel, track in zip(channels, tracks, strict=True):
            track[filled : filled + len(chunk)] = chunk[:, channel]
        if interleaved is not None:
            interleaved.update(chunk.data)
        filled += len(chunk)
    if not filled:
        raise Unreadable(span.path, "holds no audio that can be read")
    if filled < length:
        facts = replace(facts, frames=first + filled, warning=TRUNCATED)
        tracks = [track[:filled].copy() for track in tracks]

    sounds = []
    for channel, samples in zip(channels, tracks, strict=True):
        content = _bytes_key(span, facts, channel, first, length) if is_lossy else samples.data
        own_hash = xxhash.xxh3_64_intdigest(content, facts.rate_hz) or 1
        if interleaved is not None:
            channels_hash = interleaved.intdigest() or 1
        elif has_choice:
            key = _bytes_key(span, facts, "all", first, length)
            channels_hash = xxhash.xxh3_64_intdigest(key, facts.rate_hz) or 1
        else:
            channels_hash = own_hash
        sounds.append(
            Sound(samples, first / facts.rate_hz, own_hash, facts, channel, channels_hash)
        )
    return sounds


def file_facts(path: str) -> FileFacts:
    with opened(path) as (_, facts):
        return facts


def read_chunks(path: str, file: soundfile.SoundFile, first: int, count: int) -> Iterator[Floats]:
    """(frames, channels) pieces, until `count` frames are read or the file gives out."""
    size = CHUNK_SAMPLES // file.channels
    try:
        if first != file.tell():
            file.seek(first)
    except soundfile.LibsndfileError:
        return
    while count > 0:
        # A decoder that fails has still filled the buffer up to the fault; NaN shows how far.
        chunk = np.full((min(size, count), file.channels), np.nan, np.float32)
        try:
            filled = file.buffer_read_into(chunk, "float32")
        except soundfile.LibsndfileError:
            filled = int(np.isfinite(chunk[:, -1]).sum())
            count = 0
        if not filled:
            return
        if file.subtype in ("FLOAT", "DOUBLE") and not np.abs(chunk[:filled]).max() < 1e12:
            raise Unreadable(path, "holds NaN or infinite samples")
        yield chunk[:filled]
        count -= filled


@contextmanager
def opened(path: str) -> Iterator[tuple[soundfile.SoundFile, FileFacts]]:
    with ExitStack() as stack:
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode) or not status.st_size:
                raise Unreadable(path, "is empty, or is not an ordinary file")
            file = stack.enter_context(
                soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path))
            )
            log, warning = file.extra_info, ""
            if not file.frames:
                file = stack.enter_context(
                    soundfile.SoundFile(stack.enter_context(RepairedWav(path)))
                )
            elif ("should be" in log or "truncated" in log) and _SHORTFALL.search(log):
                warning = TRUNCATED
            if "harp" in log and is_duty_cycled(stack.enter_context(open(path, "rb"))):
                raise Unreadable(
                    path,
                    "is a duty-cycled x.wav: its gaps would make every time wrong. Export each of"
                    " its pieces as a WAV first",
                )
        except FileNotFoundError as error:
            raise MissingAudio(path, "is missing") from error
        except soundfile.LibsndfileError as error:
            raise Unreadable(
                path, f"cannot be read as audio ({error.error_string.rstrip('.')})"
            ) from error
        except (OSError, ValueError, TypeError) as error:
            raise Unreadable(path, f"cannot be read ({error})") from error
        if file.frames <= 0:
            raise Unreadable(path, "has a header but no audio")
        if not MIN_RATE_HZ <= file.samplerate <= MAX_RATE_HZ or file.channels > MAX_CHANNELS:
            limits = f"{MIN_RATE_HZ} to {MAX_RATE_HZ:,} Hz and {MAX_CHANNELS} channels"
            raise Unreadable(path, f"is outside the limits of {limits}")
        yield (
            file,
            FileFacts(
                file.samplerate,
                file.channels,
                file.frames,
                status.st_size,
                status.st_mtime_ns,
                warning,
            ),
        )


def _bytes_key(span: Span, facts: FileFacts, channel: int | str, first: int, length: int) -> bytes:
    whole = _file_digest(span.path, facts.size, facts.modified_ns)
    return f"{whole} {channel} {first} {length}".encode()


@lru_cache(maxsize=64)
def _file_digest(path: str, _size: int, _modified_ns: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
