"""Find the recordings of a store that are copies of one another. whaleview 0.1 kept them all."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from whaleview.audio.fingerprint import have_same_audio
from whaleview.audio.reading import printable
from whaleview.base.arrays import Array, Ints
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted, some_of
from whaleview.importing.recording_files import full_path, hash_or_zero
from whaleview.importing.site_comparison import SiteComparison
from whaleview.store.contents import Contents
from whaleview.store.copy_evidence import formats, is_copy_name, is_whole
from whaleview.store.recording_joining import join_recordings
from whaleview.store.season_schema import Recordings


def join_stored_copies(
    contents: Contents, folder: Path, report: Report, progress: Progress
) -> Ints:
    """Make each recording that repeats another a copy of it. Returns every recording's new row.

    Only a scan calls this, as it begins, because a scan that is under way relies on the rows.
    """
    recordings = contents.recordings
    originals = np.arange(len(recordings))
    sites = SiteComparison(contents)
    pairs = sorted(set(_likely_copies(recordings)))
    for done, (row, other) in enumerate(pairs):
        progress("Looking for copies", done / len(pairs))
        paths = (recordings.path[row], recordings.path[other])
        is_open = originals[row] == row and originals[other] == other
        if (
            is_open
            and is_copy_name(*paths)
            and not sites.agreement(*paths).shows_two_sites
            and have_same_audio(*(full_path(folder, path) for path in paths))
        ):
            originals[other] = row
    copies = np.flatnonzero(originals != np.arange(len(originals)))
    if not len(copies):
        return originals
    copy_paths = recordings.path.tolist(copies)
    is_same_size = recordings.file_size[copies] == recordings.file_size[originals[copies]]
    hashes = [
        0 if is_same else hash_or_zero(full_path(folder, path))
        for path, is_same in zip(copy_paths, is_same_size, strict=True)
    ]
    recordings.put("file_hash", copies, hashes)
    report_copies(copy_paths, report)
    return join_recordings(contents, originals)


def report_copies(paths: list[str], report: Report) -> None:
    """Name the files that were found to be copies."""
    if paths:
        names = some_of([printable(path) for path in paths])
        report.notes.append(
            f"{counted(len(paths), 'file')} had the same audio as another, which counts once:"
            f" {names}."
        )


def _likely_copies(recordings: Recordings) -> Iterator[tuple[int, int]]:
    """Yield pairs of rows, the lower first, with one time and one fingerprint or two formats."""
    rows = np.flatnonzero(is_whole(recordings) & (recordings.left_out == 0))
    times_s = np.nan_to_num(recordings.name_time)
    for first, second in _alike(rows, times_s, recordings.fingerprint):
        yield from zip(first.tolist(), second.tolist(), strict=True)
    rows = rows[(recordings.bit_depth[rows] > 0) & np.isfinite(recordings.name_time[rows])]
    for first, second in _alike(rows, times_s, recordings.duration, recordings.deployment.ranks()):
        is_converted = formats(recordings, first) != formats(recordings, second)
        yield from zip(first[is_converted].tolist(), second[is_converted].tolist(), strict=True)


def _alike(rows: Ints, *columns: Array) -> Iterator[tuple[Ints, Ints]]:
    """Yield all the pairs of these ascending rows that are equal in every column."""
    rows = rows[np.lexsort([column[rows] for column in columns])]
    for step in range(1, len(rows)):
        first = rows[:-step]
        second = rows[step:]
        is_equal = np.logical_and.reduce([column[first] == column[second] for column in columns])
        if not is_equal.any():
            return
        yield first[is_equal], second[is_equal]
