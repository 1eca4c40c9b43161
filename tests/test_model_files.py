import json
import shutil

import h5py
import numpy as np
import onnx
import pytest

import whaleview
from tests.support import ROOT, noise
from whaleview import WhaleviewError, load_model


def copy_of(name, tmp_path):
    return shutil.copy(ROOT / "sample_models" / f"{name}.h5", tmp_path / "model.h5")


def put(file, name, value):
    del file[name]
    file[name] = value


@pytest.mark.parametrize("name", whaleview.sample_models())
def test_saving_and_loading_keeps_everything(name, tmp_path):
    model = load_model(name)
    whaleview.save_model(model, tmp_path / "copy.h5")
    copy = load_model(tmp_path / "copy.h5")
    with h5py.File(tmp_path / "copy.h5") as file:
        assert {"rate_hz", "hop_samples", "filters"} <= json.loads(file.attrs["front_end"]).keys()
    assert (copy.card, copy.fingerprint) == (model.card, model.fingerprint)
    assert copy.score(noise(), 2000) == model.score(noise(), 2000)


def external_storage(file):
    del file["scorer/positive/means"]
    file.create_dataset("scorer/positive/means", (15, 2, 12), float, external="elsewhere.bin")


def vast_array(file):
    del file["scorer/positive/means"]
    file.create_dataset("scorer/positive/means", (10**6, 10**6), float, chunks=(8, 8))


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (
            lambda f: put(f, "scorer/positive/means", h5py.ExternalLink("other.h5", "/x")),
            "is a link",
        ),
        (lambda f: put(f, "training", h5py.ExternalLink("other.h5", "/")), "is a link"),
        (external_storage, "another file"),
        (vast_array, "limit"),
        (lambda f: put(f, "scorer/positive/means", np.zeros((15, 2, 5))), "Weights must be"),
        (lambda f: put(f, "scorer/positive/means", np.full((15, 2, 12), np.nan)), "NaN"),
        (lambda f: put(f, "scorer/positive/transitions", np.ones((15, 15))), "sum to 1"),
        (lambda f: put(f, "scorer/positive/means", np.zeros((15, 2, 12), np.int8)), "32 or 64"),
        (lambda f: f.attrs.modify("kind", "os.system"), "no kind of model"),
        (lambda f: f.attrs.create("front_end", json.dumps({"frame_samples": 10**9})), "frame must"),
        (lambda f: f.attrs.create("card", '{"name": "x", "window_s": 1e9}'), "last up to"),
        (lambda f: f.attrs.modify("format_version", 99), "newer whaleview"),
    ],
)
def test_a_strangers_model_is_checked(harm, cause, tmp_path):
    with h5py.File(path := copy_of("thesis-hmm", tmp_path), "r+") as file:
        harm(file)
    with pytest.raises(WhaleviewError, match=cause):
        load_model(path)


def point_outside(graph):
    onnx.external_data_helper.set_external_data(graph.initializer[0], "secret.bin")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (point_outside, "another file"),
        (lambda graph: setattr(graph.node[1], "op_type", "Loop"), "may use only"),
        (lambda graph: graph.node.pop(), "do not fit"),
    ],
)
def test_a_strangers_network_is_checked(harm, cause, tmp_path):
    with h5py.File(path := copy_of("upcall-hmm", tmp_path), "r+") as file:
        network = onnx.load_model_from_string(file["scorer/onnx"][:].tobytes())
        harm(network.graph)
        put(file, "scorer/onnx", np.frombuffer(network.SerializeToString(), np.uint8))
    with pytest.raises(WhaleviewError, match=cause):
        load_model(path)


def test_a_model_never_replaces_a_store(model, store):
    with pytest.raises(WhaleviewError, match="will not be replaced"):
        whaleview.save_model(model, store.path)
    with pytest.raises(WhaleviewError, match="is a whaleview store, not a model"):
        load_model(store.path)


def test_hmms_fitted_by_hmmlearn_score_as_they_do_there(cli, tmp_path):
    hmmlearn = pytest.importorskip("hmmlearn.hmm")
    clips = np.stack([noise(seed=seed) for seed in range(24)])
    features = whaleview.CepstralFrontEnd().features(clips).astype(float)
    fitted = []
    for side, some in (("positive", features[:12]), ("negative", features[12:])):
        hmm = hmmlearn.GMMHMM(2, 2, covariance_type="diag", n_iter=3, random_state=0).fit(
            np.concatenate(some), [22] * 12
        )
        arrays = {"start": hmm.startprob_, "transitions": hmm.transmat_, "weights": hmm.weights_}
        np.savez(tmp_path / side, **arrays, means=hmm.means_, covariances=hmm.covars_)
        fitted.append(hmm)
    cli(
        "import-hmm",
        tmp_path / "positive.npz",
        tmp_path / "negative.npz",
        "--out",
        tmp_path / "m.h5",
    )
    model = load_model(tmp_path / "m.h5")
    expected = [fitted[0].score(clip) - fitted[1].score(clip) for clip in features]
    np.testing.assert_allclose(model.score(clips, 2000), expected, atol=5e-3)
    np.testing.assert_array_equal(model.viterbi(clips[0], 2000), fitted[0].predict(features[0]))
