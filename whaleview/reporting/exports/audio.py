"""Exporting clips as WAV files."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from whaleview.audio.decoding import CHUNK_SAMPLES
from whaleview.audio.finding import is_audio
from whaleview.audio.reading import Sound, Span, read_frames
from whaleview.base.arrays import Floats
from whaleview.base.errors import WhaleviewError
from whaleview.base.parallel import blocks
from whaleview.base.writing import replacing
from whaleview.importing.clip_loading import load_clips, spans
from whaleview.reporting.exports.request import ExportRequest

FULL_SCALE_16_BIT = 2**15
# A WAV file states its size in 32 bits. More audio than this is written as RF64.
MAX_WAV_BYTES = 2**32 - 2**16


def write_clips(request: ExportRequest) -> None:
    """Write a WAV file for each clip. One whose channel nobody chose keeps every channel."""
    store = request.store
    for batch in load_clips(store, request.rows, request.report, request.progress):
        clips = zip(batch.rows.tolist(), spans(store, batch.rows), batch.sounds, strict=True)
        for row, span, sound in clips:
            name = store.clips.name[row]
            stem = name.rpartition(".")[0] if is_audio(name) else name
            _write_wav(request.new_file(stem, ".wav"), span, sound)


def _write_wav(path: Path, span: Span, sound: Sound) -> None:
    """Write a clip without loss: in 16 bits, which every program reads, or else as floats."""
    channels = sound.file.channels if span.any_channel else 1
    fits_16_bits = all(map(_fits_16_bits, _chunks(span, sound, channels)))
    subtype = "PCM_16" if fits_16_bits else "FLOAT"
    size = len(sound.samples) * channels * (2 if fits_16_bits else 4)
    container = "WAV" if size <= MAX_WAV_BYTES else "RF64"
    try:
        with (
            replacing(path) as temporary,
            soundfile.SoundFile(
                temporary if os.name == "nt" else os.fsencode(temporary),
                "w",
                sound.rate_hz,
                channels,
                subtype,
                format=container,
            ) as wav,
        ):
            for chunk in _chunks(span, sound, channels):
                wav.write((chunk * FULL_SCALE_16_BIT).astype(np.int16) if fits_16_bits else chunk)
    except soundfile.LibsndfileError as error:
        raise WhaleviewError(f"Cannot write {path}. The disk may be full.") from error


def _chunks(span: Span, sound: Sound, channels: int) -> Iterator[Floats]:
    """Yield a clip a piece at a time. The sound holds one channel, so several are read again."""
    if channels == 1:
        yield from (sound.samples[part] for part in blocks(len(sound.samples), CHUNK_SAMPLES))
        return
    yield from read_frames(span, sound)


def _fits_16_bits(samples: Floats) -> bool:
    scaled = samples * FULL_SCALE_16_BIT
    return np.array_equal(scaled, scaled.round().clip(-FULL_SCALE_16_BIT, FULL_SCALE_16_BIT - 1))
