"""Open whatever a user names: audio files, folders, tables and stores."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from whaleview.audio.errors import printable
from whaleview.audio.file_names import distinct_names
from whaleview.audio.finding import is_audio
from whaleview.base.errors import require
from whaleview.base.files import StrPaths, as_paths
from whaleview.base.filesystem import discard
from whaleview.base.labels import LabelMapping
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted
from whaleview.base.warning import reporting_to
from whaleview.importing.audio_and_tables import import_files
from whaleview.importing.audio_checks import check_audio
from whaleview.importing.inventory import Inventory
from whaleview.store.earlier_work import adopt_choices, part_on_audio
from whaleview.store.merging import merge_into
from whaleview.store.naming import add_clips
from whaleview.store.paths import STORE_NAME
from whaleview.store.queries import imported_label_counts
from whaleview.store.schema import Clips
from whaleview.store.season_schema import Outcome
from whaleview.store.store import Store
from whaleview.tables.roles import ColumnMapping

STORE_SUFFIXES = (".h5", ".hdf5")
HDF5_SIGNATURE = b"\x89HDF"


def is_store(path: Path) -> bool:
    """Recognise a store by its extension or, since it may have any name, by its first bytes."""
    if path.suffix.lower() in STORE_SUFFIXES:
        return not path.is_dir()
    try:
        if is_audio(path.name) or not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE
    except OSError:
        return False  # It is then taken for audio, and is named when it cannot be read.


def split_stores(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Return the stores among these paths, and the rest."""
    stores: list[Path] = []
    others: list[Path] = []
    for path in paths:
        if is_store(path):
            stores.append(path)
        else:
            others.append(path)
    return stores, others


def open_or_draft(path: Path) -> Store:
    """Open a store, or start one in memory so that a job that fails leaves no empty file."""
    require(path.parent.is_dir(), f"Cannot create {path}: its folder does not exist.")
    if path.exists():
        return Store.open(path)
    return Store.in_memory(folder=path.resolve().parent)


@contextmanager
def extending(path: Path, report: Report) -> Iterator[Store]:
    """Yield the store at `path` for writing. A new one is created only if no error is raised."""
    with open_or_draft(path) as store:
        store.require_writable()
        yield store
        if not store.path:
            store.save_as(path)
        report.notes += store.take_notes()


@contextmanager
def filling(path: Path, report: Report) -> Iterator[Store]:
    """Yield the store at `path` to a scan, which saves as it goes. A new one is created at once.

    That keeps a second scan out. It is removed again if the scan fails before it has read anything.
    """
    is_new = not path.exists()
    store = Store.create(path) if is_new else Store.open(path)
    store_files = [*store.files, Path(f"{store.path}.lock")]
    is_empty = False
    try:
        with store:
            store.require_writable()
            yield store
    except Exception:
        is_empty = bool(store.coverage.outcome.equals(Outcome.DAMAGED).all())
        raise
    finally:
        report.notes += store.take_notes()
        if is_new and (is_empty or not len(store.recordings)):
            for file in store_files:
                discard(file)


def read_source(
    paths: StrPaths,
    tables: StrPaths = (),
    mapping: LabelMapping | None = None,
    report: Report | None = None,
    channel: int | None = None,
    progress: Progress | None = None,
    zone: str = "",
    class_name: str | None = None,
    columns: ColumnMapping | None = None,
) -> Store:
    """Open audio, tables and stores as one store in memory. No file is created or changed.

    Parameters
    ----------
    paths : path or list of paths
        Audio files, folders and stores. Several stores are merged.
    tables : path or list of paths, optional
        Tables of labels, boxes or detections: text, Excel workbooks or PAMGuard's databases.
    mapping : dict, optional
        What each of the tables' own labels means: 1 call, 0 not a call, 2 possible, or the name of
        a class for which it is a yes.
    report : Report, optional
        Collects what was skipped. Without one, skipped inputs give a warning.
    channel : int, optional
        The channel to use where no table states one, counted from 0. By default each model takes
        the channel that it scores highest.
    progress : callable, optional
        Called with the stage and the fraction that is done.
    zone : str, optional
        The time zone of the files' names, where they give none, such as "UTC-5".
    class_name : str, optional
        The class that the tables' yes and no are about, and that the store has selected. By default
        it is the first. A store that is given no table must have it.
    columns : dict, optional
        The header of the column that has each role, as for `import_files`.

    Returns
    -------
    Store
        Its clips have not been read yet, so unreadable ones are found when they are used.
    """
    given = as_paths(paths)
    if len(given) == 1:
        require(given[0].exists(), f"There is no file or folder at {given[0]}.")
    store_paths, audio_paths = split_stores(given)
    table_paths = as_paths(tables)
    with reporting_to(report) as report:
        store = Store.in_memory()
        if store_paths:
            first = Store.open(store_paths[0], read_only=True)
            report.notes += first.take_notes()
            store = Store.copy_of(first)
        added = add_sources(
            store,
            store_paths[1:] + audio_paths,
            table_paths,
            mapping,
            channel,
            read_audio=False,
            progress=progress or silent,
            zone=zone,
            class_name=class_name if table_paths else None,
            columns=columns,
        )
        report.extend(added)
    if class_name is not None:
        if store_paths:
            store.classes.require(class_name)
        store.select_class(class_name)
    return store


def read_as_clips(paths: Sequence[Path], report: Report, channel: int | None = None) -> Store:
    """Open paths for scoring. Unlike `read_source`, this makes a file of any length one clip.

    `channel` also applies to those of a store's clips that have no channel of their own.
    """
    store_paths, audio_paths = split_stores(paths)
    store = read_source(store_paths, report=report)
    files = Inventory.of(audio_paths, store.folder, report)
    with store.changing() as contents:
        clips = contents.clips
        add_clips(clips, Clips(len(files.names), name=files.names, path=files.paths, any_channel=1))
        if channel is not None:
            rows = np.flatnonzero(clips.any_channel)
            # The hashes of one channel must not be compared with the audio of another.
            moved_rows = rows[clips.channel[rows] != channel]
            clips.put("hash", moved_rows, 0)
            clips.put("first_hash", moved_rows, 0)
            clips.put("channel", rows, channel)
            clips.put("any_channel", rows, 0)
    return store


def add_sources(
    store: Store,
    paths: Sequence[Path],
    tables: Sequence[Path],
    mapping: LabelMapping | None,
    channel: int | None,
    read_audio: bool,
    progress: Progress = silent,
    zone: str = "",
    time_pattern: str = "",
    class_name: str | None = None,
    columns: ColumnMapping | None = None,
    detector: str = "",
    searched: bool = False,
) -> Report:
    """Merge the stores among `paths` into this one, and import the rest as `import_files` does."""
    store_paths, audio_paths = split_stores(paths)
    report = merge_stores(store, store_paths, progress)
    if audio_paths or tables or zone or time_pattern or detector or class_name is not None:
        import_files(
            store,
            audio_paths,
            tables,
            mapping,
            channel,
            read_audio,
            progress,
            report,
            zone,
            time_pattern,
            class_name,
            columns,
            detector,
            searched,
        )
    return report


def merge_stores(
    store: Store,
    paths: Sequence[Path],
    progress: Progress = silent,
    within: Sequence[Path] | None = None,
) -> Report:
    """Merge these stores into `store`. The report says what each one added.

    With `within`, it takes only their work on this store's files, and on any in those folders.
    """
    # Where their deployments' details differ, those of the first are kept.
    source_paths = [path for path in dict.fromkeys(map(Path.resolve, paths)) if path != store.path]
    every_path = [*source_paths, *filter(None, [store.path])]
    names = distinct_names({str(path): _store_name(path) for path in every_path})
    # All are opened first, so that a damaged one is found before anything is changed.
    sources = [Store.open(path, read_only=True) for path in source_paths]
    report = Report()
    for path, source in zip(source_paths, sources, strict=True):
        report.notes += source.take_notes()
        if within is not None:
            source = part_on_audio(store, source, within)
            adopt_choices(store, source)
        _read_unread_clips(store, progress)
        _read_unread_clips(source, progress)
        earlier_labels = imported_label_counts(store)
        merged = merge_into(store, source)
        verdicts = counted(merged.verdicts_added, "verdict")
        notes = counted(merged.notes_added, "note")
        clips = counted(merged.clips_added, "clip")
        conflicts = counted(merged.conflicts, "conflict")
        note = f"{names[str(path)]} added {verdicts}, {notes} and {clips}; {conflicts} to settle."
        if label_count := (imported_label_counts(store) - earlier_labels).total():
            note += f" It brought {counted(label_count, 'imported label')}."
        if merged.clips_renamed:
            note += f" {counted(merged.clips_renamed, 'clip')} matched a renamed file."
        report.notes.append(" ".join([note, *merged.messages]))
    return report


def _store_name(path: Path) -> str:
    """Most stores have the usual name, and only their folders tell them apart."""
    return printable(f"{path.parent.name}/{path.name}" if path.name == STORE_NAME else path.name)


def _read_unread_clips(store: Store, progress: Progress) -> None:
    """Merging matches clips by their hashes, which a clip has only once it has been read."""
    if not store.clips.hash.all():
        store.record_observations(check_audio(store, Report(), progress).observations)
