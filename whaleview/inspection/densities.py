"""Distances between HMMs, and charts of their transitions and samples."""

import numpy as np

from whaleview.base.errors import require
from whaleview.charts.chart import DIVERGING, Chart, Picture
from whaleview.models.classifier import Classifier
from whaleview.models.em import Expanded
from whaleview.models.hmm import Density
from whaleview.models.pair import PairScorer

DISTANCE_CLIPS, SAMPLED_CLIPS = 400, 4


def distance(first: Density, second: Density, frames: int, seed: int = 0) -> float:
    """Juang and Rabiner's: the log-likelihood lost, per frame, when one model must explain what the
    other generates, averaged both ways."""
    require(
        first.mixtures.dimensions == second.mixtures.dimensions,
        "The two HMMs use different features.",
    )
    losses = []
    for source, other in ((first, second), (second, first)):
        features = source.sample(frames, DISTANCE_CLIPS, np.random.default_rng(seed))[0]
        sampled = Expanded(features.astype(np.float32), source.mixtures.full or other.mixtures.full)
        losses.append(
            np.mean(sampled.log_likelihoods(source) - sampled.log_likelihoods(other)) / frames
        )
    return float(np.mean(losses))


def distances(model: Classifier, others: list[Classifier]) -> dict[str, float]:
    """From the model's positive density to its negative, and to each comparable model's
    positive."""
    scorer = model.scorer
    if not isinstance(scorer, PairScorer):
        return {}
    rivals = {"its negative model": scorer.negative} | {
        f"the positive model of {other.name}": other.scorer.positive
        for other in others
        if isinstance(other.scorer, PairScorer) and other.scorer.front_end == scorer.front_end
    }
    frames = scorer.front_end.frame_count(model.window_samples)
    return {name: distance(scorer.positive, rival, frames) for name, rival in rivals.items()}


def model_charts(model: Classifier, seed: int = 0) -> list[Chart]:
    """The transition matrix and sampled clips, where the model has such."""
    scorer, charts = model.scorer, []
    if scorer.chain and scorer.chain.states > 1:
        picture = Picture.of_cells(scorer.chain.transitions, scale="Probability")
        charts.append(Chart("Transitions", "To state", "From state", (), picture))
    if isinstance(scorer, PairScorer):
        frames, rng = (
            scorer.front_end.frame_count(model.window_samples),
            np.random.default_rng(seed),
        )
        for name, density in (("positive", scorer.positive), ("negative", scorer.negative)):
            spectra = scorer.front_end.spectra_db(density.sample(frames, SAMPLED_CLIPS, rng)[0])
            spectra -= spectra.mean(axis=1 if frames > 1 else 0, keepdims=True)
            extent = 0.5, SAMPLED_CLIPS + 0.5, 0.5, spectra.shape[2] + 0.5
            picture = Picture(
                np.concatenate(spectra).T, extent, DIVERGING, scale="dB above the mean"
            )
            charts.append(Chart(f"Sampled from the {name} model", "Sample", "Filter", (), picture))
    return charts
