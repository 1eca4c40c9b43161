"""Training a model, or selecting its size, on the store's current labels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import check_output, write_whole
from whaleview.base.progress import Progress
from whaleview.base.report import Report, figure_lines
from whaleview.charts.chart import Chart, Line, colour
from whaleview.evaluation.annotated import annotated_recordings
from whaleview.gui.desk import Desk
from whaleview.gui.dialogs import file_pickers
from whaleview.gui.dialogs.recipe_form import RecipeForm
from whaleview.gui.menus.models import keep_model
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import button, column, label, named, row, text_box
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import TrainingMonitor
from whaleview.training.fitting import train
from whaleview.training.recipes import load_recipe, recipe_names
from whaleview.training.selection import Selection, select

JOB, REDRAW_MS, SHOWN_RUNS = "training", 300, 6


class Training(QDialog):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk.window)
        self.setWindowTitle("Train and select models")
        self._desk, self.form, self.problem = desk, RecipeForm(), label(wrap=True)
        self.curves: dict[str, list[tuple[int, float]]] = {}
        self.view, self.result_text = ChartView(desk, "training"), text_box("Result")
        self.result_text.setPlainText("Choose a recipe, then Train. The result will appear here.")
        self.view.draw([Chart("Training", "Iteration", "Log-likelihood of a clip")])
        self.recipes = named(QComboBox(), "Recipe", "The settings to start from")
        self.recipes.addItems(recipe_names())
        self._recordings = named(
            QCheckBox("Also use the store's recordings"),
            "Use recordings",
            "Only if every call in them is labelled",
        )
        files = (
            button("Open…", "A recipe file", partial(desk.attempt, self._open)),
            button("Save…", "This recipe as a file", partial(desk.attempt, self._save)),
        )
        jobs = (
            button(
                "Train",
                "Train one model, save it beside the store, and use it",
                partial(desk.attempt, self.train),
            ),
            button(
                "Select sizes",
                "Try the thesis's grid of sizes, and keep the best pair",
                partial(desk.attempt, self.select),
            ),
            button("Stop", "Cancel the training", self._stop),
        )
        left = column(
            row(self.recipes, *files), self.form, self._recordings, self.problem, row(*jobs)
        )
        right = column(
            self.view,
            self.result_text,
            row(
                None,
                button("Save figure…", "PNG, SVG or PDF", partial(desk.attempt, self.view.save)),
            ),
        )
        right.setStretch(0, 3)
        right.setStretch(1, 2)
        self.setLayout(layout := row(left, right))
        layout.setStretch(1, 1)
        self.form.setMinimumWidth(400)
        self.resize(1000, 560)
        self._tick = QTimer(self, interval=REDRAW_MS)
        self._tick.timeout.connect(self._draw_curves)
        self.form.edited.connect(self._preview)
        self.recipes.textActivated.connect(self.choose)
        desk.tasks.failed.connect(self._failed)
        self.choose("thesis-hmm")

    def choose(self, recipe: str | Path) -> None:
        self.recipes.setCurrentText(str(recipe))
        loaded = load_recipe(recipe)
        self.form.show_recipe(
            loaded.changed({"name": f"my-{loaded.name}"}) if isinstance(recipe, str) else loaded
        )
        self._preview()

    def train(self) -> None:
        store, recipe = self._desk.session.store, self.form.recipe()
        recordings = annotated_recordings(store) if self._recordings.isChecked() else []

        def record(run: str, iteration: int, value: float) -> None:
            earlier = self.curves.pop(run, [])
            self.curves[run] = [
                *(point for point in earlier if point[0] < iteration),
                (iteration, value),
            ]

        self._start(
            lambda progress: train(store, recipe, recordings, TrainingMonitor(progress, record))
        )

    def select(self) -> None:
        self._start(partial(select, self._desk.session.store, self.form.recipe(), (), (), Report()))

    def hideEvent(self, _: QHideEvent) -> None:
        self._desk.bank_previewed.emit(None)

    def _start(self, work: Callable[[Progress], Classifier | Selection]) -> None:
        folder = self._desk.session.store.folder
        require(not self._desk.tasks.is_running(JOB), "A model is being trained. Stop that first.")

        def saving(progress: Progress) -> tuple[Classifier | Selection, Path]:
            result = work(progress)
            return result, keep_model(
                result.model if isinstance(result, Selection) else result, folder
            )

        self.curves = {}
        self.result_text.setPlainText("Training… You can close this and go on reviewing.")
        self._tick.start()
        self._desk.run(JOB, saving, self._finished)

    def _finished(self, found: tuple[Classifier | Selection, Path]) -> None:
        result, path = found
        self._draw_curves()
        if isinstance(result, Selection):
            self.view.draw([result.chart()])
            model, text = result.model, result.text()
        else:
            model, text = result, "\n".join(figure_lines(result.card.validation))
        self.result_text.setPlainText(f"Saved as {path}, and now in use.\n{text}")
        self._desk.use_model(model)

    def _failed(self, error: BaseException) -> None:
        if self._tick.isActive() and not self._desk.tasks.is_running(JOB):
            self.result_text.setPlainText(str(error))

    def _stop(self) -> None:
        self._desk.tasks.cancel(JOB)
        self.result_text.setPlainText("Stopped. Selection keeps the models that it had finished.")

    def _draw_curves(self) -> None:
        if not self._desk.tasks.is_running(JOB):
            self._tick.stop()
        runs = list(self.curves.copy().items())[-SHOWN_RUNS:]
        # The first guess is so poor that it would flatten the rest of the curve.
        lines = [
            _curve(points[1:] or points, name, colour(index))
            for index, (name, points) in enumerate(sorted(runs))
        ]
        if lines:
            self.view.draw([Chart("Training", "Iteration", "Log-likelihood of a clip", lines)])

    def _preview(self) -> None:
        try:
            bank = self.form.recipe().build_front_end().bank
        except WhaleviewError as error:
            self.problem.setText(str(error))
            return
        self.problem.clear()
        if self.isVisible():
            self._desk.bank_previewed.emit(bank)

    def _open(self) -> None:
        for path in file_pickers.ask_files(self._desk, "Open a recipe", "Recipes (*.toml)")[:1]:
            self.choose(path)

    def _save(self) -> None:
        recipe = self.form.recipe()
        for out in file_pickers.ask_new_file(self._desk, "Save the recipe", "recipe.toml"):
            check_output(out)
            write_whole(out, recipe.toml().encode())


def _curve(points: list[tuple[int, float]], name: str, ink: str) -> Line:
    iterations, values = np.transpose(points)
    return Line(iterations, values, name, ink)
