"""A clip's details: the other columns of the table or scan that it came from, stored as JSON."""

import msgspec

from whaleview.store.text import decode

_DECODER = msgspec.json.Decoder(dict[str, str])


def decode_details(encoded: bytes) -> dict[str, str]:
    """Return each column's value. Anything but JSON of texts becomes one column, "details"."""
    try:
        return _DECODER.decode(encoded or b"{}")
    except ValueError:
        return {"details": decode(encoded)}
