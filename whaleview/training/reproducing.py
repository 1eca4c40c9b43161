"""The thesis's section 6.4, done again: tables 6.6 to 6.9 and figures 6.4 to 6.10."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from whaleview.base.progress import Progress, part, silent
from whaleview.base.report import Report
from whaleview.charts.figures import save_charts
from whaleview.evaluation.charts import confusion_chart, curve_charts
from whaleview.importing.clip_loading import load_clip
from whaleview.inspection.clip_charts import clip_charts
from whaleview.models.scorer import TrainingMonitor
from whaleview.store.queries import labelled_rows
from whaleview.store.view import StoreView
from whaleview.tables.cells import write_cells
from whaleview.training.dataset import load_dataset
from whaleview.training.fitting import fit
from whaleview.training.recipes import load_recipe
from whaleview.training.selection import Selection, select

RECIPES = ("thesis-gmm", "thesis-frame-gmms", "thesis-hmm")
EXAMPLES = 3


def reproduce(
    store: StoreView,
    folder: Path,
    changes: Mapping[str, Any],
    report: Report,
    progress: Progress = silent,
) -> list[Selection]:
    recipes = [
        load_recipe(name).changed({"split": "random", **changes})
        for name in (*RECIPES, "thesis-left-right")
    ]
    data = load_dataset(
        store, labelled_rows(store), recipes[0].build_front_end(), 0, report, progress
    )
    folder.mkdir(exist_ok=True)
    results = [
        select(store, recipe, report=report, progress=part(progress, index, 4))
        for index, recipe in enumerate(recipes[:3])
    ]
    for number, result in enumerate(results, 6):
        write_cells(
            folder / f"table-6.{number}.csv", [("positive", "negative", "auc"), *result.top()]
        )
        save_charts([result.chart()], folder / f"table-6.{number}.png")
        save_charts(
            [confusion_chart(result.test, result.test.corner_probability)],
            folder / f"figure-6.{number}.png",
        )
    columns = ("best_accuracy", "best_f1", "auc")
    rows = [
        (one.model.name, *(one.test.curves.figures()[name] for name in columns)) for one in results
    ]
    write_cells(folder / "table-6.9.csv", [("model", *columns), *rows])
    for number, chart in enumerate(curve_charts([result.test for result in results]), 4):
        save_charts([chart], folder / f"figure-6.{number}.png")

    test, monitor = results[2].test, TrainingMonitor(part(progress, 3, 4))
    left_right = []
    for count in range(1, 5):
        sizes = {f"model.{side}.components": count for side in ("positive", "negative")}
        recipe = recipes[3].changed({"name": f"left-right, {count} in each state", **sizes})
        left_right.append(fit(data, recipe, ~np.isin(data.rows, test.rows), [], monitor))
    chosen = test.rows[np.argsort(-np.where(test.labels == 1, test.scores, -np.inf))[:EXAMPLES]]
    sounds = {store.clips.name[row]: load_clip(store, row) for row in chosen.tolist()}
    for number, models in ((9, [results[2].model]), (10, left_right)):
        stacks = [
            clip_charts(name, sound, models, negatives=False) for name, sound in sounds.items()
        ]
        charts = [chart for row in zip(*stacks, strict=True) for chart in row]
        save_charts(charts, folder / f"figure-6.{number}.png", columns=len(stacks))
    return results
