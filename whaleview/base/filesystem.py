"""All that differs between Linux, macOS, Windows and network shares in how files behave."""

import errno
import os
import secrets
import stat
import struct
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

# A virus scanner or an indexer has a new file open for a moment.
PATIENCE_S = 1.0
RETRY_PAUSE_S = 0.02
IN_USE = "it is open in another program. Close it there, and try again"
# How a file system says that it lacks an operation, or does not let its users ask for it.
_NOT_OFFERED = frozenset(
    {
        *(errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.ENOTTY),
        *(errno.EPERM, errno.EACCES, errno.EBADF),
    }
)

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _GENERIC_READ = 0x80000000
    _READ_ATTRIBUTES = 0x80
    _SHARE_NOTHING = 0
    _SHARE_ALL_BUT_WRITING = 5
    _SHARE_ALL = 7
    _OPEN_EXISTING = 3
    _ERROR_SHARING_VIOLATION = 32
    # FILE_BASIC_INFO has the times of creation, access, writing and change, and the attributes.
    _BASIC_INFO_CLASS = 0
    _BASIC_INFO = struct.Struct("<4qI4x")
    _NS_PER_TICK = 100
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = wintypes.HANDLE

    @contextmanager
    def _windows_handle(path: str | Path, access: int, sharing: int) -> Iterator[wintypes.HANDLE]:
        """Open a file in a way that `os.open` does not offer, or raise `OSError`."""
        handle = _kernel.CreateFileW(
            str(path), wintypes.DWORD(access), sharing, None, _OPEN_EXISTING, 0, None
        )
        if handle == wintypes.HANDLE(-1).value:
            raise ctypes.WinError(ctypes.get_last_error())
        try:
            yield wintypes.HANDLE(handle)
        finally:
            _kernel.CloseHandle(wintypes.HANDLE(handle))

    def _is_shared_further(path: Path, sharing: int) -> bool:
        """Return whether a file is open for more than a reader with this `sharing` would allow."""
        try:
            with _windows_handle(path, _GENERIC_READ, sharing):
                return False
        except OSError as error:
            return error.winerror == _ERROR_SHARING_VIOLATION


class FileInUse(OSError):
    """A file cannot be written, replaced or removed while another program has it open."""

    def __init__(self, path: Path) -> None:
        super().__init__(errno.EBUSY, IN_USE, str(path))


def sync_file(descriptor: int) -> None:
    """Put what was written to an open file on the disk itself."""
    if sys.platform == "darwin":
        import fcntl

        # There `fsync` stops at the drive's cache. Shares and some drives offer nothing more.
        if _if_offered(lambda: fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)):
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Put a new or renamed entry on disk, where that can be asked for. Windows has no such call."""

    def sync() -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)

    if sys.platform != "win32":
        _if_offered(sync)


def copy_permissions(source: Path, destination: Path) -> None:
    """Give a file the permissions of another, if that exists and the file system allows it."""
    # Windows would copy only the read-only mark, with which the file could not be removed.
    if sys.platform != "win32":
        with suppress(FileNotFoundError):
            _if_offered(lambda: destination.chmod(source.stat().st_mode))


def _if_offered(operation: Callable[[], object]) -> bool:
    """Return False if the file system lacks the operation. A full or failing disk still raises."""
    try:
        operation()
    except OSError as error:
        if error.errno not in _NOT_OFFERED:
            raise
        return False
    return True


def try_creating_in(folder: Path) -> None:
    """Raise the `OSError` that creating a file in this folder would. Only a try can tell."""
    # On Windows, `tempfile` answers a refusal by trying two billion other names.
    trial = folder / f".whaleview-{secrets.token_hex(4)}.part"
    trial.open("xb").close()
    discard(trial)


def is_writable_folder(folder: Path) -> bool:
    """Return whether files can be created in a folder, and it is not marked read-only."""
    # An administrator may write anywhere, but a folder marked read-only was marked for a reason.
    # On Windows the mark only says that the folder has an icon of its own, as Documents has.
    if sys.platform != "win32" and not folder.stat().st_mode & 0o222:
        return False
    try:
        try_creating_in(folder)
    except OSError:
        return False
    return True


def is_read_only(path: Path) -> bool:
    """Return whether a file is there, and could not be written even if nobody had it open."""
    try:
        os.close(os.open(path, os.O_RDWR))
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) and not is_in_use(path)
    return False


def try_replacing(path: Path) -> None:
    """Raise the `OSError` that putting a new file at this path would, and change nothing."""

    def require_free() -> None:
        if is_in_use(path):
            raise FileInUse(path)

    when_free(require_free, path)
    if sys.platform == "win32" and is_read_only(path):
        raise PermissionError(errno.EACCES, "it is read-only", str(path))
    try_creating_in(path.parent)


def is_in_use(path: Path) -> bool:
    """Return whether a file cannot be replaced because it is open, even only for reading.

    That is so only on Windows, where it is found by asking to be the file's only user.
    """
    if sys.platform == "win32":
        return _is_shared_further(path, _SHARE_NOTHING)
    return False


def is_locked_by_writer(path: Path) -> bool:
    """Return whether any process has an HDF5 file open for writing."""
    if sys.platform == "win32":
        return _is_shared_further(path, _SHARE_ALL_BUT_WRITING)
    import fcntl

    with open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:  # any other error means that this file system has no locks
            return isinstance(error, BlockingIOError)
    return False


def when_free(
    operation: Callable[[], Result], *paths: Path, patience_s: float = PATIENCE_S
) -> Result:
    """Do something to these files, giving a program that has one open a moment to close it.

    If it does not, this raises `FileInUse` for the first of the paths.
    """
    deadline_s = time.monotonic() + patience_s
    was_in_use = True  # so that one which is closed just after the refusal gets a second try
    while True:
        try:
            return operation()
        except OSError as error:
            # Windows says "Access is denied". Its shares say "busy" to Linux and macOS.
            is_denied = isinstance(error, PermissionError)
            is_busy = error.errno == errno.EBUSY or (is_denied and any(map(is_in_use, paths)))
            if is_busy and time.monotonic() >= deadline_s:
                raise FileInUse(paths[0]) from error
            if not (is_busy or (is_denied and was_in_use)):
                raise
            was_in_use = is_busy
        time.sleep(RETRY_PAUSE_S)


def replace(source: Path, destination: Path, patience_s: float = PATIENCE_S) -> None:
    """Put one file in the place of another, in one step."""
    when_free(lambda: os.replace(source, destination), destination, source, patience_s=patience_s)


def remove(path: Path, patience_s: float = PATIENCE_S) -> None:
    """Delete a file, if it is there."""
    when_free(lambda: path.unlink(missing_ok=True), path, patience_s=patience_s)


def discard(path: Path, patience_s: float = PATIENCE_S) -> None:
    """Delete a file that does no harm if it has to stay."""
    with suppress(OSError):
        remove(path, patience_s)


def changed_ns(path: str, status: os.stat_result) -> int:
    """Return when a file with this status was last written, moved, linked or copied to its place.

    Unlike the modification time, it is not put back by the programs that edit or copy files.
    """
    if sys.platform == "win32":
        # There `st_ctime` is the time of creation, and NTFS's ChangeTime must be asked for.
        info = ctypes.create_string_buffer(_BASIC_INFO.size)
        with suppress(OSError), _windows_handle(path, _READ_ATTRIBUTES, _SHARE_ALL) as handle:
            if _kernel.GetFileInformationByHandleEx(handle, _BASIC_INFO_CLASS, info, len(info)):
                created, _, _, changed, _ = _BASIC_INFO.unpack(info.raw)
                # A copy can keep its original's ChangeTime, and FAT has none.
                return (
                    int(max(created, changed, _TICKS_BEFORE_1970) - _TICKS_BEFORE_1970)
                    * _NS_PER_TICK
                )
    return status.st_ctime_ns


def is_marked_hidden(path: str) -> bool:
    """Return whether Windows or macOS hides a file or folder, whatever its name."""
    with suppress(OSError):
        if sys.platform == "win32":
            return bool(os.lstat(path).st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN)
        if sys.platform == "darwin":
            return bool(os.lstat(path).st_flags & stat.UF_HIDDEN)
    return False


def folded(name: str) -> str:
    """Return a text that is equal for names that Windows or macOS may take for the same.

    Both ignore case, and macOS also whether an accent is joined to its letter.
    """
    return unicodedata.normalize("NFC", name).casefold()


def is_same_file(first: str, second: str) -> bool:
    """Return whether two paths lead to one file that is there."""
    try:
        return os.path.samefile(first, second)
    except (OSError, ValueError):
        return False


class Spellings:
    """Spells paths as they are on disk, however they were typed. It lists a folder only once."""

    def __init__(self) -> None:
        self._listing = cache(_names_by_folded_name)
        self.folder = cache(self._folder)

    def _folder(self, folder: str | Path) -> Path:
        """Return the absolute path with no links. On macOS `realpath` keeps the typed case."""
        path, *names = Path(os.path.realpath(folder)).parts
        for name in names:
            path = os.path.join(path, self.name(path, name))
        return Path(path)

    def name(self, folder: str | Path, name: str) -> str:
        """Return the name under which a folder lists the file that `name` leads to."""
        others = {name.swapcase(), *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))}
        # A folder can be large, so it is listed only if it answers to another spelling too.
        if not any(os.path.lexists(os.path.join(folder, other)) for other in others - {name}):
            return name
        try:
            alike = self._listing(folder).get(folded(name), [])
        except OSError:
            return name
        if name in alike:
            return name
        path = os.path.join(folder, name)
        return next((one for one in alike if is_same_file(os.path.join(folder, one), path)), name)


def _names_by_folded_name(folder: str | Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(folded(name), []).append(name)
    return names
