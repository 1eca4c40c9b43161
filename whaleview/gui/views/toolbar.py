"""The toolbar that the workspaces share: the model, the threshold and the playback speed."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QSlider, QToolBar, QWidget

from whaleview.gui.action_table import WORKSPACE_ACTIONS
from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import label, named, narrow_choice
from whaleview.review.session import Session

THRESHOLD_STEPS = 100
STEPS_PER_KEY = 5


class Toolbar(QToolBar):
    def __init__(self, session: Session, actions: Actions, speed: QComboBox) -> None:
        super().__init__("Toolbar", movable=False)
        self._session = session
        self.toggleViewAction().setVisible(False)
        self.model = narrow_choice(
            "Model", "The model whose scores and paths are shown (Ctrl+M)", 12
        )
        self.threshold = named(
            QSlider(Qt.Orientation.Horizontal),
            "Threshold",
            "The probability at which a clip counts as a detection (Ctrl+Left, Ctrl+Right)",
        )
        self.threshold.setMaximum(THRESHOLD_STEPS)
        self._threshold_text = label()
        self._lay_out(actions, speed)
        self._show_models()
        self._show_threshold()
        self._connect(actions)

    def _lay_out(self, actions: Actions, speed: QComboBox) -> None:
        character_px = self.fontMetrics().averageCharWidth()
        self.threshold.setFixedWidth(16 * character_px)
        self._threshold_text.setFixedWidth(6 * character_px)
        open_button = self.addAction("Open", actions["open_folder"].trigger)
        open_button.setToolTip(actions["open_folder"].toolTip())
        self.addSeparator()
        self.addActions([actions[name] for name in WORKSPACE_ACTIONS])
        self.addSeparator()
        self._add_group("Model", self.model)
        self._add_group("Threshold", self.threshold, self._threshold_text)
        self._add_group("Speed", speed)

    def _add_group(self, title: str, *controls: QWidget) -> None:
        for widget in (label(f"  {title} "), *controls):
            self.addWidget(widget)

    def _connect(self, actions: Actions) -> None:
        models = self._session.models
        models.changed.connect(self._show_models)
        models.threshold_changed.connect(self._show_threshold)
        self.model.activated.connect(lambda index: models.activate(models.all[index]))
        self.threshold.valueChanged.connect(
            lambda step: models.set_threshold(step / THRESHOLD_STEPS)
        )
        actions.on("raise", partial(self._step_threshold, STEPS_PER_KEY))
        actions.on("lower", partial(self._step_threshold, -STEPS_PER_KEY))

    def _step_threshold(self, steps: int) -> None:
        self.threshold.setValue(self.threshold.value() + steps)

    def _show_models(self) -> None:
        self.model.clear()
        self.model.addItems([model.name for model in self._session.models.all])

    def _show_threshold(self) -> None:
        threshold = self._session.models.threshold
        with QSignalBlocker(self.threshold):
            self.threshold.setValue(round(threshold * THRESHOLD_STEPS))
        self._threshold_text.setText(f" {threshold:.2f}")
