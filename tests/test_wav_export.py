"""Clips are exported as WAV files without loss, and in flat memory."""

import io
import tracemalloc

import numpy as np
import pytest
import soundfile

import whaleview
from tests.support import noise, write


@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
def test_many_channels_are_streamed(tmp_path, subtype):
    samples = np.random.default_rng(0).integers(-999, 999, (200_000, 64), np.int16)
    samples = samples.astype(np.float32) / 2**15
    if subtype == "FLOAT":
        samples[-1, -1] = 1e-6  # Only the last sample does not fit in 16 bits.
    source = whaleview.read_source(write(tmp_path / "a.wav", samples, 48000, subtype="FLOAT"))
    tracemalloc.start()
    try:
        whaleview.export(source, "wav", tmp_path / "out")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < samples.nbytes / 2
    exported = tmp_path / "out" / "a.wav"
    assert soundfile.info(exported).subtype == subtype
    assert np.array_equal(soundfile.read(exported, dtype="float32")[0], samples)


def test_a_mono_clip_is_a_plain_wav_file(tmp_path):
    path = write(tmp_path / "a.flac", noise())
    whaleview.export(whaleview.read_source(path), "wav", tmp_path / "out")
    expected = io.BytesIO()
    soundfile.write(expected, *soundfile.read(path, dtype="int16"), "PCM_16", format="WAV")
    assert (tmp_path / "out" / "a.wav").read_bytes() == expected.getvalue()
