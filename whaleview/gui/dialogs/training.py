"""Training a model, or selecting its size, on the store's current labels."""

import queue
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QPushButton, QWidget

from whaleview.base.errors import WhaleviewError
from whaleview.base.progress import Progress
from whaleview.base.report import Report, figure_lines
from whaleview.base.writing import check_output, write_whole
from whaleview.charts.chart import Chart, Line, colour
from whaleview.dsp.call_bands import CallFrontEnd
from whaleview.evaluation.annotated import annotated_recordings
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.dialogs.recipe_form import RecipeForm
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import button, column, label, named, row, text_box
from whaleview.models.scorer import TrainingMonitor
from whaleview.review.manager import SessionManager
from whaleview.review.model_making import TRAIN_JOB, TrainingResult, start_training
from whaleview.store.view import StoreView
from whaleview.training.call_fitting import RECIPE
from whaleview.training.fitting import train
from whaleview.training.recipes import Recipe, load_recipe, recipe_names
from whaleview.training.selection import select

FIRST_RECIPE = "thesis-hmm"
REDRAW_MS = 300
MAX_CURVES = 6
FROM_BOXES = (
    "The front end's settings that are 0 come from the boxes of the chosen class. Find more like"
    " these trains this recipe too, and goes on to search and to learn from your verdicts."
)


class TrainingDialog(QDialog):
    """It outlasts a session, because a training goes on when another store is opened."""

    def __init__(self, window: QWidget, manager: SessionManager, file_dialogs: FileDialogs) -> None:
        super().__init__(window)
        self.setWindowTitle("Train and select models")
        self._manager = manager
        self._file_dialogs = file_dialogs
        # The worker only adds to the queue. The curves belong to the window's thread.
        self._new_points: queue.SimpleQueue[tuple[str, int, float]] = queue.SimpleQueue()
        self._curves: dict[str, list[tuple[int, float]]] = {}
        self.form = RecipeForm(_bundled_recipe(FIRST_RECIPE))
        self.problem = label(wrap=True)
        self.view = ChartView("training")
        self.view.draw([_curve_chart([])])
        self.result_text = text_box("Result")
        self.result_text.setPlainText("Choose a recipe, then Train. The result will appear here.")
        self._recipes = named(QComboBox(), "Recipe", "The settings to start from")
        self._recipes.addItems(recipe_names())
        self._recipes.setCurrentText(FIRST_RECIPE)
        self._use_recordings = named(
            QCheckBox("Also use the store's recordings"),
            "Use recordings",
            "Only if every call in them is labelled",
        )
        self._lay_out()
        self._redraw = QTimer(self, interval=REDRAW_MS)
        self._redraw.timeout.connect(self._draw_curves)
        self.form.edited.connect(self._preview_bank)
        self._recipes.textActivated.connect(self.choose_recipe)

    def choose_recipe(self, name: str) -> None:
        self._recipes.setCurrentText(name)
        self._show_recipe(_bundled_recipe(name))

    def train(self) -> None:
        recipe = self.form.recipe()
        use_recordings = self._use_recordings.isChecked()
        points: queue.SimpleQueue[tuple[str, int, float]] = queue.SimpleQueue()

        def work(store: StoreView, report: Report, progress: Progress) -> TrainingResult:
            recordings = annotated_recordings(store) if use_recordings else []
            monitor = TrainingMonitor(progress, lambda *point: points.put(point))
            model = train(store, recipe, recordings, monitor, report, class_name=store.class_name)
            return TrainingResult(model, "\n".join(figure_lines(model.card.validation)))

        self._start(work)
        self._new_points = points

    def select(self) -> None:
        recipe = self.form.recipe()

        def work(store: StoreView, report: Report, progress: Progress) -> TrainingResult:
            selection = select(
                store, recipe, report=report, progress=progress, class_name=store.class_name
            )
            return TrainingResult(selection.model, selection.text(), selection.chart())

        self._start(work)

    def showEvent(self, _: QShowEvent) -> None:
        self._preview_bank()

    def hideEvent(self, _: QHideEvent) -> None:
        self._manager.session.options.update(previewed_bank=None)

    def _lay_out(self) -> None:
        open_recipe = self._button("Open…", "A recipe file", self._open_recipe)
        save_recipe = self._button("Save…", "This recipe as a file", self._save_recipe)
        train_button = self._button(
            "Train", "Train one model, save it beside the store, and use it", self.train
        )
        self._select_button = self._button(
            "Select sizes", "Try a grid of sizes, and keep the best model", self.select
        )
        stop = self._button(
            "Stop", "Cancel the training", partial(self._manager.jobs.cancel, TRAIN_JOB)
        )
        save_figure = self._button("Save figure…", "PNG, SVG or PDF", self._save_figure)
        left = column(
            row(self._recipes, open_recipe, save_recipe),
            self.form,
            self._use_recordings,
            self.problem,
            row(train_button, self._select_button, stop),
        )
        right = column(self.view, self.result_text, row(None, save_figure))
        right.setStretch(0, 3)
        right.setStretch(1, 2)
        layout = row(left, right)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.form.setMinimumWidth(400)
        self.resize(1000, 560)

    def _button(self, text: str, tip: str, handler: Callable[[], object]) -> QPushButton:
        """Make a button whose errors are shown in this dialog, which may cover the banner."""

        def press() -> None:
            self.problem.clear()
            try:
                handler()
            except (WhaleviewError, OSError) as error:
                self.problem.setText(str(error))

        return button(text, tip, press)

    def _start(self, work: Callable[[StoreView, Report, Progress], TrainingResult]) -> None:
        start_training(self._manager, work, self._show_outcome)
        session = self._manager.session
        self._new_points = queue.SimpleQueue()
        self._curves = {}
        self.view.draw([_curve_chart([])])
        self.result_text.setPlainText(
            f"Training for {session.classes.name} on {session.store.path}…\n"
            "You can close this and go on reviewing, in this store or another."
        )
        self._redraw.start()

    def _show_outcome(self, text: str, chart: Chart | None) -> None:
        self._redraw.stop()
        self._draw_curves()
        if chart:
            self.view.draw([chart])
        self.result_text.setPlainText(text)

    def _draw_curves(self) -> None:
        while not self._new_points.empty():
            name, iteration, value = self._new_points.get()
            # A restart of EM begins its curve again. The latest curve moves to the end.
            earlier = [point for point in self._curves.pop(name, []) if point[0] < iteration]
            self._curves[name] = [*earlier, (iteration, value)]
        lines = []
        for index, (name, points) in enumerate(sorted(list(self._curves.items())[-MAX_CURVES:])):
            # The first point is so poor that it would flatten the rest of the curve.
            iterations, values = np.transpose(points[1:] or points)
            lines.append(Line(iterations, values, name, colour(index)))
        if lines:
            self.view.draw([_curve_chart(lines)])

    def _show_recipe(self, recipe: Recipe) -> None:
        self.form.show_recipe(recipe)
        self._select_button.setEnabled(recipe.kind != "call")
        self._preview_bank()

    def _preview_bank(self) -> None:
        try:
            front_end = self.form.recipe().build_front_end()
            is_from_boxes = isinstance(front_end, CallFrontEnd) and not front_end.high_hz
            bank = None if is_from_boxes else front_end.bank
        except WhaleviewError as error:
            self.problem.setText(str(error))
            return
        self.problem.setText(FROM_BOXES if is_from_boxes else "")
        if self.isVisible():
            self._manager.session.options.update(previewed_bank=bank)

    def _open_recipe(self) -> None:
        path = self._file_dialogs.ask_file("Open a recipe", "Recipes (*.toml)")
        if path:
            self._show_recipe(load_recipe(path))

    def _save_recipe(self) -> None:
        text = self.form.recipe().toml()

        def write(out: Path, _: Progress) -> None:
            check_output(out)
            write_whole(out, text.encode())

        self._file_dialogs.save("Save the recipe", "recipe.toml", write)

    def _save_figure(self) -> None:
        self._file_dialogs.save_figure("training", self.view.charts)


def _bundled_recipe(name: str) -> Recipe:
    """Load a sample model's recipe, under a name that tells the new model from the sample."""
    recipe = load_recipe(name)
    # A model of this recipe is named after its class.
    return recipe if name == RECIPE else recipe.changed({"name": f"my-{name}"})


def _curve_chart(lines: list[Line]) -> Chart:
    return Chart("Training", "Iteration", "Log-likelihood of a clip", lines)
