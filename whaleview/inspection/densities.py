"""Looking at HMMs themselves: their distances, their transitions, and samples from them."""

from collections.abc import Sequence

import numpy as np

from whaleview.base.arguments import require_kind
from whaleview.base.errors import require
from whaleview.charts.chart import DIVERGING, Chart, Heatmap
from whaleview.models.classifier import Classifier
from whaleview.models.em import Expanded
from whaleview.models.hmm import Density
from whaleview.models.pair import PairScorer

THESIS_FRAMES = 22
CLIPS_FOR_DISTANCE = 400
CLIPS_FOR_CHART = 4


def distance(first: Density, second: Density, frames: int = THESIS_FRAMES, seed: int = 0) -> float:
    """Estimate Juang and Rabiner's distance between two HMMs.

    It is the log-likelihood that is lost for each frame when one HMM must explain what the other
    generates, averaged over both directions.

    Parameters
    ----------
    first, second : Hmm or FrameMixtures
        Two densities over the same features, such as ``model.scorer.positive``.
    frames : int, optional
        The length of the sequences that are generated. By default it is the thesis's 22.
    seed : int, optional
        Seeds the generation.

    Returns
    -------
    float
        In nats for each frame.
    """
    for density in (first, second):
        require_kind(density, Density, "an HMM, such as model.scorer.positive")
    require(
        first.mixtures.dimensions == second.mixtures.dimensions,
        "The two HMMs use different features.",
    )
    has_full_covariances = first.mixtures.full or second.mixtures.full
    losses = []
    for source, other in ((first, second), (second, first)):
        features, _ = source.sample(frames, CLIPS_FOR_DISTANCE, np.random.default_rng(seed))
        sampled = Expanded(features.astype(np.float32), has_full_covariances)
        lost = sampled.log_likelihoods(source) - sampled.log_likelihoods(other)
        losses.append(lost.mean() / frames)
    return float(np.mean(losses))


def distances(model: Classifier, others: Sequence[Classifier]) -> dict[str, float]:
    """Measure from the model's positive density to its negative, and to comparable positives."""
    scorer = model.scorer
    if not isinstance(scorer, PairScorer):
        return {}
    targets = {"its negative model": scorer.negative}
    for other in others:
        if isinstance(other.scorer, PairScorer) and other.scorer.front_end == scorer.front_end:
            targets[f"the positive model of {other.name}"] = other.scorer.positive
    frames = scorer.front_end.frame_count(model.window_samples)
    return {name: distance(scorer.positive, target, frames) for name, target in targets.items()}


def model_charts(model: Classifier, seed: int = 0) -> list[Chart]:
    """Chart the model's transition matrix, and clips sampled from it, as far as it has those."""
    scorer = model.scorer
    charts = []
    if scorer.chain and scorer.chain.states > 1:
        transitions = Heatmap.of_cells(scorer.chain.transitions, scale="Probability")
        charts.append(Chart("Transitions", "To state", "From state", picture=transitions))
    if isinstance(scorer, PairScorer):
        frames = scorer.front_end.frame_count(model.window_samples)
        rng = np.random.default_rng(seed)
        for name, density in (("positive", scorer.positive), ("negative", scorer.negative)):
            features, _ = density.sample(frames, CLIPS_FOR_CHART, rng)
            spectra_db = scorer.front_end.spectra_db(features)  # (clips, frames, filters)
            # With one frame there is no mean over time, so the mean is over the clips.
            spectra_db -= spectra_db.mean(axis=1 if frames > 1 else 0, keepdims=True)
            side_by_side = Heatmap(
                values=np.concatenate(spectra_db).T,
                extent=(0.5, CLIPS_FOR_CHART + 0.5, 0.5, spectra_db.shape[2] + 0.5),
                colours=DIVERGING,
                scale="dB above the mean",
            )
            title = f"Sampled from the {name} model"
            charts.append(Chart(title, "Sample", "Filter", picture=side_by_side))
    return charts
