"""Finding out where a store's audio is, and whether another store has work on it."""

import os
from pathlib import Path

import numpy as np

from whaleview.store.paths import rebase
from whaleview.store.text import decode_path
from whaleview.store.view import StoreView


def audio_folders(store: StoreView) -> list[Path]:
    """Return the folders that hold the store's clips."""
    if not len(store):
        return []
    folders = np.unique(np.strings.rpartition(store.clips.path.encoded, b"/")[0])
    return [Path(os.path.normpath(store.folder / decode_path(one))) for one in folders.tolist()]


def count_clips_with_other_events(store: StoreView, other: StoreView) -> int:
    """Count the other store's clips that are in this store's files and have events it lacks."""
    is_unknown = ~np.isin(other.events.action, store.events.action)
    rows = np.unique(other.events.clip[is_unknown])
    paths = rebase(other.clips.path.encoded[rows], other.folder, store.folder)
    return int(np.isin(paths, store.clips.path.encoded).sum())
