"""Recognise a store's files under names that differ only in case, or in how accents are stored."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from whaleview.base import filesystem
from whaleview.importing.recording_files import full_path
from whaleview.importing.relocating import choose_file
from whaleview.store.contents import Contents
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store


def adopt_spellings(contents: Contents, folder: Path, listed: Sequence[str]) -> None:
    """Where the store has one of these files under another spelling, give it the listed one.

    The old spelling must lead to the same file, as on Windows. If it leads nowhere, as after a move
    to Linux, a clip's audio decides. A recording is then found as any other that has moved.
    """
    clips = contents.clips
    loose = np.flatnonzero(clips.recording == NO_RECORDING)
    row_of_path = dict(zip(clips.path.tolist(loose), loose.tolist(), strict=True))
    stored = {*row_of_path, *contents.recordings.path.tolist(), *contents.copies.path.tolist()}
    new_path_of: dict[str, str] = {}
    draft = None
    for old, candidates in _other_spellings(stored, listed):
        old_file = full_path(folder, old)
        new = None
        if os.path.lexists(old_file):
            same = (
                one
                for one in candidates
                if filesystem.is_same_file(old_file, full_path(folder, one))
            )
            new = next(same, None)
        elif old in row_of_path:
            draft = draft or Store(contents, folder)
            new = choose_file(draft, row_of_path[old], candidates)
        if new:
            new_path_of[old] = new
            candidates.remove(new)  # no two recordings may get one path
    if new_path_of:
        for table in (clips, contents.recordings, contents.copies):
            paths = table.path.tolist()
            table.put("path", slice(None), [new_path_of.get(path, path) for path in paths])


def _other_spellings(stored: set[str], listed: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each stored path that is not listed, with the new paths that are spelt like it."""
    unlisted = stored.difference(listed)
    if not unlisted:
        return
    new_paths = defaultdict(list)
    for path in listed:
        if path not in stored:
            new_paths[filesystem.folded(path)].append(path)
    for path in sorted(unlisted) if new_paths else ():
        if candidates := new_paths.get(filesystem.folded(path)):
            yield path, candidates
