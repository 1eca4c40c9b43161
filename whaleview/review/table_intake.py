"""Settling how each table of a request is to be read, before anything is imported.

Tables with the same header are settled together. The user is asked only about those that are not
certain.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from psygnal import Signal

from whaleview.base.errors import WhaleviewError
from whaleview.base.progress import Progress, silent
from whaleview.importing.sources import split_stores
from whaleview.importing.trial_import import ExampleRow, Trial, TrialAudio
from whaleview.review.jobs import JobRunner, JobScope
from whaleview.review.opening import OpenRequest
from whaleview.review.preview_picture import PreviewPicture
from whaleview.review.render import DisplaySettings
from whaleview.review.table_choices import (
    FileHeaders,
    TableChoices,
    remember_choices,
    remembered_choices,
)
from whaleview.review.table_overlap import known_detectors, replacement_warning
from whaleview.review.table_preview import PREVIEW_ROWS, TableGroup, TablePreview, draw_examples
from whaleview.review.table_words import NOT_SEARCHED, describe_searched
from whaleview.store.view import StoreView
from whaleview.tables.reading import read_tables
from whaleview.tables.roles import Role
from whaleview.tables.table import Table

LISTING_JOB = "reading the tables' headers"
TRIAL_JOB = "trying the first rows"
DRAWING_JOB = "drawing the first rows"
# A file whose header is probably known already is read this far.
FEW_ROWS = 20
FILES_PER_UPDATE = 100


@dataclass(frozen=True, eq=False)
class _ListedFile:
    path: Path
    headers: FileHeaders
    tables: Sequence[Table]  # only for the first with these headers and any rows


class TableIntake:
    """It ends by passing on the request with every table's choices, or by being cancelled."""

    changed = Signal()
    question_found = Signal()  # the user has to see the preview
    ended = Signal()

    def __init__(
        self,
        request: OpenRequest,
        read_store: Callable[[], StoreView],
        display: DisplaySettings,
        runner: JobRunner,
        on_settled: Callable[[OpenRequest], object],
        on_error: Callable[[Exception], object],
        later_texts: Mapping[Path, Mapping[str, int]] | None = None,
    ) -> None:
        """A worker calls `read_store`. `later_texts` are those that an import did not know."""
        self.display = display
        self.preview: TablePreview | None = None
        self.trial: Trial | None = None  # None while it is being worked out
        self.pictures: Sequence[tuple[ExampleRow, PreviewPicture | None]] = ()
        self.part = 0  # which of the file's tables is shown
        self.is_asking = False  # about this preview, which will then not be passed over
        self._request = request
        self._read_store = read_store
        self._jobs = JobScope(runner)
        self._on_settled = on_settled
        self._on_error = on_error
        self._later_texts = later_texts or {}
        self._audio: TrialAudio | None = None
        self._groups: dict[FileHeaders, TableGroup] = {}
        self._answers: dict[TableGroup, TableChoices | None] = {}  # None leaves a group out
        self._to_remember: dict[FileHeaders, TableChoices | None] = {}
        self._recalled: list[TableGroup] = []
        self._listed_count = 0
        self._has_ended = False

    @property
    def must_ask(self) -> bool:
        return self._request.wants_preview

    @property
    def can_skip(self) -> bool:
        """Whether there is anything else to import, if these tables are left out."""
        group_size = len(self.preview.group.paths) if self.preview else self._listed_count
        return self.comes_with_audio or self._listed_count > group_size

    @property
    def comes_with_audio(self) -> bool:
        return bool(self._request.paths)

    @property
    def is_listing(self) -> bool:
        return self._listed_count < len(self._request.tables)

    @property
    def may_replace_scores(self) -> bool:
        """Whether the store has the preview's detector already."""
        audio, preview = self._audio, self.preview
        return bool(audio and preview and known_detectors(audio.store, preview))

    def start(self) -> None:
        self._jobs.stream(
            LISTING_JOB,
            self._list,
            self._add_files,
            lambda: self.cancel() if self.is_listing else None,
            title="Reading the tables",
            on_error=self._fail,
        )

    def settle_now(self) -> OpenRequest | None:
        """Return the request with its choices if every table is certain. This waits for that."""
        for audio, files in self._list(silent):
            self._take_in(audio, files)
            while group := self._next_group():
                preview, is_certain = self._first_preview(group)
                if is_certain and self._awaits_listing(preview):
                    break
                if not (is_certain and _try(audio, self._request, preview, silent).is_good):
                    return None
                self._answers[group] = preview.choices
        return self._settled_request()

    def choose(self, choices: TableChoices) -> None:
        if self.preview and choices != self.preview.choices:
            self.is_asking = True
            self._show(replace(self.preview, choices=choices))

    def show_part(self, part: int) -> None:
        self.is_asking = True
        self.part = part
        self._draw()
        self.changed.emit()

    def accept(self) -> None:
        """Use the preview's choices for its tables, and remember them for others like them."""
        preview = self.preview
        if preview is None or preview.problem:
            return
        unexplained = (*preview.choices.unexplained, *preview.unknown_texts)
        choices = replace(preview.choices, unexplained=tuple(dict.fromkeys(unexplained)))
        says_anything = choices.columns or choices.mapping or choices.detector or preview.questions
        self._to_remember[preview.group.headers] = choices if says_anything else None
        self._recalled = [group for group in self._recalled if group is not preview.group]
        self._answer(preview.group, choices)

    def skip(self) -> None:
        if self.preview:
            self._answer(self.preview.group, None)

    def cancel(self) -> None:
        if not self._has_ended:
            self._has_ended = True
            self._jobs.close()
            self.ended.emit()

    def _list(self, progress: Progress) -> Iterator[tuple[TrialAudio, list[_ListedFile]]]:
        request = self._request
        audio = self._audio or TrialAudio(
            self._read_store(), split_stores(request.paths)[1], request.channel
        )
        files: list[_ListedFile] = []
        with_rows: set[FileHeaders] = set()
        for index, path in enumerate(request.tables):
            progress("Reading the tables", index / len(request.tables))
            tables = read_tables(path, request.columns, FEW_ROWS if index else PREVIEW_ROWS).tables
            headers = tuple(tuple(table.sheet.header) for table in tables)
            is_first = headers not in with_rows and any(map(len, tables))
            if is_first:
                with_rows.add(headers)
                tables = (
                    read_tables(path, request.columns, PREVIEW_ROWS).tables if index else tables
                )
            files.append(_ListedFile(path, headers, tables if is_first else ()))
            if is_first or len(files) == FILES_PER_UPDATE:
                yield audio, files
                files = []
        yield audio, files

    def _take_in(self, audio: TrialAudio, files: Sequence[_ListedFile]) -> None:
        self._audio = audio
        for file in files:
            group = self._groups.setdefault(file.headers, TableGroup(file.headers))
            group.paths.append(file.path)
            group.tables = group.tables or file.tables
        self._listed_count += len(files)

    def _add_files(self, update: tuple[TrialAudio, list[_ListedFile]]) -> None:
        self._take_in(*update)
        if self.preview and not (self.trial or self._jobs.is_running(TRIAL_JOB)):
            self._start_trial(self.preview)
        self._go_on()

    def _next_group(self) -> TableGroup | None:
        waiting = (one for one in self._groups.values() if one.tables and one not in self._answers)
        return next(waiting, None)

    def _go_on(self) -> None:
        group = None if self.preview else self._next_group()
        if group:
            try:
                preview, is_certain = self._first_preview(group)
            except WhaleviewError as error:  # as for a class with a name that none can have
                self._fail(error)
                return
            self.is_asking = not is_certain
            self._show(preview)
            if self.is_asking:
                self.question_found.emit()
        elif self.preview or self.is_listing:
            self.changed.emit()
        else:
            for headers, choices in self._to_remember.items():
                remember_choices(headers, choices)
            self.cancel()
            self._on_settled(self._settled_request())

    def _first_preview(self, group: TableGroup) -> tuple[TablePreview, bool]:
        """Return a group's preview, and whether all is certain but for finding its audio."""
        assert self._audio
        store = self._audio.store
        request = self._request
        path = group.tables[0].path
        later_texts = self._later_texts.get(path, {})
        own = request.choices_for(path).limited_to(group.tables)
        own = replace(own, class_name=own.class_name or store.class_name)
        preview = TablePreview.of(group, own, store, later_texts)
        is_stated = path in request.choices or own.columns or own.mapping or own.detector
        recalled = None if is_stated else remembered_choices(group.headers)
        if recalled is None:
            return preview, not (self.must_ask or preview.problem or preview.questions)
        class_name = preview.choices.class_name
        choices = replace(recalled, class_name=class_name, names_zone=own.names_zone)
        preview = replace(preview, choices=choices)
        self._recalled.append(group)
        has_yes_or_no = any(isinstance(target, int) for target in recalled.mapping.values())
        is_doubtful = (
            preview.problem
            or not set(preview.unknown_texts) <= set(recalled.unexplained)
            # A text that was a yes for one class need not be one for another.
            or (has_yes_or_no and recalled.class_name != class_name)
            # Tables with no header have only the number of their columns in common.
            or any(len(one.sheet.unnamed) == len(one.sheet.header) for one in group.tables)
        )
        return preview, not (self.must_ask or is_doubtful)

    def _show(self, preview: TablePreview) -> None:
        self.preview = preview
        self.trial = None
        self._jobs.drop(DRAWING_JOB)
        # A trial that is running may be listing a large folder, which the next one needs too.
        if not self._jobs.is_running(TRIAL_JOB):
            self._start_trial(preview)
        self.changed.emit()

    def _awaits_listing(self, preview: TablePreview) -> bool:
        """A file that is still to be listed may be the one that replaces a detector's scores."""
        assert self._audio
        return self.is_listing and bool(known_detectors(self._audio.store, preview))

    def _start_trial(self, preview: TablePreview) -> None:
        assert self._audio
        if self._awaits_listing(preview):
            return
        self._jobs.start(
            TRIAL_JOB,
            partial(_try, self._audio, self._request, preview),
            partial(self._finish_trial, preview),
            title="Looking for the table's audio",
            on_error=self._fail,
            on_cancel=self.cancel,
        )

    def _finish_trial(self, preview: TablePreview, trial: Trial) -> None:
        if preview is not self.preview:
            if self.preview:
                self._start_trial(self.preview)
            return
        was_asking = self.is_asking
        if trial.is_good and not was_asking:
            self._answer(preview.group, preview.choices)
            return
        self.is_asking = True
        if trial.file_headers:  # so that its menu shows how the column is read
            table, header = next(iter(trial.file_headers.items()))
            self.choose(preview.choices.with_role(table, header, Role.FILE, None))
        if self.preview is preview:
            self.trial = trial
            self._draw()
            self.changed.emit()
        if not was_asking:
            self.question_found.emit()

    def _draw(self) -> None:
        def show(pictures: Sequence[tuple[ExampleRow, PreviewPicture | None]]) -> None:
            self.pictures = pictures
            self.changed.emit()

        if self.trial:
            examples = self.trial.examples[self.part] if self.trial.examples else []
            self._jobs.start(DRAWING_JOB, partial(draw_examples, examples, self.display), show)

    def _answer(self, group: TableGroup, choices: TableChoices | None) -> None:
        self._answers[group] = choices
        self._jobs.drop(DRAWING_JOB)
        self.preview = None
        self.trial = None
        self.pictures = ()
        self.part = 0
        self._go_on()

    def _settled_request(self) -> OpenRequest:
        request = replace(self._request, is_settled=True, wants_preview=False)
        answered = {group: one for group, one in self._answers.items() if one is not None}
        if len(answered) == len(self._answers) and not (self._to_remember or self._recalled):
            return request
        if not answered:
            return replace(request, tables=[], mapping={}, columns={}, detector="", searched=False)
        choices = {path: one for group, one in answered.items() for path in group.paths}
        # Tables with no rows are not asked about. A blank one may be why no absence can be shown.
        empty = [path for one in self._groups.values() if not one.tables for path in one.paths]
        choices |= dict.fromkeys(empty, max(answered.values(), key=lambda one: one.searched))
        return replace(
            request,
            tables=[path for path in request.tables if path in choices],
            choices=choices,
            recalled=[path for one in self._recalled if one in answered for path in one.paths],
        )

    def _fail(self, error: Exception) -> None:
        self.cancel()
        self._on_error(error)


def _try(
    audio: TrialAudio, request: OpenRequest, preview: TablePreview, progress: Progress
) -> Trial:
    if preview.problem:
        return Trial(refusal=preview.problem)
    choices = preview.choices
    trial = audio.try_tables(
        preview.given, preview.vocabulary, choices.names_zone, choices.searched, progress
    )
    if choices.searched and (trial.skipped_count or trial.has_unused_table):
        trial.warnings.append(NOT_SEARCHED)
    elif choices.searched and not trial.refusal:
        parts = [one.table.part_name for one in preview.given]
        names = [(part, path.stem) for path in preview.group.paths for part in parts]
        counts = audio.searched_by_site(trial, names, progress)
        trial.remarks.insert(0, describe_searched(counts, preview.has_every_row))
    if warning := replacement_warning(audio.store, request, preview, progress):
        trial.warnings.insert(0, warning)
    return trial
