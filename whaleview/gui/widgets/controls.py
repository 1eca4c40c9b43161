"""Small controls, each with a tooltip and an accessible name, and users' text kept as text."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeVar

import pyqtgraph
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QFontDatabase, QImage
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from whaleview.base.arrays import Array
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.charts.chart import BLUE_TO_RED, DIVERGING

Widget = TypeVar("Widget", bound=QWidget)
Value = TypeVar("Value")

COLOUR_MAPS = ("viridis", "magma", "inferno", "cividis", "grey")
LABEL_COLOURS = {CALL: "#009e73", NOT_CALL: "#d55e00", POSSIBLE: "#e6b800"}
NO_LABEL_COLOUR = "#8a9099"


def named(widget: Widget, name: str, tip: str = "") -> Widget:
    widget.setAccessibleName(name)
    widget.setToolTip(tip or name)
    return widget


def label(text: str = "", wrap: bool = False) -> QLabel:
    return QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)


def button(text: str, tip: str, pressed: Callable[[], object]) -> QPushButton:
    # Space plays the clip wherever the focus is, so buttons answer to Enter.
    made = named(QPushButton(text, autoDefault=True), text.rstrip("…"), tip)
    made.clicked.connect(lambda: pressed())
    return made


def action_button(action: QAction, text: str = "") -> QPushButton:
    keys = action.shortcut().toString()
    return button(
        text or action.text(), action.toolTip() + f" ({keys})" * bool(keys), action.trigger
    )


def text_box(name: str) -> QPlainTextEdit:
    """For figures in columns, which can be copied."""
    box = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), name)
    box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    return box


def row(*parts: QWidget | QLayout | None) -> QBoxLayout:
    """Side by side. None is a gap that takes the spare room."""
    return _filled(QHBoxLayout(), parts)


def column(*parts: QWidget | QLayout | None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts)


def menu_text(text: str) -> str:
    return text.replace("&", "&&")


def add_choices(
    menu: QMenu,
    options: Iterable[tuple[str, Value]],
    current: object,
    chosen: Callable[[Value], object],
) -> None:
    group = QActionGroup(menu)
    for text, value in options:
        action = QAction(text, group, checkable=True, checked=value == current)
        action.triggered.connect(lambda _=False, value=value: chosen(value))
        menu.addAction(action)


@cache
def colour_map(name: str) -> pyqtgraph.ColorMap:
    own = {DIVERGING: BLUE_TO_RED, "grey": ("#ffffff", "#000000")}
    return pyqtgraph.ColorMap(None, own[name]) if name in own else pyqtgraph.colormap.get(name)


@cache
def colour_table(name: str) -> list[int]:
    return [colour.rgb() for colour in colour_map(name).getLookupTable(nPts=256, mode="qcolor")]


def image(shades: Array, colours: str) -> QImage:
    """From 8-bit rows that run from the bottom up."""
    height, width = shades.shape
    made = QImage(
        shades[::-1].tobytes(), width, height, width, QImage.Format.Format_Indexed8
    ).copy()
    made.setColorTable(colour_table(colours))
    return made


def _filled(layout: QBoxLayout, parts: Iterable[QWidget | QLayout | None]) -> QBoxLayout:
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
