"""Tell recordings, which are searched, from clips, which are reviewed whole."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from whaleview.audio.fingerprint import CONSTANT_AUDIO
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.limits import MIN_RATE_HZ
from whaleview.base.progress import Progress
from whaleview.importing.duration_bounds import max_duration_s
from whaleview.importing.recording_files import FileLook, look_at_all
from whaleview.store.contents import Contents
from whaleview.store.dating import DatedNames, read_names, recording_names
from whaleview.store.deployment_finding import series_of

# A longer file that no table labels as a whole is a recording to scan, not a clip to review.
LONGEST_CLIP_S = 120.0
# Files of this length or more are recordings too, if they begin at regular times.
SHORTEST_DUTY_CYCLE_S = 10.0
# A recorder may wake this much late, and names give whole seconds.
START_TOLERANCE_S = 2.0
# An uncompressed file takes at least a byte for each sample, so one of this size is a clip.
SMALL_FILE_BYTES = int(LONGEST_CLIP_S * MIN_RATE_HZ)
UNCOMPRESSED_SUFFIXES = (".wav", ".wave", ".rf64", ".aif", ".aiff")
FILES_PER_STEP = 1024


def choose_recordings(
    contents: Contents,
    folder: Path,
    paths: Sequence[str],
    clip_paths: Sequence[str],
    progress: Progress,
) -> dict[str, FileLook]:
    """Return those of these new files that are recordings, with what opening each one found.

    They are the long files, the rest of their series, the files of a duty cycle, and copies of any
    of those. `clip_paths` are known to be clips, so their series is no duty cycle.
    """
    bounds_s = _duration_bounds_s(folder, paths, progress)
    looks: dict[int, FileLook] = {}
    durations_s = np.zeros(len(paths))

    def look(is_wanted: Mask) -> None:
        indices = [index for index in np.flatnonzero(is_wanted).tolist() if index not in looks]
        found = look_at_all(folder, [paths[index] for index in indices], progress)
        looks.update(zip(indices, found, strict=True))
        durations_s[indices] = [one.duration_s for one in found]

    look(bounds_s > LONGEST_CLIP_S)
    is_chosen = durations_s > LONGEST_CLIP_S
    names = read_names(contents, list(paths))
    if (names.is_dated & ~is_chosen).any():
        series, has_recordings, has_clips = _series_of_files(contents, names, clip_paths)
        has_recordings[series[is_chosen & names.is_dated]] = True
        may_cycle = names.is_dated & ~(has_recordings | has_clips)[series]
        may_cycle &= bounds_s >= SHORTEST_DUTY_CYCLE_S
        may_cycle &= np.bincount(series[may_cycle], minlength=len(has_clips))[series] > 1
        look(may_cycle)
        cycling = np.flatnonzero(may_cycle & (durations_s >= SHORTEST_DUTY_CYCLE_S))
        has_recordings |= _are_regular(
            series[cycling], names.name_time[cycling], durations_s[cycling], len(has_clips)
        )
        is_chosen |= names.is_dated & has_recordings[series]
        times_s = np.append(contents.recordings.name_time, names.name_time[is_chosen])
        may_be_copy = ~is_chosen & np.isin(names.name_time, times_s)
        look(is_chosen | may_be_copy)
        fingerprints = np.zeros(len(paths), np.uint64)
        fingerprints[list(looks)] = np.array([one.fingerprint for one in looks.values()], np.uint64)
        known = np.append(contents.recordings.fingerprint, fingerprints[is_chosen])
        is_chosen |= may_be_copy & (fingerprints > CONSTANT_AUDIO) & np.isin(fingerprints, known)
    return {paths[index]: looks[index] for index in np.flatnonzero(is_chosen).tolist()}


def _series_of_files(
    contents: Contents, names: DatedNames, clip_paths: Sequence[str]
) -> tuple[Ints, Mask, Mask]:
    """Return each dated file's series, and for each series whether it has recordings, and clips."""
    recordings = recording_names(contents.recordings, np.isfinite(contents.recordings.name_time))
    clips = read_names(contents, list(clip_paths))
    dated = names.take(names.is_dated)
    distinct, indices = series_of(
        dated.followed_by(recordings).followed_by(clips.take(clips.is_dated))
    )
    of_files, of_recordings, of_clips = np.split(
        indices, np.cumsum([len(dated.series), len(recordings.series)])
    )
    series = np.zeros(len(names.series), np.intp)
    series[names.is_dated] = of_files
    has_recordings = np.isin(np.arange(len(distinct)), of_recordings)
    # A file in another folder that is named like a recording may be that one, silent or broken.
    is_namesake = np.isin(dated.series, recordings.series)
    has_recordings[of_files[is_namesake & np.isin(dated.name_time, recordings.name_time)]] = True
    return series, has_recordings, np.isin(np.arange(len(distinct)), of_clips)


def _are_regular(series: Ints, starts_s: Floats, durations_s: Floats, count: int) -> Mask:
    """Return, for each of `count` series, whether most of its files begin on a schedule.

    A file does if it follows the last one at once, after whole minutes, or after the same interval.
    """
    order = np.lexsort((starts_s, series))
    # A copy in another format has its original's start.
    is_step = (np.diff(series[order]) == 0) & (np.diff(starts_s[order]) > 0)
    earlier = order[:-1][is_step]
    steps_s = np.diff(starts_s[order])[is_step]
    owners = series[earlier]
    is_regular = np.abs(steps_s - durations_s[earlier]) <= START_TOLERANCE_S
    is_regular |= np.abs(steps_s - 60 * np.maximum(np.round(steps_s / 60), 1)) <= START_TOLERANCE_S
    is_repeat = (np.abs(np.diff(steps_s)) <= START_TOLERANCE_S) & (np.diff(owners) == 0)
    is_regular[1:] |= is_repeat
    is_regular[:-1] |= is_repeat
    is_regular &= steps_s >= SHORTEST_DUTY_CYCLE_S - START_TOLERANCE_S
    regular_counts = np.bincount(owners[is_regular], minlength=count)
    return np.asarray(2 * regular_counts > np.bincount(owners, minlength=count))


def _duration_bounds_s(folder: Path, paths: Sequence[str], progress: Progress) -> Floats:
    """Return the longest that each file can last, without decoding any. A missing one gets 0."""
    prefix = os.path.join(folder, "")
    # A small WAV or AIFF could be long only if it were compressed after all, so one file of each
    # size is checked. A folder of thousands of equal clips then costs one header.
    bound_of_size: dict[int, float] = {0: 0.0}
    bounds_s = []
    for index, path in enumerate(paths):
        if index % FILES_PER_STEP == 0:
            progress("Listing the files", index / len(paths))
        full_path = path if os.path.isabs(path) else prefix + path
        size = _ordinary_file_size(full_path)
        is_small = size <= SMALL_FILE_BYTES and path.lower().endswith(UNCOMPRESSED_SUFFIXES)
        if not size or (is_small and size in bound_of_size):
            bounds_s.append(bound_of_size[size])
            continue
        bounds_s.append(max_duration_s(full_path, size))
        if is_small and bounds_s[-1] <= LONGEST_CLIP_S:
            bound_of_size[size] = bounds_s[-1]
    return np.array(bounds_s)


def _ordinary_file_size(path: str) -> int:
    """Return 0 for a missing file, and for a pipe or device, which opening might wait on."""
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return status.st_size if stat.S_ISREG(status.st_mode) else 0
