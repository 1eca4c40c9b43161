"""Place every clip in a deployment and in time."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.name_stamps import STAMP_MARK
from whaleview.base.arrays import Array, Floats, Ints, look_up
from whaleview.store.dating import DatedNames, Season, read_names, utc_starts_s
from whaleview.store.deployment_finding import find_deployments
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.text import decode, encode

NO_DEPLOYMENT = -1
# If this many clips' names each have a number of their own before the stamp, it is a clip's
# number. Fewer could be one clip from each of several recorders.
FEWEST_NUMBERED_CLIPS = 10


@dataclass(frozen=True, eq=False)
class ClipPlaces:
    """Where and when each clip of a store was recorded."""

    deployment_names: list[str]  # sorted, as `list_deployments` gives them
    deployment: Ints  # (clips,): an index into `deployment_names`, or `NO_DEPLOYMENT`
    start: Floats  # (clips,): Unix seconds; NaN while the time or its zone is unknown
    offset: Floats  # (clips,): the seconds by which the time in its file's name is ahead of UTC


@dataclass(frozen=True, eq=False)
class LooseClips:
    """The clips that have no recording, and whose own file's name holds a time."""

    rows: Ints
    names: DatedNames
    deployment: Array  # encoded

    def deployments_of(self, chosen: Array | slice = slice(None)) -> list[str]:
        """Return the distinct deployments of some of these clips, or of all."""
        return [decode(name) for name in np.unique(self.deployment[chosen]).tolist()]


def clip_places(season: Season) -> ClipPlaces:
    """Return the deployment and the start of every clip of a store, or of its contents."""
    clips = season.clips
    recordings = season.recordings
    loose = loose_clips(season)
    names = np.union1d(season.deployments.name.encoded, loose.deployment)
    index_of_recording, is_assigned = look_up(names, recordings.deployment.encoded)
    # The value that is appended is the one that `NO_RECORDING` picks.
    index_of_recording = np.where(is_assigned, index_of_recording, NO_DEPLOYMENT)
    deployment = np.append(index_of_recording, NO_DEPLOYMENT)[clips.recording]
    file_starts_s = np.append(recordings.start, np.nan)[clips.recording]
    deployment[loose.rows] = np.searchsorted(names, loose.deployment)
    file_starts_s[loose.rows] = utc_starts_s(
        season, loose.deployment, loose.names.name_time, loose.names.name_offset
    )
    name_times_s = np.append(recordings.name_time, np.nan)[clips.recording]
    name_times_s[loose.rows] = loose.names.name_time
    deployment_names = [decode(name) for name in names.tolist()]
    return ClipPlaces(
        deployment_names, deployment, file_starts_s + clips.start, name_times_s - file_starts_s
    )


def loose_clips(season: Season) -> LooseClips:
    """Place the clips that have no recording by their own files' names."""
    rows = np.flatnonzero(season.clips.recording == NO_RECORDING)
    names = read_names(season, season.clips.path.encoded[rows])
    rows = rows[names.is_dated]
    names = names.take(names.is_dated)
    names = replace(names, series=_without_clip_numbers(names.series, season))
    return LooseClips(rows, names, find_deployments(season, names))


def _without_clip_numbers(series: Array, season: Season) -> Array:
    """Take out the numbers that would make each clip a series of its own, as in `*_TRAIN60_0`."""
    if not len(series):
        return series
    distinct, index, counts = np.unique(series, return_inverse=True, return_counts=True)
    is_alone = (counts == 1) & ~np.isin(distinct, season.recordings.series.encoded)
    names = [decode(name) for name in distinct.tolist()]
    alone = np.flatnonzero(is_alone).tolist()
    for position in alone:
        before, mark, after = names[position].partition(STAMP_MARK)
        names[position] = before + mark + re.sub(r"\d+", "", after)
    uses = Counter(names)
    unnumbered = {
        position: re.sub(r"\d+", "", names[position])
        for position in alone
        if uses[names[position]] == 1
    }
    unnumbered_uses = Counter(unnumbered.values())
    for position, name in unnumbered.items():
        if unnumbered_uses[name] >= FEWEST_NUMBERED_CLIPS:
            names[position] = name
        elif uses[names[position]] == 1:
            names[position] = decode(distinct[position])
    return np.asarray(encode(names)[index])
