"""Every file of over two minutes is a recording, whatever lies beside it."""

import shutil

import numpy as np
import pytest

import whaleview
from tests.support import write
from whaleview.importing import recording_choice, recording_files

# Each is a name, a rate, and what soundfile needs to write it.
KINDS = [
    ("a.wav", 2000, {}),
    ("a.wav", 100, {"subtype": "PCM_U8"}),
    ("a.wav", 2000, {"subtype": "FLOAT", "format": "WAVEX"}),
    ("a.wav", 200, {"subtype": "GSM610"}),
    ("a.wav", 2000, {"subtype": "IMA_ADPCM"}),
    ("a.wav", 2000, {"format": "FLAC"}),
    ("a.wav", 2000, {"endian": "BIG"}),
    ("a.rf64", 2000, {}),
    ("a.w64", 2000, {}),
    ("a.aiff", 100, {"subtype": "PCM_S8"}),
    ("a.aiff", 2000, {"subtype": "PCM_24"}),
    ("a.aiff", 2000, {"subtype": "ULAW"}),
    ("a.flac", 2000, {}),
    ("a.ogg", 8000, {}),
    ("a.opus", 8000, {"format": "OGG", "subtype": "OPUS"}),
    ("a.mp3", 8000, {}),
]


def silence(path, seconds, rate_hz, channels=1, **options):
    return write(path, np.zeros((round(seconds * rate_hz), channels), np.int16), rate_hz, **options)


@pytest.mark.parametrize(("name", "rate_hz", "options"), KINDS)
def test_only_the_length_makes_a_recording(tmp_path, name, rate_hz, options):
    silence(tmp_path / "large and short.wav", 30, 48000, channels=2)
    silence(tmp_path / "small.wav", 2, 2000)
    silence(tmp_path / f"short {name}", 118, rate_hz, **options)
    silence(tmp_path / f"too long {name}", 121, rate_hz, **options)
    store = whaleview.read_source(tmp_path)
    assert [path.rpartition("/")[2] for path in store.recordings.path.tolist()] == [
        f"too long {name}"
    ]
    assert store.names == ["large and short.wav", f"short {name}", "small.wav"]


def test_a_wav_whose_header_states_no_length_is_still_a_recording(tmp_path):
    content = bytearray(silence(tmp_path / "a.wav", 121, 2000).read_bytes())
    content[40:44] = bytes(4)
    (tmp_path / "a.wav").write_bytes(content)
    assert len(whaleview.read_source(tmp_path).recordings) == 1


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mp3"])
def test_the_bound_covers_files_that_were_joined(tmp_path, name):
    content = 3 * silence(tmp_path / name, 50, 8000).read_bytes()
    (tmp_path / name).write_bytes(content)
    assert recording_choice.max_duration_s(str(tmp_path / name), len(content)) >= 150


def test_the_bound_ignores_the_length_that_a_flac_states(tmp_path):
    content = bytearray(silence(tmp_path / "a.flac", 150, 2000).read_bytes())
    content[22:26] = (4000).to_bytes(4)
    (tmp_path / "a.flac").write_bytes(content)
    assert recording_choice.max_duration_s(str(tmp_path / "a.flac"), len(content)) >= 150


@pytest.mark.parametrize("name", ["a.wav", "a.aiff", "a.flac", "a.ogg", "a.mp3"])
def test_ordinary_clips_are_settled_without_a_decoder(tmp_path, monkeypatch, name):
    write(tmp_path / name, np.random.default_rng(0).uniform(-0.1, 0.1, (88200, 2)), 44100)
    monkeypatch.setattr(recording_files, "examine", lambda _: pytest.fail("it was decoded"))
    assert whaleview.read_source(tmp_path).names == [name]


def test_of_many_small_clips_only_one_is_opened(tmp_path, monkeypatch):
    first = silence(tmp_path / "0.aiff", 2, 2000)
    for number in range(1, 30):
        shutil.copy(first, tmp_path / f"{number}.aiff")
    opened = []
    real = recording_choice.max_duration_s
    monkeypatch.setattr(recording_choice, "max_duration_s", lambda *x: opened.append(x) or real(*x))
    assert len(whaleview.read_source(tmp_path)) == 30
    assert len(opened) == 1


@pytest.mark.parametrize(("name", "rate_hz", "options"), KINDS[::2])
def test_a_header_that_is_cut_anywhere_raises_nothing(tmp_path, name, rate_hz, options):
    content = silence(tmp_path / name, 2, rate_hz, **options).read_bytes()
    for length in range(70):
        (tmp_path / name).write_bytes(content[:length])
        assert recording_choice.max_duration_s(str(tmp_path / name), length) >= 0
