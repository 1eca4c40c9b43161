"""What views may know about the open store in any mode: no labels and no scores."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from whaleview.audio.clock import Clock
from whaleview.audio.errors import printable
from whaleview.audio.spans import JoinedFile
from whaleview.review.context import recording_at, surroundings
from whaleview.review.deployment_draft import DeploymentDraft
from whaleview.review.site_words import describe_new_sites, lacks_zone
from whaleview.store.dating import clock_of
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
    def clock(self) -> Clock:
        return clock_of(self._store)

    @property
    def lacks_zone(self) -> bool:
        """Whether some recording's name gives a time in an unknown zone."""
        return lacks_zone(self._store.recordings, np.arange(self.recording_count))

    def describe_sites(self, sites: Sequence[str]) -> str:
        return describe_new_sites(self._store.recordings, sites)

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

    def surroundings(self, path: str) -> tuple[JoinedFile, ...]:
        """Return a recording and those that adjoin it, or nothing if none does."""
        return surroundings(self._store, path)

    def audio_path(self, row: int) -> str:
        return self._store.audio_path(self._store.clips.path[row])
