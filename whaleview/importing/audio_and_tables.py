"""Import audio and tables into a store. Importing the same files again changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whaleview.audio.clock import Clock
from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import require
from whaleview.base.files import StrPaths, as_paths
from whaleview.base.labels import LabelMapping
from whaleview.base.offered_classes import with_offered
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted, some_of
from whaleview.base.warning import reporting_to
from whaleview.importing.audio_checks import check_audio
from whaleview.importing.channel_choice import with_chosen_channels
from whaleview.importing.entries import Entries, update_clips
from whaleview.importing.inventory import Inventory
from whaleview.importing.letter_case import adopt_spellings
from whaleview.importing.name_matching import NameMatcher
from whaleview.importing.recording_choice import SHORTEST_DUTY_CYCLE_S, choose_recordings
from whaleview.importing.recording_files import full_path, known_paths, look_at
from whaleview.importing.recordings import register_recordings
from whaleview.importing.span_matching import attach_spans
from whaleview.importing.table_files import TableFiles, file_name
from whaleview.importing.table_import import (
    GivenTable,
    TableImport,
    read_given_tables,
    without_times,
)
from whaleview.importing.table_runs import (
    add_table_coverage,
    add_table_runs,
    detector_notes,
    searched_recordings,
)
from whaleview.importing.whole_files import NO_CLIP, WholeFiles
from whaleview.store.clip_times import loose_clips
from whaleview.store.contents import Contents
from whaleview.store.deployment_editing import set_time_pattern, set_zone_where_lacking
from whaleview.store.runs import replaced_score_count
from whaleview.store.schema import Clips
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store
from whaleview.store.view import require_store
from whaleview.tables.layout import ENDS, STARTS
from whaleview.tables.roles import ColumnMapping
from whaleview.tables.table import NO_CHANNEL
from whaleview.tables.vocabulary import Vocabulary

# More boxes than this are read when they are first scored or shown, and not by the import.
MAX_BOXES_TO_READ = 20_000


@dataclass(frozen=True)
class _ImportOptions:
    """The arguments of `import_files` that its steps share."""

    channel: int | None
    zone: str
    read_audio: bool
    progress: Progress


def import_files(
    store: Store,
    paths: StrPaths,
    tables: StrPaths = (),
    mapping: LabelMapping | None = None,
    channel: int | None = None,
    read_audio: bool = True,
    progress: Progress | None = None,
    report: Report | None = None,
    zone: str = "",
    time_pattern: str = "",
    class_name: str | None = None,
    columns: ColumnMapping | None = None,
    detector: str = "",
    searched: bool = False,
) -> Report:
    """Add audio files to a store, with the labels or annotations that tables give them.

    A file of over two minutes, or one of a duty cycle, becomes a recording and any other a clip,
    unless a table says otherwise. A moved or copied recording adds nothing, and a table's row for
    a sound that the store has attaches to that clip. A table never overrides a verdict.

    Parameters
    ----------
    store : Store
        The store to extend.
    paths : path or list of paths
        Audio files, and folders to search at any depth. With an empty list, the tables are
        matched against the audio that the store already has.
    tables : path or list of paths, optional
        Tables of labels, boxes or detections: text, Excel workbooks or PAMGuard's databases.
    mapping : dict, optional
        What each of the tables' own labels means: 1 call, 0 not a call, 2 possible, or the name of
        a class for which it is a yes.
    channel : int, optional
        The channel to use where no table states one, counted from 0. By default each model takes
        the channel that it scores highest.
    read_audio : bool, default True
        Whether to read every clip now. If not, unreadable clips are found only later.
    progress : callable, optional
        Called with the stage and the fraction that is done.
    report : Report, optional
        Collects what was skipped. Without one, skipped inputs give a warning.
    zone : str, optional
        The time zone of files' names and tables' date-times that give none, such as "UTC-5".
    time_pattern : str, optional
        Where the time is in names that no known recorder gives, as for `Clock`.
    class_name : str, optional
        The class that the tables' yes, no and possible are about, which is added if it is new. By
        default it is the store's selected class. A word that names a class is about that class.
    columns : dict, optional
        The header of the column that has each role, as in ``{"start": "onset"}``, where that cannot
        be told from the table. A role may have a unit, as in ``"low_hz:khz"``.
    detector : str, optional
        The name of the detector whose run the tables are.
    searched : bool, default False
        Whether that detector searched all these recordings, so that it can show an absence. With
        no `paths`, or a table named after a site, that holds only for the tables' own sites.

    Returns
    -------
    Report
        `report`, or a new one.
    """
    require_store(store)
    progress = progress or silent
    table_paths = as_paths(tables)
    require(table_paths or not detector, "A detector's run needs its table, from --labels.")
    require(detector or not searched, "Say which detector searched the audio, with --detector.")
    is_class_stated = class_name is not None
    classes = store.classes.snapshot()
    known_count = len(classes)
    class_name = classes.ensure(store.class_name if class_name is None else class_name)
    vocabulary = Vocabulary(mapping or {}, with_offered(classes.all()), class_name)
    options = _ImportOptions(channel, zone, read_audio, progress)
    Clock(time_pattern, zone)  # so that a slip is found before the work
    with reporting_to(report) as report:
        own_report = Report()
        table_import = TableImport(vocabulary, own_report)
        read = read_given_tables(table_paths, columns or {}, detector, own_report, progress)
        table_names = [(one.table.part_name, one.table.path.stem) for one in read]
        progress("Listing the files", 0.0)
        given_paths = as_paths(paths)
        given = Inventory.of(given_paths, store.folder, own_report) if given_paths else None
        earlier = store.detections.snapshot()
        with store.changing() as contents:
            contents.classes.ensure(class_name)
            if time_pattern:
                set_time_pattern(contents, time_pattern)
            entries = _import(contents, store.folder, given, read, table_import, options)
            add_table_runs(contents, entries)
            if searched:
                files = TableFiles.of(contents, store.folder, given)
                with_rows = contents.clips.recording[entries.clip]
                rows = searched_recordings(files, given is not None, table_names, with_rows)
                add_table_coverage(
                    contents,
                    store.folder,
                    rows,
                    entries,
                    detector,
                    is_class_stated,
                    table_import,
                    progress,
                )
        _note_new_classes(store.classes.name.tolist()[known_count:], class_name, own_report)
        if table_paths:
            if replaced_count := replaced_score_count(earlier, store.detections):
                own_report.notes.append(
                    f"This replaced {counted(replaced_count, 'score')} that the store had for the"
                    " same detector. Two detectors need two names."
                )
            own_report.notes += detector_notes(entries)
            own_report.notes += table_import.closing_notes()
        report.extend(own_report)
    return report


def _import(
    contents: Contents,
    folder: Path,
    given: Inventory | None,
    tables: list[GivenTable],
    table_import: TableImport,
    options: _ImportOptions,
) -> Entries:
    """Return the entries of the tables' rows. The list of tables is emptied, to free its memory.

    With no `given` files, the tables are matched against the audio that the store has.
    """
    report = table_import.report
    first_new_row = len(contents.clips)
    if given is not None:
        adopt_spellings(contents, folder, given.paths)
        files = WholeFiles.of(contents.clips, given, options.channel)
    elif all(has_boxes(one) for one in tables):
        files = WholeFiles([], [], np.zeros(0, int))
    else:
        files = WholeFiles.in_store(contents.clips)
    matcher = NameMatcher(files.names, files.paths)
    tables[:] = [for_short_clips(one, matcher, folder, report) for one in tables]
    labelled = [
        table_import.for_whole_files(one, matcher)
        for one in tables
        if not one.table.layout.has_times
    ]
    tables[:] = [one for one in reversed(tables) if one.table.layout.has_times]
    has_row = np.zeros(len(files.names), bool)
    for indices, _ in labelled:
        has_row[indices] = True

    is_clip = has_row | (files.rows != NO_CLIP)
    recording_paths = _register(contents, folder, files, is_clip, bool(tables), options, report)
    is_recording = set(recording_paths).__contains__
    is_clip = np.array([not is_recording(path) for path in files.paths], bool)
    if has_row.any():
        names = [files.names[file] for file in np.flatnonzero(is_clip & ~has_row).tolist()]
        _note_files_without_rows(names, "audio file", report)
    reading = options.progress if options.read_audio else None
    files.add(contents, folder, is_clip, options.channel, report, reading)
    parts = []
    for indices, entries in labelled:
        rows = files.rows[indices]
        entries = entries.with_columns(clip=rows, is_new=rows >= first_new_row)
        parts.append(entries.take(rows != NO_CLIP))
        update_clips(contents, parts[-1])
    clip_rows = files.rows[is_clip & (files.rows != NO_CLIP)]
    if options.zone:
        _state_zone(contents, options.zone, recording_paths if given else None, clip_rows)

    if tables:
        table_files = TableFiles.of(contents, folder, given)
        spans: list[tuple[Clips, Entries]] = []
        while tables:
            options.progress("Placing the rows", len(spans) / (len(spans) + len(tables)))
            spans.append(
                table_import.for_spans(tables.pop(), table_files, options.zone, options.channel)
            )
        parts.append(attach_spans(contents, spans))
        del spans
        if given is not None and parts[-1].detector.equals("").all():
            _note_recordings_without_rows(contents, table_files, parts[-1].clip, report)
    entries = Entries.concatenate(parts)
    table_import.counts.add_entries(entries, contents.clips.deleted[entries.clip] == 1)
    chosen_rows = clip_rows if given is not None else clip_rows[:0]
    _read_and_choose_channels(
        contents, folder, first_new_row, chosen_rows, entries, options, report
    )
    return entries


def has_boxes(given: GivenTable) -> bool:
    return given.table.layout.has_times and bool(given.table.layout.headers(*ENDS))


def for_short_clips(
    given: GivenTable, matcher: NameMatcher, folder: Path, report: Report
) -> GivenTable:
    """A table that gives each short file one time says when it was cut, and labels it whole."""
    table = given.table
    layout = table.layout
    if has_boxes(given) or not layout.has_times or layout.stated.intersection(STARTS):
        return given
    names, _ = table.files
    found = next(filter(None, map(matcher.find, filter(None, names))), None)
    if not found or len(names) < len(table):
        return given
    if look_at(full_path(folder, matcher.paths[found[0]])).duration_s >= SHORTEST_DUTY_CYCLE_S:
        return given
    (start,) = (layout.roles[role] for role in STARTS if role in layout.roles)
    report.notes.append(
        f"{table.title} labels short files whole. To use its times, give {start.option()}."
    )
    return without_times(given)


def _register(
    contents: Contents,
    folder: Path,
    files: WholeFiles,
    is_clip: Mask,
    has_span_tables: bool,
    options: _ImportOptions,
    report: Report,
) -> list[str]:
    """Register those of the files that are recordings, and return their paths."""
    paths: list[str] = []
    clip_paths: list[str] = []
    for path, is_known_clip in zip(files.paths, is_clip.tolist(), strict=True):
        (clip_paths if is_known_clip else paths).append(path)
    looks = {}
    # Beside a table of spans, every new file without a label of its own is a recording.
    if paths and not has_span_tables:
        known = known_paths(contents)
        new_paths = [path for path in paths if path not in known]
        looks = choose_recordings(contents, folder, new_paths, clip_paths, options.progress)
        paths = [path for path in paths if path in known or path in looks]
    if paths:
        register_recordings(contents, folder, paths, report, options.progress, looks)
    return paths


def _state_zone(
    contents: Contents, zone: str, recording_paths: Sequence[str] | None, clip_rows: Ints
) -> None:
    """State the zone for the deployments of the files that were given, or else for the store."""
    if recording_paths is None:
        set_zone_where_lacking(contents, zone)
        return
    row_of_path = known_paths(contents)
    rows = np.array([row_of_path[path] for path in recording_paths], np.int64)
    loose = loose_clips(contents)
    names = contents.recordings.deployment.factorize(rows)[0]
    set_zone_where_lacking(
        contents, zone, names + loose.deployments_of(np.isin(loose.rows, clip_rows))
    )


def _read_and_choose_channels(
    contents: Contents,
    folder: Path,
    first_new_row: int,
    file_rows: Ints,
    entries: Entries,
    options: _ImportOptions,
    report: Report,
) -> None:
    """Read the clips that need it, and give clips with no channel the one that has been stated.

    `file_rows` are the clips of the whole files that were given.
    """
    clips = contents.clips
    channels = np.full(len(clips), NO_CHANNEL)
    if options.channel is not None:
        channels[file_rows] = options.channel
    # Raven writes channel 1 even if nobody chose it, so that must not narrow an existing clip.
    is_stated = entries.channel >= (1 if options.channel is None else 0)
    is_whole_file = clips.whole_file[entries.clip] == 1
    is_stated |= (entries.channel == 0) & is_whole_file & entries.is_new
    channels[entries.clip[is_stated]] = entries.channel[is_stated]
    to_choose = np.flatnonzero((channels != NO_CHANNEL) & (clips.any_channel == 1))
    to_read = np.zeros(0, int)
    if options.read_audio:
        is_unread_box = (clips.whole_file == 0) & (clips.hash == 0)
        is_left = is_unread_box & (np.count_nonzero(is_unread_box) > MAX_BOXES_TO_READ)
        is_left[first_new_row:] |= clips.whole_file[first_new_row:] == 1  # they were just read
        to_read = np.flatnonzero(~is_left)
    if not (len(to_read) or len(to_choose)):
        return
    draft = Store(contents, folder)  # what it records goes into `contents`
    checked = check_audio(draft, report, options.progress, to_read)
    if options.read_audio:
        checked.add_problems_to(report)
    draft.record_observations(checked.observations)
    channel_of_row = dict(zip(to_choose.tolist(), channels[to_choose].tolist(), strict=True))
    table_rows = set(entries.clip[is_stated & is_whole_file].tolist())
    with_channels = with_chosen_channels(
        draft, channel_of_row, report, options.progress, may_be_cuts=table_rows
    )
    if with_channels is not None:
        contents.clips = with_channels


def _note_recordings_without_rows(
    contents: Contents, files: TableFiles, clip_rows: Ints, report: Report
) -> None:
    rows = np.setdiff1d(
        files.recordings, np.append(contents.clips.recording[clip_rows], [NO_RECORDING])
    )
    names = sorted(map(file_name, contents.recordings.path.tolist(rows)))
    _note_files_without_rows(names, "recording", report)


def _note_files_without_rows(names: Sequence[str], noun: str, report: Report) -> None:
    if names:
        report.notes.append(f"{counted(len(names), noun)} had no row: {some_of(names)}.")


def _note_new_classes(names: Sequence[str], table_class: str, report: Report) -> None:
    if table_class in names:
        report.notes.append(f"{table_class} is a new class in this store.")
    if others := [name for name in names if name != table_class]:
        report.notes.append(
            f"Some rows name another class than {table_class}, and are labels for that class only:"
            f" {', '.join(others)}."
        )
