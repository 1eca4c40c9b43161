"""Small controls, with tooltips and accessible names, that show users' text as plain text."""

from collections.abc import Callable, Iterable
from functools import partial
from html import escape
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QAction, QActionGroup, QFontDatabase, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from whaleview.review.key_names import key_name

Widget = TypeVar("Widget", bound=QWidget)
Value = TypeVar("Value")


def named(widget: Widget, name: str, tip: str = "") -> Widget:
    """Give a widget its accessible name and its tooltip."""
    widget.setAccessibleName(name)
    widget.setToolTip(tip or name)
    return widget


def label(text: str = "", wrap: bool = False) -> QLabel:
    return QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)


def bold_label(scale: float = 1.0) -> QLabel:
    widget = label()
    font = widget.font()
    font.setBold(True)
    font.setPointSizeF(font.pointSizeF() * scale)
    widget.setFont(font)
    return widget


def plain_tip(text: str) -> str:
    """Escape text for a tooltip, where Qt would read anything like a tag as one."""
    return f"<p>{escape(text)}</p>".replace("\n", "<br>") if text else ""


def button(text: str, tip: str, on_press: Callable[[], object]) -> QPushButton:
    # Space plays the clip wherever the focus is, so buttons answer to Enter.
    widget = named(QPushButton(text, autoDefault=True), text.rstrip("…"), tip)
    widget.clicked.connect(lambda: on_press())
    return widget


def action_button(action: QAction, text: str = "") -> QPushButton:
    """Make a button that triggers an action, with the action's key in its tooltip."""
    return button(text or action.text(), tip_with_key(action), action.trigger)


def shortcut_name(action: QAction) -> str:
    """Return the name of an action's key, as this system spells it."""
    return key_name(action.shortcut().toString())


def tip_with_key(action: QAction) -> str:
    key = shortcut_name(action)
    return f"{action.toolTip()} ({key})" if key else action.toolTip()


class _ChoiceWithoutWheel(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def narrow_choice(
    name: str, tip: str, characters: int, kind: type[QComboBox] = QComboBox
) -> QComboBox:
    """Make a menu of choices whose width does not grow with their texts."""
    choice = named(kind(maxVisibleItems=20, minimumContentsLength=characters), name, tip)
    choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return choice


def steady_choice(name: str, tip: str, characters: int) -> QComboBox:
    """Make a narrow menu that is not changed by scrolling past it."""
    return narrow_choice(name, tip, characters, _ChoiceWithoutWheel)


def text_box(name: str) -> QPlainTextEdit:
    """Make a read-only box for figures in columns, which can be copied."""
    box = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), name)
    box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    return box


def row(*parts: QWidget | QLayout | None) -> QBoxLayout:
    """Lay parts out side by side. None is a gap that takes the spare room."""
    return _add_parts(QHBoxLayout(), parts)


def column(*parts: QWidget | QLayout | None) -> QBoxLayout:
    """Lay parts out one above the other. None is a gap that takes the spare room."""
    return _add_parts(QVBoxLayout(), parts)


def container(layout: QLayout) -> QWidget:
    """Make a widget that its layout fills, with no margins and no gaps."""
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    content = QWidget()
    content.setLayout(layout)
    area = QScrollArea(widgetResizable=True)
    area.setWidget(content)
    return area


def menu_text(text: str) -> str:
    """Escape text for a menu or a button, where Qt reads & as the mark of a shortcut."""
    return text.replace("&", "&&")


def add_choices(
    menu: QMenu,
    choices: Iterable[tuple[str, Value]],
    current: object,
    on_choice: Callable[[Value], object],
) -> None:
    """Fill a menu with texts and their values, of which one is checked."""
    menu.clear()
    group = menu.findChild(QActionGroup) or QActionGroup(menu)
    for text, value in choices:
        action = menu.addAction(text, partial(on_choice, value))
        action.setCheckable(True)
        action.setChecked(value == current)
        group.addAction(action)


def delay_timer(parent: QObject, delay_ms: int, handler: Callable[[], object]) -> QTimer:
    """Make a timer that fires once, `delay_ms` after it was last started."""
    timer = QTimer(parent, singleShot=True, interval=delay_ms)
    timer.timeout.connect(lambda: handler())
    return timer


def _add_parts(layout: QBoxLayout, parts: Iterable[QWidget | QLayout | None]) -> QBoxLayout:
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
