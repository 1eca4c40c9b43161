"""A store's audio files end to end, as Raven counts time through them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from whaleview.audio.errors import printable
from whaleview.store.season_schema import NO_RECORDING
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
    of a recording is not in the sequence.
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
        start_s += durations_s[path]
    return files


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
