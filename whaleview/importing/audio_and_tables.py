"""Import audio and tables into a store. Importing the same files again changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path

import numpy as np

from whaleview.audio.clock import Clock
from whaleview.base.files import StrPaths, as_paths
from whaleview.base.labels import LabelMapping
from whaleview.base.offered_classes import with_offered
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted, some_of
from whaleview.base.warning import reporting_to
from whaleview.importing.audio_checks import check_audio
from whaleview.importing.channel_choice import with_chosen_channels
from whaleview.importing.entries import ClipEntry, add_entries, as_clips, update_clips
from whaleview.importing.inventory import Inventory
from whaleview.importing.recording_choice import choose_recordings
from whaleview.importing.recording_files import known_paths
from whaleview.importing.recordings import register_recordings
from whaleview.importing.span_matching import attach_spans
from whaleview.importing.table_entries import label_entries, span_entries
from whaleview.importing.table_files import TableFiles
from whaleview.store.clip_times import loose_clips
from whaleview.store.contents import Contents
from whaleview.store.deployment_editing import set_time_pattern, set_zone
from whaleview.store.schema import Clips
from whaleview.store.store import Store
from whaleview.store.view import require_store
from whaleview.tables.formats import Table, read_table
from whaleview.tables.vocabulary import Vocabulary


@dataclass(frozen=True)
class _ImportOptions:
    """The arguments of `import_files` that its steps share."""

    vocabulary: Vocabulary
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
        Tables of clip labels, or Raven, Audacity or ketos tables.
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
        The time zone of these files' names, where they give none, such as "UTC-5".
    time_pattern : str, optional
        Where the time is in names that no known recorder gives, as for `Clock`.
    class_name : str, optional
        The class that the tables' yes, no and possible are about, which is added if it is new. By
        default it is the store's selected class. A word that names a class is about that class.

    Returns
    -------
    Report
        `report`, or a new one.
    """
    require_store(store)
    progress = progress or silent
    classes = store.classes.snapshot()
    known_count = len(classes)
    class_name = classes.ensure(store.class_name if class_name is None else class_name)
    vocabulary = Vocabulary(mapping or {}, with_offered(classes.all()), class_name)
    options = _ImportOptions(vocabulary, channel, zone, read_audio, progress)
    Clock(time_pattern, zone)  # so that a slip is found before the work
    with reporting_to(report) as report:
        own_report = Report()
        progress("Listing the files", 0.0)
        read_tables = [read_table(path) for path in as_paths(tables)]
        own_report.notes += [f"{one.path} has no rows." for one in read_tables if not one.rows]
        given_paths = as_paths(paths)
        given = Inventory.of(given_paths, store.folder, own_report) if given_paths else None
        with store.changing() as contents:
            contents.classes.ensure(class_name)
            if time_pattern:
                set_time_pattern(contents, time_pattern)
            _import(contents, store.folder, given, read_tables, options, own_report)
        _note_new_classes(store.classes.name.tolist()[known_count:], class_name, own_report)
        _note_unknown_labels(own_report)
        report.extend(own_report)
    return report


def _import(
    contents: Contents,
    folder: Path,
    given: Inventory | None,
    tables: Sequence[Table],
    options: _ImportOptions,
    report: Report,
) -> None:
    """With no `given` files, the tables are matched against the audio that the store has."""
    span_tables = [table for table in tables if table.has_spans]
    if given is None:
        entries = _stored_clips(contents.clips)
    else:
        entries = _file_entries(contents.clips, given, options.channel)
    labelled: set[int] = set()
    for table in tables:
        if not table.has_spans:
            labelled |= label_entries(entries, table, options.vocabulary, report)

    recording_paths: list[str] = []
    if given is not None:
        recording_paths = _register(
            contents, folder, entries, labelled, span_tables, options, report
        )
    is_recording = set(recording_paths).__contains__
    if labelled:
        unlabelled = (entry for index, entry in enumerate(entries) if index not in labelled)
        names = [entry.name for entry in unlabelled if not is_recording(entry.path)]
        _note_files_without_rows(names, "audio file", report)
    entries = [entry for entry in entries if not is_recording(entry.path)]
    _add_whole_files(contents, folder, entries, options, report)

    if span_tables:
        files = TableFiles.of(contents, folder, given)
        spans_of_tables = [
            span_entries(files, table, options.vocabulary, options.channel, report)
            for table in span_tables
        ]
        attach_spans(contents, spans_of_tables)
        spans = list(chain.from_iterable(spans_of_tables))
        unused = files.without_spans(recording_paths, spans)
        _note_files_without_rows(unused, "recording", report)
        # Raven writes channel 1 even if nobody chose it, so that must not narrow an existing clip.
        entries += [span for span in spans if span.channel != 0 or options.channel is not None]
    if options.zone:
        _state_zone(contents, options.zone, recording_paths if given else None, entries)
    _read_and_choose_channels(contents, folder, entries, options, report)


def _register(
    contents: Contents,
    folder: Path,
    entries: Sequence[ClipEntry],
    labelled: set[int],
    span_tables: Sequence[Table],
    options: _ImportOptions,
    report: Report,
) -> list[str]:
    """Register those of the files that are recordings, and return their paths."""
    paths: list[str] = []
    clip_paths: list[str] = []
    for index, entry in enumerate(entries):
        is_clip = entry.row is not None or index in labelled
        (clip_paths if is_clip else paths).append(entry.path)
    looks = {}
    # Beside a table of spans, every new file without a label of its own is a recording.
    if paths and not span_tables:
        known = known_paths(contents)
        new_paths = [path for path in paths if path not in known]
        looks = choose_recordings(contents, folder, new_paths, clip_paths, options.progress)
        paths = [path for path in paths if path in known or path in looks]
    if paths:
        register_recordings(contents, folder, paths, report, options.progress, looks)
    return paths


def _add_whole_files(
    contents: Contents,
    folder: Path,
    entries: Sequence[ClipEntry],
    options: _ImportOptions,
    report: Report,
) -> None:
    """Add the new entries, without those that are found to be unreadable, and update the rest."""
    new = [entry for entry in entries if entry.row is None]
    clips = as_clips(new)
    if options.read_audio and new:
        checked = check_audio(Store.in_memory(clips, folder), report, options.progress)
        checked.add_problems_to(report)
        new = list(compress(new, ~checked.unreadable))
        clips = checked.store.clips.take(~checked.unreadable)
    add_entries(contents, new, clips)
    update_clips(contents, entries)


def _state_zone(
    contents: Contents,
    zone: str,
    recording_paths: Sequence[str] | None,
    entries: Sequence[ClipEntry],
) -> None:
    """State the zone for the deployments of the files that were given, or else for the store."""
    if recording_paths is None:
        set_zone(contents, zone)
        return
    row_of_path = known_paths(contents)
    rows = np.array([row_of_path[path] for path in recording_paths], np.int64)
    loose = loose_clips(contents)
    is_given = np.isin(loose.rows, [entry.row for entry in entries if entry.row is not None])
    names = contents.recordings.deployment.factorize(rows)[0] + loose.deployments_of(is_given)
    set_zone(contents, zone, names)


def _read_and_choose_channels(
    contents: Contents,
    folder: Path,
    entries: Sequence[ClipEntry],
    options: _ImportOptions,
    report: Report,
) -> None:
    """Read the clips that need it, and give clips with no channel the one that an entry states."""
    is_unchosen = contents.clips.any_channel
    channel_of_row = {
        entry.row: entry.channel
        for entry in entries
        if entry.row is not None and entry.channel is not None and is_unchosen[entry.row]
    }
    if not (options.read_audio or channel_of_row):
        return
    draft = Store(contents, folder)  # what it records goes into `contents`
    if options.read_audio:
        just_read = [entry.row for entry in entries if entry.is_new and entry.span_s is None]
        rows = np.delete(np.arange(len(draft)), np.array(just_read, np.intp))
        checked = check_audio(draft, report, options.progress, rows)
        checked.add_problems_to(report)
        draft.record_observations(checked.observations)
    with_channels = with_chosen_channels(draft, channel_of_row, report, options.progress)
    if with_channels is not None:
        contents.clips = with_channels


def _file_entries(clips: Clips, files: Inventory, channel: int | None) -> list[ClipEntry]:
    """Return an entry for each whole file, with its row if the store has it.

    Only two different chosen channels of a file are different clips.
    """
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


def _stored_clips(clips: Clips) -> list[ClipEntry]:
    names_and_paths = zip(clips.name.tolist(), clips.path.tolist(), strict=True)
    return [
        ClipEntry(name, path, channel=None, row=row)
        for row, (name, path) in enumerate(names_and_paths)
    ]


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


def _note_unknown_labels(report: Report) -> None:
    if not report.unknown_labels:
        return
    rows = counted(sum(report.unknown_labels.values()), "row")
    texts = some_of([repr(text) for text in report.unknown_labels])
    report.notes.append(
        f"{rows} stayed unlabelled, as the meaning of their labels is unknown: {texts}. Say what"
        " they mean with --map TEXT=1 (call), TEXT=0 (not a call), TEXT=2 (possible) or"
        " TEXT=CLASS."
    )
