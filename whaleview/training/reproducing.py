"""Reproducing the thesis's experiments: the tables and figures of its sections 6.3 and 6.4."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.files import StrPath, as_path
from whaleview.base.progress import Progress, part, silent
from whaleview.base.report import Report, counted
from whaleview.base.warning import reporting_to
from whaleview.charts.figures import save_charts
from whaleview.detection.store_scoring import scored
from whaleview.evaluation.charts import LabelledScores, confusion_chart, curve_charts
from whaleview.importing.clip_loading import load_clip
from whaleview.inspection.clip_charts import clip_charts
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import TrainingMonitor
from whaleview.store.queries import labelled_rows, training_labels
from whaleview.store.store import Store
from whaleview.store.view import StoreView, require_store
from whaleview.tables.cells import write_cells
from whaleview.training.dataset import Dataset, for_training, load_dataset
from whaleview.training.fitting import fit
from whaleview.training.partition import Partition
from whaleview.training.recipes import Recipe, load_recipe
from whaleview.training.selection import Selection, Sizes, select_on

KAGGLE = "6.3"
ANALYSIS = "6.4"
# Section 6.3 takes six times as long, so it is run last, and only on request.
SECTIONS = (ANALYSIS, KAGGLE)
KAGGLE_TERMINATION = {"model.em.termination": "absolute", "model.em.tolerance": 1e-6}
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
    sections: str | Sequence[str] | None = None,
    test: Store | None = None,
) -> list[Selection]:
    """Redo the tables and figures of the thesis's section 6.4 or 6.3, with its random split.

    Finished models are cached, so running it again after an interruption carries on.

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
    sections : str or list of str, optional
        "6.3", "6.4" or both. By default it is 6.4, and also 6.3 if there is a `test`. Section 6.3
        takes about six times as long.
    test : Store, optional
        Other clips, in the place of Kaggle's private set in section 6.3. Their scores are written,
        and table 6.5 is measured on them. If there are none, or they have no labels, it is
        measured on a third of `store` that is held out.

    Returns
    -------
    list of Selection
        For each section, the model selections for thesis-gmm, thesis-frame-gmms and thesis-hmm.
        Those of section 6.4 come first.
    """
    require_store(store)
    folder = as_path(folder)
    progress = progress or silent
    sections = sections_in_order(sections, has_test=test is not None)
    if test is not None:
        require_store(test)
        require(KAGGLE in sections, "Only section 6.3 uses separate test clips.")
        require(len(test), "There are no test clips.")
    changes = {"split": "random", **(changes or {})}
    # The single GMM has the longest frame, so a window that suits it suits every model.
    recipe = load_recipe(SELECTED_RECIPES[0]).changed(changes)
    selections = []
    with reporting_to(report) as report:
        store, recipe = for_training(store, recipe, class_name, report)
        changes["class_name"] = recipe.class_name
        recipes = {section: _recipes(section, changes) for section in sections}
        left_right_recipe = load_recipe(LEFT_RIGHT_RECIPE).changed(changes)
        data = _load(store, recipe, report, progress)
        # Both partitions are made at once, so that neither can fail after hours of training.
        partitions = {
            section: _kaggle_partition(data, test, recipe, report, progress)
            if section == KAGGLE
            else Partition.of_ninths(data, recipe)
            for section in sections
        }
        folder.mkdir(exist_ok=True)
        for index, section in enumerate(sections):
            partition = partitions[section]
            own_progress = _of_section(part(progress, index, len(sections)), section)
            steps = [part(own_progress, step, 4) for step in range(4)]
            own = [
                select_on(partition, one, Sizes(), step)
                for one, step in zip(recipes[section], steps, strict=False)
            ]
            _write_sizes(own, folder)
            if section == KAGGLE:
                _write_kaggle_results(own, partition, folder)
                if test is not None:
                    _write_submissions(own, test, folder, report, steps[-1])
            else:
                _write_analysis(own, partition, folder)
                left_right = _fit_left_right(
                    data, left_right_recipe, partition.test.rows, steps[-1]
                )
                examples = _best_scoring_calls(own[-1].test)
                _write_paths(store, examples, [own[-1].model], folder / "figure-6.9.png")
                _write_paths(store, examples, left_right, folder / "figure-6.10.png")
            selections += own
    return selections


def sections_in_order(sections: str | Sequence[str] | None, has_test: bool) -> list[str]:
    """Return these sections or the default ones, once each, in the order in which they are run."""
    if sections is None:
        sections = SECTIONS if has_test else ANALYSIS
    asked = {str(section) for section in np.ravel(sections)}
    require(asked and asked <= set(SECTIONS), "Choose the thesis's section 6.3, 6.4 or both.")
    return [section for section in SECTIONS if section in asked]


def _of_section(progress: Progress, section: str) -> Progress:
    return lambda stage, fraction: progress(f"Section {section}. {stage}", fraction)


def _recipes(section: str, changes: Mapping[str, object]) -> list[Recipe]:
    """Return a recipe for each type of model. The recipes' own rule for ending EM is 6.4's."""
    termination = KAGGLE_TERMINATION if section == KAGGLE else {}
    return [load_recipe(name).changed({**termination, **changes}) for name in SELECTED_RECIPES]


def _load(store: StoreView, recipe: Recipe, report: Report, progress: Progress) -> Dataset:
    """Load the labelled clips once. The thesis's recipes share their rate and their window."""
    rows = labelled_rows(training_labels(store))
    return load_dataset(store, rows, recipe.build_front_end(), recipe.window_s, report, progress)


def _kaggle_partition(
    data: Dataset, test: Store | None, recipe: Recipe, report: Report, progress: Progress
) -> Partition:
    """Divide the clips as section 6.3 does, with a third of them as the test set if need be."""
    if test is not None and test.classes.find(data.class_name):
        labelled = test.for_class(data.class_name)
        if len(labelled_rows(training_labels(labelled))):
            window_s = data.training_set.clips.shape[1] / recipe.build_front_end().rate_hz
            test_data = _load(labelled, replace(recipe, window_s=window_s), report, progress)
            partition = Partition.with_test_set(data, test_data, recipe)
            if copy_count := len(test_data.rows) - len(partition.test.rows):
                report.notes.append(
                    f"Table 6.5 leaves out {counted(copy_count, 'test clip')} that the source has"
                    " too."
                )
            return partition
    report.notes.append(
        f"There are no test clips with labels for {data.class_name}, so table 6.5 is measured on a"
        " third of the source, which is held out."
    )
    return Partition.of_ninths(data, recipe)


def _write_sizes(selections: Sequence[Selection], folder: Path) -> None:
    """Write table 6.1, of the sizes that both sections try."""
    rows = [
        (selection.model.name, shape.states, shape.components)
        for selection in selections
        for shape in selection.shapes
    ]
    write_cells(folder / "table-6.1.csv", [("model", "states", "components"), *rows])


def _write_best_pairs(selections: Sequence[Selection], first_number: int, folder: Path) -> None:
    """Write a table of each type's five best pairs, and a heat map of them all."""
    for number, selection in enumerate(selections, first_number):
        table = [("positive", "negative", "auc"), *selection.top()]
        write_cells(folder / f"table-6.{number}.csv", table)
        save_charts(selection.chart(), folder / f"table-6.{number}.png")


def _write_kaggle_results(
    selections: Sequence[Selection], partition: Partition, folder: Path
) -> None:
    """Write figure 6.2 and tables 6.2 to 6.5."""
    save_charts(partition.chart(), folder / "figure-6.2.png")
    _write_best_pairs(selections, 2, folder)
    table: list[Sequence[object]] = [("model", "positive", "negative", "auc")]
    for selection in selections:
        positive, negative, _ = selection.top()[0]
        table.append((selection.model.name, positive, negative, selection.test.curves.auc))
    write_cells(folder / "table-6.5.csv", table)


def _write_submissions(
    selections: Sequence[Selection], test: Store, folder: Path, report: Report, progress: Progress
) -> None:
    """Write each model's log-likelihood ratio for every test clip, as Kaggle was sent."""
    names = test.clips.name.tolist()
    tables = scored(test, [selection.model for selection in selections], report, progress)
    for recipe_name, table in zip(SELECTED_RECIPES, tables, strict=True):
        rows = zip(names, table.scores().tolist(), strict=True)
        write_cells(folder / f"test-scores-{recipe_name}.csv", [("clip_name", "score"), *rows])


def _write_analysis(selections: Sequence[Selection], partition: Partition, folder: Path) -> None:
    """Write tables 6.6 to 6.9 and figures 6.3 to 6.8."""
    save_charts(partition.chart(), folder / "figure-6.3.png")
    _write_best_pairs(selections, 6, folder)
    for number, selection in enumerate(selections, 6):
        matrix = confusion_chart(selection.test, selection.test.corner_probability)
        save_charts(matrix, folder / f"figure-6.{number}.png")
    _write_comparison(selections, folder)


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
