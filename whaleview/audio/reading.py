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
from whaleview.audio.edges import JoinedAudio
from whaleview.audio.errors import MissingAudio, Unreadable, printable
from whaleview.audio.formats.layout import DAMAGED, TRUNCATED
from whaleview.audio.opening import FileFacts, file_facts, opened, read_chunks
from whaleview.audio.spans import MIN_CLIP_S, Span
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
    "read_frames",
]

# One pass over a file keeps as many channels as fit in this many samples (32 MB), and at least one.
PASS_SAMPLES = 2**23
TOO_LONG_TO_JOIN = "ends within a span that is too long to be read on into the next file"


@dataclass(frozen=True, eq=False)
class Sound:
    """The samples that were read for a span, with where they came from."""

    samples: Floats
    start_s: float  # where the samples begin in the file; negative if in the file before it
    hash: int  # of the content in the span's own file; never 0, which means "not read yet"
    file: FileFacts
    channel: int  # the one that the samples come from
    channels_hash: int  # of every channel that the span allows; `hash` if that is one channel
    span: Span  # that was asked for
    edge_key: int = 0  # the span's, if all that it wanted of other files was read; 0 if none was

    @property
    def rate_hz(self) -> int:
        return self.file.rate_hz

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz

    @property
    def box_s(self) -> tuple[float, float] | None:
        """The span's own start and end in the file, without surroundings. None for a whole file."""
        if math.isnan(self.span.end_s):
            return None
        return min(self.span.start_s, self.end_s), min(self.span.end_s, self.end_s)

    def between(self, start_s: float, end_s: float) -> "Sound":
        """Return as much as the sound has between two times in its file, and at least a sample."""
        first, last = (round((time_s - self.start_s) * self.rate_hz) for time_s in (start_s, end_s))
        first = min(max(0, first), len(self.samples) - 1)
        samples = self.samples[first : max(last, first + 1)]
        return replace(self, samples=samples, start_s=self.start_s + first / self.rate_hz)


def read_clip(span: Span) -> Sound:
    """Read one channel of a span, widened to at least `MIN_CLIP_S` if its files allow."""
    with opened(span.path) as (file, facts):
        return _across_edges(span, facts, _read_pass(span, file, facts, [span.channel]))[0]


def read_channels(span: Span) -> Iterator[Sound]:
    """Yield each of the file's channels in turn, as `read_clip` gives it for that channel alone."""
    span = replace(span, any_channel=False)
    with opened(span.path) as (file, facts):
        _, length = _frame_range(span, facts.rate_hz, *_joined_limits(span, facts))
        channels = range(facts.channels)
        per_pass = max(1, PASS_SAMPLES // length)
        for first in channels[::per_pass]:
            # No name holds a pass's sounds, so that they are freed before the next is read.
            some = channels[first : first + per_pass]
            yield from _across_edges(span, facts, _read_pass(span, file, facts, some))


def read_frames(span: Span, sound: Sound) -> Iterator[Floats]:
    """Yield every channel of the time that a sound covers, as (frames, channels) arrays."""
    first = round(sound.start_s * sound.rate_hz)
    last = first + len(sound.samples)
    with opened(span.path) as (file, facts):
        joined = JoinedAudio.of(span, facts)
        channels = range(facts.channels)
        yield joined.read_before(max(0, -first), channels)[0]
        first = max(0, first)
        yield from chunks_with_silence(span.path, file, facts, first, last - first)
        yield joined.read_after(max(0, last - facts.frames), channels, facts.frames)[0]


def _frame_range(span: Span, rate_hz: int, frames: int, earliest: int = 0) -> tuple[int, int]:
    """Return the first frame and the number to read, of the audio from `earliest` to `frames`."""
    first = round(span.start_s * rate_hz)
    last = frames if math.isnan(span.end_s) else min(frames, round(span.end_s * rate_hz))
    length = min(frames - earliest, max(last - first, round(MIN_CLIP_S * rate_hz)))
    centred = (first + last - length) // 2
    return min(max(earliest, centred), frames - length), length


def _joined_limits(span: Span, facts: FileFacts) -> tuple[int, int]:
    """Return the frames at which the span's joined files end and begin, counted in its own."""
    if not span.joined:
        return facts.frames, 0
    end = max(facts.frames, round(span.joined[-1].end_s * facts.rate_hz))
    return end, round(span.joined[0].start_s * facts.rate_hz)


def _across_edges(span: Span, facts: FileFacts, sounds: list[Sound]) -> list[Sound]:
    """Extend what was read of the span's own file into the files that adjoin it.

    The hashes stay as they are, so that a verdict holds whether or not those files are there.
    """
    own = sounds[0]
    # A file that was damaged within the span has other facts than when it was opened.
    if not span.joined or own.file != facts:
        return sounds
    rate_hz = facts.rate_hz
    own_first = round(own.start_s * rate_hz)
    own_last = own_first + len(own.samples)
    first, length = _frame_range(span, rate_hz, *_joined_limits(span, facts))
    if length > MAX_CLIP_SAMPLES:
        return [replace(sound, file=facts.with_warning(TOO_LONG_TO_JOIN)) for sound in sounds]

    edge_key = span.edge_key()  # before reading, in case a file changes meanwhile
    joined = JoinedAudio.of(span, facts)
    channels = [sound.channel for sound in sounds]
    head, head_warning = joined.read_before(max(0, -first), channels)
    tail_count = max(0, first + length - facts.frames)
    tail, tail_warning = joined.read_after(tail_count, channels, facts.frames)
    if warning := joined.warning or head_warning or tail_warning:
        facts = facts.with_warning(warning)
        # A failure may pass while the files stay the same, so this is not the span's own key.
        edge_key = xxhash.xxh3_64_intdigest(f"{len(head)} {len(tail)}".encode(), edge_key)
        if not len(head) and not len(tail):
            return [replace(sound, file=facts) for sound in sounds]

    earliest = own_first - len(head)
    first, length = _frame_range(span, rate_hz, own_last + len(tail), earliest)
    wanted = slice(first - earliest, first - earliest + length)
    return [
        replace(
            sound,
            samples=np.concatenate([before, sound.samples, after])[wanted],
            start_s=first / rate_hz,
            file=facts,
            edge_key=edge_key,
        )
        for sound, before, after in zip(sounds, head.T, tail.T, strict=True)
    ]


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
        sounds.append(
            Sound(samples, start_s, own_hash, facts_as_read, channel, channels_hash, span)
        )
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
