"""Getting a review out of a store."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.files import check_output
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted, some_of
from whaleview.importing.audio_checks import check_audio, report_changed_audio
from whaleview.reporting.exports import audio, labels, page, tables
from whaleview.reporting.exports.request import ExportRequest
from whaleview.store.view import StoreView
from whaleview.tables.formats import WRITERS


@dataclass(frozen=True)
class Export:
    title: str
    suffix: str  # empty for a folder
    write: Callable[[ExportRequest], None]


EXPORTS = {
    "csv": Export("Everything about each clip", ".csv", labels.write_all),
    "kaggle": Export("Corrected labels, Kaggle layout", ".csv", labels.write_kaggle),
    "changes": Export("Changed labels only", ".csv", labels.write_changes),
    "history": Export("Full history", ".csv", labels.write_history),
    "wav": Export("Clips as WAV", "", audio.write_clips),
    "html": Export("Report with pictures", ".html", page.write_page),
} | {
    name: Export(format_.title, format_.suffix, partial(tables.write_table, format_))
    for name, format_ in WRITERS.items()
}


def export(
    store: StoreView, kind: str, out: Path, rows: Ints | None = None, progress: Progress = silent
) -> Report:
    """Of the given rows, or of every clip."""
    require(kind in EXPORTS, f"There is no format '{kind}'. Choose from: {', '.join(EXPORTS)}.")
    if not out.is_dir():
        check_output(out, store.files)
    report = Report()
    checked = check_audio(store, Report(), progress)
    report_changed_audio(checked.store, report)
    # Verdicts outlive their audio, so only the formats that need the sound count it as skipped.
    if checked.failures:
        report.notes.append(
            f"The audio of {counted(len(checked.failures), 'clip')} cannot be read:"
            f" {some_of([str(error) for error in checked.failures.values()])}."
        )
    rows = np.arange(len(store)) if rows is None else rows
    EXPORTS[kind].write(
        ExportRequest(checked.store, rows, out, checked.unreadable, report, progress)
    )
    return report
