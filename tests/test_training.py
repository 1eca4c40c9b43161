"""Recipes, splits and training."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import whaleview
from tests.support import noise, with_calls, write
from whaleview import WhaleviewError, load_recipe, train
from whaleview.evaluation.splits import assign_folds, groups_of
from whaleview.models.logistic import fit_logistic
from whaleview.models.upcall.objective import loss_gradient
from whaleview.store.schema import Clips, EventKind

QUICK = {"folds": 1, "model.em.restarts": 1, "model.em.max_iterations": 8}
SMALL = QUICK | {
    f"model.{side}.{size}": 2
    for side in ("positive", "negative")
    for size in ("states", "components")
}


@pytest.fixture(scope="module")
def source(demo):
    return whaleview.read_source([demo[0]], [demo[1]])


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("thesis-gmm", SMALL),
        ("thesis-frame-gmms", SMALL),
        ("thesis-left-right", QUICK | {"model.positive.components": 4}),
        (
            "thesis-hmm",
            SMALL | {"model.positive.states": 1, "model.negative.covariance": "diagonal"},
        ),
        ("thesis-hmm", SMALL | {"model.negative.type": "frame-gmms", "front_end.deltas": 1}),
        ("thesis-hmm", SMALL | {"front_end.dct": False, "front_end.scale": "linear"}),
        ("thesis-hmm", SMALL | {"front_end.subtract_noise": True, "front_end.frame_samples": 256}),
        (
            "thesis-left-right",
            SMALL | {"model.positive.states": 22, "model.positive.self_loops": False},
        ),
        ("psk-svm", QUICK | {"model.components": 16}),
        ("psk-svm", QUICK | {"model.components": 8, "model.ubm": True, "model.whiten": "frames"}),
        ("psk-svm", QUICK | {"model.components": 8, "model.gaussianize": False}),
    ],
)
def test_each_recipe_and_option_learns_and_survives_saving(source, name, changes, tmp_path):
    whaleview.save_model(train(source, load_recipe(name).changed(changes)), tmp_path / "m.h5")
    (score_table,) = whaleview.scored(source, [whaleview.load_model(tmp_path / "m.h5")])
    labels = source.clips.label
    scores = score_table.scores()
    is_seen = score_table.seen()
    assert roc_auc_score(labels[is_seen], scores[is_seen]) > 0.7
    validation = score_table.model.card.validation
    assert np.sum(~is_seen) == validation["clips"] == 48
    held_out_auc = roc_auc_score(labels[~is_seen], scores[~is_seen])
    assert validation["auc"] == pytest.approx(held_out_auc, abs=0.005)


def test_out_of_fold_scores_reveal_overfitting(source):
    recipe = load_recipe("thesis-frame-gmms").changed(SMALL | {"folds": 3})
    (score_table,) = whaleview.scored(source, [train(source, recipe)])
    figures = whaleview.evaluate_clips(score_table)
    assert figures["unseen"]["clips"] == 0
    assert figures["seen"]["auc"] > 0.99 > 0.9 > figures["seen_out_of_fold"]["auc"]


def test_training_uses_verdicts_and_says_when_a_class_is_missing(store):
    store.record(EventKind.VERDICT, np.arange(len(store)), label=0)
    with pytest.raises(WhaleviewError, match="one label"):
        train(store, load_recipe("thesis-gmm"))


def test_too_little_data_says_what_to_change(store):
    with pytest.raises(WhaleviewError, match="fewer states or components"):
        train(store, load_recipe("thesis-frame-gmms"))


def test_a_recipe_prints_and_reads_back_and_typos_are_errors(cli, tmp_path):
    (path := tmp_path / "own.toml").write_text(cli("recipe", "upcall-hmm", "--set", "seed=3").out)
    assert load_recipe(path).settings() == load_recipe("upcall-hmm").changed({"seed": 3}).settings()
    for change in ("model.positive.state=3", "front_end.filtres=3", "nothing.x=1"):
        assert "no " in cli("recipe", "thesis-hmm", "--set", change, status=2).err


def test_blocks_and_recordings_stay_together():
    numbers = np.arange(1, 8001)
    names = [f"train{number}.aiff" for number in numbers]
    groups = groups_of(Clips(8000, name=names, path=names))
    np.testing.assert_array_equal(groups, (numbers - 1) // 500)
    folds = assign_folds(numbers % 4 == 0, groups, 4, seed=0)
    assert all(len(set(folds[groups == group])) == 1 for group in range(16))
    paths = [f"{number % 7}.wav" for number in numbers]
    np.testing.assert_array_equal(
        groups_of(Clips(8000, name=names, path=paths, whole_file=0)), numbers % 7
    )


def test_logistic_regression_matches_scikit_learn():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 4))
    labels = (inputs @ [2, -1, 0, 3] + rng.normal(size=300) > 0) * 1.0
    expected = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-9).fit(inputs, labels).coef_[0]
    np.testing.assert_allclose(fit_logistic(inputs, labels, 2 * np.eye(4)), expected, atol=1e-4)


def test_the_networks_gradient_matches_finite_differences():
    scores = np.random.default_rng(0).normal(size=(2, 8, 5))
    labels = np.array([0.0, 1.0])
    weights = np.array([1.0, 0.5])
    numeric = approx_fprime(
        scores.ravel(), lambda x: loss_gradient(x.reshape(2, 8, 5), labels, weights, -1)[2], 1e-6
    )
    np.testing.assert_allclose(
        loss_gradient(scores, labels, weights, -1)[0].ravel(), numeric, atol=1e-5
    )


def test_a_short_run_of_the_network_learns_and_exports_what_it_learnt(cli, demo, tmp_path):
    torch = pytest.importorskip("torch")
    from whaleview.models.upcall.network import Network
    from whaleview.models.upcall.runtime import Runtime

    torch.manual_seed(0)
    network = Network(2, 48, 8)
    images = torch.randn(3, 2, 62, 48)
    network(images)  # so that the normalisation has statistics to fold in
    expected = network.eval().body(images).detach().numpy()[..., 0].swapaxes(1, 2)
    np.testing.assert_allclose(Runtime(network.onnx()).hidden(images.numpy()), expected, atol=1e-4)

    torch.set_num_threads(1)
    for seed in range(3):
        write(tmp_path / "sea" / f"{seed}.wav", with_calls([10, 20], 30, seed))
    (table := tmp_path / "calls.csv").write_text(
        "filename,start,end,label\n"
        + "".join(f"{n}.wav,{t},{t + 1},1\n" for n in range(3) for t in (10, 20))
    )
    options = (
        "--set",
        "model.epochs=25",
        "--set",
        "model.width=8",
        "--recordings",
        tmp_path / "sea",
        "--annotations",
        table,
    )
    cli(
        "train",
        demo[0],
        "--labels",
        demo[1],
        "--recipe",
        "upcall-hmm",
        *options,
        "--out",
        tmp_path / "m.h5",
    )
    model = whaleview.load_model(tmp_path / "m.h5")
    calls = [with_calls([0.5], seed=seed) for seed in range(100, 140)]
    others = [noise(seed=seed) for seed in range(140, 180)]
    assert roc_auc_score([1] * 40 + [0] * 40, model.score(np.stack(calls + others), 2000)) > 0.9
    assert model.card.validation["scan"]["calls"] == 2


def test_without_pytorch_the_command_says_how_to_get_it(demo, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from whaleview.cli import main; main()"
    command = (
        "train",
        demo[0],
        "--labels",
        demo[1],
        "--recipe",
        "upcall-hmm",
        "--out",
        tmp_path / "m.h5",
    )
    ran = subprocess.run([sys.executable, "-c", script, *command], capture_output=True, text=True)
    assert ran.returncode == 2
    assert 'pip install ".[train]"' in ran.stderr
