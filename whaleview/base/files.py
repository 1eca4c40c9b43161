"""Write files whole or not at all, choose safe names, and find whaleview's own folders."""

import glob
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import platformdirs

from whaleview.base.arguments import require_kind
from whaleview.base.errors import WhaleviewError, require

StrPath: TypeAlias = str | os.PathLike[str]
StrPaths: TypeAlias = StrPath | Iterable[StrPath]

MAX_FILE_NAME_BYTES = 200
# No output replaces HDF5, audio or a journal. The last two have files with no signature.
_PROTECTED_SIGNATURES = (b"\x89HDF", b"RIFF", b"RF64", b"FORM", b"fLaC", b"OggS", b"ID3")
_PROTECTED_SUFFIXES = (".mp3", ".journal")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def as_path(path: StrPath) -> Path:
    """Convert text or a path object to a path. A leading `~` stands for the home folder."""
    require_kind(path, str | os.PathLike, "a path")
    # Unlike `Path.expanduser`, this leaves a name such as "~draft.wav" as it is.
    return Path(os.path.expanduser(path))


def as_paths(paths: StrPaths) -> list[Path]:
    """Convert one path or several, as `as_path` does, to a list of paths."""
    if isinstance(paths, str) or not isinstance(paths, Iterable):
        return [as_path(paths)]
    return [as_path(path) for path in paths]


class StagedFile:
    """The next content of a file, written under a temporary name beside it."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))
        self.temporary = self.path.with_name(
            f"{_temporary_prefix(self.path)}{secrets.token_hex(4)}.part"
        )
        self.is_in_place = False

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield the temporary path to write to. Afterwards its content is on disk."""
        with self._cleaning_up():
            yield self.temporary
            with self.temporary.open("rb+") as written:
                os.fsync(written.fileno())
            with suppress(FileNotFoundError):
                self.temporary.chmod(self.path.stat().st_mode)

    def commit(self) -> None:
        """Put the new content in the file's place, in one step.

        Syncing the folder can fail after that step. `is_in_place` says whether it was taken.
        """
        with self._cleaning_up():
            os.replace(self.temporary, self.path)
            self.is_in_place = True
            sync_folder(self.path.parent)

    def discard(self) -> None:
        """Delete the temporary file, if it is still there."""
        with suppress(OSError):
            self.temporary.unlink()

    @contextmanager
    def _cleaning_up(self) -> Iterator[None]:
        """On any failure, delete the temporary file. A system error is given the file's name."""
        try:
            yield
        except OSError as error:
            self.discard()
            raise WhaleviewError(f"Cannot write {self.path}: {error.strerror or error}.") from error
        except BaseException:
            self.discard()
            raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once it is complete and on disk."""
    staged = StagedFile(path)
    with staged.writing() as temporary:
        yield temporary
    staged.commit()


def remove_unfinished(path: Path) -> None:
    """Remove what `replacing` left when it was killed. Only the file's one writer may call this."""
    pattern = glob.escape(_temporary_prefix(path)) + "[0-9a-f]" * 8 + ".part"
    with suppress(OSError):
        for leftover in path.parent.glob(pattern):
            leftover.unlink()


def _temporary_prefix(path: Path) -> str:
    # A long name is cut short, to leave room for the rest within the file system's limit.
    return f".{path.name[:100]}."


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that a failure leaves its old content, and never part of the new."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(content)


def sync_folder(folder: Path) -> None:
    """Put a new or renamed entry on disk. Windows, which cannot open a folder, does so itself."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def size_and_time(path: str) -> tuple[int, int]:
    """Return a file's size and modification time in nanoseconds, or -1 for both if it is gone."""
    return file_status(path)[:2]


def file_status(path: str) -> tuple[int, int, int]:
    """Return `size_and_time`, and the time at which the file was last written, moved or linked.

    No program can set that time back. Windows gives the time of the file's creation instead.
    """
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return -1, -1, -1
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def check_output(out: Path, inputs: Iterable[Path] = (), replaceable: bool = False) -> None:
    """Refuse, before any work is done, an output that cannot be written or would destroy data.

    Audio and HDF5 files are never replaced, unless the caller has found this one `replaceable`.
    """
    require(out.parent.is_dir(), f"Cannot write {out}: its folder does not exist.")
    if not out.exists():
        return
    require(out.is_file(), f"Cannot write {out}: it is not an ordinary file.")
    for source in inputs:
        is_input = source.exists() and out.samefile(source)
        require(not is_input, f"{out} is an input, and will not be replaced. Choose another name.")
    with out.open("rb") as existing:
        signature = existing.read(4)
    is_protected = (
        signature.startswith(_PROTECTED_SIGNATURES) or out.suffix.lower() in _PROTECTED_SUFFIXES
    )
    require(
        replaceable or not is_protected,
        f"{out} is a store, a model or audio, and will not be replaced. Choose another name.",
    )


def safe_name(text: str) -> str:
    """Return a file name that stays inside its folder, on any system, whatever the text holds."""
    cleaned = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", text).encode(errors="replace")
    name = cleaned[-MAX_FILE_NAME_BYTES:].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _WINDOWS_DEVICE.match(name) else name


def unused_path(path: Path) -> Path:
    """Return the path or, if that is taken, the first free one with a number added."""
    candidate = path
    number = 1
    while os.path.lexists(candidate):
        number += 1
        candidate = path.with_name(f"{path.stem} ({number}){path.suffix}")
    return candidate


def bundled(name: str) -> Path:
    """Return the folder `resources` or `sample_models`.

    It is inside the package once that is installed, and beside it in a checkout.
    """
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def cache_folder(name: str) -> Path:
    """Return a folder in the user's cache. Whatever is in it can be computed again."""
    return platformdirs.user_cache_path("whaleview", appauthor=False) / name


def settings_folder() -> Path:
    """Return the folder for a user's preferences."""
    return platformdirs.user_config_path("whaleview", appauthor=False)


def data_folder() -> Path:
    """Return the folder for what whaleview keeps for a user outside any store."""
    return platformdirs.user_data_path("whaleview", appauthor=False)
