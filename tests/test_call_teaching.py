"""What `call-hmm` learns from five boxes, and from verdicts after them."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import whaleview
from tests.downsweeps import CLASS, DOWNSWEEP, Annotated, downsweep, store_of, teach
from tests.other_calls import COLUMNS, GUNSHOT, MOAN, WHISTLE, tone, write_table
from tests.support import noise, write
from whaleview.base.labels import CALL
from whaleview.dsp.call_bands import FRAMES_PER_CALL
from whaleview.models.call.alignment import aligned
from whaleview.models.call.examples import CallExamples
from whaleview.models.call.patches import padded, patches
from whaleview.models.call.scorer import excerpt_around
from whaleview.models.call.states import state_positions
from whaleview.models.call.unmarked import near_unmarked_calls
from whaleview.models.scanning import find_candidates, scan_probability
from whaleview.training.call_calibration import fit_calibration
from whaleview.training.call_examples import call_shape_of
from whaleview.training.call_fitting import MIN_OTHER_CALLS

NO_BAND = ("filename", "start", "end", "label")


def levelling_off(times_s, rng):
    """Like the downsweep, until it levels off near its end."""
    return tone(times_s, np.multiply([300, 250, 200, 185], rng.uniform(0.97, 1.03)))


AMONG_LIKE_SOUNDS = replace(DOWNSWEEP, other=levelling_off)


def candidates(model, annotated):
    """Each candidate's bounds, its probability, and whether it is a call."""
    found = find_candidates(model, annotated.samples_for(model))
    probabilities = scan_probability(model.card, found.cues)
    return found.bounds_s, probabilities, annotated.is_call(found.bounds_s)


def verdicts_on(annotated, model, count):
    """The right answers for the model's best candidates, as rows of a table."""
    bounds_s, probabilities, is_call = candidates(model, annotated)
    return [
        annotated.rows[0] | {"start": start_s, "end": end_s, "label": int(is_call[index])}
        for index in np.argsort(-probabilities)[:count]
        for start_s, end_s in [bounds_s[index]]
    ]


@pytest.fixture(scope="module")
def confused(tmp_path_factory):
    """A model from five boxes, other recordings to judge its candidates in, and more to test on."""
    folder = tmp_path_factory.mktemp("confused")
    lesson, judged, unseen = (
        Annotated.write(folder / str(seed), seed, calls, AMONG_LIKE_SOUNDS, snr_db=(-4, 8))
        for seed, calls in ((1, 6), (2, 24), (3, 24))
    )
    return lesson, judged, unseen, teach(lesson.folder, lesson.rows[:5])


@pytest.mark.parametrize(
    ("species", "columns", "looseness"),
    [(GUNSHOT, COLUMNS, 0.1), (MOAN, COLUMNS, 0.1), (WHISTLE, NO_BAND, 0.5)],
    ids=["gunshot", "14 s moan", "loosely boxed whistle with no band"],
)
def test_five_boxes_teach_any_call(species, columns, looseness, tmp_path):
    lesson, unseen = (
        Annotated.write(tmp_path / str(seed), seed, 8, species, looseness=looseness)
        for seed in (1, 2)
    )
    model = teach(lesson.folder, lesson.rows[:5], columns)
    assert unseen.found_first(model) >= 0.75
    _, probabilities, is_call = candidates(model, unseen)
    assert np.sum(probabilities[is_call] >= model.card.scan_threshold) >= 6


def test_the_same_boxes_give_the_same_model(downsweeps):
    again = teach(downsweeps.lesson.folder, downsweeps.lesson.rows[:5])
    assert again.fingerprint == downsweeps.model.fingerprint


def test_calls_are_given_their_bounds_and_noise_no_chance(downsweeps):
    model, unseen = downsweeps.model, downsweeps.unseen
    bounds_s, probabilities, is_call = candidates(model, unseen)
    assert bounds_s[is_call] == pytest.approx(unseen.spans_s, abs=0.15)
    assert np.median(probabilities[is_call]) > 0.6
    assert 0.5 < probabilities.sum() / len(unseen.rows) < 2
    assert np.all(model.probability(model.score(noise(60).reshape(30, -1), 2000)) < 0.1)


def test_loose_boxes_are_moved_until_their_calls_line_up(downsweeps):
    scorer, lesson = downsweeps.model.scorer, downsweeps.lesson
    front_end = scorer.front_end
    ratios = front_end.ratios(front_end.power(lesson.samples_for(downsweeps.model)))
    errors = np.array([3, -3, 0, 2, -2, 0, 3, -3])
    boxes = lesson.spans_s[:8] / front_end.hop_s + errors[:, None]
    calls = CallExamples.of([excerpt_around(ratios, box, CALL, is_tight=True) for box in boxes])
    moves = (aligned(calls, scorer.densities.centre).boxes - calls.boxes).mean(axis=1)
    assert np.std(errors + moves) < 0.6 * np.std(errors)


def test_unmarked_calls_are_told_from_the_rest_of_the_background(downsweeps):
    scorer, lesson = downsweeps.model.scorer, downsweeps.lesson
    front_end = scorer.front_end
    ratios = front_end.ratios(front_end.power(lesson.samples_for(downsweeps.model)))
    centred = patches(padded(ratios)) - scorer.densities.centre
    boxes = lesson.spans_s / front_end.hop_s
    frames = boxes[:5, :1] + np.diff(boxes[:5]) * state_positions(scorer.densities.call_states)
    is_near = near_unmarked_calls(centred, centred[frames.astype(int)])
    assert is_near[boxes[5:].mean(axis=1).astype(int)].sum() >= 2
    distances = np.abs(np.flatnonzero(is_near)[:, None] - boxes.mean(axis=1)).min(axis=1)
    assert np.mean(distances < FRAMES_PER_CALL) > 0.8


def test_many_unmarked_calls_in_the_background_do_not_hide_the_call(downsweeps, tmp_path):
    only_calls = replace(DOWNSWEEP, other=downsweep)
    lesson = Annotated.write(tmp_path, seed=1, calls=20, species=only_calls)
    model = teach(lesson.folder, lesson.rows[:5])
    _, probabilities, is_call = candidates(model, downsweeps.unseen)
    assert np.sum(probabilities[is_call] >= model.card.scan_threshold) >= 10
    assert downsweeps.unseen.found_first(model) >= 0.65


def test_verdicts_teach_it_to_tell_a_like_sound_from_the_call(confused):
    lesson, judged, unseen, first = confused
    later = teach([lesson.folder, judged.folder], lesson.rows[:5] + verdicts_on(judged, first, 40))
    losses = []
    for model in (first, later):
        _, probabilities, is_call = candidates(model, unseen)
        losses.append(log_loss(is_call, probabilities, normalize=False))
    assert losses[1] < 0.7 * losses[0]
    assert unseen.found_first(later) >= max(0.75, unseen.found_first(first))
    assert later.card.validation["auc"] > 0.7


@pytest.mark.parametrize("verdict_count", [48, 12], ids=["taught again", "trained further"])
def test_adapting_lowers_the_loss_on_other_recordings(verdict_count, confused):
    _, judged, unseen, first = confused
    verdicts = verdicts_on(judged, first, 48)
    if verdict_count < len(verdicts):
        # With so few calls, there is too little to teach from afresh.
        calls, noes = ([row for row in verdicts if row["label"] == label] for label in (1, 0))
        verdicts = calls[:5] + noes[: verdict_count - 5]
    adapted = whaleview.adapt(store_of(judged.folder, verdicts), first).model
    test = verdicts_on(unseen, first, 48)
    samples = unseen.read()[0]
    clips = [samples[round(row["start"] * 2000) - 1500 :][:4000] for row in test]
    labels = [row["label"] for row in test]
    before, after = (model.probability(model.score(clips, 2000)) for model in (first, adapted))
    assert log_loss(labels, after) < log_loss(labels, before)
    assert roc_auc_score(labels, after) >= roc_auc_score(labels, before) - 0.02
    assert adapted.name == f"{first.name}-adapted"
    assert 5 < adapted.card.taught_calls <= 5 + sum(row["label"] for row in verdicts)


def test_adapting_to_a_few_verdicts_does_not_let_a_model_show_an_absence(confused, cli, tmp_path):
    _, judged, unseen, first = confused
    verdicts = verdicts_on(judged, first, 48)
    noes = [row for row in verdicts if row["label"] == 0][:8]
    adapted = whaleview.adapt(store_of(judged.folder, noes), first).model
    whaleview.save_model(adapted, tmp_path / "adapted.h5")
    ran = cli(
        "scan", unseen.folder, "--model", tmp_path / "adapted.h5", "--out", tmp_path / "a.csv"
    )
    assert "only 5 calls. Its scans cannot show that a call was absent" in ran.err


def test_every_call_counts_as_learnt_though_one_fold_is_held_out(confused):
    _, judged, _, first = confused
    verdicts = verdicts_on(judged, first, 48)
    recipe = whaleview.load_recipe("call-hmm").changed({"folds": 1})
    model = teach(judged.folder, verdicts, recipe=recipe)
    assert model.card.taught_calls == sum(row["label"] for row in verdicts)


def test_a_clip_that_is_cut_close_to_a_steady_call_is_not_taken_for_noise(tmp_path):
    hum = replace(DOWNSWEEP, call=lambda times_s, rng: tone(times_s, [210, 200]), other=downsweep)
    lesson, unseen = (Annotated.write(tmp_path / str(seed), seed, species=hum) for seed in (1, 2))
    model = teach(lesson.folder, lesson.rows[:5])
    samples = unseen.read()[0]
    firsts = np.round(unseen.spans_s.mean(axis=1) * 2000).astype(int) - 500
    calls = np.stack([samples[first : first + 1000] for first in firsts])
    assert np.mean(model.probability(model.score(calls, 2000)) > 0.5) >= 0.8
    plain = np.random.default_rng(0).normal(size=(50, 1000))
    assert model.probability(model.score(plain, 2000)).max() < 0.5


def test_calibration_recovers_the_odds_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.uniform(-40, 80, 4000)
    labels = (rng.random(len(scores)) < 1 / (1 + np.exp(3 - 0.15 * scores))).astype(int)
    assert fit_calibration(scores, labels, np.zeros(0)) == pytest.approx((0.15, -3), rel=0.12)


@pytest.mark.parametrize("calls", [[60, 70, 80], [200, 200, 200], [20, 90, 300]])
def test_calls_alone_are_likely_and_a_score_of_zero_is_not(calls):
    scores = np.array(calls, float)
    slope, intercept = fit_calibration(scores, np.ones(3, int), np.zeros(0))
    assert np.all(slope * scores + intercept > 0) and intercept <= 0


@pytest.mark.parametrize("other", ["noise", "dead"])
def test_boxes_with_no_channel_teach_from_the_one_with_the_calls(other, downsweeps, tmp_path):
    def as_second_channel(annotated, folder):
        samples = annotated.read()[0]
        first = noise(len(samples) / 2000) * (other == "noise")
        write(folder / annotated.path.name, np.stack([first, samples], axis=1), subtype="FLOAT")
        return folder

    lesson, unseen = downsweeps.lesson, downsweeps.unseen
    model = teach(as_second_channel(lesson, tmp_path / "lesson"), lesson.rows[:5], NO_BAND)
    found = whaleview.scan(as_second_channel(unseen, tmp_path / "unseen"), model).detections
    assert {one.channel for one in found} == {1}
    assert unseen.is_call([(one.start_s, one.end_s) for one in found]).sum() >= 10


def test_only_a_sample_of_other_classes_calls_is_read(downsweeps, tmp_path):
    lesson = downsweeps.lesson
    starts_s = np.linspace(0, lesson.spans_s.max(), 600)
    is_free = ~lesson.is_call(starts_s[:, None] + [-0.6, 0]) & ~lesson.is_call(starts_s[:, None])
    rows = [row | {"label": "sei downsweep"} for row in lesson.rows[:5]]
    rows += [
        rows[0] | {"start": start_s, "end": start_s + 0.05, "label": "gunshot"}
        for start_s in starts_s[is_free]
    ]
    report = whaleview.Report()
    store = whaleview.read_source(
        lesson.folder, write_table(tmp_path / "boxes.csv", rows), report=report
    )
    model = whaleview.train(store, "call-hmm", class_name="sei downsweep", report=report)
    assert is_free.sum() > 2 * MIN_OTHER_CALLS
    assert model.card.validation["clips"] == 5 + MIN_OTHER_CALLS
    assert downsweeps.unseen.found_first(model) > 0.8


@pytest.mark.parametrize(("higher_count", "top_hz"), [(1, 200), (3, 700)])
def test_later_boxes_at_another_pitch_widen_the_band_but_one_stray_box_does_not(
    higher_count, top_hz, downsweeps
):
    rows = downsweeps.lesson.rows
    drawn = [row | {"low_hz": 99 + index, "high_hz": 200} for index, row in enumerate(rows[:3])]
    detected = [row | {"low_hz": 100, "high_hz": 200} for row in rows[3:9]]
    higher = [row | {"low_hz": 400, "high_hz": 700} for row in rows[9:]]
    store = store_of(downsweeps.lesson.folder, drawn + detected + higher[:higher_count])
    shape = call_shape_of(store.for_class(CLASS), whaleview.Report())
    assert (shape.low_hz, shape.high_hz) == pytest.approx((100, top_hz), abs=1)
