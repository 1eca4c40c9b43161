"""Making a model from HMMs that were trained elsewhere."""

from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import ArrayLike

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.limits import MAX_MODEL_BYTES
from whaleview.dsp.cepstra import CepstralFrontEnd
from whaleview.models.card import Card
from whaleview.models.classifier import Classifier
from whaleview.models.hmm import Hmm
from whaleview.models.pair import PairScorer
from whaleview.training.recipes import Recipe

ARRAYS = ("start", "transitions", "weights", "means", "covariances")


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
