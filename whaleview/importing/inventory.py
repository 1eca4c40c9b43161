"""List the audio files that a user pointed at, with names and paths as a store has them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from whaleview.audio.finding import find_audio
from whaleview.audio.reading import printable
from whaleview.base.filesystem import Spellings
from whaleview.base.limits import MAX_NAME_BYTES
from whaleview.base.report import Report
from whaleview.store.paths import prefix


@dataclass(frozen=True)
class Inventory:
    """Audio files, each listed once. None of them has been opened."""

    names: list[str]  # relative to the folder that was given
    paths: list[str]  # relative to the store's folder

    @classmethod
    def of(cls, given: Sequence[Path], store_folder: Path, report: Report) -> "Inventory":
        """List these files, and the audio in these folders at any depth, spelt as on disk."""
        on_disk = Spellings()
        name_of_path: dict[str, str] = {}
        for path in given:
            if not os.path.lexists(path):
                report.skipped.append(f"{printable(str(path))}: no such file or folder")
                continue
            folder, file_names = find_audio(path, report.skipped)
            if folder != path:
                file_names = [on_disk.name(folder, path.name)]
            folder_prefix = prefix(on_disk.folder(folder), on_disk.folder(store_folder))
            for file_name in file_names:
                name = file_name if file_name.isascii() else printable(file_name)
                if len(name.encode()) > MAX_NAME_BYTES:
                    report.skipped.append(f"{name}: its name is over {MAX_NAME_BYTES:,} bytes long")
                else:
                    name_of_path.setdefault(folder_prefix + file_name, name)
        return cls(names=list(name_of_path.values()), paths=list(name_of_path))
