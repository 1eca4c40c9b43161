"""The PSK paper's sample sizes and kernel, and selecting a PSK model."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture

import whaleview
from whaleview.base.errors import Cancelled
from whaleview.base.progress import silent
from whaleview.models import psk
from whaleview.models.psk import PskScorer, SvmProblem
from whaleview.models.scorer import TrainingMonitor
from whaleview.training.dataset import load_dataset
from whaleview.training.fitting import fit
from whaleview.training.partition import Partition

SMALL = {"model.components": 6, "model.em.max_iterations": 4}


@pytest.fixture(scope="module")
def source(demo):
    return whaleview.read_source(*demo)


@pytest.fixture(scope="module")
def recipe():
    return whaleview.load_recipe("psk-svm").changed(SMALL)


@pytest.fixture(scope="module")
def clips(source, recipe):
    rows = np.arange(len(source))
    return load_dataset(source, rows, recipe.build_front_end(), 0, whaleview.Report(), silent)


def fitted(data, recipe):
    return fit(data, recipe, np.ones(len(data.rows), bool), [], TrainingMonitor())


@pytest.fixture
def work(monkeypatch):
    """The features of every GMM that is fitted, and the problem of every SVM."""
    gmms, svms = [], []
    fit_density, solve = psk.fit_density, SvmProblem.solve

    def noting_gmm(features, **others):
        density = fit_density(features, **others)
        gmms.append(features)
        return density

    def noting_svm(problem, svm_c):
        svms.append(problem)
        return solve(problem, svm_c)

    monkeypatch.setattr(psk, "fit_density", noting_gmm)
    monkeypatch.setattr(SvmProblem, "solve", noting_svm)
    return gmms, svms


def test_the_papers_recipe_is_psk_svm_with_the_papers_sizes():
    changes = {"model.gmm_clips": 100, "model.svm_clips": 200, "model.whiten": "frames"}
    expected = whaleview.load_recipe("psk-svm").changed(changes | {"model.svm_c": 1e-4})
    paper = whaleview.load_recipe("psk-svm-paper")
    assert replace(paper.changed({}), name="psk-svm", description=expected.description) == expected


@pytest.mark.parametrize(("gmm_clips", "svm_clips"), [(10, 25), (0, 0), (1000, 1000)])
def test_the_gmm_and_the_svm_learn_from_as_many_clips_as_asked(
    clips, recipe, work, gmm_clips, svm_clips
):
    fitted(clips, recipe.changed({"model.gmm_clips": gmm_clips, "model.svm_clips": svm_clips}))
    (gmm_features,), (problem,) = work
    counts = np.bincount(clips.training_set.labels)
    assert len(gmm_features) == min(counts[1], gmm_clips or np.inf)
    assert np.bincount(problem.labels).tolist() == np.minimum(counts, svm_clips or np.inf).tolist()
    assert len(np.unique(problem.vectors, axis=0)) == len(problem.labels)


def test_the_kernel_is_that_of_the_papers_equations(clips, recipe):
    changes = {"model.svm_clips": 15, "model.whiten": "frames", "model.ridge": 1e-9}
    recipe = recipe.changed(changes | {"model.gaussianize": False})
    scorer: PskScorer = fitted(clips, recipe).scorer
    features = scorer.front_end.features(clips.training_set.clips)
    labels = clips.training_set.labels
    problem = scorer.svm_problem(recipe.build_options(), features, labels, recipe.seed)

    gmm = GaussianMixture(covariance_type="diag")
    gmm.weights_, gmm.means_ = scorer.mixtures.weights[0], scorer.mixtures.means[0]
    gmm.precisions_cholesky_ = scorer.mixtures.covariances[0] ** -0.5
    frames = (features - scorer.mean) @ scorer.decorrelation
    responsibilities = np.stack([gmm.predict_proba(clip) for clip in frames])
    distances = np.abs(problem.vectors[:, None] - responsibilities.mean(axis=1)).max(axis=2)
    drawn = distances.argmin(axis=1)
    assert distances.min(axis=1).max() < 1e-4 and (labels[drawn] == problem.labels).all()

    vectors = responsibilities[drawn].mean(axis=1)
    r = np.concatenate(responsibilities[drawn])
    gram = vectors @ np.linalg.inv(r.T @ r / len(r)) @ vectors.T
    whitened = problem.vectors @ problem.whitening
    np.testing.assert_allclose(whitened @ whitened.T, gram, atol=1e-3)


@pytest.mark.parametrize("changes", [{}, {"model.ubm": True, "model.svm_clips": 20}])
def test_selection_agrees_with_training_each_cell_alone(source, clips, recipe, changes):
    recipe = recipe.changed(changes)
    components, svm_cs = [2, 8], [1e-4, 0.01, 1]
    result = whaleview.select(source, recipe, components=components, svm_c=svm_cs)
    partition = Partition.of_ninths(clips, recipe)
    held_out = partition.selection.training_set
    for (row, column), auc in np.ndenumerate(result.aucs):
        cell = recipe.changed({"model.components": components[row], "model.svm_c": svm_cs[column]})
        scores = fitted(partition.training, cell).score(held_out.clips, 2000)
        assert auc == pytest.approx(roc_auc_score(held_out.labels, scores))

    best = result.model.card.recipe["model"]
    assert result.top()[0] == (str(best["components"]), f"{best['svm_c']:g}", result.aucs.max())
    again = fitted(partition.training, whaleview.Recipe(**result.model.card.recipe))
    test_clips = partition.test.training_set.clips
    np.testing.assert_allclose(result.test.scores, again.score(test_clips, 2000), atol=1e-6)
    (score_table,) = whaleview.scored(source, result.model)
    np.testing.assert_array_equal(np.flatnonzero(~score_table.seen()), result.test.rows)


def test_selection_carries_on_where_it_stopped(source, recipe, work):
    gmms, svms = work

    def stop_at_the_second_size(stage, _):
        if "4 components" in stage:
            raise Cancelled

    with pytest.raises(Cancelled):
        whaleview.select(source, recipe, (), [2, 4], progress=stop_at_the_second_size, svm_c=1)
    assert (len(gmms), len(svms)) == (1, 1)
    result = whaleview.select(source, recipe, components=[2, 4], svm_c=[0.1, 1])
    assert (len(gmms), len(svms)) == (2, 4)
    cached = whaleview.select(source, recipe, components=[2, 4], svm_c=[0.1, 1])
    assert (len(gmms), len(svms)) == (2, 4)
    np.testing.assert_array_equal(cached.test.scores, result.test.scores)

    whaleview.select(source, recipe.changed({"model.svm_clips": 20}), components=2, svm_c=1)
    assert (len(gmms), len(svms)) == (2, 5)
    whaleview.select(source, recipe.changed({"model.gmm_clips": 20}), components=2, svm_c=1)
    assert (len(gmms), len(svms)) == (3, 6)


def test_the_command_saves_the_best_model_and_the_grid(demo, cli, tmp_path):
    sizes = "--components", 2, "--components", 4, "--svm-c", 0.5
    outputs = "--out", tmp_path / "best.h5", "--figure", tmp_path / "grid.svg"
    ran = cli("select", demo[0], "--labels", demo[1], "--recipe", "psk-svm", *sizes, *outputs)
    components, svm_c, _ = ran.out.splitlines()[2].split()
    assert whaleview.load_model(tmp_path / "best.h5").scorer.svm.size == int(components)
    assert svm_c == "0.5" and "C of the SVM" in (tmp_path / "grid.svg").read_text()


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("psk-svm", {"states": 3}, "has no states"),
        ("psk-svm", {"svm_c": [1, np.nan]}, "numbers above 0"),
        ("psk-svm", {"components": [2, 0]}, "from 1 to 1,024"),
        ("thesis-gmm", {"svm_c": 1}, "has no SVM"),
        ("upcall-hmm", {}, "kinds 'pair' and 'psk'"),
    ],
)
def test_a_wrong_grid_is_refused_before_any_training(source, work, name, arguments, message):
    with pytest.raises(whaleview.WhaleviewError, match=message):
        whaleview.select(source, name, **arguments)
    assert work == ([], [])
