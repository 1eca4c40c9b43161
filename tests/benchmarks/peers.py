"""The engine from Python, beside the fastest peers, on the same clips and the same cores."""

import warnings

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


def in_pomegranate(hmm):
    start, transitions, weights, means, covariances = (
        torch.tensor(x, dtype=torch.float32) for x in hmm.arrays().values()
    )
    states = [
        GeneralMixtureModel(
            [Normal(m, c) for m, c in zip(own_means, own, strict=True)],
            priors=priors / priors.sum(),
        )
        for priors, own_means, own in zip(weights, means, covariances, strict=True)
    ]
    return DenseHMM(states, edges=transitions, starts=start, check_data=False)


def run():
    warnings.simplefilter("ignore")
    clips, model = cornell(slice(1, None, 4))[0], whaleview.load_model("thesis-hmm")
    scorer = model.scorer
    peers = [in_pomegranate(hmm) for hmm in (scorer.positive, scorer.negative)]

    def peer_score(some):
        options = {
            "n_fft": 512,
            "hop_length": 166,
            "n_mels": 22,
            "center": False,
            "htk": True,
            "window": "hamming",
        }
        mfccs = librosa.feature.mfcc(y=some, sr=2000, n_mfcc=13, **options)[:, 1:].swapaxes(1, 2)
        features = torch.from_numpy(np.ascontiguousarray(mfccs / 10))
        return peers[0].log_probability(features) - peers[1].log_probability(features)

    for some in (clips[:1], clips):
        ours, theirs = (
            best(lambda x=some: model.score(x, 2000), 7),
            best(lambda x=some: peer_score(x)),
        )
        against(
            f"`thesis-hmm`, samples to scores, {len(some):,}", ours, "librosa + pomegranate", theirs
        )

    features, hmm = scorer.front_end.features(clips), scorer.negative
    frames, tensor = Expanded(features, True), torch.from_numpy(features)
    centred = shifted(hmm, -frames.centre)

    def peer_step():
        peer = in_pomegranate(hmm)
        peer.summarize(tensor)
        peer.from_summaries()

    against(
        "One EM iteration, 15 x 3, 5,000 clips",
        best(lambda: improve(centred, frames, 1e-4), 5),
        "pomegranate",
        best(peer_step),
    )

    for points in (features[:, 10], features.reshape(-1, 12)):
        gmm_race(np.unique(points, axis=0))

    peer = GMMHMM(15, 3, covariance_type="full")
    peer.startprob_, peer.transmat_, peer.weights_, peer.means_, peer.covars_ = (
        hmm.arrays().values()
    )
    for some in (frames.features[:1], frames.features):
        ours = best(
            lambda x=some: list(
                each(lambda part: centred.paths(expand(x[part], True)), blocks(len(x), 500))
            ),
            5,
        )
        # hmmlearn takes one clip at a time, so a sample of them gives its time.
        theirs = (
            best(lambda x=some: [peer.predict(clip) for clip in x[:50]], 2)
            * len(some)
            / len(some[:50])
        )
        against(f"Viterbi, features to paths, {len(some):,}", ours, "hmmlearn", theirs)

    for name in whaleview.sample_models():
        other = whaleview.load_model(name)
        seconds = best(lambda m=other: m.score(clips, 2000), 2)
        line(
            f"`{name}`, samples to scores, 5,000",
            shown(seconds),
            "",
            f"{len(clips) / seconds:,.0f} clips a second",
        )


def gmm_race(points):
    """Both stop when the log-likelihood of a point gains less than 0.001 in an iteration."""
    ours, theirs = [], []
    schedule = Schedule(1, "absolute", 1e-3 * len(points))
    fit_density(points[:500, None], Shape(), schedule, 0)
    ours_s = best(
        lambda: [
            ours.append(fit_density(points[:, None], Shape(components=10), schedule, seed))
            for seed in range(3)
        ],
        1,
    )
    peer_s = best(
        lambda: [
            theirs.append(GaussianMixture(10, random_state=seed).fit(points)) for seed in range(3)
        ],
        1,
    )
    # On small matrices a second thread can slow it down, so it gets the better of the two.
    with threadpool_limits(1):
        alone_s = best(
            lambda: [GaussianMixture(10, random_state=seed).fit(points) for seed in range(3)], 1
        )
    peer_s = min(peer_s, alone_s)
    reached = np.mean([Expanded(points[:, None], True).log_likelihoods(one).mean() for one in ours])
    peer_reached = np.mean([one.score(points) for one in theirs])
    title = f"GMM of 10, {len(points):,} frames, to {reached:.2f} a frame"
    against(title, ours_s / 3, f"scikit-learn, to {peer_reached:.2f}", peer_s / 3)
