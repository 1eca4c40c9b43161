"""Find the files that belong with a store's deployments, and that the store does not have."""

import os
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import cache
from pathlib import Path, PurePath

import numpy as np

from whaleview.audio.finding import is_audio, is_compressed, is_system_folder, unconverted_files
from whaleview.audio.name_stamps import STAMP_MARK
from whaleview.base.arrays import Floats, Mask
from whaleview.base.files import file_status
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted
from whaleview.importing.recording_files import full_path, known_paths, look_at
from whaleview.store.contents import Contents
from whaleview.store.date_folders import without_possible_dates
from whaleview.store.dating import read_names, recording_names, utc_starts_s
from whaleview.store.deployment_finding import find_deployments
from whaleview.store.deployments import OVERRUN_S, DayClock
from whaleview.store.season_schema import NO_RECORDING, Recordings
from whaleview.store.view import StoreView


def find_new_files(
    season: StoreView | Contents,
    folder: Path,
    progress: Progress = silent,
    only_unconverted: bool = False,
) -> Recordings:
    """List the unknown audio and unconverted files that would join one of these deployments.

    They are looked for beside its recordings, and in folders that differ from theirs only in dates.
    None is opened, so the table has only what their paths say. It is in order of time.
    """
    recordings = season.recordings
    rows = recordings.deployment.filled()
    known = recording_names(recordings, rows)
    firsts = rows[np.unique(known.folder, return_index=True)[1]]
    known_folders = [path.rpartition("/")[0] for path in recordings.path.tolist(firsts)]
    # This rules out most of another site's files, whose names would be slow to read.
    beginnings = tuple(one.partition(STAMP_MARK)[0] for one in recordings.series.factorize(rows)[0])
    paths: list[str] = []
    for prefix, names in _list_related_folders(folder, known_folders, progress).items():
        names = [name for name in names if name.startswith(beginnings)]
        paths += [prefix + name for name in unconverted_files(names)]
        if not only_unconverted:
            paths += [prefix + name for name in names if is_audio(name)]
    if paths:
        clips = season.clips
        taken = {*known_paths(season), *clips.path.tolist(clips.recording == NO_RECORDING)}
        paths = [path for path in paths if path not in taken]
    if not paths:
        return Recordings()

    dated = read_names(season, paths)
    files = Recordings(
        len(paths),
        path=paths,
        series=dated.series,
        name_time=dated.name_time,
        name_offset=dated.name_offset,
    )
    is_of_series = dated.is_dated & np.isin(dated.series, known.series)
    files = files.take(is_of_series)
    deployments = find_deployments(season, dated.take(is_of_series))
    files.put("deployment", slice(None), deployments)
    starts_s = utc_starts_s(season, deployments, files.name_time, files.name_offset)
    files.put("start", slice(None), starts_s)
    files = files.take(np.isin(deployments, season.deployments.name.encoded))
    files = files.take(~_are_converted_elsewhere(files, recordings))
    return files.take(np.argsort(files.timeline_starts_s(), kind="stable"))


def files_to_add(
    season: StoreView | Contents,
    folder: Path,
    report: Report,
    progress: Progress = silent,
    only_unconverted: bool = False,
) -> list[str]:
    """Return the new files that reach into a deployment's days, or have come since the last scan.

    The others were there when the user chose what to scan, so they are only mentioned.
    """
    files = find_new_files(season, folder, progress, only_unconverted)
    if not len(files):
        return []
    paths = [full_path(folder, path) for path in files.path.tolist()]
    scanned_ns = 1e9 * np.fmax.reduce(season.runs.time, initial=np.nan)
    is_chosen = np.array([file_status(path)[2] > scanned_ns for path in paths])
    recordings = season.recordings
    for name in season.deployments.name.tolist():
        indices = np.flatnonzero(files.deployment.equals(name))
        if not len(indices):
            continue
        clock = DayClock.of(season, name)
        first_day, last_day = clock.first_and_last_days(recordings)
        first_s = clock.midnight_s(first_day)
        end_s = clock.midnight_s(last_day + timedelta(1))
        starts_s = clock.starts_s(files)[indices]
        is_chosen[indices[(starts_s >= first_s) & (starts_s < end_s)]] = True
        is_own = recordings.deployment.equals(name)
        for before in np.flatnonzero(starts_s < first_s)[-1:].tolist():
            length_s = look_at(paths[indices[before]]).duration_s
            length_s = length_s or usual_length_s(recordings.duration[is_own])
            reach_s = min(starts_s[before] + length_s, clock.starts_s(recordings)[is_own].min())
            is_chosen[indices[before]] |= reach_s >= first_s + OVERRUN_S
    if not is_chosen.all():
        report.notes.append(
            f"Passed over {counted(int(np.sum(~is_chosen)), 'file')} of other days, in the same"
            " folders. To add them, open or scan their folder."
        )
    return files.path.tolist(is_chosen)


def usual_length_s(durations_s: Floats) -> float:
    """Return how long a file that cannot be read is taken to be, among files of these lengths."""
    known_s = durations_s[durations_s > 0]
    return float(np.median(known_s)) if len(known_s) else OVERRUN_S


def _are_converted_elsewhere(files: Recordings, recordings: Recordings) -> Mask:
    """Return which are SoundTrap files whose WAV the store has, wherever that is now."""

    def keys(table: Recordings) -> Iterable[tuple[str, str, float]]:
        columns = (table.deployment.tolist(), table.series.tolist(), table.name_time.tolist())
        return zip(*columns, strict=True)

    known = set(keys(recordings.take(np.isin(recordings.name_time, files.name_time))))
    pairs = zip(files.path.tolist(), keys(files), strict=True)
    return np.array([is_compressed(path) and key in known for path, key in pairs], bool)


def _list_related_folders(
    store_folder: Path, known: Iterable[str], progress: Progress
) -> dict[str, Sequence[str]]:
    """List these stored folders, those that differ only in dates, and the dated ones inside them.

    Returns the names of each folder's files, by the text that a store puts before them.
    """
    listing = cache(_list_folder)
    undated = cache(without_possible_dates)
    prefixes = {full_path(store_folder, one): f"{one}/" if one else "" for one in known}

    @cache
    def like(folder: str) -> tuple[str, ...]:
        parent, name = os.path.split(folder)
        if not name:
            return (folder,)
        if undated(name) == name:
            return tuple(os.path.join(above, name) for above in like(parent))
        return within(like(parent), undated(name))

    @cache
    def within(parents: tuple[str, ...], rest: str) -> tuple[str, ...]:
        return tuple(
            os.path.join(parent, name)
            for parent in parents
            for name in listing(parent)[0]
            if undated(name) == rest
        )

    # The known folders come first, since a link may lead to one of them by another path.
    related = {one for group in {like(folder) for folder in prefixes} for one in group}
    waiting = [*prefixes, *sorted(related - prefixes.keys())]
    visited = set()
    names = {}
    for done, folder in enumerate(waiting):
        progress("Looking for new recordings", done / len(waiting))
        real_folder = os.path.realpath(folder)
        if real_folder not in visited:
            visited.add(real_folder)
            names[prefixes.get(folder) or _prefix(folder, store_folder)] = listing(folder)[1]
            waiting += within((folder,), "")
    return names


def _list_folder(folder: str) -> tuple[Sequence[str], Sequence[str]]:
    """Return the names of a folder's subfolders and of its files. It may be on a missing drive."""
    subfolders = []
    files = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if not entry.is_dir():
                    files.append(entry.name)
                elif not is_system_folder(folder, entry.name):
                    subfolders.append(entry.name)
    except (OSError, ValueError):
        pass
    return sorted(subfolders), sorted(files)


def _prefix(folder: str, store_folder: Path) -> str:
    """Unlike `paths.prefix` this follows no link, so that the folder stays beside the others."""
    try:
        relative = os.path.relpath(folder, store_folder)
    except ValueError:  # on another Windows drive
        relative = folder
    return "" if relative == "." else PurePath(relative).as_posix().rstrip("/") + "/"
