"""Windows that only show text: the list of keys, the About box and long messages."""

from html import escape
from importlib.metadata import version

from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from whaleview.base.files import bundled
from whaleview.gui.action_table import MENUS, SUBMENUS, Action, Submenu
from whaleview.gui.widgets.controls import button, column, named, row, text_box
from whaleview.review.key_names import key_name

KEY_COLUMNS = (
    ("&Review", "&Listen"),
    ("&Go", "&Model", "Re&cordings"),
    ("&View",),
    ("&File", "Re&search", "&Help"),
)
LAYOUTS_NOTE = (
    "In another alphabet, press the key that has the letter on a US keyboard. The number row always"
    " gives digits. On a French keyboard, the key after the 0 zooms out."
)


def show_text(parent: QWidget, title: str, text: str) -> None:
    box = text_box(title)
    box.setPlainText(text)
    _show(parent, title, box, 760, 380)


def show_keys(parent: QWidget) -> None:
    cells = []
    for titles in KEY_COLUMNS:
        rows = "".join(_key_rows(title) for title in titles)
        cells.append(f"<td><table cellspacing=1>{rows}</table></td>")
    page = f"{LAYOUTS_NOTE}<table cellpadding=8 width=100%><tr>{''.join(cells)}</tr></table>"
    _show_page(parent, "Keys", page, 1180, 500)


def show_about(parent: QWidget) -> None:
    page = (bundled("resources") / "about.html").read_text("utf-8")
    _show_page(parent, "About whaleview", page.replace("$version", version("whaleview")), 620, 500)


def _key_rows(menu_title: str) -> str:
    """Return the rows of an HTML table that list one menu's keys."""
    rows = [f"<tr><td colspan=2><b>{menu_title.replace('&', '')}</b></td></tr>"]
    for action in _actions_of(menu_title):
        if action.keys:
            key = escape(key_name(action.keys.split()[0]))
            rows.append(f"<tr><td><code>{key}</code>&nbsp;</td><td>{action.text}</td></tr>")
    return "".join(rows) + "<tr><td></td></tr>"


def _actions_of(menu_title: str) -> list[Action]:
    actions: list[Action] = []
    for entry in MENUS[menu_title]:
        if isinstance(entry, Action):
            actions.append(entry)
        elif isinstance(entry, Submenu) and entry.name == "instead":
            actions.append(Action("", "It is this class instead", "1–9", ""))
        elif isinstance(entry, Submenu):
            actions += SUBMENUS.get(entry.name, ())
    return actions


def _show_page(parent: QWidget, title: str, page: str, width: int, height: int) -> None:
    browser = named(QTextBrowser(), title)
    browser.setHtml(page)
    _show(parent, title, browser, width, height)


def _show(parent: QWidget, title: str, content: QWidget, width: int, height: int) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setLayout(column(content, row(None, button("Close", "Or press Esc", dialog.accept))))
    dialog.resize(width, height)
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()
