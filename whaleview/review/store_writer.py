"""Slow changes to the open store: a worker prepares each, and the session's thread commits it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from psygnal import Signal

from whaleview.base.errors import require
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.review.jobs import JobScope
from whaleview.review.messages import Messages
from whaleview.review.reader_wait import ReaderWait
from whaleview.store.disk import SaveFailed, StoreInUse
from whaleview.store.store import Store
from whaleview.store.view import PreparedSave, StoreView

CHANGE_JOB = "changing the store"
AUTOSAVE_JOB = "autosave"
CANCELLED = "It was cancelled."


@dataclass(frozen=True)
class StoreChange:
    """An import, a merge or the like."""

    title: str
    apply: Callable[[Store, Progress], Report]  # run by a worker, on a copy of the store
    on_done: Callable[[Report], object]
    is_settings_only: bool = False  # it changes no clip and no label
    on_failure: Callable[[str], object] = lambda _: None  # with the cause, which is also posted


class StoreWriter:
    """Changes are made one at a time, in the order asked. Verdicts go on meanwhile."""

    contents_changed = Signal()  # by an import, a merge or a scan
    settings_changed = Signal()
    file_changed = Signal()  # the review goes on in another file

    def __init__(self, store: Store, jobs: JobScope, messages: Messages) -> None:
        self._store = store
        self._jobs = jobs
        self._messages = messages
        self._changes: deque[StoreChange] = deque()
        self.reader_wait = ReaderWait(store, jobs, messages)

    @property
    def change_in_progress(self) -> str:
        """The title of the change that is being prepared, or an empty text."""
        return self._changes[0].title if self._changes else ""

    @property
    def is_writable(self) -> bool:
        return bool(self._store.path) and not self._store.read_only_because

    @property
    def is_behind(self) -> bool:
        """Whether the HDF5 file lacks some verdicts, or a change that has been asked for."""
        return self._store.needs_checkpoint or bool(self._changes)

    def require_open(self) -> None:
        require(self._store.path, "Open a folder of audio first.")

    def require_writable(self) -> None:
        self.require_open()
        self._store.require_writable()

    def submit(self, change: StoreChange) -> None:
        self.require_writable()
        self._messages.withdraw_outcome(change.title)
        self._changes.append(change)
        if len(self._changes) == 1:
            self._prepare_first_change()

    def update_settings(self, **settings: str) -> None:
        def apply(draft: Store, _: Progress) -> Report:
            with draft.changing() as contents:
                contents.settings.update(settings)
            return Report()

        self.submit(
            StoreChange("Saving the settings", apply, self._messages.tell, is_settings_only=True)
        )

    def autosave(self) -> None:
        """Bring the HDF5 file up to date. Until then the journal holds every verdict."""
        if not self._store.needs_checkpoint or self._changes or self._jobs.is_running(AUTOSAVE_JOB):
            return
        snapshot = self._store.snapshot()
        self._jobs.start(
            AUTOSAVE_JOB,
            lambda _: snapshot.prepare_save(),
            self._commit_autosave,
            on_error=self._autosave_failed,
            discard=PreparedSave.discard,
        )

    def catch_up(self) -> None:
        """After a wait for another program, save the verdicts that were given meanwhile."""
        if self.reader_wait.has_begun:
            self.reader_wait.end()
            self.autosave()

    def save_as(self, path: Path) -> None:
        """Carry on in a new file, with everything so far."""
        self.require_open()
        self._jobs.drop(AUTOSAVE_JOB)
        self._store.save_as(path)
        self.reader_wait.end()
        if self._changes:  # it was prepared for the old file, and may be waiting for that
            self._prepare_first_change()
        self.file_changed.emit()

    def _prepare_first_change(self) -> None:
        # If the autosave were committed first, the change would have to be prepared again.
        self._jobs.drop(AUTOSAVE_JOB)
        change = self._changes[0]
        self._jobs.start(
            CHANGE_JOB,
            partial(_prepare_change, self._store.snapshot(), change),
            self._commit_change,
            title=change.title,
            on_error=self._change_failed,
            on_cancel=partial(self._give_up, CANCELLED),
            discard=lambda result: result[0].discard(),
        )

    def _commit_change(self, result: tuple[PreparedSave, Report]) -> None:
        prepared, report = result
        try:
            is_committed = self._store.commit(prepared)
        except StoreInUse:
            self.reader_wait.start(
                CHANGE_JOB,
                prepared,
                partial(self._commit_change, result),
                self._changes[0].title,
                partial(self._give_up, CANCELLED),
            )
            return
        except Exception as error:  # whatever it is, the changes behind this one must go on
            self._change_failed(error)
            return
        if not is_committed:
            # The store was saved meanwhile, as when a call is added, so the copy is out of date.
            self._prepare_first_change()
            return
        change = self._changes[0]
        self._next_change()
        if change.is_settings_only:
            self.settings_changed.emit()
        else:
            self.contents_changed.emit()
        change.on_done(report)
        self._messages.warn(self._store.take_notes())

    def _change_failed(self, error: Exception) -> None:
        title = self._changes[0].title
        self._give_up(str(error))
        # A change with no title is not one that the user asks for, and so can try again.
        self._messages.show_error(error, title or None)

    def _give_up(self, cause: str) -> None:
        change = self._changes[0]
        self._next_change()
        change.on_failure(cause)

    def _next_change(self) -> None:
        self._changes.popleft()
        if self._changes:
            self._prepare_first_change()
        self.catch_up()

    def _commit_autosave(self, prepared: PreparedSave) -> None:
        try:
            self._store.commit(prepared)
        except StoreInUse:
            self.reader_wait.start(AUTOSAVE_JOB, prepared, partial(self._commit_autosave, prepared))
            return
        except SaveFailed as error:
            self._autosave_failed(error)
        self.catch_up()
        self._messages.warn(self._store.take_notes())

    def _autosave_failed(self, error: Exception) -> None:
        # No verdict is at risk, and the next autosave tries again.
        if not isinstance(error, SaveFailed):
            self._messages.show_error(error)


def _prepare_change(
    snapshot: StoreView, change: StoreChange, progress: Progress
) -> tuple[PreparedSave, Report]:
    draft = Store.copy_of(snapshot)
    report = change.apply(draft, progress)
    progress("Saving the store", 1.0)
    return snapshot.prepare_save(draft), report
