"""Exporting clips as WAV files."""

import io

import numpy as np
import soundfile

from whaleview.audio.finding import is_audio
from whaleview.audio.reading import read_channels
from whaleview.base.arrays import Floats
from whaleview.base.files import write_whole
from whaleview.importing.clip_loading import load_clips, spans
from whaleview.reporting.exports.request import ExportRequest

FULL_SCALE_16_BIT = 2**15


def write_clips(request: ExportRequest) -> None:
    """Write a WAV file for each clip. One whose channel nobody chose keeps every channel."""
    store = request.store
    for batch in load_clips(store, request.rows, request.report, request.progress):
        for row, sound in zip(batch.rows.tolist(), batch.sounds, strict=True):
            samples = sound.samples
            if sound.file.channels > 1 and store.clips.any_channel[row]:
                (span,) = spans(store, np.array([row]))
                samples = np.column_stack([channel.samples for channel in read_channels(span)])
            name = store.clips.name[row]
            stem = name.rpartition(".")[0] if is_audio(name) else name
            write_whole(request.new_file(stem, ".wav"), _wav_bytes(samples, sound.rate_hz))


def _wav_bytes(samples: Floats, rate_hz: int) -> bytes:
    """Encode samples without loss: in 16 bits, which every program reads, or else as floats."""
    content = io.BytesIO()
    scaled = samples * FULL_SCALE_16_BIT
    integers = scaled.round().clip(-FULL_SCALE_16_BIT, FULL_SCALE_16_BIT - 1)
    if np.array_equal(scaled, integers):
        soundfile.write(content, integers.astype(np.int16), rate_hz, "PCM_16", format="WAV")
    else:
        soundfile.write(content, samples, rate_hz, "FLOAT", format="WAV")
    return content.getvalue()
