"""Undoing an import of tables. Rows are removed, so the review goes on in a new session."""

from collections.abc import Callable
from functools import partial

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.progress import Progress
from whaleview.review.jobs import JobScope
from whaleview.review.messages import Messages
from whaleview.review.notes import NoteDrafts
from whaleview.review.scan_job import BackgroundScan
from whaleview.review.store_writer import AUTOSAVE_JOB, StoreWriter
from whaleview.review.undo import UndoStack
from whaleview.store.disk import StoreInUse
from whaleview.store.reverting import ImportStep, Reversal, prepare_reversal
from whaleview.store.store import Store
from whaleview.store.view import PreparedSave, StoreView

UNDO_JOB = "undoing the import"
TITLE = "Undoing the import"

# It gets the store that takes the place of the session's.
OnUndone = Callable[[Store, Reversal], object]


class ImportUndo:
    """Verdicts go on meanwhile. If one is given, the work starts again and keeps it."""

    def __init__(
        self,
        store: Store,
        history: UndoStack,
        notes: NoteDrafts,
        writer: StoreWriter,
        scan: BackgroundScan,
        jobs: JobScope,
        messages: Messages,
    ) -> None:
        self._store = store
        self._history = history
        self._notes = notes
        self._writer = writer
        self._scan = scan
        self._jobs = jobs
        self._messages = messages

    def start(self, step: ImportStep, on_undone: OnUndone) -> None:
        """Undo an import in the background, or raise an error that says why that cannot be."""
        self._require_ready(step)
        self._jobs.drop(AUTOSAVE_JOB)
        snapshot = self._store.snapshot()
        fail = partial(self._messages.show_error, action=UNDO_JOB)
        if self._store.has_journal:
            # Its lines name rows, and after a crash they must not be read against the new ones.
            self._jobs.start(
                UNDO_JOB,
                lambda _: snapshot.prepare_save(),
                partial(self._empty_journal, step, on_undone),
                title=TITLE,
                on_error=fail,
                discard=PreparedSave.discard,
            )
        else:
            self._jobs.start(
                UNDO_JOB,
                partial(_prepare, snapshot, step),
                partial(self._commit, step, on_undone),
                title=TITLE,
                on_error=self._give_up,
                discard=lambda reversal: reversal.prepared.discard(),
            )

    def _require_ready(self, step: ImportStep) -> None:
        self._writer.require_writable()
        self._history.require_latest_import(step)
        work = "Scanning" if self._scan.is_running else self._writer.change_in_progress
        require(not work, f"{work} has not finished. Undo the import when it has.")
        self._notes.save_all()

    def _empty_journal(self, step: ImportStep, on_undone: OnUndone, save: PreparedSave) -> None:
        try:
            is_saved = self._store.commit(save)
        except StoreInUse:
            self._start_when_free(step, on_undone, save)
            return
        self._writer.reader_wait.end()
        is_all_saved = is_saved and len(self._store.events) == len(save.origin.events)
        require(
            not (is_all_saved and self._store.has_journal),
            f"The import was not undone, because the files of {self._store.path} cannot all be"
            " brought up to date.",
        )
        self.start(step, on_undone)

    def _commit(self, step: ImportStep, on_undone: OnUndone, reversal: Reversal) -> None:
        try:
            self._require_ready(step)
            successor = self._store.hand_over(reversal.prepared)
        except StoreInUse:
            self._start_when_free(step, on_undone, reversal.prepared)
            return
        finally:
            reversal.prepared.discard()
        if successor is None:
            self.start(step, on_undone)
        else:
            on_undone(successor, reversal)

    def _start_when_free(self, step: ImportStep, on_undone: OnUndone, save: PreparedSave) -> None:
        save.discard()  # any verdict that is given meanwhile would outdate it
        start = partial(self.start, step, on_undone)
        self._writer.reader_wait.start(UNDO_JOB, save, start, TITLE, self._writer.catch_up)

    def _give_up(self, error: Exception) -> None:
        # A refusal is for good, so Ctrl+Z must be able to reach the verdicts before the import.
        if type(error) is WhaleviewError:
            self._history.keep_imports(str(error))
        self._messages.post_error(error, UNDO_JOB)


def _prepare(snapshot: StoreView, step: ImportStep, progress: Progress) -> Reversal:
    progress(TITLE, 0.0)
    return prepare_reversal(snapshot, step)
