"""Accept a model as an object, as a sample model's name or as a path."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import StrPath
from whaleview.base.labels import DEFAULT_CLASS, normalised
from whaleview.base.offered_classes import OFFERED_CLASSES, with_offered
from whaleview.base.sound_classes import SoundClass, find_class
from whaleview.models.classifier import Classifier
from whaleview.models.files import load_model
from whaleview.store.view import StoreView

ModelLike: TypeAlias = Classifier | StrPath | None
"""None stands for the default model."""
ModelsLike: TypeAlias = ModelLike | Iterable[ModelLike]


def as_model(model: ModelLike) -> Classifier:
    if isinstance(model, Classifier):
        return model
    return load_model() if model is None else load_model(model)


def as_models(models: ModelsLike) -> list[Classifier]:
    """Convert one model or several to a list that is not empty."""
    is_one = isinstance(models, str | bytes) or not isinstance(models, Iterable)
    found = list(map(as_model, [models] if is_one else models))  # type: ignore[arg-type]
    require(found, "Give at least one model.")
    return found


def require_different_classes(models: Sequence[Classifier], store: StoreView) -> None:
    """Refuse two models that detect one class, by any of the spellings that the store knows."""
    known = with_offered(store.classes.all())
    earlier: dict[str, Classifier] = {}
    for model in models:
        text = model.card.class_name
        name = (find_class(text, known) or SoundClass(text)).name
        if first := earlier.get(normalised(name)):
            raise WhaleviewError(
                f"{first.name} and {model.name} both detect {name}. Give one model for each class."
            )
        earlier[normalised(name)] = model


def other_band_hz(model: Classifier, store: StoreView) -> tuple[float, float] | None:
    """Return the selected class's band, if it has one and the model is for another class."""
    selected = store.classes.require(store.class_name)
    if math.isnan(selected.high_hz) or is_for_class(model, store):
        return None
    return selected.low_hz, selected.high_hz


def is_for_class(model: Classifier, store: StoreView) -> bool:
    """Return whether the model detects the store's selected class."""
    return class_of_model(model, store) == store.class_name


def class_of_model(model: Classifier, store: StoreView) -> str | None:
    """Return the name of the store's class that the model detects, if it has that class."""
    card = model.card
    found = store.classes.find(card.class_name)
    if found is None and find_class(card.class_name, OFFERED_CLASSES) is None:
        # A recipe can call its sound "bird", and still learn from the labels of the first class.
        found = store.classes.find(str(card.validation.get("class", DEFAULT_CLASS)))
    return found.name if found else None
