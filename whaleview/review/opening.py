"""Deciding which store a request means, and noticing others that hold the same clips."""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xxhash

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import data_folder
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.importing.demo import make_demo
from whaleview.importing.sources import add_sources, is_store, open_or_draft
from whaleview.store.paths import rebase
from whaleview.store.store import Store

STORE_NAME = "whaleview.h5"
DEMO_NOTE = (
    "These clips are synthetic, made to show how whaleview works. A few labels are wrong on"
    " purpose."
)


@dataclass(frozen=True)
class OpenRequest:
    paths: Sequence[Path] = ()
    tables: Sequence[Path] = ()
    store: Path | None = None
    mapping: Mapping[str, int] = field(default_factory=dict)
    channel: int = 0
    note: str = ""

    @classmethod
    def demo(cls, store: Path | None = None) -> "OpenRequest":
        clips, table = make_demo(data_folder() / "demo")
        return cls([clips], [table], store or table.with_name("synthetic demo.h5"), note=DEMO_NOTE)

    @property
    def is_empty(self) -> bool:
        return not (self.paths or self.store)

    def store_path(self) -> Path:
        if chosen := self.store or next(filter(is_store, self.paths), None):
            return chosen
        folders = [
            path.resolve() if path.is_dir() else path.resolve().parent for path in self.paths
        ]
        # Things from several places go with the first, not in whatever folder lies above them all.
        folder = next(
            (one for one in folders if all(x.is_relative_to(one) for x in folders)), folders[0]
        )
        if is_writable(folder):
            return folder / STORE_NAME
        stand_in(folder).parent.mkdir(parents=True, exist_ok=True)
        return stand_in(folder)


def open_request(request: OpenRequest, progress: Progress = silent) -> tuple[Store, Report]:
    path = request.store_path()
    store = open_or_draft(path)
    try:
        report = Report() if store.read_only_because else add_request(store, request, progress)
        if not store.path:
            require(
                len(store) or len(store.recordings) or not request.paths,
                "No audio was found there.",
            )
            store.save_as(path)
    except BaseException:
        store.close()
        raise
    report.notes += filter(None, [request.note, *store.take_notes()])
    return store, report


def add_request(store: Store, request: OpenRequest, progress: Progress = silent) -> Report:
    return add_sources(
        store, request.paths, request.tables, request.mapping, request.channel, False, progress
    )


def is_writable(folder: Path) -> bool:
    # An administrator may write anywhere, but a folder marked read-only was marked for a reason.
    return os.access(folder, os.W_OK) and bool(
        folder.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    )


def stand_in(folder: Path) -> Path:
    """The store of a folder that cannot hold its own."""
    return (
        data_folder()
        / "stores"
        / f"{folder.name[:60]}-{xxhash.xxh32_hexdigest(os.fsencode(folder))}.h5"
    )


def other_stores(store: Store, recent: Iterable[Path] = ()) -> list[tuple[Path, int]]:
    """Stores above, beside or below the audio that have verdicts on these clips which this
    one lacks."""
    ours = store.clips.path
    parts = np.unique(np.strings.rpartition(ours, b"/")[0]).tolist() if len(ours) else []
    inside = [Path(os.path.normpath(store.folder / decode_path(part))) for part in parts]
    folders = {above for folder in inside for above in (folder, *folder.parents)}
    candidates = {path for folder in folders for path in (folder / STORE_NAME, stand_in(folder))}
    found = []
    for path in sorted((candidates | set(recent)) - {store.path}):
        with suppress(WhaleviewError, OSError):
            if path and path.is_file():
                other = Store.open(path, read_only=True)
                unknown = np.unique(
                    other.events.clip[~np.isin(other.events.action, store.events.action)]
                )
                if count := int(
                    np.isin(
                        rebase(other.clips.path[unknown], other.folder, store.folder), ours
                    ).sum()
                ):
                    found.append((path, count))
    return found
