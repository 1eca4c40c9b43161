"""Reading files that have many channels."""

import hashlib
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import xxhash

from tests.support import write
from whaleview.audio import reading
from whaleview.audio.reading import Span, read_channels, read_clip
from whaleview.audio.timeline import Timeline


def counts(frames, channels):
    return np.random.default_rng(0).integers(-9000, 9000, (frames, channels), np.int16)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def array_file(tmp_path_factory):
    """64 channels of 1 MB each, once they are decoded."""
    return str(write(tmp_path_factory.mktemp("array") / "a.wav", counts(250_000, 64)))


@pytest.mark.parametrize("any_channel", [False, True])
def test_a_clip_holds_only_its_own_channel(array_file, any_channel):
    assert peak_bytes(lambda: read_clip(Span(array_file, 5, any_channel=any_channel))) < 12e6


@pytest.mark.parametrize("rate_hz", [2000, 1000])
def test_a_timeline_holds_only_its_own_channel(array_file, rate_hz):
    assert peak_bytes(lambda: Timeline.of(array_file).read(0, 125, 5, rate_hz)) < 12e6


def test_going_through_every_channel_holds_only_some(array_file):
    def loudest():
        return max(read_channels(Span(array_file)), key=lambda sound: sound.samples.max())

    assert peak_bytes(loudest) < 48e6


@pytest.mark.parametrize(("budget", "passes"), [(30_000, 1), (12_000, 3), (1, 5)])
@pytest.mark.parametrize("name", ["a.wav", "a.ogg"])
def test_channels_are_read_in_as_few_passes_as_fit(tmp_path, monkeypatch, name, budget, passes):
    span = Span(str(write(tmp_path / name, counts(20_000, 5))), 0, 3, 6, any_channel=True)
    alone = [read_clip(replace(span, channel=n, any_channel=False)) for n in range(5)]
    decoded = []
    read = soundfile.SoundFile.buffer_read_into

    def counting(*arguments):
        decoded.append(read(*arguments))
        return decoded[-1]

    monkeypatch.setattr(soundfile.SoundFile, "buffer_read_into", counting)
    monkeypatch.setattr(reading, "PASS_SAMPLES", budget)
    for found, expected in zip(read_channels(span), alone, strict=True):
        np.testing.assert_array_equal(found.samples, expected.samples)
        others = {"samples": None, "span": None}
        assert vars(found) | others == vars(expected) | others and found.box_s == expected.box_s
    assert sum(decoded) == passes * 6000


def test_the_hash_of_all_channels_is_that_of_the_interleaved_samples(array_file):
    samples, rate_hz = soundfile.read(array_file, dtype="float32")  # many chunks long
    expected = xxhash.xxh3_64_intdigest(samples.tobytes(), rate_hz)
    assert read_clip(Span(array_file, any_channel=True)).channels_hash == expected


def test_the_hash_of_all_channels_of_a_lossy_file_comes_from_its_bytes(tmp_path):
    path = write(tmp_path / "a.ogg", counts(20_000, 2))
    sound = read_clip(Span(str(path), 0, 3, 6, any_channel=True))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert sound.hash == xxhash.xxh3_64_intdigest(f"{digest} 0 6000 6000".encode(), 2000)
    assert sound.channels_hash == xxhash.xxh3_64_intdigest(f"{digest} all 6000 6000".encode(), 2000)
