"""The toolbar's menu of the class that verdicts are about."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QComboBox

from whaleview.gui.actions import Actions
from whaleview.gui.widgets.controls import narrow_choice
from whaleview.review.key_names import key_name
from whaleview.review.session import Session


class _WheelBlocker(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        return event.type() == QEvent.Type.Wheel


def class_chooser(session: Session, actions: Actions) -> QComboBox:
    """Make a menu of the store's classes, then the offered ones, then the way to define more."""
    classes = session.classes
    menu = narrow_choice(
        "Class", f"The class that Y, N and U are about ({key_name('Shift+C')})", 14
    )
    menu.setMaxVisibleItems(30)
    # A stray letter or turn of the wheel must not change what the next verdict says.
    menu.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    menu.installEventFilter(_WheelBlocker(menu))

    def show_classes() -> None:
        menu.clear()
        for group in (classes.own, classes.offered):
            for sound_class in group:
                menu.addItem(sound_class.name, sound_class.name)
            if group:
                menu.insertSeparator(menu.count())
        menu.addItem(actions["classes"].text())
        menu.setCurrentIndex(menu.findData(classes.name))
        menu.view().setMinimumWidth(menu.view().sizeHintForColumn(0))

    def choose(index: int) -> None:
        name = menu.itemData(index)
        if name is None:
            actions["classes"].trigger()
        else:
            session.messages.attempt(classes.choose, name)
        show_classes()

    show_classes()
    menu.activated.connect(choose)
    classes.list_changed.connect(show_classes)
    classes.changed.connect(show_classes)
    actions.on("class", menu.showPopup)
    return menu
