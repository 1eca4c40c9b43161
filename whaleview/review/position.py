"""Remembering where a reviewer stopped. This is personal, so it is not kept in the store."""

from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError
from whaleview.base.labels import NOT_CALL
from whaleview.base.writing import write_whole
from whaleview.review.boxes import QUEUE as BROWSER_QUEUE
from whaleview.review.clip_queue import ClipQueue, QueueChoice
from whaleview.review.detector_choice import DetectorChoice, SavedDetectors
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.options import Options
from whaleview.review.personal_files import personal_file, read_choice, write_choice
from whaleview.review.queues import ALL, QUEUES
from whaleview.review.saved_list import ListBasis, SavedList, needs_saving
from whaleview.review.sites import ALL_SITES, SiteChoice
from whaleview.store.event_state import not_undone
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView

POSITION_SUFFIX = ".json"
CLASS_SUFFIX = ".class.json"
LIST_SUFFIX = ".list.msgpack"
DETECTORS_SUFFIX = ".detectors.json"


@dataclass(frozen=True)
class SavedPosition:
    queue: str
    row: int
    events: int  # how many the store had, to tell whether verdicts came later
    is_blind: bool = False
    site: str = ALL_SITES
    chosen_threshold: float | None = None  # None for the usual one, which a scan changes


class PositionKeeper:
    """Returns the queue to where the reviewer stopped, and saves where they are now."""

    def __init__(
        self,
        store: StoreView,
        queue: ClipQueue,
        models: LoadedModels,
        detectors: DetectorChoice,
        options: Options,
        sites: SiteChoice,
    ) -> None:
        self._store = store
        self._queue = queue
        self._models = models
        self._detectors = detectors
        self._options = options
        self._sites = sites
        self._saved_choice: QueueChoice | None = None  # this and the next two are on disk
        self._saved_basis: ListBasis | None = None
        self._saved_rows: Ints | None = None
        self._has_saved_class = False
        self._earlier_rows: Ints | None = None  # of the queue, before an import was undone
        self._saved = _load_position(store)
        if self._saved:
            models.set_threshold(self._saved.chosen_threshold)
            # A blind review must not show every label the next morning.
            options.update(is_blind=self._saved.is_blind or options.values.is_blind)
            if self._saved.site in sites.names:
                sites.choose(self._saved.site)

    @property
    def is_resuming(self) -> bool:
        """Whether the reviewer is still on the saved clip, in a queue that is made from scores."""
        saved = self._saved
        if saved is None or saved.queue not in QUEUES or self._queue.row != saved.row:
            return False
        definition = QUEUES[saved.queue]
        return definition.needs_scores and self._queue.choice == QueueChoice(
            saved.queue, definition
        )

    def start(self) -> None:
        """List what the reviewer left, as it was. Failing that, compute their queue again."""
        saved = self._saved
        listed = self._load_list() if saved else None
        if saved and listed and listed.queue == saved.queue and saved.row in listed.rows:
            with suppress(WhaleviewError):
                self._queue.restore(listed.choice, listed.rows, listed.whole, saved.row)
                self.stop_resuming()
        self.resume()

    def resume(self) -> None:
        """List the saved queue around the saved clip. Call this again as scores arrive."""
        if self._saved is None:
            return
        key = self._saved.queue if self._saved.queue in QUEUES else ALL
        try:
            self._queue.resume(key, self._saved.row, self._earlier_rows)
        except WhaleviewError:
            self._queue.resume(ALL, self._saved.row)

    def go_on_at(self, queue: str, row: int, earlier_rows: Ints) -> None:
        """Resume here and not at the saved position, whose row may now be another clip."""
        if len(self._store):
            self._saved = SavedPosition(queue, max(row, 0), 0)
            self._earlier_rows = earlier_rows if queue in QUEUES else None
            self.resume()

    def stop_resuming(self) -> None:
        self._saved = None

    def save_class(self) -> None:
        write_choice(personal_file(self._store, CLASS_SUFFIX), self._store.class_name)
        self._has_saved_class = True

    def save_detectors(self) -> None:
        if self._detectors.stored and self._store.path:
            write_choice(personal_file(self._store, DETECTORS_SUFFIX), self._detectors.saved)

    def save(self) -> None:
        self.save_detectors()
        cursor = self._queue.cursor
        # A store that has handed its file over no longer has the rows that are in it.
        if not (len(cursor.rows) and self._store.path):
            return
        self._save_list()
        position = SavedPosition(
            queue=self._queue.choice.key,
            row=int(cursor.rows[min(cursor.position, len(cursor.rows) - 1)]),
            chosen_threshold=self._models.chosen_threshold,
            events=len(self._store.events),
            is_blind=self._options.values.is_blind,
            site=self._sites.name,
        )
        write_choice(personal_file(self._store, POSITION_SUFFIX), position)

    def follow_file(self) -> None:
        """Save everything again, for the new file in which the review goes on."""
        self._saved_choice = None
        self.save_class()
        self.save()

    def follow_edit(self) -> None:
        """Save a new list at its first verdict, since a quick reviewer puts off the autosave."""
        self.stop_resuming()
        if not self._has_saved_class:  # or a colleague's verdicts, once merged, would choose it
            self.save_class()
        if needs_saving(self._queue.choice) and self._queue.choice is not self._saved_choice:
            self.save()

    def _basis(self, choice: QueueChoice) -> ListBasis:
        detector = self._detectors.name or self._models.active.fingerprint
        if not choice.goes_by_scores:
            detector = ""
        return ListBasis(self._store.class_name, detector, self._options.values.is_blind)

    def _save_list(self) -> None:
        choice = self._queue.choice
        rows = self._queue.listed
        basis = self._basis(choice)
        if choice is self._saved_choice and rows is self._saved_rows and basis == self._saved_basis:
            return
        path = personal_file(self._store, LIST_SUFFIX)
        with suppress(OSError, WhaleviewError):
            if needs_saving(choice):
                path.parent.mkdir(parents=True, exist_ok=True)
                listed = SavedList.of(self._store, basis, choice, rows, self._queue.whole)
                write_whole(path, msgspec.msgpack.encode(listed))
            else:
                path.unlink(missing_ok=True)
        self._saved_choice = choice
        self._saved_rows = rows
        self._saved_basis = basis

    def _load_list(self) -> SavedList | None:
        with suppress(OSError, msgspec.DecodeError):
            content = personal_file(self._store, LIST_SUFFIX).read_bytes()
            listed = msgspec.msgpack.decode(content, type=SavedList)
            if listed.fits(self._store) and listed.basis == self._basis(listed.choice):
                return listed
        return None


def saved_class(store: StoreView) -> str:
    """Return the class that the reviewer chose last, or else the one that was last worked on.

    With no verdicts, that is the first that was searched for, or that has clips to review.
    """
    name = read_choice(personal_file(store, CLASS_SUFFIX), str)
    if name is not None and store.classes.find(name):
        return name
    names = store.classes.name.tolist()
    if len(names) == 1:
        return names[0]
    if last := _last_judged_class(store):
        return last
    likely = dict.fromkeys([*store.classes_in_use(), *names])
    return next((name for name in likely if store.for_class(name).candidates.any()), names[0])


def _last_judged_class(store: StoreView) -> str | None:
    events = store.events
    verdicts = not_undone(events, np.arange(len(events)), EventKind.VERDICT)
    # A class with only yeses, and no run or box, has just named what some clips are instead.
    drawings = not_undone(events, np.arange(len(events)), EventKind.DRAW)
    worked = np.append(drawings, verdicts[events.label[verdicts] == NOT_CALL])
    names = {*map(store.classes.event_name, store.runs.class_name.tolist())}
    names.update(events.class_name.factorize(worked)[0])
    is_worked_on = np.zeros(len(verdicts), bool)
    for name in names:
        is_worked_on |= events.class_name.equals(name, verdicts)
    verdicts = verdicts[is_worked_on]
    if not len(verdicts):
        return None
    # A number key follows a no in the chosen class with a yes in another.
    last_two = verdicts[events.clip[verdicts] == events.clip[verdicts[-1]]][-2:]
    noes = last_two[events.label[last_two] == NOT_CALL]
    event_name = events.class_name[int(np.append(last_two, noes)[-1])]
    return event_name or store.classes.name[0]


def saved_detectors(store: StoreView) -> SavedDetectors:
    """Return the detectors and thresholds that the reviewer chose last."""
    return read_choice(personal_file(store, DETECTORS_SUFFIX), SavedDetectors) or SavedDetectors()


def _load_position(store: StoreView) -> SavedPosition | None:
    """Return the saved position. After a crash, or on another computer, the last event gives it."""
    position = read_choice(personal_file(store, POSITION_SUFFIX), SavedPosition)
    if len(store.events) > (position.events if position else 0):
        position = _after_last_event(store, position or SavedPosition(ALL, 0, 0))
    return position if position and 0 <= position.row < len(store) else None


def _after_last_event(store: StoreView, earlier: SavedPosition) -> SavedPosition:
    events = store.events
    is_of_class = events.class_name.equals(store.classes.event_name(store.class_name))
    verdicts = np.flatnonzero(events.kind.equals(EventKind.VERDICT) & is_of_class)
    verdicts = verdicts[~events.queue.equals(BROWSER_QUEUE, verdicts)]
    queue = (events.queue[verdicts[-1]] if len(verdicts) else "") or ALL
    row = int(events.clip[-1])
    # A verdict moves on; an undo or a note stays on its clip.
    if queue == ALL and events.kind[-1] in (EventKind.VERDICT, EventKind.WITHDRAW):
        row = min(row + 1, len(store) - 1)
    return replace(earlier, queue=queue, row=row, events=len(events))
