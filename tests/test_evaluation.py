"""Accuracy figures, suspect labels and the audit."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

import whaleview
from tests.support import read_csv
from whaleview import scored
from whaleview.evaluation import audit, intervals, metrics
from whaleview.evaluation.suspects import ranked, wrong_label_logits
from whaleview.models.card import TrainingManifest
from whaleview.store.schema import EventKind


def labels_and_scores(rng):
    labels = (rng.random(2000) < 0.3).astype(int)
    return labels, (rng.normal(size=2000) + 1.5 * labels).round(1)  # with many ties


def test_figures_match_scikit_learn():
    labels, scores = labels_and_scores(np.random.default_rng(0))
    figures = metrics.ThresholdCurves.of(scores, labels).figures()
    assert figures["auc"] == pytest.approx(reference.roc_auc_score(labels, scores))
    assert figures["average_precision"] == pytest.approx(
        reference.average_precision_score(labels, scores)
    )
    for name, measure in (
        ("best_f1", reference.f1_score),
        ("best_accuracy", reference.accuracy_score),
    ):
        assert figures[name] == pytest.approx(
            max(measure(labels, cut <= scores) for cut in np.unique(scores))
        )
    assert list(metrics.confusion(scores >= 0.5, labels).values()) == list(
        reference.confusion_matrix(labels, scores >= 0.5).ravel()
    )


def test_the_interval_is_close_to_a_plain_block_bootstrap():
    rng = np.random.default_rng(0)
    labels, scores = labels_and_scores(rng)
    groups = np.arange(2000) // 100
    scores = scores + labels * rng.normal(0, 0.7, 20)[groups]
    draws = (
        np.arange(2000).reshape(20, 100)[rng.integers(20, size=20)].ravel() for _ in range(500)
    )
    expected = np.percentile(
        [reference.roc_auc_score(labels[x], scores[x]) for x in draws], [2.5, 97.5]
    )
    # It is a little wider, since twenty blocks understate their own spread.
    low, high = intervals.auc_interval(scores, labels, groups)
    assert expected[0] - 0.025 < low < expected[0] and expected[1] < high < expected[1] + 0.025


def test_calibration_error_by_hand():
    assert metrics.calibration_error(
        np.array([0.05, 0.05, 0.8, 0.8]), np.array([0, 0, 1, 0])
    ) == pytest.approx(0.175)


def test_suspects_finds_the_demos_wrong_labels(demo, cli, tmp_path):
    cli("suspects", demo[0], "--labels", demo[1], "--out", tmp_path / "out.csv")
    wrong = {
        row["clip_name"]
        for row in read_csv(demo[1])
        if (row["label"] == "1") != (row["made_as"] == "synthetic up-call")
    }
    names = [row["clip_name"] for row in read_csv(tmp_path / "out.csv")]
    assert len(names) == 240
    assert len(wrong & set(names[: 2 * len(wrong)])) >= 0.85 * len(wrong) > 5


def test_a_model_cannot_clear_a_label_that_it_was_trained_on(store, model):
    assert wrong_label_logits(scored(store, [model]))[0] < -3
    for out_of_fold, least in ((-20.0, 10), (np.nan, -3)):
        trained = replace(
            model, manifest=TrainingManifest.of(store.clips.hash[:1], np.array([out_of_fold]))
        )
        assert wrong_label_logits(scored(store, [trained]))[0] >= least


def test_flipped_labels_come_first_among_the_real_clips(data, model):
    store = whaleview.read_source([data / "cornell" / "clips"], [data / "cornell" / "labels.csv"])
    score_tables = scored(store, [model])
    flipped = np.random.default_rng(0).choice(20000, 600, replace=False)
    assert score_tables[0].seen().all()
    store.clips.put("label", flipped, 1 - store.clips.label[flipped])
    assert np.isin(flipped, ranked(score_tables)[:1200]).mean() >= 0.87


def test_clips_like_a_call_are_calls(demo, model):
    (score_table,) = scored(whaleview.read_source([demo[0]]), [model])
    nearest, rows = score_table.nearest(0, 20), read_csv(demo[1])
    assert nearest[0] == 0
    assert {rows[row]["made_as"] for row in nearest} == {"synthetic up-call"}


def test_only_an_unbroken_run_of_audit_verdicts_counts(demo, model):
    store = whaleview.read_source([demo[0]])
    (score_table,) = scored(store, [model])
    line = audit.audit_order(score_table, 0.5)
    assert sorted(line) == list(np.flatnonzero(score_table.probabilities() >= 0.5)) != list(line)
    for rows, label in ((line[:27], 1), (line[27:30], 0), (line[30:31], 2), (line[40:45], 0)):
        store.record(EventKind.VERDICT, rows, label=label, queue="audit")
    store.record(EventKind.VERDICT, line, label=0, queue="false positives")
    found = audit.estimate_precision(score_table, 0.5, wanted=0.7)
    assert (found.judged, found.possible, found.after_a_gap, found.precision) == (30, 1, 5, 0.9)
    assert found.interval == pytest.approx(tuple(binomtest(27, 30).proportion_ci(method="wilson")))
    assert found.threshold_for_wanted == score_table.probabilities(line[:30]).min()
    assert audit.estimate_precision(score_table, 0.5, wanted=0.99).threshold_for_wanted is None
