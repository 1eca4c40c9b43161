"""The models that were taught in the window. Each class has one, in a file beside the store."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from whaleview.base.errors import WhaleviewError
from whaleview.base.files import safe_name, unused_path
from whaleview.base.report import Report, counted
from whaleview.models.classifier import Classifier
from whaleview.models.files import load_model, save_model
from whaleview.store.schema import TAUGHT_SETTING
from whaleview.store.store import Store
from whaleview.store.view import StoreView


def taught_files(store: StoreView) -> dict[str, str]:
    """Return the name of each class's model file."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(store.settings.get(TAUGHT_SETTING, ""), type=dict[str, str])
    return {}


def remember_files(store: Store, files: Mapping[str, str]) -> None:
    """Record the files of some classes. An empty name makes the store forget that class's."""
    names = {name: file for name, file in (taught_files(store) | dict(files)).items() if file}
    with store.changing() as contents:
        contents.settings[TAUGHT_SETTING] = json.dumps(names)


def load_taught_models(store: StoreView, report: Report) -> dict[str, Classifier]:
    """Load the models that the store remembers, by class."""
    models = {}
    for class_name, file_name in taught_files(store).items():
        path = store.folder / safe_name(file_name)
        try:
            models[class_name] = load_model(path)
        except WhaleviewError as error:
            cause = str(error) if path.is_file() else f"{path} is missing."
            report.notes.append(
                f"The model for {class_name} is not in use. {cause} Find more like these makes it"
                " again from the verdicts."
            )
    return models


def save_taught_model(
    model: Classifier, class_name: str, store: StoreView, store_path: Path
) -> str:
    """Save a class's model in place of its earlier one, and return the file's name.

    An earlier one stays if a scan was made with it, or if it came with a copy of another store.
    """
    stem = safe_name(f"{store_path.stem} {class_name} model")
    earlier = store.folder / safe_name(taught_files(store).get(class_name, ""))
    is_replaced = earlier.name.startswith(stem) and _is_spare(earlier, store)
    path = earlier if is_replaced else unused_path(store.folder / f"{stem}.h5")
    save_model(model, path)
    return path.name


def examples_text(model: Classifier) -> str:
    """Say how many calls, and how many sounds to reject, a taught model was trained on."""
    counts = model.card.validation
    others = counts["clips"] - counts["calls"] if {"clips", "calls"} <= counts.keys() else 0
    calls = counted(int(np.nan_to_num(model.card.taught_calls)), "call")
    return f"{calls} and {counted(others, 'other sound')}" if others else calls


def _is_spare(path: Path, store: StoreView) -> bool:
    try:
        return not store.runs.version.equals(load_model(path).fingerprint).any()
    except WhaleviewError:
        return False
