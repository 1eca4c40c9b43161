"""Looking inside `call-hmm`: its Gaussians as spectra, and its path along a call."""

from dataclasses import replace

import numpy as np
import pytest

import whaleview
from tests.downsweeps import CLASS, FIRST_HZ, LAST_HZ, store_of
from tests.other_calls import write_table
from tests.support import read_csv, with_calls, write
from whaleview.base.progress import silent
from whaleview.inspection.call_states import mean_patches, state_distances
from whaleview.inspection.densities import model_pages
from whaleview.models.call.densities import unit_mixtures
from whaleview.review.render import DisplaySettings
from whaleview.review.tiles import render_tiles


def contour_hz(states):
    """The downsweep's pitch in the middle of each of its parts."""
    return FIRST_HZ + (LAST_HZ - FIRST_HZ) * (np.arange(states) + 0.5) / states


def test_each_state_expects_the_pitch_of_its_part_of_the_call(downsweeps):
    model = downsweeps.model
    transitions, spectra, distances = model_pages(model)["The model itself"]
    assert spectra.x_names == distances.x_names == transitions.x_names
    values = spectra.picture.values
    peaks_hz = model.scorer.front_end.bank.centres_hz[values[:, 2:-2].argmax(axis=0)]
    assert peaks_hz == pytest.approx(contour_hz(len(peaks_hz)), abs=25)
    assert not values[:, [0, -1]].any()


def test_each_gaussians_patch_falls_with_time_and_projects_to_its_mean(downsweeps):
    scorer = downsweeps.model.scorer
    densities = scorer.densities
    patches = mean_patches(scorer, densities.call)
    peaks = patches[len(patches) // 2].argmax(axis=-1)
    assert np.all(peaks[:, 0] > peaks[:, -1])
    features = patches.reshape(*patches.shape[:2], -1) @ densities.projection
    usual = np.average(densities.background.means[0], 0, densities.background.weights[0])
    assert features + usual == pytest.approx(densities.call.means, abs=1e-3)


def test_the_distance_between_two_unit_gaussians_is_half_its_square(downsweeps):
    scorer = downsweeps.model.scorer
    means = np.zeros((4, 1, scorer.densities.call.dimensions))
    means[:, 0, 0] = 0, 1, 2, 4
    densities = replace(
        scorer.densities,
        call=unit_mixtures(np.ones((4, 1)), means),
        background=unit_mixtures(np.ones((1, 1)), means[:1]),
    )
    distances = state_distances(replace(scorer, densities=densities))
    assert distances == pytest.approx([0, 0.5, 2, 8], rel=0.1, abs=0.1)


def test_the_path_takes_the_calls_parts_in_order_and_at_their_pitch(downsweeps, tmp_path):
    model, unseen = downsweeps.model, downsweeps.unseen
    whaleview.export_frames(store_of(unseen.folder, unseen.rows), 0, model, tmp_path / "f.csv")
    rows = read_csv(tmp_path / "f.csv")
    states = np.array([int(row["positive_state"]) for row in rows])
    last = model.scorer.chain.states
    assert np.all(np.diff(states) >= 0) and set(states) >= set(range(3, last - 1))
    in_call = [row for row, state in zip(rows, states, strict=True) if 2 < state < last - 1]
    times_s = [float(row["time"]) for row in in_call]
    assert [times_s[0], times_s[-1]] == pytest.approx(unseen.spans_s[0], abs=0.12)
    tracked = [row for row in in_call if row["pitch_hz"]]
    parts = [int(row["positive_state"]) - 3 for row in tracked]
    assert len(tracked) > len(in_call) / 2
    pitches_hz = [float(row["pitch_hz"]) for row in tracked]
    assert pitches_hz == pytest.approx(contour_hz(last - 4)[parts], abs=30)
    for row in rows:
        posteriors = [float(row[f"positive_posterior_{state + 1}"]) for state in range(last)]
        assert sum(posteriors) == pytest.approx(1, abs=1e-3)


def test_all_paths_end_with_clips_that_are_shorter_than_the_window(store):
    model = whaleview.load_model("upcall-gmm-hmm")
    paths = whaleview.trace_paths(store, model=model)
    assert model.card.window_s > 2.2
    assert paths.raster().picture.extent[1] == pytest.approx(2, abs=model.scorer.front_end.hop_s)
    has_call = paths.states.any(axis=1)
    assert np.mean(has_call == paths.labels) > 0.85
    assert np.all(np.diff(paths.states) >= 0)
    # From the call's second part to its last but one, the loudest band rises.
    peaks = paths.spectra_db[3:-3].argmax(axis=1)
    assert np.corrcoef(peaks, np.arange(len(peaks)))[0, 1] > 0.8


def test_the_grid_and_the_averages_end_with_clips_that_are_shorter_than_the_window(store):
    model = whaleview.load_model("upcall-gmm-hmm")
    hop_s = model.scorer.front_end.hop_s
    for tile in render_tiles(store, range(4), model, DisplaySettings(400), silent).values():
        assert tile.picture.duration_s == pytest.approx(2, abs=0.02)
        assert len(tile.path.states) * hop_s == pytest.approx(2, abs=hop_s)
    for chart in whaleview.survey(store, model).charts():
        assert 1.8 < chart.picture.extent[1] <= 2


def test_a_call_that_is_found_in_a_short_clips_repeat_is_shown_in_the_clip(model, tmp_path):
    for seed in range(6):
        write(tmp_path / f"{seed}.wav", with_calls([0.1], 1.2, seed=seed)[300:2200])
    paths = whaleview.trace_paths(whaleview.read_source(tmp_path), model=model, threshold=0)
    assert paths.raster().picture.extent[1] <= 0.95
    is_call = ~np.isin(paths.states, paths.example_frames.lanes[0].background)
    assert np.all(is_call.mean(axis=1) > 0.5)


def test_describe_and_plot(downsweeps, cli, tmp_path):
    model, unseen = downsweeps.model, downsweeps.unseen
    text = cli("describe", downsweeps.model_file).out
    for part in ("130 to 330 Hz", f"{model.rate_hz:,} Hz", "distance to its background"):
        assert part in text
    table = write_table(tmp_path / "boxes.csv", unseen.rows[:3])
    source = (unseen.folder, "--labels", table, "--class", CLASS)
    cli("plot", "states", *source, "--model", downsweeps.model_file, "--out", tmp_path / "s.svg")
    figure = (tmp_path / "s.svg").read_text()
    assert "Means of state 3: call begins" in figure and "Means of the background" in figure
