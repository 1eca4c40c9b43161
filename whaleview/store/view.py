"""Reading a store. Work in the background gets one of these, and so cannot change the store."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import require
from whaleview.store import event_state
from whaleview.store.disk import StagedFiles, StoreFiles
from whaleview.store.schema import Clips, Contents, EventKind, Events, Observations, Recordings
from whaleview.store.text import encode


@dataclass(frozen=True, eq=False)
class PreparedSave:
    """A store's next files, written under temporary names. `Store.commit` puts them in place."""

    origin: "StoreView"  # the snapshot that it was prepared from
    result: "StoreView"  # what the files hold
    staged: StagedFiles | None  # None for a store in memory

    def discard(self) -> None:
        if self.staged:
            self.staged.discard()


class StoreView:
    """The clips, events and recordings of a store, and the labels that follow from them."""

    def __init__(
        self, contents: Contents, folder: Path, files: StoreFiles | None, reviewed: Mask | None
    ) -> None:
        """With no `reviewed`, every clip's label is computed from the events."""
        self.folder = folder  # the paths of audio are relative to this
        self._contents = contents
        self._files = files
        self._changes = 0  # how many times the contents have changed
        self._saves = 0  # how many saves have been committed
        self._name_order: Ints = np.zeros(0, int)
        if reviewed is None:
            reviewed = event_state.compute_labels(self.events, self.clips, np.arange(len(self)))
        self._reviewed = reviewed

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def path(self) -> Path | None:
        """The HDF5 file, or None for a store in memory."""
        return self._files.path if self._files else None

    @property
    def files(self) -> list[Path]:
        """The HDF5 file, its journal and its backup."""
        return [self._files.path, self._files.journal, self._files.backup] if self._files else []

    @property
    def id(self) -> str:
        return self._contents.id

    @property
    def clips(self) -> Clips:
        return self._contents.clips

    @property
    def events(self) -> Events:
        return self._contents.events

    @property
    def recordings(self) -> Recordings:
        return self._contents.recordings

    @property
    def settings(self) -> Mapping[str, str]:
        return self._contents.settings

    @property
    def reviewed(self) -> Mask:
        """(clips,): whether each clip has a verdict."""
        return self._reviewed

    @property
    def names(self) -> list[str]:
        """Every clip's name, in the order of the rows."""
        return self.clips.name.tolist()

    def row(self, name: str) -> int:
        """Return the row of the clip with this name."""
        names = self.clips.name.encoded
        wanted = encode([name])
        if len(self._name_order) != len(names):
            self._name_order = self.clips.name.argsort()
        # A key of the column's own width saves numpy from converting every name.
        at = int(np.searchsorted(names, wanted.astype(names.dtype), sorter=self._name_order)[0])
        found = self._name_order[at : at + 1]
        require((names[found] == wanted).any(), f"There is no clip named '{name}' in the store.")
        return int(found[0])

    def label(self, name: str) -> int:
        """Return the named clip's current label: 1 call, 0 not a call, 2 possible, -1 none."""
        return int(self.clips.label[self.row(name)])

    def audio_path(self, stored: str) -> str:
        """Return the full path for a value of a `path` column."""
        return os.path.normpath(os.path.join(str(self.folder), stored))

    def current_events(self, kind: EventKind, rows: Sequence[int] | Ints | None = None) -> Ints:
        """Return the events of one kind that apply now, for these clips or for all."""
        if rows is None:
            among: Ints = np.arange(len(self.events))
        else:
            among = event_state.events_of(self.events, self.clips, np.asarray(rows))
        return event_state.current_events(self.events, self.clips, among, kind)

    def snapshot(self) -> "StoreView":
        """Return the store as it is now, which never changes and can be read on any thread."""
        snapshot = StoreView(self._contents.snapshot(), self.folder, self._files, self._reviewed)
        snapshot._changes = self._changes
        snapshot._saves = self._saves
        return snapshot

    def with_observations(self, observations: Observations) -> "StoreView":
        """Return a snapshot in which the audio is as observed. This store is not changed."""
        snapshot = self.snapshot()
        snapshot._apply_observations(observations)
        return snapshot

    def labels_for(self, observations: Observations) -> Ints:
        """Return the labels that apply to the audio that was observed, which may have changed."""
        known = self.clips.hash[observations.row]
        is_unchanged = np.all((known == 0) | (known == observations.hash))
        store = self if is_unchanged else self.with_observations(observations)
        return store.clips.label[observations.row]

    def prepare_save(self, draft: "StoreView | None" = None) -> PreparedSave:
        """Do the slow part of saving, which changes nothing and can be done on any thread.

        `draft` is a changed copy of this store to save in its place, from `Store.copy_of`.
        """
        origin = self.snapshot()
        result = origin if draft is None else draft.snapshot()
        staged = self._files.stage(result._contents) if self._files else None
        return PreparedSave(origin, result, staged)

    def _apply_observations(self, observations: Observations) -> None:
        """Update the clips' record of their audio. Verdicts on other audio stop applying."""
        clips = self.clips
        rows = observations.row
        known = clips.hash[rows]
        first = clips.first_hash[rows]
        observed = {
            "hash": observations.hash,
            "channels_hash": observations.channels_hash,
            "first_hash": np.where(first == 0, observations.hash, first),
            "end": np.where(clips.whole_file[rows], observations.end, clips.end[rows]),
            "file_size": observations.file_size,
            "file_modified_ns": observations.file_modified_ns,
        }
        for name, values in observed.items():
            if np.any(clips.array(name)[rows] != values):
                clips.put(name, rows, values)
                self._changes += 1
        self._update_labels(rows[(known != 0) & (known != observations.hash)])

    def _update_labels(self, rows: Ints) -> None:
        if len(rows):
            rows = np.unique(rows)
            # Snapshots share the old array, so it is replaced and not changed.
            reviewed = self._reviewed.copy()
            reviewed[rows] = event_state.compute_labels(self.events, self.clips, rows)
            self._reviewed = reviewed
