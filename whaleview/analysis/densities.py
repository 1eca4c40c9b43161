"""Looking at HMMs themselves, and bringing one in from elsewhere."""

from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import ArrayLike

from whaleview.analysis.charts.chart import DIVERGING, Chart, Picture
from whaleview.analysis.recipes import Recipe
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.limits import MAX_MODEL_BYTES
from whaleview.dsp.cepstra import CepstralFrontEnd
from whaleview.models.card import Card
from whaleview.models.classifier import Classifier
from whaleview.models.em import Expanded
from whaleview.models.hmm import Density, Hmm
from whaleview.models.pair import PairScorer

ARRAYS = ("start", "transitions", "weights", "means", "covariances")
DISTANCE_CLIPS, SAMPLED_CLIPS = 400, 4


def model_from_arrays(
    positive: Mapping[str, ArrayLike],
    negative: Mapping[str, ArrayLike],
    front_end: CepstralFrontEnd | None = None,
    name: str = "imported",
    window_s: float = 2.0,
) -> Classifier:
    """A classifier from two GMM-HMMs that were fitted to `front_end.features`.

    Each has `start` (S), `transitions` (S, S), `weights` (S, M), `means` (S, M, D) and
    `covariances` (S, M, D) or (S, M, D, D): hmmlearn's `startprob_`, `transmat_`, `weights_`,
    `means_` and `covars_`. Its probabilities are not calibrated.
    """
    for arrays in (positive, negative):
        require(set(arrays) == set(ARRAYS), f"Each HMM needs exactly: {', '.join(ARRAYS)}.")
    try:
        hmms = [
            Hmm.from_arrays(*(np.asarray(one[key]) for key in ARRAYS))
            for one in (positive, negative)
        ]
    except (ValueError, TypeError) as error:
        raise WhaleviewError(f"The arrays do not make an HMM: {error}") from error
    card = Card(name, "A pair of GMM-HMMs trained elsewhere, not calibrated.", window_s=window_s)
    return Classifier(PairScorer(front_end or CepstralFrontEnd(), *hmms), card)


def model_from_files(positive: Path, negative: Path, recipe: Recipe) -> Classifier:
    """From two .npz files of those arrays, and the recipe whose front end they were fitted to."""
    require(recipe.kind == "pair", "Choose a recipe of the kind 'pair' for its front end.")
    arrays = _load_arrays(positive), _load_arrays(negative)
    return model_from_arrays(*arrays, recipe.build_front_end(), recipe.name, recipe.window_s or 2.0)


def _load_arrays(path: Path) -> dict[str, ArrayLike]:
    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        require(size <= MAX_MODEL_BYTES, f"{path} is larger than the limit for a model.")
        with np.load(path, allow_pickle=False) as saved:
            return dict(saved)
    except (OSError, ValueError, BadZipFile, MemoryError) as error:
        raise WhaleviewError(f"{path} is not an .npz file of plain arrays: {error}") from error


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
