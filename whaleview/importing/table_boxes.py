"""Turn the rows of a table of spans into boxes in recordings."""

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.importing.dated_rows import choose_reading, place_in_time
from whaleview.importing.entries import span_name
from whaleview.importing.row_accounts import RowFilter
from whaleview.importing.table_files import TableFiles
from whaleview.importing.timed_rows import PAST_END_S, place_in_files
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.tables.layout import ENDS, STARTS
from whaleview.tables.roles import Role
from whaleview.tables.table import NO_CHANNEL, BadRows
from whaleview.tables.times import RowTimes

# A row with one time gets this much on each side of it.
AROUND_ONE_TIME_S = 1.0
# Date-times are held to about a microsecond, and this hides that.
DATETIME_DECIMALS = 5


def boxes_of(rows: RowFilter, files: TableFiles, zone: str, channel: int | None) -> Clips:
    """Return a box for each row that has audio, and drop the other rows.

    `zone` and `channel` are for rows that state none.
    """
    table = rows.table
    times = choose_reading(table, files)
    for bad in table.bad_rows(times):
        rows.skip(bad)
    if times.is_dated:
        file_of_row, origins_s = place_in_time(rows, times, files, zone)
    else:
        file_of_row, origins_s = place_in_files(rows, times, files)

    kept = rows.rows
    own = file_of_row[kept]
    starts_s, ends_s = _spans_s(times, kept, origins_s[kept], files.rates_hz(own))
    channels = table.channels[kept]
    if channel is not None:
        channels = np.where(channels == NO_CHANNEL, channel, channels)
    # A file that cannot be read has no length or channels yet. Its rows are kept for when it can.
    durations_s = files.durations_s(own)
    is_read = durations_s > 0
    time_headers = table.layout.headers(*STARTS, *ENDS)
    faults = (
        (
            ~(starts_s >= 0) | (ends_s < starts_s),
            "the times are no span in its file, or that file's own time and zone are unknown",
            time_headers,
        ),
        (
            is_read & (starts_s > durations_s + PAST_END_S),
            "the start is after the end of the file. If it is not in seconds, state its unit, as in"
            " --column start:ms=HEADER",
            time_headers,
        ),
        (
            is_read & (channels >= files.channel_counts(own)),
            "the file has no such channel",
            table.layout.headers(Role.CHANNEL),
        ),
    )
    for is_wrong, why, headers in faults:
        is_bad = np.zeros(len(table), bool)
        is_bad[kept] = is_wrong
        rows.skip(BadRows(is_bad, why, headers))

    has_one_time = np.isnan(ends_s)
    ends_s = np.where(has_one_time, starts_s + AROUND_ONE_TIME_S, ends_s)
    starts_s = np.where(has_one_time, np.maximum(0, starts_s - AROUND_ONE_TIME_S), starts_s)
    is_kept = rows.is_kept[kept]
    own = own[is_kept]
    starts_s = starts_s[is_kept]
    ends_s = ends_s[is_kept]
    channels = channels[is_kept]
    used, used_of_box = np.unique(own, return_inverse=True)
    paths = Clips(len(used), path=[files.paths[file] for file in used.tolist()]).array("path")
    stored_channels = np.maximum(channels, 0)
    names = map(files.listed.names.__getitem__, own.tolist())
    return Clips(
        len(own),
        name=list(map(span_name, names, starts_s.tolist(), stored_channels.tolist())),
        path=paths[used_of_box],
        recording=files.recordings[own],
        channel=stored_channels,
        any_channel=channels == NO_CHANNEL,
        start=starts_s,
        end=ends_s,
        low_hz=table.band_hz(Role.LOW_HZ)[rows.is_kept],
        high_hz=table.band_hz(Role.HIGH_HZ)[rows.is_kept],
        whole_file=0,
        origin=ClipOrigin.TABLE,
    )


def _spans_s(
    times: RowTimes, rows: Ints, origins_s: Floats, rates_hz: Ints
) -> tuple[Floats, Floats]:
    """Return some rows' starts and ends in seconds from their files' starts."""

    def in_seconds(role: Role, values: Floats) -> Floats:
        if role not in times.in_samples:
            return values[rows]
        return values[rows] / np.where(rates_hz > 0, rates_hz, np.nan)

    starts_s = in_seconds(Role.START, times.starts) - origins_s
    ends_s = in_seconds(Role.END, times.ends) - origins_s
    # Rounding keeps 0.1 + 0.2 from showing in every export.
    by_length_s = (starts_s + in_seconds(Role.DURATION, times.lengths)).round(9)
    ends_s = np.where(np.isnan(ends_s), by_length_s, ends_s)
    if times.is_dated:
        return starts_s.round(DATETIME_DECIMALS), ends_s.round(DATETIME_DECIMALS)
    return starts_s, ends_s
