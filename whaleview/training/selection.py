"""Model selection as in the thesis's section 6.3.1: train each size once, then try every pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.checkpoint import Checkpoint
from whaleview.base.errors import require
from whaleview.base.parallel import each
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.base.settings import to_settings
from whaleview.charts.chart import Chart, Picture
from whaleview.evaluation.charts import LabelledScores
from whaleview.evaluation.metrics import ThresholdCurves
from whaleview.evaluation.splits import assign_folds
from whaleview.models.card import TrainingManifest
from whaleview.models.cepstral import all_features
from whaleview.models.classifier import Classifier
from whaleview.models.em import Expanded, Schedule, Shape, fit_density
from whaleview.models.hmm import Density, density_from_arrays
from whaleview.models.pair import PairScorer
from whaleview.store.queries import labelled_rows
from whaleview.store.view import StoreView
from whaleview.training.calibration import calibrated
from whaleview.training.dataset import load_dataset
from whaleview.training.fitting import new_card
from whaleview.training.recipes import Recipe

# Section 6.4.1 deals out ninths: four to train, two to select and three to test.
ROLES = np.array([0, 1, 2, 0, 2, 0, 1, 2, 0])
TRAIN, SELECT, TEST = range(3)
TOP = 5


@dataclass(frozen=True, eq=False)
class Selection:
    shapes: Sequence[Shape]
    aucs: Floats  # (positive, negative), on the selection clips
    model: Classifier  # the best pair
    test: LabelledScores  # that pair, on clips that neither training nor selection saw

    def top(self) -> list[tuple[str, str, float]]:
        best = np.unravel_index(np.argsort(-self.aucs, axis=None)[:TOP], self.aucs.shape)
        return [
            (size(self.shapes[p]), size(self.shapes[n]), float(self.aucs[p, n]))
            for p, n in zip(*best, strict=True)
        ]

    def text(self) -> str:
        unit = (
            "components" if self.shapes[0].type.endswith(("gmm", "gmms")) else "states x components"
        )
        figures = self.test.curves.figures()
        return "\n".join(
            [
                f"{self.model.name}, by {unit}",
                f"{'positive':>10}{'negative':>10}{'AUC':>9}",
                *(
                    f"{positive:>10}{negative:>10}{auc:>9.4f}"
                    for positive, negative, auc in self.top()
                ),
                f"The best, on {len(self.test.labels):,} test clips: AUC {figures['auc']:.4f}, "
                f"accuracy {figures['best_accuracy']:.4f}, F1 {figures['best_f1']:.4f}",
            ]
        )

    def chart(self) -> Chart:
        names, picture = (
            [size(shape) for shape in self.shapes],
            Picture.of_cells(self.aucs, scale="AUC"),
        )
        return Chart(
            self.model.name, "Negative model", "Positive model", (), picture, (), names, names
        )


def size(shape: Shape) -> str:
    return (
        f"{shape.states}x{shape.components}"
        if shape.type in ("ergodic", "left-right")
        else str(shape.components)
    )


def grid(shape: Shape, states: Sequence[int] = (), components: Sequence[int] = ()) -> list[Shape]:
    """By default, table 6.1's sizes for this type of model."""
    has_states = shape.type in ("ergodic", "left-right")
    usual_states = (5, 10, 15) if shape.type == "ergodic" else (shape.states,)
    return [
        replace(shape, states=count, components=each_state)
        for count in (states or usual_states if has_states else (1,))
        for each_state in components or range(1, 5 if has_states else 11)
    ]


def select(
    store: StoreView,
    recipe: Recipe,
    states: Sequence[int] = (),
    components: Sequence[int] = (),
    report: Report | None = None,
    progress: Progress = silent,
) -> Selection:
    """Finished models are cached, so running it again after an interruption carries on."""
    require(recipe.kind == "pair", "Model selection is for recipes of the kind 'pair'.")
    data = load_dataset(
        store,
        labelled_rows(store),
        recipe.build_front_end(),
        recipe.window_s,
        report or Report(),
        progress,
    )
    front_end, options, labels = (
        recipe.build_front_end(),
        recipe.build_options(),
        data.training_set.labels,
    )
    roles = ROLES[
        assign_folds(
            labels, data.groups if recipe.split == "blocks" else None, len(ROLES), recipe.seed
        )
    ]
    for role in (TRAIN, SELECT, TEST):
        require(
            len(set(labels[roles == role])) == 2,
            "Too little data: each part of the split needs both classes.",
        )
    progress("Computing features", 0.0)
    features = all_features(front_end, data.training_set.clips)
    shapes = grid(options.positive, states, components)
    trial = Expanded(features[roles == SELECT], options.positive.covariance == "full")
    tasks = [(label, shape) for label in (1, 0) for shape in shapes]
    finished: list[Density] = []

    def train_one(task: tuple[int, Shape]) -> Density:
        own = features[(roles == TRAIN) & (labels == task[0])]
        return _density(
            own,
            task[1],
            options.em,
            recipe.seed,
            lambda: progress("Training the grid", len(finished) / len(tasks)),
        )

    finished.extend(each(train_one, tasks))
    positives, negatives = np.split(np.array([trial.log_likelihoods(one) for one in finished]), 2)
    truth = labels[roles == SELECT]
    aucs = np.array(
        [
            [ThresholdCurves.of(ours - theirs, truth).auc for theirs in negatives]
            for ours in positives
        ]
    )
    p, n = divmod(int(aucs.argmax()), len(shapes))
    recipe = recipe.changed(
        {"model.positive": to_settings(shapes[p]), "model.negative": to_settings(shapes[n])}
    )
    card = calibrated(new_card(recipe, data), positives[p] - negatives[n], truth)
    used = data.hashes[roles != TEST]
    model = Classifier(
        PairScorer(front_end, finished[p], finished[len(shapes) + n]),
        card,
        TrainingManifest.of(used, np.full(len(used), np.nan)),
    )
    scores = model.score(data.training_set.clips[roles == TEST], model.rate_hz)
    test = LabelledScores(
        model.name,
        scores,
        model.probability(scores),
        labels[roles == TEST],
        data.rows[roles == TEST],
    )
    validation = {
        "method": f"the test third of model selection, split: {recipe.split}",
        **test.curves.figures(),
    }
    return Selection(shapes, aucs, replace(model, card=replace(card, validation=validation)), test)


def _density(
    features: Floats, shape: Shape, schedule: Schedule, seed: int, tick: Callable[[], None]
) -> Density:
    checkpoint = Checkpoint("selection", (features.shape, shape, schedule, seed), features)
    if arrays := checkpoint.load():
        return density_from_arrays(arrays)
    density = fit_density(features, shape, schedule, seed, lambda *_: tick())
    checkpoint.save(density.arrays())
    return density
