"""The audio files that a user pointed at, named as a store names them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from whaleview.audio.finding import find_audio
from whaleview.audio.reading import Unreadable, file_facts, printable
from whaleview.base.report import Report
from whaleview.store.paths import prefix
from whaleview.store.store import Store

# A longer file that no table labels as a whole is a recording to scan, not a clip to judge.
LONGEST_CLIP_S = 120.0


@dataclass
class Inventory:
    names: list[str] = field(default_factory=list)  # relative to the folder that was given
    paths: list[str] = field(default_factory=list)  # relative to the store

    @classmethod
    def of(cls, given: Sequence[Path], base: Path, report: Report) -> "Inventory":
        name_of: dict[str, str] = {}
        for path in given:
            if not os.path.lexists(path):
                report.skipped.append(f"{printable(str(path))}: no such file or folder")
                continue
            folder, names = find_audio(path, report.skipped)
            start = prefix(folder, base)
            for name in names:
                name_of.setdefault(start + name, name if name.isascii() else printable(name))
        return cls(list(name_of.values()), list(name_of))


def recording_lengths(
    store: Store, paths: Sequence[str], report: Report, long_only: bool
) -> dict[str, float]:
    """The length of each file that is a recording; 0 for one that cannot be read."""

    def duration_s(path: str) -> float:
        try:
            return file_facts(os.path.join(store.folder, path)).duration_s
        except Unreadable as error:
            report.skipped += [] if long_only else [str(error)]
            return 0.0

    if not long_only:
        return {path: duration_s(path) for path in paths}
    # Largest first, stopping at the first short one: a folder of clips costs one file's header.
    long = {}
    for path in sorted(paths, key=lambda path: -_size(f"{store.folder}/{path}")):
        if (seconds := duration_s(path)) > LONGEST_CLIP_S:
            long[path] = seconds
        elif seconds:
            break
    return dict(sorted(long.items()))


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0
