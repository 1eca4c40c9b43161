"""A scan carries on after damage in the middle of a file, and says what it could not read."""

import re

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from tests.support import shorten_blocks, with_calls, write
from whaleview import Report, Store, scan
from whaleview.audio.decoding import Decoder
from whaleview.audio.reading import Span, read_clip

CALLS_S = [20, 70, 130]
LENGTH_S = 150


@pytest.fixture(scope="module")
def sea():
    return with_calls(CALLS_S, LENGTH_S)


def damage(path, holes, rng=None):
    """Overwrite each (fraction of the way into the file, number of bytes), by default with 0."""
    content = bytearray(path.read_bytes())
    for fraction, size in holes:
        start = int(fraction * len(content))
        size = min(size, len(content) - start)
        content[start : start + size] = rng.bytes(size) if rng else bytes(size)
    path.write_bytes(content)
    return path


def write_lossy(path, sea, **options):
    with soundfile.SoundFile(path, "w", 8000, 1, **options) as file:
        # The Vorbis encoder overflows its stack if it is given much at once.
        for second in resample_poly(sea, 4, 1).reshape(-1, 8000):
            file.write(second)
    return path


def starts_s(result):
    return [detection.start_s for detection in result.detections]


def places_s(message):
    return np.array(re.findall(r"([\d.]+) to ([\d.]+) s", message), float)


@pytest.mark.parametrize("is_random", [False, True])
@pytest.mark.parametrize(
    "times_s", [[50], [5, 40, 50, 100], [65.5], [0.1]], ids=["one", "several", "edge", "start"]
)
def test_calls_after_damage_are_found(sea, model, tmp_path, monkeypatch, times_s, is_random):
    shorten_blocks(monkeypatch, 2)  # Two blocks meet at 65.536 s.
    rng = np.random.default_rng(0) if is_random else None
    holes = [(time_s / LENGTH_S, 3000) for time_s in times_s]
    path = damage(write(tmp_path / "a.flac", sea), holes, rng)
    report = Report()
    result = scan(path, model, report)
    np.testing.assert_allclose(starts_s(result), CALLS_S, atol=0.3)
    assert result.unfinished == {str(path)}
    (message,) = report.skipped
    assert message.startswith(str(path))
    np.testing.assert_allclose(places_s(message).mean(axis=1), times_s, atol=3)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_pages_that_an_ogg_decoder_passes_over_do_not_shift_times(sea, model, tmp_path, subtype):
    path = write_lossy(tmp_path / "a.ogg", sea, subtype=subtype)
    report = Report()
    expected_s = starts_s(scan(path, model, report))
    assert len(expected_s) == len(CALLS_S)
    assert not report.skipped
    result = scan(damage(path, [(1 / 3, 3000), (2 / 3, 10)]), model, report)
    np.testing.assert_allclose(starts_s(result), expected_s, atol=0.1)
    np.testing.assert_allclose(places_s(report.skipped[0]).mean(axis=1), [50, 100], atol=3)


def test_an_mp3_is_scanned_after_damage_and_its_clips_hold_the_calls(sea, model, tmp_path):
    path = damage(write_lossy(tmp_path / "a.mp3", sea), [(1 / 3, 3000)])
    report = Report()
    result = scan(path, model, report)
    np.testing.assert_allclose(starts_s(result), CALLS_S, atol=3)
    assert "may be early" in report.skipped[0]
    for detection in result.detections:
        sound = read_clip(Span(str(path), 0, detection.start_s, detection.end_s))
        assert model.probability(model.score(sound.samples, sound.rate_hz)) > 0.5


def test_the_command_names_only_the_damaged_file_and_fails(sea, cli, tmp_path):
    sound = write(tmp_path / "sea" / "x_20090328_000000.flac", sea)
    damaged = damage(write(tmp_path / "sea" / "x_20090328_000230.flac", sea), [(1 / 3, 3000)])
    ran = cli("scan", tmp_path / "sea", "--store", tmp_path / "a.h5", status=1)
    assert damaged.name in ran.err
    assert sound.name not in ran.err
    np.testing.assert_allclose(places_s(ran.err).mean(axis=1), [50], atol=3)
    store = Store.open(tmp_path / "a.h5", read_only=True)
    assert store.scanned.tolist() == [1, 0]
    assert np.count_nonzero(store.clips.hash) == 2 * len(CALLS_S)


def test_a_clip_is_read_if_only_its_surroundings_are_damaged(sea, tmp_path):
    path = write(tmp_path / "a.flac", sea)
    expected, _ = soundfile.read(path, dtype="float32")
    damage(path, [(1 / 3, 10)])
    end_s = 25 * 4096 / 2000  # of the FLAC frame that holds 50 s
    sound = read_clip(Span(str(path), 0, end_s + 0.1, end_s + 1.1))
    assert sound.start_s == pytest.approx(end_s - 0.4)
    np.testing.assert_array_equal(sound.samples[:800], 0)
    np.testing.assert_array_equal(sound.samples[800:], expected[25 * 4096 :][:3200])


@pytest.mark.parametrize("size", [300_000, 10**9], ids=["nearly", "wholly"])
def test_rubbish_to_the_end_takes_few_seeks(sea, model, tmp_path, monkeypatch, size):
    path = write(tmp_path / "a.flac", sea)
    damage(path, [(0.2, size)], np.random.default_rng(0))
    seeks = []
    seek = Decoder._seek
    monkeypatch.setattr(Decoder, "_seek", lambda *given: seeks.append(given) or seek(*given))
    report = Report()
    assert starts_s(scan(path, model, report))[0] == pytest.approx(CALLS_S[0], abs=0.3)
    assert report.skipped or report.notes
    assert len(seeks) < 20


def test_the_decoder_is_never_sent_far_into_a_long_gap(model, tmp_path, monkeypatch):
    shorten_blocks(monkeypatch, 2)
    path = write(tmp_path / "a.flac", with_calls([20, 380], 400))
    damage(path, [(0.1, int(0.8 * path.stat().st_size))], np.random.default_rng(0))
    seeks_s = []
    seek = Decoder._seek

    def recording_seek(decoder, index, frame):
        seeks_s.append(frame / 2000)
        seek(decoder, index, frame)

    monkeypatch.setattr(Decoder, "_seek", recording_seek)
    np.testing.assert_allclose(starts_s(scan(path, model, Report())), [20, 380], atol=0.3)
    assert not [time_s for time_s in seeks_s if 50 < time_s < 350]
