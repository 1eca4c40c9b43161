"""Exporting clips as the rows of Raven, Audacity and ketos tables."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from whaleview.audio.errors import Unreadable, printable
from whaleview.audio.opening import file_facts
from whaleview.base.labels import UNLABELLED
from whaleview.importing.entries import LABEL_TEXT
from whaleview.reporting.exports.request import ExportRequest
from whaleview.store import annotations
from whaleview.store.clip_table import scan_columns
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView
from whaleview.tables.cells import number
from whaleview.tables.rows import Format, Row
from whaleview.tables.vocabulary import meaning

# Some formats need a top frequency even for a file that cannot be read.
FALLBACK_NYQUIST_HZ = 1000.0


@dataclass(frozen=True)
class _ListedFile:
    name: str  # as the table will spell it
    start_s: float  # in the sequence of all the store's files
    nyquist_hz: float
    channel_count: int | None  # None if the file cannot be read


def write_table(table_format: Format, request: ExportRequest) -> None:
    """Write one table or, if the format cannot name the audio, a table for each recording."""
    assert table_format.write
    rows = _table_rows(request)
    rows_by_file = defaultdict(list)
    for row in rows:
        rows_by_file[row.file].append(row)
    if table_format.one_file_each and (len(rows_by_file) > 1 or request.out.is_dir()):
        for file, own_rows in rows_by_file.items():
            out = request.new_file(PurePosixPath(file).stem, table_format.suffix)
            table_format.write(own_rows, out)
        request.report.notes.append(f"{request.out} is a folder, with a table for each recording.")
    else:
        table_format.write(rows, request.out)


def _table_rows(request: ExportRequest) -> list[Row]:
    """Return a row for each clip whose length is known, in order of file and time."""
    store = request.store
    clips = store.clips
    rows = request.rows[np.lexsort((clips.start[request.rows], clips.path.ranks(request.rows)))]
    files = _listed_files(store)
    texts_by_header = {
        "reason": annotations.texts_or_imported(store, EventKind.REASON),
        "note": annotations.texts_or_imported(store, EventKind.NOTE),
        "reviewer": annotations.current_texts(store, EventKind.VERDICT, column="reviewer"),
    }
    call_bounds_s = annotations.call_bounds_s(store, rows).tolist()
    least_channel_counts = np.where(clips.has_several_channels(), 2, 1).tolist()
    scan_texts = scan_columns(store, np.arange(len(store)))
    table = []
    for row, (call_start_s, call_end_s) in zip(rows.tolist(), call_bounds_s, strict=True):
        if math.isnan(clips.end[row]):
            request.report.skipped.append(
                f"{clips.name[row]}: its length is unknown, as it cannot be read"
            )
            continue
        others = clips.details_of(row)
        others |= {name: texts[row] for name, texts in scan_texts.items() if texts[row]}
        others |= {header: texts[row] for header, texts in texts_by_header.items() if row in texts}
        if not math.isnan(call_start_s):
            others |= {"call_start": f"{call_start_s:.3f}", "call_end": f"{call_end_s:.3f}"}
        if clips.label[row] != UNLABELLED:
            label = str(clips.label[row])
        elif _is_safe_as_label(others.get(LABEL_TEXT, "")):
            label = others.pop(LABEL_TEXT, "")
        else:
            label = ""
        file = files[clips.path[row]]
        channel_count = file.channel_count or least_channel_counts[row]
        # Writing 1 for a channel that nobody chose would choose it when the table is imported.
        has_choice = channel_count > 1 and clips.any_channel[row]
        table_row = Row(
            file=file.name,
            label=label,
            start_s=float(clips.start[row]),
            end_s=float(clips.end[row]),
            channel=None if has_choice else int(clips.channel[row]),
            low_hz=float(clips.low_hz[row]),
            high_hz=float(clips.high_hz[row]),
            file_start_s=file.start_s,
            others=others,
            nyquist_hz=file.nyquist_hz,
            channel_count=channel_count,
        )
        table.append(table_row)
    return table


def _is_safe_as_label(text: str) -> bool:
    """Return whether a table's own text would be read back as unlabelled, which "1" would not."""
    return meaning(text) is None and math.isnan(number(text))


def _listed_files(store: StoreView) -> dict[str, _ListedFile]:
    """Describe each of the store's audio files, by its stored path."""
    clip_ends_s = np.nan_to_num(store.clips.end).tolist()
    known_durations_s = dict(zip(store.clips.path.tolist(), clip_ends_s, strict=True))
    recordings = store.recordings
    known_durations_s.update(
        zip(recordings.path.tolist(), recordings.duration.tolist(), strict=True)
    )
    shared_depth = _shared_folder_depth(known_durations_s)
    files = {}
    start_s = 0.0
    for path in sorted(known_durations_s):
        try:
            facts = file_facts(store.audio_path(path))
            duration_s = facts.duration_s
            nyquist_hz = facts.rate_hz / 2
            channel_count = facts.channels
        except Unreadable:
            duration_s = known_durations_s[path]
            nyquist_hz = FALLBACK_NYQUIST_HZ
            channel_count = None
        name = printable(path.split("/", shared_depth)[-1])
        files[path] = _ListedFile(name, start_s, nyquist_hz, channel_count)
        start_s += duration_s
    return files


def _shared_folder_depth(paths: Iterable[str]) -> int:
    """Count the folders that all these paths begin with."""
    depth = 0
    for names in zip(*(path.split("/")[:-1] for path in paths), strict=False):
        if len(set(names)) > 1:
            break
        depth += 1
    return depth
