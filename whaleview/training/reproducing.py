"""Reproducing the thesis's section 6.4: tables 6.6 to 6.9 and figures 6.4 to 6.10."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.files import StrPath, as_path
from whaleview.base.progress import Progress, part, silent
from whaleview.base.report import Report
from whaleview.base.warning import reporting_to
from whaleview.charts.figures import save_charts
from whaleview.evaluation.charts import LabelledScores, confusion_chart, curve_charts
from whaleview.importing.clip_loading import load_clip
from whaleview.inspection.clip_charts import clip_charts
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import TrainingMonitor
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.store.view import StoreView, require_store
from whaleview.tables.cells import write_cells
from whaleview.training.dataset import Dataset, for_training, load_dataset
from whaleview.training.fitting import fit
from whaleview.training.recipes import Recipe, load_recipe
from whaleview.training.selection import Selection, select

SELECTED_RECIPES = ("thesis-gmm", "thesis-frame-gmms", "thesis-hmm")
LEFT_RIGHT_RECIPE = "thesis-left-right"
LEFT_RIGHT_COMPONENTS = (1, 2, 3, 4)
EXAMPLE_CLIPS = 3


def reproduce(
    store: StoreView,
    folder: StrPath,
    changes: Mapping[str, object] | None = None,
    report: Report | None = None,
    progress: Progress | None = None,
    class_name: str | None = None,
) -> list[Selection]:
    """Redo the thesis's tables 6.6 to 6.9 and figures 6.4 to 6.10, with its random split.

    Parameters
    ----------
    store : Store
        Its clips that are labelled 0 or 1 are used.
    folder : str or path
        Where the CSV and PNG files go. It is created if need be.
    changes : mapping, optional
        Settings to change in every recipe, as for `Recipe.changed`.
    report : Report, optional
        Collects notes, and the clips that were skipped. Without it, those cause a warning.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.
    class_name : str, optional
        The class to train for. By default it is the store's selected class.

    Returns
    -------
    list of Selection
        The model selections for thesis-gmm, thesis-frame-gmms and thesis-hmm.
    """
    require_store(store)
    folder = as_path(folder)
    progress = progress or silent
    changes = {"split": "random", **(changes or {})}
    recipes = [load_recipe(name).changed(changes) for name in SELECTED_RECIPES]
    left_right_recipe = load_recipe(LEFT_RIGHT_RECIPE).changed(changes)
    step_count = len(recipes) + 1
    with reporting_to(report) as report:
        store, left_right_recipe = for_training(store, left_right_recipe, class_name, report)
        front_end = left_right_recipe.build_front_end()
        rows = labelled_rows(training_labels(store))
        data = load_dataset(store, rows, front_end, 0, report, progress)
        folder.mkdir(exist_ok=True)
        selections = [
            select(store, recipe, report=report, progress=part(progress, step, step_count))
            for step, recipe in enumerate(recipes)
        ]
    _write_selections(selections, folder)
    _write_comparison(selections, folder)

    ergodic = selections[-1]
    last_step = part(progress, len(recipes), step_count)
    left_right = _fit_left_right(data, left_right_recipe, ergodic.test.rows, last_step)
    examples = _best_scoring_calls(ergodic.test)
    _write_paths(store, examples, [ergodic.model], folder / "figure-6.9.png")
    _write_paths(store, examples, left_right, folder / "figure-6.10.png")
    return selections


def _write_selections(selections: Sequence[Selection], folder: Path) -> None:
    """Write tables and figures 6.6 to 6.8: each type's best sizes, and its confusion matrix."""
    for number, selection in enumerate(selections, 6):
        table = [("positive", "negative", "auc"), *selection.top()]
        write_cells(folder / f"table-6.{number}.csv", table)
        save_charts(selection.chart(), folder / f"table-6.{number}.png")
        matrix = confusion_chart(selection.test, selection.test.corner_probability)
        save_charts(matrix, folder / f"figure-6.{number}.png")


def _write_comparison(selections: Sequence[Selection], folder: Path) -> None:
    """Write table 6.9, and the ROC and precision-recall curves of figures 6.4 and 6.5."""
    table: list[Sequence[object]] = [("model", "best_accuracy", "best_f1", "auc")]
    for selection in selections:
        figures = selection.test.curves.figures()
        table.append(
            (selection.model.name, figures["best_accuracy"], figures["best_f1"], figures["auc"])
        )
    write_cells(folder / "table-6.9.csv", table)
    roc, precision_recall = curve_charts([selection.test for selection in selections])
    save_charts(roc, folder / "figure-6.4.png")
    save_charts(precision_recall, folder / "figure-6.5.png")


def _fit_left_right(
    data: Dataset, recipe: Recipe, test_rows: Ints, progress: Progress
) -> list[Classifier]:
    """Fit a left-right model of each size to the clips that are not for testing."""
    is_for_training = ~np.isin(data.rows, test_rows)
    models = []
    for count in LEFT_RIGHT_COMPONENTS:
        changes = {
            "name": f"left-right, {count} in each state",
            "model.positive.components": count,
            "model.negative.components": count,
        }
        monitor = TrainingMonitor(progress)
        models.append(fit(data, recipe.changed(changes), is_for_training, [], monitor))
    return models


def _best_scoring_calls(test: LabelledScores) -> Ints:
    call_scores = np.where(test.labels == 1, test.scores, -np.inf)
    return test.rows[np.argsort(-call_scores)[:EXAMPLE_CLIPS]]


def _write_paths(store: StoreView, rows: Ints, models: Sequence[Classifier], out: Path) -> None:
    """Write a figure with a column for each clip: its spectrogram, then each model's path."""
    columns = []
    for row in rows.tolist():
        sound = load_clip(store, row, models[0])
        columns.append(clip_charts(store.clips.name[row], sound, models, negatives=False))
    charts = [chart for across in zip(*columns, strict=True) for chart in across]
    save_charts(charts, out, columns=len(columns))
