"""The window's menus and keys, built from the table of actions."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from whaleview.gui.action_table import MENUS, SUBMENUS, Action, Submenu
from whaleview.gui.key_filter import KeyFilter
from whaleview.review.key_names import system_keys
from whaleview.review.messages import Messages

Handler = Callable[[], object]

# macOS moves these to the application's menu. Without a role, Qt would guess from each text.
MENU_ROLES = {"quit": QAction.MenuRole.QuitRole, "about": QAction.MenuRole.AboutRole}


class Actions:
    """The actions last as long as the window. The handlers of a session's views end with it."""

    def __init__(self, window: QMainWindow, messages: Messages) -> None:
        self._window = window
        self._messages = messages
        self._actions: dict[str, QAction] = {}
        self._submenus: dict[str, QMenu] = {}
        self._window_handlers: defaultdict[str, list[Handler]] = defaultdict(list)
        self._session_handlers: defaultdict[str, list[Handler]] = defaultdict(list)
        self._overrides: Mapping[str, Handler] = {}
        self._usual_texts: dict[str, str] = {}  # of the actions that have another at present
        self.key_filter = KeyFilter(window)
        for title, entries in MENUS.items():
            menu = QMenu(title, window)
            window.menuBar().addMenu(menu)
            self._fill(menu, entries)

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    @property
    def names(self) -> list[str]:
        return list(self._actions)

    def is_checked(self, name: str) -> bool:
        return self._actions[name].isChecked()

    def submenu(self, name: str) -> QMenu:
        return self._submenus[name]

    def on(self, name: str, handler: Handler) -> None:
        """Call the handler when the action is triggered, until another store is opened."""
        self._session_handlers[name].append(handler)

    def always_on(self, name: str, handler: Handler) -> None:
        """Call the handler when the action is triggered, whichever store is open."""
        self._window_handlers[name].append(handler)

    def disable_only(self, names: Collection[str]) -> None:
        """Turn off these actions and submenus, with their keys, and turn on all the others."""
        for name, action in self._actions.items():
            action.setEnabled(name not in names)
        for name, submenu in self._submenus.items():
            for action in (submenu.menuAction(), *submenu.actions()):
                action.setEnabled(name not in names)

    def override(self, handlers: Mapping[str, Handler], texts: Mapping[str, str]) -> None:
        """Have these handlers called in place of all others, until this is called again."""
        self._overrides = handlers
        for name, text in self._usual_texts.items():
            self._actions[name].setText(text)
        self._usual_texts = {name: self._actions[name].text() for name in texts}
        for name, text in texts.items():
            self._actions[name].setText(text)

    def remove_session_handlers(self) -> None:
        self.override({}, {})
        self._session_handlers.clear()

    def _trigger(self, name: str) -> None:
        handlers = [*self._window_handlers[name], *self._session_handlers[name]]
        for handler in [self._overrides[name]] if name in self._overrides else handlers:
            self._messages.attempt(handler)

    def _fill(self, menu: QMenu, entries: Iterable[Action | Submenu | None]) -> None:
        menu.setToolTipsVisible(True)
        for entry in entries:
            if entry is None:
                menu.addSeparator()
            elif isinstance(entry, Submenu):
                submenu = QMenu(entry.text, menu)
                self._submenus[entry.name] = submenu
                menu.addMenu(submenu).setMenuRole(QAction.MenuRole.NoRole)
                self._fill(submenu, SUBMENUS.get(entry.name, ()))
            else:
                menu.addAction(self._make_action(entry))

    def _make_action(self, entry: Action) -> QAction:
        action = QAction(entry.text, self._window)
        keys = dict.fromkeys(own for key in entry.keys.split() for own in system_keys(key))
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.setMenuRole(MENU_ROLES.get(entry.name, QAction.MenuRole.NoRole))
        action.setToolTip(entry.tip or entry.text)
        # A key that is held down must not hand out verdicts.
        action.setAutoRepeat(entry.repeats)
        action.setCheckable(entry.checked is not None)
        action.setChecked(bool(entry.checked))
        trigger = partial(self._trigger, entry.name)
        action.triggered.connect(lambda: trigger())
        self._actions[entry.name] = action
        return action
