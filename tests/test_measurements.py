"""Each measurement against a signal whose value is known from how it was made."""

import math
from datetime import timedelta

import numpy as np
import pytest
from pytest import approx

import whaleview
from tests.seasons import START
from tests.support import read_csv, write
from whaleview.dsp.measurements import measure
from whaleview.inspection.measuring import measure_clips
from whaleview.store.schema import EventKind

# The rate, the call's length, and the frequencies between which it sweeps.
CALLS = {
    "fin": (200, 1.0, 26, 16),
    "up-call": (2000, 1.0, 100, 200),
    "up-call at 48 kHz": (48000, 1.0, 100, 200),
    "finch": (16000, 0.05, 2000, 5000),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def sweep(rate_hz, length_s, from_hz, to_hz):
    """A straight sweep of power 1."""
    times_s = np.arange(round(length_s * rate_hz)) / rate_hz
    cycles = from_hz * times_s + (to_hz - from_hz) * times_s**2 / (2 * length_s)
    return math.sqrt(2) * np.sin(2 * np.pi * cycles)


def band_around(call):
    low_hz, high_hz = sorted(call[2:])
    return low_hz - 0.3 * (high_hz - low_hz), high_hz + 0.3 * (high_hz - low_hz)


def scene(call, snr_db=60, starts=(6,), seed=0):
    """White noise with the call at these multiples of its length, `snr_db` over it in band."""
    rate_hz, length_s = call[:2]
    low_hz, high_hz = band_around(call)
    sound = sweep(*call) * 10 ** (snr_db / 20) * math.sqrt((high_hz - low_hz) / (rate_hz / 2))
    samples = np.random.default_rng(seed).normal(size=13 * len(sound))
    for start in starts:
        first = round(start * length_s * rate_hz)
        samples[first : first + len(sound)] += sound
    return (samples * 1e-3).astype(np.float32)


def measured(call, samples, start=6, end=7):
    return measure(samples, call[0], start * call[1], end * call[1], *band_around(call))


@each_call
def test_an_even_sweep_has_its_energy_spread_evenly(call):
    _, length_s, from_hz, to_hz = call
    width_hz = abs(to_hz - from_hz)
    found = measured(call, scene(call), 5.8, 7.3)
    assert found.duration_s == approx(1.5 * length_s)
    assert (found.low_hz, found.high_hz) == band_around(call)
    assert found.centre_hz == approx((from_hz + to_hz) / 2, abs=0.02 * width_hz)
    assert found.bandwidth_90_hz == approx(0.9 * width_hz, abs=max(1, 0.05 * width_hz))
    assert found.duration_90_s == approx(0.9 * length_s, rel=0.04)


@each_call
@pytest.mark.parametrize("snr_db", [10, 40])
def test_the_slope_is_the_sweeps_own_in_a_loose_box(call, snr_db):
    _, length_s, from_hz, to_hz = call
    found = measured(call, scene(call, snr_db), 5.7, 7.4)
    assert found.slope_hz_per_s == approx((to_hz - from_hz) / length_s, rel=0.1)


@each_call
def test_noise_has_no_slope(call):
    assert math.isnan(measured(call, scene(call, starts=[])).slope_hz_per_s)


@each_call
def test_the_peak_is_the_strongest_moment_and_not_the_most_energy(call):
    rate_hz, length_s, from_hz, to_hz = call
    samples = sweep(rate_hz, 3 * length_s, from_hz, from_hz)
    loud = 1.2 * sweep(rate_hz, 0.7 * length_s, to_hz, to_hz)
    samples[len(samples) // 2 :][: len(loud)] += loud
    found = measured(call, samples, 0.5, 2.5)
    assert found.peak_hz == approx(to_hz, abs=0.03 * abs(to_hz - from_hz))
    assert abs(found.centre_hz - from_hz) < abs(found.centre_hz - to_hz)


@each_call
@pytest.mark.parametrize(("snr_db", "starts"), [(3, [6]), (20, [6]), (15, [0, 2, 4, 6, 8, 10, 12])])
def test_the_snr_is_that_of_the_band_even_among_other_calls(call, snr_db, starts):
    found = [measured(call, scene(call, snr_db, starts, seed)).snr_db for seed in range(7)]
    assert np.median(found) == approx(snr_db, abs=0.7 if len(starts) == 1 else 1.5)


def test_sound_outside_the_box_and_an_offset_change_nothing():
    call = CALLS["up-call"]
    samples = scene(call, 10)
    disturbed = samples + 0.2 + 0.05 * sweep(2000, 13, 600, 600) + 0.01 * sweep(2000, 13, 20, 20)
    clean, found = measured(call, samples), measured(call, disturbed)
    assert found.snr_db == approx(clean.snr_db, abs=0.1)
    assert found.centre_hz == approx(clean.centre_hz, abs=0.5)


def test_a_dropout_beside_the_box_is_not_taken_for_the_noise():
    call = CALLS["up-call"]
    samples = scene(call, 10)
    samples[: 5 * 2000] = 0
    assert measured(call, samples).snr_db == approx(10, abs=1)


@pytest.mark.parametrize(
    "box",
    [
        (12.5, 13.5, 50, 250),
        (6, 6, 50, 250),
        (6, 6.001, 50, 250),
        (6, 7, 1200, 1500),
        (6, 7, 100, 100),
        (0, 1, 50, 250),
        (2, 3, 50, 250),
    ],
    ids=["past the end", "no length", "too short", "above", "no width", "silent", "not numbers"],
)
def test_what_cannot_be_measured_is_empty(box):
    samples = scene(CALLS["up-call"])
    samples[:2000] = 0.25
    samples[5000] = np.nan
    found = measure(samples, 2000, *box)
    assert found.duration_s == approx(box[1] - box[0])
    assert np.isnan([found.peak_hz, found.centre_hz, found.duration_90_s, found.snr_db]).all()


def test_a_box_with_no_audio_around_it_has_no_snr():
    found = measure(sweep(2000, 1, 100, 200), 2000, 0, 1, 50, 250)
    assert math.isnan(found.snr_db)
    assert found.centre_hz == approx(150, abs=2)


@pytest.fixture
def boxes(tmp_path):
    """Two files that join, with a call across their edge on the second channel only."""
    call = CALLS["up-call"]
    loud = np.concatenate([scene(call, 20, [], 1)] * 9 + [scene(call, 20, [2.5, 8])] * 10)
    both = np.stack([np.random.default_rng(2).normal(0, 1e-3, len(loud)), loud], axis=1)
    for start_s in (0, 120):
        name = f"A_{START + timedelta(seconds=start_s):%Y%m%dT%H%M%S}Z.wav"
        write(tmp_path / "audio" / name, both[start_s * 2000 :][:240000], subtype="FLOAT")
    (tmp_path / "boxes.csv").write_text(
        "filename,start,end,freq_min,freq_max,label\n"
        "A_20200301T000000Z.wav,119.5,120.5,70,230,1\n"
        "A_20200301T000200Z.wav,4,8,,,1\n"
    )
    with whaleview.Store.create(tmp_path / "boxes.h5") as store:
        whaleview.import_files(store, [tmp_path / "audio"], [tmp_path / "boxes.csv"])
        yield store


def test_a_box_is_measured_across_files_on_its_clearest_channel(boxes, cli, tmp_path):
    boxes.close()
    cli("export", boxes.path, "--format", "measurements", "--out", tmp_path / "out.csv")
    edge, bandless = read_csv(tmp_path / "out.csv")
    assert (edge["channel"], edge["band_from"], edge["duration_s"]) == ("2", "box", "1.0")
    assert edge["datetime"].startswith("2020-03-01T00:01:59.5")
    assert float(edge["snr_db"]) == approx(20, abs=1)
    assert float(edge["centre_hz"]) == approx(150, abs=3)
    assert bandless["band_from"] == "class"
    assert float(bandless["high_hz"]) == boxes.classes.high_hz[0]


def test_missing_audio_leaves_only_what_the_box_says(boxes, tmp_path):
    (tmp_path / "audio" / "A_20200301T000200Z.wav").unlink()
    report = whaleview.export(boxes, "measurements", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert [(row["duration_s"], row["peak_hz"], row["snr_db"]) for row in rows] == [
        ("1.0", "", ""),
        ("4.0", "", ""),
    ]
    assert "was not measured" in report.skipped[-1]


def test_a_reviewers_bounds_come_before_the_tables(boxes):
    boxes.record(EventKind.BOUNDS, [1], call_start=5.0, call_end=6.0)
    found = measure_clips(boxes, np.array([1]))
    assert found["duration_s"] == approx([1])
    assert found["duration_90_s"] == approx([0.9], abs=0.05)
    assert measure_clips(boxes, np.array([], int))["snr_db"].shape == (0,)
