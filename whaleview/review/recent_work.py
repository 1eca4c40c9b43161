"""The stores that were opened last: what to call them, and how far each review had come."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import xxhash

from whaleview.audio.errors import printable
from whaleview.audio.file_names import distinct_names
from whaleview.base.errors import WhaleviewError
from whaleview.base.files import data_folder, size_and_time
from whaleview.base.progress import Progress
from whaleview.base.writing import write_whole
from whaleview.store.paths import STORE_NAME


@dataclass(frozen=True)
class RecentStore:
    """What is known of a store without opening it."""

    path: Path
    last_used: datetime | None  # None if the store is not there
    progress: str = ""


def store_titles(paths: Sequence[Path]) -> list[str]:
    """Name each store after its file or, if that has the usual name, after its folder.

    Any that would have one name begin with enough of their folders.
    """
    named = [path.parent if path.name == STORE_NAME else path for path in paths]
    titles = distinct_names({str(path): printable(path.name or str(path)) for path in named})
    return [titles[str(path)] for path in named]


def place_text(path: Path) -> str:
    """Return a path to show, with ~ for the home folder where that is the custom."""
    home = Path(os.path.expanduser("~"))
    if os.name == "posix" and home.name and path.is_relative_to(home):
        path = "~" / path.relative_to(home)
    return printable(str(path))


def when_text(time: datetime, today: date) -> str:
    day = {0: "Today", 1: "Yesterday"}.get((today - time.date()).days)
    return f"{day}, {time:%H:%M}" if day else f"{time.day} {time:%b %Y}"


def save_progress(store_path: Path, text: str) -> None:
    """Note how far a review has come, once its store is closed."""
    path = _progress_path(store_path)
    with suppress(OSError, WhaleviewError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text.encode("utf-8", "replace"))


def look_at_stores(paths: Sequence[Path], _: Progress) -> list[RecentStore]:
    """This is for a worker, as a drive that is not connected can take long to answer."""
    return [_look_at(path) for path in paths]


def _look_at(path: Path) -> RecentStore:
    saved_ns = size_and_time(str(path))[1]
    if saved_ns < 0:
        return RecentStore(path, None)
    note = _progress_path(path)
    noted_ns = size_and_time(str(note))[1]
    progress = ""
    # A store that has changed since, or was never closed, has come further than the note says.
    if noted_ns >= max(saved_ns, size_and_time(f"{path}.journal")[1]):
        with suppress(OSError):
            progress = note.read_text("utf-8", "replace")
    last_used = datetime.fromtimestamp(max(saved_ns, noted_ns) / 1e9).astimezone()
    return RecentStore(path, last_used, progress)


def _progress_path(store_path: Path) -> Path:
    name = xxhash.xxh64_hexdigest(os.fsencode(store_path))
    return data_folder() / "places" / f"{name}.progress.txt"
