"""The docks. Each is built when it is first asked for, so it costs an expert nothing."""

import importlib
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget

from whaleview.gui.desk import Desk

# Each action's name is also its module's, which holds a class of the same name.
DOCKS = {
    "context": 230,
    "presence": 300,
    "audit": 120,
    "agreement": 180,
    "evaluation": 330,
    "inspector": 330,
    "raster": 330,
    "averages": 300,
}


class Panels:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.docks: dict[str, QDockWidget] = {}
        self.training: Any = None
        for name in DOCKS:
            desk.on(name, partial(self._toggle, name))
        desk.on("train", self._train)

    def show(self, name: str) -> Any:
        desk, window = self._desk, self._desk.window
        if name not in self.docks:
            dock = QDockWidget(desk.actions[name].text(), window)
            dock.setWidget(
                getattr(importlib.import_module(f"{__name__}.{name}"), name.title())(desk)
            )
            dock.toggleViewAction().toggled.connect(desk.actions[name].setChecked)
            window.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, dock)
            for other in list(self.docks.values())[-1:]:
                window.tabifyDockWidget(other, dock)
            self.docks[name] = dock
        dock = self.docks[name]
        if not dock.isVisible():
            dock.show()
            window.resizeDocks([dock], [DOCKS[name]], Qt.Orientation.Vertical)
        dock.raise_()
        desk.actions[name].setChecked(True)
        return dock.widget()

    def _toggle(self, name: str) -> None:
        dock = self.docks.get(name)
        is_behind = dock is not None and dock.isVisible() and dock.visibleRegion().isEmpty()
        if dock is None or self._desk.is_on(name) or is_behind:
            self.show(name)
        else:
            dock.close()

    def _train(self) -> None:
        from whaleview.gui.dialogs.training import Training

        self.training = self.training or Training(self._desk)
        self.training.show()
        self.training.activateWindow()
