"""Decide whether a file at a new path is a recording that the store has, or a copy of one.

A recording is identified by its fingerprint with the time in its name. A fingerprint samples only
a little of the audio, so two files that both exist are also compared whole. A copy in another
format may be rounded otherwise, and is found by its name. Another site's file is never a copy.
"""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

import numpy as np

from whaleview.audio.fingerprint import CONSTANT_AUDIO, have_same_audio
from whaleview.audio.reading import Span, Unreadable
from whaleview.base.progress import Progress
from whaleview.importing.clip_loading import read_for_model
from whaleview.importing.name_matching import shared_folder_count
from whaleview.importing.recording_files import FileLook, full_path
from whaleview.importing.site_comparison import SiteComparison
from whaleview.store.contents import Contents
from whaleview.store.copy_evidence import is_copy_name, stem
from whaleview.store.dating import read_names
from whaleview.store.season_schema import RecordingState


class Kinship(Enum):
    """How a file is related to the recording that it was matched with."""

    NEW = auto()  # it is the first file of a recording that the store lacks
    MOVED = auto()  # the recording's earlier file is gone
    COPY = auto()


@dataclass(frozen=True, slots=True)
class FileMatch:
    """The recording that a file holds. New recordings are numbered on from the store's last."""

    row: int
    kinship: Kinship
    repeats_other_site: bool = False  # it is new, although another site has the same audio


@dataclass(frozen=True, slots=True)
class _File:
    """A file, with all that can identify it."""

    path: str
    fingerprint: int
    name_time: float | None
    duration_s: float
    bit_depth: int
    size: int
    modified_ns: int

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def stem(self) -> str:
        return stem(self.path)

    @property
    def is_distinctive(self) -> bool:
        return self.fingerprint > CONSTANT_AUDIO

    def may_be_conversion_of(self, other: "_File") -> bool:
        """Return whether two files of one length are in different lossless formats."""
        formats = {(os.path.splitext(one.path)[1].lower(), one.bit_depth) for one in (self, other)}
        are_lossless = self.bit_depth > 0 and other.bit_depth > 0
        return are_lossless and len(formats) > 1 and self.duration_s == other.duration_s

    def has_status_of(self, other: "_File") -> bool:
        return (self.size, self.modified_ns) == (other.size, other.modified_ns)


def match_files(
    contents: Contents,
    folder: Path,
    paths: Sequence[str],
    looks: Sequence[FileLook],
    progress: Progress,
    only_moved: bool = False,
) -> list[FileMatch]:
    """Match files, which are at paths that no recording has, with the store's recordings.

    With `only_moved`, the slow comparison that finds copies is left out, and they count as new.
    """
    name_times = read_names(contents, list(paths)).name_time.tolist()
    files = [
        _File(
            path,
            look.fingerprint,
            _or_none(time),
            look.duration_s,
            look.audio.bit_depth if look.audio else 0,
            look.size,
            look.modified_ns,
        )
        for path, look, time in zip(paths, looks, name_times, strict=True)
    ]
    matcher = _Matcher(contents, folder, files, SiteComparison(contents, paths, looks))
    first_alike: dict[tuple[int, float | None], int] = {}

    def rank(index: int) -> tuple[bool, int, bool, int]:
        """Silent and unreadable files are known by their neighbours, so they come last.

        Of files that are alike, the original is one with a recording's name, or else the shortest.
        """
        file = files[index]
        first = first_alike.setdefault((file.fingerprint, file.name_time), index)
        if not file.is_distinctive:
            return (True, index, False, 0)
        return (False, first, not matcher.has_namesake(file), len(file.stem))

    order = sorted(range(len(files)), key=rank)
    matches = {}
    for done, index in enumerate(order):
        progress("Looking for copies", done / len(order))
        matches[index] = matcher.match(files[index], only_moved)
    return [matches[index] for index in range(len(files))]


class _Matcher:
    """The recordings that these files could be, which grow as the files are matched."""

    def __init__(
        self, contents: Contents, folder: Path, files: Sequence[_File], sites: SiteComparison
    ) -> None:
        self._sites = sites
        self._contents = contents
        self._folder = folder
        recordings = contents.recordings
        self._count = len(recordings)
        self._files: dict[int, _File] = {}
        self._with_identity: defaultdict[tuple[int, float | None], list[int]] = defaultdict(list)
        self._with_fingerprint: defaultdict[int, list[int]] = defaultdict(list)
        self._with_stem: defaultdict[str, list[int]] = defaultdict(list)
        # Each folder, with one from which files were moved or copied to it.
        self._links = {
            (copy.rpartition("/")[0], original.rpartition("/")[0])
            for copy, original in zip(
                contents.copies.path.tolist(),
                recordings.path.tolist(contents.copies.recording),
                strict=True,
            )
        }
        wanted = np.array([file.fingerprint for file in files], np.uint64)
        is_relevant = recordings.fingerprint <= CONSTANT_AUDIO
        is_relevant |= np.isnan(recordings.name_time)
        is_relevant |= np.isin(recordings.name_time, [file.name_time or 0.0 for file in files])
        rows = np.flatnonzero(is_relevant | np.isin(recordings.fingerprint, wanted))
        if not all(wanted):
            rows = np.arange(len(recordings))  # any of them may have become unreadable
        for row, path in zip(rows.tolist(), recordings.path.tolist(rows), strict=True):
            file = _File(
                path,
                int(recordings.fingerprint[row]),
                _or_none(float(recordings.name_time[row])),
                float(recordings.duration[row]),
                int(recordings.bit_depth[row]),
                int(recordings.file_size[row]),
                int(recordings.file_modified_ns[row]),
            )
            self._add(row, file)
            self._with_fingerprint[file.fingerprint].append(row)

    def has_namesake(self, file: _File) -> bool:
        return file.stem in self._with_stem

    def match(self, file: _File, only_moved: bool) -> FileMatch:
        of_other_sites = []
        for row in self._candidates(file):
            known = self._files[row]
            if self._is_of_other_site(file, row):
                of_other_sites.append(row)
            elif self._is_gone(row) or self._has_lost(row, file):
                self._links.add((file.folder, known.folder))
                self._add(row, file)
                return FileMatch(row, Kinship.MOVED)
            elif not only_moved and self._has_audio_of(file, row):
                return self._as_copy(file, row)
        for row in [] if only_moved else self._conversions(file):
            if not self._is_of_other_site(file, row) and self._has_audio_of(file, row):
                return self._as_copy(file, row)
        repeats = not only_moved and any(self._has_audio_of(file, row) for row in of_other_sites)
        self._add(self._count, file)
        self._count += 1
        return FileMatch(self._count - 1, Kinship.NEW, repeats)

    def _as_copy(self, file: _File, row: int) -> FileMatch:
        self._links.add((file.folder, self._files[row].folder))
        return FileMatch(row, Kinship.COPY)

    def _has_audio_of(self, file: _File, row: int) -> bool:
        return have_same_audio(self._full_path(self._files[row]), self._full_path(file))

    def _is_of_other_site(self, file: _File, row: int) -> bool:
        """Return whether its name, or its neighbours, show that a file is not this recording."""
        known = self._files[row]
        if None in (file.name_time, known.name_time):
            return False
        agreement = self._sites.agreement(file.path, known.path)
        if self._is_gone(row):
            # It has most likely been moved or renamed, unless its drive is only disconnected.
            return agreement.different > agreement.same
        return agreement.shows_two_sites or not is_copy_name(file.path, known.path)

    def _conversions(self, file: _File) -> list[int]:
        """Return the recordings from which a file may differ only by rounding."""
        return [
            row
            for row in self._with_stem.get(file.stem, ())
            if file.is_distinctive
            and file.fingerprint != self._files[row].fingerprint
            and file.may_be_conversion_of(self._files[row])
        ]

    def _add(self, row: int, file: _File) -> None:
        self._files[row] = file
        self._with_identity[file.fingerprint, file.name_time].append(row)
        self._with_stem[file.stem].append(row)

    def _candidates(self, file: _File) -> list[int]:
        """Return the recordings that a file may hold, the likeliest first."""
        namesakes = sorted(
            self._with_stem.get(file.stem, ()),
            key=lambda row: (
                not self._is_linked(file, row),
                -shared_folder_count(file.path, self._files[row].path),
            ),
        )
        unread = [row for row in namesakes if self._may_be_unread(file, row)]
        if not file.is_distinctive:
            return [row for row in namesakes if self._may_be_featureless(file, row)] + unread
        same = self._with_identity.get((file.fingerprint, file.name_time), [])
        return [row for row in namesakes if row in same] + same + unread + self._renamed(file)

    def _renamed(self, file: _File) -> list[int]:
        """Return any recording whose file was renamed to this, with another time in its name."""
        rows = self._with_fingerprint.get(file.fingerprint, [])
        if len(rows) != 1:
            return []
        known = self._files[rows[0]]
        is_plausible = file.has_status_of(known) or None in (file.name_time, known.name_time)
        return rows if is_plausible and self._is_gone(rows[0]) else []

    def _may_be_featureless(self, file: _File, row: int) -> bool:
        """Two sites' silent or empty files can be alike in every way but where they lie."""
        known = self._files[row]
        if file.fingerprint:
            is_alike = (file.fingerprint, file.duration_s) == (known.fingerprint, known.duration_s)
        else:
            is_alike = file.size == known.size
        if not is_alike:
            return False
        if self._is_linked(file, row):
            return True
        if self._is_gone(row):
            return file.has_status_of(known)
        return os.path.realpath(self._full_path(file)) == os.path.realpath(self._full_path(known))

    def _may_be_unread(self, file: _File, row: int) -> bool:
        """A recording from an older store has only its name, its length and its clips to go by."""
        known = self._files[row]
        is_unread = not known.fingerprint and known.duration_s > 0
        if not is_unread or abs(file.duration_s - known.duration_s) > 1e-6:
            return False
        return self._is_gone(row) and self._holds_a_clip(file, row)

    def _holds_a_clip(self, file: _File, row: int) -> bool:
        """Return whether a file has the audio of one of a recording's clips, if any was read."""
        clip = self._read_clips.get(row)
        if clip is None:
            return True
        clips = self._contents.clips
        start_s = float(clips.start[clip])
        end_s = float(clips.end[clip])
        span = Span(self._full_path(file), int(clips.channel[clip]), start_s, end_s)
        try:
            return read_for_model(span, None).hash in (clips.hash[clip], clips.first_hash[clip])
        except Unreadable:
            return False

    @cached_property
    def _read_clips(self) -> dict[int, int]:
        """The row of one clip that has been read, for each recording that has any."""
        clips = self._contents.clips
        rows = np.flatnonzero(clips.hash)
        return dict(zip(clips.recording[rows].tolist(), rows.tolist(), strict=True))

    def _is_linked(self, file: _File, row: int) -> bool:
        folder = self._files[row].folder
        return folder == file.folder or (file.folder, folder) in self._links

    def _has_lost(self, row: int, file: _File) -> bool:
        """Return whether a recording's own file can no longer be read, and this one can."""
        recordings = self._contents.recordings
        if row >= len(recordings) or self._files[row].path != recordings.path[row]:
            return False
        return file.is_distinctive and recordings.state[row] == RecordingState.UNREADABLE

    def _is_gone(self, row: int) -> bool:
        return not os.path.exists(self._full_path(self._files[row]))

    def _full_path(self, file: _File) -> str:
        return full_path(self._folder, file.path)


def _or_none(time: float) -> float | None:
    """NaN equals nothing, so it cannot be part of a key."""
    return None if math.isnan(time) else time
