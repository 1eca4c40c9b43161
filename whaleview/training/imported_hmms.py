"""Making a model from HMMs that were trained elsewhere."""

from collections.abc import Mapping
from dataclasses import replace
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

ARRAY_NAMES = ("start", "transitions", "weights", "means", "covariances")
DEFAULT_WINDOW_S = 2.0


def model_from_arrays(
    positive: Mapping[str, ArrayLike],
    negative: Mapping[str, ArrayLike],
    front_end: CepstralFrontEnd | None = None,
    name: str = "imported",
    window_s: float = DEFAULT_WINDOW_S,
) -> Classifier:
    """Make a classifier from two GMM-HMMs that were fitted to ``front_end.features``.

    Parameters
    ----------
    positive, negative : mapping of str to array
        The HMM of calls and that of everything else. Each has ``start`` (S), ``transitions``
        (S, S), ``weights`` (S, M), ``means`` (S, M, D) and ``covariances`` (S, M, D) or
        (S, M, D, D): hmmlearn's ``startprob_``, ``transmat_``, ``weights_``, ``means_`` and
        ``covars_``.
    front_end : CepstralFrontEnd, optional
        The front end that gave the features. By default it is the thesis's.
    name : str, optional
        The model's name.
    window_s : float, optional
        The length of the clips that the HMMs were fitted to.

    Returns
    -------
    Classifier
        The model. Its probabilities are not calibrated.
    """
    scorer = PairScorer(front_end or CepstralFrontEnd(), _as_hmm(positive), _as_hmm(negative))
    card = Card(name, "A pair of GMM-HMMs trained elsewhere, not calibrated.", window_s=window_s)
    return Classifier(scorer, card)


def model_from_files(positive: Path, negative: Path, recipe: Recipe) -> Classifier:
    """Make a classifier from two .npz files of arrays, with the front end of a recipe."""
    front_end = recipe.build_front_end()
    require(recipe.kind == "pair", "Choose a recipe of the kind 'pair' for its front end.")
    assert isinstance(front_end, CepstralFrontEnd)
    model = model_from_arrays(
        _load_arrays(positive),
        _load_arrays(negative),
        front_end=front_end,
        name=recipe.name,
        window_s=recipe.window_s or DEFAULT_WINDOW_S,
    )
    return replace(model, card=replace(model.card, class_name=recipe.class_name))


def _as_hmm(arrays: Mapping[str, ArrayLike]) -> Hmm:
    require(set(arrays) == set(ARRAY_NAMES), f"Each HMM needs exactly: {', '.join(ARRAY_NAMES)}.")
    try:
        return Hmm.from_arrays(*(np.asarray(arrays[name]) for name in ARRAY_NAMES))
    except (ValueError, TypeError) as error:
        raise WhaleviewError(f"The arrays do not make an HMM: {error}") from error


def _load_arrays(path: Path) -> dict[str, ArrayLike]:
    """Read an .npz file, after checking the size that it unpacks to."""
    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        require(size <= MAX_MODEL_BYTES, f"{path} is larger than the limit for a model.")
        with np.load(path, allow_pickle=False) as saved:
            return dict(saved)
    except (OSError, ValueError, BadZipFile, MemoryError) as error:
        raise WhaleviewError(f"{path} is not an .npz file of plain arrays: {error}") from error
