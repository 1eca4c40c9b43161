"""Find where the first rows of tables would go, without changing any store."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from whaleview.audio.spans import Span
from whaleview.base.errors import WhaleviewError
from whaleview.base.labels import CALL, label_name
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.importing.audio_and_tables import for_short_clips, has_boxes
from whaleview.importing.entries import Entries
from whaleview.importing.inventory import Inventory
from whaleview.importing.name_matching import NameMatcher
from whaleview.importing.recording_files import full_path
from whaleview.importing.recordings import register_recordings
from whaleview.importing.table_files import TableFiles, file_name
from whaleview.importing.table_import import GivenTable, TableImport
from whaleview.importing.table_runs import searched_recordings
from whaleview.importing.timed_rows import column_of_names
from whaleview.importing.whole_files import WholeFiles
from whaleview.store.deployment_editing import set_zone_where_lacking
from whaleview.store.schema import Clips
from whaleview.store.store import Store
from whaleview.store.view import StoreView
from whaleview.tables.roles import Unit
from whaleview.tables.table import BAND, Table
from whaleview.tables.vocabulary import Vocabulary

EXAMPLE_COUNT = 4
# Even a blue whale's call is above this.
LOWEST_CALL_HZ = 5.0


@dataclass(frozen=True)
class ExampleRow:
    """Where one row would go. The span of a whole file has no end."""

    span: Span
    low_hz: float  # this and the next are NaN if the table has none
    high_hz: float
    meaning: str


@dataclass
class Trial:
    """What would come of importing some rows."""

    placed_count: int = 0
    no_audio_count: int = 0
    skipped_count: int = 0
    files: list[str] = field(default_factory=list)  # the names of those that have rows
    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # that the user has to see first
    refusal: str = ""  # why the import would fail
    needs_names_zone: bool = False  # to place date-times, as the files' names give none
    # By table, a column with no role that the audio's names show to hold the files.
    file_headers: dict[Table, str] = field(default_factory=dict)
    recordings: set[int] = field(default_factory=set)  # those that have rows
    has_unused_table: bool = False
    examples: list[list[ExampleRow]] = field(default_factory=list)  # for each table

    @property
    def is_good(self) -> bool:
        return self.placed_count > 0 and not (self.skipped_count or self.refusal or self.warnings)


class TrialAudio:
    """A store's audio, or the audio that comes with the tables. It is for one thread at a time.

    What is slow to find out is kept, so that trying other roles or units is quick.
    """

    def __init__(self, store: StoreView, paths: Sequence[Path], channel: int | None) -> None:
        self.store = store
        self._paths = paths
        self._channel = channel
        self._registered: StoreView | None = None
        self._files: dict[tuple[bool, str], TableFiles] = {}

    def try_tables(
        self,
        tables: Sequence[GivenTable],
        vocabulary: Vocabulary,
        zone: str,
        searched: bool,
        progress: Progress,
    ) -> Trial:
        """`zone` and `searched` are as for `import_files`."""
        if searched:  # so that each row finds its site
            self._with_recordings(progress)
        report = Report()
        table_import = TableImport(vocabulary, report)
        trial = Trial()
        for given in tables:
            trial.examples.append([])
            try:
                boxes, entries = self._place(given, table_import, zone, trial, progress)
            except WhaleviewError as error:
                trial.refusal = trial.refusal or str(error)
                continue
            trial.placed_count += len(boxes)
            trial.recordings.update(boxes.recording.tolist())
            trial.files += [file_name(path) for path in boxes.path.tolist()]
            trial.examples[-1] = self._examples(boxes, entries)
        trial.files = list(dict.fromkeys(trial.files))
        trial.warnings = list(dict.fromkeys(trial.warnings))
        trial.no_audio_count = table_import.counts.no_audio_count
        trial.skipped_count = table_import.counts.skipped_count
        trial.has_unused_table = table_import.has_unused_table
        trial.remarks = [*report.skipped, *report.notes]
        return trial

    def searched_by_site(
        self, trial: Trial, table_names: Sequence[Sequence[str]], progress: Progress
    ) -> Counter[str]:
        """Count the recordings that the rows tried would show to have been searched."""
        files = self._table_files(True, "", progress)
        with_rows = np.array(list(trial.recordings), int)
        rows = searched_recordings(files, self._given is not None, table_names, with_rows)
        return Counter(files.store.recordings.deployment.tolist(rows))

    def _place(
        self,
        given: GivenTable,
        table_import: TableImport,
        zone: str,
        trial: Trial,
        progress: Progress,
    ) -> tuple[Clips, Entries]:
        if not has_boxes(given):
            given = for_short_clips(given, self._matcher, self.store.folder, table_import.report)
        table = given.table
        if not table.layout.has_times:
            files, entries = table_import.for_whole_files(given, self._matcher)
            if self._given is None:
                return self.store.clips.take(self._whole_files.rows[files]), entries
            paths = [self._given.paths[file] for file in files.tolist()]
            return Clips(len(paths), path=paths), entries
        is_dated = any(times.is_dated for times in table.readings)
        # Rows that name their files need only those files to be opened.
        needs_recordings = is_dated or not any(table.files[0]) or self._registered is not None
        if is_dated:
            facts = self._table_files(True, "", progress).facts
            trial.needs_names_zone |= bool(
                np.any(np.isfinite(facts.name_time) & np.isnan(facts.start))
            )
        listed = self._table_files(needs_recordings, zone, progress)
        if not is_dated and (header := column_of_names(table, listed)):
            trial.file_headers[table] = header
        boxes, entries = table_import.for_spans(given, listed, zone, self._channel)
        if warning := _band_warning(table, boxes, listed):
            trial.warnings.append(warning)
        return boxes, entries

    def _examples(self, boxes: Clips, entries: Entries) -> list[ExampleRow]:
        """Take calls if there are any, as only a call shows that its box is in the right place."""
        calls = np.flatnonzero(entries.label == CALL)
        rows = (
            calls if len(calls) >= EXAMPLE_COUNT else np.argsort(entries.label != CALL, stable=True)
        )
        if len(calls) in (0, len(rows)):
            rows = rows[:: max(1, len(rows) // EXAMPLE_COUNT)]
        examples = []
        for row in rows[:EXAMPLE_COUNT].tolist():
            path = full_path(self.store.folder, boxes.path[row])
            end_s = np.nan if boxes.whole_file[row] else float(boxes.end[row])
            examples.append(
                ExampleRow(
                    Span(path, int(boxes.channel[row]), float(boxes.start[row]), end_s),
                    float(boxes.low_hz[row]),
                    float(boxes.high_hz[row]),
                    label_name(int(entries.label[row]), entries.class_name[row]),
                )
            )
        return examples

    @cached_property
    def _given(self) -> Inventory | None:
        return Inventory.of(self._paths, self.store.folder, Report()) if self._paths else None

    @cached_property
    def _whole_files(self) -> WholeFiles:
        if self._given is None:
            return WholeFiles.in_store(self.store.clips)
        return WholeFiles.of(self.store.clips, self._given, self._channel)

    @cached_property
    def _matcher(self) -> NameMatcher:
        return NameMatcher(self._whole_files.names, self._whole_files.paths)

    def _table_files(self, needs_recordings: bool, zone: str, progress: Progress) -> TableFiles:
        key = (needs_recordings, zone)
        if key not in self._files:
            store = self._with_recordings(progress) if needs_recordings else self.store
            if zone:
                store = Store.copy_of(store)
                with store.changing() as contents:
                    set_zone_where_lacking(contents, zone)
            self._files[key] = TableFiles.of(store, store.folder, self._given)
        return self._files[key]

    def _with_recordings(self, progress: Progress) -> StoreView:
        if self._given is not None and self._registered is None:
            draft = Store.copy_of(self.store)
            with draft.changing() as contents:
                register_recordings(contents, draft.folder, self._given.paths, Report(), progress)
            self._registered = draft.snapshot()
        return self.store if self._registered is None else self._registered


def _band_warning(table: Table, boxes: Clips, files: TableFiles) -> str:
    """Say why the frequencies may be in another unit, or return nothing."""
    question = "Is the unit of the frequencies right?"
    lows_hz = np.fmin(boxes.low_hz, boxes.high_hz)
    highs_hz = np.fmax(boxes.low_hz, boxes.high_hz)
    rows = np.flatnonzero(highs_hz > 0)
    if not len(rows):
        return ""
    row = rows[np.argsort(highs_hz[rows])[len(rows) // 2]]
    band = f"A typical band is {lows_hz[row]:,.6g} to {highs_hz[row]:,.6g} Hz"
    if highs_hz[row] < LOWEST_CALL_HZ:
        return f"{band}, which is lower than any call. {question}"
    top_hz = files.rates_hz(np.array([files.paths.index(boxes.path[row])]))[0] / 2
    if 0 < top_hz < lows_hz[row]:
        return f"{band}, but the audio only goes up to {top_hz:,.6g} Hz. {question}"
    for role in BAND:
        for header in table.layout.headers(role):
            if "khz" in header.lower() and table.layout.unit(role) is not Unit.KILOHERTZ:
                return f"'{header}' is being read as Hz. {question}"
    return ""
