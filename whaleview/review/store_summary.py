"""What views may know about the open store in any mode: no labels and no scores."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from whaleview.audio.errors import printable
from whaleview.audio.spans import JoinedFile
from whaleview.base.errors import WhaleviewError
from whaleview.reporting.presence.days import local_time
from whaleview.review.context import recording_at, surroundings
from whaleview.review.deployment_draft import DeploymentDraft
from whaleview.review.site_words import describe_new_sites, lacks_zone
from whaleview.store.dating import clock_of
from whaleview.store.deployments import deployment_of
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store


class StoreSummary:
    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def path(self) -> Path | None:
        """The store's file, or None before anything has been opened."""
        return self._store.path

    @property
    def folder(self) -> Path:
        return self._store.folder

    @property
    def read_only_because(self) -> str:
        return self._store.read_only_because

    @property
    def clip_count(self) -> int:
        return len(self._store)

    @property
    def longest_name(self) -> int:
        return self._store.clips.name.longest()

    @property
    def recording_count(self) -> int:
        return len(self._store.recordings)

    @property
    def is_fully_scanned(self) -> bool:
        return bool(self._store.scanned.all())

    @property
    def has_only_unscanned_recordings(self) -> bool:
        """Whether there are recordings, and neither a scan nor a table has made clips of them."""
        store = self._store
        has_detections = store.scanned.any() or not store.clips.whole_file.all()
        return len(store.recordings) > 0 and not has_detections

    @property
    def lacks_zone(self) -> bool:
        """Whether some recording's name gives a time in an unknown zone."""
        return lacks_zone(self._store.recordings, np.arange(self.recording_count))

    def describe_sites(self, sites: Sequence[str]) -> str:
        return describe_new_sites(self.deployment_draft(), sites)

    def deployment_draft(self) -> DeploymentDraft:
        return DeploymentDraft(self._store)

    def recording_names(self) -> list[str]:
        """Return the name of each recording's file, in the order of their rows."""
        paths = self._store.recordings.path
        return [printable(path.rpartition("/")[2]) for path in paths.tolist()]

    def recording_path(self, row: int) -> str:
        return self._store.audio_path(self._store.recordings.path[row])

    def recording_at(self, path: str) -> int:
        """Return the row of the recording with this full path, or -1."""
        return recording_at(self._store, path)

    def clock_time(self, path: str, offset_s: float) -> datetime | None:
        """Return the time of a moment in a file, in the zone of its site's days, if it is known."""
        recordings = self._store.recordings
        row = self.recording_at(path)
        if row == NO_RECORDING:
            try:
                return clock_of(self._store).start(path) + timedelta(seconds=offset_s)
            except WhaleviewError:  # the name gives no time, or no zone
                return None
        if np.isnan(recordings.start[row]):
            return None
        zone = deployment_of(self._store, recordings.deployment[row]).day_zone
        return local_time(recordings.start[row] + offset_s, zone) if zone else None

    def surroundings(self, path: str) -> tuple[JoinedFile, ...]:
        """Return a recording and those that adjoin it, or nothing if none does."""
        return surroundings(self._store, path)

    def audio_path(self, row: int) -> str:
        return self._store.audio_path(self._store.clips.path[row])
