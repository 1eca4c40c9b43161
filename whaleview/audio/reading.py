"""Reading a span of an audio file as a clip, with the hashes that identify its sound."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import xxhash

from whaleview.audio.damage import chunks_with_silence
from whaleview.audio.decoding import Decoder
from whaleview.audio.errors import MissingAudio, Unreadable, printable
from whaleview.audio.formats.layout import DAMAGED, TRUNCATED
from whaleview.audio.opening import FileFacts, file_facts, opened, read_chunks
from whaleview.base.arrays import Floats
from whaleview.base.limits import MAX_CLIP_SAMPLES

# The other folders import all that they need for reading from this module.
__all__ = [
    "MIN_CLIP_S",
    "TRUNCATED",
    "FileFacts",
    "MissingAudio",
    "Sound",
    "Span",
    "Unreadable",
    "file_facts",
    "opened",
    "printable",
    "read_channels",
    "read_chunks",
    "read_clip",
]

# A shorter span is scored, shown and hashed with enough of its surroundings to last this long.
MIN_CLIP_S = 2.0
# One pass over a file keeps as many channels as fit in this many samples (32 MB), and at least one.
PASS_SAMPLES = 2**23


@dataclass(frozen=True)
class Span:
    """A stretch of time on one channel of a file. Channels count from 0."""

    path: str
    channel: int = 0
    start_s: float = 0.0
    end_s: float = math.nan  # NaN for the end of the file
    any_channel: bool = False  # nobody chose the channel, so a model may take its best


@dataclass(frozen=True, eq=False)
class Sound:
    """The samples that were read for a span, with where they came from."""

    samples: Floats
    start_s: float  # where the samples begin in the file
    hash: int  # of the content; never 0, which means "not read yet"
    file: FileFacts
    channel: int  # the one that the samples come from
    channels_hash: int  # of every channel that the span allows; `hash` if that is one channel

    @property
    def rate_hz(self) -> int:
        return self.file.rate_hz

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz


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
    span: Span, file: Decoder, facts: FileFacts, channels: Sequence[int], past_damage: bool = False
) -> list[Sound]:
    """Decode the span once, and keep only these channels.

    Reading stops at damage. If that leaves none of the span itself, as for a call just after the
    damage, the span is read again with silence in the damage's place.
    """
    if round(span.start_s * facts.rate_hz) > facts.frames:
        raise Unreadable(span.path, f"ends before {span.start_s:g} s")
    first, length = _frame_range(span, facts.rate_hz, facts.frames)
    if length > MAX_CLIP_SAMPLES:
        raise Unreadable(span.path, "is too long to be one clip; scan it instead")
    if channels[-1] >= facts.channels:
        raise Unreadable(span.path, f"has no channel {channels[-1] + 1}")

    is_lossy = file.is_lossy
    has_choice = span.any_channel and facts.channels > 1
    interleaved = xxhash.xxh3_64(seed=facts.rate_hz) if has_choice and not is_lossy else None
    # A view of one channel would keep every channel of its chunk in memory, so each is copied.
    tracks = {channel: np.empty(length, np.float32) for channel in channels}
    filled = 0
    if past_damage:
        chunks = chunks_with_silence(span.path, file, facts, first, length)
    else:
        chunks = read_chunks(span.path, file, first, length)
    for chunk in chunks:
        for channel, track in tracks.items():
            track[filled : filled + len(chunk)] = chunk[:, channel]
        if interleaved is not None:
            interleaved.update(chunk.data)
        filled += len(chunk)
    stopped_before_span = filled < length and first + filled <= round(span.start_s * facts.rate_hz)
    if stopped_before_span and not past_damage:
        return _read_pass(span, file, facts, channels, past_damage=True)
    if not filled:
        raise Unreadable(span.path, "holds no audio that can be read")
    facts_as_read = replace(facts, warning=DAMAGED) if past_damage else facts
    if filled < length:
        facts_as_read = replace(facts, frames=first + filled, warning=TRUNCATED)
        tracks = {channel: track[:filled].copy() for channel, track in tracks.items()}

    sounds = []
    for channel, samples in tracks.items():
        if is_lossy:
            own_hash = _lossy_hash(span, file, facts, channel)
        else:
            own_hash = xxhash.xxh3_64_intdigest(samples.data, facts.rate_hz) or 1
        if interleaved is not None:
            channels_hash = interleaved.intdigest() or 1
        elif has_choice:
            channels_hash = _lossy_hash(span, file, facts, "all")
        else:
            channels_hash = own_hash
        start_s = first / facts.rate_hz
        sounds.append(Sound(samples, start_s, own_hash, facts_as_read, channel, channels_hash))
    return sounds


def _lossy_hash(span: Span, file: Decoder, facts: FileFacts, channel: int | str) -> int:
    """Hash a span of a lossy file by the file's bytes and the span's place in it.

    The samples would not do, because decoders differ in their last bits between systems. Stores
    hold these hashes, so the rule is fixed: the place is measured in the length that libsndfile
    reports, right or wrong, unless the span reaches beyond that.
    """
    digest = _file_digest(span.path, facts.size, facts.modified_ns)
    reported_frames = file.reported_frames
    first, length = _frame_range(span, facts.rate_hz, facts.frames)
    is_whole_file = span.start_s == 0 and math.isnan(span.end_s)
    if reported_frames and (is_whole_file or first + length <= reported_frames):
        first, length = _frame_range(span, facts.rate_hz, reported_frames)
    key = f"{digest} {channel} {first} {length}"
    return xxhash.xxh3_64_intdigest(key.encode(), facts.rate_hz) or 1


@lru_cache(maxsize=64)
def _file_digest(path: str, _size: int, _modified_ns: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
