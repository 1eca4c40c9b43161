"""Loading, saving, adapting and exporting from models."""

from functools import partial
from pathlib import Path

from whaleview.base.errors import require
from whaleview.base.files import safe_name, unused
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.gui.desk import Desk
from whaleview.gui.dialogs import file_pickers
from whaleview.gui.dialogs.help import show_text
from whaleview.inspection.frames import export_frames
from whaleview.models.classifier import Classifier
from whaleview.models.files import load_model, sample_models, save_model
from whaleview.training.adapting import Adaptation, adapt
from whaleview.training.imported_hmms import model_from_files
from whaleview.training.recipes import load_recipe
from whaleview.training.reproducing import reproduce


def keep_model(model: Classifier, folder: Path) -> Path:
    """Save it under a name that nothing has yet."""
    save_model(model, path := unused(folder / f"{safe_name(model.name)}.h5"))
    return path


class Modelling:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        for name in sample_models():
            desk.menus["models"].addAction(name, partial(self.load, name))
        desk.on("next_model", lambda: desk.use_model(desk.session.score_tables[-1].model))
        desk.on("open_model", self._open_model)
        desk.on("close_model", self._close_model)
        desk.on("save_model", self._save_model)
        desk.on("adapt", self._adapt)
        desk.on("reproduce", self._reproduce)
        desk.on("import_hmm", self._import_hmm)
        desk.on("frames", self._frames)

    def load(self, model: str | Path) -> None:
        self._desk.run(
            f"loading {model}", lambda _: load_model(model), self._desk.use_model, quiet=True
        )

    def _close_model(self) -> None:
        session = self._desk.session
        require(len(session.score_tables) > 1, "This is the only model that is loaded.")
        self._desk.use_model(session.score_tables[1].model)
        del session.score_tables[1]
        self._desk.models_changed.emit()

    def _save_model(self) -> None:
        model = self._desk.session.model
        asked = file_pickers.ask_new_file(
            self._desk, "Save the model", f"{safe_name(model.name)}.h5"
        )
        self._desk.write(asked, lambda out, _: save_model(model, out))

    def _adapt(self) -> None:
        desk, store, model = self._desk, self._desk.session.store, self._desk.session.model
        require(store.reviewed.any(), "Give some verdicts first: the model learns from those.")

        def work(progress: Progress) -> tuple[Adaptation, Path]:
            result = adapt(store, model, Report(), progress)
            return result, keep_model(result.model, store.folder)

        def done(found: tuple[Adaptation, Path]) -> None:
            desk.use_model(found[0].model)
            saved = (
                f"Saved as {found[1]}, and now in use.\n{model.name} is unchanged, and still"
                " loaded."
            )
            show_text(desk.window, "Before and after", f"{found[0].text()}\n\n{saved}")

        desk.run("adapting", work, done)

    def _reproduce(self) -> None:
        desk, store = self._desk, self._desk.session.store
        asked = [
            unused(one / "thesis") for one in file_pickers.ask_folder(desk, "Where should they go?")
        ]
        desk.write(asked, lambda out, progress: reproduce(store, out, {}, Report(), progress))

    def _import_hmm(self) -> None:
        desk, kinds = self._desk, "Arrays (*.npz)"
        for positive in file_pickers.ask_files(
            desk, "The positive HMM, on the thesis's MFCCs", kinds
        )[:1]:
            for negative in file_pickers.ask_files(desk, "The negative HMM", kinds)[:1]:
                recipe = load_recipe("thesis-hmm").changed({"name": positive.stem})
                desk.use_model(model_from_files(positive, negative, recipe))

    def _frames(self) -> None:
        desk, session = self._desk, self._desk.session
        require(len(session.cursor.rows), "There is no clip in this queue.")
        store, rows, model = session.store, session.cursor.rows, session.model
        asked = file_pickers.ask_new_file(desk, "Export paths and features", "frames.csv", ".h5")
        desk.write(asked, partial(export_frames, store, rows, model))

    def _open_model(self) -> None:
        for path in file_pickers.ask_files(self._desk, "Use a model", file_pickers.MODELS):
            self.load(path)
