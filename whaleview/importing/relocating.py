"""Find a store's audio again after it has moved."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted
from whaleview.importing.clip_loading import clip_hash, clip_span, read_for_model
from whaleview.importing.inventory import Inventory
from whaleview.importing.name_matching import NameMatcher
from whaleview.store.store import Store
from whaleview.store.view import StoreView


def relocate(store: Store, folder: Path, report: Report, progress: Progress = silent) -> int:
    """Point each missing file at the one in `folder` that has its name and its audio.

    Returns how many files were found.
    """
    files = Inventory.of([folder], store.folder, report)
    matcher = NameMatcher([], files.paths)
    # One clip of each file is enough to check that a candidate holds the same audio.
    row_of_path = {path: row for row, path in enumerate(store.clips.path.tolist())}
    every_path = dict.fromkeys([*store.recordings.path.tolist(), *row_of_path])
    missing = [path for path in every_path if not os.path.exists(store.audio_path(path))]

    new_path_of = {}
    for index, path in enumerate(missing):
        progress("Looking for the audio", index / len(missing))
        candidates = [files.paths[file] for file in matcher.ranked(path)]
        found = _choose_file(store, row_of_path.get(path), candidates)
        if found is not None:
            new_path_of[path] = found

    if new_path_of:
        with store.changing() as contents:
            for table in (contents.clips, contents.recordings):
                paths = [new_path_of.get(path, path) for path in table.path.tolist()]
                table.put("path", np.arange(len(table)), paths)
    unmatched_count = len(missing) - len(new_path_of)
    if unmatched_count:
        report.skipped.append(f"{counted(unmatched_count, 'file')} had no match in {folder}")
    return len(new_path_of)


def _choose_file(store: StoreView, row: int | None, candidates: list[str]) -> str | None:
    """Return the first candidate with the clip's audio or, if that is unknown, the only one."""
    if row is None or not store.clips.hash[row]:
        return candidates[0] if len(candidates) == 1 else None
    return next((path for path in candidates if _has_audio_of(store, row, path)), None)


def _has_audio_of(store: StoreView, row: int, path: str) -> bool:
    """Return whether a file holds the clip's audio as it was last read, or as it was imported."""
    span = clip_span(store, row)
    try:
        sound = read_for_model(replace(span, path=store.audio_path(path)), None)
    except Unreadable:
        return False
    clips = store.clips
    found_hash = clip_hash(store, row, sound)
    if found_hash == clips.hash[row]:
        return clips.channels_hash[row] in (0, sound.channels_hash)
    return bool(found_hash == clips.first_hash[row])
