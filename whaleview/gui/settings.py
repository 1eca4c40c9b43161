"""The user's preferences, which are kept between runs."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

from PySide6.QtCore import QSettings

from whaleview.base.files import settings_folder
from whaleview.base.sound_classes import split_names
from whaleview.gui.widgets.colours import COLOUR_MAPS
from whaleview.models.classifier import Classifier
from whaleview.review.options import DEFAULT_KEYED_NAMES, OptionValues
from whaleview.review.render import DisplaySettings

Value = TypeVar("Value")
KEYED_NAMES = "reasons"  # the setting that lists the classes of the number keys


class Settings:
    def __init__(self) -> None:
        path = settings_folder() / "window.ini"
        self._file = QSettings(str(path), QSettings.Format.IniFormat)

    def get(self, name: str, default: Value) -> Value:
        return cast(Value, self._file.value(name, default, type(default)))

    def set(self, name: str, value: object) -> None:
        self._file.setValue(name, value)
        self._file.sync()

    def recent_stores(self) -> list[Path]:
        return [Path(name) for name in self.get("recent", list[str]())]

    def initial_options(self, model: Classifier, reviewer: str | None) -> OptionValues:
        """Return the saved options. A reviewer named on the command line takes precedence."""
        colour_map = self.get("colours", "")
        display = DisplaySettings(
            top_hz=model.band_hz[1],
            contrast=self.get("contrast", 0.5),
            colour_map=colour_map if colour_map in COLOUR_MAPS else COLOUR_MAPS[0],
        )
        keyed_names = split_names(self.get(KEYED_NAMES, ", ".join(DEFAULT_KEYED_NAMES)))
        options = OptionValues(display, model.band_hz[1], keyed_names=keyed_names)
        name = reviewer or self.get("reviewer", "")
        return replace(options, reviewer=name) if name else options
