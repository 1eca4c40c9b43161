"""Bringing audio and tables into a store. Doing it twice changes nothing."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted, some_of
from whaleview.importing.entries import ClipEntry, apply_entries
from whaleview.importing.inventory import Inventory, recording_lengths
from whaleview.importing.table_entries import label_clips, span_clips
from whaleview.store.schema import Recordings
from whaleview.store.store import Store
from whaleview.tables.formats import read_table


def import_files(
    store: Store,
    paths: Sequence[Path],
    tables: Sequence[Path] = (),
    mapping: Mapping[str, int] | None = None,
    channel: int | None = None,
    read_audio: bool = True,
    progress: Progress = silent,
) -> Report:
    """With no `paths`, the tables are matched against what the store has.

    Without `read_audio` no clip is opened, so unreadable ones come to light only later.
    """
    progress("Listing the files", 0.0)
    report, read = Report(), [read_table(table) for table in tables]
    files = Inventory.of(paths, store.folder, report)
    report.notes += [f"{table.path} has no rows." for table in read if not table.rows]
    has_spans = any(table.has_spans for table in read)
    whole = _whole_clips(store, files, channel) if paths else _stored_clips(store)
    labelled: set[int] = set()
    for table in read:
        if not table.has_spans:
            labelled |= label_clips(whole, table, mapping or {}, report)
    unlabelled = [entry for index, entry in enumerate(whole) if index not in labelled]
    new = [entry for entry in unlabelled if entry.row is None]
    durations = recording_lengths(store, [x.path for x in new], report, long_only=not has_spans)
    whole = [entry for entry in whole if entry.path not in durations]
    if labelled and (missed := [x.name for x in unlabelled if x.path not in durations]):
        report.notes.append(f"{counted(len(missed), 'audio file')} had no row: {some_of(missed)}.")
    spans = []
    for table in read:
        if table.has_spans:
            where = files if paths else _stored_recordings(store)
            spans += span_clips(store, where, table, mapping or {}, report)
    if has_spans and (missed := sorted(set(durations) - {entry.path for entry in spans})):
        names = [path.rpartition("/")[2] for path in missed]
        report.notes.append(f"{counted(len(names), 'recording')} had no row: {some_of(names)}.")
    entries = [*whole, *spans]
    readable = {path: seconds for path, seconds in durations.items() if seconds}
    recordings = Recordings(len(readable), path=list(readable), duration=list(readable.values()))
    apply_entries(store, entries, recordings, report, read_audio, progress)
    if report.unknown_labels:
        report.notes.append(
            f"{counted(sum(report.unknown_labels.values()), 'row')} stayed unlabelled, as the"
            " meaning of their labels is unknown:"
            f" {some_of([repr(text) for text in report.unknown_labels])}. Say what they mean with"
            " --map TEXT=1 (call), TEXT=0 (not a call) or TEXT=2 (possible)."
        )
    return report


def _whole_clips(store: Store, files: Inventory, channel: int | None) -> list[ClipEntry]:
    clips = store.clips
    rows = np.flatnonzero((clips.whole_file == 1) & (clips.channel == (channel or 0)))
    row_of = dict(zip(clips.path.tolist(rows), rows.tolist(), strict=True))
    pairs = zip(files.names, files.paths, strict=True)
    return [ClipEntry(name, path, channel, row=row_of.get(path)) for name, path in pairs]


def _stored_clips(store: Store) -> list[ClipEntry]:
    pairs = zip(store.names, store.clips.path.tolist(), strict=True)
    return [ClipEntry(name, path, 0, row=row) for row, (name, path) in enumerate(pairs)]


def _stored_recordings(store: Store) -> Inventory:
    paths = store.recordings.path.tolist()
    return Inventory([path.rpartition("/")[2] for path in paths], paths)
