"""Choose the class whose labels a model is measured against. Two are never mixed unasked."""

import math

from whaleview.base.errors import require
from whaleview.detection.detector_names import classes_of
from whaleview.detection.detector_scores import DetectorScores
from whaleview.detection.model_arguments import is_for_class
from whaleview.detection.score_table import ScoreTable
from whaleview.models.classifier import Classifier
from whaleview.store.view import StoreView


def store_for_model(store: StoreView, model: Classifier, class_name: str | None) -> StoreView:
    """Return the store with the named class selected. With no name, it must be the model's."""
    if class_name is not None:
        return store.for_class(class_name)
    require(
        is_for_class(model, store),
        f"{model.name} detects {model.card.class_name}, but these labels are about"
        f" {store.class_name}. Use a model for that class, or say which class's labels to use, with"
        " --class or class_name.",
    )
    return store


def store_for_detector(store: StoreView, detector: str, class_name: str | None) -> StoreView:
    """Return the store with the named class selected, for which the detector must have a run."""
    if class_name is not None:
        store = store.for_class(class_name)
    classes = classes_of(store, detector)
    require(
        store.class_name in classes,
        f"{detector} detects {' and '.join(classes) or 'nothing'}, but these labels are about"
        f" {store.class_name}. Choose its class with --class or class_name.",
    )
    return store


def table_for_class(score_table: DetectorScores, class_name: str | None) -> DetectorScores:
    """Return the same scores, beside the labels of the class that they are measured against."""
    if isinstance(score_table, ScoreTable):
        store = store_for_model(score_table.store, score_table.model, class_name)
    else:
        store = store_for_detector(score_table.store, score_table.name, class_name)
    return score_table if store is score_table.store else score_table.snapshot(store)


def checked_threshold(score_table: DetectorScores, threshold: float | None) -> float | None:
    """Return a threshold if it suits the detector's scores, or for None the usual one."""
    if threshold is None:
        return score_table.usual_threshold
    name = score_table.name
    require(math.isfinite(threshold), f"A threshold is a number, not {threshold}.")
    require(score_table.scale.has_scores, f"{name} gives no scores, so it takes no threshold.")
    require(
        not score_table.scale.is_probability or 0 <= threshold <= 1,
        f"The threshold of {name} is a probability, from 0 to 1, not {threshold:g}.",
    )
    return threshold
