"""Opening stores, and everything else that outlasts one session."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from psygnal import Signal

from whaleview.base.arrays import Ints
from whaleview.base.hdf5 import Damaged
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted
from whaleview.base.writing import OpenElsewhere
from whaleview.detection.scan_runs import ScanSettings
from whaleview.importing.relocating import relocate
from whaleview.models.classifier import Classifier
from whaleview.models.files import load_model
from whaleview.review.jobs import JobRunner, JobScope
from whaleview.review.messages import Message, Messages, Remedy, Topic
from whaleview.review.opening import (
    Addition,
    OpenRequest,
    add_request,
    close_unused,
    open_request,
    other_stores,
)
from whaleview.review.options import OptionValues
from whaleview.review.recent_work import save_progress
from whaleview.review.recording_check import CHECK_JOB
from whaleview.review.scan_request import ScanRequest
from whaleview.review.session import Session
from whaleview.review.store_model import load_store_model
from whaleview.review.store_writer import StoreChange
from whaleview.review.table_imports import TableImports
from whaleview.review.taught_models import load_taught_models
from whaleview.store.disk import SaveFailed, StoreInUse
from whaleview.store.earlier_work import EarlierWork
from whaleview.store.recovery import restore
from whaleview.store.reverting import ImportStep
from whaleview.store.store import Store
from whaleview.store.view import StoreView

OPEN_JOB = "opening"
RELOCATING = "Finding the audio"
WRITING = "writing"
MAX_RECENT_STORES = 10


@dataclass(frozen=True, eq=False)
class OpenedStore:
    store: Store
    added: Addition
    known_sites: Sequence[str]  # before the request was added to it
    model: Classifier | None  # the adapted model that the store remembers
    taught: Mapping[str, Classifier]  # by class


class SessionManager:
    """Holds the one open session.

    Its own `jobs` are those that work from a snapshot and write a file of their own, such as an
    export or a training. They go on when another store is opened.
    """

    session_changed = Signal()
    recent_changed = Signal()
    sites_found = Signal(list)  # the names of those that are new to the store

    def __init__(
        self,
        models: Sequence[Classifier],
        options: OptionValues,
        runner: JobRunner,
        messages: Messages,
        recent: Sequence[Path] = (),
    ) -> None:
        self.runner = runner
        self.messages = messages
        self.jobs = JobScope(runner)
        self._recent = list(recent)
        self._general_models = list(models)
        self._session = Session(Store.in_memory(), models, options, runner, messages)
        self.tables = TableImports(self, runner, messages)

    @property
    def session(self) -> Session:
        return self._session

    @property
    def recent(self) -> Sequence[Path]:
        """The stores that were opened last, latest first."""
        return self._recent

    def forget(self, path: Path) -> None:
        self._recent = [other for other in self._recent if other != path]
        self.recent_changed.emit()

    def open(self, request: OpenRequest) -> None:
        """Open a store in the background. If it is the one that is open, add the request to it."""
        store = self._session.store
        self.messages.withdraw_outcome(OPEN_JOB)
        if request.store_path().resolve() == store.path and not store.read_only_because:
            if request.is_demo:
                self._begin_demo(request, Addition())
            else:
                self.add(request)
        elif request.has_unsettled_tables:
            self.tables.ask(request, self.open)
        elif not self._ask_about_unfinished_work(request):
            self._start_opening(request, may_interrupt=False)

    def open_now(self, request: OpenRequest) -> None:
        """Open a store on this thread, so that the keys work as soon as the window shows.

        If a table is not certain, the store is opened later, once the user has seen the preview.
        """
        if request.has_unsettled_tables:
            settled = self.tables.settle_now(request)
            if settled is None:
                self.open(request)
                return
            request = settled
        try:
            opened = _open(request, silent)
        except Damaged as error:
            self._offer_restore(request, error)
            return
        self._begin(request, opened)

    def add(self, request: OpenRequest) -> None:
        """Import the request's audio and tables, and merge its stores, into the open store."""
        own_file = self._session.store.path
        paths = [path for path in request.paths if path.resolve() != own_file]
        if not (paths or request.tables):
            return
        self._session.writer.require_writable()
        class_name = request.class_name or self._session.classes.name
        request = replace(request, paths=paths, class_name=class_name, store=own_file)
        if request.has_unsettled_tables:
            self.tables.ask(request, self.add)
            return
        known_sites = self._session.sites.names
        additions: list[Addition] = []  # the change is made again if the store was saved

        def apply(draft: Store, progress: Progress) -> Report:
            additions[:] = [add_request(draft, request, progress)]
            return additions[0].report

        def finish(_: Report) -> None:
            self._report_import(request, known_sites, additions[0])

        self._session.writer.submit(StoreChange("Adding to the store", apply, finish))

    def undo(self) -> None:
        """Take back the last change, which may be an import of tables."""
        if step := self._session.history.next_import:
            self.tables.undo(step)
        else:
            self._session.editor.undo()

    def redo(self) -> None:
        if step := self._session.history.take_undone_import():
            self.tables.redo(step)
        else:
            self._session.editor.redo()

    def go_on_without(self, undone: ImportStep, store: Store, new_rows: Ints) -> None:
        """Carry on in the store that has taken over the file, now that an import is out of it."""
        old = self._session
        class_name = old.classes.name if store.classes.find(old.classes.name) else None
        session = self._new_session(store, class_name, taught=old.models.taught)
        session.take_over(old, undone, new_rows)
        self._switch_to(session)

    def relocate(self, folder: Path) -> None:
        """Look in a folder for the audio that has gone missing."""
        counts: list[int] = []  # the change is made again if the store was saved

        def apply(draft: Store, progress: Progress) -> Report:
            report = Report()
            counts.append(relocate(draft, folder, report, progress))
            return report

        def say_found(report: Report) -> None:
            self.messages.withdraw(Topic.UNREADABLE_AUDIO, Topic.MISSING_RECORDINGS)
            self.messages.withdraw_outcome(CHECK_JOB)
            self._session.check_files()
            self.messages.tell(report, RELOCATING, headline=f"Found {counted(counts[-1], 'file')}.")

        self._session.writer.submit(StoreChange(RELOCATING, apply, say_found))

    def write_file(self, out: Path, write: Callable[[Path, Progress], object]) -> None:
        """Write a file in the background, and say when that is done."""

        def say_saved(result: object) -> None:
            report = result if isinstance(result, Report) else Report()
            self.messages.tell(report, WRITING, headline=f"Saved {out}.")

        def fail(error: Exception) -> None:
            if isinstance(error, OpenElsewhere):
                again = Remedy("Try again", partial(self.write_file, out, write))
                self.messages.post(Message(str(error), True, again, action=WRITING))
            else:
                self.messages.show_error(error, WRITING)

        self.messages.withdraw_outcome(WRITING)
        self.jobs.start(
            f"{WRITING} {out}",
            partial(write, out),
            say_saved,
            title=f"Saving {out.name}",
            on_error=fail,
        )

    def load_model(self, model: str | Path) -> None:
        """Load a sample model or a model file, and make it the active one."""
        self.jobs.start(
            f"loading {model}",
            lambda _: load_model(model),
            lambda loaded: self._session.use_model(loaded),
        )

    def objects_to_closing(self, close: Callable[[], object]) -> bool:
        """If another program keeps the store from being saved, say so. A second try closes."""
        writer = self._session.writer
        if not (writer.is_behind and writer.reader_wait.warn(self._unfinished_work(), close)):
            return False
        writer.autosave()
        return True

    def close(self) -> str:
        """Stop all work. Returns what went wrong, if the store's file could not be updated."""
        self.tables.cancel()
        problem = self._close_session()
        self.jobs.close()
        self.runner.shut_down()
        return str(problem or "")

    def _unfinished_work(self) -> str:
        is_scanning = self._session.scan.is_running
        return "Scanning" if is_scanning else self._session.writer.change_in_progress

    def _ask_about_unfinished_work(self, request: OpenRequest) -> bool:
        """If opening would cut short a scan or an import, leave that choice to the user."""
        work = self._unfinished_work()
        if work:
            text = (
                f"{work} has not finished, so {request.store_path()} was not opened."
                " Wait for it to finish, or stop it."
            )
            stop = partial(self._start_opening, request, may_interrupt=True)
            remedy = Remedy("Stop it and open", stop)
            self.messages.post(Message(text, remedy=remedy, action=OPEN_JOB, is_warning=True))
        return bool(work)

    def _start_opening(self, request: OpenRequest, may_interrupt: bool) -> None:
        def begin(opened: OpenedStore) -> None:
            # A scan or an import may have been started while the store was being read.
            if may_interrupt or not self._ask_about_unfinished_work(request):
                self._begin(request, opened)
            else:
                close_unused(opened.store)

        def fail(error: Exception) -> None:
            if isinstance(error, Damaged):
                self._offer_restore(request, error)
            else:
                self.messages.post_error(error, OPEN_JOB)

        self.jobs.start(
            OPEN_JOB,
            partial(_open, request),
            begin,
            title="Opening",
            on_error=fail,
            discard=lambda opened: close_unused(opened.store),
        )

    def _begin(self, request: OpenRequest, opened: OpenedStore) -> None:
        session = self._new_session(opened.store, request.class_name, opened.model, opened.taught)
        self._switch_to(session, request.chosen_detector)
        # A table that came with the request was about the first class, whichever is chosen now.
        class_name = request.class_name or session.classes.own[0].name
        request = replace(request, class_name=class_name, store=session.store.path)
        if opened.added.is_put_off:
            self.add(replace(request, is_settled=True))
        elif request.is_demo:
            self._begin_demo(request, opened.added)
        else:
            self._report_import(request, opened.known_sites, opened.added)
        self.messages.warn(opened.store.take_notes())
        session.writer.autosave()  # if the journal could not be moved into the file at opening
        session.recording_check.start()
        self._look_for_earlier_work(
            opened.store.snapshot(), list(filter(Path.is_dir, request.paths))
        )

    def _begin_demo(self, request: OpenRequest, added: Addition) -> None:
        """Scan its recordings, so that every workspace has something to show."""
        session = self._session
        self.messages.tell(Report(skipped=added.report.skipped), headline=request.note)
        needs_scan = not (session.store.is_fully_scanned or session.scan.is_running)
        if needs_scan and session.writer.is_writable:
            model = session.models.active
            settings = ScanSettings(model, model.card.scan_threshold)
            session.scan.start(ScanRequest(settings), is_quiet=True)

    def _new_session(
        self,
        store: Store,
        class_name: str | None,
        store_model: Classifier | None = None,
        taught: Mapping[str, Classifier] | None = None,
    ) -> Session:
        old = self._session
        old.browser.save_settings()  # which the new session reads
        self._general_models = old.models.for_another_store() or self._general_models
        try:
            return Session(
                store,
                self._general_models,
                old.options.values,
                self.runner,
                self.messages,
                class_name,
                store_model,
                taught,
            )
        except BaseException:
            close_unused(store)
            raise

    def _switch_to(self, session: Session, detector: str | None = None) -> None:
        problem = self._close_session()
        self.messages.clear()
        self._session = session
        session.writer.file_changed.connect(self._remember_store)
        if detector is not None:
            self.messages.attempt(session.choose_detector, detector)
        self._remember_store()
        self.session_changed.emit()
        if problem:
            is_error = not isinstance(problem, StoreInUse)
            self.messages.post(Message(str(problem), is_error, is_warning=True))

    def _close_session(self) -> SaveFailed | None:
        session = self._session
        path = session.store.path if session.writer.is_writable else None
        progress = _describe_progress(session)
        try:
            session.close()
        except SaveFailed as error:
            return error
        if path:
            save_progress(path, progress)
        return None

    def _remember_store(self) -> None:
        path = self._session.store.path
        if path:
            self._recent = list(dict.fromkeys([path, *self._recent]))[:MAX_RECENT_STORES]
            self.recent_changed.emit()

    def _report_import(
        self, request: OpenRequest, known_sites: Sequence[str], added: Addition
    ) -> None:
        if added.has_merged:
            self._session.history.add_merge()
        if not added.summaries:
            self.messages.tell(added.report)
        if new_sites := [name for name in self._session.sites.names if name not in known_sites]:
            self.sites_found.emit(new_sites)
        store = self._session.store
        if request.within is not None and store.is_fully_scanned and not store.lacks_zone:
            self.messages.withdraw(Topic.SCAN_OFFER)
        if added.summaries:
            self.tables.report(request, added)

    def _look_for_earlier_work(self, snapshot: StoreView, folders: Sequence[Path]) -> None:
        def offer(found: list[EarlierWork]) -> None:
            for work in found:
                request = OpenRequest([work.path], within=folders)
                merge = Remedy("Bring it in", partial(self.add, request))
                text = _describe_earlier_work(work)
                self.messages.post(Message(text, remedy=merge, topic=Topic.EARLIER_WORK))

        work = partial(other_stores, snapshot, folders, list(self._recent))
        self._session.jobs.start("looking for earlier work", work, offer)

    def _offer_restore(self, request: OpenRequest, error: Damaged) -> None:
        def restore_and_open() -> None:
            kept = restore(request.store_path())
            self.open(replace(request, note=f"Restored. The damaged file is kept as {kept}."))

        remedy = Remedy("Restore the last good copy", restore_and_open)
        self.messages.post(Message(str(error), is_error=True, remedy=remedy))


def _describe_progress(session: Session) -> str:
    if not session.store.clip_count:
        return f"{counted(session.store.recording_count, 'recording')}, no clips yet"
    queue = session.queue
    rows = queue.whole if queue.choice.search else queue.cursor.rows
    title = queue.choice.definition.title
    return f"{title}: {session.visible.reviewed_count(rows):,} of {len(rows):,} reviewed"


def _describe_earlier_work(work: EarlierWork) -> str:
    parts = []
    if work.clip_count:
        parts.append(f"earlier work on {work.clip_count:,} of these clips")
    if work.recording_count:
        parts.append(f"a search of {work.recording_count:,} of these recordings")
    has = " and ".join(parts)
    return f"{work.path} has {has}, which this store lacks. Bringing it in cannot be undone."


def _open(request: OpenRequest, progress: Progress) -> OpenedStore:
    store, added, known_sites = open_request(request, progress)
    model = load_store_model(store, added.report) if request.use_store_model else None
    taught = load_taught_models(store, added.report) if request.use_store_model else {}
    return OpenedStore(store, added, known_sites, model, taught)
