"""Opening what a user names: audio, folders, tables and stores."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from whaleview.audio.finding import is_audio
from whaleview.base.errors import require
from whaleview.base.files import StrPath
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted
from whaleview.importing.audio_and_tables import import_files
from whaleview.importing.audio_checks import check_audio
from whaleview.importing.inventory import Inventory
from whaleview.store.merging import merge_into
from whaleview.store.naming import add_clips
from whaleview.store.schema import Clips
from whaleview.store.store import Store

STORE_SUFFIXES = (".h5", ".hdf5")


def is_store(path: Path) -> bool:
    """By its name or, as a store may be called anything, by its first bytes."""
    if path.suffix.lower() in STORE_SUFFIXES:
        return not path.is_dir()
    if is_audio(path.name) or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x89HDF"


def open_or_draft(path: Path) -> Store:
    """A new store starts in memory, so that a job that fails leaves no empty file behind."""
    require(path.parent.is_dir(), f"Cannot create {path}: its folder does not exist.")
    return Store.open(path) if path.exists() else Store.in_memory(folder=path.resolve().parent)


@contextmanager
def extending(path: Path, report: Report) -> Iterator[Store]:
    """The store at `path`, which is created if it is not there and all goes well."""
    with open_or_draft(path) as store:
        store.require_writable()
        yield store
        if not store.path:
            store.save_as(path)
        report.notes += store.take_notes()


def read_source(
    paths: Sequence[StrPath],
    tables: Sequence[StrPath] = (),
    mapping: Mapping[str, int] | None = None,
    report: Report | None = None,
    channel: int | None = None,
) -> Store:
    """Everything named, as one store in memory. No file is created or changed."""
    given, report = [Path(path) for path in paths], Report() if report is None else report
    for path in given:
        require(path.exists() or len(given) > 1, f"There is no file or folder at {path}.")
    store = Store.in_memory()
    for first in [path for path in given if is_store(path)][:1]:
        opened = Store.open(first, read_only=True)
        store, report.notes = Store.copy_of(opened), report.notes + opened.take_notes()
        given.remove(first)
    report.absorb(
        add_sources(store, given, [Path(table) for table in tables], mapping, channel, False)
    )
    return store


def read_as_clips(paths: Sequence[Path], report: Report, channel: int | None = None) -> Store:
    """Like `read_source`, but each audio file is one clip however long it is."""
    store = read_source([path for path in paths if is_store(path)], report=report)
    files = Inventory.of([path for path in paths if not is_store(path)], store.folder, report)
    with store.changing() as contents:
        names, stored = files.names, files.paths
        add_clips(
            contents.clips,
            Clips(
                len(names),
                name=names,
                path=stored,
                channel=channel or 0,
                any_channel=channel is None,
            ),
        )
    return store


def add_sources(
    store: Store,
    paths: Sequence[Path],
    tables: Sequence[Path],
    mapping: Mapping[str, int] | None,
    channel: int | None,
    read_audio: bool,
    progress: Progress = silent,
) -> Report:
    """Merge the stores among `paths` into this one, and import the rest."""
    report = merge_stores(store, list(filter(is_store, paths)), progress)
    audio = [path for path in paths if not is_store(path)]
    if audio or tables:
        report.absorb(import_files(store, audio, tables, mapping, channel, read_audio, progress))
    return report


def merge_stores(store: Store, paths: Sequence[Path], progress: Progress = silent) -> Report:
    report = Report()
    # In a fixed order, so that even the rows of the result do not depend on how they were named.
    others = sorted({path.resolve() for path in paths} - {store.path})
    for path, source in [(path, Store.open(path, read_only=True)) for path in others if path]:
        # Clips are matched by their sound, so any that a hurried review left unread are read now.
        for one in (store, source):
            if not one.clips.hash.all():
                one.record_observations(check_audio(one, Report(), progress).observations)
        merged = merge_into(store, source)
        report.notes += source.take_notes()
        report.notes.append(
            f"{path.name} added {counted(merged.events_added, 'event')} and"
            f" {counted(merged.clips_added, 'clip')}; {counted(merged.conflicts, 'conflict')} to"
            " settle."
        )
    return report
