"""Decide which clips of two stores are the same clip.

Two clips can be the same only if they have the same channel, span and sound. That is not enough,
because two different files can hold one sound. They must also be the same file, which is judged by
its path, the clip's name or the file's name, in that order, and last in any letter case. Each clip
matches at most one other. The sound is that of every channel that a clip allows, where both stores
know it.

A file that has been renamed is recognised only in a folder that is otherwise a copy of ours. When
in doubt, two clips are kept, because that loses nothing.
"""

import os
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np

from whaleview.base.arrays import Array, Ints, Mask
from whaleview.base.filesystem import folded
from whaleview.store.schema import Clips
from whaleview.store.text import decode_path

UNMATCHED = -1
# Copies of one file in several folders are told apart by this many of their path's last parts.
PATH_PARTS_COMPARED = 3
# A folder with fewer sounds than this can have them all in another folder by chance.
MIN_SOUNDS_IN_COPY = 5

# Returns, for some rows of a table of clips, the text that says which file each clip is from.
FileKey: TypeAlias = Callable[[Clips, Ints], list[bytes]]
# The file name and the id of the sound, for each clip in a folder.
FolderContents: TypeAlias = set[tuple[bytes, int]]


def match_clips(
    ours: Clips, theirs: Clips, folder: Path, known: tuple[Ints, Ints] | None = None
) -> tuple[Ints, int]:
    """Return our row, or `UNMATCHED`, for each of their clips, and how many were renamed.

    Paths are relative to `folder`. `known` has our rows and theirs of pairs that are settled.
    """
    matching = _Matching(ours, theirs)
    if known:
        matching.add_pairs(*known)
    for file_key in (_paths, _names):
        matching.pair_same_sounds(file_key)
    for part_count in range(PATH_PARTS_COMPARED, 0, -1):
        matching.pair_same_sounds(_path_endings(part_count))
    matching.pair_same_sounds(_file_names_in_any_case)
    for file_key in (_paths, _names):
        matching.pair_unread(file_key)
    renamed_count = matching.pair_renamed_files(folder)
    return matching.our_row_of, renamed_count


class _Matching:
    """The pairs found so far. Each method pairs some of the clips that are left."""

    def __init__(self, ours: Clips, theirs: Clips) -> None:
        self.our_row_of = np.full(len(theirs), UNMATCHED)
        self._ours = ours
        self._theirs = theirs
        self._is_ours_free = np.ones(len(ours), bool)
        both = (ours, theirs)
        span_ids = _combined_ids(
            np.concatenate([clips.channel for clips in both]),
            np.concatenate([clips.start.round(3) for clips in both]),
            np.concatenate([np.where(clips.whole_file, -1, clips.end.round(3)) for clips in both]),
        )
        channel_ids = _combined_ids(span_ids, np.concatenate([clips.first_hash for clips in both]))
        several_hashes = np.concatenate([_hashes_of_several_channels(clips) for clips in both])
        sound_ids = channel_ids
        if several_hashes.any():
            sound_ids = _combined_ids(channel_ids, several_hashes)
        self._ours_has_several, self._theirs_has_several = np.split(
            several_hashes != 0, [len(ours)]
        )
        # Equal for clips with the same channel and span.
        self._our_spans, self._their_spans = np.split(span_ids, [len(ours)])
        # Equal if they also have the same sound on that channel.
        self._our_channels, self._their_channels = np.split(channel_ids, [len(ours)])
        # Equal if they also have the same sound on all channels, or neither knows of another.
        self._our_sounds, self._their_sounds = np.split(sound_ids, [len(ours)])

    def pair_same_sounds(self, file_key: FileKey) -> None:
        """Pair clips that have been read, and have the same sound and file key."""
        our_rows, their_rows = self._free_rows_with_shared_sounds()
        self._pair(file_key, our_rows, their_rows, self._our_sounds, self._their_sounds)
        # Where one side knows only the stored channel, that is all that can be compared.
        for ours_allowed, theirs_allowed in (
            (_knows_one_channel_only(self._ours), self._theirs_has_several),
            (self._ours_has_several, _knows_one_channel_only(self._theirs)),
        ):
            our_rows, their_rows = self._free_rows(ours_allowed, theirs_allowed)
            self._pair(file_key, our_rows, their_rows, self._our_channels, self._their_channels)

    def pair_unread(self, file_key: FileKey) -> None:
        """Pair clips with the same span and file key, where at least one has never been read."""
        is_ours_unread = self._ours.first_hash == 0
        is_theirs_unread = self._theirs.first_hash == 0
        for ours_allowed, theirs_allowed in ((is_ours_unread, True), (True, is_theirs_unread)):
            our_rows, their_rows = self._free_rows(ours_allowed, theirs_allowed)
            self._pair(file_key, our_rows, their_rows, self._our_spans, self._their_spans)

    def pair_renamed_files(self, folder: Path) -> int:
        """Pair files with one sound and two names, in copies of one folder. Returns how many."""
        our_rows, their_rows = self._free_rows_with_shared_sounds()
        our_row_by_sound = _only_row_by_id(our_rows, self._our_sounds)
        their_row_by_sound = _only_row_by_id(their_rows, self._their_sounds)
        sounds = our_row_by_sound.keys() & their_row_by_sound.keys()
        if not sounds:
            return 0
        our_folders = _files_by_folder(self._ours, self._our_sounds)
        their_folders = _files_by_folder(self._theirs, self._their_sounds)

        @cache
        def are_copies(our_folder: bytes, their_folder: bytes) -> bool:
            # Within one folder, the absence of the old name is evidence enough.
            min_sounds = 1 if our_folder == their_folder else MIN_SOUNDS_IN_COPY
            return _are_copies(our_folders[our_folder], their_folders[their_folder], min_sounds)

        renamed_count = 0
        for sound in sounds:
            our_path = self._ours.path.encoded[our_row_by_sound[sound]]
            their_path = self._theirs.path.encoded[their_row_by_sound[sound]]
            if are_copies(_folder_of(our_path), _folder_of(their_path)) and not _are_two_files(
                folder / decode_path(our_path), folder / decode_path(their_path)
            ):
                self.add_pairs([our_row_by_sound[sound]], [their_row_by_sound[sound]])
                renamed_count += 1
        return renamed_count

    def _free_rows(
        self, ours_allowed: Mask | bool, theirs_allowed: Mask | bool
    ) -> tuple[Ints, Ints]:
        our_rows = np.flatnonzero(self._is_ours_free & ours_allowed)
        their_rows = np.flatnonzero((self.our_row_of == UNMATCHED) & theirs_allowed)
        return our_rows, their_rows

    def _free_rows_with_shared_sounds(self) -> tuple[Ints, Ints]:
        """Return each side's free clips whose sound is known, and is free on the other side too."""
        our_rows, their_rows = self._free_rows(
            self._ours.first_hash != 0, self._theirs.first_hash != 0
        )
        our_sounds = self._our_sounds[our_rows]
        their_sounds = self._their_sounds[their_rows]
        return (
            our_rows[np.isin(our_sounds, their_sounds)],
            their_rows[np.isin(their_sounds, our_sounds)],
        )

    def _pair(
        self, file_key: FileKey, our_rows: Ints, their_rows: Ints, our_ids: Ints, their_ids: Ints
    ) -> None:
        """Pair those of these rows that have equal ids and file keys, in the order of the rows."""
        if not (len(our_rows) and len(their_rows)):
            return
        keys = file_key(self._ours, our_rows) + file_key(self._theirs, their_rows)
        id_of_key: dict[bytes, int] = {}
        key_ids = np.array([id_of_key.setdefault(key, len(id_of_key)) for key in keys])
        ids = _combined_ids(key_ids, np.concatenate([our_ids[our_rows], their_ids[their_rows]]))
        # With its place among its equals, each row's id is unique on its own side.
        our_part, their_part = np.split(ids, [len(our_rows)])
        _, our_found, their_found = np.intersect1d(
            our_part * len(ids) + _occurrences(our_part),
            their_part * len(ids) + _occurrences(their_part),
            assume_unique=True,
            return_indices=True,
        )
        self.add_pairs(our_rows[our_found], their_rows[their_found])

    def add_pairs(self, our_rows: Ints | list[int], their_rows: Ints | list[int]) -> None:
        self.our_row_of[their_rows] = our_rows
        self._is_ours_free[our_rows] = False


def _hashes_of_several_channels(clips: Clips) -> Ints:
    """Return `first_channels_hash` where it covers more than the stored channel, and else 0."""
    covers_several = (clips.any_channel == 1) & (clips.first_channels_hash != clips.first_hash)
    return np.where(covers_several, clips.first_channels_hash, 0)


def _knows_one_channel_only(clips: Clips) -> Mask:
    """Return which clips say nothing about the other channels that their files may have."""
    return np.asarray((clips.any_channel == 0) | (clips.first_channels_hash == 0))


def _paths(clips: Clips, rows: Ints) -> list[bytes]:
    """A clip with no path is known by its name alone."""
    paths = clips.path.encoded[rows]
    return list(np.where(paths == b"", clips.name.encoded[rows], paths).tolist())


def _names(clips: Clips, rows: Ints) -> list[bytes]:
    return list(clips.name.encoded[rows].tolist())


def _path_endings(part_count: int) -> FileKey:
    """Return the file key that is the last parts of the path. One part is the file's name."""

    def endings(clips: Clips, rows: Ints) -> list[bytes]:
        paths = _paths(clips, rows)
        return [b"/".join(path.rsplit(b"/", part_count)[-part_count:]) for path in paths]

    return endings


def _file_names_in_any_case(clips: Clips, rows: Ints) -> list[bytes]:
    names = _path_endings(1)(clips, rows)
    return [folded(decode_path(name)).encode(errors="surrogatepass") for name in names]


def _folder_of(path: bytes) -> bytes:
    return path.rpartition(b"/")[0]


def _are_two_files(first: Path, second: Path) -> bool:
    """Return whether two files with different names are known not to be one that was renamed."""
    if first.parent == second.parent:
        return os.path.exists(first) == os.path.exists(second)
    # A renamed file leaves nothing behind under its old name.
    return os.path.exists(first.with_name(second.name)) or os.path.exists(
        second.with_name(first.name)
    )


def _are_copies(first: FolderContents, second: FolderContents, min_sounds: int) -> bool:
    """Return whether the smaller folder has this many sounds, and all of them are in the other."""
    smaller, larger = sorted((first, second), key=len)
    sounds = {sound for _, sound in smaller}
    return len(sounds) >= min_sounds and sounds <= {sound for _, sound in larger}


def _files_by_folder(clips: Clips, sound_ids: Ints) -> dict[bytes, FolderContents]:
    folders = defaultdict(set)
    for path, sound in zip(clips.path.encoded.tolist(), sound_ids.tolist(), strict=True):
        folder, _, name = path.rpartition(b"/")
        folders[folder].add((name, sound))
    return folders


def _only_row_by_id(rows: Ints, ids: Ints) -> dict[int, int]:
    """Return the row for each id that exactly one of these rows has."""
    distinct, first, counts = np.unique(ids[rows], return_index=True, return_counts=True)
    is_single = counts == 1
    return dict(zip(distinct[is_single].tolist(), rows[first[is_single]].tolist(), strict=True))


def _combined_ids(*columns: Array) -> Ints:
    """Return a number for each row, below the row count, that is equal where all columns are."""
    ids: Ints = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        distinct, column_ids = np.unique(column, return_inverse=True)
        if len(distinct) > 1:
            ids = np.unique(ids * len(distinct) + column_ids, return_inverse=True)[1]
    return ids


def _occurrences(ids: Ints) -> Ints:
    """Return, for each id, how many times it has occurred earlier in the array."""
    order = np.argsort(ids, kind="stable")
    ascending = ids[order]
    counts = np.empty(len(ids), np.int64)
    counts[order] = np.arange(len(ids)) - np.searchsorted(ascending, ascending)
    return counts
