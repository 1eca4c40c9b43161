"""Opening and closing a session's docks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from psygnal import Signal
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDockWidget, QMainWindow

from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.agreement import AgreementPanel
from whaleview.gui.docks.all_paths import AllPathsPanel
from whaleview.gui.docks.audit import AuditPanel
from whaleview.gui.docks.averages import AveragesPanel
from whaleview.gui.docks.evaluation import EvaluationPanel
from whaleview.gui.docks.inspector import InspectorPanel
from whaleview.gui.docks.panel import Panel
from whaleview.gui.docks.themed_dock import ThemedDock
from whaleview.review.session import Session

# By the name of the action that shows each.
PANELS: dict[str, Callable[[Session, Actions, FileDialogs], Panel[Any]]] = {
    "audit": AuditPanel,
    "agreement": AgreementPanel,
    "evaluation": EvaluationPanel,
    "inspector": InspectorPanel,
    "all_paths": AllPathsPanel,
    "averages": AveragesPanel,
}


class DockArea:
    opened_or_closed = Signal()

    def __init__(
        self,
        window: QMainWindow,
        session: Session,
        actions: Actions,
        dialogs: FileDialogs,
    ) -> None:
        self._window = window
        self._session = session
        self._actions = actions
        self._dialogs = dialogs
        self.docks: dict[str, QDockWidget] = {}
        self._panels: dict[str, Panel[Any]] = {}
        self._in_front = ""
        for name in PANELS:
            actions.on(name, partial(self._toggle, name))
            # A dock that was open for the last store is built anew for this one.
            if actions.is_checked(name):
                self.show(name)

    @property
    def has_open_dock(self) -> bool:
        """Whether any panel takes up room in the window."""
        return any(not (dock.isHidden() or dock.isFloating()) for dock in self.docks.values())

    def show(self, name: str) -> Panel[Any]:
        """Bring a panel into view, and return it."""
        if name not in self.docks:
            self._build(name)
        dock = self.docks[name]
        was_closed = not dock.isVisible()
        dock.show()
        dock.raise_()
        if was_closed:
            self._give_height(name)
        self._actions[name].setChecked(True)
        self.opened_or_closed.emit()
        return self._panels[name]

    def detach(self) -> None:
        """Take the docks out of the window, leaving their actions checked as they are."""
        for name, dock in self.docks.items():
            dock.toggleViewAction().toggled.disconnect(self._actions[name].setChecked)
        for dock in self.docks.values():
            self._window.removeDockWidget(dock)

    def _build(self, name: str) -> None:
        panel = PANELS[name](self._session, self._actions, self._dialogs)
        dock = ThemedDock(self._actions[name].text(), self._window)
        # A floating dock's keys do not pass through the window.
        dock.installEventFilter(self._actions.key_filter)
        dock.setWidget(panel)
        dock.visibilityChanged.connect(panel.set_on_screen)
        dock.visibilityChanged.connect(partial(self._follow_tab, name))
        dock.visibilityChanged.connect(lambda: self.opened_or_closed.emit())
        dock.setAllowedAreas(Qt.DockWidgetArea.BottomDockWidgetArea)
        dock.toggleViewAction().toggled.connect(self._actions[name].setChecked)
        last = next(reversed(self.docks.values()), None)
        # Before the dock is added, which may already show it.
        self.docks[name] = dock
        self._panels[name] = panel
        self._window.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, dock)
        if last:
            self._window.tabifyDockWidget(last, dock)

    def _follow_tab(self, name: str, is_on_screen: bool) -> None:
        """Give tabs their own heights. Qt would make each as high as the highest needs."""
        self._panels[name].setMinimumHeight(0 if is_on_screen else 1)  # with 0, its layout decides
        if is_on_screen and name != self._in_front:
            self._give_height(name)

    def _give_height(self, name: str) -> None:
        self._in_front = name
        dock = self.docks[name]
        heights = [self._panels[name].height_px]
        resize = partial(self._window.resizeDocks, [dock], heights, Qt.Orientation.Vertical)
        resize()
        # The tab that was in front gives up its height only after this event.
        QTimer.singleShot(0, dock, resize)

    def _toggle(self, name: str) -> None:
        dock = self.docks.get(name)
        if dock is None or not self._panels[name].is_on_screen:
            self.show(name)
        else:
            dock.close()
