"""The frequencies that commands and Python report for a call."""

import h5py
import numpy as np
import pytest

import whaleview
from tests.support import noise, read_csv, write
from tests.test_pitch import glide
from whaleview.inspection.state_colours import state_palette


def steep_call(seconds=2, start_s=0.5):
    return noise(seconds) + 0.03 * glide(2000, seconds, start_s, start_s + 1, 110, 390)


def test_python_and_score_give_the_ends_of_a_steep_call(model, cli, tmp_path):
    call = model.explain(steep_call(), 2000).candidate
    assert (call.start_hz, call.end_hz) == pytest.approx((110, 390), rel=0.1)
    cli("score", write(tmp_path / "a.wav", steep_call()), "--out", tmp_path / "out.csv")
    (row,) = read_csv(tmp_path / "out.csv")
    assert float(row["call_end_hz"]) == pytest.approx(390, rel=0.1)


def test_noise_has_no_frequencies(model):
    explanation = model.explain(noise(), 2000).at_threshold(0)
    assert explanation.pitch is None
    assert np.isnan([explanation.candidate.start_hz, explanation.candidate.end_hz]).all()


def test_a_scan_gives_the_band_of_the_track(cli, tmp_path):
    path = write(tmp_path / "sea" / "a.wav", steep_call(60, 30))
    cli("scan", path, "--out", tmp_path / "out.csv")
    (row,) = read_csv(tmp_path / "out.csv")
    assert (float(row["freq_min"]), float(row["freq_max"])) == pytest.approx((110, 390), rel=0.1)


def test_frames_has_the_pitch_in_the_call_and_nothing_outside_it(cli, tmp_path):
    write(tmp_path / "clips" / "a.wav", steep_call())
    write(tmp_path / "clips" / "b.wav", noise(seed=1))
    for name in ("f.csv", "f.h5"):
        cli("frames", tmp_path / "clips", "--out", tmp_path / name)
    rows = read_csv(tmp_path / "f.csv")
    tracked = [row for row in rows if row["pitch_hz"] != ""]
    assert {row["clip_name"] for row in tracked} == {"a.wav"}
    assert {row["positive_state"] for row in tracked} <= set("23456")
    times_s = np.array([float(row["time"]) for row in tracked])
    assert (times_s[0], times_s[-1]) == pytest.approx((0.5, 1.5), abs=0.2)
    hertz = [float(row["pitch_hz"]) for row in tracked]
    expected_hz = np.interp(times_s, [0.5, 1.5], [110, 390])
    assert hertz[1:-1] == pytest.approx(expected_hz[1:-1], rel=0.05, abs=10)
    call = whaleview.load_model().explain(tmp_path / "clips" / "a.wav").candidate
    assert (hertz[0], hertz[-1]) == pytest.approx((call.start_hz, call.end_hz), abs=0.01)
    with h5py.File(tmp_path / "f.h5") as file:
        stored = file["pitch_hz"][:].ravel()
    np.testing.assert_array_equal(stored, [float(row["pitch_hz"] or "nan") for row in rows])


def test_frames_tracks_a_tables_box_in_its_own_band(tmp_path):
    path = write(tmp_path / "a.wav", noise(60) + 0.1 * glide(2000, 60, 30, 31, 23, 18))
    table = tmp_path / "t.csv"
    table.write_text("file,start,end,low_hz,high_hz\na.wav,29.9,31.1,15,26\n")
    whaleview.export_frames(whaleview.read_source([path], [table]), out=tmp_path / "f.csv")
    hertz = [float(row["pitch_hz"]) for row in read_csv(tmp_path / "f.csv") if row["pitch_hz"]]
    assert (hertz[0], hertz[-1]) == pytest.approx((23, 18), rel=0.1)


def test_the_kernels_components_are_red_for_a_call_and_blue_against():
    model = whaleview.load_model("psk-svm")
    lane = model.explain(steep_call(), 2000).frames.lanes[0]
    red, _, blue = state_palette(lane).astype(int).T
    assert (np.sign(red - blue) * np.sign(model.scorer.svm[: len(red)]) >= 0).all()
    assert (red - blue).max() > 100 and (red - blue).min() < -100
