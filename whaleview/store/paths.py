"""Audio paths are stored relative to the store, with `/`, so that the two can move together."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePath

import numpy as np

from whaleview.base.arrays import Array
from whaleview.base.filesystem import Spellings
from whaleview.store.text import decode_path, encode

STORE_NAME = "whaleview.h5"  # of the store in a folder of audio


def prefix(folder: str | Path, base: Path) -> str:
    """Return the text that goes before the name of a file in `folder`, for a store in `base`."""
    try:
        relative = os.path.relpath(os.path.realpath(folder), base)
    except ValueError:  # on another Windows drive
        relative = os.path.realpath(folder)
    if relative == ".":
        return ""
    return PurePath(relative).as_posix().rstrip("/") + "/"


def split_paths(paths: Array) -> tuple[Array, Array]:
    """Return the folders and the names of encoded paths."""
    if not len(paths):
        return paths, paths
    folders, _, names = np.strings.rpartition(paths, b"/")
    # If no path has a folder, numpy gives an array of width 0, and a mask picks random bytes of it.
    return folders if folders.itemsize else np.zeros(len(paths), "S1"), names


def rebase(paths: Array, old: Path, new: Path) -> Array:
    """Convert encoded paths that are relative to the folder `old` into ones relative to `new`."""
    if old == new or not len(paths):
        return paths
    folders, names = split_paths(paths)
    distinct, folder_of_path = np.unique(folders, return_inverse=True)
    prefixes = encode(prefix(old / decode_path(folder), new) for folder in distinct.tolist())
    return _narrowed(np.strings.add(prefixes[folder_of_path], names))


def _narrowed(texts: Array) -> Array:
    """Return the texts in an array that is no wider than the longest."""
    width = np.strings.str_len(texts).max(initial=1)
    return texts.astype(f"S{width}")


def stored_path(file: str, base: Path) -> str:
    """Return a file's path as a store in the folder `base` records it."""
    folder, name = os.path.split(file)
    return prefix(folder, base) + name


def stored_paths(files: Iterable[str], base: Path) -> list[str]:
    """Return `stored_path` for each file, with its folder spelt as on disk."""
    on_disk = Spellings()
    prefix_of = cache(lambda folder: prefix(on_disk.folder(folder), on_disk.folder(base)))
    return [prefix_of(folder) + name for folder, name in map(os.path.split, files)]
