"""Add a detector's scores to a store from Python."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, SupportsFloat

import numpy as np

from whaleview.base.arguments import require_kind
from whaleview.base.arrays import Floats
from whaleview.base.errors import require
from whaleview.base.report import some_of
from whaleview.models.files import sample_models
from whaleview.store.runs import add_detections, add_imported_run
from whaleview.store.season_schema import Detections
from whaleview.store.store import Store

if TYPE_CHECKING:
    import pandas


def add_scores(
    store: Store,
    detector: str,
    scores: "Mapping[str, SupportsFloat] | pandas.Series",
    *,
    class_name: str | None = None,
    lower_is_better: bool | None = None,
) -> None:
    """Add a detector's scores for some of a store's clips. They are saved when this returns.

    The window, `audit`, `evaluate`, `suspects` and `scored` then take the detector's name. Scoring
    a clip again replaces its score, and leaves those of the other clips.

    Parameters
    ----------
    store : Store
        The store that has the clips.
    detector : str
        The detector's name.
    scores : mapping or pandas.Series
        A finite number for each clip's name, in any units. A clip that is left out is one that the
        detector did not report.
    class_name : str, optional
        The class that it detects, which is added if the store lacks it. By default it is the
        store's selected class.
    lower_is_better : bool, optional
        True for a distance. By default it stays as it was for this detector, or else is False.

    Examples
    --------
    >>> add_scores(store, "my-network", {"a.wav": 3.1, "b.wav": -0.4})
    """
    require_kind(store, Store, "a store, from read_source(path) or Store.open(path)")
    require_kind(detector, str, "the detector's name")
    require(
        detector.strip() not in sample_models(),
        f"{detector} is one of whaleview's models. Give the detector another name.",
    )
    require(
        hasattr(scores, "items") and getattr(scores, "ndim", 1) == 1,
        "Expected a mapping or a pandas Series of clip names to scores, but got"
        f" {type(scores).__name__}.",
    )
    names, values = _names_and_numbers(scores)
    rows = store.rows(names)
    repeated = np.flatnonzero(np.bincount(rows) > 1)
    require(
        not len(repeated),
        f"These clips have more than one score: {some_of(store.clips.name.tolist(repeated))}.",
    )
    with store.changing() as contents:
        run_id = add_imported_run(
            contents, detector, class_name or store.class_name, lower_is_better
        )
        add_detections(contents, Detections(len(rows), run=run_id, clip=rows, score=values))


def _names_and_numbers(
    scores: "Mapping[str, SupportsFloat] | pandas.Series",
) -> tuple[list[str], Floats]:
    names = []
    values = []
    for name, value in scores.items():
        if not isinstance(name, str):
            require_kind(name, str, "clips' names, as in store.names, as the keys of the scores")
        names.append(str(name))
        values.append(_number(value))
    require(names, "There are no scores to add.")
    numbers = np.array(values)
    wrong = [names[index] for index in np.flatnonzero(~np.isfinite(numbers)).tolist()]
    require(
        not wrong,
        f"The score is not a finite number for {some_of(wrong)}. Leave out a clip that has none.",
    )
    return names, numbers


def _number(value: object) -> float:
    """Return a number as a float, and anything else, such as text, as NaN."""
    if isinstance(value, float):
        return value
    # A network's output is often an array or a tensor with no dimensions.
    is_number = isinstance(value, Real) or getattr(value, "ndim", None) == 0
    try:
        return float(value) if is_number and isinstance(value, SupportsFloat) else math.nan
    except (TypeError, ValueError, OverflowError):
        return math.nan
