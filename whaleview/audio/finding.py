"""Listing audio files, without opening any."""

import os
from collections.abc import Iterable
from pathlib import Path

from whaleview.base import filesystem
from whaleview.base.report import counted, some_of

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


# Operating systems, network drives and archivers make these. They can hold deleted recordings, and
# files of metadata that are named like audio.
SYSTEM_FOLDERS = frozenset(
    {
        *("$recycle.bin", "system volume information", "recycler", "lost+found"),
        *("__macosx", "@eadir", "#recycle", "#snapshot", "@recycle"),
    }
)
SOUNDTRAP_SUFFIX = ".sud"


def is_audio(name: str) -> bool:
    """Return whether a file's name is that of an audio file."""
    # macOS leaves a "._" file of metadata beside each file on a memory card.
    return name.lower().endswith(SUFFIXES) and not name.startswith("._")


def is_compressed(name: str) -> bool:
    """Return whether a file's name is that of a SoundTrap file, which must be converted first."""
    return name.lower().endswith(SOUNDTRAP_SUFFIX) and not name.startswith("._")


def audio_by_stem(names: Iterable[str]) -> dict[str, str]:
    """Return the audio files among these, by their names without an extension."""
    return {os.path.splitext(name)[0]: name for name in names if is_audio(name)}


def find_audio(path: Path, problems: list[str]) -> tuple[Path, list[str]]:
    """List the audio files in a folder, to any depth, or else the one file that `path` names.

    Return the folder to which the names are relative, and the names, sorted and with `/` between
    their parts. A message is added to `problems` for each folder that cannot be listed, and for
    SoundTrap's compressed files, which hold audio that would otherwise be left out unnoticed.
    """
    if not path.is_dir():
        return path.parent, [path.name]
    names: list[str] = []
    unconverted: list[str] = []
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
        subfolders[:] = sorted(name for name in subfolders if not is_system_folder(folder, name))
        relative = Path(folder).relative_to(path).as_posix()
        prefix = "" if relative == "." else f"{relative}/"
        names += [prefix + name for name in files if is_audio(name)]
        unconverted += [prefix + name for name in unconverted_files(files)]
    if unconverted:
        problems.append(
            f"{counted(len(unconverted), 'compressed SoundTrap file')} in {path}:"
            f" {some_of(sorted(unconverted))}. Convert them to WAV with SoundTrap Host first"
        )
    return path, sorted(names)


def is_system_folder(parent: str, name: str) -> bool:
    """Return whether a folder is hidden or is the system's own, and so is passed over."""
    if name.startswith(".") or name.lower() in SYSTEM_FOLDERS:
        return True
    return filesystem.is_marked_hidden(os.path.join(parent, name))


def unconverted_files(names: list[str]) -> list[str]:
    """Return the .sud files of one folder that have no audio of the same name beside them."""
    compressed = [name for name in names if is_compressed(name)]
    if not compressed:
        return []
    converted = audio_by_stem(names)
    return [name for name in compressed if os.path.splitext(name)[0] not in converted]
