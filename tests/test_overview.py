"""The long-term average: its levels against scipy's, and audio that is not sound."""

import numpy as np
import pytest
import scipy.signal

from tests.overviews import make_store, name_at, summarised, white
from tests.support import write
from whaleview.dsp.band_density import BandAnalyser, band_edges_hz
from whaleview.overview.columns import SILENT, SOUND, column_s, shares_of_peak
from whaleview.overview.levels import ColumnState
from whaleview.overview.summarising import FileSummariser


def summarise(samples, rate_hz, chunk=2**20, **options):
    count = -(-len(samples) // (column_s(rate_hz) * rate_hz))
    summariser = FileSummariser(rate_hz, len(samples), range(count), **options)
    for first in range(0, len(samples), chunk):
        summariser.add(first, samples[first : first + chunk].astype(np.float32))
    return summariser.columns()


def densities(columns):
    return shares_of_peak(columns) * columns["peak"][:, None]


def white_db(deviation, rate_hz=2000):
    return 10 * np.log10(deviation**2 / (rate_hz / 2))


def mean_db(decibels):
    return 10 * np.log10(np.mean(10 ** (decibels / 10), axis=0))


@pytest.mark.parametrize(
    ("rate_hz", "seconds"), [(200, 900), (2000, 403), (44100, 122), (2001, 300)]
)
def test_the_mean_density_is_welchs(rate_hz, seconds):
    samples = scipy.signal.lfilter([1], [1, -0.95], white(seconds, rate_hz)) + 0.2
    columns = summarise(samples, rate_hz)
    ours = np.average(
        densities(columns), axis=0, weights=columns["seconds"][:, SOUND].astype(float)
    )
    hertz, theirs = scipy.signal.welch(samples, rate_hz, nperseg=6 * rate_hz, noverlap=5 * rate_hz)
    edges_hz = band_edges_hz(rate_hz)
    theirs = scipy.stats.binned_statistic(hertz + 1e-6, theirs, bins=edges_hz).statistic
    errors_db = 10 * np.log10(ours / theirs)
    assert np.abs(errors_db).max() < 0.8
    assert abs(errors_db.mean()) < 0.05
    assert edges_hz[-1] == rate_hz / 2


@pytest.mark.parametrize("rate_hz", [200, 2000, 48000])
@pytest.mark.parametrize("share", [None, 0.49])
def test_a_tone_has_its_power_in_its_own_band(rate_hz, share):
    tone_hz = share * rate_hz if share else 20
    samples = 0.1 * np.sin(2 * np.pi * tone_hz * np.arange(40 * rate_hz) / rate_hz)
    edges_hz = band_edges_hz(rate_hz)
    powers = densities(summarise(samples, rate_hz))[1] * np.diff(edges_hz)
    assert 10 * np.log10(powers.sum() / (0.1**2 / 2)) == pytest.approx(0, abs=0.3)
    band = powers.argmax()
    assert edges_hz[band] <= tone_hz < edges_hz[band + 1]
    assert powers[band - 3] < powers[band] / 1e4
    assert (np.diff(edges_hz)[edges_hz[1:] < 40] == 1).all()


@pytest.mark.parametrize("place", [0, 300, 9_500, 10_000, 10_400, 15_000, 29_999])
def test_a_click_counts_the_same_wherever_it_is(place):
    samples = np.zeros(30_000, np.float32)
    samples[place] = 1
    found = BandAnalyser(2000, 10_000, 3).densities(samples, [0, 10_000, 20_000, 30_000])
    assert 5 * (found @ np.diff(band_edges_hz(2000))).sum() == pytest.approx(1 / 2000, rel=0.01)


def test_how_the_audio_is_cut_into_chunks_changes_nothing():
    samples = white(333)
    assert np.array_equal(summarise(samples, 2000), summarise(samples, 2000, chunk=7_001))
    in_batches = summarise(samples, 2000, chunk=57_001, batch_frames=40_000)
    assert densities(in_batches) == pytest.approx(densities(summarise(samples, 2000)), rel=0.13)


def test_silence_is_left_out_of_the_mean():
    samples = white(40)
    samples[25_000:62_000] = 0
    columns = summarise(samples, 2000)
    assert columns["seconds"][:, SILENT].tolist() == [0, 0, 2.5, 5, 5, 5, 1, 0]
    levels_db = 10 * np.log10(densities(columns)[[0, 2, 6]].mean(axis=1))
    assert levels_db == pytest.approx(white_db(0.01), abs=0.6)


@pytest.fixture
def troubled(tmp_path):
    """100 s each of sound, silence, a gap, a missing file, damaged audio, and sound again."""
    sound = white(100)
    for index, samples in ((0, sound), (1, 0 * sound + 0.1), (3, -sound), (5, sound[::-1])):
        write(name_at(tmp_path, 100 * index), samples)
    damaged = write(name_at(tmp_path, 400, ".flac"), white(100, seed=1))
    content = bytearray(damaged.read_bytes())
    content[len(content) // 4 : -len(content) // 4] = bytes(len(content) // 2)
    damaged.write_bytes(content)
    store = make_store(tmp_path)
    name_at(tmp_path, 300).unlink()
    return store


def test_what_is_not_sound_has_no_level(troubled):
    levels = summarised(troubled).levels(0, 0, 600, 60)
    states = [ColumnState(state).name for state in levels.states[5::10]]
    assert states == ["SOUND", "SILENT", "GAP", "LOST", "LOST", "SOUND"]
    is_sound = levels.states == ColumnState.SOUND
    assert np.isnan(levels.decibels[:, ~is_sound]).all()
    assert is_sound[[40, 49]].all()
    assert mean_db(levels.decibels[:, is_sound]) == pytest.approx(white_db(0.01), abs=1)


def test_what_is_not_sound_does_not_lower_a_long_mean(troubled):
    levels = summarised(troubled).levels(0, 0, 6000, 1)
    assert mean_db(levels.decibels) == pytest.approx(white_db(0.01), abs=0.2)
    assert levels.silent_s == pytest.approx(100, abs=1)
    assert levels.lost_s == pytest.approx(150, abs=8)


@pytest.mark.parametrize("column_s", [1, 7, 50, 400, 3000, 12_000])
def test_no_zoom_leaves_out_a_short_sound(tmp_path, column_s):
    for index in range(12):
        samples = white(500, seed=index, deviation=0.001)
        if index == 7:
            samples[701_000:701_400] += 0.9 * np.sin(2 * np.pi * 0.15 * np.arange(400))
        write(name_at(tmp_path, 500 * index), samples)
    levels = summarised(make_store(tmp_path)).levels(
        0, 0, 12_000 // column_s * column_s, 12_000 // column_s
    )
    energies = (
        np.diff(levels.edges_hz) @ np.nan_to_num(10 ** (levels.decibels / 10)) * levels.sound_s
    )
    assert energies.sum() == pytest.approx(0.2 * 0.9**2 / 2 + 6000 * 0.001**2, rel=0.12)
    assert abs((energies.argmax() + 0.5) * column_s - 3850.6) <= max(5, column_s)


def test_a_site_may_mix_rates_and_channels(tmp_path):
    write(name_at(tmp_path, 0), white(60, 200), 200)
    stereo = np.column_stack([white(60, 8000), white(60, 8000, deviation=0.1)])
    write(name_at(tmp_path, 120), stereo, 8000)
    summary = summarised(make_store(tmp_path), channels=(0, 1))
    first = summary.levels(0, 0, 180, 3)
    is_low = first.edges_hz[1:] <= 100
    assert first.edges_hz[-1] == 4000
    assert mean_db(first.decibels[is_low, 0]) == pytest.approx(white_db(0.01, 200), abs=0.3)
    assert np.isnan(first.decibels[first.edges_hz[:-1] >= 100, 0]).all()
    assert mean_db(first.decibels[:, 2]) == pytest.approx(white_db(0.01, 8000), abs=0.3)
    # Above the slower recording's range, the mean is of the faster one alone.
    both = summary.levels(0, 0, 180, 1)
    assert mean_db(both.decibels[-50:, 0]) == pytest.approx(white_db(0.01, 8000), abs=0.3)
    second = summary.levels(1, 0, 180, 3)
    assert second.states.tolist() == [ColumnState.GAP, ColumnState.GAP, ColumnState.SOUND]
    assert mean_db(second.decibels[:, 2]) == pytest.approx(white_db(0.1, 8000), abs=0.3)
