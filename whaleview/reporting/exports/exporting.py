"""The list of export formats, and the function that runs one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.files import StrPath, as_path
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted, some_of
from whaleview.base.writing import check_output, check_output_folder
from whaleview.importing.audio_checks import check_audio, report_changed_audio
from whaleview.reporting.exports.audio import write_clips
from whaleview.reporting.exports.labels import write_all, write_changes, write_history, write_kaggle
from whaleview.reporting.exports.measurements import write_measurements
from whaleview.reporting.exports.pars import write_pars
from whaleview.reporting.exports.report import write_page
from whaleview.reporting.exports.request import ExportRequest
from whaleview.reporting.exports.tables import write_table
from whaleview.reporting.presence import calls_needed
from whaleview.store.clip_classes import main_classes
from whaleview.store.queries import bare_recorded_files
from whaleview.store.row_selection import RowSelection, as_rows
from whaleview.store.view import StoreView, require_store
from whaleview.tables.formats import WRITERS


@dataclass(frozen=True)
class ExportFormat:
    """One way to export a store."""

    title: str
    suffix: str  # empty for a folder
    write: Callable[[ExportRequest], None]


EXPORTS = {
    "csv": ExportFormat("Everything about each clip", ".csv", write_all),
    "kaggle": ExportFormat("Corrected labels, Kaggle layout", ".csv", write_kaggle),
    "changes": ExportFormat("Changed labels only", ".csv", write_changes),
    "history": ExportFormat("Full history", ".csv", write_history),
    "measurements": ExportFormat("Measurements", ".csv", write_measurements),
    "wav": ExportFormat("Clips as WAV", "", write_clips),
    "html": ExportFormat("Report with pictures", ".html", write_page),
    "pars": ExportFormat("NOAA submission (PARS)", "", write_pars),
} | {
    name: ExportFormat(table_format.title, table_format.suffix, partial(write_table, table_format))
    for name, table_format in WRITERS.items()
}


# Each of their rows is read as a sound, or a candidate for one.
_TABLES_OF_SOUNDS = ("csv", "measurements", *WRITERS)
# Unless a class is asked for, they give a clip of another class its own.
_TABLES_OF_EVERY_CLASS = ("measurements", "raven")


def export(
    store: StoreView,
    kind: str,
    out: StrPath,
    rows: RowSelection = None,
    progress: Progress | None = None,
    class_name: str | None = None,
    needed: int | None = None,
    for_excel: bool = False,
) -> Report:
    """Write a store's labels, history or audio.

    Parameters
    ----------
    store : Store
        It is not changed.
    kind : str
        The format: "csv", "kaggle", "changes", "history", "measurements", "wav", "html", "pars",
        "raven", "audacity" or "ketos".
    out : str or path
        The file to write. For "wav" and "pars", and for "audacity" with several recordings, it is
        a folder.
    rows : int, list of int, slice or mask, optional
        The clips to export. By default it is all of them.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.
    class_name : str, optional
        The class that labels are about. By default it is the store's selected class, but "pars"
        takes every class that has a run or a verdict, and "measurements" and "raven" give a box
        of another class its own.
    needed : int, optional
        The verified calls that make a day DETECTED. By default it is the store's setting, or 3.
    for_excel : bool, default False
        Begin "csv", "changes", "history" and "measurements" with a byte order mark, without which
        Excel garbles letters outside ASCII.

    Returns
    -------
    Report
        Notes, and the clips that were skipped.
    """
    require_store(store)
    require(kind in EXPORTS, f"There is no format '{kind}'. Choose from: {', '.join(EXPORTS)}.")
    store = store.for_class(class_name)
    out = as_path(out)
    rows = as_rows(store, rows)
    if kind != "history":
        rows = rows[store.clips.are_exported(rows)]
    progress = progress or silent
    if out.is_dir():
        check_output_folder(out)
    else:
        check_output(out, store.files)

    report = Report()
    if kind in _TABLES_OF_SOUNDS:
        has_every_class = class_name is None and kind in _TABLES_OF_EVERY_CLASS
        rows = _without_bare_files(store, rows, has_every_class, report)
    checked = check_audio(store, Report(), progress)
    report_changed_audio(checked.store, report)
    # A verdict is still valid if its audio is gone, so that is only a note here. The formats that
    # need the audio count it as skipped.
    if checked.failures:
        reasons = some_of([str(error) for error in checked.failures.values()])
        report.notes.append(
            f"The audio of {counted(len(checked.failures), 'clip')} cannot be read: {reasons}."
        )
    request = ExportRequest(
        store=checked.store,
        rows=rows,
        out=out,
        unreadable=checked.unreadable,
        report=report,
        progress=progress,
        class_name=class_name,
        needed=calls_needed(store, needed),
        for_excel=for_excel,
    )
    EXPORTS[kind].write(request)
    return report


def _without_bare_files(
    store: StoreView, rows: Ints, has_every_class: bool, report: Report
) -> Ints:
    """Leave out the short files that have become recordings, and are no sound of the class."""
    files = bare_recorded_files(store, rows)
    if has_every_class and len(files):
        files = files[~main_classes(store, files).is_tied]
    if len(files):
        report.notes.append(
            f"Left out: {counted(len(files), 'whole recording')} with no label for"
            f" {store.class_name}."
        )
    return np.asarray(rows[~np.isin(rows, files)])
