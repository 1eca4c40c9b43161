"""Audio paths are stored relative to the store, with `/`, so that the two can move together."""

import os
from pathlib import Path, PurePath

import numpy as np

from whaleview.base.arrays import Array
from whaleview.store.text import decode_path, encode


def prefix(folder: str | Path, base: Path) -> str:
    """What to put before the name of a file in `folder`, in a store that is in `base`."""
    try:
        relative = os.path.relpath(os.path.realpath(folder), base)
    except ValueError:  # on another Windows drive
        relative = os.path.realpath(folder)
    return "" if relative == "." else PurePath(relative).as_posix().rstrip("/") + "/"


def rebase(paths: Array, old: Path, new: Path) -> Array:
    if old == new or not len(paths):
        return paths
    folders, _, names = np.strings.rpartition(paths, b"/")
    unique, which = np.unique(folders, return_inverse=True)
    prefixes = encode(prefix(old / decode_path(folder), new) for folder in unique.tolist())
    return narrowed(np.strings.add(prefixes[which], names))


def narrowed(texts: Array) -> Array:
    return texts.astype(f"S{np.strings.str_len(texts).max(initial=1)}")


def stored_path(file: str, base: Path) -> str:
    folder, name = os.path.split(file)
    return prefix(folder, base) + name
