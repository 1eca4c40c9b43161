"""Import audio and tables into a store. Importing the same files again changes nothing."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from whaleview.base.files import StrPaths, as_paths
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted, some_of
from whaleview.base.warning import reporting_to
from whaleview.importing.durations import durations_s, long_durations_s
from whaleview.importing.entries import ClipEntry, apply_entries
from whaleview.importing.inventory import Inventory
from whaleview.importing.table_entries import label_entries, span_entries
from whaleview.store.season_schema import Recordings
from whaleview.store.store import Store
from whaleview.store.view import require_store
from whaleview.tables.formats import read_table


def import_files(
    store: Store,
    paths: StrPaths,
    tables: StrPaths = (),
    mapping: Mapping[str, int] | None = None,
    channel: int | None = None,
    read_audio: bool = True,
    progress: Progress | None = None,
    report: Report | None = None,
) -> Report:
    """Add audio files to a store, with the labels or annotations that tables give them.

    A file of over two minutes becomes a recording and any other a clip, unless a table says
    otherwise. A table never overrides a verdict.

    Parameters
    ----------
    store : Store
        The store to extend.
    paths : path or list of paths
        Audio files, and folders to search at any depth. With an empty list, the tables are
        matched against the audio that the store already has.
    tables : path or list of paths, optional
        Tables of clip labels, or Raven, Audacity or ketos tables.
    mapping : dict of str to int, optional
        What the tables' own labels mean: 1 call, 0 not a call, 2 possible.
    channel : int, optional
        The channel to use where no table states one, counted from 0. By default each model takes
        the channel that it scores highest.
    read_audio : bool, default True
        Whether to read every clip now. If not, unreadable clips are found only later.
    progress : callable, optional
        Called with the stage and the fraction that is done.
    report : Report, optional
        Collects what was skipped. Without one, skipped inputs give a warning.

    Returns
    -------
    Report
        `report`, or a new one.
    """
    require_store(store)
    with reporting_to(report) as report:
        own_report = _import(
            store,
            as_paths(paths),
            as_paths(tables),
            mapping or {},
            channel,
            read_audio,
            progress or silent,
        )
        report.extend(own_report)
    return report


def _import(
    store: Store,
    paths: Sequence[Path],
    table_paths: Sequence[Path],
    mapping: Mapping[str, int],
    channel: int | None,
    read_audio: bool,
    progress: Progress,
) -> Report:
    progress("Listing the files", 0.0)
    report = Report()
    tables = [read_table(path) for path in table_paths]
    report.notes += [f"{table.path} has no rows." for table in tables if not table.rows]
    span_tables = [table for table in tables if table.has_spans]
    if paths:
        files = Inventory.of(paths, store.folder, report)
        file_entries = _file_entries(store, files, channel)
    else:
        files = _stored_recordings(store)
        file_entries = _stored_clips(store)

    labelled: set[int] = set()
    for table in tables:
        if not table.has_spans:
            labelled |= label_entries(file_entries, table, mapping, report)
    unlabelled = [entry for index, entry in enumerate(file_entries) if index not in labelled]

    # Beside a table of spans, every new file without a label of its own is a recording.
    new_paths = [entry.path for entry in unlabelled if entry.row is None]
    if span_tables:
        recordings_s = durations_s(store.folder, new_paths, report)
    else:
        recordings_s = long_durations_s(store.folder, new_paths, progress)
    entries = [entry for entry in file_entries if entry.path not in recordings_s]
    if labelled:
        names = [entry.name for entry in unlabelled if entry.path not in recordings_s]
        _note_files_without_rows(names, "audio file", report)

    spans: list[ClipEntry] = []
    for table in span_tables:
        spans += span_entries(store, files, table, mapping, channel, report)
    if span_tables:
        unused_path = sorted(set(recordings_s) - {entry.path for entry in spans})
        _note_files_without_rows([_file_name(path) for path in unused_path], "recording", report)

    readable = {path: duration_s for path, duration_s in recordings_s.items() if duration_s}
    recordings = Recordings(len(readable), path=list(readable), duration=list(readable.values()))
    apply_entries(store, entries + spans, recordings, report, read_audio, progress)
    _note_unknown_labels(report)
    return report


def _file_entries(store: Store, files: Inventory, channel: int | None) -> list[ClipEntry]:
    """Return an entry for each whole file, with its row if the store has it.

    Only two different chosen channels of a file are different clips.
    """
    clips = store.clips
    is_whole = clips.whole_file == 1
    is_unchosen = clips.any_channel == 1
    if channel is None:
        compatible = np.flatnonzero(is_whole & ~is_unchosen)[::-1]
        exact = np.flatnonzero(is_whole & is_unchosen)
    else:
        compatible = np.flatnonzero(is_whole & is_unchosen)
        exact = np.flatnonzero(is_whole & ~is_unchosen & (clips.channel == channel))
    # Where a path has several rows, the last one here wins.
    rows = np.concatenate([compatible, exact])
    row_of_path = dict(zip(clips.path.tolist(rows), rows.tolist(), strict=True))
    return [
        ClipEntry(name, path, channel, row=row_of_path.get(path))
        for name, path in zip(files.names, files.paths, strict=True)
    ]


def _stored_clips(store: Store) -> list[ClipEntry]:
    names_and_paths = zip(store.names, store.clips.path.tolist(), strict=True)
    return [
        ClipEntry(name, path, channel=None, row=row)
        for row, (name, path) in enumerate(names_and_paths)
    ]


def _stored_recordings(store: Store) -> Inventory:
    paths = store.recordings.path.tolist()
    return Inventory(names=[_file_name(path) for path in paths], paths=paths)


def _file_name(stored_path: str) -> str:
    return stored_path.rpartition("/")[2]


def _note_files_without_rows(names: Sequence[str], noun: str, report: Report) -> None:
    if names:
        report.notes.append(f"{counted(len(names), noun)} had no row: {some_of(names)}.")


def _note_unknown_labels(report: Report) -> None:
    if not report.unknown_labels:
        return
    rows = counted(sum(report.unknown_labels.values()), "row")
    texts = some_of([repr(text) for text in report.unknown_labels])
    report.notes.append(
        f"{rows} stayed unlabelled, as the meaning of their labels is unknown: {texts}. Say what"
        " they mean with --map TEXT=1 (call), TEXT=0 (not a call) or TEXT=2 (possible)."
    )
