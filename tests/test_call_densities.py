"""The arithmetic of `call-hmm`, against scipy, hmmlearn and finite differences."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from tests.other_calls import tone
from tests.support import noise
from whaleview.dsp.resampling import resample
from whaleview.models.call import discrimination
from whaleview.models.call.decoding import WINDOW_FRAMES, emissions_of, peak_frames
from whaleview.models.call.densities import CallDensities, unit_mixtures
from whaleview.models.call.patches import PADDING, padded, patch_size, patches
from whaleview.models.call.states import background_states, call_chain

BANDS = 8


def random_densities(spread=1.0, dimensions=4):
    rng = np.random.default_rng(0)

    def mixtures(states, components):
        means = rng.normal(0, spread, (states, components, dimensions))
        return unit_mixtures(rng.dirichlet(5 * np.ones(components), states), means)

    size = patch_size(BANDS)
    return CallDensities(
        centre=rng.normal(0, 0.3, size).astype(np.float32),
        projection=rng.normal(0, size**-0.5, (size, dimensions)).astype(np.float32),
        call=mixtures(5, 3),
        background=mixtures(1, 4),
    )


def random_ratios(*shape):
    return np.random.default_rng(1).exponential(3, (*shape, BANDS)).astype(np.float32)


def scipy_log_ratios(densities, patch_values):
    """(states, frames), from (frames, size) patches."""
    features = (patch_values.astype(float) - densities.centre) @ densities.projection

    def logs(mixtures):
        each = [
            [multivariate_normal.logpdf(features, mean) for mean in one] for one in mixtures.means
        ]
        return logsumexp(each, axis=1, b=mixtures.weights[..., None])

    return logs(densities.call) - logs(densities.background)


def hmmlearn_score_and_path(chain, emissions):
    """From (states, frames) emissions. It has no final states, so the last frame enforces them."""

    class GivenEmissions(pytest.importorskip("hmmlearn.base").BaseHMM):
        def _compute_log_likelihood(self, emissions):
            return emissions

    hmm = GivenEmissions(chain.states)
    hmm.startprob_, hmm.transmat_ = chain.start, chain.transitions
    emissions = np.array(emissions.T, float, order="C")
    emissions[-1, chain.end == 0] = -1e9
    return hmm.score(emissions), hmm.decode(emissions)[1]


@pytest.mark.parametrize("spread", [1, 30], ids=["near", "too far for float32's exp"])
def test_log_ratios_match_scipy(spread):
    densities = random_densities(spread)
    ratios = random_ratios(1500)
    expected = scipy_log_ratios(densities, patches(ratios))
    assert densities.log_ratios(ratios) == pytest.approx(expected, rel=1e-4, abs=1e-3 * spread)


def test_a_patch_depends_only_on_the_frames_around_it():
    ratios = random_ratios(40)
    alone = patches(ratios[20 - PADDING : 21 + PADDING])[0]
    assert patches(padded(ratios))[20] == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize("call_states", [2, 8, 12])
def test_every_path_passes_through_each_part_of_the_call(call_states):
    chain = call_chain(call_states)
    log_ratios = np.random.default_rng(0).normal(-3, 6, (call_states + 2, 6, WINDOW_FRAMES))
    emissions = emissions_of(log_ratios, np.ones((6, WINDOW_FRAMES), bool))
    scores, paths = chain.log_likelihood(emissions), chain.viterbi(emissions).T
    parts = set(range(chain.states)) - set(background_states(call_states))
    for window, (score, path) in enumerate(zip(scores, paths, strict=True)):
        expected, expected_path = hmmlearn_score_and_path(chain, emissions[..., window])
        assert score == pytest.approx(expected) and path.tolist() == expected_path.tolist()
        assert set(path.tolist()) >= parts and len(parts) == call_states


def test_a_calls_score_path_and_bounds_match_scipy_and_hmmlearn(downsweeps):
    scorer = downsweeps.model.scorer
    front_end = scorer.front_end
    samples = noise(4.0)
    samples[3400:4400] += 0.05 * tone(np.arange(1000) / 2000, (300, 150))
    samples = resample(samples, 2000, front_end.rate_hz)
    prediction, frames = scorer.explain(samples)

    ratios = front_end.ratios(front_end.power(samples))
    log_ratios = scipy_log_ratios(scorer.densities, patches(padded(ratios)))
    centred = round(1.95 / front_end.hop_s) - WINDOW_FRAMES // 2
    references = {}
    for first in range(centred - 3, centred + 4):
        window = log_ratios[:, None, first : first + WINDOW_FRAMES]
        emissions = emissions_of(window, np.ones((1, WINDOW_FRAMES), bool))[..., 0]
        references[first] = hmmlearn_score_and_path(scorer.chain, emissions)
    # The scorer places the window by a quicker rule, so it need only be one of these.
    first = min(references, key=lambda first: abs(references[first][0] - prediction.scores[0]))
    score, path = references[first]
    assert prediction.scores[0] == pytest.approx(score, abs=0.01)
    assert score > 0.9 * max(score for score, _ in references.values())
    lane = frames.lanes[0]
    assert lane.path[first : first + WINDOW_FRAMES].tolist() == path.tolist()
    in_call = first + np.flatnonzero(~np.isin(path, lane.background))
    expected_s = np.array([in_call[0], in_call[-1] + 1]) * front_end.hop_s
    assert prediction.bounds_s[0] == pytest.approx(expected_s)
    assert expected_s == pytest.approx([1.7, 2.2], abs=0.1)


def test_of_equal_peaks_close_together_only_the_first_is_taken():
    scores = np.zeros(200)
    scores[[0, 50, 52, 100, 103, 199]] = 1, 2, 2, 3, 4, 1
    assert [peak for peak in peak_frames(scores).tolist() if scores[peak]] == [0, 50, 103, 199]


def test_the_discriminative_gradient_matches_finite_differences():
    densities = random_densities()
    is_audio = np.ones((4, WINDOW_FRAMES), bool)
    is_audio[0, :9] = False
    batch = discrimination._Batch(patches(random_ratios(4, WINDOW_FRAMES + 2 * PADDING)), is_audio)
    is_call = np.array([True, False, True, False])
    slope, threshold = 0.1, -10.0
    parameters = discrimination._parameters(densities)

    def loss(changed):
        moved = discrimination._densities(densities.centre, changed)
        log_ratios = scipy_log_ratios(moved, np.concatenate(batch.patches))
        emissions = emissions_of(log_ratios.reshape(-1, *is_audio.shape), is_audio)
        logits = slope * (call_chain(moved.call_states).log_likelihood(emissions) - threshold)
        # The gradient leaves out the factor of the slope, which the optimiser would undo.
        return np.logaddexp(0, np.where(is_call, -logits, logits)).sum() / slope

    gradients = discrimination._gradients(densities, batch, is_call, slope, threshold)
    rng = np.random.default_rng(2)
    for index, gradient in enumerate(gradients):
        for _ in range(2):
            step = 1e-5 * rng.normal(size=gradient.shape)
            up, down = ([array.astype(float) for array in parameters] for _ in range(2))
            up[index] += step
            down[index] -= step
            change = (loss(up) - loss(down)) / 2
            assert np.sum(gradient * step) == pytest.approx(change, rel=1e-2, abs=1e-8)
