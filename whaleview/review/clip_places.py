"""Each clip's site and time, as the list shows them and sorts by them."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.progress import Progress, silent
from whaleview.reporting.presence.days import local_time
from whaleview.review.jobs import JobScope
from whaleview.store.clip_times import loose_clips
from whaleview.store.dating import utc_starts_s
from whaleview.store.deployments import deployment_of, list_deployments
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView

PLACING_JOB = "reading the times in clips' names"
# Up to this many clips with no recording are placed at once, so that the list opens complete.
FEW_CLIPS = 2000


@dataclass(frozen=True, eq=False)
class FilePlaces:
    """Where and when some files begin. Each array has one more value, for a file with no time."""

    site_names: list[str]  # the last is ""
    site: Ints
    start_s: Floats  # Unix seconds or, while the zone is unknown, the time in the name
    has_zone: Mask

    @classmethod
    def of(cls, names: list[str], site: Ints, start_s: Floats, name_time: Floats) -> "FilePlaces":
        has_zone = np.isfinite(start_s)
        return cls(
            [*names, ""],
            np.append(site, len(names)),
            np.append(np.where(has_zone, start_s, name_time), np.nan),
            np.append(has_zone, False),
        )


@dataclass(frozen=True, eq=False)
class LoosePlaces:
    """The same for the clips that have no recording, but a time in their own names."""

    rows: Ints  # ascending
    files: FilePlaces
    zones: dict[str, tzinfo | None]

    def indices(self, rows: Ints) -> Ints:
        """Return the index in `files` of each of these clips, which is the last for any other."""
        found = np.searchsorted(self.rows, rows)
        return np.where(np.append(self.rows, -1)[found] == rows, found, len(self.rows))


class ClipPlacing:
    """Times are in the zone of the site's days. They are shown in blind mode too."""

    changed = Signal()

    def __init__(self, store: StoreView, jobs: JobScope) -> None:
        self._store = store
        self._jobs = jobs
        self._loose = LoosePlaces(_NONE, FilePlaces.of([], _NONE, _NO_TIMES, _NO_TIMES), {})
        self.follow_store()

    @property
    def has_times(self) -> bool:
        """Whether any clip has a time, or will have once it is found in a recording."""
        return bool(len(self._loose.rows) or np.isfinite(self._recordings.start_s).any())

    @property
    def needs_names(self) -> bool:
        """Whether some clips that have a time are known by their files' names all the same."""
        return bool(self._store.clips.whole_file[self._loose.rows].any())

    @property
    def site_names(self) -> list[str]:
        return sorted({*self._recordings.site_names, *self._loose.files.site_names} - {""})

    def follow_store(self) -> None:
        recordings = self._store.recordings
        names, sites = recordings.deployment.factorize()
        self._recordings = FilePlaces.of(names, sites, recordings.start, recordings.name_time)
        self._zones: dict[str, tzinfo | None] = {}
        if np.count_nonzero(self._store.clips.recording == NO_RECORDING) <= FEW_CLIPS:
            self._jobs.drop(PLACING_JOB)
            self._set_loose(_place_loose(self._store, silent))
        else:
            work = partial(_place_loose, self._store.snapshot())
            self._jobs.start(PLACING_JOB, work, self._set_loose)
            self.changed.emit()

    def starts_s(self, rows: Ints) -> Floats:
        """Return numbers that put these clips in order of time. NaN is for one that has none."""
        clips = self._store.clips
        of_recording = self._recordings.start_s[clips.recording[rows]]
        of_name = self._loose.files.start_s[self._loose.indices(rows)]
        return np.asarray(np.fmin(of_recording, of_name) + clips.start[rows])

    def site_ranks(self, rows: Ints) -> Ints:
        """Return each clip's index in `site_names`, or their number for one that has no site."""
        names = [*self.site_names, ""]
        recording = self._store.clips.recording[rows]
        of_recording, of_name = (
            np.array([names.index(name) for name in files.site_names])[files.site[indices]]
            for files, indices in (
                (self._recordings, recording),
                (self._loose.files, self._loose.indices(rows)),
            )
        )
        return np.asarray(np.minimum(of_recording, of_name))

    def sites_and_times(self, rows: Ints) -> list[tuple[str, datetime | None]]:
        """A time whose zone is unknown is the one in its file's name, with no zone."""
        names = [*self.site_names, ""]
        has_zone = self._recordings.has_zone[self._store.clips.recording[rows]]
        has_zone |= self._loose.files.has_zone[self._loose.indices(rows)]
        columns = (self.site_ranks(rows).tolist(), self.starts_s(rows).tolist(), has_zone.tolist())
        return [
            (names[rank], self._time(names[rank], start_s, is_placed))
            for rank, start_s, is_placed in zip(*columns, strict=True)
        ]

    def _time(self, site: str, start_s: float, has_zone: bool) -> datetime | None:
        try:
            if has_zone:
                return local_time(start_s, self._zone(site) or UTC)
            return local_time(start_s, UTC).replace(tzinfo=None)
        except (ValueError, OverflowError):  # NaN, or past the year 9999
            return None

    def _zone(self, site: str) -> tzinfo | None:
        if site in self._loose.zones:
            return self._loose.zones[site]
        if site and site not in self._zones:
            self._zones[site] = deployment_of(self._store, site).day_zone
        return self._zones.get(site)

    def _set_loose(self, loose: LoosePlaces) -> None:
        self._loose = loose
        self.changed.emit()


_NONE = np.zeros(0, int)
_NO_TIMES = np.zeros(0)


def _place_loose(store: StoreView, _: Progress) -> LoosePlaces:
    loose = loose_clips(store)
    names = loose.names
    starts_s = utc_starts_s(store, loose.deployment, names.name_time, names.name_offset)
    sites = np.unique(loose.deployment, return_inverse=True)[1]
    files = FilePlaces.of(loose.deployments_of(), sites, starts_s, names.name_time)
    deployments = list_deployments(store) if len(loose.rows) else []
    return LoosePlaces(loose.rows, files, {one.name: one.day_zone for one in deployments})
