"""Place a store's recordings and clips on the days of their deployments."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo

import numpy as np

from whaleview.audio.clock import Clock
from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.report import some_of
from whaleview.reporting.presence.audio import MIN_AUDIO_S, DeploymentAudio, name_some
from whaleview.reporting.presence.days import EARLIEST_S, LATEST_S, UNDATED, LocalDays
from whaleview.store.clip_times import clip_places
from whaleview.store.dating import PATTERN_SETTING, ZONE_SETTING
from whaleview.store.deployment_editing import set_details, set_time_pattern, set_zone
from whaleview.store.deployments import Deployment, list_deployments
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class PlacedDeployment:
    """One deployment's days and audio."""

    days: LocalDays
    audio: DeploymentAudio
    first_index: int  # of its first day, among the days of all deployments
    has_zone: bool  # if not, its days are those that its files' names give

    def day_indices(self, times_s: Floats) -> Ints:
        """Return the index of each time's day among all deployments' days, or `UNDATED`."""
        days = self.days.day_at(times_s)
        return np.where(days == UNDATED, UNDATED, days + self.first_index)


@dataclass(frozen=True, eq=False)
class Placement:
    """The days of every deployment, and the day of every clip."""

    deployments: Mapping[str, PlacedDeployment]
    recording_starts_s: Floats
    clip_starts_s: Floats
    day_of: Ints
    undated: list[str]  # the paths of the files that count for no day


def with_clock(store: StoreView, clock: Clock) -> StoreView:
    """Return a snapshot whose names are read by this clock, as far as it says how."""
    has_new_pattern = clock.pattern not in ("", store.settings.get(PATTERN_SETTING))
    has_new_zone = clock.zone not in ("", store.settings.get(ZONE_SETTING))
    if not has_new_pattern and not has_new_zone:
        return store.snapshot()
    copy = Store.copy_of(store)
    with copy.changing() as contents:
        if has_new_zone:
            set_zone(contents, clock.zone)
        if has_new_pattern:
            set_time_pattern(contents, clock.pattern)
    return copy.snapshot()


def place(store: StoreView, day_zone: tzinfo | None) -> Placement:
    """Find each deployment's days, in its own day zone unless one is given for all."""
    require(
        len(store) or len(store.recordings),
        "There are no recordings yet. Open and scan some first.",
    )
    deployments = list_deployments(store)
    zoneless = [one.name for one in deployments if one.zone is None]
    if zoneless:
        store = _with_names_as_utc(store, zoneless)
    places = clip_places(store)
    recordings = store.recordings
    is_clip_dated = (places.start > EARLIEST_S) & (places.start < LATEST_S)
    is_recording_dated = (recordings.start > EARLIEST_S) & (recordings.start < LATEST_S)
    day_of = np.full(len(store), UNDATED)
    placed = {}
    day_count = 0
    for index, deployment in enumerate(deployments):
        rows = np.flatnonzero(is_recording_dated & recordings.deployment.equals(deployment.name))
        audio = DeploymentAudio.of(store, rows, deployment.channels)
        clip_rows = np.flatnonzero(is_clip_dated & (places.deployment == index))
        times_s = places.start[clip_rows]
        starts_s = audio.files.start
        days = LocalDays.covering(
            np.append(starts_s, times_s),
            np.append(np.maximum(audio.ends_s - MIN_AUDIO_S, starts_s), times_s),
            _zone_of_days(deployment, day_zone),
        )
        if len(days):
            one = PlacedDeployment(days, audio, day_count, has_zone=deployment.zone is not None)
            placed[deployment.name] = one
            day_of[clip_rows] = one.day_indices(times_s)
            day_count += len(days)

    is_loose = store.clips.recording == NO_RECORDING
    undated = recordings.path.tolist(~is_recording_dated & (recordings.left_out == 0))
    undated += store.clips.path.factorize(is_loose & ~is_clip_dated)[0]
    undated = list(dict.fromkeys(undated))  # a file can be both a clip and a recording
    names = name_some(undated)
    require(
        placed,
        "There are no days to report on, because a recording's date is read from its file's name,"
        f" and none was found in {names}. You can still review the calls and export them. For days,"
        " put the date and time at which each file starts into its name, as in"
        " Bay_20240131T235900Z.wav, and open the folder again. If the names do hold them, say how"
        " they are written, with a time pattern: for 31.01.2024_23h59 it is %d.%m.%Y_%Hh%M.",
    )
    require(
        any(one.has_zone for one in placed.values()),
        f"The names of the files of {some_of(zoneless)} give no time zone. State one, such as UTC"
        " or UTC-5.",
    )
    return Placement(placed, recordings.start, places.start, day_of, undated)


def _zone_of_days(deployment: Deployment, day_zone: tzinfo | None) -> tzinfo:
    if deployment.zone is None:
        return UTC
    return day_zone or deployment.day_zone or deployment.zone


def _with_names_as_utc(store: StoreView, deployments: list[str]) -> StoreView:
    """Return a snapshot in which these deployments' files fall on the dates in their names."""
    copy = Store.copy_of(store)
    with copy.changing() as contents:
        for name in deployments:
            set_details(contents, name, {"zone": "UTC"})
    return copy.snapshot()
