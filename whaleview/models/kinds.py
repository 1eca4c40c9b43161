"""The kinds of model, by the names that recipes and model files use."""

from whaleview.base.errors import require
from whaleview.models.call.scorer import CallScorer
from whaleview.models.pair import PairScorer
from whaleview.models.psk import PskScorer
from whaleview.models.scorer import Scorer
from whaleview.models.upcall.scorer import UpcallScorer

KINDS: dict[str, type[Scorer]] = {
    "call": CallScorer,
    "pair": PairScorer,
    "psk": PskScorer,
    "network": UpcallScorer,
}


def scorer_type(kind: str) -> type[Scorer]:
    """Look up the scorer class for the name of a kind."""
    require(kind in KINDS, f"There is no kind of model '{kind}'. Choose from: {', '.join(KINDS)}.")
    return KINDS[kind]


def kind_of(scorer: Scorer) -> str:
    """Look up the name of a scorer's kind."""
    return next(name for name, kind in KINDS.items() if isinstance(scorer, kind))
