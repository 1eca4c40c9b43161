"""Take users' paths, choose safe names, and find whaleview's own folders."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import platformdirs

from whaleview.base import filesystem
from whaleview.base.arguments import require_kind

StrPath: TypeAlias = str | os.PathLike[str]
StrPaths: TypeAlias = StrPath | Iterable[StrPath]

MAX_FILE_NAME_BYTES = 200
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


def size_and_time(path: str) -> tuple[int, int]:
    """Return a file's size and modification time in nanoseconds, or -1 for both if it is gone."""
    status = _status(path)
    return (status.st_size, status.st_mtime_ns) if status else (-1, -1)


def file_status(path: str) -> tuple[int, int, int]:
    """Return `size_and_time`, and the time of `filesystem.changed_ns`."""
    status = _status(path)
    if not status:
        return -1, -1, -1
    return status.st_size, status.st_mtime_ns, filesystem.changed_ns(path, status)


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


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
    """Return the folder `resources`, `sample_models` or `docs`.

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
