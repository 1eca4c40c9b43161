"""The journal: each action is one checksummed line, on disk before anyone is told that it
is saved."""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from whaleview.base.arrays import Array
from whaleview.base.files import sync_folder
from whaleview.store.schema import Events
from whaleview.store.text import decode


def append(path: Path, store_id: str, events: Events) -> None:
    columns = {name: _packed(column) for name, column in events.arrays().items()}
    body = json.dumps({"store": store_id, "rows": len(events), "columns": columns}).encode()
    # Opened afresh each time, so that a folder that has gone or turned read-only is noticed.
    with path.open("ab", buffering=0) as file:
        length = file.tell()
        try:
            # The first newline keeps this line clear of one that a crash left unfinished.
            unwritten = memoryview(b"\n%08x %s\n" % (zlib.crc32(body), body))
            while unwritten:
                unwritten = unwritten[file.write(unwritten) :]
            os.fsync(file.fileno())
            if not length:
                sync_folder(path.parent)
        except OSError:
            with suppress(OSError):
                file.truncate(length)
            raise


def parse(content: bytes, store_id: str, clip_count: int) -> tuple[list[Events], int]:
    """The actions, and how many finished lines are damaged or belong to another store."""
    actions, unusable = [], 0
    for line in content.splitlines(keepends=True):
        checksum, _, body = line.rstrip().partition(b" ")
        if checksum == b"%08x" % zlib.crc32(body) and (
            action := _action(body, store_id, clip_count)
        ):
            actions.append(action)
        elif line.strip() and line.endswith(b"}}\n"):
            # A line without its ending was cut off by a crash, and was never reported as saved.
            unusable += 1
    return actions, unusable


def _action(body: bytes, store_id: str, clip_count: int) -> Events | None:
    try:
        record = json.loads(body)
        if record["store"] != store_id or not 0 < record["rows"] <= len(body):
            return None
        columns = {name: _unpacked(value) for name, value in record["columns"].items()}
        events = Events(record["rows"], **columns)
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        IndexError,
        OverflowError,
        RecursionError,
    ):
        return None
    is_text = all(isinstance(text, bytes) for text in events.text.encoded)
    return events if is_text and events.are_valid(clip_count) else None


def _packed(column: Array) -> Any:
    """One value where every row has the same, which keeps a bulk action's line short."""
    same = np.array_equal(column[1:], column[:-1], equal_nan=column.dtype.kind == "f")
    values = (column[:1] if same else column).tolist()
    values = [decode(value) for value in values] if column.dtype.kind in "SO" else values
    return values[0] if same else values


def _unpacked(value: Any) -> Any:
    if isinstance(value, list) and isinstance(value[0], str):
        return np.array([item.encode() for item in value], object)
    if isinstance(value, list):
        return np.array(value, object)
    return value.encode() if isinstance(value, str) else value
