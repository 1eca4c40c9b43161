"""Deciding which store a request means, opening it, and finding others with the same clips."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import xxhash

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import data_folder
from whaleview.base.labels import LabelMapping
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.importing.demo import make_demo
from whaleview.importing.sources import add_sources, is_store, open_or_draft
from whaleview.store.overlap import audio_folders, count_clips_with_other_events
from whaleview.store.store import Store
from whaleview.store.view import StoreView
from whaleview.tables.roles import ColumnMapping

STORE_NAME = "whaleview.h5"
DEMO_NOTE = (
    "These clips are synthetic, made to show how whaleview works. A few labels are wrong on"
    " purpose."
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

    @classmethod
    def demo(cls, store: Path | None = None) -> "OpenRequest":
        clips, table = make_demo(data_folder() / "demo")
        return cls([clips], [table], store or table.with_name("synthetic demo.h5"), note=DEMO_NOTE)

    @property
    def is_empty(self) -> bool:
        return not (self.paths or self.store)

    def store_path(self) -> Path:
        """Return the store that was named, or else the one that belongs to the audio's folder."""
        named = self.store or next(filter(is_store, self.paths), None)
        if named:
            return named
        folder = _main_folder(self.paths)
        if _is_writable(folder):
            return folder / STORE_NAME
        path = _store_in_data_folder(folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def open_request(
    request: OpenRequest, progress: Progress = silent
) -> tuple[Store, Report, list[str]]:
    """Open or create the request's store, and add the request's audio and tables to it.

    The list has the names of the sites that the store had before.
    """
    path = request.store_path()
    store = open_or_draft(path)
    known_sites = store.deployments.name.tolist()
    try:
        report = Report() if store.read_only_because else add_request(store, request, progress)
        if not store.path:
            has_audio = len(store) or len(store.recordings)
            require(has_audio or not request.paths, "No audio was found there.")
            store.save_as(path)
    except BaseException:
        store.close()
        raise
    if request.note:
        report.notes.append(request.note)
    report.notes += store.take_notes()
    return store, report, known_sites


def add_request(store: Store, request: OpenRequest, progress: Progress = silent) -> Report:
    """Add to a store without reading the clips, which background scoring does later."""
    return add_sources(
        store,
        request.paths,
        request.tables,
        request.mapping,
        request.channel,
        False,
        progress,
        zone=request.zone,
        class_name=request.class_name,
        columns=request.columns,
        detector=request.detector,
        searched=request.searched,
    )


def other_stores(
    store: StoreView, recent: Iterable[Path], progress: Progress = silent
) -> list[tuple[Path, int]]:
    """Find stores that have work on this store's clips which it lacks, and count those clips.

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
            if path != store.path and path.is_file():
                count = count_clips_with_other_events(store, Store.open(path, read_only=True))
                if count:
                    found.append((path, count))
    return found


def _main_folder(paths: Sequence[Path]) -> Path:
    """Return the given folder that holds all the paths, or else the first path's folder."""
    folders = [path.resolve() if path.is_dir() else path.resolve().parent for path in paths]
    for folder in folders:
        if all(other.is_relative_to(folder) for other in folders):
            return folder
    return folders[0]


def _is_writable(folder: Path) -> bool:
    # An administrator may write anywhere, but a folder marked read-only was marked for a reason.
    has_write_bit = folder.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    return os.access(folder, os.W_OK) and bool(has_write_bit)


def _store_in_data_folder(folder: Path) -> Path:
    """Return where the store of a folder goes if that folder cannot be written to."""
    digest = xxhash.xxh32_hexdigest(os.fsencode(folder))
    return data_folder() / "stores" / f"{folder.name[:60]}-{digest}.h5"
