"""Model selection as in the thesis's section 6.3.1: train each size once, then try every pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Floats, Ints, Mask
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
from whaleview.evaluation.splits import assign_folds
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
from whaleview.training.recipes import Recipe, as_recipe

TRAIN = 0
SELECT = 1
TEST = 2
# Section 6.4.1 splits the clips into ninths: four to train, two to select and three to test.
ROLE_OF_NINTH = np.array([TRAIN, SELECT, TEST, TRAIN, TEST, TRAIN, SELECT, TEST, TRAIN])
TOP_PAIRS = 5
# The sizes of table 6.1.
THESIS_ERGODIC_STATES = (5, 10, 15)
THESIS_HMM_COMPONENTS = range(1, 5)
THESIS_GMM_COMPONENTS = range(1, 11)


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The result of trying every pair of sizes for the positive and the negative model.

    Attributes
    ----------
    shapes : list of Shape
        The sizes that were tried.
    aucs : array, shape (sizes, sizes)
        The AUC on the selection clips, by the positive model's size and then the negative's.
    model : Classifier
        The best pair.
    test : LabelledScores
        That pair's scores for clips that neither training nor selection used.
    """

    shapes: Sequence[Shape]
    aucs: Floats
    model: Classifier
    test: LabelledScores

    def __repr__(self) -> str:
        positive, negative, _ = self.top()[0]
        return (
            f"<Selection for {self.model.name}: {positive} against {negative} is the best of"
            f" {self.aucs.size:,} pairs, test AUC {self.test.curves.auc:.3f}>"
        )

    def top(self) -> list[tuple[str, str, float]]:
        """Return the five best pairs, each as its positive size, negative size and AUC."""
        names = [size_name(shape) for shape in self.shapes]
        best = np.argsort(-self.aucs, axis=None)[:TOP_PAIRS]
        pairs = zip(*np.unravel_index(best, self.aucs.shape), strict=True)
        return [
            (names[positive], names[negative], float(self.aucs[positive, negative]))
            for positive, negative in pairs
        ]

    def text(self) -> str:
        """Return a table of the best pairs, and the best one's figures on the test clips."""
        unit = "states x components" if _has_states(self.shapes[0]) else "components"
        lines = [f"{self.model.name}, by {unit}", f"{'positive':>10}{'negative':>10}{'AUC':>9}"]
        for positive, negative, auc in self.top():
            lines.append(f"{positive:>10}{negative:>10}{auc:>9.4f}")
        figures = self.test.curves.figures()
        lines.append(
            f"The best, on {len(self.test.labels):,} test clips: AUC {figures['auc']:.4f}, "
            f"accuracy {figures['best_accuracy']:.4f}, F1 {figures['best_f1']:.4f}"
        )
        return "\n".join(lines)

    def chart(self) -> Chart:
        """Return a heat map of every pair's AUC."""
        names = [size_name(shape) for shape in self.shapes]
        return Chart(
            title=self.model.name,
            x_label="Negative model",
            y_label="Positive model",
            picture=Heatmap.of_cells(self.aucs, scale="AUC"),
            x_names=names,
            y_names=names,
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
) -> Selection:
    """Find the best sizes for a positive and a negative model, and test that pair.

    Finished models are cached, so running it again after an interruption carries on.

    Parameters
    ----------
    store : Store
        Its clips that are labelled 0 or 1 are used.
    recipe : Recipe, str or path
        A recipe of the kind "pair", a bundled recipe's name, or a recipe file.
    states, components : int or list of int, optional
        The numbers of states, and of components in each, to try. By default they are those of the
        thesis's table 6.1.
    report : Report, optional
        Collects notes, and the clips that were skipped. Without it, those cause a warning.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.
    class_name : str, optional
        The class to train for, whose name the model carries. By default it is the store's selected
        class, unless the recipe names another.

    Returns
    -------
    Selection
    """
    require_store(store)
    recipe = as_recipe(recipe)
    progress = progress or silent
    front_end = recipe.build_front_end()
    require(recipe.kind == "pair", "Model selection is for recipes of the kind 'pair'.")
    assert isinstance(front_end, CepstralFrontEnd)
    shapes = size_grid(
        recipe.build_options().positive, np.ravel(states).tolist(), np.ravel(components).tolist()
    )
    with reporting_to(report) as report:
        store, recipe = for_training(store, recipe, class_name, report)
        rows = labelled_rows(training_labels(store))
        data = load_dataset(store, rows, front_end, recipe.window_s, report, progress)
    labels = data.training_set.labels
    roles = _assign_roles(data, recipe)

    progress("Computing features", 0.0)
    features = all_features(front_end, data.training_set.clips)
    positives, negatives = _fit_grid(features, labels, roles == TRAIN, shapes, recipe, progress)

    selection_labels = labels[roles == SELECT]
    selection_frames = Expanded(features[roles == SELECT], shapes[0].covariance == "full")
    positive_logs = [selection_frames.log_likelihoods(density) for density in positives]
    negative_logs = [selection_frames.log_likelihoods(density) for density in negatives]
    aucs = np.empty((len(shapes), len(shapes)))
    for positive, negative in np.ndindex(aucs.shape):
        scores = positive_logs[positive] - negative_logs[negative]
        aucs[positive, negative] = ThresholdCurves.of(scores, selection_labels).auc

    positive, negative = divmod(int(aucs.argmax()), len(shapes))
    best_sizes = {
        "model.positive": to_settings(shapes[positive]),
        "model.negative": to_settings(shapes[negative]),
    }
    scores = positive_logs[positive] - negative_logs[negative]
    card = calibrated(new_card(recipe.changed(best_sizes), data), scores, selection_labels)
    used_hashes = data.hashes[roles != TEST]
    manifest = TrainingManifest.of(used_hashes, np.full(len(used_hashes), np.nan))
    scorer = PairScorer(front_end, positives[positive], negatives[negative])
    model = Classifier(scorer, card, manifest)

    test = _test_scores(model, data, roles == TEST)
    method = f"the test third of model selection, split: {recipe.split}"
    card = replace(
        card, validation={"class": data.class_name, "method": method, **test.curves.figures()}
    )
    return Selection(shapes, aucs, replace(model, card=card), test)


def _has_states(shape: Shape) -> bool:
    return shape.type in ("ergodic", "left-right")


def _assign_roles(data: Dataset, recipe: Recipe) -> Ints:
    """Return whether each clip is to TRAIN, SELECT or TEST."""
    labels = data.training_set.labels
    groups = data.groups if recipe.split == "blocks" else None
    roles = ROLE_OF_NINTH[assign_folds(labels, groups, len(ROLE_OF_NINTH), recipe.seed)]
    for role in (TRAIN, SELECT, TEST):
        require(
            len(set(labels[roles == role])) == 2,
            "Too little data: each part of the split needs both 0 and 1.",
        )
    return roles


def _fit_grid(
    features: Floats,
    labels: Ints,
    is_for_training: Mask,
    shapes: Sequence[Shape],
    recipe: Recipe,
    progress: Progress,
) -> tuple[list[Density], list[Density]]:
    """Return a positive and a negative density of each shape, from checkpoints where they exist."""
    schedule = recipe.build_options().em
    tasks = [(label, shape) for label in (CALL, NOT_CALL) for shape in shapes]
    densities: list[Density] = []

    def report_progress(*_: object) -> None:
        progress("Training the grid", len(densities) / len(tasks))

    def fit_one(task: tuple[int, Shape]) -> Density:
        label, shape = task
        class_features = features[is_for_training & (labels == label)]
        settings = (class_features.shape, shape, schedule, recipe.seed)
        checkpoint = Checkpoint("selection", settings, class_features)
        if arrays := checkpoint.load():
            return density_from_arrays(arrays)
        density = fit_density(class_features, shape, schedule, recipe.seed, report_progress)
        checkpoint.save(density.arrays())
        return density

    densities.extend(each(fit_one, tasks))
    return densities[: len(shapes)], densities[len(shapes) :]


def _test_scores(model: Classifier, data: Dataset, is_for_testing: Mask) -> LabelledScores:
    test_set = data.training_set.subset(is_for_testing)
    scores = model.score(test_set.clips, model.rate_hz)
    return LabelledScores(
        name=model.name,
        scores=scores,
        probabilities=model.probability(scores),
        labels=test_set.labels,
        rows=data.rows[is_for_testing],
    )
