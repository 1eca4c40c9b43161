from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

from whaleview.base.errors import WhaleviewError
from whaleview.models.chain import Chain
from whaleview.models.em import Expanded, Schedule, Shape, fit_density, improve
from whaleview.models.gaussians import Mixtures, expand
from whaleview.models.hmm import Hmm, shifted


def random_hmm(states, components, full=True, size=3, seed=0):
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(states, components, size, size))
    covariances = roots @ roots.mT / size + 0.3 * np.eye(size)
    return Hmm.from_arrays(
        rng.dirichlet(np.ones(states)),
        rng.dirichlet(np.ones(states), states),
        rng.dirichlet(5 * np.ones(components), states),
        rng.normal(0, 2, (states, components, size)),
        covariances if full else np.diagonal(covariances, axis1=2, axis2=3),
    )


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.integers(1, 4),
    st.integers(1, 5),
    st.booleans(),
    st.sampled_from([1, 2000]),
)
def test_recursions_match_enumerating_every_path(seed, states, frames, left_right, spread):
    chain = Chain.left_right(states) if left_right else random_hmm(states, 1, seed=seed).chain
    emissions = np.random.default_rng(seed).normal(0, spread, (states, frames, 1))
    paths = np.array(list(product(range(states), repeat=frames)))
    with np.errstate(divide="ignore"):
        logs = np.log(chain.start[paths[:, 0]]) + np.log(
            chain.transitions[paths[:, :-1], paths[:, 1:]]
        ).sum(1)
    logs += emissions[paths, np.arange(frames), 0].sum(axis=1)
    weights, counts = np.exp(logs - logsumexp(logs)), np.zeros((states, states))
    np.add.at(counts, (paths[:, :-1], paths[:, 1:]), weights[:, None])
    found = chain.posteriors(emissions)
    assert found.log_likelihood[0] == pytest.approx(logsumexp(logs))
    assert chain.log_likelihood(emissions)[0] == pytest.approx(logsumexp(logs))
    np.testing.assert_array_equal(chain.viterbi(emissions)[:, 0], paths[logs.argmax()])
    np.testing.assert_allclose(
        found.states[..., 0], [weights @ (paths == s) for s in range(states)], atol=1e-7
    )
    np.testing.assert_allclose(found.transitions, counts, atol=1e-7)


@pytest.mark.parametrize("full", [True, False])
def test_likelihood_path_and_posteriors_match_hmmlearn(full):
    ours = random_hmm(4, 3, full)
    hmmlearn = pytest.importorskip("hmmlearn.hmm")
    theirs = hmmlearn.GMMHMM(4, 3, covariance_type="full" if full else "diag")
    theirs.startprob_, theirs.transmat_, theirs.weights_, theirs.means_, theirs.covars_ = (
        ours.arrays().values()
    )
    clips = ours.sample(30, 5, np.random.default_rng(1))[0]
    terms = expand(clips, full)
    np.testing.assert_allclose(ours.log_likelihood(terms), [theirs.score(clip) for clip in clips])
    np.testing.assert_array_equal(ours.paths(terms).T, [theirs.predict(clip) for clip in clips])
    decoding = ours.decode(terms[..., :1])
    np.testing.assert_allclose(decoding.posteriors.T, theirs.predict_proba(clips[0]), atol=1e-9)
    assert decoding.log_likelihoods.sum() == pytest.approx(theirs.score(clips[0]))


def one_step(hmm, clips):
    frames = Expanded(clips, hmm.mixtures.full)
    return shifted(improve(shifted(hmm, -frames.centre), frames, 1e-9)[0], frames.centre)


def test_an_em_step_matches_hmmlearn():
    start = random_hmm(3, 1)
    clips = random_hmm(3, 1, seed=5).sample(20, 50, np.random.default_rng(1))[0]
    hmmlearn = pytest.importorskip("hmmlearn.hmm")
    theirs = hmmlearn.GaussianHMM(
        3, "full", n_iter=1, init_params="", covars_prior=0, covars_weight=0
    )
    theirs.startprob_, theirs.transmat_ = start.chain.start, start.chain.transitions
    theirs.means_, theirs.covars_ = start.mixtures.means[:, 0], start.mixtures.covariances[:, 0]
    theirs.fit(np.concatenate(clips), [20] * 50)
    ours = one_step(start, clips)
    np.testing.assert_allclose(ours.chain.start, theirs.startprob_, atol=1e-5)
    np.testing.assert_allclose(ours.chain.transitions, theirs.transmat_, atol=1e-5)
    np.testing.assert_allclose(ours.mixtures.means[:, 0], theirs.means_, atol=1e-5)
    np.testing.assert_allclose(ours.mixtures.covariances[:, 0], theirs.covars_, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Best performing initialization")
@pytest.mark.parametrize("full", [True, False])
def test_an_em_step_matches_scikit_learn(full):
    start = random_hmm(1, 4, full)
    clips = start.sample(1, 2000, np.random.default_rng(1))[0]
    weights, means, covariances = (array[0] for array in list(start.arrays().values())[2:])
    theirs = GaussianMixture(
        4,
        covariance_type="full" if full else "diag",
        max_iter=1,
        reg_covar=0,
        weights_init=weights,
        means_init=means,
        precisions_init=np.linalg.inv(covariances) if full else 1 / covariances,
    ).fit(clips[:, 0])
    ours = one_step(start, clips).mixtures
    for found, expected in zip(
        (ours.weights, ours.means, ours.covariances),
        (theirs.weights_, theirs.means_, theirs.covariances_),
        strict=True,
    ):
        np.testing.assert_allclose(found[0], expected, atol=1e-5)


def test_samples_have_the_models_statistics():
    hmm = random_hmm(2, 1)
    features, states = hmm.sample(50, 2000, np.random.default_rng(0))
    own = features[states == 1]
    np.testing.assert_allclose(own.mean(axis=0), hmm.mixtures.means[1, 0], atol=0.05)
    np.testing.assert_allclose(np.cov(own.T), hmm.mixtures.covariances[1, 0], atol=0.08)
    assert states[:, 1:][states[:, :-1] == 0].mean() == pytest.approx(
        hmm.chain.transitions[0, 1], abs=0.01
    )


@pytest.mark.parametrize("kind", ["gmm", "frame-gmms", "ergodic", "left-right"])
def test_em_never_gets_worse_and_repeats_exactly(kind):
    clips = random_hmm(3, 2).sample(6, 300, np.random.default_rng(0))[0].astype(np.float32)
    runs = {}
    first = fit_density(
        clips,
        Shape(kind, 3, 2),
        Schedule(2),
        7,
        lambda run, _, x: runs.setdefault(run, []).append(x),
    )
    assert len(runs) >= 2
    assert all(np.diff(values).min() > -1e-3 for values in runs.values())
    again, other = (fit_density(clips, Shape(kind, 3, 2), Schedule(2), seed) for seed in (7, 8))
    np.testing.assert_array_equal(again.mixtures.means, first.mixtures.means)
    assert not np.array_equal(other.mixtures.means, first.mixtures.means)


def test_termination_is_relative_or_absolute():
    assert Schedule(termination="relative", tolerance=1e-4).has_converged(-10000, -9999.5)
    assert not Schedule(termination="absolute", tolerance=1e-4).has_converged(-10000, -9999.5)


@pytest.mark.parametrize("self_loops", [True, False])
def test_left_right_models_keep_their_zeros(self_loops):
    clips = np.random.default_rng(0).normal(size=(100, 8, 2))
    chain = fit_density(clips, Shape("left-right", 4, self_loops=self_loops), Schedule(1), 0).chain
    np.testing.assert_array_equal(
        chain.transitions > 0, Chain.left_right(4, self_loops).transitions > 0
    )


def test_call_bounds_put_the_middle_state_on_the_call():
    clips = np.random.default_rng(0).normal(size=(60, 20, 2))
    clips[:, 15:18] += 3
    bounds = np.where(np.arange(60)[:, None] < 10, [15.0, 17.0], np.nan)
    shape = Shape("left-right", 3, start_from_bounds=True)
    hmm = fit_density(clips, shape, Schedule(1, max_iterations=1), 0, call_frames=bounds)
    np.testing.assert_allclose(hmm.mixtures.means[:, 0, 0], [0, 3, 0], atol=0.3)
    with pytest.raises(WhaleviewError, match="call bounds"):
        fit_density(clips, shape, Schedule(), 0)


def test_identical_frames_give_a_sound_model():
    clips = np.ones((30, 4, 3), np.float32)
    hmm = fit_density(clips, Shape("ergodic", 2, 3), Schedule(1), 0)
    assert np.isfinite(hmm.log_likelihood(expand(clips + 5.0, True))).all()


def test_a_covariance_that_is_not_positive_is_refused():
    with pytest.raises(WhaleviewError, match="positive definite"):
        Mixtures(np.ones((1, 1)), np.zeros((1, 1, 2)), np.array([[[[1.0, 2], [2, 1]]]]))
