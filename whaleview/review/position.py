"""Remembering where a reviewer stopped. This is theirs, so it is not kept in the store."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import xxhash

from whaleview.base.errors import WhaleviewError
from whaleview.base.files import data_folder, write_whole
from whaleview.review.queues import ALL, QUEUES
from whaleview.review.session import Session
from whaleview.store.event_state import VERDICT


@dataclass(frozen=True)
class Place:
    queue: str
    row: int
    threshold: float
    events: int  # how many the store had, to tell whether verdicts came later


def save_place(session: Session) -> None:
    if (row := session.cursor.row) is not None:
        place = Place(session.queue_key, row, session.threshold, len(session.store.events))
        with suppress(OSError, WhaleviewError):
            _path(session).parent.mkdir(parents=True, exist_ok=True)
            write_whole(_path(session), msgspec.json.encode(place))


def find_place(session: Session) -> Place | None:
    """After a crash, or on another computer, the last verdict says where."""
    events, place = session.store.events, None
    with suppress(OSError, msgspec.DecodeError):
        place = msgspec.json.decode(_path(session).read_bytes(), type=Place)
    if len(events) > (place.events if place else 0):
        verdicts = np.flatnonzero(events.kind == VERDICT)
        queue = (decode(events.queue[verdicts[-1]]) if len(verdicts) else "") or ALL
        # A verdict moves on; an undo or a note stays on its clip.
        moved_on = queue == ALL and events.kind[-1] == VERDICT
        row = min(int(events.clip[-1]) + int(moved_on), len(session.store) - 1)
        place = Place(queue, row, place.threshold if place else session.threshold, len(events))
    return place if place and 0 <= place.row < len(session.store) else None


def return_to(session: Session, place: Place) -> None:
    """Call this again once the scores are in, since most queues are made from them."""
    session.threshold = place.threshold
    try:
        session.choose(place.queue if place.queue in QUEUES else ALL, place.row)
    except WhaleviewError:
        session.choose(ALL, place.row)
    if session.cursor.row != place.row:
        session.cursor.show(np.insert(session.cursor.rows, 0, place.row))


def _path(session: Session) -> Path:
    return (
        data_folder()
        / "places"
        / f"{xxhash.xxh64_hexdigest(ascii(session.store.id).encode())}.json"
    )
