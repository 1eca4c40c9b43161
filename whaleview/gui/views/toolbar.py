"""The toolbar that the workspaces share."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QSlider, QToolBar, QWidget

from whaleview.base.errors import require
from whaleview.gui.action_table import WORKSPACE_ACTIONS
from whaleview.gui.actions import Actions
from whaleview.gui.views.class_chooser import class_chooser
from whaleview.gui.widgets.controls import label, named, narrow_choice
from whaleview.review.session import Session
from whaleview.review.sites import ALL_SITES

THRESHOLD_STEPS = 100
STEPS_PER_KEY = 5
POPUP_MARGIN_PX = 40


class Toolbar(QToolBar):
    def __init__(self, session: Session, actions: Actions, speed: QComboBox) -> None:
        super().__init__("Toolbar", movable=False)
        self._session = session
        self.toggleViewAction().setVisible(False)
        self.site = narrow_choice(
            "Site", "The site whose clips and results are shown (Shift+S)", 14
        )
        self.sound_class = class_chooser(session, actions)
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
        self._show_sites()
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
        self._site_group = self._add_group("Site", self.site)
        self._add_group("Class", self.sound_class)
        self._add_group("Model", self.model)
        self._add_group("Threshold", self.threshold, self._threshold_text)
        self._add_group("Speed", speed)

    def _add_group(self, title: str, *controls: QWidget) -> list[QAction]:
        return [self.addWidget(widget) for widget in (label(f"  {title} "), *controls)]

    def _connect(self, actions: Actions) -> None:
        models = self._session.models
        sites = self._session.sites
        sites.changed.connect(self._show_sites)
        sites.list_changed.connect(self._show_sites)
        self.site.activated.connect(lambda index: sites.choose(self.site.itemData(index)))
        actions.on("site", self._offer_sites)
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

    def _offer_sites(self) -> None:
        require(self._session.sites.names, "This store has no sites. They come with recordings.")
        self.site.showPopup()

    def _show_sites(self) -> None:
        sites = self._session.sites
        self.site.clear()
        self.site.addItem("All sites", ALL_SITES)
        for name in sites.names:
            self.site.addItem(name, name)
        self.site.setCurrentIndex(self.site.findData(sites.name))
        # Sites often differ only at the ends of their names, which the open list must show.
        self.site.view().setMinimumWidth(self.site.view().sizeHintForColumn(0) + POPUP_MARGIN_PX)
        for part in self._site_group:
            part.setVisible(bool(sites.names))

    def _show_models(self) -> None:
        self.model.clear()
        self.model.addItems([model.name for model in self._session.models.all])

    def _show_threshold(self) -> None:
        threshold = self._session.models.threshold
        with QSignalBlocker(self.threshold):
            self.threshold.setValue(round(threshold * THRESHOLD_STEPS))
        self._threshold_text.setText(f" {threshold:.2f}")
