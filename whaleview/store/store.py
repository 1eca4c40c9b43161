"""A store that can be changed: opening it, recording verdicts and saving."""

import getpass
import math
import os
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.files import StrPath, as_path
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE
from whaleview.store import readers
from whaleview.store.action_events import ActionEvents
from whaleview.store.box_places import Place
from whaleview.store.class_labels import ClassLabels
from whaleview.store.clip_table import clip_columns
from whaleview.store.contents import Contents
from whaleview.store.disk import SaveFailed, StoreFiles, StoreInUse
from whaleview.store.event_values import EventValue, storable
from whaleview.store.paged_audio import as_one_action
from whaleview.store.paths import rebase
from whaleview.store.rebasing import brought_up_to_date, can_be_brought_up_to_date
from whaleview.store.schema import Clips, EventKind, Events, Observations
from whaleview.store.season_schema import Pages
from whaleview.store.view import PreparedSave, StoreView

if TYPE_CHECKING:
    import pandas

# A save starts again if another program changes the file while the next one is being prepared.
SAVE_ATTEMPTS = 3


def login_name() -> str:
    """Return the name under which verdicts are recorded when no reviewer is given."""
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # an account with no name, as in some containers
        return "reviewer"


class Store(StoreView):
    """Clips, and every verdict ever given on them.

    Do not call the constructor. Get a store from `Store.open`, `Store.create`, `Store.in_memory` or
    `read_source`.

    A change is on disk when its method returns. Several threads may give verdicts and save. A
    thread that reads while another changes the store should read a `snapshot`.

    Attributes
    ----------
    read_only_because : str
        Why the store cannot be changed, or "" if it can.
    max_wait_s : float
        A limit on how long a save waits for another program to close the file, which Windows cannot
        replace until then. Without one, `checkpoint` and `close` wait for 5 s, and an import or a
        scan for five minutes, or as long as its work took.

    Examples
    --------
    >>> with Store.open("review.h5") as store:
    ...     store.relabel("clip7.wav", 1, reviewer="ab")
    ...     table = store.to_frame()
    """

    def __init__(
        self,
        contents: Contents,
        folder: Path,
        files: StoreFiles | None = None,
        labels: ClassLabels | None = None,
    ) -> None:
        super().__init__(contents, folder, files, labels or ClassLabels.compute(contents))
        self.read_only_because = ""
        self.max_wait_s = math.inf
        self._saved_change_count = 0  # `_change_count` of the contents that are in the HDF5 file
        # Held for each change. It is free while a save is prepared, but for `save_as` and `close`.
        self._lock = threading.Condition(threading.RLock())
        self._saving_thread: int | None = None

    @classmethod
    def open(cls, path: StrPath, read_only: bool = False) -> Self:
        """Open a store, with any verdicts that a crash left in its journal.

        A store in an older format is converted, unless it is opened read-only. The old file is
        kept beside it.

        Parameters
        ----------
        path : str or path
            The store's HDF5 file.
        read_only : bool, default False
            Change no file, and leave the store free for another writer.

        Returns
        -------
        Store
            It is also read-only if it is open for writing elsewhere, or cannot be written.
        """
        files = StoreFiles(as_path(path))
        require(files.path.is_file(), f"There is no store at {path}.")
        reason = "it was opened for reading" if read_only else files.lock()
        try:
            contents, has_journal = files.load()
            if len(contents.recordings) and not reason:
                contents.clips.reserve()  # for drawn boxes
            store = cls(contents, files.path.parent, files)
            store.read_only_because = reason
            if (has_journal or files.has_old_format) and not reason:
                store._change_count += 1
                with suppress(SaveFailed):  # the journal still holds it all
                    store._save(None, wait_s=0)
        except BaseException:
            files.unlock()
            raise
        return store

    @classmethod
    def create(cls, path: StrPath) -> Self:
        """Create an empty store.

        Parameters
        ----------
        path : str or path
            The HDF5 file to create. An existing file is never replaced.

        Returns
        -------
        Store
            The new store, open for writing.
        """
        store = cls.in_memory()
        store.save_as(path)
        return store

    @classmethod
    def in_memory(cls, clips: Clips | None = None, folder: StrPath | None = None) -> Self:
        """Make a store with no file. `save_as` can give it one later.

        Parameters
        ----------
        clips : Clips, optional
            The clips to start with. By default there are none.
        folder : str or path, optional
            The folder that the paths of audio are relative to. By default, the current one.

        Returns
        -------
        Store
            The new store.
        """
        contents = Contents() if clips is None else Contents(clips=clips.snapshot())
        return cls(contents, Path.cwd() if folder is None else Path(os.path.abspath(folder)))

    @classmethod
    def copy_of(cls, other: StoreView) -> Self:
        """Make a copy in memory, whose changes reach neither the other store nor any file.

        Parameters
        ----------
        other : Store or StoreView
            The store to copy.

        Returns
        -------
        Store
            The copy. `other.prepare_save(copy)` prepares to save it in the other's place.
        """
        origin = other.snapshot()
        copy = cls(origin._contents.snapshot(), origin.folder, labels=origin._labels.snapshot())
        copy._origins = origin._origins_of_copy()
        copy._name_order = origin._name_order
        return copy

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            self.close()
        except StoreInUse:
            # That the file is behind its journal must not hide that some work was not saved.
            if error is None:
                raise

    @property
    def needs_checkpoint(self) -> bool:
        """Whether the HDF5 file or its backup is behind. Verdicts are safe in the journal."""
        if self._files is None or self.read_only_because:
            return False
        return self._change_count != self._saved_change_count or self._files.is_save_unfinished

    @property
    def has_journal(self) -> bool:
        """Whether there is a journal beside the HDF5 file. A checkpoint removes it."""
        return self._files is not None and self._files.journal.exists()

    def snapshot(self) -> StoreView:
        """Return the store as it is now. No data is copied, so this is quick at any size.

        Returns
        -------
        StoreView
            A view that never changes, and that any thread can read.
        """
        with self._lock:
            return super().snapshot()

    def to_frame(self) -> "pandas.DataFrame":
        """Return a pandas table with a row for each clip.

        Returns
        -------
        pandas.DataFrame
            Its index is the row in `clips`. Its columns are those of the csv export: `clip_name`,
            `label`, `original_label`, `start`, `end`, `reviewer`, `reason`, `note`, `call_start`,
            `call_end`, `conflict`, `file`, `channel`, `class`, `deployment` and `datetime`, and
            then the imported columns, as text. A box that was undone or deleted has no row.
            Labels are integers: 1 call, 0 not a call, 2 possible and -1 none. Times are seconds
            from the file's start, or NaN. Channels count from 1, and are NA for a clip that has
            several, of which nobody chose one. Missing text is "". The table is a copy, so changing
            it does not change the store.

        Examples
        --------
        >>> table = store.to_frame()
        >>> table[table.label != table.original_label]
        """
        import pandas

        snapshot = self.snapshot()
        columns = {
            name: pandas.Series(column, dtype=str if isinstance(column, list) else None)
            for name, column in clip_columns(snapshot).items()
        }
        columns["channel"] = columns["channel"].astype("Int64")
        table = pandas.DataFrame(columns, copy=False)
        if len(table) < len(snapshot):
            table.index = pandas.Index(np.flatnonzero(snapshot.clips.are_exported()))
        return table

    def take_notes(self) -> list[str]:
        """Return what the user should be told about the store's files.

        Returns
        -------
        list of str
            The notes that have not been returned before.
        """
        with self._lock:
            if self._files is None:
                return []
            notes = self._files.notes
            self._files.notes = []
            return notes

    def select_class(self, name: str) -> None:
        """Make this store's labels and verdicts be about one class, until it is closed.

        Parameters
        ----------
        name : str
            The class's name or another spelling. A class that the store lacks is added.
        """
        with self._lock:
            self._select_class(self._ensure_class(name))

    def relabel(
        self, name: str, label: int, reviewer: str | None = None, class_name: str | None = None
    ) -> int:
        """Give a verdict on one clip.

        Parameters
        ----------
        name : str
            The clip's name.
        label : int
            1 call, 0 not a call, or 2 possible.
        reviewer : str, optional
            Who gives it. By default, the login name.
        class_name : str, optional
            The class that it is about, which is added if the store lacks it. By default, the
            selected class, which is the first unless `select_class` was called.

        Returns
        -------
        int
            The action, for `undo`.
        """
        require(label in (NOT_CALL, CALL, POSSIBLE), f"A verdict is 0, 1 or 2, not {label!r}.")
        rows = [self.row(name)]
        return self.record(EventKind.VERDICT, rows, reviewer, class_name, label=int(label))

    def record(
        self,
        kind: EventKind,
        rows: Sequence[int] | Ints,
        reviewer: str | None = None,
        class_name: str | None = None,
        instead: str | None = None,
        **values: EventValue,
    ) -> int:
        """Record one action on some clips. It replaces their current events of that kind.

        Parameters
        ----------
        kind : EventKind
            A verdict, reason, note or bounds.
        rows : sequence of int
            The clips' rows.
        reviewer : str, optional
            Who acts. By default, the login name.
        class_name : str, optional
            The class that a verdict is about. By default, the selected one.
        instead : str, optional
            Another class, for which the same action gives a verdict of yes. That yes is withdrawn
            by a later verdict for `class_name` that is not a plain no.
        **values
            Columns of `events`, such as `label` or `text`. Each is one value for all the clips, or
            an array of shape (rows,).

        Returns
        -------
        int
            The action, for `undo`.
        """
        rows, given_positions = np.unique(np.asarray(rows, np.int64), return_index=True)
        require(len(rows), "No clip is selected.")
        with self._lock:
            require(rows[0] >= 0 and rows[-1] < len(self), "That is not a clip of this store.")
            for name, value in values.items():
                if isinstance(value, np.ndarray):
                    values[name] = value[given_positions]
            return self._append(
                self._compose.on_clips(kind, rows, class_name, instead, values), reviewer
            )

    def add_box(
        self,
        box: Clips | int,
        reviewer: str | None = None,
        class_name: str | None = None,
        **values: EventValue,
    ) -> tuple[int, int]:
        """Add a box that a reviewer drew. Like a verdict, it is saved without rewriting the file.

        Parameters
        ----------
        box : Clips or int
            One clip, with its name, path, recording, span, channel and band. For a sound that has
            a clip already, even a deleted one, it is that clip's row.
        reviewer : str, optional
            Who drew it. By default, the login name.
        class_name : str, optional
            The class for which it is up for review. By default, the selected one.
        **values
            With `label`, the columns of a verdict for that class, given in the same action.

        Returns
        -------
        row, action : int
            The clip's row, and the action. Undoing that removes a new clip.
        """
        with self._lock:
            if not isinstance(box, Clips):
                return box, self._append(self._compose.redrawing(box, class_name, values), reviewer)
            added, parts = self._compose.new_box(box, class_name, values)
            return len(self), self._append(parts, reviewer, added)

    def move_box(self, row: int, place: Place, reviewer: str | None = None) -> int:
        """Move or resize a box. It keeps its row, name, labels and notes, but not marked bounds.

        Parameters
        ----------
        row : int
            The clip's row.
        place : Place
            Its new recording, channel, span and band. A detection must stay on its sound.
        reviewer : str, optional
            Who moves it. By default, the login name.

        Returns
        -------
        int
            The action, for `undo`.
        """
        with self._lock:
            return self._append(self._compose.move(row, place), reviewer)

    def delete_box(
        self,
        row: int,
        reviewer: str | None = None,
        class_name: str | None = None,
        **values: EventValue,
    ) -> int:
        """Delete a box, with its verdicts. A detection gets a no instead, and is then hidden.

        Parameters
        ----------
        row : int
            The clip's row.
        reviewer : str, optional
            Who deletes it. By default, the login name.
        class_name : str, optional
            The class that a detection's no is about. By default, the selected one.
        **values
            Other columns of that verdict.

        Returns
        -------
        int
            The action, for `undo`.
        """
        with self._lock:
            return self._append(self._compose.deletion(row, class_name, values), reviewer)

    def undo(self, action: int, reviewer: str | None = None) -> int:
        """Withdraw an action. The history keeps both the action and its withdrawal.

        Parameters
        ----------
        action : int
            What `relabel` or `record` returned.
        reviewer : str, optional
            Who withdraws it. By default, the login name.

        Returns
        -------
        int
            The withdrawal's own action, which cannot be undone.
        """
        with self._lock:
            return self._append(self._compose.undoing(action), reviewer)

    def record_pages(self, pages: Pages, reviewer: str | None = None) -> int:
        """Record a page that was searched for the selected class, without rewriting the file.

        Parameters
        ----------
        pages : Pages
            The page's stretches of audio, or rows that withdraw earlier pages.
        reviewer : str, optional
            Who acts. By default, the login name.

        Returns
        -------
        int
            The action, which a later row's `replaces` can withdraw.
        """
        with self._lock:
            self.require_writable()
            is_valid = len(pages) and pages.are_valid(len(self.recordings))
            require(is_valid, "That is not audio of this store's recordings.")
            name = storable("reviewer", reviewer or login_name())
            pages = as_one_action(pages, reviewer=name, class_name=self.class_name)
            if self._files:
                self._files.append_pages(pages)
            self.pages.extend(pages)
            self._change_count += 1
            return int(pages.action[0])

    def record_observations(self, observations: Observations) -> None:
        """Record what clips' audio was found to be. Verdicts on other audio stop applying.

        This reaches the disk with the next save. After a crash, the audio is read again.

        Parameters
        ----------
        observations : Observations
            What reading some clips' audio found.
        """
        with self._lock:
            self._apply_observations(observations)

    @contextmanager
    def changing(self) -> Iterator[Contents]:
        """Add clips or events in bulk. It all reaches the disk, or none of it happens.

        Yields
        ------
        Contents
            A copy of the store's tables, which is saved when the block ends without an error,
            unless nothing has changed.
        """
        with self._turn_to_save():
            self.require_writable()
            origin = self.snapshot()
            contents = origin._contents.snapshot()
            began_s = time.monotonic()
            yield contents
            contents.link_clips()
            if contents.equals(origin._contents):
                return
            labels = ClassLabels.compute(contents, origin.class_name)
            draft = StoreView(contents, origin.folder, files=None, labels=labels)
            draft._origins = {self._identity: origin}
            self._save(draft, max(readers.LEAST_CHANGE_WAIT_S, time.monotonic() - began_s))

    def checkpoint(self) -> None:
        """Bring the HDF5 file up to date. Other threads can give verdicts meanwhile."""
        with self._turn_to_save():
            if self.needs_checkpoint:
                self._save(None, readers.JOURNAL_WAIT_S)

    def commit(self, prepared: PreparedSave) -> bool:
        """Put a prepared save in place, keeping the verdicts and observations made since.

        Parameters
        ----------
        prepared : PreparedSave
            From `prepare_save`, on this store or on a snapshot of it.

        Returns
        -------
        bool
            False if the store or its file has been saved since the snapshot or copy was taken, or
            if a changed copy lacks a box that was drawn since. Nothing is changed then, and the
            prepared save is discarded.

        Raises
        ------
        StoreInUse
            If another program has the file open, on Windows. This method does not wait for it. The
            prepared save is kept, so commit it again later, or discard it.
        """
        origin = prepared.origin
        is_kept = False
        try:
            with self._lock:
                self.require_writable()
                if origin._identity is not self._identity or origin._save_count != self._save_count:
                    return False
                later_events = self.events.take(np.arange(len(origin.events), len(self.events)))
                updated = None
                if prepared.result is not origin:
                    if not can_be_brought_up_to_date(prepared.result, origin, self, later_events):
                        return False
                    updated = brought_up_to_date(prepared.result, origin, self, later_events)
                staged = prepared.staged
                has_later_pages = len(self.pages) > len(origin.pages)
                if (
                    self._files
                    and staged
                    and not self._files.commit(staged, later_events, has_later_pages)
                ):
                    return False
                if updated is not None:
                    self._contents = updated._contents
                    self._labels = updated._labels
                self._save_count += 1
                self._saved_change_count = origin._change_count
                return True
        except StoreInUse:
            is_kept = True
            raise
        finally:
            if not is_kept:
                prepared.discard()

    def hand_over(self, prepared: PreparedSave) -> "Store | None":
        """Put in place a save that has removed clips, so that rows stand for other clips in it.

        Parameters
        ----------
        prepared : PreparedSave
            From `prepare_save`. It is discarded if it is not used.

        Returns
        -------
        Store or None
            The store that now has the file. This one keeps its rows, and can only be read. With
            None, nothing has changed: there is a journal, or there has been an action or a save
            since the snapshot.
        """
        origin = prepared.origin
        try:
            with self._lock:
                self.require_writable()
                is_current = (
                    origin._identity is self._identity
                    and origin._save_count == self._save_count
                    and len(origin.events) == len(self.events)
                    and len(origin.pages) == len(self.pages)
                )
                if self.has_journal or not is_current:
                    return None
                files = self._files
                if files and prepared.staged and not files.commit(prepared.staged, Events()):
                    return None
                self._files = None
                self.read_only_because = "it has been closed"
                result = prepared.result.snapshot()
                successor = Store(result._contents, self.folder, files, result._labels)
                successor.max_wait_s = self.max_wait_s
                return successor
        finally:
            prepared.discard()

    def save_as(self, path: StrPath) -> None:
        """Save everything so far in a new file, and carry on in that file.

        Parameters
        ----------
        path : str or path
            The HDF5 file to create. An existing file is never replaced.
        """
        files = StoreFiles(as_path(path))
        folder = files.path.parent
        require(not files.path.exists(), f"{path} already exists, and will not be replaced.")
        require(folder.is_dir(), f"Cannot create {path}: its folder does not exist.")
        # Verdicts wait, as the journal that they would go to is about to change.
        with self._turn_to_save(), self._lock:
            contents = replace(self._contents.snapshot(), id=secrets.token_hex(16))
            for table in (contents.clips, contents.recordings, contents.copies):
                table.put("path", slice(None), rebase(table.path.encoded, self.folder, folder))
            with files.creating(contents, origin=self._files) as commit:
                # A virus scanner may be reading the new file.
                readers.retry_while_in_use(commit, files.path, readers.JOURNAL_WAIT_S)
            if self._files:
                self._files.unlock()
            self._files = files
            self._contents = contents
            self.folder = folder
            self.read_only_because = ""
            self._save_count += 1
            self._saved_change_count = self._change_count

    def close(self) -> None:
        """Bring the HDF5 file up to date, and let another program write to the store.

        The store can still be read afterwards. A `with` block closes its store when it ends.

        Raises
        ------
        StoreInUse
            If another program keeps the file open, on Windows. The store is closed all the same,
            and the HDF5 file catches up with the journal when it is next opened.
        """
        # Verdicts wait, so that none is left in the journal alone.
        with self._turn_to_save(), self._lock:
            try:
                self.checkpoint()
            except StoreInUse as error:
                raise StoreInUse(
                    f"{self.path} is open elsewhere, so it was not brought up to date. No verdict"
                    " is lost: the latest are in the journal beside it. Keep the two together."
                    " Close the file wherever it is open, and then open it with whaleview."
                ) from error
            except SaveFailed as error:
                raise SaveFailed(
                    f"{error} Verdicts are safe in the journal beside the store."
                ) from error
            finally:
                self.read_only_because = "it has been closed"
                if self._files:
                    self._files.unlock()

    def require_writable(self) -> None:
        """Raise a `WhaleviewError` that says why, if the store cannot be changed."""
        if self.read_only_because:
            raise SaveFailed(f"Not saved to {self.path}: {self.read_only_because}.")

    @contextmanager
    def _turn_to_save(self) -> Iterator[None]:
        """Wait until no other thread is saving. The lock is free inside the block."""
        thread = threading.get_ident()
        with self._lock:
            self._lock.wait_for(lambda: self._saving_thread in (None, thread))
            previous = self._saving_thread
            self._saving_thread = thread
        try:
            yield
        finally:
            with self._lock:
                self._saving_thread = previous
                self._lock.notify_all()

    def _save(self, draft: StoreView | None, wait_s: float) -> None:
        wait_s = min(wait_s, self.max_wait_s)
        for _ in range(SAVE_ATTEMPTS):
            prepared = self.prepare_save(draft)
            try:
                commit = partial(self.commit, prepared)
                if readers.retry_while_in_use(commit, self.path or self.folder, wait_s):
                    return
            finally:
                prepared.discard()
        raise SaveFailed(f"Not saved: {self.path} was changed while this save was being prepared.")

    @property
    def _compose(self) -> ActionEvents:
        return ActionEvents(
            self._contents, lambda text: self._ensure_class(text or self.class_name)
        )

    def _ensure_class(self, text: str) -> str:
        """Return the name of a class, adding it if it is new. A verdict's line saves it."""
        count = len(self.classes)
        name = self.classes.ensure(text)
        self._change_count += len(self.classes) - count
        return name

    def _append(
        self, parts: Sequence[Events], reviewer: str | None, added: Clips | None = None
    ) -> int:
        """Add one action to the journal, then to the tables. The caller holds the lock."""
        self.require_writable()
        action = 1 + secrets.randbits(63)
        events = parts[0] if len(parts) == 1 else Events.concatenate(parts)
        events.put("action", slice(None), action)
        events.put("time", slice(None), time.time())
        events.put("reviewer", slice(None), storable("reviewer", reviewer or login_name()))
        clip_count = len(self) + len(added or ())
        require(
            events.are_valid(clip_count, len(self.recordings)),
            "That is not a verdict or a place for a clip of this store.",
        )
        if self._files:
            self._files.append(events, added)
        if added:
            self._contents.clips.extend(added)
        self.events.extend(events)
        self._change_count += 1
        self._update_labels(events.clip)
        return action
