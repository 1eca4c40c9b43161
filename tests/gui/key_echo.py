"""A window with the program's shortcuts, which prints the name of each action that a key gives."""

from functools import partial

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow

from whaleview.gui.actions import Actions
from whaleview.review.messages import Messages

if __name__ == "__main__":
    application = QApplication([])
    window = QMainWindow(windowTitle="whaleview")
    actions = Actions(window, Messages())
    say = partial(print, flush=True)
    for name in actions.names:
        actions.always_on(name, partial(say, name))
    for digit in "123456789":
        actions.submenu("instead").addAction(digit, QKeySequence(digit), partial(say, digit))
    window.show()
    application.exec()
