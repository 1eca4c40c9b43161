"""Forecast the size of a store's HDF5 file, so that a change can be refused before it is made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from whaleview.base.hdf5 import CHUNK_ROWS
from whaleview.store.columns import FREE_TEXT
from whaleview.store.contents import Contents
from whaleview.store.layout import FIXED_WIDTH_BYTES
from whaleview.store.schema import Events

# What HDF5 adds, at most, to each text of variable length: a reference, a header and padding.
VARIABLE_TEXT_OVERHEAD_BYTES = 48
# Room for the headers and chunk indexes that new events bring.
MARGIN_BYTES = 2**16


@dataclass(frozen=True)
class SizeForecast:
    """The size that the next file will have. Adding events takes no longer in a large store."""

    other_bytes: int  # everything in the file but /events, including a user's additions
    clip_count: int
    name_width: int  # of /events/clip_name
    event_count: int = 0
    widths: Mapping[str, int] = field(default_factory=dict)  # of each column's widest value
    text_bytes: int = 0

    @classmethod
    def of_file(cls, contents: Contents, file_bytes: int) -> Self:
        """Return the forecast for these contents, whose file has this size."""
        forecast = cls(0, len(contents.clips), contents.clips.name.longest())
        forecast = forecast.with_events(contents.events)
        return replace(forecast, other_bytes=file_bytes - forecast._event_bytes())

    @property
    def total_bytes(self) -> int:
        return self.other_bytes + self._event_bytes() + MARGIN_BYTES

    def with_events(self, events: Events) -> Self:
        """Return the forecast after these events have been added."""
        lengths = list(map(len, events.text.encoded[events.text.filled()]))
        widths = events.widths()
        widths["text"] = max(lengths, default=1)
        return replace(
            self,
            event_count=self.event_count + len(events),
            widths={name: max(width, self.widths.get(name, 0)) for name, width in widths.items()},
            text_bytes=self.text_bytes + sum(lengths),
        )

    def _event_bytes(self) -> int:
        stored_rows = self.event_count
        if stored_rows > CHUNK_ROWS:  # the last chunk is stored whole
            stored_rows += -stored_rows % CHUNK_ROWS
        row_bytes = self.name_width + sum(self.widths.values())
        if self.widths["text"] <= FIXED_WIDTH_BYTES:
            return stored_rows * row_bytes
        text_bytes = self.text_bytes + self.event_count * VARIABLE_TEXT_OVERHEAD_BYTES
        # HDF5 leaves gaps between long texts, up to half of the space in the worst case.
        return stored_rows * (row_bytes - self.widths["text"]) + 2 * text_bytes


def least_file_bytes(contents: Contents) -> int:
    """Return a lower bound on the file's size, without using the memory to build the file."""
    total = len(contents.events) * contents.clips.name.longest()
    for table in contents.tables().values():
        for column in table.arrays().values():
            if column.dtype.kind == FREE_TEXT:
                total += sum(map(len, column[np.flatnonzero(column)]))
            else:
                total += column.nbytes
    return total
