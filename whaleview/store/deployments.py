"""Give recordings their deployments, and read a deployment's details."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

import numpy as np

from whaleview.base.arrays import Array, Floats
from whaleview.base.errors import WhaleviewError
from whaleview.base.report import some_of
from whaleview.store.clip_times import loose_clips
from whaleview.store.contents import Contents
from whaleview.store.dating import (
    ZONE_SETTING,
    Season,
    date_recordings,
    name_datetime,
    recording_names,
    stored_zone,
)
from whaleview.store.deployment_finding import find_deployments
from whaleview.store.season_schema import NOAA_DETAILS, Deployments, Recordings
from whaleview.store.text import decode

# A recorder's files often run a little past the start of the next, and so into the next day.
OVERRUN_S = 1.0


@dataclass(frozen=True)
class Deployment:
    """One recorder at one place.

    Attributes
    ----------
    name : str
        It identifies the deployment.
    zone : tzinfo or None
        The zone of the times in its files' names. It is None while some name has none.
    day_zone : tzinfo or None
        The zone in which its days are counted, if any is known.
    channels : tuple of int
        The channels to analyse, counted from 0. It is empty for all of them.
    details : mapping of str to str
        Each of the details that NOAA asks for, by NOAA's name. One that is not set is empty.
    """

    name: str
    zone: tzinfo | None
    day_zone: tzinfo | None
    channels: tuple[int, ...]
    details: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True)
class DayClock:
    """How a deployment's recordings fall on days. With no known zone, it is by their names."""

    deployment: str
    zone: tzinfo
    is_placed: bool  # whether every recording has its true start

    @classmethod
    def of(cls, store: Season, name: str) -> "DayClock":
        recordings = store.recordings
        zone = deployment_of(store, name).day_zone
        if zone and np.isfinite(recordings.start[recordings.deployment.equals(name)]).all():
            return cls(name, zone, is_placed=True)
        return cls(name, UTC, is_placed=False)

    def starts_s(self, recordings: Recordings) -> Floats:
        """Return the starts to compare with `midnight_s`."""
        return recordings.start if self.is_placed else recordings.name_time

    def midnight_s(self, day: date) -> float:
        """Return the time at which a day begins."""
        return datetime.combine(day, datetime.min.time(), self.zone).timestamp()

    def first_and_last_days(self, recordings: Recordings) -> tuple[date, date]:
        """Return the days of the deployment's earliest and latest audio."""
        is_own = recordings.deployment.equals(self.deployment)
        starts_s = self.starts_s(recordings)[is_own]
        ends_s = starts_s + np.maximum(0, recordings.duration[is_own] - OVERRUN_S)
        first, last = (
            name_datetime(time_s).replace(tzinfo=UTC).astimezone(self.zone).date()
            for time_s in (starts_s.min(), ends_s.max())
        )
        return first, last


def assign_deployments(contents: Contents, store_folder_name: str = "") -> None:
    """Date the recordings, and give a deployment to each dated one that has none.

    Files that lie beside the store, and whose names are only a time, take `store_folder_name`.
    """
    date_recordings(contents)
    recordings = contents.recordings
    rows = np.flatnonzero(recordings.deployment.equals("") & np.isfinite(recordings.name_time))
    if len(rows):
        files = recording_names(recordings, rows)
        names = find_deployments(contents, files, rows, store_folder_name)
        recordings.put("deployment", rows, names)
        new_names = np.setdiff1d(names, contents.deployments.name.encoded)
        contents.deployments.extend(Deployments(len(new_names), name=new_names))
        date_recordings(contents)  # a deployment that they joined may have a zone of its own


def list_deployments(store: Season) -> list[Deployment]:
    """List a store's deployments.

    Parameters
    ----------
    store : Store or StoreView
        The store to look in.

    Returns
    -------
    list of Deployment
        They are sorted by name. Short clips with a time in their names have deployments too.
    """
    recordings = store.recordings
    loose = loose_clips(store)
    owners = np.concatenate([recordings.deployment.encoded, loose.deployment])
    name_times = np.concatenate([recordings.name_time, loose.names.name_time])
    order = np.lexsort((name_times, owners))
    offsets_s = np.concatenate([recordings.name_offset, loose.names.name_offset])[order]
    names: Array = np.union1d(store.deployments.name.encoded, loose.deployment)
    firsts = np.searchsorted(owners[order], names)
    ends = np.searchsorted(owners[order], names, "right")
    row_of_name = {name: row for row, name in enumerate(store.deployments.name.tolist())}
    return [
        _deployment(store, name, row_of_name.get(name), offsets_s[first:end])
        for name, first, end in zip(map(decode, names.tolist()), firsts, ends, strict=True)
    ]


def deployment_of(store: Season, name: str) -> Deployment:
    """Return the deployment of this name, or raise an error that lists those which there are."""
    recordings = store.recordings
    rows = np.flatnonzero(recordings.deployment.equals(name))
    if name and len(rows):
        row = int(np.argmax(store.deployments.name.equals(name)))
        in_order = rows[np.argsort(recordings.name_time[rows])]
        return _deployment(store, name, row, recordings.name_offset[in_order])
    deployments = {deployment.name: deployment for deployment in list_deployments(store)}
    if name not in deployments:
        others = f"It has {some_of(list(deployments))}." if deployments else "It has none yet."
        raise WhaleviewError(f"The store has no deployment named '{name}'. {others}")
    return deployments[name]


def _deployment(store: Season, name: str, row: int | None, name_offsets_s: Floats) -> Deployment:
    """`name_offsets_s` are those of its files, from the earliest on."""
    table = store.deployments
    if row is None:
        table = Deployments(1)
        row = 0
    stated_zone = stored_zone(table.zone[row] or store.settings.get(ZONE_SETTING, ""))
    known_offsets_s = name_offsets_s[np.isfinite(name_offsets_s)]
    name_zone = timezone(timedelta(seconds=known_offsets_s[0])) if len(known_offsets_s) else None
    do_names_give_zones = 0 < len(known_offsets_s) == len(name_offsets_s)
    return Deployment(
        name=name,
        zone=name_zone if do_names_give_zones else stated_zone,
        day_zone=stored_zone(table.day_zone[row]) or stated_zone or name_zone,
        channels=tuple(int(number) - 1 for number in table.channels[row].split(",") if number),
        details={detail: getattr(table, detail)[row] for detail in NOAA_DETAILS},
    )
