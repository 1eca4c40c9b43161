"""The list of keys, and the About box."""

from html import escape
from importlib.metadata import version

from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from whaleview.base.files import bundled
from whaleview.gui.actions import MENUS, SUBMENUS, Action, Submenu
from whaleview.gui.widgets.controls import button, column, named, row, text_box

KEY_COLUMNS = (
    ("&Review", "&Listen"),
    ("&Go", "&Model", "Re&cordings"),
    ("&View",),
    ("&File", "Re&search", "&Help"),
)


def show_text(parent: QWidget, title: str, text: str) -> None:
    box = text_box(title)
    box.setPlainText(text)
    _show(parent, title, box, 680, 320)


def show_keys(parent: QWidget) -> None:
    columns = "".join(
        f"<td><table cellspacing=1>{''.join(map(_keys, titles))}</table></td>"
        for titles in KEY_COLUMNS
    )
    _show_page(
        parent, "Keys", f"<table cellpadding=8 width=100%><tr>{columns}</tr></table>", 1180, 500
    )


def show_about(parent: QWidget) -> None:
    page = (bundled("resources") / "about.html").read_text("utf-8")
    _show_page(parent, "About whaleview", page.replace("$version", version("whaleview")), 620, 500)


def _keys(title: str) -> str:
    lines = [f"<tr><td colspan=2><b>{title.replace('&', '')}</b></td></tr>"]
    for entry in MENUS[title]:
        if isinstance(entry, Submenu) and entry.name == "reasons":
            entry = Action("", "Reason for the last verdict", "1–9", "")
        for action in SUBMENUS.get(entry.name, ()) if isinstance(entry, Submenu) else [entry]:
            if action and action.keys:
                lines.append(
                    f"<tr><td><code>{escape(action.keys.split()[0])}</code>&nbsp;</td><td>{action.text}</td></tr>"
                )
    return "".join(lines) + "<tr><td></td></tr>"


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
