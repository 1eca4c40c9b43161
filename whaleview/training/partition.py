"""Dividing clips into the three sets of the thesis: for training, selection and the test."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.charts.chart import Chart, Heatmap, TextMark, colour, ink_on
from whaleview.evaluation.splits import assign_folds
from whaleview.training.dataset import Dataset
from whaleview.training.recipes import Recipe

TRAIN = 0
SELECT = 1
TEST = 2
# Section 6.4.1 splits the clips into ninths: four to train, two to select and three to test.
ROLE_OF_NINTH = np.array([TRAIN, SELECT, TEST, TRAIN, TEST, TRAIN, SELECT, TEST, TRAIN])
# Section 6.3 has other clips to test on.
ROLE_OF_THIRD = np.array([TRAIN, SELECT, TRAIN])
CHART_COLUMNS = 1000


@dataclass(frozen=True, eq=False)
class Partition:
    """Three sets of clips that have no sound in common."""

    training: Dataset
    selection: Dataset
    test: Dataset
    method: str  # where the test clips came from, for a model's card

    def __post_init__(self) -> None:
        for part in (self.training, self.selection, self.test):
            require(
                len(set(part.training_set.labels)) == 2,
                "Too little data: each part of the split needs both 0 and 1.",
            )

    @classmethod
    def of_ninths(cls, data: Dataset, recipe: Recipe) -> "Partition":
        """Keep a third for the test, and train on two thirds of the rest."""
        roles = _assign_roles(data, recipe, ROLE_OF_NINTH)
        return cls(
            training=_subset(data, roles == TRAIN),
            selection=_subset(data, roles == SELECT),
            test=_subset(data, roles == TEST),
            method=f"the test third of model selection, split: {recipe.split}",
        )

    @classmethod
    def with_test_set(cls, data: Dataset, test: Dataset, recipe: Recipe) -> "Partition":
        """Train on two thirds of `data`, and test on the sounds of `test` that are not in it."""
        is_new = ~np.isin(test.hashes, data.hashes)
        require(
            len(set(test.training_set.labels[is_new])) == 2,
            "The test clips need both 0 and 1 among those that are not also clips to train on.",
        )
        roles = _assign_roles(data, recipe, ROLE_OF_THIRD)
        return cls(
            training=_subset(data, roles == TRAIN),
            selection=_subset(data, roles == SELECT),
            test=_subset(test, is_new),
            method="a separate test set, after model selection",
        )

    def chart(self) -> Chart:
        """Chart how the clips of each label are divided, as figures 6.2 and 6.3 do."""
        parts = {"training": self.training, "selection": self.selection, "test": self.test}
        legend = {name: colour(index) for index, name in enumerate(parts)}
        cell_centres = 100 * (np.arange(CHART_COLUMNS) + 0.5) / CHART_COLUMNS
        cells = []
        texts = []
        for y, label in enumerate((NOT_CALL, CALL), 1):
            counts = np.array(
                [np.sum(part.training_set.labels == label) for part in parts.values()]
            )
            shares = 100 * counts / counts.sum()
            ends = shares.cumsum()
            cells.append(np.searchsorted(ends, cell_centres))
            for x, count, fill in zip(ends - shares / 2, counts, legend.values(), strict=True):
                texts.append(TextMark(x, y, f"{count:,}", ink_on(fill)))
        return Chart(
            title="The clips in each set",
            x_label="Share of the label's clips (%)",
            y_label="Label",
            picture=Heatmap.of_categories(np.array(cells), (0, 100, 0.5, 2.5), legend),
            texts=texts,
            y_names=("0", "1"),
            height=0.5,
        )


def _assign_roles(data: Dataset, recipe: Recipe, role_of_fold: Ints) -> Ints:
    """Return whether each clip is to TRAIN, SELECT or TEST."""
    groups = data.groups if recipe.split == "blocks" else None
    folds = assign_folds(data.training_set.labels, groups, len(role_of_fold), recipe.seed)
    return role_of_fold[folds]


def _subset(data: Dataset, chosen: Mask) -> Dataset:
    columns: dict[str, Any] = {
        name: value[chosen] for name, value in vars(data).items() if isinstance(value, np.ndarray)
    }
    return replace(data, training_set=data.training_set.subset(chosen), **columns)
