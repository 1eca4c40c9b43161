"""A site's timeline, and the spectrogram of any page of it."""

import tracemalloc
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from scipy.signal import welch

import whaleview
from tests.support import noise, with_calls, write
from whaleview import Store, WhaleviewError
from whaleview.base.files import settings_folder
from whaleview.base.progress import silent
from whaleview.gui.widgets.time_ticks import time_ticks
from whaleview.inspection.path_along import path_along, pitch_of_span, score_span
from whaleview.inspection.site_audio import SiteAudio
from whaleview.review.browser_settings import BrowserSettings, saved_settings
from whaleview.review.pages import Page, picture_from_audio, row_edges_hz
from whaleview.review.site_timelines import SiteTimelines
from whaleview.review.typed_times import typed_time_s
from whaleview.store.deployment_editing import set_details
from whaleview.store.site_timeline import UNDATED, SiteTimeline

START = datetime(2021, 3, 13, 12)
ABSOLUTE = BrowserSettings(removes_noise=False)


def site(folder, *files, rate_hz=2000, zone=None):
    """Return the audio of files given as (seconds after `START`, samples)."""
    for start_s, samples in files:
        name = f"A_{START + timedelta(seconds=start_s):%Y%m%dT%H%M%S}Z.wav"
        write(folder / name, samples, rate_hz, subtype="FLOAT")
    store = Store.in_memory(folder=folder)
    whaleview.import_files(store, folder, report=whaleview.Report())
    if zone:
        with store.changing() as contents:
            set_details(contents, "A", {"day_zone": zone})
    return SiteAudio.of(store, SiteTimeline.of(store, "A"))


def picture_of(audio, start_s, span_s, settings=ABSOLUTE, width_px=1000, channels=(0,)):
    return picture_from_audio(Page(audio, start_s, span_s, channels, settings, width_px), silent)


def loudest(picture, channel=0):
    """The time and the frequency of the loudest point."""
    decibels = picture.decibels[channel]
    row, column = np.unravel_index(np.nanargmax(decibels), decibels.shape)
    column_s = (picture.end_s - picture.start_s) / decibels.shape[1]
    edges_hz = row_edges_hz(picture.page.settings)
    return picture.start_s + (column + 0.5) * column_s, edges_hz[row : row + 2].mean()


def pulse(seconds, at_s, hertz, length_s, rate_hz=2000):
    times_s = np.arange(int(seconds * rate_hz)) / rate_hz
    quiet = np.random.default_rng(0).normal(0, 1e-3, len(times_s))
    envelope = np.exp(-np.square((times_s - at_s) / (length_s / 2)))
    return (quiet + 0.3 * envelope * np.sin(2 * np.pi * hertz * times_s)).astype(np.float32)


def test_files_join_gaps_keep_their_length_and_overlaps_hide_nothing(tmp_path):
    files = [(0, noise(129.5)), (130, noise(130, 1)), (1000, noise(130, 2)), (1100, noise(130, 3))]
    timeline = site(tmp_path, *files).timeline
    assert timeline.starts_s.tolist() == [0, 129.5, 999.5, 1130.5]
    assert [timeline.time_text(one) for one in (*timeline.starts_s, 500)] == [
        f"2021-03-13 12:{time}" for time in ("00:00", "02:10", "16:40", "18:20", "08:21")
    ]
    assert timeline.place(500) is None and timeline.place(130)[1] == 0.5
    assert timeline.time_at(timeline.clock_s(timeline.starts_s + 5)) == pytest.approx(
        timeline.starts_s + 5
    )
    starts_s = [timeline.start_around(one, 15, 30) for one in (100, 255, 300, 900, 1129)]
    assert starts_s == [85, 229.5, 229.5, 999.5, 1114]
    assert np.isnan(timeline.start_of(np.array([-1, 99]))).all()


def test_both_files_of_an_overlap_have_their_ticks(tmp_path):
    timeline = site(tmp_path, (0, noise(130)), (100, noise(130, 1))).timeline
    assert timeline.overlaps_s(0, 261) == [(100, 130, 31), (131, 161, -31)]
    ticks = time_ticks(timeline, 105, 145, 400)
    assert ticks == [(110, "12:01:50"), (120, "12:02:00"), (130, "12:02:10"), (141, "12:01:50")]


def test_a_timeline_is_kept_until_the_recordings_or_their_zone_change(tmp_path):
    store = Store.in_memory(folder=tmp_path)

    def add_recording(hour):
        path = write(tmp_path / f"A_20210313T{hour}0000Z.wav", noise(130, hour))
        whaleview.import_files(store, path, report=whaleview.Report())

    add_recording(12)
    timelines = SiteTimelines(store)
    first = timelines.of("A")
    assert timelines.of("A") is first
    add_recording(11)
    assert timelines.of("A").starts_s.tolist() == [0, 3600]
    with store.changing() as contents:
        set_details(contents, "A", {"day_zone": "America/New_York"})
    assert str(timelines.of("A").zone) == "America/New_York"


def test_files_with_no_date_follow_one_another(tmp_path):
    for seed, name in enumerate(("b.wav", "a.wav")):
        write(tmp_path / name, noise(130, seed))
    store = Store.in_memory(folder=tmp_path)
    whaleview.import_files(store, tmp_path, report=whaleview.Report())
    timeline = SiteTimeline.of(store, UNDATED)
    assert store.recordings.path.tolist(timeline.rows) == ["a.wav", "b.wav"]
    assert timeline.time_text(timeline.starts_s[1] + 75) == "0:01:15"
    assert typed_time_s("1:15", timeline, 140.0) == timeline.starts_s[1] + 75


@pytest.mark.parametrize("span_s", [30, 250])
def test_a_page_across_a_files_edge_is_that_of_the_uncut_recording(tmp_path, span_s):
    sea = with_calls([129.5], 260)
    cut = site(tmp_path / "cut", (0, sea[:260_000]), (130, sea[260_000:]))
    whole = site(tmp_path / "whole", (0, sea))
    across, uncut = (picture_of(one, 130 - span_s / 2, span_s) for one in (cut, whole))
    assert not across.blanks and np.isfinite(across.decibels[0]).all()
    np.testing.assert_allclose(across.decibels[0], uncut.decibels[0], atol=0.01)


@pytest.mark.parametrize("rate_hz", [2000, 48_000])
def test_levels_are_the_power_density_that_welch_gives(tmp_path, rate_hz):
    samples = np.random.default_rng(0).normal(0, 0.02, 125 * rate_hz).astype(np.float32)
    picture = picture_of(site(tmp_path, (0, samples), rate_hz=rate_hz), 0, 120, width_px=10)
    expected_db = 10 * np.log10(welch(samples, rate_hz)[1][5:-5].mean())
    assert picture.decibels[0][5:].mean() == pytest.approx(expected_db, abs=0.1)


@pytest.mark.parametrize(
    ("settings", "hertz", "length_s"),
    [
        (BrowserSettings(), 163, 0.3),
        (BrowserSettings(is_log=True, low_hz=20), 163, 0.3),
        (BrowserSettings(overlap=0), 163, 0.3),
        (replace(BrowserSettings.for_band(15, 30), high_hz=30), 21, 1.0),
    ],
)
@pytest.mark.parametrize("span_s", [1, 30])
def test_a_sound_is_drawn_at_its_time_and_frequency(tmp_path, settings, hertz, length_s, span_s):
    audio = site(tmp_path, (0, pulse(130, 70.4, hertz, length_s)))
    picture = picture_of(audio, 70, span_s, settings)
    time_s, found_hz = loudest(picture)
    assert time_s == pytest.approx(70.4, abs=0.07) and found_hz == pytest.approx(hertz, rel=0.02)
    # Even on a page that it fills, a call is not taken for steady noise.
    assert np.nanmax(picture.decibels[0]) > 40


def test_a_long_page_leaves_out_no_moment(tmp_path):
    """A click of 1 ms shows in its own column wherever it falls, with 2 s in each."""
    samples = np.random.default_rng(0).normal(0, 1e-4, 1_200_000).astype(np.float32)
    clicks_s = np.arange(60) * 10 + 0.5 + np.linspace(0, 1, 60)
    samples[(clicks_s * 2000).astype(int)] = 0.9
    levels_db = picture_of(site(tmp_path, (0, samples)), 0, 600, width_px=300).decibels[0].mean(0)
    assert np.flatnonzero(levels_db > np.median(levels_db) + 20).tolist() == list(range(0, 300, 5))


def test_what_cannot_be_drawn_is_named_and_never_looks_quiet(tmp_path):
    dead = noise(130, 2)
    dead[100_000:200_000] = 0
    audio = site(tmp_path, (0, noise(130)), (130, noise(130, 1)), (400, dead))
    (tmp_path / "A_20210313T120210Z.wav").unlink()
    picture = picture_of(audio, 0, 530, BrowserSettings(high_hz=2000), 530, channels=(0, 1))
    assert [
        (one.channel, round(one.start_s), round(one.end_s), one.why) for one in picture.blanks
    ] == [
        (0, 130, 260, "A_20210313T120210Z.wav is missing"),
        (0, pytest.approx(450, abs=1), 500, "Digital silence"),
        (1, 0, 130, "No channel 2"),
        (1, 130, 260, "A_20210313T120210Z.wav is missing"),
        (1, 400, 530, "No channel 2"),
    ]
    is_known = np.isfinite(picture.decibels[0])
    assert is_known[10].tolist() == [True] * 130 + [False] * 270 + [True] * 130
    assert is_known[:, 0].mean() == pytest.approx(0.5, abs=0.01)  # up to 1,000 Hz


def test_the_path_lies_on_the_calls_that_a_scan_finds(tmp_path, model):
    sea = with_calls([100, 129.6, 141], 260)
    audio = site(tmp_path, (0, sea[:260_000]), (130, sea[260_000:]))
    path = path_along(audio, 0, 120, 150, model, silent)
    scanned = [
        one
        for one in whaleview.scan(tmp_path).detections
        if one.start_s != pytest.approx(100, abs=1)
    ]
    found = [one for one in path.candidates if one.probability >= model.card.scan_threshold]
    assert [one.probability for one in found] == pytest.approx(
        [one.probability for one in scanned], abs=1e-5
    )
    in_call_s = path.times_s[~np.isin(path.states, path.lane.background) & ~path.is_faint]
    assert set(np.floor(in_call_s - 0.3)) == {129, 130, 140, 141}
    assert np.diff(path.times_s).max() < 2 * path.hop_s
    assert score_span(audio, 0, 129.6, 130.6, model).probability > 0.9
    assert score_span(audio, 0, 135, 136, model).probability < 0.2
    track = pitch_of_span(audio, 0, 129.4, 130.8, (50, 300))
    assert path.has_track_like(track) and not path.has_track_like(
        replace(track, hertz=2 * track.hertz)
    )
    assert track.ends_hz == pytest.approx((95, 190), rel=0.1)
    assert track.times_s[[0, -1]] == pytest.approx([129.6, 130.6], abs=0.15)


@pytest.fixture
def over_a_change_of_clocks(tmp_path):
    """The clocks of New York went forward at 07:00 UTC on the 14th."""
    files = [(hours * 3600, noise(125, hours)) for hours in (0, 19, 24 * 400)]
    return site(tmp_path, *files, zone="America/New_York").timeline


def test_ticks_are_round_times_of_the_sites_clock(over_a_change_of_clocks):
    timeline = over_a_change_of_clocks

    def ticks(start_s, end_s):
        return {text: time_s for time_s, text in time_ticks(timeline, start_s, end_s, 1200)}

    assert ticks(0, 1)["07:00:00.3"] == pytest.approx(0.3)
    hours = ticks(12 * 3600, 24 * 3600)
    assert hours["14 Mar"] == 17 * 3600 and hours["03:00"] - hours["01:00"] == 3600
    assert ticks(0, timeline.duration_s)["Jul 2021"] == (109 * 24 + 16) * 3600
    for span_s in np.geomspace(1, timeline.duration_s, 40):
        assert 3 <= len(time_ticks(timeline, 0, span_s, 1200)) <= 19


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("2021-03-14 03:00", 19),
        ("2021-03-14T07:00:00Z", 19),
        ("20210314_030000", 19),
        ("3/14/2021 3:00 am", 19),
        ("14 March 2021", 17),
        (" 9:30 ", 2.5),
        ("14 Mar 3:00", 19),
        ("March 14", 17),
    ],
)
def test_a_typed_time_is_in_the_sites_zone(over_a_change_of_clocks, text, hours):
    assert typed_time_s(text, over_a_change_of_clocks, 0.0) == hours * 3600


@pytest.mark.parametrize(
    ("text", "cause"),
    [("4/5/2021 10:00", "either of two days"), ("2019-01-01", "was recorded from"), ("x", "not a")],
)
def test_a_typed_time_that_cannot_be_used_says_why(over_a_change_of_clocks, text, cause):
    with pytest.raises(WhaleviewError, match=cause):
        typed_time_s(text, over_a_change_of_clocks, 0.0)


def test_a_window_that_is_too_long_for_the_rate_leaves_out_no_moment(tmp_path):
    files = [(0, pulse(130, 40, 1000, 0.2, 24_000))]
    audio = site(tmp_path, *files, rate_hz=24_000)
    settings = replace(ABSOLUTE, high_hz=12_000.0, frame_s=16.0)
    page = Page(audio, 0.0, 128.0, (0,), settings, 8).as_one_row
    assert loudest(picture_from_audio(page, silent)) == pytest.approx((40, 1000), abs=20)


def test_a_tiny_window_on_a_long_page_needs_little_memory(tmp_path):
    audio = site(tmp_path, (0, noise(600)))
    tracemalloc.start()
    picture_of(audio, 0.0, 600.0, replace(ABSOLUTE, high_hz=30.0, frame_s=0.0005))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 60e6


@pytest.mark.parametrize(
    "text", [b"", b"[1]", b'{"\xff": {}}', b'{"a": {"row_s": 1e300}}', b'{"a": {"row_count": 0}}']
)
def test_damaged_settings_give_the_usual_ones(text):
    settings_folder().mkdir(parents=True, exist_ok=True)
    (settings_folder() / "spectrograms.json").write_bytes(text)
    assert saved_settings() == {}


@pytest.mark.parametrize("band_hz", [(3.2, 3.3), (0, 0.1), (4.5, 4.6), (100, 1e7), (2e6, 3e6)])
def test_any_boxs_band_has_settings(band_hz):
    settings = BrowserSettings.for_band(*band_hz)
    assert settings.low_hz <= band_hz[0] and settings.high_hz >= min(band_hz[1], 192_000)


def test_no_path_is_drawn_on_a_file_whose_rate_is_too_low(tmp_path, model):
    write(tmp_path / f"A_{START + timedelta(seconds=130):%Y%m%dT%H%M%S}Z.wav", noise(26), 400)
    audio = site(tmp_path, (0, with_calls([125], 130)))
    path = path_along(audio, 0, 120, 150, model, silent)
    assert 129 < path.times_s.max() < 130.1
