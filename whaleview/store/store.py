"""A store: clips, and every verdict ever given on them."""

import getpass
import os
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from whaleview.base.arrays import Array, Ints, Mask
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import StrPath
from whaleview.base.limits import MAX_NAME_BYTES, MAX_NOTE_CHARACTERS
from whaleview.store import event_state
from whaleview.store.columns import Clips, Events, Recordings, decode, decode_path, encode
from whaleview.store.disk import SaveFailed, StoreFiles
from whaleview.store.layout import Contents
from whaleview.store.paths import rebase


def login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # an account with no name, as in some containers
        return "reviewer"


class Store:
    """Use `Store.open` or `Store.create`. A change is on disk when its method returns."""

    def __init__(
        self, disk: StoreFiles | None, contents: Contents, folder: Path, read_only_because: str = ""
    ) -> None:
        self.folder = folder  # what the paths of audio are relative to
        self._disk, self._contents = disk, contents
        self.read_only_because = read_only_because
        self._changes = self._changes_written = 0
        self._guard, self._writing = threading.RLock(), threading.RLock()
        self._by_name: Ints = np.zeros(0, int)
        self.reviewed: Mask  # whether each clip has a verdict
        self._derive_all()

    @classmethod
    def open(cls, path: StrPath, read_only: bool = False) -> Self:
        """If another program is writing to it, or it cannot be written, it opens read-only."""
        disk = StoreFiles(Path(path))
        require(disk.path.is_file(), f"There is no store at {path}.")
        reason = "it was opened for reading" if read_only else disk.lock()
        try:
            contents, has_journal = disk.load()
        except BaseException:
            disk.unlock()
            raise
        store = cls(disk, contents, disk.path.parent, reason)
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
        return cls(None, Contents(clips=Clips() if clips is None else clips), folder or Path.cwd())

    def detached(self) -> Self:
        """A copy in memory, whose changes reach no file."""
        return type(self)(None, self._copy(), self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def path(self) -> Path | None:
        return self._disk.path if self._disk else None

    @property
    def files(self) -> list[Path]:
        return [self._disk.path, self._disk.journal, self._disk.backup] if self._disk else []

    @property
    def id(self) -> str:
        return self._contents.id

    @property
    def clips(self) -> Clips:
        return self._contents.clips

    @property
    def events(self) -> Events:
        return self._contents.events

    @property
    def recordings(self) -> Recordings:
        return self._contents.recordings

    @property
    def settings(self) -> dict[str, str]:
        return self._contents.settings

    @property
    def names(self) -> list[str]:
        return [decode(name) for name in self.clips.name.tolist()]

    @property
    def is_unwritten(self) -> bool:
        """Whether the HDF5 file alone is behind. Verdicts are safe in the journal meanwhile."""
        return self._changes != self._changes_written

    def take_notes(self) -> list[str]:
        """What the user should be told about the store's files."""
        notes = self._disk.notes if self._disk else []
        return [notes.pop(0) for _ in list(notes)]

    def row(self, name: str) -> int:
        names, wanted = self.clips.name, encode([name])
        if len(self._by_name) != len(names):
            self._by_name = np.argsort(names, kind="stable")
        # A key of the column's own width saves numpy from converting every name.
        at = int(np.searchsorted(names, wanted.astype(names.dtype), sorter=self._by_name)[0])
        found = self._by_name[at : at + 1]
        require((names[found] == wanted).any(), f"There is no clip named '{name}' in the store.")
        return int(found[0])

    def label(self, name: str) -> int:
        return int(self.clips.label[self.row(name)])

    def audio_path(self, stored: bytes) -> str:
        return os.path.normpath(os.path.join(str(self.folder), decode_path(stored)))

    def relabel(self, name: str, label: int, reviewer: str | None = None) -> int:
        """Give a verdict: 1 call, 0 not a call, 2 possible. Returns the action, for `undo`."""
        require(label in (0, 1, 2), f"A verdict is 0, 1 or 2, not {label!r}.")
        return self.record(event_state.VERDICT, [self.row(name)], reviewer, label=int(label))

    def record(
        self, kind: bytes, rows: Sequence[int] | Ints, reviewer: str | None = None, **values: Any
    ) -> int:
        """One action on these clips. Each value is one for all of them, or an array of one each."""
        rows = np.asarray(rows, np.int64)
        with self._guard:
            old = self.standing(kind, rows)
            # A row for each event that is replaced, and one for each clip where there is none.
            order = np.argsort(rows)
            replaced = order[np.searchsorted(rows, self.events.clip[old], sorter=order)]
            fresh = np.flatnonzero(~np.isin(rows, self.events.clip[old]))
            which = np.concatenate([replaced, fresh])
            replaces = np.concatenate([self.events.action[old], np.zeros(len(fresh), np.uint64)])
            spread = {k: v[which] if isinstance(v, np.ndarray) else v for k, v in values.items()}
            return self._commit(kind, rows[which], reviewer, replaces=replaces, **spread)

    def undo(self, action: int, reviewer: str | None = None) -> int:
        """Withdraw an action, by one more event."""
        with self._guard:
            own = np.flatnonzero(self.events.action == np.uint64(action))
            require(len(own) and self.events.kind[own[0]] != event_state.UNDO, "Nothing to undo.")
            rows = np.unique(self.events.clip[own])
            return self._commit(event_state.UNDO, rows, reviewer, replaces=action)

    def standing(self, kind: bytes, rows: Sequence[int] | Ints | None = None) -> Ints:
        """The events of one kind that hold now, for these clips or for all."""
        events, clips = self.events, self.clips
        among = (
            np.arange(len(events))
            if rows is None
            else event_state.about(events, clips, np.asarray(rows))
        )
        return event_state.standing(events, clips, among, kind)

    def observe(self, rows: Ints, hashes: Ints, ends_s: Array, sizes: Ints, times_ns: Ints) -> None:
        """Record what the audio was found to be. Verdicts on other sound stop counting."""
        with self._guard:
            clips = self.clips
            whole = clips.whole_file[rows] == 1
            found = {
                "hash": hashes,
                "first_hash": np.where(clips.first_hash[rows] == 0, hashes, clips.first_hash[rows]),
                "end": np.where(whole, ends_s, clips.end[rows]),
                "file_size": sizes,
                "file_modified_ns": times_ns,
            }
            if any(np.any(getattr(clips, name)[rows] != new) for name, new in found.items()):
                differs = np.unique(rows[(clips.hash[rows] != hashes) & (clips.hash[rows] != 0)])
                for name, new in found.items():
                    clips.put(name, rows, new)
                self._changes += 1
                if len(differs):
                    self._derive(differs)

    @contextmanager
    def changing(self) -> Iterator[Contents]:
        """For adding clips or events in bulk. It all reaches the disk, or none of it happens."""
        with self._writing, self._guard:
            self.require_writable()
            draft = type(self)(None, self._copy(), self.folder)
            yield draft._contents
            draft._derive_all()
            if self._disk:
                self._disk.write(draft._contents)
                with suppress(SaveFailed):  # its lines would only be read twice
                    self._disk.drop_journal()
            self.reviewed, self._contents = draft.reviewed, draft._contents
            self._changes_written = self._changes

    def checkpoint(self) -> None:
        """Bring the HDF5 file up to date. Verdicts may go on from another thread meanwhile."""
        with self._writing:
            with self._guard:
                if not self._disk or self.read_only_because or not self.is_unwritten:
                    return
                contents, changes = self._copy(), self._changes
            self._disk.write(contents)
            with self._guard:
                if changes == self._changes:
                    self._disk.drop_journal()
                self._changes_written = changes

    def save_as(self, path: StrPath) -> None:
        """Carry on in a new file, with everything so far."""
        disk = StoreFiles(Path(path))
        require(not disk.path.exists(), f"{path} already exists, and will not be replaced.")
        require(disk.path.parent.is_dir(), f"Cannot create {path}: its folder does not exist.")
        if reason := disk.lock():
            raise SaveFailed(f"Cannot create {path}: {reason}.")
        with self._writing, self._guard:
            contents = replace(self._copy(), id=secrets.token_hex(16))
            for table in (contents.clips, contents.recordings):
                table.put(
                    "path", np.arange(len(table)), rebase(table.path, self.folder, disk.path.parent)
                )
            try:
                disk.clear_leftovers()
                disk.write(contents, self.path)
            except BaseException:
                disk.unlock()
                raise
            if self._disk:
                self._disk.unlock()
            self._disk, self._contents, self.read_only_because = disk, contents, ""
            self._changes_written, self.folder = self._changes, disk.path.parent

    def close(self) -> None:
        try:
            self.checkpoint()
        except SaveFailed as error:
            raise SaveFailed(
                f"{error} Verdicts are safe in the journal beside the store."
            ) from error
        finally:
            self.read_only_because = "it has been closed"
            if self._disk:
                self._disk.unlock()

    def _commit(self, kind: bytes, rows: Ints, reviewer: str | None, **values: Any) -> int:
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
        if self._disk:
            self._disk.append(self.id, events)
        self.events.extend(events)
        self._changes += 1
        self._derive(np.unique(rows))
        return action

    def require_writable(self) -> None:
        if self.read_only_because:
            raise SaveFailed(f"Not saved to {self.path}: {self.read_only_because}.")

    def _derive(self, rows: Ints) -> None:
        self.reviewed[rows] = event_state.derive_labels(self.events, self.clips, rows)

    def _derive_all(self) -> None:
        self.reviewed = event_state.derive_labels(self.events, self.clips, np.arange(len(self)))

    def _copy(self) -> Contents:
        """Events are never altered, so their rows can be shared."""
        old = self._contents
        return Contents(
            old.id,
            old.clips.copy(),
            old.events.take(slice(None)),
            old.recordings.copy(),
            dict(old.settings),
        )


def recover(path: StrPath) -> None:
    """Move into the HDF5 file what a crash left in the journal, unless someone is at work on it."""
    if StoreFiles(Path(path)).journal.exists():
        with suppress(SaveFailed):
            Store.open(path).close()


def restore(path: StrPath) -> Path | None:
    """Replace a damaged or lost store by its last good copy. Returns where the damaged one
    is kept."""
    disk = StoreFiles(Path(path))
    if reason := disk.lock():
        raise WhaleviewError(f"Cannot restore {path}: {reason}.")
    try:
        return disk.restore()
    finally:
        disk.unlock()
