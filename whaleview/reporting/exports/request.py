"""What each export is given."""

from dataclasses import dataclass
from pathlib import Path

from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import require
from whaleview.base.files import safe_name, unused
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class ExportRequest:
    store: StoreView
    rows: Ints
    out: Path
    unreadable: Mask
    report: Report
    progress: Progress

    def new_file(self, name: str, suffix: str) -> Path:
        """A path directly inside the output folder that nothing has yet, whatever the name
        holds."""
        require(
            not self.out.is_file(),
            f"This export makes several files, so {self.out} must be a folder.",
        )
        self.out.mkdir(exist_ok=True)
        return unused(self.out / (safe_name(name) + suffix))
