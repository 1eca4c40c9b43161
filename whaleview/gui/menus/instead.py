"""The submenu that says what a clip is instead, which holds the number keys."""

from functools import partial

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from whaleview.base.sound_classes import split_names
from whaleview.gui.settings import KEYED_NAMES, Settings
from whaleview.gui.widgets.controls import menu_text
from whaleview.review.class_choice import KEY_COUNT
from whaleview.review.manager import SessionManager


class InsteadMenu:
    def __init__(
        self, window: QWidget, manager: SessionManager, menu: QMenu, settings: Settings
    ) -> None:
        self._window = window
        self._manager = manager
        self._settings = settings
        self._keys = [
            menu.addAction("", QKeySequence(str(index + 1)), partial(self._press, index))
            for index in range(KEY_COUNT)
        ]
        for key in self._keys:
            key.setAutoRepeat(False)
        menu.addSeparator()
        self._others = QMenu("Another class", menu)
        menu.addMenu(self._others)
        menu.addAction("Edit the list…", self._edit_list)
        self._others.aboutToShow.connect(self._list_others)
        manager.session_changed.connect(self._follow_session)
        self._follow_session()

    def _follow_session(self) -> None:
        classes = self._manager.session.classes
        classes.changed.connect(self._name_keys)
        classes.list_changed.connect(self._name_keys)
        self._name_keys()

    def _name_keys(self) -> None:
        names = self._manager.session.classes.keyed
        for index, key in enumerate(self._keys):
            key.setVisible(index < len(names))
            if index < len(names):
                key.setText(menu_text(names[index]))

    def _list_others(self) -> None:
        classes = self._manager.session.classes
        listed = [classes.name, *classes.keyed]
        self._others.clear()
        for one in (*classes.own, *classes.offered):
            if one.name not in listed:
                self._others.addAction(menu_text(one.name), partial(self._judge, one.name))

    def _press(self, index: int) -> None:
        self._judge(self._manager.session.classes.keyed[index])

    def _judge(self, name: str) -> None:
        session = self._manager.session
        is_browsing = session.browser.is_shown
        judge = session.selection.classify if is_browsing else session.editor.judge_instead
        self._manager.messages.attempt(judge, name)

    def _edit_list(self) -> None:
        prompt = f"The classes of the keys 1 to {KEY_COUNT}, separated by commas:"
        current = ", ".join(self._manager.session.options.values.keyed_names)
        text, is_accepted = QInputDialog.getText(self._window, "Number keys", prompt, text=current)
        if is_accepted:
            self._settings.set(KEYED_NAMES, text)
            self._manager.session.classes.set_keyed(split_names(text))
