"""Model selection, and looking inside models."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import soundfile

import whaleview
from tests.support import read_csv, write
from whaleview import load_model
from whaleview.models.chain import Chain
from whaleview.models.gaussians import Mixtures
from whaleview.models.hmm import Hmm
from whaleview.training import selection


@pytest.fixture(scope="module")
def source(demo):
    return whaleview.read_source([demo[0]], [demo[1]])


def test_selection_trains_each_size_once_resumes_and_tests_on_unseen_clips(source, monkeypatch):
    fitted = []
    fit_density = selection.fit_density

    def counting(features, shape, *others):
        fitted.append(shape)
        return fit_density(features, shape, *others)

    monkeypatch.setattr(selection, "fit_density", counting)
    recipe = whaleview.load_recipe("thesis-hmm").changed({"model.em.restarts": 1})
    whaleview.select(source, recipe, states=[2], components=[1, 2])
    result = whaleview.select(source, recipe, states=[2, 3], components=[1, 2])
    assert len(fitted) == 8
    assert result.aucs.shape == (4, 4)
    assert result.top()[0][2] == result.aucs.max()
    (score_table,) = whaleview.scored(source, result.model)
    np.testing.assert_array_equal(np.flatnonzero(~score_table.seen()), result.test.rows)


def test_the_default_grid_is_the_thesiss():
    sizes = [
        selection.size_name(shape) for shape in selection.size_grid(selection.Shape("ergodic"))
    ]
    assert sizes == [
        f"{states}x{components}" for states in (5, 10, 15) for components in (1, 2, 3, 4)
    ]
    assert len(selection.size_grid(selection.Shape("frame-gmms"))) == 10


@pytest.mark.parametrize(
    ("view", "text"),
    [
        ("evaluation", "Precision-recall"),
        ("averages", "Difference"),
        ("states", "Occupancy"),
        ("paths", "each frame"),
        ("clip", "synthetic001"),
    ],
)
@pytest.mark.parametrize("name", ["upcall-hmm", "thesis-gmm", "psk-svm"])
def test_each_view_exports(store, cli, tmp_path, view, text, name):
    cli("plot", view, store.path, "--model", name, "--out", tmp_path / "f.svg")
    assert text in (tmp_path / "f.svg").read_text("utf-8")


def test_frames_export_the_same_in_both_formats(clips, cli, tmp_path):
    for name in ("f.csv", "f.h5"):
        cli("frames", clips, "--model", "thesis-hmm", "--out", tmp_path / name)
    rows = read_csv(tmp_path / "f.csv")
    path = load_model("thesis-hmm").viterbi(*soundfile.read(clips / "synthetic001.wav"))
    assert [int(row["positive_state"]) for row in rows[:22]] == list(path + 1)
    with h5py.File(tmp_path / "f.h5") as file:
        assert file["negative_posterior"].shape == (40, 22, 15)
        np.testing.assert_allclose(
            file["feature"][:, :, 0].ravel(), [float(row["feature_1"]) for row in rows], atol=1e-4
        )


def test_the_classes_differ_where_the_calls_are(source, model):
    picture = whaleview.survey(source, model).charts()[2].picture
    assert 90 < picture.values.mean(axis=1).argmax() * 1000 / 128 < 200


def test_oddities_lists_duplicates_and_outliers(clips, cli, tmp_path):
    shutil.copy(clips / "synthetic001.wav", clips / "twin.wav")
    write(clips / "dead.wav", np.zeros(4000))
    (tmp_path / "t.csv").write_text("file,label\nsynthetic001,1\ntwin,0\n")
    cli("oddities", clips, "--labels", tmp_path / "t.csv", "--out", tmp_path / "out.csv")
    rows = [tuple(row.values()) for row in read_csv(tmp_path / "out.csv")]
    assert rows[:2] == [
        ("twin.wav", "duplicate, labelled differently", "synthetic001.wav"),
        ("dead.wav", "silent", ""),
    ]


def test_the_sweeps_states_rise_in_frequency_and_list_their_frames(source, model):
    paths = whaleview.trace_paths(source, np.flatnonzero(source.clips.label == 1), model)
    low, middle, high = paths.charts()[0].picture.values.argmax(axis=0)[2:5]
    assert low < middle < high
    rows, frames = paths.uses(3)
    np.testing.assert_array_equal(
        next(frames), np.flatnonzero(paths.states[paths.rows == rows[0]][0] == 3)
    )


def test_distance_is_the_known_divergence_of_two_gaussians():
    first = Hmm(
        Chain.ergodic(1), Mixtures(np.ones((1, 1)), np.zeros((1, 1, 1)), np.ones((1, 1, 1)))
    )
    second = replace(first, mixtures=replace(first.mixtures, means=np.full((1, 1, 1), 2.0)))
    assert whaleview.distance(first, second, 20) == pytest.approx(2, abs=0.05)
    assert whaleview.distance(first, first, 20) == 0
