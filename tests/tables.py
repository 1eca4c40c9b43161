"""What a table says, row by row, before it meets any audio."""

from types import SimpleNamespace

import numpy as np

from whaleview.tables.roles import Role
from whaleview.tables.row_labels import read_labels
from whaleview.tables.vocabulary import Vocabulary


def labels_in(table):
    """Return each row's label, or None where its meaning is unknown."""
    found = read_labels(table, Vocabulary({}), False, ~table.sheet.is_total())
    meanings = [found.meanings[index] for index in found.of_row]
    return [one.label if one.is_known else None for one in meanings]


def boxes(table):
    """Return the rows that are not bad, or none for a table of whole files."""
    if not table.readings:
        return []
    times = table.readings[0]
    is_bad = np.any([bad.rows for bad in table.bad_rows(times)], axis=0)
    label_headers = table.layout.headers(Role.LABEL, Role.CLASS)
    return [
        SimpleNamespace(
            start_s=times.starts[row],
            end_s=times.ends[row],
            channel=None if table.channels[row] < 0 else table.channels[row],
            low_hz=table.band_hz(Role.LOW_HZ)[row],
            high_hz=table.band_hz(Role.HIGH_HZ)[row],
            label=" ".join(table.sheet[header][row] for header in label_headers),
            cells=dict(zip(table.sheet.header, table.sheet.row(row), strict=True)),
        )
        for row in np.flatnonzero(~is_bad)
    ]
