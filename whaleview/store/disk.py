"""A store's files, and the order of writes that lets no failure lose a verdict."""

import filecmp
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from whaleview.base import filesystem, limits
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import unused_path
from whaleview.base.hdf5 import Damaged, WrongKind
from whaleview.base.hdf5_handles import flush_own_writers
from whaleview.base.report import megabytes
from whaleview.base.writing import OpenElsewhere, StagedFile, remove_unfinished, replacing
from whaleview.store import journal, layout
from whaleview.store.additions import AdditionNotCopied
from whaleview.store.contents import Contents
from whaleview.store.schema import Clips, Events
from whaleview.store.season_schema import Pages
from whaleview.store.size import SizeForecast, least_file_bytes

# The window's own thread commits, so any longer wait for a file is left to the caller.
COMMIT_PATIENCE_S = 0.1


class SaveFailed(WhaleviewError):
    """The change was not made, in memory or on disk."""


class StoreInUse(SaveFailed):
    """Another program has the file open. The same save can be tried again once it is closed."""


class FileSignature(NamedTuple):
    """Enough to tell that a file has been changed or replaced, without reading it."""

    inode: int
    size_bytes: int
    modified_ns: int


@dataclass(frozen=True)
class StagedFiles:
    """A store's next HDF5 file and backup, under temporary names."""

    store: StagedFile
    backup: StagedFile
    store_id: str
    forecast: SizeForecast
    signature: FileSignature | None  # of the file that they are to replace
    must_keep_old: bool  # that file is damaged, or is another store

    def discard(self) -> None:
        self.store.discard()
        self.backup.discard()


class StoreFiles:
    """The HDF5 file, journal, backup and lock of one store.

    Any thread may call `stage`. The other methods are for one thread at a time.
    """

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))
        self.journal = self.path.with_name(f"{self.path.name}.journal")
        self.backup = self.path.with_name(f"{self.path.name}.backup")
        self.notes: list[str] = []  # for the user
        # Whether the last commit replaced the HDF5 file, and then failed before it was finished.
        self.is_save_unfinished = False
        self.has_old_format = False  # of the HDF5 file, when it was last read or written here
        self._lock = FileLock(f"{self.path}.lock", timeout=0, thread_local=False)
        self._store_id = ""
        self._last_signature: FileSignature | None = None  # when last read or written here
        self._forecast = SizeForecast.of_file(Contents(), 0)

    def lock(self) -> str:
        """Become the one writer. Returns why that is not possible, or "" on success."""
        if filesystem.is_read_only(self.path):
            return "it is read-only"
        try:
            with suppress(Timeout):
                self._lock.acquire()
                return ""
            # On Windows, a lock that may not be created looks like one that is taken.
            filesystem.try_creating_in(self.path.parent)
        except OSError as error:
            return f"its folder cannot be written to ({error.strerror})"
        return "it is open in another window or program"

    def unlock(self) -> None:
        self._lock.release()

    def load(self) -> tuple[Contents, bool]:
        """Return the contents with the journal's events, and whether there is a journal."""
        try:
            # The journal is read first. If a writer moves its lines into the HDF5 file meanwhile,
            # they are then read twice, and not missed.
            lines = b""
            with suppress(FileNotFoundError):
                lines = filesystem.when_free(self.journal.read_bytes, self.journal)
            flush_own_writers(self.path)
            signature = _signature(self.path)
        except OSError as error:
            raise WhaleviewError(
                f"Cannot read {error.filename or self.journal}: {error.strerror}."
            ) from error
        contents = self._read_with_advice()
        self.has_old_format = layout.format_version(self.path) < layout.FORMAT_VERSION
        self._store_id = contents.id
        self._last_signature = signature
        file_bytes = signature.size_bytes if signature else 0
        self._forecast = SizeForecast.of_file(contents, file_bytes)
        if lines:
            self._replay(lines, contents)
        if self._lock.is_locked:
            self._refresh_backup()
        return contents, bool(lines)

    def append(self, events: Events, box: Clips | None = None) -> None:
        """Add one action to the journal. It is on disk when this returns."""
        forecast = self._forecast.with_events(events)
        if forecast.total_bytes > limits.MAX_STORE_BYTES and not self._is_past_limit():
            raise self._too_large()
        with self._reporting_failure():
            self.path.stat()  # a journal is no use without the file whose rows it names
            journal.append(self.journal, self._store_id, events, box)
        self._forecast = forecast

    def append_pages(self, pages: Pages) -> None:
        """Add a page, or a withdrawal of pages, to the journal."""
        with self._reporting_failure():
            self.path.stat()
            journal.append_pages(self.journal, self._store_id, pages)

    def stage(
        self, contents: Contents, is_checkpoint: bool, origin: "StoreFiles | None" = None
    ) -> StagedFiles:
        """Write the next HDF5 file and backup under temporary names.

        A checkpoint holds only changes that were accepted earlier, so its size is never refused.
        A new store takes over what a user added to the store at `origin`.
        """
        source = origin or self
        store = StagedFile(self.path)
        backup = StagedFile(self.backup)
        try:
            with self._reporting_failure():
                if origin or not filesystem.is_in_use(self.path):  # else `commit` is put off
                    source._settle_other_writers()
                signature = _signature(self.path)
                has_limit = not is_checkpoint and source._must_fit_limit(contents)
                if has_limit and least_file_bytes(contents) > limits.MAX_STORE_BYTES:
                    raise self._too_large()
                image, is_unusable = source._build_image(contents)
                if has_limit and len(image) > limits.MAX_STORE_BYTES:
                    raise self._too_large()
                for staged in (store, backup):
                    with staged.writing() as temporary, temporary.open("wb") as file:
                        file.write(image)
        except BaseException:
            store.discard()
            raise
        return StagedFiles(
            store=store,
            backup=backup,
            store_id=contents.id,
            forecast=SizeForecast.of_file(contents, len(image)),
            signature=signature,
            must_keep_old=is_unusable and source is self,
        )

    def commit(
        self, staged: StagedFiles, later_events: Events, has_later_pages: bool = False
    ) -> bool:
        """Replace the HDF5 file, then its backup, and drop the journal if it is no longer needed.

        Later events and pages are in the journal but not in the staged files. Returns False if the
        file has changed since `stage` read it. After False or `SaveFailed`, it is not replaced.
        The caller discards the staged files.
        """
        if filesystem.is_in_use(self.path):
            raise StoreInUse(f"Cannot save {self.path}: {filesystem.IN_USE}.")
        try:
            with self._reporting_failure(can_wait=True):
                self._settle_other_writers()
                if _signature(self.path) != staged.signature:
                    return False
                if staged.must_keep_old:
                    kept = _copy_aside(self.path)
                    self.notes.append(
                        f"{self.path} was damaged or replaced while open. It is kept as {kept}."
                    )
                elif self.has_old_format and staged.signature:
                    self._keep_old_format()
                new_signature = _signature(staged.store.temporary)  # renaming does not change it
                staged.store.commit(COMMIT_PATIENCE_S)
                staged.backup.commit(COMMIT_PATIENCE_S)
            self.is_save_unfinished = False
        except SaveFailed as error:
            if not staged.store.is_in_place:
                raise
            # The new contents are now the store. The journal stays, to go with the old backup.
            if not self.is_save_unfinished:
                self.notes.append(f"{self.path} was saved, but its backup was not. {error}")
            self.is_save_unfinished = True
        self.has_old_format = False
        self._store_id = staged.store_id
        self._last_signature = new_signature
        self._forecast = staged.forecast.with_events(later_events)
        if not (len(later_events) or has_later_pages or self.is_save_unfinished):
            # If the journal stays, its lines are only read twice, which does no harm.
            filesystem.discard(self.journal, COMMIT_PATIENCE_S)
        return True

    @contextmanager
    def creating(
        self, contents: Contents, origin: "StoreFiles | None"
    ) -> Iterator[Callable[[], None]]:
        """Become the writer of a new store, which takes over a user's additions to `origin`.

        The block gets the function that puts it in place.
        """

        def commit() -> None:
            if staged.signature is not None or not self.commit(staged, Events()):
                raise SaveFailed(f"Cannot create {self.path}: another program has just done so.")

        reason = self.lock()
        if reason:
            raise SaveFailed(f"Cannot create {self.path}: {reason}.")
        try:
            staged = self.stage(contents, is_checkpoint=False, origin=origin)
            try:
                if staged.signature is None:
                    self._set_leftovers_aside()
                yield commit
            finally:
                staged.discard()
        except BaseException:
            self.unlock()
            raise

    def restore(self) -> Path | None:
        """Put the last good copy in place. Returns where the damaged file was kept."""
        require(self.backup.is_file(), f"There is no {self.backup} to restore from.")
        layout.read(self.backup)
        kept = None
        if self.path.exists():
            require(_is_damaged(self.path), f"{self.path} is not damaged, and was left as it is.")
            kept = _copy_aside(self.path)
        _copy(self.backup, self.path)
        return kept

    def _keep_old_format(self) -> None:
        """Copy the file and its journal, so that the release that wrote them can open them."""
        kept = self.path.with_name(f"{self.path.name}.format1")
        remove_unfinished(kept)
        # An equal copy is what a conversion left when it was interrupted.
        if kept.exists() and not filecmp.cmp(self.path, kept, shallow=False):
            kept = unused_path(kept)
        kept_journal = StoreFiles(kept).journal
        if self.journal.exists():
            remove_unfinished(kept_journal)
            _copy(self.journal, kept_journal)
        _copy(self.path, kept)
        self.notes.append(
            f"{self.path.name} is now in the new format. The old file is kept as {kept.name}."
        )

    def _set_leftovers_aside(self) -> None:
        """Keep the journal and backup of a deleted store, which may be someone's only copy."""
        with self._reporting_failure():
            for path in (self.journal, self.backup):
                if path.exists():
                    self.notes.append(f"An earlier {path.name} was kept as {_copy_aside(path)}.")
                    filesystem.remove(path)

    def _read_with_advice(self) -> Contents:
        try:
            return layout.read(self.path)
        except Damaged as error:
            if not self.backup.is_file():
                raise
            raise Damaged(
                f"{error}. It was left as it is. Bring back its last good copy with:"
                f' whaleview restore "{self.path}"'
            ) from error

    def _replay(self, lines: bytes, contents: Contents) -> None:
        """Add to the contents those of the journal's actions that they lack."""
        if self._lock.is_locked:
            remove_unfinished(self.path)
            remove_unfinished(self.backup)
        added, unusable_count = journal.replay(lines, contents)
        self._forecast = self._forecast.with_events(added)
        if unusable_count:
            note = f"{unusable_count} lines of {self.journal} are damaged or not its own."
            if self._lock.is_locked:
                note += f" A copy is in {_copy_aside(self.journal)}."
            self.notes.append(note)

    def _refresh_backup(self) -> None:
        """Copy the file to its backup if a user has added to it since the last save."""
        # On failure the backup is no older than it was, and the next save replaces it.
        with suppress(OSError, WhaleviewError):
            file = self.path.stat()
            backup = self.backup.stat()
            is_behind = file.st_size != backup.st_size or file.st_mtime_ns > backup.st_mtime_ns
            if is_behind:
                self._settle_other_writers()
                _copy(self.path, self.backup)

    def _settle_other_writers(self) -> None:
        """Make sure that replacing the file drops nothing that a user is adding to it."""
        if not self.path.exists() or flush_own_writers(self.path):
            return
        require(
            not filesystem.is_locked_by_writer(self.path),
            f"Cannot save {self.path} while another program has it open for writing.",
        )

    def _build_image(self, contents: Contents) -> tuple[bytes, bool]:
        """Return the next file's bytes, and whether the present file is damaged or not this store.

        A user's additions come from the present file or, if that is unusable, from the backup.
        """
        if not self._store_id:  # a new store
            return layout.build(contents, None), False
        exists = self.path.exists()
        if exists:
            is_unchanged = _signature(self.path) == self._last_signature
            with suppress(Damaged, WrongKind):
                if is_unchanged or self._is_earlier_state(self.path, contents):
                    try:
                        return layout.build(contents, self.path), False
                    except AdditionNotCopied:
                        layout.read(self.path)  # the cause may be damage to the whole file
                        raise
        with suppress(Damaged, WrongKind):
            if self.backup.is_file() and layout.read(self.backup).id == self._store_id:
                return layout.build(contents, self.backup), exists
        return layout.build(contents, None), exists

    def _is_earlier_state(self, path: Path, contents: Contents) -> bool:
        """Return whether the file is this store, with no clip or event that the contents lack."""
        other = layout.read(path)
        return bool(
            other.id == self._store_id
            and len(other.clips) <= len(contents.clips)
            and np.isin(other.events.action, contents.events.action).all()
            and np.isin(other.pages.action, contents.pages.action).all()
        )

    def _is_past_limit(self) -> bool:
        """whaleview 0.1 could write a store past the limit. Such a store still takes verdicts."""
        signature = self._last_signature
        return signature is not None and signature.size_bytes > limits.MAX_STORE_BYTES

    def _must_fit_limit(self, contents: Contents) -> bool:
        """A store that is past the limit can be moved and corrected, but takes no more clips."""
        return not self._is_past_limit() or len(contents.clips) > self._forecast.clip_count

    def _too_large(self) -> SaveFailed:
        return SaveFailed(
            f"Not saved: {self.path} would pass the size limit for a store,"
            f" {megabytes(limits.MAX_STORE_BYTES)}. Nothing saved earlier is affected. Put further"
            " work in a new store."
        )

    @contextmanager
    def _reporting_failure(self, can_wait: bool = False) -> Iterator[None]:
        """Raise `SaveFailed` for any failure of the system or of a file inside the block."""
        try:
            yield
        except SaveFailed:
            raise
        except WhaleviewError as error:
            kind = StoreInUse if can_wait and isinstance(error, OpenElsewhere) else SaveFailed
            raise kind(str(error)) from error
        except OSError as error:
            raise SaveFailed(f"Not saved to {self.path}: {error.strerror or error}.") from error
        except MemoryError as error:
            raise SaveFailed(f"Not saved to {self.path}: there is not enough memory.") from error


def _signature(path: Path) -> FileSignature | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return FileSignature(status.st_ino, status.st_size, status.st_mtime_ns)


def _is_damaged(path: Path) -> bool:
    try:
        layout.read(path)
    except Damaged:
        return True
    return False


def _copy(source: Path, destination: Path) -> None:
    with replacing(destination) as temporary:
        shutil.copyfile(source, temporary)


def _copy_aside(path: Path) -> Path:
    """Copy a file that is about to be replaced to a name that nothing will overwrite."""
    kept = path.with_name(f"{path.name}.kept-{time.time_ns()}")
    _copy(path, kept)
    return kept
