"""A clip's details: the other columns of the table or scan that it came from, stored as JSON."""

import json
import math
import re
from collections import defaultdict

import msgspec

from whaleview.store.text import decode

_DECODER = msgspec.json.Decoder(dict[str, str])
_MERGED_SUFFIX = re.compile(r"( \(merged \d+\))+\Z")


def decode_details(encoded: bytes) -> dict[str, str]:
    """Return each column's value. Anything but JSON of texts becomes one column, "details"."""
    try:
        return _DECODER.decode(encoded or b"{}")
    except ValueError:
        return {"details": decode(encoded)}


def merge_details(first: bytes, second: bytes) -> bytes:
    """Return details with the columns of both, whatever the order and however often it is done.

    Where a column has several values, the lowest keeps the column's name, and the others go in
    columns named "NAME (merged 2)", "NAME (merged 3)" and so on.
    """
    if first == second or not first or not second:
        return first or second
    values_by_column: defaultdict[str, set[str]] = defaultdict(set)
    for encoded in (first, second):
        for name, value in decode_details(encoded).items():
            values_by_column[_MERGED_SUFFIX.sub("", name)].add(value)
    merged = {}
    for name, values in sorted(values_by_column.items()):
        lowest, *others = sorted(values - {""}, key=_value_order) or [""]
        merged[name] = lowest
        for number, value in enumerate(others, start=2):
            merged[f"{name} (merged {number})"] = value
    return json.dumps(merged, ensure_ascii=False).encode()


def _value_order(value: str) -> tuple[float, str]:
    """Numbers sort by size, so that a merged `low_hz` is never above the merged `high_hz`."""
    try:
        number = float(value)
    except ValueError:
        return math.inf, value
    return math.inf if math.isnan(number) else number, value
