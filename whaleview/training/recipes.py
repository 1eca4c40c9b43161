"""Training recipes, which are TOML files."""

import copy
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import tomli_w

from whaleview.base.errors import WhaleviewError, require, require_extra
from whaleview.base.files import bundled
from whaleview.base.labels import DEFAULT_CLASS
from whaleview.base.settings import from_settings, to_settings
from whaleview.models.kinds import scorer_type


@dataclass(frozen=True)
class Recipe:
    name: str
    kind: str
    description: str = ""
    class_name: str = DEFAULT_CLASS
    credit: str = ""
    seed: int = 0
    split: Literal["blocks", "random"] = "blocks"
    folds: int = 1
    window_s: float = 0.0  # 0 for the usual length of the training clips
    front_end: dict[str, Any] = field(default_factory=dict)
    model: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(1 <= self.folds <= 20, "folds must be from 1 to 20.")
        require(0 <= self.seed < 2**31, "seed must be from 0 to 2,147,483,647.")
        require(self.window_s >= 0, "window_s must not be negative.")
        self.build_front_end()
        self.build_options()

    def build_front_end(self) -> Any:
        return from_settings(scorer_type(self.kind).FrontEndType, self.front_end)

    def build_options(self) -> Any:
        return from_settings(scorer_type(self.kind).OptionsType, self.model)

    def check_tools(self) -> None:
        if extra := scorer_type(self.kind).training_extra:
            require_extra(extra, f"Training {self.name}")

    def settings(self) -> dict[str, Any]:
        """With every default written out."""
        parts = {"front_end": self.build_front_end(), "model": self.build_options()}
        return to_settings(self) | {name: to_settings(part) for name, part in parts.items()}

    def toml(self) -> str:
        return tomli_w.dumps(self.settings())

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        """With settings such as `front_end.filters` replaced."""
        settings = copy.deepcopy(self.settings())
        for dotted, value in changes.items():
            *tables, name = dotted.split(".")
            table = settings
            for key in tables:
                require(isinstance(table.get(key), dict), f"The recipe has no table '{key}'.")
                table = table[key]
            table[name] = value
        return from_settings(Recipe, settings)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in (bundled("resources") / "recipes").glob("*.toml"))


def load_recipe(recipe: str | os.PathLike[str]) -> Recipe:
    """A bundled recipe by its name, or a file."""
    path = (
        bundled("resources") / "recipes" / f"{recipe}.toml"
        if recipe in recipe_names()
        else Path(recipe)
    )
    require(
        path.is_file(), f"'{recipe}' is neither a file nor a recipe ({', '.join(recipe_names())})."
    )
    try:
        return from_settings(
            Recipe, {"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig"))
        )
    except (ValueError, WhaleviewError) as error:
        raise WhaleviewError(f"{path}: {error}") from error


def parse_changes(pairs: Iterable[str]) -> dict[str, Any]:
    """From `NAME=VALUE` pairs. A value that is not TOML is text."""
    changes = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        require(equals, f"'{pair}' should read NAME=VALUE, as in front_end.filters=30.")
        try:
            changes[name.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            changes[name.strip()] = text
    return changes
