"""A form with a field for every setting of a recipe, whatever its kind."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QTabWidget,
    QWidget,
)

from whaleview.gui.widgets.controls import named, scrolling
from whaleview.training.recipes import Recipe, parse_changes

CHOICES = {
    "split": ("blocks", "random"),
    "scale": ("mel", "linear"),
    "type": ("gmm", "frame-gmms", "ergodic", "left-right"),
    "covariance": ("full", "diagonal"),
    "termination": ("relative", "absolute"),
    "whiten": ("clips", "frames"),
}
# The window trains for the class that is chosen in its toolbar.
FIXED_SETTINGS = ("kind", "class_name")
TABS = {"": "General", "front_end": "Front end", "model": "Model", "em": "EM"}
TIPS = {
    "split": "blocks keeps neighbours together; random is the thesis's, and overstates accuracy",
    "folds": "1 holds a fifth out. More cross-validates, then trains on every clip",
    "window_s": "Seconds; 0 takes the clips' usual length",
    "deltas": "1 adds deltas, 2 delta-deltas too",
    "dct": "Off gives log spectra",
    "start_from_bounds": "Start a left-right model from reviewers' call bounds",
    "covariance_floor": "As a share of the features' variance",
    "ubm": "Add a universal background model",
    "gmm_clips": "The calls that are drawn for the GMM; 0 takes enough for 100,000 frames",
    "svm_clips": "The clips of each label that are drawn for the SVM; 0 takes them all",
}
WORDS = {
    "hz": "(Hz)",
    "s": "(s)",
    "samples": "(samples)",
    "dct": "DCT",
    "gmm": "GMM",
    "ubm": "UBM",
    "svm": "SVM",
    "c": "C",
}


class RecipeForm(QTabWidget):
    """It has a tab for each of the recipe's tables."""

    edited = Signal()

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.fields: dict[str, QWidget] = {}  # by dotted name, such as front_end.filters
        self._getters: dict[str, Callable[[], Any]] = {}
        named(self, "Settings")
        self.show_recipe(recipe)

    def show_recipe(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self.fields = {}
        self._getters = {}
        while page := self.widget(0):
            self.removeTab(0)
            page.deleteLater()
        for table, settings in _flatten_tables("", recipe.settings()):
            last_name = table.rpartition(".")[2]
            self.addTab(self._page(table, settings), TABS.get(last_name, last_name.capitalize()))
        self._shown = {name: get() for name, get in self._getters.items()}

    def recipe(self) -> Recipe:
        """Return the recipe with the form's values. Raises WhaleviewError if one is wrong."""
        # Only an edit is a choice. For another class, training may replace what was left as it was.
        values = {name: get() for name, get in self._getters.items()}
        return self._recipe.changed({n: v for n, v in values.items() if v != self._shown[n]})

    def _page(self, table: str, settings: Mapping[str, Any]) -> QWidget:
        form = QFormLayout()
        for key, value in settings.items():
            if key not in FIXED_SETTINGS:
                dotted = f"{table}.{key}".lstrip(".")
                self.fields[dotted], self._getters[dotted] = self._field(key, value)
                title = _title(key)
                form.addRow(title, named(self.fields[dotted], title, TIPS.get(key, "")))
        return scrolling(form)

    def _field(self, key: str, value: Any) -> tuple[QWidget, Callable[[], Any]]:
        """Return a control that suits the value, and a function that reads it."""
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
        if isinstance(value, str):
            return line, line.text
        return line, lambda: parse_changes([f"{key}={line.text()}"])[key]


def _title(key: str) -> str:
    text = " ".join(WORDS.get(word, word) for word in key.split("_"))
    return text[0].upper() + text[1:]


def _flatten_tables(name: str, settings: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the dotted name and the plain values of each nested table."""
    plain_values = {key: value for key, value in settings.items() if not isinstance(value, dict)}
    if plain_values:
        yield name, plain_values
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten_tables(f"{name}.{key}".lstrip("."), value)
