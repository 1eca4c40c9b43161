"""A scan's shortcuts give what the full computation does."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from tests.support import ROOT, noise, with_calls, with_song
from whaleview import WhaleviewError, load_model
from whaleview.dsp.spectra import running_median, running_quantile
from whaleview.models.scanning import find_candidates, scan_probability
from whaleview.models.scorer import TrainingSet
from whaleview.models.upcall.runtime import Runtime
from whaleview.models.upcall.strips import hidden_along, hidden_at, images_along, widened

CALLS_S = [0, 9.3, 11.2, 32.5, 65.1, 118.9]


def no_progress(stage, fraction):
    pass


def detections(model, samples, threshold=0.05):
    found = find_candidates(model, samples)
    probabilities = scan_probability(model.card, found.cues)
    return np.column_stack([found.bounds_s, probabilities])[probabilities >= threshold]


def synthetic_clips(count):
    labels = np.arange(count) % 2
    clips = [with_calls([0.5] * label, seed=seed) for seed, label in enumerate(labels)]
    return TrainingSet(np.stack(clips), labels, np.full((count, 2), np.nan))


@pytest.mark.parametrize("length", [40, 192, 193, 700, 3333])
def test_the_running_median_is_that_of_each_window(length):
    spectra = np.random.default_rng(length).exponential(size=(2, length, 5)).astype(np.float32)
    medians = running_median(spectra, 192, 32)
    frames = min(192, length)
    for centre in range(0, length, 32):
        first = np.clip(centre - frames // 2, 0, length - frames)
        expected = np.sort(spectra[:, first : first + frames], axis=1)[:, frames // 2]
        np.testing.assert_array_equal(medians[:, centre], expected)
    np.testing.assert_array_equal(medians, running_quantile(spectra, 0.5, 192, 32))


def test_marks_are_widened_by_the_reach():
    is_marked = np.random.default_rng(0).random(300) < 0.03
    is_marked[[0, -1]] = True
    expected = [is_marked[max(0, index - 4) : index + 5].any() for index in range(300)]
    assert widened(is_marked, 4).tolist() == expected


@pytest.mark.parametrize("seconds", [70, 70.032])
def test_the_network_gives_the_same_at_chosen_steps(model, seconds):
    images = images_along(model.scorer.front_end, with_calls([5, 30], seconds))
    runtime = Runtime(model.scorer.network)
    whole = hidden_along(runtime, images)
    is_wanted = np.random.default_rng(0).random(len(whole)) < 0.01
    is_wanted[[0, -1]] = True
    np.testing.assert_allclose(hidden_at(runtime, images, is_wanted), whole[is_wanted], atol=1e-4)


@pytest.mark.parametrize("snr_db", [0, 8])
def test_the_first_pass_changes_no_detection(model, snr_db):
    samples = with_calls(CALLS_S, 120, snr_db=snr_db)
    expected = detections(replace(model, scorer=replace(model.scorer, first_pass=None)), samples)
    found = detections(model, samples)
    assert len(expected) >= 4
    np.testing.assert_allclose(found[:, :2], expected[:, :2], atol=0.01)
    np.testing.assert_allclose(found[:, 2], expected[:, 2], atol=0.03)


def test_it_rules_out_most_of_plain_noise(model):
    images = images_along(model.scorer.front_end, noise(300))
    assert model.scorer.first_pass.marked_steps(images).mean() < 0.2


@pytest.mark.parametrize("threshold", [0.05, 0.25, 0.9])
def test_only_candidates_under_the_threshold_are_left_out(model, threshold):
    samples = with_song(with_calls(CALLS_S, 120, snr_db=3))
    every = find_candidates(model, samples)
    kept = find_candidates(model, samples, threshold)
    passing = [
        one.cues[scan_probability(model.card, one.cues) >= threshold] for one in (every, kept)
    ]
    assert len(every.cues)
    np.testing.assert_allclose(*passing, atol=1e-6)


def test_an_adapted_model_has_no_first_pass(model):
    adapted = model.scorer.adapted(synthetic_clips(8), model.card.logit, no_progress)
    assert model.scorer.first_pass and adapted.first_pass is None


@pytest.mark.parametrize("name", ["output_layer", "onnx"])
def test_a_first_pass_that_does_not_fit_is_refused(name, tmp_path):
    path = shutil.copy(ROOT / "sample_models" / "upcall-hmm.h5", tmp_path / "model.h5")
    with h5py.File(path, "r+") as file:
        part = file["scorer/first_pass"]
        half = part[name][: len(part[name]) // 2]
        del part[name]
        part[name] = half
    with pytest.raises(WhaleviewError, match="network"):
        load_model(path)


def test_a_distilled_first_pass_marks_calls_and_not_noise(model, monkeypatch):
    pytest.importorskip("torch").set_num_threads(1)
    from whaleview.models.upcall import distillation

    monkeypatch.setattr(distillation, "THRESHOLD_BATCHES", 12)
    monkeypatch.setattr(distillation, "PASSED_SHARE", 0.8)  # so short a training misses faint calls
    scorer = model.scorer
    teacher = distillation.Teacher(
        scorer.front_end, scorer._runtime.hidden, scorer._emissions, model.card.logit
    )
    first_pass = distillation.distil(teacher, synthetic_clips(60), 40, 0, no_progress)
    is_marked = first_pass.marked_steps(images_along(scorer.front_end, with_calls(CALLS_S, 120)))
    middles = ((np.array(CALLS_S) + 0.5) / 120 * len(is_marked)).astype(int)
    assert is_marked[middles].all() and is_marked.mean() < 0.5
