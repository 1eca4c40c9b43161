"""Another program's scores are audited, evaluated and compared as a model's are."""

import json
from dataclasses import replace

import numpy as np
import pandas
import pytest
import xxhash
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

import whaleview
from tests.detectors import DISTANCES, IS_CALL, imported_detections
from tests.seasons import write_recording
from tests.stores import numbered_clips
from tests.support import read_csv
from whaleview import Store, WhaleviewError, add_scores, scored
from whaleview.evaluation import audit
from whaleview.models.card import TrainingManifest
from whaleview.store.schema import Clips, EventKind


def labelled_store(labels, **scores):
    store = Store.in_memory(numbered_clips(len(labels)))
    store.record(EventKind.VERDICT, np.arange(len(labels)), label=np.asarray(labels))
    for name, values in scores.items():
        add_scores(store, name, pandas.Series(values, store.names).dropna())
    return store


@pytest.fixture
def audited(tmp_path):
    path = imported_detections(tmp_path)
    with Store.open(path) as store:
        store.record(EventKind.VERDICT, range(20), label=np.array(IS_CALL, int), queue="audit")
    return path


def test_added_scores_are_saved_and_replaced(store):
    first, second, third = store.names[:3]
    add_scores(store, "net", {first: 2, second: np.float32(-1.5)}, lower_is_better=True)
    add_scores(store, "net", pandas.Series({second: 7.0, third: 0.0}))
    (run,) = scored(Store.open(store.path, read_only=True), "net")
    np.testing.assert_equal(run.shown_values()[:4], [2, 7, 0, np.nan])
    assert run.scores()[:4].tolist() == [-2, -7, 0, -np.inf]
    add_scores(store, "shots", {first: 1}, class_name="gunshot")
    assert store.runs.class_name.tolist() == ["up-call", "gunshot"]
    with pytest.raises(WhaleviewError, match="shots detects gunshot"):
        whaleview.evaluate_clips(scored(store, "shots"))


@pytest.mark.parametrize(
    ("detector", "scores", "message"),
    [
        ("net", {"0": 1, "nobody": 2}, "no clip named 'nobody'"),
        ("net", {"0": "0.5"}, "not a finite number for 0"),
        ("net", {"0": 1, "1": None, "2": np.inf, "3": np.nan}, "number for 1, 2, 3"),
        ("net", {"0": [1, 2]}, "not a finite number"),
        ("net", pandas.Series([1.0, 2.0], ["1", "1"]), "more than one score: 1"),
        ("net", pandas.Series([1.0, 2.0]), "clips' names"),
        ("net", [1, 2], "mapping"),
        ("net", {}, "no scores"),
        (" ", {"0": 1}, "needs a name"),
        ("upcall-hmm", {"0": 1}, "another name"),
    ],
)
def test_wrong_scores_are_refused_and_change_nothing(detector, scores, message):
    store = Store.in_memory(numbered_clips(4))
    with pytest.raises(WhaleviewError, match=message):
        add_scores(store, detector, scores)
    assert not len(store.runs) and not len(store.detections)


@pytest.mark.parametrize("options", [[], ["--model", "lfdcs"], ["--model", "LFDCS"]])
def test_an_audit_samples_the_detectors_own_detections(audited, cli, options):
    out = cli("audit", audited, *options).out
    assert "Precision 70.0%" in out and "20 of 20 detections by lfdcs" in out


def test_an_audit_takes_a_threshold_in_the_detectors_units(audited, cli):
    assert "14 of 14 detections" in cli("audit", audited, "--threshold", 2.5).out
    assert "threshold of 1.9 (lower" in cli("audit", audited, "--precision", 0.75).out
    assert "by upcall-hmm" in cli("audit", audited, "--model", "upcall-hmm").out
    assert "detectors are lfdcs" in cli("audit", audited, "--model", "nobody", status=2).err
    cli("audit", audited, "--model", "upcall-hmm", "--threshold", 2.5, status=2)


def test_a_threshold_cannot_split_equal_scores_and_one_verdict_is_singular():
    store = Store.in_memory(numbered_clips(42))
    add_scores(store, "net", dict.fromkeys(store.names, 1))
    (run,) = scored(store, "net")
    order = audit.audit_order(run, None)
    keys = [xxhash.xxh3_64_intdigest(name.encode()) for name in store.clips.name.tolist(order)]
    assert keys == sorted(keys)
    judged = np.sort(order[:40])
    store.record(EventKind.VERDICT, judged, label=(np.arange(40) < 20).astype(int), queue="audit")
    store.record(EventKind.VERDICT, order[41:], label=1, queue="audit")
    estimate = whaleview.estimate_precision(run, wanted=0.6)
    assert (estimate.precision, estimate.threshold_for_wanted) == (0.5, None)
    assert estimate.sentences()[-1].startswith("1 verdict will")


def test_a_detector_without_scores_is_audited(tmp_path, audited, cli):
    table = tmp_path / "plain.csv"
    lines = (tmp_path / "found.csv").read_text().splitlines()[:11]
    table.write_text("\n".join(line.rpartition(",")[0] for line in lines))
    cli("import", tmp_path / "sea", "--labels", table, "--detector", "plain", "--store", audited)
    out = cli("audit", audited, "--model", "plain").out
    assert "70.0%" in out and "10 of 10" in out and "threshold" not in out
    assert "To audit lfdcs, plain" in cli("audit", audited).err
    (result,) = json.loads(cli("evaluate", audited, "--model", "plain", "--json").out)["models"]
    assert (result["unseen"]["precision"], result["unseen"]["recall"]) == (0.7, 0.5)
    cli("suspects", audited, "--model", "plain", "--out", tmp_path / "suspects.csv")
    cli("plot", "evaluation", audited, "--model", "plain", "--out", tmp_path / "plain.png")


def test_figures_match_scikit_learn_with_unreported_clips_last():
    rng = np.random.default_rng(0)
    labels = (rng.random(600) < 0.3).astype(int)
    first, second = (labels * np.array([[2], [1]]) + rng.normal(size=(2, 600))).round(1)
    second[rng.random(600) < 0.2] = np.nan
    store = labelled_store(labels, first=100 * first)
    add_scores(store, "second", pandas.Series(-second, store.names).dropna(), lower_is_better=True)
    tables = scored(store, ["first", "second"])
    filled = np.nan_to_num(second, nan=-99)
    result = whaleview.evaluate_clips(tables[1], -0.5)
    figures = result["unseen"]
    assert figures["auc"] == pytest.approx(roc_auc_score(labels, filled))
    assert figures["precision"] == pytest.approx(labels[filled >= 0.5].mean())
    assert figures["recall"] == pytest.approx(np.mean(filled[labels == 1] >= 0.5))
    assert figures["not_reported"] == np.isnan(second).sum() and "ranks below" in result["notes"][0]

    compared = whaleview.compare_detectors(*tables, thresholds=(100, None))
    for name, measure in (("auc", roc_auc_score), ("average_precision", average_precision_score)):
        difference = measure(labels, first) - measure(labels, filled)
        low, high = compared[f"{name}_difference_interval"]
        assert compared[f"{name}_difference"] == pytest.approx(difference)
        assert 0 < low < difference < high
    first_alone = (first >= 1) & np.isnan(second)
    second_alone = (first < 1) & ~np.isnan(second)
    assert compared["calls_found_by_first_only"] == labels[first_alone].sum()
    assert compared["false_alarms_of_second_only"] == (1 - labels[second_alone]).sum()
    listed = whaleview.disagreements(*tables, thresholds=(100, None))
    assert [sorted(map(int, names)) for names in listed] == [
        np.flatnonzero(alone).tolist() for alone in (first_alone, second_alone)
    ]


def test_calibration_finds_the_true_probabilities_whatever_the_units():
    rng = np.random.default_rng(0)
    labels = (rng.random(4000) < 0.25).astype(int)
    signal = 2 * labels + rng.normal(size=4000)
    truth = expit(2 * signal - 2 + np.log(1 / 3))
    (run,) = scored(labelled_store(labels, net=np.exp(3 * signal)), "net")
    assert np.abs(run.probabilities() - truth).mean() < 0.025
    assert whaleview.evaluate_clips(run)["unseen"]["calibration_error"] < 0.03


@pytest.mark.parametrize("unit", [1e-12, 1.0, 1e9])
def test_every_threshold_on_offer_changes_the_detections(unit):
    crowded = expit(8 + 1.5 * np.random.default_rng(0).normal(size=500))
    (run,) = scored(labelled_store([0] * 500, net=unit * crowded), "net")
    counts = [run.detected(step).sum() for step in run.scale.steps]
    assert len(counts) > 50 and counts[0] == 500 and counts[-1] > 0
    assert np.all(np.diff(counts) < 0)


def test_no_clips_probability_comes_from_its_own_label():
    labels = np.arange(40) % 2
    scores = labels + np.arange(40) / 30
    (run,) = scored(labelled_store(labels, net=scores), "net")
    in_sample = expit(run.calibration().logits(run.scores()))
    contrary = np.argmax(np.where(labels, -9, scores))
    assert run.probabilities()[contrary] > in_sample[contrary]
    (few,) = scored(labelled_store(labels[:19], net=scores[:19]), "net")
    result = whaleview.evaluate_clips(few)
    assert result["unseen"]["calibration_error"] is None and "needs 10" in result["notes"][0]


@pytest.mark.parametrize(("count", "basis"), [(12, "rank"), (200, "calibrated")])
def test_suspects_by_a_detector(count, basis):
    labels = np.arange(count) % 2
    scores = 50.0 * labels + np.arange(count) / count
    labels[[0, count - 1]] = [1, 0]
    _, *rows = whaleview.suspects_table(scored(labelled_store(labels, net=scores), "net"))
    assert {row[0] for row in rows[:2]} == {"0", str(count - 1)}
    assert {row[3] for row in rows} == {basis} and rows[1][2] > 0.5


def test_a_backwards_direction_is_pointed_out(audited, cli, tmp_path):
    assert "backwards" not in cli("evaluate", audited, "--model", "lfdcs").err
    with Store.open(audited) as store:
        add_scores(store, "net", dict(zip(store.names, DISTANCES, strict=True)))
    for command in (["evaluate"], ["audit"], ["suspects", "--out", tmp_path / "out.csv"]):
        assert "--column score:lower=" in cli(*command, audited, "--model", "net").err
    unclear = scored(labelled_store([1, 0, 1, 0], net=[1, 2, 3, 4]), "net")
    assert "backwards" not in " ".join(whaleview.evaluate_clips(unclear)["notes"])


def test_evaluate_compares_and_reports_the_review_saved(audited, cli):
    both = ["--model", "upcall-hmm", "--model", "lfdcs"]
    result = json.loads(cli("evaluate", audited, *both, "--json").out)
    model, detector = result["models"]
    assert (detector["model"], detector["threshold"], model["threshold"]) == ("lfdcs", None, 0.5)
    assert detector["unseen"]["precision"] == 0.7 and detector["seen"]["clips"] == 0
    assert result["comparisons"][0]["false_alarms_of_second_only"] == 6
    (saved,) = result["review_saved"]
    assert [level["false_alarms_dropped"] for level in saved["levels"]] == [1, 1]
    assert saved["levels"][0]["false_alarms_dropped_interval"][0] == 0  # 14 calls show little
    out = cli("evaluate", audited, *both, "--threshold", 0.5, "--threshold", 2.5).out
    assert "2.5 or lower" in out and "1.0000 to 1.0000" not in out and "auc difference" in out
    assert "72 to keep 95%" in cli("evaluate", audited).out
    assert "probability" in cli("evaluate", audited, *both, "--threshold", 2.5, status=2).err


def test_review_saved_uses_out_of_fold_scores(demo, model):
    store = whaleview.read_source([demo[0]], [demo[1]])
    scored(store, model)
    labels = store.clips.label
    out_of_fold = (2.0 * labels + np.random.default_rng(0).normal(size=240)).astype(np.float32)
    out_of_fold[:10] = np.nan
    trained = replace(model, manifest=TrainingManifest.of(store.clips.hash, out_of_fold))
    add_scores(store, "net", dict.fromkeys(store.names[:200], 1))
    tables = scored(store, [trained, "net"])
    held_out = tables[0].held_out_scores()[:200]
    is_used = ~np.isnan(held_out)
    saved = whaleview.review_saved(*tables)
    assert saved["left_out"] == np.sum(~is_used) >= 10
    rates, recalls, _ = roc_curve(labels[:200][is_used], held_out[is_used], drop_intermediate=False)
    for level, kept in zip(saved["levels"], (0.95, 0.99), strict=True):
        assert level["false_alarms_dropped"] == pytest.approx(1 - rates[recalls >= kept].min())


def test_an_import_hides_no_probability_of_a_later_scan(audited, tmp_path, cli):
    with Store.open(audited) as store:
        whaleview.add_to_store(store, whaleview.scan(tmp_path / "sea"))
        (table,) = scored(store)
        assert np.isfinite(table.from_runs.own).sum() >= 10
        np.testing.assert_equal(table.from_runs.shown, table.from_runs.own)
    cli("export", audited, "--format", "csv", "--out", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")[:20]
    assert [float(row["score_lfdcs"]) for row in rows] == DISTANCES
    assert rows[0]["scan_model"] == "upcall-hmm" and rows[0]["scan_probability"]


def test_score_leaves_out_a_removed_clip(audited, tmp_path, cli):
    with Store.open(audited) as store:
        box = Clips(1, name="drawn", path=store.clips.path[0], recording=0, start=1, end=2)
        store.undo(store.add_box(box)[1])
    cli("score", audited, "--out", tmp_path / "out.csv")
    assert len(read_csv(tmp_path / "out.csv")) == 20


def test_a_drawn_call_leaves_the_scans_probabilities_as_they_were(tmp_path):
    path = write_recording(tmp_path / "sea", calls_s=[20, 60])
    with Store.create(tmp_path / "s.h5") as store:
        whaleview.scan_to_store(store, path)
        (table,) = scored(store)
        before = table.shown_values()
        assert len(before) == 2
        store.add_box(Clips(1, name="box", path=store.clips.path[0], start=90, end=91), label=1)
        np.testing.assert_equal(table.from_runs.shown, [*store.detections.probability, np.nan])
        np.testing.assert_equal(table.from_runs.own[:-1], before)


def test_a_sample_from_a_stricter_threshold_is_not_one_of_every_detection():
    store = Store.in_memory(numbered_clips(60))
    order = audit.in_audit_order(store, np.arange(60))
    add_scores(
        store, "net", dict(zip(store.clips.name.tolist(order), range(60, 0, -1), strict=True))
    )
    (run,) = scored(store, "net")
    store.record(EventKind.VERDICT, order[:20], label=1, queue="audit", text="net at threshold 31")
    judged = [audit.estimate_precision(run, threshold).judged for threshold in (None, 31, 51)]
    assert judged == [0, 20, 10]
    text = "net at threshold default"
    store.record(EventKind.VERDICT, order[20:21], label=0, queue="audit", text=text)
    assert audit.estimate_precision(run).judged == 21


def test_verdicts_without_a_threshold_are_reported_at_their_worst_score():
    store = Store.in_memory(numbered_clips(60))
    for name in ("net", "other"):
        add_scores(store, name, dict(zip(store.names, range(60), strict=True)))
    store.record(EventKind.VERDICT, range(30, 60), label=1, queue="audit", model="net")
    audits = audit.scan_precisions(store)
    assert [(one.threshold, one.judged) for one in audits["net"]] == [(30, 30)]
    assert not audits["other"]
