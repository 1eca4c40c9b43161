"""Paths that stay in the background where there is no call."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import whaleview
from tests.support import cornell, noise, read_csv, with_calls, write
from whaleview.base.arrays import sigmoid
from whaleview.models.call_path import assumes_call, weighed
from whaleview.models.chain import Chain
from whaleview.models.scorer import Frames, Lane


@pytest.mark.parametrize("call_states", [1, 4, 9])
def test_the_posteriors_are_those_of_a_chain_with_a_branch_that_has_no_call(call_states):
    states = call_states + 2
    chain = replace(Chain.left_right(states), end=np.eye(states)[-1])
    assert assumes_call(SimpleNamespace(chain=chain))
    emissions = np.zeros((states + 1, 20, 1))
    emissions[1:-2] = np.random.default_rng(0).normal(size=(call_states, 20, 1))
    forced = chain.posteriors(emissions[:-1])
    lane = Lane("positive", "state", chain.viterbi(emissions[:-1])[:, 0], forced.states[..., 0])
    evidence = (forced.states * emissions[:-1]).sum(axis=0)[:, 0]
    frames = Frames(np.arange(20), 1, 1, None, None, "", [lane], evidence)

    transitions = np.eye(states + 1)
    transitions[:-1, :-1] = chain.transitions
    branched = Chain(np.append(chain.start, 1) / 2, transitions, np.append(chain.end, 1))
    wanted = branched.posteriors(emissions).states
    found = weighed(frames, float(sigmoid(forced.log_likelihood)[0]), has_call=True)
    np.testing.assert_allclose(found.evidence, (wanted * emissions).sum(axis=0)[:, 0], atol=1e-9)
    wanted[0] += wanted[-1]
    np.testing.assert_allclose(found.lanes[0].posteriors, wanted[:-1, :, 0], atol=1e-9)


@pytest.mark.parametrize("seconds", [1, 2, 9])
def test_noise_has_no_call_on_its_path(model, seconds):
    explanation = model.explain(noise(seconds), 2000)
    lane = explanation.frames.lanes[0]
    assert explanation.candidate is explanation.pitch is None
    assert not lane.path.any() and not model.viterbi(noise(seconds), 2000).any()
    assert lane.posteriors[0].min() > 0.9
    assert set(explanation.at_threshold(0).frames.lanes[0].path) >= {1, 2, 3, 4, 5}
    assert explanation.at_threshold(0.4) is explanation


def test_a_clip_has_a_call_on_its_path_if_it_passes_the_threshold(data, model):
    clips, labels = cornell(slice(None, None, 100))
    clips = clips.astype(np.float32)
    probabilities = model.probability(model.score(clips, 2000))
    lenient = replace(model, card=replace(model.card, threshold=0.05))
    strict = replace(model, card=replace(model.card, threshold=0.99))
    for paths, threshold in (
        (model.paths(clips), 0.5),
        (model.paths(clips, 0.05), 0.05),
        (lenient.paths(clips), 0.05),
        (strict.paths(clips), 0.5),
    ):
        np.testing.assert_array_equal(paths.any(axis=1), probabilities >= threshold)
    assert model.paths(clips[labels == 0]).any(axis=1).mean() < 0.1


def test_frames_and_all_paths_show_only_the_real_call(cli, tmp_path):
    write(tmp_path / "clips" / "a.wav", noise())
    write(tmp_path / "clips" / "b.wav", with_calls([0.5]))
    cli("frames", tmp_path / "clips", "--out", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert {row["clip_name"] for row in rows if row["positive_state"] != "1"} == {"b.wav"}
    paths = whaleview.trace_paths(whaleview.read_source(tmp_path / "clips"))
    assert paths.uses(3)[0].tolist() == [1]
    assert paths.example_frames.lanes[0].state_names[2:5] == ("early", "middle", "late")


@pytest.mark.parametrize("name", ["thesis-left-right", "thesis-hmm", "psk-svm"])
def test_the_papers_models_keep_their_own_paths(name):
    assert not assumes_call(whaleview.load_model(name).scorer)
