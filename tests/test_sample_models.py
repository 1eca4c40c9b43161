import json
from collections import defaultdict

import numpy as np
import pytest
import scipy.signal
from sklearn.metrics import roc_auc_score

import whaleview
from tests.support import ROOT, cornell, noise, read_csv, with_calls
from whaleview.audio.reading import Span, read_clip
from whaleview.dsp import synthesis

NAMES = [
    "upcall-hmm",
    "psk-svm",
    "thesis-frame-gmms",
    "thesis-gmm",
    "thesis-hmm",
    "thesis-left-right",
    "upcall-gmm-hmm",
]
LEAST_AUC = dict(zip(NAMES, [0.975, 0.86, 0.90, 0.90, 0.87, 0.85, 0.96], strict=True))


@pytest.fixture(scope="module", params=NAMES)
def each_model(request):
    return whaleview.load_model(request.param)


def test_all_are_there_and_small():
    assert whaleview.sample_models() == NAMES
    assert max(path.stat().st_size for path in (ROOT / "sample_models").iterdir()) < 5e6


def test_each_carries_its_recipe_credit_and_figures(each_model):
    card = each_model.card
    assert "Cornell" in card.credit
    # A file's JSON has lists where a recipe has tuples.
    settings = json.loads(json.dumps(whaleview.load_recipe(card.name).settings()))
    assert card.recipe["model"] == settings["model"]
    assert card.recipe["front_end"] == settings["front_end"]
    assert np.isfinite(each_model.manifest.out_of_fold).sum() == card.validation["clips"]


@pytest.fixture(scope="module")
def labelled_hashes(data):
    """The hash and the analysts' label of each distinct Cornell clip whose copies agree."""
    labels = defaultdict(set)
    for row in read_csv(data / "cornell" / "labels.csv"):
        sound = read_clip(Span(str(data / "cornell" / "clips" / row["clip_name"])))
        labels[sound.hash].add(int(row["label"]))
    agreed = {key: min(found) for key, found in labels.items() if len(found) == 1}
    return np.array(list(agreed), np.uint64), np.array(list(agreed.values()))


def test_each_is_accurate_on_real_clips(data, each_model):
    """The model trained on these clips, so this only shows that its weights do their job."""
    clips, labels = cornell(slice(None, None, 10))
    assert roc_auc_score(labels, each_model.score(clips, 2000)) >= LEAST_AUC[each_model.name]


def test_the_stated_figures_follow_from_the_out_of_fold_scores(each_model, labelled_hashes):
    hashes, labels = labelled_hashes
    _, scores = each_model.manifest.look_up(hashes)
    auc = roc_auc_score(labels, scores)
    assert auc >= LEAST_AUC[each_model.name]
    assert each_model.card.validation["auc"] == pytest.approx(auc, abs=1e-3)

    probabilities = each_model.probability(scores)
    tenths = np.minimum(probabilities * 10, 9).astype(int)
    calibration_error = np.abs(np.bincount(tenths, probabilities - labels)).sum() / len(labels)
    assert calibration_error < (0.02 if each_model.name.startswith("upcall") else 0.06)


def test_any_audio_gets_a_finite_score(each_model):
    click = np.eye(1, 4000, 1000)[0]
    clips = np.stack(
        [np.zeros(4000), np.ones(4000), click, noise() * 1e9, noise() * 1e-30, np.sign(noise())]
    )
    assert np.isfinite(each_model.score(clips, 2000)).all()
    for length in (2, 100, 4001, 30000):
        assert np.isfinite(each_model.score(noise(15)[None, :length], 2000)).all()
    assert each_model.score(np.zeros((0, 4000)), 2000).shape == (0,)


def test_a_score_does_not_depend_on_batch_type_or_rate(each_model):
    clips = np.stack([with_calls([0.5] * (seed % 2), seed=seed) for seed in range(300)])
    scores = each_model.score(clips, 2000)
    np.testing.assert_allclose(each_model.score(clips[7], 2000), scores[7], atol=5e-3)
    np.testing.assert_allclose(
        each_model.score(clips[:5].astype(float) * 32768, 2000), scores[:5], atol=5e-3
    )
    faster = scipy.signal.resample(clips[:40], 96000, axis=1)
    assert np.corrcoef(each_model.score(faster, 48000), scores[:40])[0, 1] > 0.9


def test_an_explanation_agrees_with_the_score_and_the_path(each_model):
    clip = with_calls([0.5])
    explanation = each_model.explain(clip, 2000)
    frames = explanation.frames
    assert explanation.score == pytest.approx(each_model.score(clip, 2000)[0])
    np.testing.assert_array_equal(frames.lanes[0].path, each_model.viterbi(clip, 2000))
    np.testing.assert_allclose(frames.lanes[0].posteriors.sum(axis=0), 1, atol=1e-4)
    assert frames.energies_db.shape == (len(frames.times_s), explanation.bank.count)
    if not each_model.name.startswith("upcall"):
        assert frames.evidence.sum() == pytest.approx(explanation.score, abs=0.01)


@pytest.mark.parametrize(
    ("clips", "rate_hz", "cause"),
    [
        (np.full((1, 4000), np.nan), 2000, "NaN"),
        (np.zeros((2, 2, 9)), 2000, "shaped"),
        (np.zeros((1, 0)), 2000, "no audio"),
        (noise(), 0, "rate"),
    ],
)
def test_bad_input_says_what_is_wrong(model, clips, rate_hz, cause):
    with pytest.raises(whaleview.WhaleviewError, match=cause):
        model.score(clips, rate_hz)


def test_the_default_finds_a_calls_time_and_pitch_in_a_long_clip(model):
    call = model.explain(with_calls([7.0], seconds=9), 2000).candidate
    assert (call.start_s, call.end_s) == pytest.approx((7, 8), abs=0.2)
    assert (call.start_hz, call.end_hz) == pytest.approx((95, 190), abs=30)


def test_the_default_is_sensible_on_the_demo(model, demo):
    store = whaleview.read_source([demo[0]])
    (score_table,) = whaleview.scored(store, [model], whaleview.Report())
    is_call = [row["made_as"] == "synthetic up-call" for row in read_csv(demo[1])]
    assert np.mean((score_table.probabilities() >= 0.5) == is_call) > 0.93


def test_the_path_lies_on_faint_calls_in_real_noise(data, model):
    clips, labels = cornell(slice(3, None, 40))
    rng = np.random.default_rng(1)
    overlaps = []
    for clip in clips[labels == 0]:
        sweep = synthesis.random_upcall(rng, 2)
        found = model.explain(synthesis.add_sweep(clip, sweep, 0, 2000, rng), 2000).at_threshold(0)
        starts = (sweep.start_s, found.candidate.start_s)
        ends = (sweep.end_s, found.candidate.end_s)
        overlap = max(0, min(ends) - max(starts)) / (max(ends) - min(starts))
        overlaps.append(overlap if found.probability >= 0.5 else 0)
    assert np.median(overlaps) >= 0.8


def test_another_recorder_costs_no_accuracy(data, model):
    clips, labels = cornell(slice(None, None, 20))
    tilted = scipy.signal.lfilter([1, -0.7], 1, clips) / 10
    other = scipy.signal.resample_poly(tilted, 24, 1, axis=1)
    before, after = (
        roc_auc_score(labels, model.score(*x)) for x in ((clips, 2000), (other, 48000))
    )
    assert before > 0.97
    assert before - after < 0.005
