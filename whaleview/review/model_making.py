"""Adapting and training models from the open store, in the background."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from whaleview.base.errors import require
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.charts.chart import Chart
from whaleview.models.classifier import Classifier
from whaleview.review.manager import SessionManager
from whaleview.review.store_model import save_beside_store
from whaleview.store.view import StoreView
from whaleview.training.adapting import Adaptation, adapt

ADAPT_JOB = "adapting"
TRAIN_JOB = "training"
STORE_CLOSED = (
    "It is not in use, because its store is no longer open. Load it with Model > Use a model file."
)


@dataclass(frozen=True, eq=False)
class TrainingResult:
    model: Classifier
    summary: str
    chart: Chart | None = None


def learn_from_verdicts(manager: SessionManager, show_outcome: Callable[[str], object]) -> None:
    """Adapt the active model. It is saved and used only if held-out verdicts show it is better.

    A model that is being taught is trained again instead, on all of them.
    """
    session = manager.session
    if session.teaching.is_in_use:
        session.teaching.find_more()
        return
    snapshot = session.visible.snapshot()
    store = snapshot.store
    original = snapshot.model
    snapshot.require_model_for_class()
    require(store.reviewed.any(), "Give some verdicts first: the model learns from those.")
    require(not manager.jobs.is_running(ADAPT_JOB), "A model is already being adapted.")
    report = Report()

    def work(progress: Progress) -> tuple[Adaptation, Path | None]:
        result = adapt(store, original, report, progress)
        progress("Saving the model", 1.0)
        if not result.is_better:
            return result, None
        return result, save_beside_store(result.model, store.folder)

    def finish(outcome: tuple[Adaptation, Path | None]) -> None:
        result, path = outcome
        if path is None:
            conclusion = f"Nothing was saved or changed: {original.name} stays as it was."
        elif session is not manager.session:
            conclusion = f"Saved as {path}.\n{STORE_CLOSED}"
        else:
            session.store_model.adopt(result.model, path)
            conclusion = (
                f"Saved as {path}.\nIt is now in use for this store, and for no other. To go back"
                f" to {original.name}, choose Model > Unload the active model."
            )
        manager.messages.tell(report)
        show_outcome(f"From the verdicts in {store.path}:\n\n{result.text()}\n\n{conclusion}")

    manager.jobs.start(ADAPT_JOB, work, finish, title="Learning from the verdicts")


def start_training(
    manager: SessionManager,
    train: Callable[[StoreView, Report, Progress], TrainingResult],
    show_outcome: Callable[[str, Chart | None], object],
) -> None:
    """Train on the labels as they are now, save the model beside the store, and use it there.

    `show_outcome` is called however the training ends: finished, failed or cancelled.
    """
    require(not manager.jobs.is_running(TRAIN_JOB), "A model is being trained. Stop that first.")
    session = manager.session
    store = session.visible.snapshot().store
    report = Report()

    def work(progress: Progress) -> tuple[TrainingResult, Path]:
        result = train(store, report, progress)
        progress("Saving the model", 1.0)
        return result, save_beside_store(result.model, store.folder)

    def finish(outcome: tuple[TrainingResult, Path]) -> None:
        result, path = outcome
        if session is manager.session:
            session.models.activate(result.model, is_store_specific=True)
            conclusion = f"Saved as {path}, and now in use."
        else:
            conclusion = f"Saved as {path}. {STORE_CLOSED}"
        manager.messages.tell(f"Training has finished. {conclusion}")
        lines = [conclusion, result.summary, *report.skipped, *report.notes]
        show_outcome("\n".join(lines), result.chart)

    def fail(error: Exception) -> None:
        manager.messages.post_error(error)
        show_outcome(f"Training failed. {error}", None)

    def stop() -> None:
        show_outcome(
            "Stopped, and no model was saved. Select sizes can carry on where it stopped.", None
        )

    manager.jobs.start(TRAIN_JOB, work, finish, title="Training", on_error=fail, on_cancel=stop)
