"""Take an import's tables from their files to labels, boxes and detectors' runs in a store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.labels import UNLABELLED
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted, some_of
from whaleview.importing.entries import Entries
from whaleview.importing.file_rows import drop_repeats, files_of_rows
from whaleview.importing.name_matching import NameMatcher
from whaleview.importing.row_accounts import RowCounts, RowFilter
from whaleview.importing.table_boxes import boxes_of
from whaleview.importing.table_files import TableFiles
from whaleview.store.schema import Clips
from whaleview.tables.layout import UnusedColumn
from whaleview.tables.reading import read_tables
from whaleview.tables.roles import ColumnMapping, Role, Unit, column_roles
from whaleview.tables.row_labels import RowLabels, read_labels
from whaleview.tables.table import Table
from whaleview.tables.vocabulary import Vocabulary

LIKE_ROLE = {Role.FILE: "a file", Role.LABEL: "a label"}


@dataclass(frozen=True, eq=False)
class GivenTable:
    """A table, and the detector whose run it is, if any."""

    table: Table
    detector: str
    is_guessed: bool  # its classes are the detector's guesses, and every row is a detection


def read_given_tables(
    paths: Sequence[Path],
    columns: ColumnMapping,
    detector: str,
    report: Report,
    progress: Progress,
    max_rows: int | None = None,
) -> list[GivenTable]:
    """Read every table in these files, and say what was passed over in them."""
    given: list[GivenTable] = []
    # Tables with one header share a name for their detector, and a note on their columns.
    first_with_header: dict[tuple[str, ...], Table] = {}
    for index, path in enumerate(paths):
        progress("Reading the tables", index / len(paths))
        read = read_tables(path, columns, max_rows)
        if read.passed_over:
            report.notes.append(
                f"These parts of {path} hold no sounds, and were passed over:"
                f" {some_of(read.passed_over)}."
            )
        for table in read.tables:
            first = first_with_header.setdefault(tuple(table.sheet.header), table)
            if not len(table):
                report.notes.append(f"{table.title} has no rows.")
            elif first is table and table.layout.unused:
                report.notes.append(_unused_note(table))
            given.append(as_given(table, read.tables, first, detector))
    _require_stated_columns(columns, [one.table for one in given])
    return given


def as_given(table: Table, in_file: Sequence[Table], first: Table, detector: str) -> GivenTable:
    """Decide whose run a table is. `first` is the import's first table with the same header."""
    of_detectors = [one for one in in_file if one.layout.program.is_detector]
    # A database can hold an analyst's annotations beside several detectors' tables.
    is_guessed = table in of_detectors or bool(detector and not of_detectors)
    name = ""
    if is_guessed and detector:
        name = f"{detector} {table.part_name}" if len(of_detectors) > 1 else detector
    elif is_guessed:
        name = table.part_name if len(in_file) > 1 else table.layout.program.name
    elif Role.SCORE in table.layout.roles:
        name = first.path.name.partition(".")[0] or first.path.name
    return GivenTable(table, name, is_guessed)


@dataclass(eq=False)
class TableImport:
    """Makes entries of tables' rows, and accounts for every row."""

    vocabulary: Vocabulary
    report: Report
    counts: RowCounts = field(default_factory=RowCounts)
    has_unused_table: bool = False  # some file is blank, or none of a table's rows found audio
    _cells: set[str] = field(default_factory=set)
    _is_zero_unclear: bool = False
    # By workbook, file and class: the first label that a sheet gave, and that sheet.
    _sheet_labels: dict[tuple[Path, int, str], tuple[int, str]] = field(default_factory=dict)

    def for_whole_files(self, given: GivenTable, matcher: NameMatcher) -> tuple[Ints, Entries]:
        """Return the file of each row that has one, and those rows' entries."""
        rows = self._filter(given.table)
        for bad in given.table.bad_rows(None):
            rows.skip(bad)
        files = files_of_rows(rows, matcher, *given.table.files)
        labels = self._labels(given, rows)
        drop_repeats(rows, files, labels)
        entries = self._entries(given, rows, labels)
        entries = entries.with_columns(channel=given.table.channels[rows.rows])
        if given.table.part_name:
            self._require_sheets_agree(given.table, files[rows.is_kept], entries, matcher)
        return files[rows.is_kept], entries

    def for_spans(
        self, given: GivenTable, files: TableFiles, zone: str, channel: int | None
    ) -> tuple[Clips, Entries]:
        """Return the box of each row that has audio, and those rows' entries."""
        rows = self._filter(given.table)
        boxes = boxes_of(rows, files, zone, channel)
        return boxes, self._entries(given, rows, self._labels(given, rows))

    def closing_notes(self) -> Iterator[str]:
        unknown = self.report.unknown_labels
        if unknown:
            yield (
                f"{counted(sum(unknown.values()), 'row')} stayed unlabelled, as the meaning of"
                f" their labels is unknown: {some_of([repr(text) for text in unknown])}. Say what"
                " they mean with --map TEXT=1 (call), TEXT=0 (not a call), TEXT=2 (possible) or"
                " TEXT=CLASS."
            )
        if self._is_zero_unclear:
            yield (
                "Here 0 may be a class, as ketos counts them from 0, and need not mean no. Give"
                f" --map 0={self.vocabulary.class_name} if it is the call, or else --map 0=0."
            )
        if unmatched := self.vocabulary.unmatched(self._cells):
            yield (
                f"--map matched no row for {some_of([repr(text) for text in unmatched])}. If"
                " another column holds these, give --column label=HEADER."
            )
        yield self.counts.sentence()

    def _require_sheets_agree(
        self, table: Table, files: Ints, entries: Entries, matcher: NameMatcher
    ) -> None:
        """A later table corrects an earlier one, but nothing says which sheet is the later."""
        keys = zip(files.tolist(), entries.class_name.tolist(), strict=True)
        for (file, class_name), label in zip(keys, entries.label.tolist(), strict=True):
            if label == UNLABELLED:
                continue
            said = (label, table.part_name)
            first = self._sheet_labels.setdefault((table.path, file, class_name), said)
            require(
                first[0] == label,
                f"{table.path}: its sheets '{first[1]}' and '{table.part_name}' give"
                f" {matcher.paths[file]} different labels. Save the right one by itself.",
            )

    def _filter(self, table: Table) -> RowFilter:
        require(not table.problem, f"{table.title}: {table.problem}.")
        return RowFilter(table, self.report)

    def _labels(self, given: GivenTable, rows: RowFilter) -> RowLabels:
        labels = read_labels(given.table, self.vocabulary, given.is_guessed, rows.is_data)
        self._cells |= labels.cells
        self._is_zero_unclear |= labels.is_zero_unclear
        return labels

    def _entries(self, given: GivenTable, rows: RowFilter, labels: RowLabels) -> Entries:
        table = given.table
        self.counts.add_table(rows)
        self.has_unused_table |= table.is_blank or (rows.no_audio_count > 0 and not len(rows.rows))
        unknown = self.report.unknown_labels
        row_counts = np.bincount(labels.of_row[rows.is_data], minlength=len(labels.texts))
        for text, meaning, count in zip(labels.texts, labels.meanings, row_counts, strict=True):
            if count and not meaning.is_known:
                unknown[text] = unknown.get(text, 0) + int(count)
        entries = Entries.of(table, rows.rows, labels)
        if given.detector:
            is_detection = given.is_guessed | np.isfinite(entries.score)
            entries.put("detector", is_detection, given.detector)
            entries.put("lower_is_better", slice(None), table.layout.unit(Role.SCORE) is Unit.LOWER)
        return entries


def without_times(given: GivenTable) -> GivenTable:
    """Return a table as labels of whole files, with its times as ordinary columns."""
    table = given.table
    kept = (Role.FILE, Role.CHANNEL, Role.LABEL, Role.CLASS, Role.SCORE)
    roles = {role: column for role, column in table.layout.roles.items() if role in kept}
    return replace(given, table=replace(table, layout=replace(table.layout, roles=roles)))


def _unused_note(table: Table) -> str:
    def described(unused: UnusedColumn) -> str:
        column = unused.likely
        like = LIKE_ROLE.get(column.role, "a time")
        option = f" ({column.option()} would use it)" if unused.is_usable else ""
        return f"'{column.headers[0]}' looks like {like}{option}"

    unused = sorted(table.layout.unused, key=lambda one: not one.matters)
    return (
        f"{table.title} has columns that were only kept: {some_of(list(map(described, unused)))}."
    )


def _require_stated_columns(columns: ColumnMapping, tables: Sequence[Table]) -> None:
    for stated in column_roles(columns).values():
        require(tables, f"{stated.option()} needs a table, from --labels.")
        for header in stated.headers:
            require(
                any(table.sheet.position(header) is not None for table in tables),
                f"No table has a column '{header}'. {tables[0].title} has:"
                f" {', '.join(tables[0].sheet.header[:30])}.",
            )
