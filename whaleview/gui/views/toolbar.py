"""The toolbar that the workspaces share."""

from functools import partial
from typing import cast

import numpy as np
from PySide6.QtCore import QEvent, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import QSizePolicy, QSlider, QToolBar, QToolButton, QWidget

from whaleview.base.errors import require
from whaleview.gui.action_table import WORKSPACE_ACTIONS
from whaleview.gui.actions import Actions
from whaleview.gui.sound_output import SoundOutput
from whaleview.gui.views.class_chooser import class_chooser
from whaleview.gui.widgets.controls import label, named, narrow_choice, tip_with_key
from whaleview.gui.widgets.icons import ICON_PX, themed_icon
from whaleview.review.detector_choice import ACTIVE_MODEL
from whaleview.review.key_names import key_name
from whaleview.review.session import Session
from whaleview.review.sites import ALL_SITES

ICON_NAMES = ("open", "play", "stop", *WORKSPACE_ACTIONS)
KEYS_ACROSS_SLIDER = 20
POPUP_MARGIN_PX = 40


class Toolbar(QToolBar):
    def __init__(self, session: Session, actions: Actions, output: SoundOutput) -> None:
        super().__init__("Toolbar", movable=False)
        self._session = session
        self._icons: dict[str, QIcon] = {}
        self._icon_names: dict[QAction, str] = {}
        self._sources: dict[QAction, QAction] = {}  # the window's action behind each button
        self.toggleViewAction().setVisible(False)
        self.site = narrow_choice(
            "Site", f"The site whose clips and results are shown ({key_name('Shift+S')})", 14
        )
        self.sound_class = class_chooser(session, actions)
        self.model = narrow_choice(
            "Detector",
            "The model or detector whose scores are shown. Paths are the last model's"
            f" ({key_name('Ctrl+M')})",
            12,
        )
        self.threshold = named(
            QSlider(Qt.Orientation.Horizontal),
            "Threshold",
            "The score at which a clip counts as a detection. To the right, fewer do"
            f" ({key_name('Ctrl+Left')}, {key_name('Ctrl+Right')})",
        )
        self._threshold_text = label()
        self._output = output
        self._lay_out(actions)
        self._show_sites()
        self._show_detectors()
        self._connect(actions)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._paint_icons()

    def _lay_out(self, actions: Actions) -> None:
        self.setIconSize(QSize(ICON_PX, ICON_PX))
        character_px = self.fontMetrics().averageCharWidth()
        self.threshold.setFixedWidth(14 * character_px)
        # In a narrow window or a large font these give way, so that nothing is hidden.
        for choice in (self.site, self.sound_class, self.model):
            choice.setMinimumWidth(9 * character_px)
            choice.setMaximumWidth(34 * character_px)
            choice.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._add_button(actions["open_folder"], "open")
        self.addSeparator()
        for name in WORKSPACE_ACTIONS:
            self._add_button(actions[name], name, has_text=True)
        self.addSeparator()
        self._site_group = self._add_group("Site", self.site)
        self._add_group("Class", self.sound_class)
        self._add_group("Detector", self.model)
        self._add_group("Threshold", self.threshold, self._threshold_text)
        self.addSeparator()
        self.play = self._add_button(actions["play"], "play", has_text=True)
        self.addWidget(self._output.speed)
        self._paint_icons()
        # A width that followed the text would move the menus with every sound.
        widths_px = []
        for is_playing in (True, False):
            self._show_playing(is_playing)
            widths_px.append(self.play.sizeHint().width())
        self.play.setFixedWidth(max(widths_px))
        self._output.playing_changed.connect(self._show_playing)

    def _add_button(self, action: QAction, icon_name: str, has_text: bool = False) -> QToolButton:
        """The button has an action of its own, which keeps its icon and text out of the menus."""
        own = self.addAction(action.iconText())
        own.setToolTip(tip_with_key(action))
        own.setCheckable(action.isCheckable())
        self._icon_names[own] = icon_name
        self._sources[own] = action
        own.triggered.connect(self._pass_on_click)
        action.changed.connect(self._follow_actions)
        self._follow_actions()
        button = cast(QToolButton, self.widgetForAction(own))
        if has_text:
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        return button

    def _pass_on_click(self) -> None:
        self._sources[cast(QAction, self.sender())].trigger()
        self._follow_actions()

    def _follow_actions(self) -> None:
        for own, action in self._sources.items():
            own.setEnabled(action.isEnabled())
            own.setChecked(action.isChecked())

    def _paint_icons(self) -> None:
        self._icons = {name: themed_icon(name, self.palette()) for name in ICON_NAMES}
        for action, name in self._icon_names.items():
            action.setIcon(self._icons[name])

    def _show_playing(self, is_playing: bool) -> None:
        action = self.play.defaultAction()
        name = "stop" if is_playing else "play"
        self._icon_names[action] = name
        action.setIcon(self._icons[name])
        action.setText(name.capitalize())

    def _add_group(self, title: str, *controls: QWidget) -> list[QAction]:
        return [self.addWidget(widget) for widget in (label(f"  {title} "), *controls)]

    def _connect(self, actions: Actions) -> None:
        detectors = self._session.detectors
        sites = self._session.sites
        sites.changed.connect(self._show_sites)
        sites.list_changed.connect(self._show_sites)
        self.site.activated.connect(lambda index: sites.choose(self.site.itemData(index)))
        actions.on("site", self._offer_sites)
        self._session.models.changed.connect(self._show_detectors)
        detectors.changed.connect(self._show_detectors)
        detectors.threshold_changed.connect(self._show_threshold)
        self.model.activated.connect(
            lambda index: self._session.messages.attempt(self._choose_detector, index)
        )
        self.threshold.valueChanged.connect(self._set_threshold)
        actions.on("raise", partial(self._step_threshold, 1))
        actions.on("lower", partial(self._step_threshold, -1))

    def _choose_detector(self, index: int) -> None:
        session = self._session
        if name := self.model.itemData(index):
            session.choose_detector(name)
        elif index == 0:
            session.choose_detector(ACTIVE_MODEL)
        else:
            session.models.activate(session.models.all[index])

    def _set_threshold(self, step: int) -> None:
        detectors = self._session.detectors
        detectors.set_threshold(float(detectors.scale.steps[step]) if step else None)

    def _step_threshold(self, direction: int) -> None:
        steps = max(1, round(self.threshold.maximum() / KEYS_ACROSS_SLIDER))
        self.threshold.setValue(self.threshold.value() + direction * steps)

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

    def _show_detectors(self) -> None:
        detectors = self._session.detectors
        self.model.clear()
        for model in self._session.models.all:
            self.model.addItem(model.name, ACTIVE_MODEL)
        if detectors.stored:
            self.model.insertSeparator(self.model.count())
        for name in detectors.stored:
            self.model.addItem(name, name)
        self.model.setCurrentIndex(self.model.findData(detectors.name))
        self.model.view().setMinimumWidth(self.model.view().sizeHintForColumn(0) + POPUP_MARGIN_PX)
        scale = detectors.scale
        with QSignalBlocker(self.threshold):
            self.threshold.setMaximum(max(0, len(scale.steps) - 1))
        self.threshold.setEnabled(len(scale.steps) > 1)
        # A width that followed the text would move the slider under the mouse.
        texts = map(scale.threshold_text, [None, *scale.steps.tolist()])
        metrics = self.fontMetrics()
        self._threshold_text.setMinimumWidth(
            max(metrics.horizontalAdvance(f" {text} ") for text in texts)
        )
        self._show_threshold()

    def _show_threshold(self) -> None:
        scale = self._session.detectors.scale
        threshold = self._session.detectors.threshold
        with QSignalBlocker(self.threshold):
            step = 0 if threshold is None else np.abs(scale.steps - threshold).argmin()
            self.threshold.setValue(int(step))
        self._threshold_text.setText(f" {scale.threshold_text(threshold)}")
