"""Another store's work on this store's audio, as when a subfolder of reviewed work is opened."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Array, Ints, Mask, look_up
from whaleview.store.clip_times import loose_clips
from whaleview.store.contents import Contents
from whaleview.store.deployment_editing import move_to_deployment
from whaleview.store.paths import rebase, split_paths
from whaleview.store.schema import CALLS_SETTING
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store
from whaleview.store.text import TextColumn, decode_path
from whaleview.store.view import StoreView


@dataclass(frozen=True)
class EarlierWork:
    """What another store has on this store's audio, and this one lacks."""

    path: Path
    clip_count: int  # with a verdict, a note or the like
    recording_count: int  # that were searched


def audio_folders(store: StoreView) -> list[Path]:
    """Return the folders that hold the store's clips and recordings."""
    folders = np.unique(split_paths(_files(store))[0])
    return [Path(os.path.normpath(store.folder / decode_path(one))) for one in folders.tolist()]


def find_earlier_work(store: StoreView, path: Path, folders: Sequence[Path]) -> EarlierWork | None:
    """Look in the store at `path`, at the part that `part_on_audio` gives."""
    part = part_on_audio(store, Store.open(path, read_only=True), folders)
    # One action may cover clips of two folders, of which only one has been brought in.
    their_files = rebase(part.clips.path.encoded, part.folder, store.folder)[part.events.clip]
    our_files = store.clips.path.encoded[store.events.clip]
    _, file_ids = np.unique(np.append(their_files, our_files), return_inverse=True)
    keys = np.append(part.events.action, store.events.action) + file_ids.astype(np.uint64)
    is_known = np.isin(keys[: len(part.events)], keys[len(part.events) :])
    # A file that is known here by the path of its copy has other keys.
    is_known |= np.isin(part.events.action, store.events.action) & ~np.isin(
        their_files, np.append(store.clips.path.encoded, store.recordings.path.encoded)
    )
    searched = part.coverage.recording[~np.isin(part.coverage.run, store.runs.id)]
    paged = part.pages.recording[~np.isin(part.pages.action, store.pages.action)]
    searched = np.append(searched, paged)
    counts = (len(np.unique(part.events.clip[~is_known])), len(np.unique(searched)))
    return EarlierWork(path, *counts) if any(counts) else None


def part_on_audio(store: StoreView, other: StoreView, folders: Sequence[Path]) -> Store:
    """Return all that the other store has on this store's files, and on any in these folders.

    The folders take in files that have gone since, whose verdicts still count.
    """
    own_files = np.unique(_files(store))
    real_folders = [Path(os.path.realpath(folder)) for folder in folders]

    def are_ours(paths: Array) -> Mask:
        distinct, folder_of_path = np.unique(split_paths(paths)[0], return_inverse=True)
        places = (Path(os.path.realpath(other.folder / decode_path(one))) for one in distinct)
        is_within = np.array([any(map(one.is_relative_to, real_folders)) for one in places], bool)
        _, is_own = look_up(own_files, rebase(paths, other.folder, store.folder))
        return np.asarray(is_own | is_within[folder_of_path])

    part = other._contents.snapshot()
    is_our_copy = are_ours(part.copies.path.encoded)
    is_our_recording = are_ours(part.recordings.path.encoded)
    is_our_recording[part.copies.recording[is_our_copy]] = True
    is_our_clip = are_ours(part.clips.path.encoded)
    is_our_clip |= np.append(is_our_recording, False)[part.clips.recording]
    part.copies = part.copies.take(is_our_copy)
    part.keep_clips(is_our_clip)
    _keep_recordings(part, is_our_recording)
    return Store(part, other.folder)


def adopt_choices(store: Store, part: StoreView) -> None:
    """Take over what a merge leaves to each store: sites' names, left-out files, calls for a day.

    A site that has been named in this store keeps its name.
    """
    theirs = part.recordings
    paths = rebase(theirs.path.encoded, part.folder, store.folder)
    with store.changing() as contents:
        if CALLS_SETTING in part.settings:
            contents.settings.setdefault(CALLS_SETTING, part.settings[CALLS_SETTING])
        ours = contents.recordings
        order = ours.path.argsort()
        positions, is_shared = look_up(ours.path.encoded[order], paths)
        rows = order[positions[is_shared]]
        ours.put("left_out", rows, ours.left_out[rows] | theirs.left_out[is_shared])
        is_free = ~np.isin(ours.deployment.encoded[rows], _named_sites(store).encoded)
        for name in _named_sites(part).tolist():
            is_moved = is_free & theirs.deployment.equals(name, is_shared)
            is_moved &= np.isfinite(ours.name_time[rows])
            if is_moved.any():
                move_to_deployment(contents, rows[is_moved], name)


def _named_sites(store: StoreView) -> TextColumn:
    return store.deployments.take(store.deployments.named_by_user == 1).name


def _files(store: StoreView) -> Array:
    loose = store.clips.path.encoded[store.clips.recording == NO_RECORDING]
    return np.concatenate([loose, store.recordings.path.encoded, store.copies.path.encoded])


def _keep_recordings(contents: Contents, is_kept: Mask) -> None:
    """Drop the others, whose clips must be gone, with the sites and runs that only they had."""
    new_rows: Ints = np.append(np.cumsum(is_kept) - 1, NO_RECORDING)
    contents.recordings = contents.recordings.take(is_kept)
    contents.coverage = contents.coverage.take(is_kept[contents.coverage.recording])
    contents.pages = contents.pages.take(is_kept[contents.pages.recording])
    # A box that is in one of these now may have been in another recording before.
    contents.events = contents.events.take(np.append(is_kept, True)[contents.events.recording])
    tables = (contents.clips, contents.events, contents.copies, contents.coverage, contents.pages)
    for table in tables:
        table.put("recording", slice(None), new_rows[table.recording])
    run_ids = np.append(contents.coverage.run, contents.detections.run)
    contents.runs = contents.runs.take(np.isin(contents.runs.id, run_ids))
    sites = np.append(contents.recordings.deployment.encoded, loose_clips(contents).deployment)
    is_used = np.isin(contents.deployments.name.encoded, sites)
    contents.deployments = contents.deployments.take(is_used)
