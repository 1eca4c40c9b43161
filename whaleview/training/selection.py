"""Model selection as in the thesis's section 6.3.1: train each size once, then try every pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.checkpoint import Checkpoint
from whaleview.base.errors import require
from whaleview.base.files import StrPath
from whaleview.base.labels import CALL, NOT_CALL
from whaleview.base.parallel import each
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.base.settings import to_settings
from whaleview.base.warning import reporting_to
from whaleview.charts.chart import Chart, Heatmap
from whaleview.dsp.cepstra import CepstralFrontEnd
from whaleview.evaluation.charts import LabelledScores
from whaleview.evaluation.metrics import ThresholdCurves
from whaleview.models.card import TrainingManifest
from whaleview.models.cepstral import all_features
from whaleview.models.classifier import Classifier
from whaleview.models.em import Expanded, Shape, fit_density
from whaleview.models.hmm import Density, density_from_arrays
from whaleview.models.pair import PairScorer
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.store.view import StoreView, require_store
from whaleview.training.calibration import calibrated
from whaleview.training.dataset import Dataset, for_training, load_dataset
from whaleview.training.fitting import new_card
from whaleview.training.grid import FittedGrid, GridAxis, GridCell, GridLayout
from whaleview.training.partition import Partition
from whaleview.training.psk_grid import psk_grid
from whaleview.training.recipes import Recipe, as_recipe

TOP_PAIRS = 5
# The sizes of table 6.1.
THESIS_ERGODIC_STATES = (5, 10, 15)
THESIS_HMM_COMPONENTS = range(1, 5)
THESIS_GMM_COMPONENTS = range(1, 11)


@dataclass(frozen=True)
class Sizes:
    """The values to try. Where none are given, the kind of model has its own."""

    states: Sequence[int] = ()
    components: Sequence[int] = ()
    svm_cs: Sequence[float] = ()

    def check(self, recipe: Recipe) -> None:
        """Raise an error if the recipe's kind has no grid, or lacks a setting that is given."""
        require(
            recipe.kind in ("pair", "psk"),
            f"{recipe.name} has no grid of sizes. Model selection is for recipes of the kinds"
            " 'pair' and 'psk'.",
        )
        if recipe.kind == "psk":
            require(not self.states, f"{recipe.name} has no states. Give components, or C.")
        else:
            require(not self.svm_cs, f"{recipe.name} has no SVM. Give states, or components.")


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The result of trying every pair of values of two settings.

    For the thesis's models those are the sizes of the positive and of the negative model. For a PSK
    model they are the size of the GMM and the C of the SVM.

    Attributes
    ----------
    layout : GridLayout
        The values that were tried, in ``layout.rows.names`` and ``layout.columns.names``.
    aucs : array, shape (rows, columns)
        The AUC on the selection clips, by the first setting and then the second.
    model : Classifier
        The best pair.
    test : LabelledScores
        That pair's scores for clips that neither training nor selection used.
    """

    layout: GridLayout
    aucs: Floats
    model: Classifier
    test: LabelledScores

    def __repr__(self) -> str:
        row, column, _ = self.top()[0]
        return (
            f"<Selection for {self.model.name}: {self.layout.pair_name.format(row, column)} is the"
            f" best of {self.aucs.size:,} pairs, test AUC {self.test.curves.auc:.3f}>"
        )

    @property
    def shapes(self) -> Sequence[Shape]:
        """The sizes that were tried."""
        return self.layout.shapes

    def top(self) -> list[tuple[str, str, float]]:
        """Return the five best pairs, each as the names of its two values and its AUC."""
        # Of equal pairs, the first is the one that was kept.
        best = np.argsort(-self.aucs, axis=None, kind="stable")[:TOP_PAIRS]
        rows = self.layout.rows.names
        columns = self.layout.columns.names
        return [
            (rows[row], columns[column], float(self.aucs[row, column]))
            for row, column in zip(*np.unravel_index(best, self.aucs.shape), strict=True)
        ]

    def text(self) -> str:
        """Return a table of the best pairs, and the best one's figures on the test clips."""
        layout = self.layout
        lines = [
            f"{self.model.name}, by {layout.varied}",
            f"{layout.rows.heading:>10}{layout.columns.heading:>10}{'AUC':>9}",
        ]
        for row, column, auc in self.top():
            lines.append(f"{row:>10}{column:>10}{auc:>9.4f}")
        figures = self.test.curves.figures()
        lines.append(
            f"The best, on {len(self.test.labels):,} test clips: AUC {figures['auc']:.4f}, "
            f"accuracy {figures['best_accuracy']:.4f}, F1 {figures['best_f1']:.4f}"
        )
        return "\n".join(lines)

    def chart(self) -> Chart:
        """Return a heat map of every pair's AUC."""
        return Chart(
            title=self.model.name,
            x_label=self.layout.columns.title,
            y_label=self.layout.rows.title,
            picture=Heatmap.of_cells(self.aucs, scale="AUC"),
            x_names=self.layout.columns.names,
            y_names=self.layout.rows.names,
        )


def size_name(shape: Shape) -> str:
    """Name a size as the thesis does: "15x3" for an HMM, and "3" for a GMM."""
    return f"{shape.states}x{shape.components}" if _has_states(shape) else str(shape.components)


def size_grid(
    shape: Shape, states: Sequence[int] = (), components: Sequence[int] = ()
) -> list[Shape]:
    """Return `shape` in every size to try. By default these are table 6.1's for its type."""
    if _has_states(shape):
        states = states or (THESIS_ERGODIC_STATES if shape.type == "ergodic" else [shape.states])
        components = components or THESIS_HMM_COMPONENTS
    else:
        states = [1]
        components = components or THESIS_GMM_COMPONENTS
    return [
        replace(shape, states=state_count, components=component_count)
        for state_count in states
        for component_count in components
    ]


def select(
    store: StoreView,
    recipe: Recipe | StrPath,
    states: int | Sequence[int] = (),
    components: int | Sequence[int] = (),
    report: Report | None = None,
    progress: Progress | None = None,
    class_name: str | None = None,
    svm_c: float | Sequence[float] = (),
) -> Selection:
    """Find the best sizes for a recipe's model, and test that model.

    For the kind "pair", every size of the positive model is tried with every size of the negative.
    For "psk", every size of the GMM is tried with every C of the SVM.

    Finished models are cached, so running it again after an interruption carries on.

    Parameters
    ----------
    store : Store
        Its clips that are labelled 0 or 1 are used.
    recipe : Recipe, str or path
        A recipe of the kind "pair" or "psk", a bundled recipe's name, or a recipe file.
    states, components : int or list of int, optional
        The numbers of states, and of components in each, to try. By default they are those of the
        thesis's table 6.1, or from 16 to 256 components for "psk".
    report : Report, optional
        Collects notes, and the clips that were skipped. Without it, those cause a warning.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.
    class_name : str, optional
        The class to train for, whose name the model carries. By default it is the store's selected
        class, unless the recipe names another.
    svm_c : float or list of float, optional
        For "psk", the values of the SVM's C to try. By default they are from 0.00001 to 1.

    Returns
    -------
    Selection
    """
    require_store(store)
    recipe = as_recipe(recipe)
    progress = progress or silent
    sizes = Sizes(*(np.ravel(values).tolist() for values in (states, components, svm_c)))
    sizes.check(recipe)
    with reporting_to(report) as report:
        store, recipe = for_training(store, recipe, class_name, report)
        rows = labelled_rows(training_labels(store))
        front_end = recipe.build_front_end()
        data = load_dataset(store, rows, front_end, recipe.window_s, report, progress)
    return select_on(Partition.of_ninths(data, recipe), recipe, sizes, progress)


def select_on(partition: Partition, recipe: Recipe, sizes: Sizes, progress: Progress) -> Selection:
    """Fit a grid to the training clips, choose from it on the selection clips, and test that."""
    if recipe.kind == "psk":
        grid = psk_grid(partition, recipe, sizes.components, sizes.svm_cs, progress)
    else:
        grid = _pair_grid(partition, recipe, sizes, progress)
    labels = partition.selection.training_set.labels
    aucs = np.empty((len(grid.layout.rows.names), len(grid.layout.columns.names)))
    for row, column in np.ndindex(aucs.shape):
        aucs[row, column] = ThresholdCurves.of(grid.cell(row, column).scores, labels).auc

    best = grid.cell(*divmod(int(aucs.argmax()), aucs.shape[1]))
    card = new_card(recipe.changed(best.changes), partition.training)
    card = calibrated(card, best.scores, labels)
    used_hashes = np.append(partition.training.hashes, partition.selection.hashes)
    manifest = TrainingManifest.of(used_hashes, np.full(len(used_hashes), np.nan))
    model = Classifier(best.scorer, card, manifest)

    test = _test_scores(model, partition.test)
    validation = {"class": partition.training.class_name, "method": partition.method}
    card = replace(card, validation=validation | test.curves.figures())
    return Selection(grid.layout, aucs, replace(model, card=card), test)


def _has_states(shape: Shape) -> bool:
    return shape.type in ("ergodic", "left-right")


def _pair_grid(
    partition: Partition, recipe: Recipe, sizes: Sizes, progress: Progress
) -> FittedGrid:
    """Fit each size once for each class. A pair's score is the difference of their two."""
    front_end = recipe.build_front_end()
    assert isinstance(front_end, CepstralFrontEnd)
    shapes = size_grid(recipe.build_options().positive, sizes.states, sizes.components)
    progress("Computing features", 0.0)
    training_set = partition.training.training_set
    features = all_features(front_end, training_set.clips)
    positives, negatives = _fit_grid(features, training_set.labels, shapes, recipe, progress)

    selection_features = all_features(front_end, partition.selection.training_set.clips)
    selection_frames = Expanded(selection_features, shapes[0].covariance == "full")
    positive_logs = [selection_frames.log_likelihoods(density) for density in positives]
    negative_logs = [selection_frames.log_likelihoods(density) for density in negatives]

    def cell(positive: int, negative: int) -> GridCell:
        return GridCell(
            scorer=PairScorer(front_end, positives[positive], negatives[negative]),
            changes={
                "model.positive": to_settings(shapes[positive]),
                "model.negative": to_settings(shapes[negative]),
            },
            scores=positive_logs[positive] - negative_logs[negative],
        )

    names = [size_name(shape) for shape in shapes]
    layout = GridLayout(
        shapes=shapes,
        rows=GridAxis("positive", "Positive model", names),
        columns=GridAxis("negative", "Negative model", names),
        varied="states x components" if _has_states(shapes[0]) else "components",
        pair_name="{} against {}",
    )
    return FittedGrid(layout, cell)


def _fit_grid(
    features: Floats, labels: Ints, shapes: Sequence[Shape], recipe: Recipe, progress: Progress
) -> tuple[list[Density], list[Density]]:
    """Return a positive and a negative density of each shape, from checkpoints where they exist."""
    schedule = recipe.build_options().em
    tasks = [(label, shape) for label in (CALL, NOT_CALL) for shape in shapes]
    densities: list[Density] = []

    def report_progress(*_: object) -> None:
        progress("Training the grid", len(densities) / len(tasks))

    def fit_one(task: tuple[int, Shape]) -> Density:
        label, shape = task
        class_features = features[labels == label]
        settings = (class_features.shape, shape, schedule, recipe.seed)
        checkpoint = Checkpoint("selection", settings, class_features)
        if arrays := checkpoint.load():
            return density_from_arrays(arrays)
        density = fit_density(class_features, shape, schedule, recipe.seed, report_progress)
        checkpoint.save(density.arrays())
        return density

    densities.extend(each(fit_one, tasks))
    return densities[: len(shapes)], densities[len(shapes) :]


def _test_scores(model: Classifier, data: Dataset) -> LabelledScores:
    test_set = data.training_set
    scores = model.score(test_set.clips, model.rate_hz)
    return LabelledScores(
        name=model.name,
        scores=scores,
        probabilities=model.probability(scores),
        labels=test_set.labels,
        rows=data.rows,
    )
