"""A small model file may not demand much memory or time, and whatever is written can be loaded."""

import json
import shutil
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import h5py
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import whaleview
from tests.support import ROOT, noise
from whaleview import CepstralFrontEnd, Classifier, WhaleviewError, load_model
from whaleview.models import files
from whaleview.models.card import Card
from whaleview.models.chain import Chain
from whaleview.models.cost import BLOCK_BYTES, check_cost
from whaleview.models.em import Schedule, Shape, fit_density
from whaleview.models.gaussians import Mixtures
from whaleview.models.hmm import Hmm
from whaleview.models.kinds import scorer_type
from whaleview.models.pair import PairScorer
from whaleview.models.scorer import TrainingMonitor, TrainingSet
from whaleview.models.upcall.runtime import Runtime
from whaleview.models.upcall.strips import power_along


@pytest.fixture
def nothing_may_run(monkeypatch):
    def fail(*_):
        pytest.fail("The model was run before it was refused.")

    monkeypatch.setattr(Classifier, "explain", fail)
    monkeypatch.setattr(Runtime, "__init__", fail)


def sample_copy(name, tmp_path):
    return shutil.copy(ROOT / "sample_models" / f"{name}.h5", tmp_path / "model.h5")


def add_weights(graph, name, shape):
    graph.initializer.append(numpy_helper.from_array(np.zeros(shape, np.float32), name))


def wide_layer(graph):
    add_weights(graph, "wide", (300_000, 2, 1, 1))
    graph.node.append(helper.make_node("Conv", ["images", "wide"], ["extra"]))


def wide_layer_declared_small(graph):
    wide_layer(graph)
    small = helper.make_tensor_value_info("extra", onnx.TensorProto.FLOAT, (1, 1, 1, 1))
    graph.value_info.append(small)


def broadcast(graph):
    add_weights(graph, "column", (1, 1, 30_000, 1))
    add_weights(graph, "row", (1, 1, 1, 30_000))
    graph.node.append(helper.make_node("Add", ["column", "row"], ["extra"]))


def growing_padding(graph):
    add_weights(graph, "unit", (2, 2, 1, 1))
    names = ["images"] + [f"padded{index}" for index in range(60)]
    for source, target in pairwise(names):
        graph.node.append(helper.make_node("Conv", [source, "unit"], [target], pads=[64] * 4))


def slow_kernels(graph):
    add_weights(graph, "kernel", (2, 2, 301, 301))
    add_weights(graph, "unit", (2, 2, 1, 1))
    names = ["images"] + [f"padded{index}" for index in range(4)]
    for source, target in pairwise(names):
        graph.node.append(helper.make_node("Conv", [source, "unit"], [target], pads=[64] * 4))
    graph.node.append(helper.make_node("Conv", [names[-1], "kernel"], ["extra"]))


def audio_as_weights(graph):
    graph.node.append(helper.make_node("Conv", ["images", "images"], ["extra"]))


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (wide_layer, "working memory"),
        (wide_layer_declared_small, "working memory"),
        (broadcast, "working memory"),
        (growing_padding, "working memory"),
        (slow_kernels, "operations"),
        (audio_as_weights, "fixed weights"),
    ],
)
def test_a_costly_network_is_refused_unrun(harm, cause, tmp_path, nothing_may_run):
    path = sample_copy("upcall-hmm", tmp_path)
    with h5py.File(path, "r+") as file:
        network = onnx.load_model_from_string(file["scorer/onnx"][:].tobytes())
        harm(network.graph)
        del file["scorer/onnx"]
        file["scorer/onnx"] = np.frombuffer(network.SerializeToString(), np.uint8)
    with pytest.raises(WhaleviewError, match=cause):
        load_model(path)


@pytest.mark.parametrize(
    ("name", "front_end", "window_s"),
    [
        ("upcall-hmm", {"frame_samples": [16384], "hop_samples": 8}, 120),
        ("thesis-hmm", {"frame_samples": 64, "hop_samples": 1}, 120),
        ("thesis-frame-gmms", {"frame_samples": 64, "hop_samples": 1}, 120),
        ("thesis-gmm", {"rate_hz": 40_000, "frame_samples": 65536, "hop_samples": 1024}, 120),
        ("psk-svm", {"rate_hz": 4000, "frame_samples": 256, "hop_samples": 4}, 120),
    ],
)
def test_costly_settings_are_refused_unrun(name, front_end, window_s, tmp_path, nothing_may_run):
    path = sample_copy(name, tmp_path)
    with h5py.File(path, "r+") as file:
        for key, changes in (("front_end", front_end), ("card", {"window_s": window_s})):
            file.attrs[key] = json.dumps(json.loads(file.attrs[key]) | changes)
    with pytest.raises(WhaleviewError, match="the limit is"):
        load_model(path)


def large_pair(states, components, window_s):
    shape = (states, components, 12)
    means = np.random.default_rng(0).normal(size=shape)
    mixtures = Mixtures(np.full(shape[:2], 1 / components), means, np.ones(shape))
    hmm = Hmm(Chain.ergodic(states), mixtures)
    return Classifier(PairScorer(CepstralFrontEnd(), hmm, hmm), Card("large", window_s=window_s))


def test_the_most_gaussians_load_and_are_scored_in_small_blocks(tmp_path):
    whaleview.save_model(large_pair(16, 1024, window_s=2), tmp_path / "large.h5")
    model = load_model(tmp_path / "large.h5")
    # A clip's windows are scored on one core. These 230 would need 660 MB at once.
    tracemalloc.start()
    model.score(noise(60), 2000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < BLOCK_BYTES


def test_the_widest_network_with_the_longest_window_is_within_the_limits(model):
    pytest.importorskip("torch")
    from whaleview.models.upcall.network import Network

    widest = replace(model.scorer, network=Network(2, 48, width=128).eval().onnx())
    check_cost(widest.cost(120 * 2000))


def test_a_model_that_could_not_be_loaded_is_not_saved(model, tmp_path, monkeypatch):
    with pytest.raises(WhaleviewError, match=r"not written.*working memory"):
        whaleview.save_model(large_pair(16, 1024, window_s=120), tmp_path / "model.h5")
    monkeypatch.setattr(files, "MAX_MODEL_BYTES", 2**19)
    with pytest.raises(WhaleviewError, match=r"not written.*limit"):
        whaleview.save_model(model, tmp_path / "model.h5")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("upcall-hmm", {"front_end.hop_samples": 8, "front_end.filters": 512}),
        ("thesis-hmm", {"front_end.hop_samples": 8, "model.positive.components": 1000}),
        ("psk-svm", {"front_end.hop_samples": 4, "model.components": 1024}),
    ],
)
def test_settings_past_the_limits_are_refused_before_training(name, changes):
    recipe = whaleview.load_recipe(name).changed(changes)
    if name == "upcall-hmm":
        pytest.importorskip("torch")
    clips = np.stack([noise(120, seed) for seed in range(2)])
    training_set = TrainingSet(clips, np.array([0, 1]), np.full((2, 2), np.nan))
    with pytest.raises(WhaleviewError, match="the limit is"):
        scorer_type(recipe.kind).fit(
            recipe.build_front_end(), recipe.build_options(), training_set, 0, TrainingMonitor()
        )


@pytest.mark.parametrize("kind", ["gmm", "frame-gmms", "ergodic", "left-right"])
def test_a_density_costs_the_same_before_and_after_training(kind):
    features = np.random.default_rng(0).normal(size=(50, 6, 4))
    shape = Shape(kind, states=3, components=2)
    density = fit_density(features, shape, Schedule(restarts=1, max_iterations=1), seed=0)
    assert density.cost(frames=6) == shape.cost(frames=6, dimensions=4)


def test_onnxruntimes_errors_become_ours(model):
    with pytest.raises(WhaleviewError, match="cannot be loaded"):
        Runtime(b"not a network")
    narrow = replace(model.scorer, front_end=replace(model.scorer.front_end, filters=20))
    with pytest.raises(WhaleviewError, match="network failed"):
        replace(model, scorer=narrow).score(noise(), 2000)


@pytest.mark.parametrize("samples", [4000, 65_536, 65_600, 140_001])
def test_a_spectrogram_made_in_strips_equals_the_whole(model, samples):
    front_end = replace(model.scorer.front_end, frame_samples=(256, 700))
    sound = noise(71)[:samples]
    np.testing.assert_allclose(
        power_along(front_end, sound), front_end.power(sound[None]), rtol=1e-4
    )
