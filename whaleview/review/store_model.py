"""Models that were made from a store's verdicts. They are saved beside it, and belong to it."""

from pathlib import Path

from whaleview.base.errors import WhaleviewError
from whaleview.base.files import safe_name, unused_path
from whaleview.base.report import Report
from whaleview.models.classifier import Classifier
from whaleview.models.files import load_model, save_model
from whaleview.store.schema import MODEL_SETTING
from whaleview.store.view import StoreView


def save_beside_store(model: Classifier, folder: Path) -> Path:
    """Save a model under a name that no file in the folder has yet."""
    path = unused_path(folder / f"{safe_name(model.name)}.h5")
    save_model(model, path)
    return path


def load_store_model(store: StoreView, report: Report) -> Classifier | None:
    """Load the model that the store remembers, if it remembers one."""
    name = store.settings.get(MODEL_SETTING)
    if not name:
        return None
    path = store.folder / safe_name(name)
    if not path.is_file():
        report.notes.append(f"This store's adapted model is not in use, because {path} is missing.")
        return None
    try:
        return load_model(path)
    except WhaleviewError as error:
        report.notes.append(f"This store's adapted model is not in use. {error}")
        return None
