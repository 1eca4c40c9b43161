"""Deciding which store a request means, opening it, and finding others with the same clips."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import xxhash

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import data_folder
from whaleview.base.filesystem import is_writable_folder
from whaleview.base.labels import LabelMapping
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.importing.demo import demo_paths, make_demo
from whaleview.importing.demo_sites import demo_site_paths, make_demo_sites
from whaleview.importing.sources import (
    add_sources,
    is_store,
    merge_stores,
    open_or_draft,
    split_stores,
)
from whaleview.review.table_choices import TableChoices
from whaleview.store.disk import StoreInUse
from whaleview.store.earlier_work import EarlierWork, audio_folders, find_earlier_work
from whaleview.store.paths import STORE_NAME
from whaleview.store.queries import imported_label_counts
from whaleview.store.reverting import ImportStep
from whaleview.store.store import Store
from whaleview.store.view import StoreView
from whaleview.tables.roles import ColumnMapping, column_roles

# The window saves on its own thread only as it opens or closes a store.
MAX_WAIT_S = 0.3
DEMO_NOTE = (
    "These clips and both sites' recordings are synthetic, made to show how whaleview works. A few"
    " labels are wrong on purpose."
)


@dataclass(frozen=True)
class OpenRequest:
    """What the user asked to open or to add."""

    paths: Sequence[Path] = ()  # audio files, folders and stores
    tables: Sequence[Path] = ()
    store: Path | None = None
    mapping: LabelMapping = field(default_factory=dict)  # what tables' own labels mean
    channel: int | None = None  # counted from 0; None lets the model take its best
    note: str = ""  # shown once it is open
    class_name: str | None = None  # that the tables' yes and no are about, and to review for
    columns: ColumnMapping = field(default_factory=dict)  # the roles of tables' columns
    zone: str = ""  # of names and date-times that give none
    detector: str = ""  # whose run the tables are
    searched: bool = False  # that detector searched all the recordings
    # The store's detector to go by, or "" for the model. None leaves the reviewer's last choice.
    chosen_detector: str | None = None
    # What the preview of tables has settled, in place of the fields above.
    choices: Mapping[Path, TableChoices] = field(default_factory=dict)
    recalled: Sequence[Path] = ()  # the tables whose choices were remembered from others
    is_settled: bool = False  # nothing is left to ask
    wants_preview: bool = False  # even of tables that are certain
    use_store_model: bool = True  # the adapted model that the store remembers
    # If set, stores give only their work on the open store's files, and on any in these folders.
    within: Sequence[Path] | None = None
    is_demo: bool = False  # its audio is made as it is opened, and then scanned

    @classmethod
    def demo(cls, store: Path | None = None) -> "OpenRequest":
        folder = _demo_folder()
        paths, tables = zip(demo_paths(folder), demo_site_paths(folder), strict=True)
        store = store or folder / "synthetic demo.h5"
        return cls(paths, tables, store, note=DEMO_NOTE, is_settled=True, is_demo=True)

    @property
    def is_empty(self) -> bool:
        return not (self.paths or self.store)

    @property
    def has_unsettled_tables(self) -> bool:
        return bool(self.tables) and not self.is_settled

    def choices_for(self, table: Path | None) -> TableChoices:
        if table and table in self.choices:
            return self.choices[table]
        return TableChoices(
            {one.key: one.headers for one in column_roles(self.columns).values()},
            self.mapping,
            self.class_name or "",
            detector=self.detector,
            searched=self.searched,
            names_zone=self.zone,
        )

    def batches(self) -> list[tuple[TableChoices, list[Path]]]:
        """Return the tables that are read alike, with their choices. Audio alone is one batch."""
        batches: list[tuple[TableChoices, list[Path]]] = []
        for table in self.tables:
            choices = self.choices_for(table)
            alike = next((tables for one, tables in batches if one == choices), None)
            if alike is None:
                batches.append((choices, [table]))
            else:
                alike.append(table)
        return batches or [(self.choices_for(None), [])]

    def store_path(self) -> Path:
        """Return the store that was named, or else the one that belongs to the audio's folder."""
        named = self.store or next(filter(is_store, self.paths), None)
        if named:
            return named
        folder = _main_folder(self.paths)
        if is_writable_folder(folder):
            return folder / STORE_NAME
        path = _store_in_data_folder(folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


@dataclass(eq=False)
class Addition:
    """What came of adding a request to a store."""

    report: Report = field(default_factory=Report)
    summaries: list[str] = field(default_factory=list)  # of where the tables' rows went
    # By table, with their row counts. Those that the user chose to leave are not among them.
    unknown_texts: dict[Path, dict[str, int]] = field(default_factory=dict)
    step: ImportStep | None = None  # None unless tables have changed the store
    has_merged: bool = False
    is_put_off: bool = False  # another program has the file open, so it is still to be added
    labelled_classes: list[str] = field(default_factory=list)  # by the tables, the most first


class TablesRefused(WhaleviewError):
    """Some tables cannot be imported as they were to be read."""

    def __init__(self, cause: str, request: OpenRequest) -> None:
        super().__init__(cause)
        self.request = request


def open_request(
    request: OpenRequest, progress: Progress = silent
) -> tuple[Store, Addition, list[str]]:
    """Open or create the request's store, and add the request's audio and tables to it.

    The list has the names of the sites that the store had before.
    """
    if request.is_demo:
        make_demo(_demo_folder())
        make_demo_sites(_demo_folder(), progress)
    path = request.store_path()
    store = open_or_draft(path)
    store.max_wait_s = MAX_WAIT_S
    known_sites = store.deployments.name.tolist()
    try:
        added = Addition() if store.read_only_because else _add_at_opening(store, request, progress)
        if not store.path:
            has_audio = len(store) or len(store.recordings)
            require(has_audio or not request.paths, "No audio was found there.")
            store.save_as(path)
    except BaseException:
        close_unused(store)
        raise
    if request.note:
        added.report.notes.append(request.note)
    return store, added, known_sites


def close_unused(store: Store) -> None:
    """Close a store that was never shown. If its file is behind the journal, it was so before."""
    with suppress(StoreInUse):
        store.close()


def _add_at_opening(store: Store, request: OpenRequest, progress: Progress) -> Addition:
    request = _without_store(request, store.path)
    try:
        if not store.path or len(request.batches()) == 1:
            return add_request(store, request, progress)
        draft = Store.copy_of(store)  # so that all are imported, or none
        added = add_request(draft, request, progress)
        prepared = store.prepare_save(draft)
        try:
            is_saved = store.commit(prepared)
        finally:
            prepared.discard()
    except StoreInUse:
        return Addition(is_put_off=True)
    require(is_saved, f"{store.path} was changed while the tables were being imported.")
    return added


def add_request(store: Store, request: OpenRequest, progress: Progress = silent) -> Addition:
    """Add to a store without reading the clips, which background scoring does later."""
    store_paths, audio_paths = split_stores(request.paths)
    merged = merge_stores(store, store_paths, progress, request.within)
    added = Addition(merged, has_merged=bool(store_paths))
    before = store.snapshot()
    for choices, tables in request.batches():
        try:
            report = add_sources(
                store,
                audio_paths,
                tables,
                choices.mapping,
                request.channel,
                False,
                progress,
                zone=choices.names_zone,
                class_name=choices.class_name or None,
                columns=choices.columns,
                detector=choices.detector,
                searched=choices.searched,
            )
        except WhaleviewError as error:
            if tables and type(error) is WhaleviewError:
                raise TablesRefused(str(error), request) from error
            raise
        added.report.extend(report)
        if tables:
            added.summaries.append(report.notes[-1])
        unknown = report.unknown_labels
        if texts := {text: unknown[text] for text in unknown if text not in choices.unexplained}:
            added.unknown_texts |= dict.fromkeys(tables, texts)
    if request.tables:
        added.step = ImportStep.between(before, store)
        earlier = imported_label_counts(before)
        gains = imported_label_counts(store) - earlier
        added.labelled_classes = [name for name, _ in gains.most_common()]
    return added


def store_to_add_to(request: OpenRequest) -> StoreView:
    """Read the request's store, without changing it. One that is new or damaged is empty."""
    path = request.store_path()
    with suppress(WhaleviewError):  # opening it says what is wrong
        return Store.open(path, read_only=True)
    return Store.in_memory(folder=path.resolve().parent)


def _without_store(request: OpenRequest, own_file: Path | None) -> OpenRequest:
    paths = [path for path in request.paths if path.resolve() != own_file]
    return replace(request, paths=paths, store=request.store_path())


def other_stores(
    store: StoreView, opened: Sequence[Path], recent: Iterable[Path], progress: Progress = silent
) -> list[EarlierWork]:
    """Find stores that have work which this one lacks, on its audio or in the opened folders.

    The candidates are the recent stores, and those of the audio's folders and the folders above.
    """
    candidates = set(recent)
    for audio_folder in audio_folders(store):
        for folder in (audio_folder, *audio_folder.parents):
            candidates |= {folder / STORE_NAME, _store_in_data_folder(folder)}
    found = []
    for path in sorted(candidates):
        progress("Looking for earlier work", 0.0)
        with suppress(WhaleviewError, OSError):
            is_other = path != store.path and path.is_file()
            if is_other and (work := find_earlier_work(store, path, opened)):
                found.append(work)
    return found


def _demo_folder() -> Path:
    return data_folder() / "demo"


def _main_folder(paths: Sequence[Path]) -> Path:
    """Return the given folder that holds all the paths, or else the first path's folder."""
    folders = [path.resolve() if path.is_dir() else path.resolve().parent for path in paths]
    for folder in folders:
        if all(other.is_relative_to(folder) for other in folders):
            return folder
    return folders[0]


def _store_in_data_folder(folder: Path) -> Path:
    """Return where the store of a folder goes if that folder cannot be written to."""
    digest = xxhash.xxh32_hexdigest(os.fsencode(folder))
    return data_folder() / "stores" / f"{folder.name[:60]}-{digest}.h5"
