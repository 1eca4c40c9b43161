"""Where a reviewer's own choices for a store are kept.

A copy of a store has the original's id, so each path at which an id was opened has its own files.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import xxhash

from whaleview.base.errors import WhaleviewError
from whaleview.base.files import data_folder
from whaleview.base.writing import write_whole
from whaleview.store.view import StoreView

Value = TypeVar("Value")


def personal_file(store: StoreView, suffix: str) -> Path:
    name = xxhash.xxh64_hexdigest(ascii(store.id).encode())
    folder = data_folder() / "places"
    number = _copy_number(folder / f"{name}.paths.msgpack", store.path) if store.path else 0
    return folder / (f"{name}-{number}{suffix}" if number else f"{name}{suffix}")


def write_choice(path: Path, value: object) -> None:
    """Save a value as JSON. Losing it is no reason to trouble the reviewer."""
    with suppress(OSError, WhaleviewError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, msgspec.json.encode(value))


def read_choice(path: Path, kind: type[Value]) -> Value | None:
    with suppress(OSError, msgspec.DecodeError, WhaleviewError):
        return msgspec.json.decode(path.read_bytes(), type=kind)
    return None


def _copy_number(index: Path, store_path: Path) -> int:
    """Return the store's position in the list of its id's paths, to which it is added if new."""
    paths: list[bytes] = []
    with suppress(OSError, msgspec.DecodeError):
        paths = msgspec.msgpack.decode(index.read_bytes(), type=list[bytes])
    path = os.fsencode(store_path)
    if path in paths:
        return paths.index(path)
    # If a store of this id is no longer where it was, it has been moved here.
    number = next((n for n, other in enumerate(paths) if not os.path.exists(other)), len(paths))
    paths[number : number + 1] = [path]
    with suppress(OSError, WhaleviewError):
        index.parent.mkdir(parents=True, exist_ok=True)
        write_whole(index, msgspec.msgpack.encode(paths))
    return number
