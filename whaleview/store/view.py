"""Reading a store. Work in the background gets a `StoreView`, and so cannot change the store."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import numpy as np

from whaleview.base.arguments import require_kind
from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import require
from whaleview.base.report import counted
from whaleview.store import event_state
from whaleview.store.disk import StagedFiles, StoreFiles
from whaleview.store.schema import Clips, Contents, EventKind, Events, Observations, Recordings
from whaleview.store.text import encode


@dataclass(frozen=True, eq=False)
class PreparedSave:
    """A store's next files, written under temporary names. `Store.commit` puts them in place."""

    origin: "StoreView"  # the state of the store that `result` was derived from
    result: "StoreView"  # what the files hold
    staged: StagedFiles | None  # None for a store in memory

    def discard(self) -> None:
        """Remove the temporary files of a save that will not be committed."""
        if self.staged:
            self.staged.discard()


class StoreView:
    """The clips, events and recordings of a store, and the labels that follow from them.

    A `Store` is one of these that can also be changed. Its `snapshot` returns one that never
    changes. `len` gives the number of clips.

    Attributes
    ----------
    folder : Path
        The folder that the paths of audio are relative to.
    """

    def __init__(
        self, contents: Contents, folder: Path, files: StoreFiles | None, reviewed: Mask | None
    ) -> None:
        """With no `reviewed`, every clip's label is computed from the events."""
        self.folder = folder
        self._contents = contents
        self._files = files
        self._identity = object()  # shared by a store and its snapshots
        # For a changed copy: by identity, the state of each store that it was derived from.
        self._origins: Mapping[object, StoreView] = {}
        self._change_count = 0  # of changes to the contents
        self._save_count = 0  # of committed saves
        self._name_order: Ints = np.zeros(0, int)  # sorts the names; computed when needed
        self._is_reviewed_shared = reviewed is not None  # if so, it is copied before a change
        if reviewed is None:
            reviewed = event_state.compute_labels(self.events, self.clips, np.arange(len(self)))
        self._reviewed = reviewed

    def __len__(self) -> int:
        return len(self.clips)

    def __repr__(self) -> str:
        place = f"'{self.path.name}'" if self.path else "in memory"
        reviewed_count = np.count_nonzero(self._reviewed)
        clips = counted(len(self), "clip")
        return f"<{type(self).__name__} {place}: {clips}, {reviewed_count:,} reviewed>"

    @property
    def path(self) -> Path | None:
        """The HDF5 file, or None for a store in memory."""
        return self._files.path if self._files else None

    @property
    def files(self) -> list[Path]:
        """The HDF5 file, its journal and its backup. A store in memory has none."""
        return [self._files.path, self._files.journal, self._files.backup] if self._files else []

    @property
    def id(self) -> str:
        """A random text that tells this store from every other."""
        return self._contents.id

    @property
    def clips(self) -> Clips:
        """The table of clips. Each column is an attribute, such as `clips.label`."""
        return self._contents.clips

    @property
    def events(self) -> Events:
        """The table of everything that reviewers have done."""
        return self._contents.events

    @property
    def recordings(self) -> Recordings:
        """The table of files that are too long to be clips."""
        return self._contents.recordings

    @property
    def settings(self) -> Mapping[str, str]:
        """`time_zone`, `time_pattern` and `adapted_model`, where they have been set."""
        return MappingProxyType(self._contents.settings)

    @property
    def reviewed(self) -> Mask:
        """Whether each clip has a verdict, as a read-only array of shape (clips,)."""
        reviewed = self._reviewed.view()
        reviewed.flags.writeable = False
        return reviewed

    @property
    def names(self) -> list[str]:
        """Every clip's name, in the order of the rows."""
        return self.clips.name.tolist()

    def row(self, name: str) -> int:
        """Find a clip by its name.

        Parameters
        ----------
        name : str
            The clip's name, as in `names`.

        Returns
        -------
        int
            Its row in `clips`.
        """
        names = self.clips.name
        order = self._name_order
        if len(order) != len(names):  # names never change, and are only ever added
            order = names.argsort()
            self._name_order = order
        wanted = encode([name])
        # A key of the column's own width saves numpy from converting every name.
        key = wanted.astype(names.encoded.dtype)
        position = int(np.searchsorted(names.encoded, key, sorter=order)[0])
        nearest = order[position : position + 1]
        is_found = np.any(names.encoded[nearest] == wanted)
        require(is_found, f"There is no clip named '{name}' in the store.")
        return int(nearest[0])

    def label(self, name: str) -> int:
        """Return a clip's current label.

        Parameters
        ----------
        name : str
            The clip's name.

        Returns
        -------
        int
            1 call, 0 not a call, 2 possible, or -1 for none or a conflict.
        """
        row = self.row(name)
        return int(self.clips.label[row])

    def audio_path(self, stored: str) -> str:
        """Return the full path of an audio file.

        Parameters
        ----------
        stored : str
            A value of `clips.path` or `recordings.path`.

        Returns
        -------
        str
            The path from `folder`. The file need not exist.
        """
        return os.path.normpath(os.path.join(str(self.folder), stored))

    def current_events(self, kind: EventKind, rows: Sequence[int] | Ints | None = None) -> Ints:
        """Find the events of one kind that apply now.

        Parameters
        ----------
        kind : EventKind
            Verdicts, reasons, notes or bounds.
        rows : sequence of int, optional
            The clips to look at. By default, all.

        Returns
        -------
        ndarray of shape (events,)
            Rows of `events`, oldest first.
        """
        if rows is None:
            among: Ints = np.arange(len(self.events))
        else:
            among = event_state.events_of(self.events, self.clips, np.asarray(rows, np.int64))
        return event_state.current_events(self.events, self.clips, among, kind)

    def snapshot(self) -> "StoreView":
        """Return the store as it is now. No data is copied, so this is quick at any size.

        Returns
        -------
        StoreView
            A view that never changes, and that any thread can read.
        """
        snapshot = StoreView(self._contents.snapshot(), self.folder, self._files, self._reviewed)
        self._is_reviewed_shared = True
        snapshot._identity = self._identity
        snapshot._origins = self._origins
        snapshot._change_count = self._change_count
        snapshot._save_count = self._save_count
        snapshot._name_order = self._name_order
        return snapshot

    def with_observations(self, observations: Observations) -> "StoreView":
        """Return a snapshot in which the audio is as observed. This store is not changed.

        Parameters
        ----------
        observations : Observations
            What reading some clips' audio found.

        Returns
        -------
        StoreView
            The changed snapshot.
        """
        origin = self.snapshot()
        changed = origin.snapshot()
        changed._origins = origin._origins_of_copy()
        changed._apply_observations(observations)
        return changed

    def labels_for(self, observations: Observations) -> Ints:
        """Return the labels that apply to the audio that was observed, which may have changed.

        Parameters
        ----------
        observations : Observations
            What reading some clips' audio found.

        Returns
        -------
        ndarray of shape (observations,)
            The label of each observed clip.
        """
        if len(self._rows_to_relabel(observations)):
            return self.with_observations(observations).clips.label[observations.row]
        return self.clips.label[observations.row]

    def prepare_save(self, draft: "StoreView | None" = None) -> PreparedSave:
        """Do the slow part of saving, which changes nothing and can be done on any thread.

        Parameters
        ----------
        draft : StoreView, optional
            A changed copy of this store, from `Store.copy_of`, to save in its place.

        Returns
        -------
        PreparedSave
            Pass it to `Store.commit`, or call its `discard`.
        """
        current = self.snapshot()
        result = current if draft is None else draft.snapshot()
        # The draft may be older than this view. `commit` applies whatever has happened since.
        origin = result._origins_of_copy().get(self._identity)
        if origin is None or result.id != origin.id:
            raise ValueError("The draft is not a copy of this store.")
        staged = None
        if current._files:
            staged = current._files.stage(result._contents, is_checkpoint=result is origin)
        return PreparedSave(origin, result, staged)

    def _origins_of_copy(self) -> dict[object, "StoreView"]:
        """Return `_origins` for a copy of this snapshot."""
        return {self._identity: self, **self._origins}

    def _apply_observations(self, observations: Observations) -> None:
        """Update the clips' record of their audio. Verdicts on other audio stop applying."""
        clips = self.clips
        rows = observations.row
        rows_to_relabel = self._rows_to_relabel(observations)
        is_unread = clips.first_hash[rows] == 0
        first_hashes = np.where(is_unread, observations.hash, clips.first_hash[rows])
        # A store from whaleview 0.1 learns of the other channels when it next reads its audio.
        is_first_reading = (clips.first_channels_hash[rows] == 0) & (
            observations.hash == first_hashes
        )
        observed = {
            "hash": clips.hashes_for(observations),
            "channels_hash": observations.channels_hash,
            "first_hash": first_hashes,
            "first_channels_hash": np.where(
                is_first_reading, observations.channels_hash, clips.first_channels_hash[rows]
            ),
            "end": np.where(clips.whole_file[rows], observations.end, clips.end[rows]),
            "file_size": observations.file_size,
            "file_modified_ns": observations.file_modified_ns,
        }
        for name, values in observed.items():
            if not np.array_equal(clips.array(name)[rows], values, equal_nan=name == "end"):
                clips.put(name, rows, values)
                self._change_count += 1
        self._update_labels(rows_to_relabel)

    def _rows_to_relabel(self, observations: Observations) -> Ints:
        """Return the observed clips whose labels may not apply to the audio that was found."""
        rows = observations.row
        known = self.clips.hash[rows]
        # A clip that was never read here can have a verdict, from a journal, that names its audio.
        has_labels_for_audio = (known != 0) | self._reviewed[rows]
        has_other_audio = known != self.clips.hashes_for(observations)
        return np.asarray(rows[has_labels_for_audio & has_other_audio])

    def _update_labels(self, rows: Ints) -> None:
        if len(rows):
            rows = np.unique(rows)
            if self._is_reviewed_shared:
                self._reviewed = self._reviewed.copy()
                self._is_reviewed_shared = False
            self._reviewed[rows] = event_state.compute_labels(self.events, self.clips, rows)


def require_store(store: StoreView) -> None:
    """Refuse anything but a store, such as its path."""
    require_kind(store, StoreView, "a store, from read_source(path) or Store.open(path)")
