"""Adapting a model to verdicts, and deciding whether the result is better."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import log_loss, roc_auc_score

import whaleview
from tests.support import noise, with_calls, write
from whaleview.dsp.synthesis import Sweep, add_sweep
from whaleview.evaluation import comparison
from whaleview.evaluation.annotated import recording_hash
from whaleview.evaluation.comparison import ComparisonResult, HeldOutPredictions, compare
from whaleview.models.card import TrainingManifest
from whaleview.store.schema import EventKind


def whoop(seed):
    """A sweep that the default model mistakes for an up-call."""
    rng = np.random.default_rng(seed)
    return add_sweep(noise(seed=seed), Sweep(0.6, 1.2, 150, 330), 8, 2000, rng)


def call(seed):
    return with_calls([0.5], seed=seed)


def reviewed(folder, sounds, labels):
    for index, sound in enumerate(sounds):
        write(folder / f"{index:03}.wav", sound)
    store = whaleview.read_source([folder])
    for label in set(labels):
        store.record(EventKind.VERDICT, np.flatnonzero(np.equal(labels, label)), label=label)
    return store


def flagged(model, make):
    clips = np.stack([make(seed) for seed in range(200, 240)])
    return np.mean(model.probability(model.score(clips, 2000)) >= 0.5)


def outcome(old_logits, new_logits, labels):
    old = HeldOutPredictions(np.array(old_logits, float), np.array(labels), 0.5)
    return compare(old, replace(old, logits=np.array(new_logits, float)))


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    """Sixty false alarms and then forty calls, each with the right verdict."""
    sounds = [*map(whoop, range(60)), *map(call, range(60, 100))]
    return reviewed(tmp_path_factory.mktemp("corrected"), sounds, [0] * 60 + [1] * 40)


def test_verdicts_on_a_systematic_error_give_a_better_model(corrected, model):
    result = whaleview.adapt(corrected, model)
    assert result.is_better
    assert "is better" in result.text()
    assert flagged(result.model, whoop) < flagged(model, whoop) / 2
    assert flagged(result.model, call) > 0.9


def test_verdicts_of_one_class_show_nothing_but_the_command_writes_its_file(model, cli, tmp_path):
    store = reviewed(tmp_path / "clips", map(whoop, range(80)), [0] * 80)
    store.save_as(tmp_path / "s.h5")
    store.close()
    command = ("adapt", tmp_path / "s.h5", "--out", tmp_path / "new.h5")
    printed = cli(*command).out
    assert "before" in printed
    assert "not shown to be better" in printed
    assert flagged(whaleview.load_model(tmp_path / "new.h5"), whoop) < flagged(model, whoop) / 2
    assert "already exists" in cli(*command, status=2).err


@pytest.mark.parametrize("seed", range(3))
def test_random_verdicts_are_not_adopted_though_they_lower_the_log_loss(demo, model, seed):
    store = whaleview.read_source([demo[0]])
    labels = np.random.default_rng(seed).integers(2, size=120)
    for label in (0, 1):
        store.record(EventKind.VERDICT, np.flatnonzero(labels == label), label=label)
    result = whaleview.adapt(store, model)
    assert result.after["log_loss"] < result.before["log_loss"]
    assert not result.is_better
    assert "Keep the old model" in result.text()


def test_clips_that_the_old_model_was_trained_on_do_not_test_it(corrected, model):
    whaleview.scored(corrected, [model])
    hashes = corrected.clips.channels_hash
    for count, tested in ((100, 0), (60, 10)):
        manifest = TrainingManifest.of(hashes[:count], np.full(count, np.nan))
        result = whaleview.adapt(corrected, replace(model, manifest=manifest))
        assert (result.already_seen, result.before["clips"]) == (count, tested)
        assert not result.is_better
        assert f"trained on {count}" in result.text()


def test_nor_do_parts_of_a_recording_that_it_was_trained_on(model, tmp_path):
    path = write(tmp_path / "sea.wav", noise(130))
    rows = "".join(f"sea.wav,{4 * n},{4 * n + 2},{n % 2}\n" for n in range(20))
    (tmp_path / "t.csv").write_text("filename,start,end,label\n" + rows)
    store = whaleview.read_source([path], [tmp_path / "t.csv"])
    hashes = np.array([recording_hash(str(path))], np.uint64)
    trained = replace(model, manifest=TrainingManifest.of(hashes, np.full(1, np.nan)))
    assert whaleview.adapt(store, model).already_seen == 0
    assert whaleview.adapt(store, trained).already_seen == 20


def test_a_long_clip_teaches_the_window_that_the_model_scores(model, tmp_path):
    sounds = [with_calls([0.5], 8, seed) for seed in range(12)]
    result = whaleview.adapt(reviewed(tmp_path, sounds, [1] * 12), model)
    assert result.before["true_positives"] == result.before["clips"] > 0


LABELS = [0] * 20 + [1] * 20
RIGHT = [-4] * 20 + [4] * 20


@pytest.mark.parametrize(
    ("old", "new", "labels", "expected"),
    [
        ([4] * 40, RIGHT, LABELS, ComparisonResult.BETTER),
        ([30] * 2 + RIGHT[2:], RIGHT, LABELS, ComparisonResult.NO_CLEAR_DIFFERENCE),
        (RIGHT, np.multiply(RIGHT, 2), LABELS, ComparisonResult.NO_CLEAR_DIFFERENCE),
        ([4] * 40, RIGHT[:-1] + [-1], LABELS, ComparisonResult.MISSES_MORE_CALLS),
        (RIGHT, [4] * 40, LABELS, ComparisonResult.HIGHER_LOSS),
        ([4] * 40, [-4] * 40, [0] * 40, ComparisonResult.TOO_FEW_CLIPS),
        ([4] * 24, RIGHT[:24], LABELS[:24], ComparisonResult.TOO_FEW_CLIPS),
        ([], [], np.zeros(0, int), ComparisonResult.TOO_FEW_CLIPS),
        ([-4] * 30, [1] * 30, LABELS[10:], ComparisonResult.NO_BETTER_THAN_CHANCE),
    ],
    ids=[
        "false alarms removed",
        "two lucky clips",
        "only surer",
        "one more call missed",
        "false alarms added",
        "one class",
        "four calls",
        "no clips",
        "only the commoner class learnt",
    ],
)
def test_what_a_comparison_shows(old, new, labels, expected):
    assert outcome(old, new, labels) is expected


def test_the_statistics_match_scipy_and_scikit_learn():
    rng = np.random.default_rng(0)
    for _ in range(200):
        differences = rng.normal(0.4, 1, rng.integers(3, 40))
        p_value = stats.ttest_1samp(differences, 0, alternative="greater").pvalue
        assert comparison._is_positive_on_average(differences) == (p_value < 0.025)
        labels = np.arange(30) % 2
        predictions = HeldOutPredictions(rng.normal(size=30) + labels, labels, 0.5)
        p_value = stats.mannwhitneyu(
            predictions.logits[1::2], predictions.logits[::2], False, "greater", method="asymptotic"
        ).pvalue
        assert comparison._ranks_better_than_chance(predictions) == (p_value < 0.01)
    probabilities = stats.logistic.cdf(predictions.logits)
    assert predictions.figures()["log_loss"] == pytest.approx(log_loss(labels, probabilities))


@pytest.mark.parametrize("name", ["thesis-hmm", "thesis-frame-gmms", "psk-svm"])
def test_adapting_moves_the_other_models_towards_the_labels(demo, name):
    source = whaleview.read_source([demo[0]], [demo[1]])
    model = whaleview.load_model(name)
    models = [model, whaleview.adapt(source, model).model]
    before, after = (
        roc_auc_score(source.clips.label, score_table.scores())
        for score_table in whaleview.scored(source, models)
    )
    assert after > before
