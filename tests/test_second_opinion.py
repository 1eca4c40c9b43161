"""The GMM-HMM that scores a network's candidates again."""

from dataclasses import replace

import numpy as np
import pytest

import whaleview
from tests.support import noise, with_calls
from whaleview.dsp.call_bands import CallFrontEnd
from whaleview.dsp.call_shape import CallShape
from whaleview.models.cues import OPINION_CUE
from whaleview.models.scanning import find_candidates, scan_probability
from whaleview.models.scorer import Recording, TrainingSet, no_bounds
from whaleview.models.upcall.second_opinion import SecondOpinion

STARTS_S = [0.2, 20, 38.6]
BOUNDS_S = np.add.outer([*STARTS_S, 10, 30], [0, 1])


def with_opinion(model, opinion):
    return replace(model, scorer=replace(model.scorer, second_opinion=opinion))


def test_it_tells_calls_from_noise_anywhere_in_a_recording(model):
    logits = model.scorer.second_logits(with_calls(STARTS_S, 40), BOUNDS_S)
    assert logits[:3].min() > 0 > logits[3:].max()
    assert model.scorer.second_logits(noise(), np.zeros((0, 2))).shape == (0,)


def test_it_learns_from_recordings_and_is_sized_to_another_class():
    clips = np.stack([noise(seed=seed) for seed in range(20)])
    starts_s = np.arange(3, 60, 6)
    recording = Recording(with_calls(starts_s, 62, seed=1), np.add.outer(starts_s, [0, 1]))
    shape = CallShape(1.0, 70, 250)
    training_set = TrainingSet(clips, np.zeros(20, int), no_bounds(20), [recording], shape)
    opinion = SecondOpinion.fit(2000, training_set, 0, lambda *_: None)
    logits = opinion.logits(with_calls(STARTS_S, 40), BOUNDS_S)
    assert logits[:3].min() > logits[3:].max()
    assert opinion.scorer.front_end == CallFrontEnd(2000).sized_for(shape, 2000)


def test_a_doubtful_second_opinion_lowers_a_call_but_cannot_veto_a_clear_one(model):
    found = find_candidates(model, with_calls([20], 40))
    cues = np.tile(found.cues[found.scores.argmax()], (2, 1))
    cues[:, OPINION_CUE] = 0, -5
    agreed, doubted = scan_probability(model.card, cues)
    assert agreed > doubted > model.card.scan_threshold


def test_it_changes_no_score_of_a_clip_and_a_network_scans_without_it(model):
    alone = with_opinion(model, None)
    clip = with_calls([0.5])
    assert alone.score(clip, 2000) == model.score(clip, 2000)
    assert not find_candidates(alone, clip).cues[:, OPINION_CUE].any()
    assert alone.fingerprint != model.fingerprint


def test_it_is_saved_with_the_network_and_must_have_its_rate(model, tmp_path):
    whaleview.save_model(model, tmp_path / "a.h5")
    assert whaleview.load_model(tmp_path / "a.h5").fingerprint == model.fingerprint
    scorer = model.scorer.second_opinion.scorer
    slower = replace(scorer, front_end=replace(scorer.front_end, rate_hz=1000))
    with pytest.raises(whaleview.WhaleviewError, match="different sample rates"):
        whaleview.save_model(with_opinion(model, SecondOpinion(slower)), tmp_path / "b.h5")
