"""Models that were made from a store's verdicts. They are saved beside it, and belong to it."""

from pathlib import Path

from whaleview.base.errors import WhaleviewError
from whaleview.base.files import safe_name, unused_path
from whaleview.base.report import Report
from whaleview.models.classifier import Classifier
from whaleview.models.files import load_model, save_model
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.store_summary import StoreSummary
from whaleview.review.store_writer import StoreWriter
from whaleview.store.schema import MODEL_SETTING
from whaleview.store.view import StoreView


class StoreModel:
    """The adapted model that the open store remembers. Unloading it makes the store forget it."""

    def __init__(self, store: StoreSummary, models: LoadedModels, writer: StoreWriter) -> None:
        self._store = store
        self._models = models
        self._writer = writer
        self._model: Classifier | None = None
        self._folder = store.folder
        models.unloaded.connect(self._forget)
        writer.file_changed.connect(self._follow_file)

    def use(self, model: Classifier, is_chosen: bool = False) -> None:
        """Make the model that the store already remembers the active one."""
        self._models.activate(model, is_store_specific=True, is_chosen=is_chosen)
        self._model = self._models.active

    def take_over(self, earlier: "StoreModel") -> None:
        if earlier._model:
            self.use(earlier._model)

    def adopt(self, model: Classifier, path: Path) -> None:
        """Use a model that is saved beside the store, now and whenever the store is opened."""
        self.use(model, is_chosen=True)
        self._remember(path.name)

    def _forget(self, unloaded: Classifier) -> None:
        if unloaded is self._model:
            self._model = None
            self._remember("")

    def _follow_file(self) -> None:
        """Put a copy of the model beside a store that has been continued in another folder."""
        if self._model and self._store.folder != self._folder:
            self._remember(save_beside_store(self._model, self._store.folder).name)
        self._folder = self._store.folder

    def _remember(self, file_name: str) -> None:
        if self._writer.is_writable:
            self._writer.update_settings(**{MODEL_SETTING: file_name})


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
