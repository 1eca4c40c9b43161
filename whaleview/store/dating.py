"""Work out when each recording began, from its file's name and its deployment's zone."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Protocol

import numpy as np

from whaleview.audio.clock import parse_zone, read_name
from whaleview.audio.name_stamps import FEWEST_STAMP_DIGITS, HEXADECIMAL_LENGTH
from whaleview.base.arrays import Array, Floats, Mask
from whaleview.base.errors import WhaleviewError
from whaleview.store.contents import Contents
from whaleview.store.paths import split_paths
from whaleview.store.schema import Clips
from whaleview.store.season_schema import Copies, Deployments, Recordings
from whaleview.store.text import decode, encode

ZONE_SETTING = "time_zone"
PATTERN_SETTING = "time_pattern"
# No zone changes its offset within a quarter of an hour, so one look-up serves for each.
OFFSET_STEP_S = 900
_EPOCH = datetime(1970, 1, 1)


class Season(Protocol):
    """The tables that place audio in time. `Contents` and `StoreView` both have them."""

    @property
    def clips(self) -> Clips: ...
    @property
    def recordings(self) -> Recordings: ...
    @property
    def copies(self) -> Copies: ...
    @property
    def deployments(self) -> Deployments: ...
    @property
    def settings(self) -> Mapping[str, str]: ...


@dataclass(frozen=True, eq=False)
class DatedNames:
    """What some files' paths say. Each array is as the column of `Recordings` with its name."""

    folder: Array  # encoded
    series: Array  # encoded; empty if the name holds no time
    name_time: Floats
    name_offset: Floats

    @property
    def is_dated(self) -> Mask:
        return np.isfinite(self.name_time)

    def take(self, rows: Array) -> "DatedNames":
        """Return these files, given as indices or as a mask."""
        return DatedNames(*(column[rows] for column in vars(self).values()))

    def followed_by(self, other: "DatedNames") -> "DatedNames":
        """Return these files and then the others."""
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return DatedNames(*map(np.concatenate, columns))


def recording_names(recordings: Recordings, rows: Array) -> DatedNames:
    """Return what has been read from the names of these recordings."""
    return DatedNames(
        split_paths(recordings.path.encoded[rows])[0],
        recordings.series.encoded[rows],
        recordings.name_time[rows],
        recordings.name_offset[rows],
    )


def read_names(season: Season, paths: Array | list[str]) -> DatedNames:
    """Read the time in the name of each file, given as a stored path."""
    encoded = encode(paths) if isinstance(paths, list) else paths
    name_time = np.full(len(encoded), np.nan)
    name_offset = np.full(len(encoded), np.nan)
    if not len(encoded):
        return DatedNames(encoded, encoded, name_time, name_offset)
    pattern = season.settings.get(PATTERN_SETTING, "")
    folders, names = split_paths(encoded)
    rows = np.arange(len(names)) if pattern else np.flatnonzero(_may_hold_time(names))
    dated_rows = []
    dated_series = []
    for row, name in zip(rows.tolist(), names[rows].tolist(), strict=True):
        found = read_name(decode(name), pattern)
        if found is not None:
            time, one_series = found
            dated_rows.append(row)
            dated_series.append(one_series)
            name_time[row] = (time.replace(tzinfo=None) - _EPOCH).total_seconds()
            if (offset := time.utcoffset()) is not None:
                name_offset[row] = offset.total_seconds()
    encoded_series = encode(dated_series)
    series = np.zeros(len(encoded), encoded_series.dtype)
    series[dated_rows] = encoded_series
    return DatedNames(folders, series, name_time, name_offset)


def date_recordings(contents: Contents) -> None:
    """Read the names of the recordings that have no time yet, and bring every start up to date."""
    recordings = contents.recordings
    undated = np.flatnonzero(np.isnan(recordings.name_time))
    names = read_names(contents, recordings.path.encoded[undated])
    if names.is_dated.any():
        for column in ("series", "name_time", "name_offset"):
            recordings.put(column, undated, getattr(names, column))
    starts_s = utc_starts_s(
        contents, recordings.deployment.encoded, recordings.name_time, recordings.name_offset
    )
    if not np.array_equal(starts_s, recordings.start, equal_nan=True):
        recordings.put("start", slice(None), starts_s)


def utc_starts_s(
    season: Season, deployments: Array, name_time: Floats, name_offset: Floats
) -> Floats:
    """Return the Unix time of names in these deployments, which are encoded, or NaN if unknown."""
    starts_s = name_time - name_offset
    is_waiting = np.isfinite(name_time) & np.isnan(name_offset)
    table = season.deployments
    # The store's zone comes last, for the names that no deployment's own zone has settled.
    for zone_name in sorted({*table.zone.tolist(), ""}, reverse=True):
        is_chosen = is_waiting
        if zone_name:
            has_zone = table.zone.equals(zone_name)
            is_chosen = is_waiting & np.isin(deployments, table.name.encoded[has_zone])
        zone = stored_zone(zone_name or season.settings.get(ZONE_SETTING, ""))
        if zone is not None:
            starts_s[is_chosen] = name_time[is_chosen] - zone_offsets_s(name_time[is_chosen], zone)
        is_waiting = is_waiting & ~is_chosen
    return starts_s


def stored_zone(text: str) -> tzinfo | None:
    """Parse a zone that a store holds. One that this computer lacks must be stated again."""
    try:
        return parse_zone(text)
    except WhaleviewError:
        return None


def name_datetime(name_time: float) -> datetime:
    """Return a value of `name_time` as the name gave it, with no zone."""
    return _EPOCH + timedelta(seconds=name_time)


def zone_offsets_s(local_times_s: Floats, zone: tzinfo) -> Floats:
    """Return the seconds by which each time on this zone's clocks is ahead of UTC."""
    fixed = zone.utcoffset(None)
    if fixed is not None:
        return np.full(len(local_times_s), fixed.total_seconds())
    steps, step_of_time = np.unique(local_times_s // OFFSET_STEP_S, return_inverse=True)
    offsets = [zone.utcoffset(name_datetime(step * OFFSET_STEP_S)) for step in steps.tolist()]
    return np.array([(offset or timedelta()).total_seconds() for offset in offsets])[step_of_time]


def _may_hold_time(names: Array) -> Mask:
    """Rule out, all at once, the names that no recorder's format can fit."""
    characters = np.ascontiguousarray(names).view(np.uint8).reshape(len(names), -1)
    digit_counts = np.count_nonzero(characters - np.uint8(ord("0")) < 10, axis=1)
    may_be_hexadecimal = np.strings.rfind(names, b".") == HEXADECIMAL_LENGTH
    return np.asarray((digit_counts >= FEWEST_STAMP_DIGITS) | may_be_hexadecimal)
