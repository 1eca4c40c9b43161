"""A form with a field for every setting of a recipe, whatever its kind."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLineEdit,
    QScrollArea,
    QSpinBox,
    QTabWidget,
    QWidget,
)

from whaleview.gui.widgets.controls import named
from whaleview.training.recipes import Recipe, parse_changes

CHOICES = {
    "split": ("blocks", "random"),
    "scale": ("mel", "linear"),
    "type": ("gmm", "frame-gmms", "ergodic", "left-right"),
    "covariance": ("full", "diagonal"),
    "termination": ("relative", "absolute"),
    "whiten": ("clips", "frames"),
}
TABS = {"": "General", "front_end": "Front end", "model": "Model", "em": "EM"}
TIPS = {
    "split": "blocks keeps neighbours together; random is the thesis's, and flatters a model",
    "folds": "1 holds a fifth out. More cross-validates, then trains on every clip",
    "window_s": "Seconds; 0 takes the clips' usual length",
    "deltas": "1 adds deltas, 2 delta-deltas too",
    "dct": "Off gives log spectra",
    "start_from_bounds": "Start a left-right model from reviewers' call bounds",
    "covariance_floor": "As a share of the features' variance",
    "ubm": "Add a universal background model",
}
WORDS = {
    "hz": "(Hz)",
    "s": "(s)",
    "samples": "(samples)",
    "dct": "DCT",
    "ubm": "UBM",
    "svm": "SVM",
    "c": "C",
}


class RecipeForm(QTabWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, QWidget] = {}
        self._values: dict[str, Callable[[], Any]] = {}
        named(self, "Settings")

    def show_recipe(self, recipe: Recipe) -> None:
        self._recipe, self.fields, self._values = recipe, {}, {}
        while page := self.widget(0):
            self.removeTab(0)
            page.deleteLater()
        for table, settings in _tables("", recipe.settings()):
            form, holder, scroll = QFormLayout(), QWidget(), QScrollArea(widgetResizable=True)
            for key, value in settings.items():
                if key != "kind":
                    dotted, words = (
                        f"{table}.{key}".lstrip("."),
                        [WORDS.get(word, word) for word in key.split("_")],
                    )
                    title = " ".join(words)[0].upper() + " ".join(words)[1:]
                    self.fields[dotted], self._values[dotted] = self._field(key, value)
                    form.addRow(title, named(self.fields[dotted], title, TIPS.get(key, "")))
            holder.setLayout(form)
            scroll.setWidget(holder)
            last = table.rpartition(".")[2]
            self.addTab(scroll, TABS.get(last, last.capitalize()))

    def recipe(self) -> Recipe:
        return self._recipe.changed({name: value() for name, value in self._values.items()})

    def _field(self, key: str, value: Any) -> tuple[QWidget, Callable[[], Any]]:
        if isinstance(value, bool):
            box = QCheckBox()
            box.setChecked(value)
            box.toggled.connect(self.edited)
            return box, box.isChecked
        if isinstance(value, int):
            spin = QSpinBox(maximum=2**31 - 1)
            spin.setValue(value)
            spin.valueChanged.connect(self.edited)
            return spin, spin.value
        if key in CHOICES:
            choice = QComboBox()
            choice.addItems(CHOICES[key])
            choice.setCurrentText(value)
            choice.currentIndexChanged.connect(self.edited)
            return choice, choice.currentText
        line = QLineEdit(str(list(value) if isinstance(value, tuple) else value), cursorPosition=0)
        line.textChanged.connect(self.edited)
        return line, line.text if isinstance(value, str) else lambda: parse_changes(
            [f"x={line.text()}"]
        )["x"]


def _tables(name: str, settings: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    if own := {key: value for key, value in settings.items() if not isinstance(value, dict)}:
        yield name, own
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _tables(f"{name}.{key}".lstrip("."), value)
