"""Turn the rows of a table into labels for whole files, or into clips of recordings."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from whaleview.base.errors import WhaleviewError
from whaleview.base.labels import UNLABELLED
from whaleview.base.report import Report, counted, some_of
from whaleview.importing.entries import LABEL_TEXT, ClipEntry, details_text, span_name
from whaleview.importing.name_matching import NameMatcher
from whaleview.importing.table_files import TableFiles
from whaleview.tables.formats import Table
from whaleview.tables.rows import Row
from whaleview.tables.vocabulary import Meaning, Vocabulary


def label_entries(
    entries: Sequence[ClipEntry], table: Table, vocabulary: Vocabulary, report: Report
) -> set[int]:
    """Give entries the labels and details of their rows. Returns the indices that have a row."""
    matcher = NameMatcher([entry.name for entry in entries], [entry.path for entry in entries])
    meanings = _meanings_by_text(table, vocabulary, report)
    # A file can have a row for each class.
    row_of_key: dict[tuple[int, str], Row] = {}
    contradicted = set()
    for row, index in _rows_with_files(table, matcher, report):
        meaning = meanings[row.label]
        key = index, meaning.class_name
        earlier = row_of_key.setdefault(key, row)
        if row is earlier or (meaning.is_known and meaning.label == UNLABELLED):
            continue
        earlier_meaning = meanings[earlier.label]
        if earlier_meaning in (meaning, Meaning(UNLABELLED, meaning.class_name)):
            row_of_key[key] = row
        else:
            contradicted.add(key)
            report.skipped.append(
                f"{table.path}: line {earlier.line} labels {earlier.file} '{earlier.label}', but "
                f"line {row.line} labels {row.file} '{row.label}'. Neither was used"
            )
    for key, row in row_of_key.items():
        if key not in contradicted:
            _set_label_and_details(entries[key[0]], row, meanings[row.label])
    return {index for index, _ in row_of_key}


def span_entries(
    files: TableFiles, table: Table, vocabulary: Vocabulary, channel: int | None, report: Report
) -> list[ClipEntry]:
    """Return an entry for each row that has a recording. `channel` is for rows that state none."""
    rows_with_files = _rows_with_files(table, files.matcher, report)
    meanings = _meanings_by_text(table, vocabulary, report)
    file_starts_s = _file_starts_s(files, table, rows_with_files)
    entries = []
    for row, file in rows_with_files:
        start_s = (row.start_s or 0.0) - file_starts_s[file]
        end_s = row.end_s - file_starts_s[file]
        row_channel = channel if row.channel is None else row.channel
        entry = ClipEntry(
            name=span_name(files.listed.names[file], start_s, row_channel),
            path=files.paths[file],
            channel=row_channel,
            span_s=(start_s, end_s),
            recording=files.recordings[file],
        )
        _set_label_and_details(entry, row, meanings[row.label])
        entries.append(entry)
    return entries


def _file_starts_s(
    files: TableFiles, table: Table, rows_with_files: Sequence[tuple[Row, int]]
) -> Mapping[int, float]:
    """Return the time in the table at which each file begins.

    That is 0, unless the table counts time through a sequence of files, as Raven's can.
    """
    from_zero: defaultdict[int, float] = defaultdict(float)
    uncertain = [
        (row.start_s or 0.0, file) for row, file in rows_with_files if math.isnan(row.file_start_s)
    ]
    if not uncertain:
        return from_zero
    lengths_s = files.durations_s
    for starts_s in (from_zero, *files.starts_in_sequences_s):
        if all(0 <= time_s - starts_s[file] <= lengths_s[file] for time_s, file in uncertain):
            return starts_s
    raise WhaleviewError(
        f"{table.path} counts time through several files, and not all of them were given. "
        "Give them all, or add Raven's File Offset (s) column."
    )


def _rows_with_files(table: Table, matcher: NameMatcher, report: Report) -> list[tuple[Row, int]]:
    """Pair each row with the index of its file. Rows that match none or several are reported."""
    matches: dict[str, list[int]] = {}
    for name in dict.fromkeys(row.file for row in table.rows):
        if table.has_spans and not name:
            matches[name] = matcher.find_for_table(table.path.name)
        else:
            matches[name] = matcher.find(name)
        if len(matches[name]) > 1:
            candidates = some_of([matcher.paths[index] for index in matches[name]])
            report.skipped.append(
                f"{table.path}: '{name or table.path.name}' could be any of {candidates}"
            )

    unmatched = [row.file or f"line {row.line}" for row in table.rows if not matches[row.file]]
    if unmatched:
        rows = counted(len(unmatched), "row")
        message = f"{rows} of {table.path} had no audio: {some_of(unmatched)}."
        if table.has_spans and "" in matches:
            message += " Name the table after its recording."
        # A table often covers more audio than was given, but one that matches none was not used.
        if len(unmatched) == len(table.rows):
            report.skipped.append(message)
        else:
            report.notes.append(message)
    return [(row, matches[row.file][0]) for row in table.rows if len(matches[row.file]) == 1]


def _meanings_by_text(table: Table, vocabulary: Vocabulary, report: Report) -> dict[str, Meaning]:
    """Return the meaning of each text in the table, and report those that are unknown."""
    counts = Counter(row.label for row in table.rows)
    meanings = vocabulary.meanings(counts)
    for text, count in counts.items():
        if not meanings[text].is_known:
            report.unknown_labels[text] = report.unknown_labels.get(text, 0) + count
    return meanings


def _set_label_and_details(entry: ClipEntry, row: Row, meaning: Meaning) -> None:
    """The details keep all else that the row says, including a label that is unknown."""
    details = dict(row.others)
    if not meaning.is_known:
        details[LABEL_TEXT] = row.label
    entry.band_hz = (row.low_hz, row.high_hz)
    if entry.label != UNLABELLED:
        entry.other_labels += (Meaning(entry.label, entry.class_name),)
    if entry.other_labels:
        others = entry.other_labels
        entry.other_labels = tuple(one for one in others if one.class_name != meaning.class_name)
    entry.label = meaning.label
    entry.class_name = meaning.class_name
    entry.details = details_text(details)
