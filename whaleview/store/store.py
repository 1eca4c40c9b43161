"""A store that can be changed: opening it, recording verdicts and saving."""

import getpass
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import StrPath
from whaleview.base.limits import MAX_NAME_BYTES, MAX_NOTE_CHARACTERS
from whaleview.store.disk import SaveFailed, StoreFiles
from whaleview.store.paths import rebase
from whaleview.store.schema import Clips, Contents, EventKind, Events, Observations
from whaleview.store.view import PreparedSave, StoreView


def login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # an account with no name, as in some containers
        return "reviewer"


class Store(StoreView):
    """Clips, and every verdict ever given on them. Use `Store.open` or `Store.create`.

    A change is on disk when its method returns. Only one thread may use a store: give other
    threads a `snapshot()`.
    """

    def __init__(
        self,
        contents: Contents,
        folder: Path,
        files: StoreFiles | None = None,
        reviewed: Mask | None = None,
    ) -> None:
        super().__init__(contents, folder, files, reviewed)
        self.read_only_because = ""
        self._changes_saved = 0

    @classmethod
    def open(cls, path: StrPath, read_only: bool = False) -> Self:
        """If another program is writing to it, or it cannot be written, it opens read-only."""
        files = StoreFiles(Path(path))
        require(files.path.is_file(), f"There is no store at {path}.")
        reason = "it was opened for reading" if read_only else files.lock()
        try:
            contents, has_journal = files.load()
        except BaseException:
            files.unlock()
            raise
        store = cls(contents, files.path.parent, files)
        store.read_only_because = reason
        if has_journal and not reason:
            store._changes += 1
            with suppress(SaveFailed):  # the journal still holds it all
                store.checkpoint()
        return store

    @classmethod
    def create(cls, path: StrPath) -> Self:
        store = cls.in_memory()
        store.save_as(path)
        return store

    @classmethod
    def in_memory(cls, clips: Clips | None = None, folder: Path | None = None) -> Self:
        """A store with no file, for commands that only read a folder."""
        return cls(Contents(clips=Clips() if clips is None else clips), folder or Path.cwd())

    @classmethod
    def copy_of(cls, other: StoreView) -> Self:
        """Return a copy in memory, whose changes reach neither the other store nor any file."""
        return cls(other._contents.snapshot(), other.folder, reviewed=other.reviewed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_unwritten(self) -> bool:
        """Whether the HDF5 file alone is behind. Verdicts are safe in the journal meanwhile."""
        is_writable = self._files is not None and not self.read_only_because
        return is_writable and self._changes != self._changes_saved

    def take_notes(self) -> list[str]:
        """Return, once, what the user should be told about the store's files."""
        if self._files is None:
            return []
        notes = self._files.notes
        self._files.notes = []
        return notes

    def relabel(self, name: str, label: int, reviewer: str | None = None) -> int:
        """Give a verdict: 1 call, 0 not a call, 2 possible. Returns the action, for `undo`."""
        require(label in (0, 1, 2), f"A verdict is 0, 1 or 2, not {label!r}.")
        return self.record(EventKind.VERDICT, [self.row(name)], reviewer, label=int(label))

    def record(
        self,
        kind: EventKind,
        rows: Sequence[int] | Ints,
        reviewer: str | None = None,
        **values: Any,
    ) -> int:
        """One action on these clips. Each value is one for all of them, or an array of one each."""
        rows = np.asarray(rows, np.int64)
        old = self.current_events(kind, rows)
        # A row for each event that is replaced, and one for each clip where there is none.
        order = np.argsort(rows)
        replaced = order[np.searchsorted(rows, self.events.clip[old], sorter=order)]
        fresh = np.flatnonzero(~np.isin(rows, self.events.clip[old]))
        which = np.concatenate([replaced, fresh])
        replaces = np.concatenate([self.events.action[old], np.zeros(len(fresh), np.uint64)])
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                values[name] = value[which]
        return self._append(kind, rows[which], reviewer, replaces=replaces, **values)

    def undo(self, action: int, reviewer: str | None = None) -> int:
        """Withdraw an action, by one more event."""
        own = np.flatnonzero(self.events.action == np.uint64(action))
        require(len(own) and self.events.kind[own[0]] != EventKind.UNDO, "Nothing to undo.")
        rows = np.unique(self.events.clip[own])
        return self._append(EventKind.UNDO, rows, reviewer, replaces=action)

    def record_observations(self, observations: Observations) -> None:
        """Record what clips' audio was found to be. Verdicts on other audio stop applying."""
        self._apply_observations(observations)

    @contextmanager
    def changing(self) -> Iterator[Contents]:
        """For adding clips or events in bulk. It all reaches the disk, or none of it happens."""
        self.require_writable()
        contents = self._contents.snapshot()
        yield contents
        self._save(Store(contents, self.folder))

    def checkpoint(self) -> None:
        """Bring the HDF5 file up to date."""
        if self.is_unwritten:
            self._save(None)

    def commit(self, prepared: PreparedSave) -> bool:
        """Put a prepared save in place, keeping the verdicts given since its snapshot was taken.

        Returns False, and changes nothing, if the store or its file has been saved since then.
        """
        origin = prepared.origin
        try:
            self.require_writable()
            if origin._files is not self._files or origin._saves != self._saves:
                return False
            if self._files and prepared.staged and not self._files.commit(prepared.staged):
                return False
        finally:
            prepared.discard()
        self._saves += 1
        self._changes_saved = origin._changes
        if prepared.result is not origin:
            self._adopt(prepared.result, origin)
        if self._files and len(self.events) == len(prepared.result.events):
            self._files.drop_journal()
        return True

    def save_as(self, path: StrPath) -> None:
        """Carry on in a new file, with everything so far."""
        files = StoreFiles(Path(path))
        folder = files.path.parent
        require(not files.path.exists(), f"{path} already exists, and will not be replaced.")
        require(folder.is_dir(), f"Cannot create {path}: its folder does not exist.")
        if reason := files.lock():
            raise SaveFailed(f"Cannot create {path}: {reason}.")
        contents = replace(self._contents.snapshot(), id=secrets.token_hex(16))
        for table in (contents.clips, contents.recordings):
            table.put("path", slice(None), rebase(table.path.encoded, self.folder, folder))
        try:
            files.clear_leftovers()
            if not files.commit(files.stage(contents, self.path)):
                raise SaveFailed(f"Cannot create {path}: another program has just created it.")
        except BaseException:
            files.unlock()
            raise
        if self._files:
            self._files.unlock()
        self._files = files
        self._contents = contents
        self.folder = folder
        self.read_only_because = ""
        self._changes_saved = self._changes

    def close(self) -> None:
        try:
            self.checkpoint()
        except SaveFailed as error:
            raise SaveFailed(
                f"{error} Verdicts are safe in the journal beside the store."
            ) from error
        finally:
            self.read_only_because = "it has been closed"
            if self._files:
                self._files.unlock()

    def require_writable(self) -> None:
        if self.read_only_because:
            raise SaveFailed(f"Not saved to {self.path}: {self.read_only_because}.")

    def _save(self, draft: StoreView | None) -> None:
        if not self.commit(self.prepare_save(draft)):
            raise SaveFailed(f"Not saved: another program is changing {self.path}.")

    def _adopt(self, draft: StoreView, origin: StoreView) -> None:
        """Take a draft's contents, and apply again what has happened here since `origin`.

        Clips are only ever added, so the rows that later events name are the same in the draft.
        """
        later_events = self.events.take(np.arange(len(origin.events), len(self.events)))
        observed = [name for name in Observations.SCHEMA if name != "row"]
        differs = np.zeros(len(origin), bool)
        for name in ("hash", "channels_hash", "file_size", "file_modified_ns"):
            differs |= self.clips.array(name) != origin.clips.array(name)
        rows = np.flatnonzero(differs)
        columns = {name: self.clips.array(name)[rows] for name in observed}
        self._contents = draft._contents.snapshot()
        self._reviewed = draft.reviewed
        self._apply_observations(Observations(len(rows), row=rows, **columns))
        self.events.extend(later_events)
        self._update_labels(later_events.clip)

    def _append(self, kind: EventKind, rows: Ints, reviewer: str | None, **values: Any) -> int:
        self.require_writable()
        require(len(rows), "No clip is selected.")
        values["reviewer"] = reviewer or login_name()
        for name, value in values.items():
            if isinstance(value, str):
                limit = MAX_NOTE_CHARACTERS if name == "text" else MAX_NAME_BYTES // 4
                require(len(value) <= limit, f"The {name} is longer than {limit:,} characters.")
                values[name] = value.replace("\0", "").encode(errors="replace")
        action = 1 + secrets.randbits(63)
        hashes = self.clips.hash[rows]
        events = Events(
            len(rows), action=action, time=time.time(), kind=kind, clip=rows, hash=hashes, **values
        )
        require(events.are_valid(len(self)), "That is not a verdict on a clip of this store.")
        if self._files:
            self._files.append(self.id, events)
        self.events.extend(events)
        self._changes += 1
        self._update_labels(rows)
        return action


def recover(path: StrPath) -> None:
    """Move into the HDF5 file what a crash left in the journal, unless someone is at work on it."""
    if StoreFiles(Path(path)).journal.exists():
        with suppress(SaveFailed):
            Store.open(path).close()


def restore(path: StrPath) -> Path | None:
    """Replace a damaged or lost store by its last good copy. Returns where the damaged one
    is kept."""
    files = StoreFiles(Path(path))
    if reason := files.lock():
        raise WhaleviewError(f"Cannot restore {path}: {reason}.")
    try:
        return files.restore()
    finally:
        files.unlock()
