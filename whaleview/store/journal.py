"""The journal: one checksummed line of JSON for each action, on disk before it is called saved."""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from whaleview.base.arrays import Array
from whaleview.base.files import sync_folder
from whaleview.base.limits import MAX_NAME_BYTES
from whaleview.store.schema import Clips, Contents, Events
from whaleview.store.text import decode

# What decoding a line can raise if its checksum is right but it is not an action.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def append(path: Path, store_id: str, events: Events) -> None:
    """Add one action's events as one line, and sync it to disk."""
    columns = {name: _pack(column) for name, column in events.arrays().items()}
    body = json.dumps({"store": store_id, "rows": len(events), "columns": columns}).encode()
    # It is opened afresh each time, so that a folder that has gone or turned read-only is noticed.
    with path.open("ab", buffering=0) as file:
        length = file.tell()
        try:
            # The first newline keeps this line clear of one that a crash left unfinished.
            unwritten = memoryview(b"\n%08x %s\n" % (zlib.crc32(body), body))
            while unwritten:
                written_count = file.write(unwritten)
                unwritten = unwritten[written_count:]
            os.fsync(file.fileno())
            if not length:
                sync_folder(path.parent)
        except OSError:
            with suppress(OSError):
                file.truncate(length)
            raise


def replay(lines: bytes, contents: Contents) -> tuple[Events, int]:
    """Add to the contents the journal's actions that they lack.

    Returns the added events, and how many finished lines are damaged or belong to another store.
    """
    known_actions = set(np.unique(contents.events.action).tolist())
    added = Events()
    unusable_count = 0
    for line in lines.splitlines(keepends=True):
        events = _parse(line, contents)
        if events is None:
            # A line without its ending was cut off by a crash, and was never reported as saved.
            if line.endswith(b"}}\n"):
                unusable_count += 1
        elif int(events.action[0]) not in known_actions:
            known_actions.add(int(events.action[0]))
            added.extend(events)
    contents.events.extend(added)
    _recover_changed_hashes(contents.clips, added)
    return added, unusable_count


def _recover_changed_hashes(clips: Clips, events: Events) -> None:
    """Give each clip the hash of the audio that its latest event was made for.

    Observations are not in the journal. Without this, a verdict on audio that had been found to
    have changed would not apply after a crash, until the audio was read again.
    """
    rows, from_end = np.unique(events.clip[::-1], return_index=True)
    hashes = events.hash[::-1][from_end]
    has_changed = (hashes != 0) & (clips.hash[rows] != 0) & (hashes != clips.hash[rows])
    if has_changed.any():
        clips.put("hash", rows[has_changed], hashes[has_changed])
        for name in ("channels_hash", "file_size", "file_modified_ns"):
            clips.put(name, rows[has_changed], 0)  # unknown, so that the audio is read again


def _parse(line: bytes, contents: Contents) -> Events | None:
    """Return a line's events, or None unless it is a sound action on these contents."""
    checksum, _, body = line.rstrip().partition(b" ")
    if checksum != b"%08x" % zlib.crc32(body):
        return None
    try:
        record = json.loads(body)
        # Each row has its own clip number in the line, which bounds the memory that it can ask for.
        if record["store"] != contents.id or not 0 < record["rows"] <= len(body):
            return None
        columns = {name: _unpack(name, value) for name, value in record["columns"].items()}
        events = Events(record["rows"], **columns)
    except _MALFORMED:
        return None
    is_text = all(isinstance(text, bytes) for text in events.text.encoded)
    return events if is_text and events.are_valid(len(contents.clips)) else None


def _pack(column: Array) -> Any:
    """Convert a column for JSON. If every row has the same value, that value is given once."""
    is_float = column.dtype.kind == "f"
    is_constant = len(column) == 1 or np.array_equal(column[1:], column[:-1], equal_nan=is_float)
    values = (column[:1] if is_constant else column).tolist()
    if column.dtype.kind in "SO":
        values = [decode(value) for value in values]
    return values[0] if is_constant else values


def _unpack(name: str, value: Any) -> Any:
    """Reverse `_pack`."""
    if isinstance(value, list):
        return np.array([_unpack_one(name, item) for item in value], object)
    return _unpack_one(name, value)


def _unpack_one(name: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    encoded = value.encode()
    # Only `text` has no fixed width. In another column, one long value would widen every row.
    if name != "text" and len(encoded) > MAX_NAME_BYTES:
        raise ValueError(f"{name} is too long")
    return encoded
