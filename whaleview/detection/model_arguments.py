"""Accept a model as an object, as a sample model's name or as a path."""

from collections.abc import Iterable
from typing import TypeAlias

from whaleview.base.files import StrPath
from whaleview.models.classifier import Classifier
from whaleview.models.files import load_model

ModelLike: TypeAlias = Classifier | StrPath | None
"""None stands for the default model."""


def as_model(model: ModelLike) -> Classifier:
    if isinstance(model, Classifier):
        return model
    return load_model() if model is None else load_model(model)


def as_models(models: ModelLike | Iterable[ModelLike]) -> list[Classifier]:
    """Convert one model or several to a list of models."""
    if isinstance(models, str) or not isinstance(models, Iterable):
        return [as_model(models)]
    return [as_model(model) for model in models]
