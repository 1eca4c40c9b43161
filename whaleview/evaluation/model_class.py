"""Choose the class whose labels a model is measured against. Two are never mixed unasked."""

from whaleview.base.errors import require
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


def table_for_class(score_table: ScoreTable, class_name: str | None) -> ScoreTable:
    """Return the same scores, beside the labels that `store_for_model` chooses."""
    store = store_for_model(score_table.store, score_table.model, class_name)
    return score_table if store is score_table.store else score_table.snapshot(store)
