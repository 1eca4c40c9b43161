"""Reproducing the thesis's sections 6.3 and 6.4."""

import numpy as np
import pytest
import soundfile
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture

import whaleview
from tests.support import read_csv
from whaleview.training import reproducing, selection

MODELS = ["thesis-gmm", "thesis-frame-gmms", "thesis-hmm"]
QUICK = {"model.em.restarts": 1, "model.em.max_iterations": 3}
SET_QUICK = [part for name, value in QUICK.items() for part in ("--set", f"{name}={value}")]


@pytest.fixture
def one_size(monkeypatch):
    """Try only the smallest models, and draw nothing."""
    monkeypatch.setattr(selection, "THESIS_ERGODIC_STATES", [2])
    monkeypatch.setattr(selection, "THESIS_HMM_COMPONENTS", [1])
    monkeypatch.setattr(selection, "THESIS_GMM_COMPONENTS", [1])
    charts = {}
    monkeypatch.setattr(
        reproducing, "save_charts", lambda chart, path, **_: charts.update({path.name: chart})
    )
    return charts


def part_of(demo, rows, folder):
    """Return a folder with some of the demo's clips, and a table of their labels."""
    (folder / "clips").mkdir(parents=True)
    lines = ["clip_name,label"]
    for row in read_csv(demo[1])[rows]:
        name = row["clip_name"]
        (folder / "clips" / name).write_bytes((demo[0] / name).read_bytes())
        lines.append(f"{name},{row['label']}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "clips", folder / "labels.csv"


def test_reproduce_writes_every_table_and_figure(demo, cli, tmp_path):
    options = ("--section", "6.3", "--section", "6.4", *SET_QUICK)
    ran = cli("reproduce", demo[0], "--labels", demo[1], *options, "--out", tmp_path / "out")
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert {f"table-6.{n}.csv" for n in range(1, 10)} <= names
    assert {f"figure-6.{n}.png" for n in range(2, 11)} <= names
    for table in ("table-6.5.csv", "table-6.9.csv"):
        assert [row["model"] for row in read_csv(tmp_path / "out" / table)] == MODELS
    assert len(read_csv(tmp_path / "out" / "table-6.1.csv")) == 10 + 10 + 12
    for number, tested in enumerate(read_csv(tmp_path / "out" / "table-6.5.csv"), 2):
        best = read_csv(tmp_path / "out" / f"table-6.{number}.csv")[0]
        assert (tested["positive"], tested["negative"]) == (best["positive"], best["negative"])
    assert "Section 6.3" in ran.out and "table 6.5 is measured on a third" in ran.err


def test_each_section_ends_em_by_its_own_rule(demo, tmp_path, one_size, monkeypatch):
    rules = []
    fit_density = selection.fit_density

    def noting(features, shape, schedule, *others):
        rules.append((schedule.termination, schedule.tolerance, schedule.restarts))
        return fit_density(features, shape, schedule, *others)

    monkeypatch.setattr(selection, "fit_density", noting)
    source = whaleview.read_source(*demo)
    arguments = (source, tmp_path, {"model.em.max_iterations": 2}, whaleview.Report())
    # As in 0.1.0, the default is section 6.4 alone.
    assert [one.model.name for one in whaleview.reproduce(*arguments)] == MODELS
    assert rules == [("relative", 1e-4, 5)] * 6
    for _ in range(2):
        whaleview.reproduce(*arguments, sections=["6.3", "6.4"])
    # Later runs find the finished models in the cache.
    assert rules == [("relative", 1e-4, 5)] * 6 + [("absolute", 1e-6, 5)] * 6


def test_the_kaggle_results_agree_with_scikit_learn(demo, tmp_path, one_size, monkeypatch):
    trained_on = []
    fit_density = selection.fit_density

    def noting(features, *others):
        trained_on.append(features)
        return fit_density(features, *others)

    monkeypatch.setattr(selection, "fit_density", noting)
    source = whaleview.read_source(*part_of(demo, slice(150), tmp_path / "public"))
    # Ten of the test clips are public too.
    folder, table = part_of(demo, slice(140, None), tmp_path / "private")
    report = whaleview.Report()
    test = whaleview.read_source(folder, table)
    changes = QUICK | {"model.em.covariance_floor": 1e-9}
    whaleview.reproduce(source, tmp_path / "out", changes, report, sections="6.3", test=test)
    assert "leaves out 10 test clips" in " ".join(report.notes)

    # The first two fits are of the single GMM. Two thirds of each label are for training.
    counts = np.bincount(source.clips.label)[::-1]
    calls, others = sorted(trained_on[:2], key=len, reverse=bool(counts[0] > counts[1]))
    assert [len(calls), len(others)] == pytest.approx(counts * 2 / 3, abs=1)
    shown = [int(mark.text) for mark in one_size["figure-6.2.png"].texts]
    assert (shown[3], shown[0], shown[2] + shown[5]) == (len(calls), len(others), 90)

    rows = read_csv(table)
    clips = np.stack(
        [soundfile.read(folder / row["clip_name"], dtype="float32")[0] for row in rows]
    )
    features = whaleview.load_recipe("thesis-gmm").build_front_end().features(clips)[:, 0]
    positive, negative = (
        GaussianMixture(reg_covar=0).fit(own[:, 0].astype(float)).score_samples(features)
        for own in (calls, others)
    )
    written = read_csv(tmp_path / "out" / "test-scores-thesis-gmm.csv")
    assert [row["clip_name"] for row in written] == [row["clip_name"] for row in rows]
    scores = positive - negative
    assert [float(row["score"]) for row in written] == pytest.approx(scores, abs=0.02, rel=1e-3)
    auc = roc_auc_score([int(row["label"]) for row in rows[10:]], scores[10:])
    assert float(read_csv(tmp_path / "out" / "table-6.5.csv")[0]["auc"]) == pytest.approx(
        auc, abs=1e-3
    )


@pytest.mark.parametrize("has_labels", [True, False])
def test_the_command_scores_test_clips_with_or_without_labels(
    demo, cli, tmp_path, one_size, has_labels
):
    source, table = part_of(demo, slice(180), tmp_path / "public")
    test, test_table = part_of(demo, slice(180, 220), tmp_path / "private")
    options = ["--section", "6.3", "--test", test, *["--test-labels", test_table] * has_labels]
    ran = cli("reproduce", source, "--labels", table, *options, *SET_QUICK, "--out", tmp_path / "o")
    assert f"on {40 if has_labels else 60} test clips" in ran.out
    assert ("measured on a third" in ran.err) != has_labels
    assert len(read_csv(tmp_path / "o" / "test-scores-thesis-hmm.csv")) == 40
    assert not (tmp_path / "o" / "table-6.9.csv").exists()


def test_a_request_that_cannot_be_met_is_refused_before_any_training(demo, tmp_path):
    source = whaleview.read_source(*demo)
    for arguments, message in [
        ({"sections": "6.5"}, "6.3, 6.4 or both"),
        ({"sections": []}, "6.3, 6.4 or both"),
        ({"sections": "6.4", "test": source}, "Only section 6.3"),
        ({"test": source}, "not also clips to train on"),
    ]:
        with pytest.raises(whaleview.WhaleviewError, match=message):
            whaleview.reproduce(source, tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()
