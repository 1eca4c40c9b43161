"""The Model and Research menus: loading, saving, adapting and training models."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from whaleview.base.files import safe_name, unused_path
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import MODEL_FILTER, STORE_FILTER, FileDialogs
from whaleview.gui.dialogs.help import show_text
from whaleview.gui.dialogs.scan import ask_to_scan
from whaleview.gui.dialogs.training import TrainingDialog
from whaleview.importing.sources import read_source
from whaleview.inspection.frames import export_frames
from whaleview.models.files import sample_models, save_model
from whaleview.review.manager import SessionManager
from whaleview.review.model_making import learn_from_verdicts
from whaleview.review.short_files import make_recordings
from whaleview.store.view import StoreView
from whaleview.training.imported_hmms import model_from_files
from whaleview.training.recipes import load_recipe
from whaleview.training.reproducing import ANALYSIS, KAGGLE, reproduce

ARRAYS_FILTER = "Arrays (*.npz)"


class ModelMenu:
    def __init__(
        self, window: QWidget, manager: SessionManager, actions: Actions, dialogs: FileDialogs
    ) -> None:
        self._window = window
        self._manager = manager
        self._actions = actions
        self._dialogs = dialogs
        self.training_dialog: TrainingDialog | None = None  # made when it is first asked for
        for name in sample_models():
            actions.submenu("models").addAction(name, partial(manager.load_model, name))
        actions.always_on("next_model", self._next_model)
        actions.always_on("open_model", self._open_models)
        actions.always_on("close_model", lambda: manager.session.models.unload_active())
        actions.always_on("save_model", self._save_model)
        actions.always_on("find_more", lambda: manager.session.teaching.find_more())
        actions.always_on("discard", lambda: manager.session.teaching.discard_proposals())
        actions.always_on("short_files", self._browse_short_files)
        actions.always_on("adapt", self._adapt)
        actions.always_on("scan", lambda: ask_to_scan(window, manager.session))
        actions.always_on("train", self._train)
        actions.always_on("reproduce", self._reproduce)
        actions.always_on("reproduce_kaggle", self._reproduce_kaggle_test)
        actions.always_on("import_hmm", self._import_hmms)
        actions.always_on("frames", self._export_frames)

    def _next_model(self) -> None:
        models = self._manager.session.models
        models.activate(models.all[-1])

    def _open_models(self) -> None:
        for path in self._dialogs.ask_files("Use a model", MODEL_FILTER):
            self._manager.load_model(path)

    def _save_model(self) -> None:
        model = self._manager.session.models.active
        suggestion = f"{safe_name(model.name)}.h5"
        self._dialogs.save("Save the model", suggestion, lambda out, _: save_model(model, out))

    def _browse_short_files(self) -> None:
        make_recordings(self._manager.session.writer, self._manager.messages)
        self._actions["recordings"].trigger()

    def _adapt(self) -> None:
        learn_from_verdicts(self._manager, partial(show_text, self._window, "Before and after"))

    def _train(self) -> None:
        if self.training_dialog is None:
            self.training_dialog = TrainingDialog(self._window, self._manager, self._dialogs)
        self.training_dialog.show()
        self.training_dialog.activateWindow()

    def _reproduce(self) -> None:
        self._write_thesis(self._manager.session.visible.snapshot().store, ANALYSIS, None)

    def _reproduce_kaggle_test(self) -> None:
        store = self._manager.session.visible.snapshot().store
        if test_path := self._dialogs.ask_file("A store of other clips, to test on", STORE_FILTER):
            self._write_thesis(store, KAGGLE, test_path)

    def _write_thesis(self, store: StoreView, section: str, test_path: Path | None) -> None:
        def write(out: Path, progress: Progress) -> Report:
            report = Report()
            test = read_source(test_path, report=report) if test_path else None
            reproduce(store, out, {}, report, progress, sections=section, test=test)
            return report

        if folder := self._dialogs.ask_folder("Where should the tables and figures go?"):
            self._manager.write_file(unused_path(folder / "thesis"), write)

    def _import_hmms(self) -> None:
        positive = self._dialogs.ask_file("The positive HMM, on the thesis's MFCCs", ARRAYS_FILTER)
        if positive is None:
            return
        negative = self._dialogs.ask_file("The negative HMM", ARRAYS_FILTER)
        if negative is None:
            return
        recipe = load_recipe("thesis-hmm").changed({"name": positive.stem})
        self._manager.session.models.activate(model_from_files(positive, negative, recipe))

    def _export_frames(self) -> None:
        session = self._manager.session
        session.queue.require_row()
        rows = session.queue.cursor.rows
        snapshot = session.visible.snapshot()
        write = partial(export_frames, snapshot.store, rows, snapshot.model)
        self._dialogs.save("Export paths and features", "frames.csv", write, ".h5")
