"""Training recipes: the settings from which a model is trained, kept as TOML files."""

import copy
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import tomli_w

from whaleview.base.errors import WhaleviewError, require, require_extra
from whaleview.base.files import StrPath, as_path, bundled
from whaleview.base.labels import DEFAULT_CLASS
from whaleview.base.settings import from_settings, to_settings
from whaleview.dsp.call_shape import CallShape
from whaleview.models.kinds import scorer_type
from whaleview.models.scorer import FrontEnd

# A recipe keeps these for itself. They are not settings, and are in no file.
OWN_FIELDS = ("upcall_settings", "call_shape")


@dataclass(frozen=True, repr=False)
class Recipe:
    """Every setting from which a model is trained. `load_recipe` gives one to start from.

    Parameters
    ----------
    name : str
        The name that the model gets.
    kind : str
        The kind of model: "call", "pair", "psk" or "network".
    description : str, optional
        A sentence about the model.
    class_name : str, optional
        The class that the model detects, unless `train` is given another.
    credit : str, optional
        Who owns and who labelled the training data.
    seed : int, optional
        Seeds the split and the training.
    split : {"blocks", "random"}, optional
        Whether clips are held out in blocks of neighbours, or one by one.
    folds : int, optional
        The folds of cross-validation. With 1, a fifth of the clips is held out.
    window_s : float, optional
        The length of audio that the model scores. With 0, it is the clips' median length or, if
        the calls are boxes, theirs.
    front_end, model : dict, optional
        The settings of the front end and of the model, which depend on the kind.
    upcall_settings : dict, optional
        Set by `load_recipe`: what a bundled recipe chose for up-calls, by dotted name. Another
        class's model gets none of it.
    call_shape : CallShape, optional
        Set by training: the calls that the settings were fitted to, if they are not up-calls.
    """

    name: str
    kind: str
    description: str = ""
    class_name: str = DEFAULT_CLASS
    credit: str = ""
    seed: int = 0
    split: Literal["blocks", "random"] = "blocks"
    folds: int = 1
    window_s: float = 0.0
    front_end: dict[str, Any] = field(default_factory=dict)
    model: dict[str, Any] = field(default_factory=dict)
    upcall_settings: dict[str, Any] = field(default_factory=dict, compare=False)
    call_shape: CallShape | None = None

    def __post_init__(self) -> None:
        require(1 <= self.folds <= 20, "folds must be from 1 to 20.")
        require(0 <= self.seed < 2**31, "seed must be from 0 to 2,147,483,647.")
        require(self.window_s >= 0, "window_s must not be negative.")
        # Building the parts checks their settings.
        self.build_front_end()
        self.build_options()

    def __repr__(self) -> str:
        return f"<Recipe {self.name!r}: kind {self.kind}, folds {self.folds}, split {self.split}>"

    def build_front_end(self) -> FrontEnd:
        """Return the front end that the recipe describes."""
        front_end: FrontEnd = from_settings(scorer_type(self.kind).FrontEndType, self.front_end)
        return front_end

    def build_options(self) -> Any:
        """Return the model's settings, as the dataclass that its kind of model takes."""
        return from_settings(scorer_type(self.kind).OptionsType, self.model)

    def check_tools(self) -> None:
        """Raise an error that says what to install, if training needs an extra that is missing."""
        if extra := scorer_type(self.kind).training_extra:
            require_extra(extra, f"Training {self.name}")

    def settings(self) -> dict[str, Any]:
        """Return every setting, including the defaults, as nested dictionaries."""
        plain = {key: value for key, value in to_settings(self).items() if key not in OWN_FIELDS}
        return plain | {
            "front_end": to_settings(self.build_front_end()),
            "model": to_settings(self.build_options()),
        }

    def toml(self) -> str:
        """Return every setting as the text of a recipe file."""
        return tomli_w.dumps(self.settings())

    def changed(self, changes: Mapping[str, object]) -> "Recipe":
        """Return a copy of the recipe with some settings replaced.

        Parameters
        ----------
        changes : mapping
            New values by their dotted names, as in ``{"front_end.filters": 30}``.

        Returns
        -------
        Recipe
        """
        settings = copy.deepcopy(self.settings())
        for dotted_name, value in changes.items():
            *table_names, name = dotted_name.split(".")
            table = settings
            for key in table_names:
                require(isinstance(table.get(key), dict), f"The recipe has no table '{key}'.")
                table = table[key]
            table[name] = value
        changed = from_settings(Recipe, settings)
        # A default that nobody chose stays unstated, so that training can tell it from a choice.
        front_end = {
            name: value
            for name, value in changed.front_end.items()
            if name in self.front_end or {"front_end", f"front_end.{name}"} & changes.keys()
        }
        kept = {name: value for name, value in self.upcall_settings.items() if name not in changes}
        return replace(
            changed, front_end=front_end, upcall_settings=kept, call_shape=self.call_shape
        )

    def without_upcall_settings(self) -> "Recipe":
        """Return a copy without the window, front end and words that were chosen for up-calls."""
        bundled_with = self.upcall_settings
        front_end = {
            name: value
            for name, value in self.front_end.items()
            if value != bundled_with.get(f"front_end.{name}")
        }
        is_about_upcalls = self.description == bundled_with.get("description")
        return replace(
            self,
            description="" if is_about_upcalls else self.description,
            credit="" if self.credit == bundled_with.get("credit") else self.credit,
            window_s=0.0 if self.window_s == bundled_with.get("window_s") else self.window_s,
            front_end=front_end,
            upcall_settings={},
        )


def recipe_names() -> list[str]:
    """Return the names of the bundled recipes."""
    return sorted(path.stem for path in _bundled_folder().glob("*.toml"))


def load_recipe(recipe: StrPath) -> Recipe:
    """Load a training recipe.

    Parameters
    ----------
    recipe : str or path
        A bundled recipe's name, such as "thesis-hmm", or a TOML file.

    Returns
    -------
    Recipe
    """
    names = recipe_names()
    path = _bundled_folder() / f"{recipe}.toml" if recipe in names else as_path(recipe)
    require(path.is_file(), f"'{recipe}' is neither a file nor a recipe ({', '.join(names)}).")
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
        loaded = from_settings(Recipe, {"name": path.stem} | settings)
    except (ValueError, WhaleviewError) as error:
        raise WhaleviewError(f"{path}: {error}") from error
    if recipe not in names or not loaded.name.startswith("upcall"):
        return loaded
    settings |= {f"front_end.{name}": value for name, value in loaded.front_end.items()}
    if "up-call" not in loaded.description.lower():
        settings.pop("description", None)
    return replace(loaded, upcall_settings=settings)


def as_recipe(recipe: Recipe | StrPath) -> Recipe:
    """Return the recipe, after loading it if it is given by its name or its path."""
    return recipe if isinstance(recipe, Recipe) else load_recipe(recipe)


def parse_changes(pairs: Iterable[str]) -> dict[str, object]:
    """Parse `NAME=VALUE` pairs for `Recipe.changed`. A value that is not TOML is taken as text."""
    changes = {}
    for pair in pairs:
        name, equals_sign, text = pair.partition("=")
        require(equals_sign, f"'{pair}' should read NAME=VALUE, as in front_end.filters=30.")
        try:
            changes[name.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            changes[name.strip()] = text
    return changes


def _bundled_folder() -> Path:
    return bundled("resources") / "recipes"
