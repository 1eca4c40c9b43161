"""What each export is given."""

import re
from dataclasses import dataclass
from pathlib import Path

from whaleview.analysis.report import Report
from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import require
from whaleview.base.progress import Progress
from whaleview.store.store import Store

_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
MAX_FILE_NAME_BYTES = 200


@dataclass(frozen=True, eq=False)
class Job:
    store: Store
    rows: Ints
    out: Path
    unreadable: Mask
    report: Report
    progress: Progress

    def new_file(self, name: str, suffix: str) -> Path:
        """A path directly inside the output folder that nothing has yet, whatever the name holds."""
        require(
            not self.out.is_file(),
            f"This export makes several files, so {self.out} must be a folder.",
        )
        self.out.mkdir(exist_ok=True)
        stem = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", name).strip(". ")
        stem = stem.encode(errors="replace")[-MAX_FILE_NAME_BYTES:].decode(errors="ignore")
        stem = f"_{stem}" if not stem or _DEVICE.match(stem) else stem
        path, copy = self.out / f"{stem}{suffix}", 1
        while path.exists() or path.is_symlink():
            copy += 1
            path = self.out / f"{stem} ({copy}){suffix}"
        return path
