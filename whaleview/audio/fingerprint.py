"""Recognise a recording wherever its file is, and whichever lossless format it is in.

Stores hold these values, so the rules that compute them must never change.
"""

import os
import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import xxhash

from whaleview.audio.damage import readable_chunks
from whaleview.audio.decoding import Decoder
from whaleview.audio.errors import Unreadable
from whaleview.audio.formats.layout import DAMAGED, TRUNCATED
from whaleview.audio.opening import FileFacts, opened, read_chunks
from whaleview.base.arrays import Floats

# The fingerprint of audio whose sampled parts never vary. Any number of files can have it.
CONSTANT_AUDIO = 1
# Where the samples are taken, from the file's start (0) to its end (1).
PIECE_PLACES = (0.0, 0.382, 0.618, 1.0)
PIECE_FRAMES = 256
BLOCK_BYTES = 2**20
BLOCK_SAMPLES = 2**20
# Rounding and dither move a sample by fewer steps than this, of the coarser of two formats.
ROUNDING_STEPS = 4
# Fewer bits could round a faint call away, and more are beyond what is decoded.
ROUNDING_BITS = (16, 24)
_BITS_OF_SUBTYPE = {"FLOAT": 32, "DOUBLE": 64, "ULAW": 8, "ALAW": 8}


@dataclass(frozen=True, slots=True)
class Examination:
    """What a file's header and a few of its samples show."""

    facts: FileFacts
    bit_depth: int  # 0 for a format that has none, such as MP3
    fingerprint: int  # never 0, which means "unknown"
    is_damaged: bool  # it holds less audio than it should; `facts.warning` says how


def examine(path: str) -> Examination:
    """Read a file's header and a few of its samples, or raise `Unreadable`."""
    with opened(path) as (file, facts):
        if file.is_lossy:
            # Decoders differ in their last bits between systems, so the samples would not do.
            value = file_hash(path)
        else:
            value, is_whole = _sampled(path, file, facts)
            if not is_whole and facts.warning != TRUNCATED:
                facts = replace(facts, warning=DAMAGED)
        is_damaged = facts.warning in (TRUNCATED, DAMAGED)
        return Examination(facts, _bit_depth(file.subtype), value, is_damaged)


def fingerprint(path: str) -> int:
    """Hash a file's rate, its length and samples from several places, or raise `Unreadable`."""
    return examine(path).fingerprint


def file_hash(path: str) -> int:
    """Hash all of a file's bytes, or raise `Unreadable`. The hash is never 0 or 1."""
    digest = xxhash.xxh3_64()
    try:
        with open(path, "rb", buffering=0) as file:
            while block := file.read(BLOCK_BYTES):
                digest.update(block)
    except OSError as error:
        raise Unreadable(path, f"cannot be read ({error.strerror})") from error
    return max(digest.intdigest(), CONSTANT_AUDIO + 1)


def have_same_audio(first: str, second: str) -> bool:
    """Return whether two files have the same samples from start to end, but for rounding."""
    try:
        if os.path.samefile(first, second):
            return True
        has_same_size = os.path.getsize(first) == os.path.getsize(second)
        if has_same_size and file_hash(first) == file_hash(second):
            return True
        return _have_same_samples(first, second)
    except (OSError, Unreadable):
        return False


def _sampled(path: str, file: Decoder, facts: FileFacts) -> tuple[int, bool]:
    """Return the fingerprint, and whether every piece could be decoded."""
    count = min(PIECE_FRAMES, facts.frames)
    chunks = [
        chunk
        for place in PIECE_PLACES
        for _, chunk in readable_chunks(
            path, file, facts, int(place * (facts.frames - count)), count
        )
    ]
    if not chunks:
        raise Unreadable(path, "holds no audio that can be read")
    samples = np.concatenate(chunks)
    is_whole = len(samples) == count * len(PIECE_PLACES)
    if (samples == samples[0]).all():
        return CONSTANT_AUDIO, is_whole
    digest = _digest_for(facts)
    digest.update(samples.astype("<f4", copy=False).data)
    return max(digest.intdigest(), CONSTANT_AUDIO + 1), is_whole


def _have_same_samples(first: str, second: str) -> bool:
    with opened(first) as (file, facts), opened(second) as (other_file, other_facts):
        if not facts.has_format_of(other_facts) or facts.frames != other_facts.frames:
            return False
        bits = min(_bit_depth(file.subtype), _bit_depth(other_file.subtype))
        tolerance = ROUNDING_STEPS / 2.0 ** (np.clip(bits, *ROUNDING_BITS) - 1)
        # A short first block settles it for most files that differ.
        edges = [0, *range(PIECE_FRAMES, facts.frames, BLOCK_SAMPLES // facts.channels)]
        variation = 0.0
        difference = 0.0
        for start, end in pairwise([*edges, facts.frames]):
            samples = _read(first, file, start, end)
            others = _read(second, other_file, start, end)
            if samples.shape != others.shape or np.any(np.abs(samples - others) > tolerance):
                return False
            if len(samples):
                variation += float(samples.var(axis=0).sum()) * len(samples)
                difference += float((samples - others).var(axis=0).sum()) * len(samples)
        # Two very quiet recordings are never far apart either, but they do not vary together.
        return difference <= variation / 2


def _read(path: str, file: Decoder, start: int, end: int) -> Floats:
    nothing = np.zeros((0, file.channels), np.float32)
    return np.concatenate([nothing, *read_chunks(path, file, start, end - start)])


def _digest_for(facts: FileFacts) -> xxhash.xxh3_64:
    return xxhash.xxh3_64(f"{facts.rate_hz} {facts.channels} {facts.frames}".encode())


def _bit_depth(subtype: str) -> int:
    found = re.fullmatch(r"(?:PCM|ALAC)_[SU]?(\d+)", subtype)
    return int(found[1]) if found else _BITS_OF_SUBTYPE.get(subtype, 0)
