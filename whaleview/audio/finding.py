"""Listing audio files, without opening any."""

import os
from pathlib import Path

SUFFIXES = (
    ".wav",
    ".wave",
    ".rf64",
    ".w64",
    ".aif",
    ".aiff",
    ".aifc",
    ".flac",
    ".ogg",
    ".oga",
    ".opus",
    ".mp3",
)


def is_audio(name: str) -> bool:
    # macOS leaves a "._" file of metadata beside each file on a memory card.
    return name.lower().endswith(SUFFIXES) and not name.startswith("._")


def find_audio(path: Path, problems: list[str]) -> tuple[Path, list[str]]:
    """The folder that names count from, and the audio files' names in it, sorted, with `/`."""
    if not path.is_dir():
        return path.parent, [path.name]
    names: list[str] = []
    visited: set[str] = set()

    def report(error: OSError) -> None:
        problems.append(f"{error.filename}: cannot be listed ({error.strerror})")

    for folder, folders, files in os.walk(path, onerror=report, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        inside = Path(folder).relative_to(path).as_posix()
        prefix = "" if inside == "." else f"{inside}/"
        names += [prefix + name for name in files if is_audio(name)]
    return path, sorted(names)
