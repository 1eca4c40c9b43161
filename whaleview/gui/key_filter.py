"""Making the window's shortcuts work under every keyboard layout, and typing stay typing."""

from typing import cast

from PySide6.QtCore import QEvent, QKeyCombination, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from whaleview.gui.key_positions import intended_key, types_text

_A_LETTER = QKeyCombination(Qt.Key.Key_A)


class KeyFilter(QObject):
    """Takes a key press away from Qt's shortcuts where they would miss it or misread it.

    Before each press Qt sends a ShortcutOverride, which reaches the window unless a text field has
    accepted it. Accepting it there turns Qt's shortcuts off for that press, so no key acts twice.
    """

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._press_filter = _NextPress(self)
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride:
            return False
        key_event = cast(QKeyEvent, event)
        receiver = QApplication.focusWidget() or self._window
        if not _is_typing(receiver, key_event):
            if intended_key(key_event) is None:
                return False
            # The press must not reach a list either, which would jump to a row with that letter.
            receiver.installEventFilter(self._press_filter)
        event.accept()
        return True

    def act_on(self, receiver: QWidget, event: QKeyEvent) -> bool:
        """Do what the key would do on a US keyboard. Returns False if that is nothing."""
        key = intended_key(event)
        if key is None or _is_typing(receiver, event):
            return False
        # In a note, Ctrl+Z takes back typing and never a verdict.
        if _keeps_key(receiver, key):
            return QApplication.sendEvent(receiver, _key_event(QEvent.Type.KeyPress, key))
        for action in self._window.findChildren(QAction):
            if QKeySequence(key) in action.shortcuts() and action.isEnabled():
                if action.autoRepeat() or not event.isAutoRepeat():
                    action.trigger()
                return True
        return False


class _NextPress(QObject):
    """Hands one key press to the filter, before the widget that has the focus sees it."""

    def __init__(self, key_filter: KeyFilter) -> None:
        super().__init__(key_filter)
        self._key_filter = key_filter

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.KeyPress:
            return False
        watched.removeEventFilter(self)
        return self._key_filter.act_on(cast(QWidget, watched), cast(QKeyEvent, event))


def _is_typing(receiver: QWidget, event: QKeyEvent) -> bool:
    """Qt's text fields would let a shortcut have a character that is typed with AltGr."""
    return types_text(event) and _keeps_key(receiver, _A_LETTER)


def _keeps_key(receiver: QWidget, key: QKeyCombination) -> bool:
    """Ask a widget whether it wants a key for itself, as a text field does."""
    question = _key_event(QEvent.Type.ShortcutOverride, key)
    question.ignore()
    QApplication.sendEvent(receiver, question)
    return question.isAccepted()


def _key_event(kind: QEvent.Type, key: QKeyCombination) -> QKeyEvent:
    """Make an event with no text and no place on the keyboard, which the filter ignores."""
    no_place = 0xFFFF  # 0 is the A key on macOS
    return QKeyEvent(kind, key.key(), key.keyboardModifiers(), 0, no_place, 0)
