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
    """Return whether a file's name is that of an audio file."""
    # macOS leaves a "._" file of metadata beside each file on a memory card.
    return name.lower().endswith(SUFFIXES) and not name.startswith("._")


def find_audio(path: Path, problems: list[str]) -> tuple[Path, list[str]]:
    """List the audio files in a folder, to any depth, or else the one file that `path` names.

    Return the folder to which the names are relative, and the names, sorted and with `/` between
    their parts. A message is added to `problems` for each folder that cannot be listed.
    """
    if not path.is_dir():
        return path.parent, [path.name]
    names: list[str] = []
    visited: set[str] = set()

    def report(error: OSError) -> None:
        problems.append(f"{error.filename}: cannot be listed ({error.strerror})")

    for folder, subfolders, files in os.walk(path, onerror=report, followlinks=True):
        # Links can lead to one folder twice, or round in a circle.
        real_folder = os.path.realpath(folder)
        if real_folder in visited:
            subfolders.clear()
            continue
        visited.add(real_folder)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        relative = Path(folder).relative_to(path).as_posix()
        prefix = "" if relative == "." else f"{relative}/"
        names += [prefix + name for name in files if is_audio(name)]
    return path, sorted(names)
