"""What model selection needs to know of a kind of model: a grid of candidates, and their scores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from whaleview.base.arrays import Floats
from whaleview.models.em import Shape
from whaleview.models.scorer import Scorer


@dataclass(frozen=True)
class GridAxis:
    """A setting that varies along one side of a grid."""

    heading: str  # in a table
    title: str  # in a chart
    names: Sequence[str]  # of its values


@dataclass(frozen=True)
class GridLayout:
    """The settings that a grid tries."""

    shapes: Sequence[Shape]  # one for each row
    rows: GridAxis
    columns: GridAxis
    varied: str  # completes "The model, by ..."
    pair_name: str  # a format for the names of a row and a column


@dataclass(frozen=True, eq=False)
class GridCell:
    """One cell of a grid: a fitted model, and the changes to the recipe that give it."""

    scorer: Scorer
    changes: Mapping[str, object]
    scores: Floats  # (clips,): of the selection clips


@dataclass(frozen=True, eq=False)
class FittedGrid:
    """A fitted model for each row and column of a layout."""

    layout: GridLayout
    cell: Callable[[int, int], GridCell]
