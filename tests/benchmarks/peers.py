"""The engine from Python, beside the fastest peers, on the same clips and the same cores."""

import warnings
from functools import partial

import librosa
import numpy as np
import torch
from hmmlearn.hmm import GMMHMM
from pomegranate.distributions import Normal
from pomegranate.gmm import GeneralMixtureModel
from pomegranate.hmm import DenseHMM
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import whaleview
from tests.benchmarks.measure import against, best, line, shown
from tests.support import cornell
from whaleview.base.parallel import blocks, each
from whaleview.models.em import Expanded, Schedule, Shape, fit_density, improve
from whaleview.models.gaussians import expand
from whaleview.models.hmm import shifted

RATE_HZ = 2000
LIBROSA_OPTIONS = {
    "sr": RATE_HZ,
    "n_mfcc": 13,
    "n_fft": 512,
    "hop_length": 166,
    "n_mels": 22,
    "center": False,
    "htk": True,
    "window": "hamming",
}
GMM_SEEDS = range(3)


def in_pomegranate(hmm):
    """Return the same HMM as pomegranate's."""
    start, transitions, weights, means, covariances = (
        torch.tensor(array, dtype=torch.float32) for array in hmm.arrays().values()
    )
    states = []
    for priors, state_means, state_covariances in zip(weights, means, covariances, strict=True):
        components = list(map(Normal, state_means, state_covariances))
        states.append(GeneralMixtureModel(components, priors=priors / priors.sum()))
    return DenseHMM(states, edges=transitions, starts=start, check_data=False)


def time_scoring(model, clips):
    positive = in_pomegranate(model.scorer.positive)
    negative = in_pomegranate(model.scorer.negative)

    def peer_score(batch):
        mfccs = librosa.feature.mfcc(y=batch, **LIBROSA_OPTIONS)[:, 1:].swapaxes(1, 2)
        features = torch.from_numpy(np.ascontiguousarray(mfccs / 10))
        return positive.log_probability(features) - negative.log_probability(features)

    for batch in (clips[:1], clips):
        ours_s = best(partial(model.score, batch, RATE_HZ), 7)
        peer_s = best(partial(peer_score, batch))
        title = f"`thesis-hmm`, samples to scores, {len(batch):,}"
        against(title, ours_s, "librosa + pomegranate", peer_s)


def time_em_iteration(hmm, features):
    frames = Expanded(features, True)
    centred = shifted(hmm, -frames.centre)
    tensor = torch.from_numpy(features)

    def peer_iteration():
        peer = in_pomegranate(hmm)
        peer.summarize(tensor)
        peer.from_summaries()

    ours_s = best(lambda: improve(centred, frames, 1e-4), 5)
    against("One EM iteration, 15 x 3, 5,000 clips", ours_s, "pomegranate", best(peer_iteration))


def time_gmm_fitting(points):
    """Both stop when the log-likelihood of a point gains less than 0.001 in an iteration."""
    schedule = Schedule(1, "absolute", 1e-3 * len(points))
    fit_density(points[:500, None], Shape(), schedule, 0)  # so that no import is timed
    ours = {}
    theirs = {}

    def fit_ours():
        for seed in GMM_SEEDS:
            ours[seed] = fit_density(points[:, None], Shape(components=10), schedule, seed)

    def fit_theirs():
        for seed in GMM_SEEDS:
            theirs[seed] = GaussianMixture(10, random_state=seed).fit(points)

    ours_s = best(fit_ours, 1)
    peer_s = best(fit_theirs, 1)
    # On small matrices a second thread can slow the peer down, so it gets the better of the two.
    with threadpool_limits(1):
        peer_s = min(peer_s, best(fit_theirs, 1))
    frames = Expanded(points[:, None], True)
    reached = np.mean([frames.log_likelihoods(density).mean() for density in ours.values()])
    peer_reached = np.mean([mixture.score(points) for mixture in theirs.values()])
    against(
        f"GMM of 10, {len(points):,} frames, to {reached:.2f} a frame",
        ours_s / len(GMM_SEEDS),
        f"scikit-learn, to {peer_reached:.2f}",
        peer_s / len(GMM_SEEDS),
    )


def time_viterbi(hmm, features):
    frames = Expanded(features, True)
    centred = shifted(hmm, -frames.centre)
    peer = GMMHMM(15, 3, covariance_type="full")
    peer.startprob_, peer.transmat_, peer.weights_, peer.means_, peer.covars_ = (
        hmm.arrays().values()
    )

    def our_paths(batch):
        parts = blocks(len(batch), 500)
        return list(each(lambda part: centred.paths(expand(batch[part], True)), parts))

    def peer_paths(batch):
        return [peer.predict(clip) for clip in batch]

    for batch in (frames.features[:1], frames.features):
        ours_s = best(partial(our_paths, batch), 5)
        # hmmlearn takes one clip at a time, so a sample of them gives its time.
        sample = batch[:50]
        peer_s = best(partial(peer_paths, sample), 2) * len(batch) / len(sample)
        against(f"Viterbi, features to paths, {len(batch):,}", ours_s, "hmmlearn", peer_s)


def time_sample_models(clips):
    for name in whaleview.sample_models():
        seconds = best(partial(whaleview.load_model(name).score, clips, RATE_HZ), 2)
        rate = f"{len(clips) / seconds:,.0f} clips a second"
        line(f"`{name}`, samples to scores, 5,000", shown(seconds), "", rate)


def run():
    warnings.simplefilter("ignore")
    clips, _ = cornell(slice(1, None, 4))
    model = whaleview.load_model("thesis-hmm")
    features = model.scorer.front_end.features(clips)
    time_scoring(model, clips)
    time_em_iteration(model.scorer.negative, features)
    for points in (features[:, 10], features.reshape(-1, 12)):
        time_gmm_fitting(np.unique(points, axis=0))
    time_viterbi(model.scorer.negative, features)
    time_sample_models(clips)
