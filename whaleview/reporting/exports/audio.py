"""Clips as WAV files."""

import io

import numpy as np
import soundfile

from whaleview.audio.finding import is_audio
from whaleview.base.files import write_whole
from whaleview.importing.clip_loading import load_clips
from whaleview.reporting.exports.request import ExportRequest


def write_clips(request: ExportRequest) -> None:
    for batch in load_clips(request.store, request.rows, request.report, request.progress):
        for row, sound in zip(batch.rows, batch.sounds, strict=True):
            name = request.store.clips.name[row]
            counts = sound.samples * 2**15
            # 16 bits where they hold the samples exactly, as every program reads those.
            is_16_bit = np.array_equal(counts, counts.round().clip(-(2**15), 2**15 - 1))
            samples, subtype = (
                (counts.astype(np.int16), "PCM_16") if is_16_bit else (sound.samples, "FLOAT")
            )
            soundfile.write(packed := io.BytesIO(), samples, sound.rate_hz, subtype, format="WAV")
            write_whole(
                request.new_file(name.rpartition(".")[0] if is_audio(name) else name, ".wav"),
                packed.getvalue(),
            )
