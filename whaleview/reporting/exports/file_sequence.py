"""A store's audio files end to end, as Raven counts time through them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.errors import printable
from whaleview.base.arrays import Ints, Mask
from whaleview.store.copy_evidence import SAME_LENGTH_S
from whaleview.store.season_schema import NO_RECORDING, Recordings, RecordingState
from whaleview.store.view import StoreView


@dataclass(frozen=True, slots=True)
class ListedFile:
    """One audio file of a store."""

    name: str  # its path without the folders that all the files share, so no other file's
    has_namesake: bool  # another file has the same name, in any letter case or format
    start_s: float  # in the sequence
    rate_hz: int  # this and the channel count are 0 if the store does not know them
    channel_count: int


def listed_files(store: StoreView) -> dict[str, ListedFile]:
    """Describe each of the store's files by its stored path, without opening any.

    Files that are not recordings with a time come first, in order of the names that they were
    imported under. The rest follow in order of time. So moving a folder shifts nothing, and a copy
    of a recording is not in the sequence. Nor is a second file of a deployment with the start and
    length of another. Files that only overlap count in full, as they do in Raven.
    """
    recordings = store.recordings
    clips = store.clips
    paths = recordings.path.tolist()
    names = [path.rpartition("/")[2] for path in paths]
    durations_s = dict(zip(paths, recordings.duration.tolist(), strict=True))
    loose = np.flatnonzero((clips.recording == NO_RECORDING) & (clips.removed == 0))
    loose_ends_s = np.nan_to_num(clips.end[loose]).tolist()
    for path, name, end_s in zip(
        clips.path.tolist(loose), clips.name.tolist(loose), loose_ends_s, strict=True
    ):
        if path not in durations_s:
            paths.append(path)
            names.append(name)
        durations_s[path] = max(end_s, durations_s.get(path, 0.0))

    padding = (0, len(paths) - len(recordings))
    starts_s = np.where(
        np.isnan(recordings.start), recordings.timeline_starts_s(), recordings.start
    )
    times_s = np.pad(
        np.nan_to_num(starts_s, nan=-np.inf), padding, constant_values=-np.inf
    ).tolist()
    rates_hz = np.pad(recordings.rate_hz, padding).tolist()
    channel_counts = np.pad(recordings.channels, padding).tolist()
    shared_depth = _shared_folder_depth(paths)
    stem_counts = Counter(map(_stem, paths))
    twins = _twins(recordings)
    files = {}
    start_s = 0.0
    for index in sorted(range(len(paths)), key=lambda index: (times_s[index], names[index])):
        path = paths[index]
        files[path] = ListedFile(
            name=printable(path.split("/", shared_depth)[-1]),
            has_namesake=stem_counts[_stem(path)] > 1,
            start_s=start_s,
            rate_hz=rates_hz[index],
            channel_count=channel_counts[index],
        )
        if index not in twins:
            start_s += durations_s[path]
    for index, listed in twins.items():
        file = files[paths[listed]]
        is_same_name = recordings.series[index] == recordings.series[listed]
        if not (is_same_name and _is_second_choice(recordings, np.array([index]))[0]):
            # Its audio may be its own, so a table must still name it.
            file = replace(files[paths[index]], start_s=file.start_s)
        files[paths[index]] = file
    return files


def _twins(recordings: Recordings) -> dict[int, int]:
    """Return the row that is listed in place of each that has its deployment, start and length."""
    starts_s = recordings.timeline_starts_s()
    deployments = recordings.deployment.ranks()
    rows = np.flatnonzero(np.isfinite(starts_s))
    rows = rows[
        np.lexsort((_is_second_choice(recordings, rows), starts_s[rows], deployments[rows]))
    ]
    is_repeat = (np.diff(starts_s[rows]) == 0) & (np.diff(deployments[rows]) == 0)
    twins = {}
    listed: list[int] = []  # of the files with this start
    for position in np.flatnonzero(is_repeat).tolist():
        if position == 0 or not is_repeat[position - 1]:
            listed = [int(rows[position])]
        row = int(rows[position + 1])
        differences_s = np.abs(recordings.duration[listed] - recordings.duration[row])
        if differences_s.min() < SAME_LENGTH_S:
            twins[row] = listed[differences_s.argmin()]
        else:
            listed.append(row)
    return twins


def _is_second_choice(recordings: Recordings, rows: Ints) -> Mask:
    """Return which files are lossy or cannot be opened, so that a twin is better to work with."""
    state = recordings.state
    is_lost = state.equals(RecordingState.MISSING, rows)
    is_lost |= state.equals(RecordingState.UNREADABLE, rows)
    is_lossy = (recordings.bit_depth[rows] == 0) & (recordings.rate_hz[rows] > 0)
    return np.asarray(is_lost | is_lossy)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rsplit(".", 1)[0].casefold()


def _shared_folder_depth(paths: Iterable[str]) -> int:
    """Count the folders that all these paths begin with."""
    folders = {path.rpartition("/")[0] for path in paths}
    depth = 0
    for names in zip(*(folder.split("/") if folder else [] for folder in folders), strict=False):
        if len(set(names)) > 1:
            break
        depth += 1
    return depth
