"""Looking at HMMs themselves: their sizes, distances and transitions, and samples from them."""

from collections.abc import Sequence

import numpy as np

from whaleview.base.arguments import require_kind
from whaleview.base.errors import require
from whaleview.charts.chart import DIVERGING, Chart, Heatmap
from whaleview.dsp.call_bands import FRAMES_PER_CALL
from whaleview.inspection.call_states import mixture_charts, state_charts, state_distances
from whaleview.models.call.scorer import CallScorer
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
    if isinstance(scorer, CallScorer):
        return {"its background": float(state_distances(scorer)[1:-1].mean())}
    if not isinstance(scorer, PairScorer):
        return {}
    targets = {"its negative model": scorer.negative}
    for other in others:
        if isinstance(other.scorer, PairScorer) and other.scorer.front_end == scorer.front_end:
            targets[f"the positive model of {other.name}"] = other.scorer.positive
    frames = scorer.front_end.frame_count(model.window_samples)
    return {name: distance(scorer.positive, target, frames) for name, target in targets.items()}


def model_sizes(model: Classifier) -> dict[str, object]:
    """List the model's rate and band and, if it was sized to its calls, what that gave."""
    scorer = model.scorer
    sizes: dict[str, object] = {"rate": f"{model.rate_hz:,} Hz"}
    sizes["filters"] = f"{scorer.front_end.bank.count}, from {_band_text(model.band_hz)}"
    if isinstance(scorer, CallScorer):
        front_end = scorer.front_end
        densities = scorer.densities
        frame_s = front_end.frame_samples / front_end.rate_hz
        sizes |= {
            "typical call": f"{FRAMES_PER_CALL * front_end.hop_s:.3g} s,"
            f" {_band_text(scorer.call_band_hz)}",
            "frames": f"{frame_s:.3g} s, every {front_end.hop_s:.3g} s",
            "states": f"{scorer.chain.states}, of which the call has {densities.call_states}",
            "Gaussians": f"{densities.call.weights.shape[1]} a state, and"
            f" {densities.background.weights.size} for the background",
            "features": densities.call.dimensions,
        }
    return sizes


def _band_text(band_hz: tuple[float, float]) -> str:
    return f"{band_hz[0]:,.0f} to {band_hz[1]:,.0f} Hz"


def model_pages(model: Classifier) -> dict[str, list[Chart]]:
    """Chart the model itself and then each of its mixtures that can be shown, by their titles."""
    pages = {"The model itself": model_charts(model)}
    if isinstance(model.scorer, CallScorer):
        for name, charts in mixture_charts(model.scorer).items():
            pages[f"Mixture of {name}"] = charts
    return pages


def model_charts(model: Classifier, seed: int = 0) -> list[Chart]:
    """Chart the model's transitions, and its states' spectra or clips that are sampled from it."""
    scorer = model.scorer
    charts = []
    if scorer.chain and scorer.chain.states > 1:
        transitions = Heatmap.of_cells(scorer.chain.transitions, scale="Probability")
        names = [str(state + 1) for state in range(scorer.chain.states)]
        axes = ("To state", "From state")
        charts.append(Chart("Transitions", *axes, (), transitions, x_names=names, y_names=names))
    if isinstance(scorer, CallScorer):
        charts += state_charts(scorer)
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
