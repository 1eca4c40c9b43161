"""Exporting clips as the rows of Raven, Audacity and ketos tables."""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from whaleview.audio.errors import Unreadable, printable
from whaleview.audio.opening import file_facts
from whaleview.audio.spans import Span
from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED
from whaleview.importing.entries import LABEL_TEXT
from whaleview.reporting.exports.file_sequence import ListedFile, listed_files
from whaleview.reporting.exports.request import ExportRequest
from whaleview.store import annotations
from whaleview.store.clip_classes import main_classes_of
from whaleview.store.clip_table import BOUNDS_DECIMALS, review_texts, scan_columns
from whaleview.store.neighbours import joined_files
from whaleview.store.paths import stored_path
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView
from whaleview.tables.cells import number
from whaleview.tables.formats import WRITERS
from whaleview.tables.rows import CLASS_HEADER, Format, Row
from whaleview.tables.vocabulary import meaning

# Some formats need a top frequency even for a file that cannot be read.
FALLBACK_RATE_HZ = 2000


def write_table(table_format: Format, request: ExportRequest) -> None:
    """Write one table or, if the format cannot name the audio, a table for each recording."""
    rows = _table_rows(request, table_format)
    rows_by_file = defaultdict(list)
    for row in rows:
        rows_by_file[row.file].append(row)
    if table_format.one_file_each and (len(rows_by_file) > 1 or request.out.is_dir()):
        for own_rows in rows_by_file.values():
            table_format.write(own_rows, _own_table(request, own_rows[0], table_format.suffix))
        request.report.notes.append(f"{request.out} is a folder, with a table for each recording.")
    else:
        table_format.write(rows, request.out)


def _own_table(request: ExportRequest, row: Row, suffix: str) -> Path:
    """Name a table after its recording, with its folders and format if another shares the name."""
    file = PurePosixPath(row.file)
    if row.has_namesake:
        return request.new_file(file.name, suffix, folders=file.parts[:-1])
    return request.new_file(file.stem, suffix)


def _label_texts(store: StoreView, table_format: Format) -> dict[int, str]:
    """Spell each label. A format with no column for the class names any but the first in words."""
    name = store.class_name
    if table_format.has_other_columns or name == store.classes.name[0]:
        return {label: str(label) for label in (CALL, NOT_CALL, POSSIBLE)}
    return _label_words(name)


def _label_words(name: str) -> dict[int, str]:
    return {CALL: name, NOT_CALL: f"not {name}", POSSIBLE: f"possible {name}"}


def _table_rows(request: ExportRequest, table_format: Format) -> list[Row]:
    """Return a row for each clip whose length is known, in order of file and time."""
    store = request.store
    clips = store.clips
    has_length = ~np.isnan(clips.end[request.rows])
    request.report.skipped += [
        f"{name}: its length is unknown, as it cannot be read"
        for name in clips.name.tolist(request.rows[~has_length])
    ]
    rows = request.rows[has_length]
    corrected_s = annotations.call_bounds_s(store, rows).round(BOUNDS_DECIMALS)
    paths, spans_s = _selections(store, rows, corrected_s)
    files = _with_formats(store, listed_files(store), paths)
    label_texts = _label_texts(store, table_format)
    names_own_classes = table_format is WRITERS["raven"] and request.class_name is None
    columns = zip(
        _other_classes(store, rows) if names_own_classes else [None] * len(rows),
        paths,
        *spans_s.T.tolist(),
        clips.label[rows].tolist(),
        clips.channel[rows].tolist(),
        clips.any_channel[rows].tolist(),
        np.where(clips.has_several_channels(rows), 2, 1).tolist(),
        clips.low_hz[rows].tolist(),
        clips.high_hz[rows].tolist(),
        _other_cells(store, rows, np.where(np.isnan(corrected_s), np.nan, spans_s)),
        strict=True,
    )
    table = []
    for own, path, start_s, end_s, label, channel, any_channel, fewest, *rest in columns:
        low, high, others = rest
        if own:
            others[CLASS_HEADER], label_text = own
        elif label != UNLABELLED:
            label_text = label_texts[label]
        elif LABEL_TEXT in others and _is_safe_as_label(others[LABEL_TEXT]):
            label_text = others.pop(LABEL_TEXT)
        else:
            label_text = ""
        file = files[path]
        channel_count = file.channel_count or fewest
        table_row = Row(
            file=file.name,
            label=label_text,
            start_s=start_s,
            end_s=end_s,
            # Writing 1 for a channel that nobody chose would choose it when the table is imported.
            channel=None if any_channel and channel_count > 1 else channel,
            low_hz=low,
            high_hz=high,
            file_start_s=file.start_s,
            others=others,
            nyquist_hz=(file.rate_hz or FALLBACK_RATE_HZ) / 2,
            channel_count=channel_count,
            has_namesake=file.has_namesake,
            full_path=printable(store.audio_path(path)),
        )
        table.append(table_row)
    return sorted(table, key=lambda row: (row.file_start_s, row.file, row.start_s))


def _other_classes(store: StoreView, rows: Ints) -> list[tuple[str, str] | None]:
    """Return the class and label of each clip that is only another class's, and otherwise None.

    The label is in words, since a program that knows only one class would count a 1 as that one.
    """
    names = store.classes.name.tolist()
    classes = main_classes_of(store, rows)
    is_other = (classes.class_index != names.index(store.class_name)) & classes.is_tied
    is_other &= store.clips.label[rows] == UNLABELLED
    found: list[tuple[str, str] | None] = [None] * len(rows)
    for index in np.flatnonzero(is_other).tolist():
        name = names[classes.class_index[index]]
        found[index] = name, _label_words(name).get(int(classes.label[index]), "")
    return found


def _selections(store: StoreView, rows: Ints, corrected_s: Floats) -> tuple[list[str], Floats]:
    """Return each clip's stored path and its (clips, 2) span, which is the corrected one if any.

    A correction can move a call's start over the edge, and then it belongs to the other file.
    """
    clips = store.clips
    paths = clips.path.tolist(rows)
    own_spans_s = np.stack([clips.start[rows], clips.end[rows]], axis=1)
    spans_s = np.where(np.isnan(corrected_s), own_spans_s, corrected_s)
    recordings = clips.recording[rows]
    durations_s = np.append(store.recordings.duration, np.inf)[recordings]
    is_outside = (corrected_s[:, 0] < 0) | (corrected_s[:, 0] >= durations_s)
    moved = np.flatnonzero(is_outside & (recordings != NO_RECORDING))
    joined = joined_files(store, recordings[moved], spans_s[moved, 0], spans_s[moved, 1])
    for index, files in zip(moved.tolist(), joined, strict=True):
        if files:
            start_s, end_s = spans_s[index].tolist()
            span = Span("", 0, start_s, end_s, joined=files).in_file_at(start_s)
            paths[index] = stored_path(span.path, store.folder)
            spans_s[index] = np.round([span.start_s, span.end_s], BOUNDS_DECIMALS)
    return paths, spans_s.clip(0)


def _other_cells(store: StoreView, rows: Ints, corrected_s: Floats) -> list[dict[str, str]]:
    """Return, for each clip, the cells that follow a format's own, by header."""
    cells = [dict(details) for details in store.clips.details_of_rows(rows)]
    for header, texts in scan_columns(store, rows).items():
        for others, text in zip(cells, texts, strict=True):
            if text:
                others[header] = text
    cells_of_row = dict(zip(rows.tolist(), cells, strict=True))
    for header, text_of_row in review_texts(store, rows).items():
        for row, text in text_of_row.items():
            cells_of_row[row][header] = text
    for index in np.flatnonzero(~np.isnan(corrected_s[:, 0])).tolist():
        start_s, end_s = corrected_s[index]
        cells[index] |= {"call_start": f"{start_s:.3f}", "call_end": f"{end_s:.3f}"}
    class_name = store.class_name
    for others in cells:
        others[CLASS_HEADER] = class_name
    return cells


def _is_safe_as_label(text: str) -> bool:
    """Return whether a table's own text would be read back as unlabelled, which "1" would not."""
    return meaning(text) is None and math.isnan(number(text))


def _with_formats(
    store: StoreView, files: dict[str, ListedFile], paths: list[str]
) -> dict[str, ListedFile]:
    """Return the files at these paths. Only those whose rate the store lacks are opened."""
    found = {path: files[path] for path in dict.fromkeys(paths)}
    for path, file in found.items():
        if not file.rate_hz:
            try:
                facts = file_facts(store.audio_path(path))
            except Unreadable:
                continue
            found[path] = replace(file, rate_hz=facts.rate_hz, channel_count=facts.channels)
    return found
