"""Measure audio files, to tell recordings from clips."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from whaleview.audio.reading import file_facts
from whaleview.base.limits import MIN_RATE_HZ
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.importing.clip_loading import as_unreadable
from whaleview.importing.duration_bounds import max_duration_s

# A longer file that no table labels as a whole is a recording to scan, not a clip to review.
LONGEST_CLIP_S = 120.0
# An uncompressed file takes at least a byte for each sample, so one of this size is a clip.
SMALL_FILE_BYTES = int(LONGEST_CLIP_S * MIN_RATE_HZ)
UNCOMPRESSED_SUFFIXES = (".wav", ".wave", ".rf64", ".aif", ".aiff")
FILES_PER_STEP = 1024


def durations_s(folder: Path, paths: Sequence[str], report: Report) -> dict[str, float]:
    """Return each file's duration by its path in `folder`, with 0 for one that cannot be read."""
    durations = {}
    for path in paths:
        full_path = os.path.join(folder, path)
        try:
            durations[path] = file_facts(full_path).duration_s
        except Exception as error:
            report.skipped.append(str(as_unreadable(full_path, "read", error)))
            durations[path] = 0.0
    return durations


def long_durations_s(
    folder: Path, paths: Sequence[str], progress: Progress = silent
) -> dict[str, float]:
    """Return the duration of each file that is too long for a clip, by its path in `folder`.

    A file that cannot be read is left out. It is reported when it is read as a clip.
    """
    prefix = os.path.join(folder, "")
    # A small WAV or AIFF could be long only if it were compressed after all, so one file of each
    # size is checked. A folder of thousands of equal clips then costs one header.
    settled_sizes: set[int] = set()
    durations = {}
    for index, path in enumerate(paths):
        if index % FILES_PER_STEP == 0:
            progress("Listing the files", index / len(paths))
        full_path = path if os.path.isabs(path) else prefix + path
        size = _ordinary_file_size(full_path)
        is_small = size <= SMALL_FILE_BYTES and path.lower().endswith(UNCOMPRESSED_SUFFIXES)
        if not size or (is_small and size in settled_sizes):
            continue
        if max_duration_s(full_path, size) <= LONGEST_CLIP_S:
            if is_small:
                settled_sizes.add(size)
            continue
        with suppress(Exception):
            duration_s = file_facts(full_path).duration_s
            if duration_s > LONGEST_CLIP_S:
                durations[path] = duration_s
    return dict(sorted(durations.items()))


def _ordinary_file_size(path: str) -> int:
    """Return 0 for a missing file, and for a pipe or device, which opening might wait on."""
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return status.st_size if stat.S_ISREG(status.st_mode) else 0
