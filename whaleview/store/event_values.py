"""Check and encode the values that a caller gives for an event."""

from typing import TypeAlias

import numpy as np

from whaleview.base.arrays import Array
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.limits import MAX_NAME_BYTES, MAX_NOTE_CHARACTERS
from whaleview.store.columns import FREE_TEXT, SHORT_TEXT
from whaleview.store.schema import Events

# One value for every clip of an action, or an array with one for each.
EventValue: TypeAlias = str | float | Array


def storable(name: str, value: EventValue) -> EventValue | bytes | list[bytes]:
    """Check and encode the value for a text column of the events. Others are left as they are."""
    if name not in Events.SCHEMA or Events.SCHEMA[name][0] not in (SHORT_TEXT, FREE_TEXT):
        return value
    if isinstance(value, np.ndarray):
        return [_storable_text(name, text) for text in value.tolist()]
    return _storable_text(name, value)


def _storable_text(name: str, text: object) -> bytes:
    if not isinstance(text, str):
        raise WhaleviewError(f"The {name} must be text, not {type(text).__name__}.")
    # A character takes up to four bytes.
    limit = MAX_NOTE_CHARACTERS if name == "text" else MAX_NAME_BYTES // 4
    require(len(text) <= limit, f"The {name} is longer than {limit:,} characters.")
    return text.replace("\0", "").encode(errors="replace")
