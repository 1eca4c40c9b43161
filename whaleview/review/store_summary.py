"""What views may know about the open store in any mode: no labels and no scores."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import UNLABELLED
from whaleview.review.deployment_draft import DeploymentDraft
from whaleview.review.site_words import describe_new_sites, lacks_zone
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store

LONG_CLIP_S = 5.0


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
    def may_be_short_recordings(self) -> bool:
        """Whether it has only files that nobody has labelled, and that are long for clips."""
        store = self._store
        if len(store.recordings) or len(store.events) or len(store.imported_labels):
            return False
        is_labelled = np.any(store.clips.original_label != UNLABELLED)
        long_count = np.count_nonzero(store.clips.end > LONG_CLIP_S)
        return bool(not is_labelled and long_count > max(2, len(store) / 4))

    @property
    def lacks_zone(self) -> bool:
        """Whether some recording's name gives a time in an unknown zone."""
        return lacks_zone(self._store.recordings, np.arange(self.recording_count))

    def describe_sites(self, sites: Sequence[str]) -> str:
        return describe_new_sites(self.deployment_draft(), sites)

    def deployment_draft(self) -> DeploymentDraft:
        return DeploymentDraft(self._store)

    def clip_names(self, rows: Ints) -> list[str]:
        return self._store.clips.name.tolist(rows)

    def is_in_recording(self, row: int) -> bool:
        """Return whether a clip lies in one of the recordings, and is not a file of its own."""
        return bool(self._store.clips.recording[row] != NO_RECORDING)
