"""The arguments that every export format takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import require
from whaleview.base.files import safe_name, unused_path
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class ExportRequest:
    """What to export, where to, and where to report on it."""

    store: StoreView  # a snapshot whose audio has just been checked
    rows: Ints
    out: Path
    unreadable: Mask  # for every clip of the store
    report: Report
    progress: Progress
    class_name: str | None  # if the caller named one; it is then the store's selected class
    needed: int  # the verified calls that make a day DETECTED
    for_excel: bool

    def new_file(self, name: str, suffix: str, folders: Sequence[str] = ()) -> Path:
        """Return an unused path in these subfolders of `out`, whatever the names hold."""
        require(
            not self.out.is_file(),
            f"This export makes several files, so {self.out} must be a folder.",
        )
        self.out.mkdir(exist_ok=True)
        folder = self.out.joinpath(*map(safe_name, folders))
        folder.mkdir(parents=True, exist_ok=True)
        return unused_path(folder / (safe_name(name) + suffix))
