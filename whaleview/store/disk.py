"""A store's files, and the order of writes that lets no failure lose a verdict."""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import StagedFile, remove_unfinished, replacing, write_whole
from whaleview.base.hdf5 import Damaged
from whaleview.base.limits import MAX_STORE_BYTES
from whaleview.store import journal, layout
from whaleview.store.schema import Contents, Events


class SaveFailed(WhaleviewError):
    """The change was not made, in memory or on disk."""


@dataclass(frozen=True)
class StagedFiles:
    """A store's next HDF5 file and backup, under temporary names."""

    store: StagedFile
    backup: StagedFile
    signature: tuple[int, int, int] | None  # of the file that they were built from
    must_keep_old: bool  # that file is damaged, or is another store

    def discard(self) -> None:
        self.store.discard()
        self.backup.discard()


class StoreFiles:
    def __init__(self, path: Path) -> None:
        self.path = path = Path(os.path.realpath(path))
        self.journal, self.backup = (path.with_name(path.name + x) for x in (".journal", ".backup"))
        self.notes: list[str] = []
        self._lock = FileLock(f"{path}.lock", timeout=0, thread_local=False)
        self._seen: tuple[int, int, int] | None = None

    def lock(self) -> str:
        """Become the one writer, or say why not."""
        if self.path.exists() and not os.access(self.path, os.W_OK):
            return "it is read-only"
        try:
            self._lock.acquire()
        except Timeout:
            return "it is open in another window or program"
        except OSError as error:
            return f"its folder cannot be written to ({error.strerror})"
        return ""

    def unlock(self) -> None:
        self._lock.release()

    def load(self) -> tuple[Contents, bool]:
        """The contents, and whether the HDF5 file lacks any of them."""
        # Journal first: if a writer moves its lines into the HDF5 meanwhile, they are read twice.
        try:
            with self.journal.open("rb") as file:
                lines = file.read(min(os.fstat(file.fileno()).st_size, MAX_STORE_BYTES))
        except FileNotFoundError:
            lines = b""
        if lines and self._lock.is_locked:
            remove_unfinished(self.path)
            remove_unfinished(self.backup)
        self._seen = self._signature()
        try:
            contents = layout.read(self.path)
        except Damaged as error:
            if not self.backup.is_file():
                raise
            advice = (
                "It was left as it is. Bring back its last good copy with: whaleview restore"
                f' "{self.path}"'
            )
            raise Damaged(f"{error}. {advice}") from error
        actions, unusable = journal.parse(lines, contents.id, len(contents.clips))
        known = set(np.unique(contents.events.action).tolist()) if actions else set()
        for action in actions:
            if int(action.action[0]) not in known:
                known.add(int(action.action[0]))
                contents.events.extend(action)
        if unusable:
            kept = (
                f" A copy is in {self._copy_aside(self.journal)}." if self._lock.is_locked else ""
            )
            self.notes.append(
                f"{unusable} lines of {self.journal} are damaged or not its own.{kept}"
            )
        return contents, bool(lines)

    def append(self, store_id: str, events: Events) -> None:
        try:
            # A journal is no use without the file whose rows it names.
            self.path.stat()
            journal.append(self.journal, store_id, events)
        except OSError as error:
            raise SaveFailed(f"Not saved to {self.path}: {error.strerror or error}.") from error

    def stage(self, contents: Contents, origin: Path | None = None) -> StagedFiles:
        """Write the next HDF5 file and backup under temporary names. Any thread may call this.

        A new file takes over what a user added to the store at `origin`.
        """
        store, backup = StagedFile(self.path), StagedFile(self.backup)
        try:
            signature = self._signature()
            image, is_foreign = self._image(contents, origin)
            for staged in (store, backup):
                with staged.writing() as temporary, temporary.open("wb") as file:
                    file.write(image)
        except (OSError, WhaleviewError) as error:
            store.discard()
            raise SaveFailed(str(error)) from error
        return StagedFiles(store, backup, signature, is_foreign)

    def commit(self, staged: StagedFiles) -> bool:
        """Replace the HDF5 file, then its backup. The journal stays until `drop_journal`.

        Returns False, and changes nothing, if the file has changed since `stage` read it.
        """
        try:
            if self._signature() != staged.signature:
                return False
            if staged.must_keep_old:
                kept = self._copy_aside(self.path)
                self.notes.append(
                    f"{self.path} was damaged or replaced while open. It is kept as {kept}."
                )
            staged.store.commit()
            self._seen = self._signature()
            staged.backup.commit()
        except (OSError, WhaleviewError) as error:
            raise SaveFailed(str(error)) from error
        finally:
            staged.discard()
        return True

    def drop_journal(self) -> None:
        # If it stays, its lines are only read twice, which does no harm.
        with suppress(OSError):
            self.journal.unlink()

    def clear_leftovers(self) -> None:
        """Before a new store is made: what a deleted one left may still be someone's only copy."""
        for path in (self.journal, self.backup):
            if path.exists():
                self.notes.append(f"An earlier {path.name} was kept as {self._copy_aside(path)}.")
                path.unlink()

    def restore(self) -> Path | None:
        """Put the last good copy in place. Returns where the damaged file was kept."""
        require(self.backup.is_file(), f"There is no {self.backup} to restore from.")
        layout.read(self.backup)
        kept = None
        if self.path.exists():
            require(not _is_sound(self.path), f"{self.path} is not damaged, and was left as it is.")
            kept = self._copy_aside(self.path)
        write_whole(self.path, self.backup.read_bytes())
        return kept

    def _image(self, contents: Contents, origin: Path | None) -> tuple[bytes, bool]:
        """Return the next file's bytes, and whether the present file must be kept beside it."""
        if not self.path.exists():
            has_origin = origin and origin.is_file() and _is_sound(origin)
            return layout.build(contents, origin if has_origin else None), False
        try:
            if self._signature() != self._seen:
                other = layout.read(self.path)
                is_ours = np.isin(other.events.action, contents.events.action).all()
                if other.id != contents.id or not is_ours:
                    raise Damaged("another store has taken its place")
            return layout.build(contents, self.path), False
        except WhaleviewError:
            return layout.build(contents, None), True

    def _copy_aside(self, path: Path) -> Path:
        kept = path.with_name(f"{path.name}.kept-{time.time_ns()}")
        with replacing(kept) as temporary:
            shutil.copyfile(path, temporary)
        return kept

    def _signature(self) -> tuple[int, int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns


def _is_sound(path: Path) -> bool:
    try:
        layout.read(path)
    except Damaged:
        return False
    return True
