"""Accept a model as an object, as a sample model's name or as a path."""

from typing import TypeAlias

from whaleview.base.files import StrPath
from whaleview.base.labels import DEFAULT_CLASS
from whaleview.base.offered_classes import OFFERED_CLASSES
from whaleview.base.sound_classes import find_class
from whaleview.models.classifier import Classifier
from whaleview.models.files import load_model
from whaleview.store.view import StoreView

ModelLike: TypeAlias = Classifier | StrPath | None
"""None stands for the default model."""


def as_model(model: ModelLike) -> Classifier:
    if isinstance(model, Classifier):
        return model
    return load_model() if model is None else load_model(model)


def is_for_class(model: Classifier, store: StoreView) -> bool:
    """Return whether the model detects the store's selected class."""
    card = model.card
    found = store.classes.find(card.class_name)
    if found is None and find_class(card.class_name, OFFERED_CLASSES) is None:
        # A recipe can call its sound "bird", and still learn from the labels of the first class.
        found = store.classes.find(str(card.validation.get("class", DEFAULT_CLASS)))
    return found is not None and found.name == store.class_name
