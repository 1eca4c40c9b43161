"""A dock whose buttons can be seen in any theme. Qt's own are always dark grey."""

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QAbstractButton, QDockWidget, QWidget

from whaleview.gui.widgets.icons import themed_icon


class ThemedDock(QDockWidget):
    def __init__(self, title: str, parent: QWidget) -> None:
        super().__init__(title, parent)
        # Qt puts its own icons back at each of these.
        self.topLevelChanged.connect(self._set_icons)
        self.visibilityChanged.connect(self._set_icons)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._set_icons()

    def _set_icons(self) -> None:
        for name in ("close", "float"):
            if button := self.findChild(QAbstractButton, f"qt_dockwidget_{name}button"):
                button.setIcon(themed_icon(name, self.palette()))
