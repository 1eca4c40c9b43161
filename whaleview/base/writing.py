"""Write files whole or not at all, and never over a user's data."""

import glob
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from whaleview.base import filesystem
from whaleview.base.errors import WhaleviewError, require

# No output replaces HDF5, audio or a journal. The last two have files with no signature.
_PROTECTED_SIGNATURES = (b"\x89HDF", b"RIFF", b"RF64", b"FORM", b"fLaC", b"OggS", b"ID3")
_PROTECTED_SUFFIXES = (".mp3", ".journal")


class OpenElsewhere(WhaleviewError):
    """A file was not written, because another program, such as Excel, has it open."""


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
        try:
            with _naming_failure(self.path):
                yield self.temporary
                written = filesystem.when_free(lambda: self.temporary.open("rb+"), self.temporary)
                with written:
                    filesystem.sync_file(written.fileno())
                filesystem.copy_permissions(self.path, self.temporary)
        except BaseException:
            self.discard()
            raise

    def commit(self, patience_s: float = filesystem.PATIENCE_S) -> None:
        """Put the new content in the file's place, in one step. On failure, retry or discard it.

        Syncing the folder can fail after that step. `is_in_place` says whether it was taken.
        """
        with _naming_failure(self.path):
            filesystem.replace(self.temporary, self.path, patience_s)
            self.is_in_place = True
            filesystem.sync_folder(self.path.parent)

    def discard(self) -> None:
        """Delete the temporary file, if it is still there."""
        if not self.is_in_place:
            filesystem.discard(self.temporary)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once it is complete and on disk."""
    staged = StagedFile(path)
    with staged.writing() as temporary:
        yield temporary
    try:
        staged.commit()
    finally:
        staged.discard()


def remove_unfinished(path: Path) -> None:
    """Remove what `replacing` left when it was killed. Only the file's one writer may call this."""
    pattern = glob.escape(_temporary_prefix(path)) + "[0-9a-f]" * 8 + ".part"
    with suppress(OSError):
        for leftover in path.parent.glob(pattern):
            filesystem.discard(leftover, patience_s=0)


def _temporary_prefix(path: Path) -> str:
    # A long name is cut short, to leave room for the rest within the file system's limit.
    return f".{path.name[:100]}."


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that a failure leaves its old content, and never part of the new."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(content)


def check_output(out: Path, inputs: Iterable[Path] = (), replaceable: bool = False) -> None:
    """Refuse, before any work is done, an output that cannot be written or would destroy data.

    Audio and HDF5 files are never replaced, unless the caller has found this one `replaceable`.
    """
    require(out.parent.is_dir(), f"Cannot write {out}: its folder does not exist.")
    exists = out.exists()
    require(out.is_file() or not exists, f"Cannot write {out}: it is not an ordinary file.")
    for source in inputs:
        is_input = filesystem.is_same_file(str(out), str(source))
        require(not is_input, f"{out} is an input, and will not be replaced. Choose another name.")
    with _naming_failure(out):
        if exists and not replaceable:
            with filesystem.when_free(lambda: out.open("rb"), out) as existing:
                has_signature = existing.read(4).startswith(_PROTECTED_SIGNATURES)
            require(
                not (has_signature or out.suffix.lower() in _PROTECTED_SUFFIXES),
                f"{out} is a store, a model or audio, and will not be replaced."
                " Choose another name.",
            )
        filesystem.try_replacing(Path(os.path.realpath(out)))


def check_output_folder(folder: Path) -> None:
    """Refuse, before any work is done, a folder in which no file can be created."""
    with _naming_failure(folder):
        filesystem.try_creating_in(folder)


@contextmanager
def _naming_failure(path: Path) -> Iterator[None]:
    """Raise a system error as a sentence about this file."""
    try:
        yield
    except OSError as error:
        kind = OpenElsewhere if isinstance(error, filesystem.FileInUse) else WhaleviewError
        raise kind(f"Cannot write {path}: {error.strerror or error}.") from error
