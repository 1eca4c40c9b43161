"""Small stores with no audio, and ways to look at them."""

import shutil
from pathlib import Path

import numpy as np

from whaleview import Store
from whaleview.store.naming import add_clips
from whaleview.store.schema import Clips


def numbered_clips(count, prefix="", **columns):
    """Return clips named "0", "1" and so on, each with a sound of its own."""
    hashes = np.arange(1, count + 1, dtype=np.uint64)
    names = [f"{prefix}{row}" for row in range(count)]
    defaults = dict.fromkeys(("hash", "first_hash", "channels_hash"), hashes)
    return Clips(count, name=names, **(defaults | columns))


def add(store, clips):
    with store.changing() as contents:
        add_clips(contents.clips, clips)


def small_store(path, count=4, **columns):
    store = Store.create(path)
    add(store, numbered_clips(count, **columns))
    return store


def everything_in(store):
    """Return all that a store holds, as plain values that later changes cannot reach."""
    tables = store._contents.tables().values()
    columns = [repr(column.tolist()) for table in tables for column in table.arrays().values()]
    return columns, store.reviewed.tolist(), dict(store.settings)


def crashed(store, tmp_path):
    """Copy what a crash now would leave on disk, and return the path of the copy."""
    folder = tmp_path / "crashed"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path in filter(Path.exists, store.files):
        shutil.copy(path, folder)
    return folder / store.path.name
