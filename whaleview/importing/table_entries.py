"""What the rows of a table mean for the clips."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from whaleview.base.errors import WhaleviewError
from whaleview.base.labels import UNLABELLED
from whaleview.base.report import Report, counted, some_of
from whaleview.importing.entries import HIGH_HZ, LABEL_TEXT, LOW_HZ, ClipEntry, span_name
from whaleview.importing.inventory import Inventory, recording_lengths
from whaleview.importing.name_matching import Matcher
from whaleview.store.store import Store
from whaleview.tables.formats import Table
from whaleview.tables.rows import Row
from whaleview.tables.vocabulary import meanings


def label_clips(
    entries: Sequence[ClipEntry], table: Table, mapping: Mapping[str, int], report: Report
) -> set[int]:
    """Give the entries their labels. Returns those that have a row."""
    matcher = Matcher([entry.name for entry in entries], [entry.path for entry in entries])
    labels = _labels(table, mapping, report)
    first_rows: dict[int, Row] = {}
    contradicted = set()
    for row, index in _matched(table, matcher, [entry.path for entry in entries], report):
        label, earlier = labels[row.label], first_rows.setdefault(index, row)
        if label != UNLABELLED and labels[earlier.label] not in (label, UNLABELLED):
            contradicted.add(index)
            report.skipped.append(
                f"{table.path}: line {earlier.line} labels {earlier.file} '{earlier.label}', but "
                f"line {row.line} labels {row.file} '{row.label}'. Neither was used"
            )
        elif row is earlier or label != UNLABELLED:
            first_rows[index] = row
    for index, row in first_rows.items():
        if index not in contradicted:
            entries[index].label, entries[index].details = _meaning(row, labels[row.label])
    return set(first_rows)


def span_clips(
    store: Store, files: Inventory, table: Table, mapping: Mapping[str, int], report: Report
) -> list[ClipEntry]:
    pairs = _matched(table, Matcher(files.names, files.paths), files.paths, report)
    labels, clips = _labels(table, mapping, report), store.clips
    starts_s = _sequence_starts(store, files, table, pairs)
    present = defaultdict(list)
    for at in np.flatnonzero(clips.whole_file == 0)[::-1].tolist():
        span_s = round(clips.start[at], 3), round(clips.end[at], 3)
        present[clips.path[at], clips.channel[at], *span_s].append(at)
    entries = []
    for row, index in pairs:
        start_s, end_s = (row.start_s or 0.0) - starts_s[index], row.end_s - starts_s[index]
        name = span_name(files.names[index], start_s, row.channel)
        entry = ClipEntry(name, files.paths[index], row.channel, (start_s, end_s))
        entry.label, entry.details = _meaning(row, labels[row.label])
        same = present[entry.path, row.channel, np.round(start_s, 3), np.round(end_s, 3)]
        entry.row = same.pop() if same else None
        entries.append(entry)
    return entries


def _sequence_starts(
    store: Store, files: Inventory, table: Table, pairs: Sequence[tuple[Row, int]]
) -> Mapping[int, float]:
    """Where each file begins, if the table's times count through a sequence of files."""
    unsure = [(row.start_s or 0.0, index) for row, index in pairs if math.isnan(row.file_start_s)]
    if not unsure:
        return defaultdict(float)
    lengths_s = list(recording_lengths(store, files.paths, Report(), long_only=False).values())
    for starts_s in (np.zeros(len(lengths_s)), np.cumsum([0, *lengths_s])):
        if all(0 <= time_s - starts_s[index] <= lengths_s[index] for time_s, index in unsure):
            return dict(enumerate(starts_s.tolist()))
    raise WhaleviewError(
        f"{table.path} counts time through several files, and not all of them were given. "
        "Give them all, or add Raven's File Offset (s) column."
    )


def _matched(
    table: Table, matcher: Matcher, paths: Sequence[str], report: Report
) -> list[tuple[Row, int]]:
    found: dict[str, list[int]] = {}
    for name in dict.fromkeys(row.file for row in table.rows):
        by_table = table.has_spans and not name
        found[name] = matcher.find_for_table(table.path.name) if by_table else matcher.find(name)
        if len(found[name]) > 1:
            rivals = some_of([paths[index] for index in found[name]])
            report.skipped.append(
                f"{table.path}: '{name or table.path.name}' could be any of {rivals}"
            )
    lost = [row.file or f"line {row.line}" for row in table.rows if not found[row.file]]
    if lost:
        hint = " Name the table after its recording." if table.has_spans and "" in found else ""
        message = (
            f"{counted(len(lost), 'row')} of {table.path} had no audio: {some_of(lost)}.{hint}"
        )
        (report.skipped if len(lost) == len(table.rows) else report.notes).append(message)
    return [(row, found[row.file][0]) for row in table.rows if len(found[row.file]) == 1]


def _labels(table: Table, mapping: Mapping[str, int], report: Report) -> dict[str, int | None]:
    counts = Counter(row.label for row in table.rows)
    labels = meanings(counts, mapping)
    for text, count in counts.items():
        if labels[text] is None:
            report.unknown_labels[text] = report.unknown_labels.get(text, 0) + count
    return labels


def _meaning(row: Row, label: int | None) -> tuple[int, str]:
    """The label to store, and all else that the row says."""
    details = dict(row.others)
    if label is None:
        details[LABEL_TEXT] = row.label
    for key, hertz in ((LOW_HZ, row.low_hz), (HIGH_HZ, row.high_hz)):
        if math.isfinite(hertz):
            details[key] = repr(hertz)
    packed = json.dumps(details, ensure_ascii=False) if details else ""
    return UNLABELLED if label is None else label, packed
