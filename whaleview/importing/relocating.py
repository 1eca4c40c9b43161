"""Find a store's audio again after it has moved."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted
from whaleview.importing.clip_loading import clip_hash, clip_span, read_for_model
from whaleview.importing.inventory import Inventory
from whaleview.importing.name_matching import NameMatcher
from whaleview.importing.recording_files import GONE, known_paths, look_at_all, sizes_and_times
from whaleview.importing.recording_identity import Kinship, match_files
from whaleview.importing.recordings import move_files, refresh_recordings
from whaleview.store.contents import Contents
from whaleview.store.deployments import assign_deployments
from whaleview.store.schema import Clips
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store
from whaleview.store.view import StoreView


def relocate(store: Store, folder: Path, report: Report, progress: Progress = silent) -> int:
    """Point each missing file at the one in `folder` that has its audio.

    A recording may have been renamed or converted, but a clip must have kept its name. Returns how
    many files were found.
    """
    files = Inventory.of([folder], store.folder, report)
    missing = _missing_paths(store)
    with store.changing() as contents:
        _relocate_recordings(contents, store.folder, files.paths, report, progress)
        _relocate_clips(store, contents.clips, files.paths, missing, progress)
    unmatched_count = len(_missing_paths(store))
    if unmatched_count:
        report.skipped.append(f"{counted(unmatched_count, 'file')} had no match in {folder}")
    return len(missing) - unmatched_count


def _missing_paths(store: StoreView) -> set[str]:
    paths = {*store.recordings.path.tolist(), *store.clips.path.tolist()}
    return {path for path in paths if not os.path.exists(store.audio_path(path))}


def _relocate_recordings(
    contents: Contents, folder: Path, paths: Sequence[str], report: Report, progress: Progress
) -> None:
    refresh_recordings(contents, folder, report, progress)
    recordings = contents.recordings
    is_gone = sizes_and_times(folder, recordings.path.tolist())[:, 0] == GONE
    if not is_gone.any():
        return
    known = known_paths(contents)
    paths = [path for path in paths if path not in known]
    looks = look_at_all(folder, paths, progress)
    matches = match_files(contents, folder, paths, looks, progress, only_moved=True)
    moved = [index for index, match in enumerate(matches) if match.kinship is Kinship.MOVED]
    rows = np.array([matches[index].row for index in moved], np.int64)
    moved_looks = [looks[index] for index in moved]
    move_files(contents, folder, rows, [paths[index] for index in moved], moved_looks, report)
    assign_deployments(contents, folder.name)


def _relocate_clips(
    store: StoreView, clips: Clips, paths: Sequence[str], missing: set[str], progress: Progress
) -> None:
    """Find the files of the clips that have no recording."""
    matcher = NameMatcher([], paths)
    rows = np.flatnonzero(clips.recording == NO_RECORDING)
    old_paths = clips.path.tolist(rows)
    # One clip of each file is enough to check that a candidate holds the same audio.
    row_of_path = dict(zip(old_paths, rows.tolist(), strict=True))
    wanted = [path for path in row_of_path if path in missing]
    new_path_of = {}
    for index, path in enumerate(wanted):
        progress("Looking for the audio", index / len(wanted))
        candidates = [paths[file] for file in matcher.ranked(path)]
        new_path_of[path] = choose_file(store, row_of_path[path], candidates) or path
    clips.put("path", rows, [new_path_of.get(path, path) for path in old_paths])


def choose_file(store: StoreView, row: int, candidates: list[str]) -> str | None:
    """Return the first candidate with the clip's audio or, if that is unknown, the only one."""
    if not store.clips.hash[row]:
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
