"""The journal: one checksummed line of JSON for each action, on disk before it is called saved."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from whaleview.base.arrays import Array
from whaleview.base.errors import WhaleviewError
from whaleview.base.filesystem import sync_file, sync_folder, when_free
from whaleview.base.limits import MAX_NAME_BYTES
from whaleview.store import event_state
from whaleview.store.box_places import moved_rows, update_places
from whaleview.store.columns import FREE_TEXT, Columns
from whaleview.store.contents import Contents
from whaleview.store.schema import Clips, EventKind, Events
from whaleview.store.season_schema import NO_RECORDING, Pages
from whaleview.store.text import decode_path, encode_one

# What decoding a line can raise if its checksum is right but it is not an action.
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
    WhaleviewError,
)
_NO_BOX = Clips()

Table = TypeVar("Table", bound=Columns)


def append(path: Path, store_id: str, events: Events, box: Clips | None = None) -> None:
    """Add one action as one line, and sync it to disk. `box` is the clip that the action drew."""
    record: dict[str, object] = {"store": store_id, "rows": len(events)}
    if box:
        record["box"] = _pack_table(box)
    record["columns"] = _pack_table(events)
    _append_line(path, record, must_sync=True)


def append_pages(path: Path, store_id: str, pages: Pages) -> None:
    """Add a page, or a withdrawal of pages, as one line, which outlasts the program.

    Turning a page does not wait for the disk. A power cut can then lose the last few pages, which
    only leaves less audio searched.
    """
    record = {"store": store_id, "rows": len(pages), "pages": _pack_table(pages)}
    _append_line(path, record, must_sync=bool(pages.replaces.any()))


def _append_line(path: Path, record: Mapping[str, object], must_sync: bool) -> None:
    body = json.dumps(record).encode()
    # It is opened afresh each time, so that a folder that has gone or turned read-only is noticed.
    with when_free(lambda: path.open("ab", buffering=0), path) as file:
        length = file.tell()
        try:
            # The first newline keeps this line clear of one that a crash left unfinished.
            unwritten = memoryview(b"\n%08x %s\n" % (zlib.crc32(body), body))
            while unwritten:
                written_count = file.write(unwritten)
                unwritten = unwritten[written_count:]
            if must_sync or not length:
                sync_file(file.fileno())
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
    known_pages = set(np.unique(contents.pages.action).tolist())
    added = Events()
    applied_count = 0
    moved = set(moved_rows(contents.events).tolist())
    unusable_count = 0
    for line in lines.splitlines(keepends=True):
        record = _record_of(line, contents.id)
        if record and "pages" in record:
            unusable_count += not _take_in_pages(contents, record, known_pages)
            continue
        parsed = _parse(record) if record else None
        if parsed and int(parsed[0].action[0]) in known_actions:
            continue
        if parsed and _take_in(contents, *parsed):
            known_actions.add(int(parsed[0].action[0]))
            added.extend(parsed[0])
            # The verdicts after a move are for other audio than those before it.
            row = int(parsed[0].clip[0])
            if parsed[0].kind[0] == EventKind.MOVE:
                moved.add(row)
            if row in moved and parsed[0].kind[0] in (EventKind.MOVE, EventKind.UNDO):
                _apply(contents, added.take(np.arange(applied_count, len(added))))
                applied_count = len(added)
                among = event_state.events_of(contents.events, contents.clips, np.array([row]))
                update_places(contents, among)
        # A line without its ending was cut off by a crash, and was never reported as saved.
        elif line.endswith(b"}}\n"):
            unusable_count += 1
    _apply(contents, added.take(np.arange(applied_count, len(added))))
    return added, unusable_count


def _apply(contents: Contents, events: Events) -> None:
    contents.events.extend(events)
    _recover_changed_hashes(contents.clips, events)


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


def _record_of(line: bytes, store_id: str) -> dict[str, Any] | None:
    """Return what a line holds, or None unless it is whole and this store's."""
    checksum, _, body = line.rstrip().partition(b" ")
    if checksum != b"%08x" % zlib.crc32(body):
        return None
    try:
        record: dict[str, Any] = json.loads(body)
        # Each row has a number of its own in the line, which bounds the memory that it can ask for.
        return record if record["store"] == store_id and 0 < record["rows"] <= len(body) else None
    except _MALFORMED:
        return None


def _parse(record: Mapping[str, Any]) -> tuple[Events, Clips] | None:
    """Return a line's events and the clip that they drew, or None if it is not an action."""
    try:
        events = _unpack_table(Events, record["rows"], record["columns"])
        return events, _unpack_table(Clips, 1, record["box"]) if "box" in record else _NO_BOX
    except _MALFORMED:
        return None


def _take_in_pages(contents: Contents, record: Mapping[str, Any], known: set[int]) -> bool:
    """Add a line's pages, unless their action is known. Returns False if they do not fit."""
    try:
        pages = _unpack_table(Pages, record["rows"], record["pages"])
        if int(pages.action[0]) in known:
            return True
        if not pages.are_valid(len(contents.recordings)):
            return False
        pages.put("class_name", slice(None), contents.classes.ensure(pages.class_name[0]))
    except _MALFORMED:
        return False
    known.add(int(pages.action[0]))
    contents.pages.extend(pages)
    return True


def _take_in(contents: Contents, events: Events, box: Clips) -> bool:
    """Add the clip and classes that an action needs. Returns False if it does not fit the store."""
    clip_count = len(contents.clips)
    if not events.are_valid(clip_count + len(box), len(contents.recordings)):
        return False
    if len(box):
        has_recording = NO_RECORDING <= box.recording[0] < len(contents.recordings)
        if not (box.are_valid() and has_recording and events.clip[0] == clip_count):
            return False
    try:
        for name in set(events.class_name.tolist(events.class_name.filled())):
            contents.classes.ensure(name)
    except WhaleviewError:
        return False
    contents.clips.extend(box)
    return True


def _pack_table(table: Columns) -> dict[str, Any]:
    return {name: _pack(column) for name, column in table.arrays().items()}


def _unpack_table(table_type: type[Table], count: int, packed: dict[str, Any]) -> Table:
    """Reverse `_pack_table`. A column that format 1 did not have takes its default value."""
    is_free_text = {name: kind == FREE_TEXT for name, (kind, _) in table_type.SCHEMA.items()}
    columns = {name: _unpack(value, is_free_text[name]) for name, value in packed.items()}
    return table_type(count, **columns)


def _pack(column: Array) -> Any:
    """Convert a column for JSON. If every row has the same value, that value is given once."""
    is_float = column.dtype.kind == "f"
    is_constant = len(column) == 1 or np.array_equal(column[1:], column[:-1], equal_nan=is_float)
    values = (column[:1] if is_constant else column).tolist()
    if column.dtype.kind in "SO":
        values = [decode_path(value) for value in values]
    return values[0] if is_constant else values


def _unpack(value: Any, is_free_text: bool) -> Any:
    """Reverse `_pack`."""
    if isinstance(value, list):
        return np.array([_unpack_one(item, is_free_text) for item in value], object)
    return _unpack_one(value, is_free_text)


def _unpack_one(value: Any, is_free_text: bool) -> Any:
    if not (is_free_text or isinstance(value, str)):
        return value
    encoded = encode_one(value)
    # In a column of fixed width, one long value would widen every row.
    if not is_free_text and len(encoded) > MAX_NAME_BYTES:
        raise ValueError("a text is too long")
    return encoded
