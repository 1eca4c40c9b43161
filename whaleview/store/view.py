"""Reading a store. Work in the background gets a `StoreView`, and so cannot change the store."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import numpy as np

from whaleview.base.arguments import require_kind
from whaleview.base.arrays import Ints, Mask, distinct
from whaleview.base.errors import require
from whaleview.base.report import counted, some_of
from whaleview.store import event_state
from whaleview.store.class_labels import ClassLabels, candidate_mask, classes_in_use, other_yeses
from whaleview.store.classes import Classes
from whaleview.store.contents import Contents
from whaleview.store.disk import StagedFiles, StoreFiles
from whaleview.store.schema import Clips, EventKind, Events, ImportedLabels, Observations
from whaleview.store.season_schema import (
    Copies,
    Coverage,
    Deployments,
    Detections,
    Pages,
    Recordings,
    Runs,
)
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
    changes. `len` gives the number of clips. Labels are those of one class: the store's first,
    unless another was chosen with `for_class`.

    Attributes
    ----------
    folder : Path
        The folder that the paths of audio are relative to.
    """

    def __init__(
        self, contents: Contents, folder: Path, files: StoreFiles | None, labels: ClassLabels
    ) -> None:
        self.folder = folder
        self._contents = contents
        self._files = files
        self._identity = object()  # shared by a store and its snapshots
        # For a changed copy: by identity, the state of each store that it was derived from.
        self._origins: Mapping[object, StoreView] = {}
        self._change_count = 0  # of changes to the contents
        self._save_count = 0  # of committed saves
        self._name_order: Ints = np.zeros(0, int)  # sorts the names; computed when needed
        # Snapshots share this list, so that hashes which a worker computed serve them all.
        self._name_hashes: list[Ints] = [np.zeros(0, np.uint64)]
        self._labels = labels

    def __len__(self) -> int:
        return len(self._contents.clips)

    def __repr__(self) -> str:
        place = f"'{self.path.name}'" if self.path else "in memory"
        reviewed_count = np.count_nonzero(self.reviewed)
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
        return self._labels.shown_in(self._contents.clips)

    @property
    def events(self) -> Events:
        """The table of everything that reviewers have done."""
        return self._contents.events

    @property
    def recordings(self) -> Recordings:
        """The table of audio files that are to be searched."""
        return self._contents.recordings

    @property
    def copies(self) -> Copies:
        """The table of further files that hold the same audio as a recording."""
        return self._contents.copies

    @property
    def deployments(self) -> Deployments:
        """The table of recorders, each at one place."""
        return self._contents.deployments

    @property
    def classes(self) -> Classes:
        """The table of kinds of sound."""
        return self._contents.classes

    @property
    def imported_labels(self) -> ImportedLabels:
        """The table of labels that were imported for classes other than the first."""
        return self._contents.imported_labels

    @property
    def runs(self) -> Runs:
        """The table of detectors and settings that have been used to search."""
        return self._contents.runs

    @property
    def coverage(self) -> Coverage:
        """The table of the audio that each run has searched."""
        return self._contents.coverage

    @property
    def detections(self) -> Detections:
        """The table of the clips that each run has found, with their scores."""
        return self._contents.detections

    @property
    def pages(self) -> Pages:
        """The table of the audio that analysts have paged through."""
        return self._contents.pages

    @property
    def scanned(self) -> Mask:
        """Whether a run has searched each recording to its end, with shape (recordings,)."""
        return self._contents.scanned_recordings()

    @property
    def class_name(self) -> str:
        """The class that this view's labels and verdicts are about."""
        return self._labels.class_name

    @property
    def candidates(self) -> Mask:
        """Whether each clip is up for review in this view's class, with shape (clips,)."""
        return candidate_mask(self._contents, self.class_name)

    @property
    def settings(self) -> Mapping[str, str]:
        """The store's settings, such as `time_zone` and `calls_for_day`, where they are set."""
        return MappingProxyType(self._contents.settings)

    @property
    def reviewed(self) -> Mask:
        """Whether each clip has a verdict, as a read-only array of shape (clips,)."""
        return self._labels.reviewed

    @property
    def names(self) -> list[str]:
        """Every clip's name, in the order of the rows."""
        return self.clips.name.tolist()

    @property
    def name_hashes(self) -> Ints:
        """A hash of every clip's name, which gives the clips a fixed, random order."""
        hashes = self._name_hashes[0]
        if len(hashes) < len(self):  # names never change, and are only ever added
            hashes = np.append(hashes, self.clips.name.hashes(slice(len(hashes), None)))
            self._name_hashes[0] = hashes
        return hashes[: len(self)]

    def classes_in_use(self) -> list[str]:
        """List the classes that have a run or a verdict.

        Returns
        -------
        list of str
            Their names, in the store's order.
        """
        return classes_in_use(self._contents)

    def other_yeses(self, rows: Ints, verdicts_only: bool = False) -> dict[str, Mask]:
        """Find the classes, other than this view's, for which some clips are a yes.

        Parameters
        ----------
        rows : ndarray of shape (clips,)
            The clips to look at.
        verdicts_only : bool, default False
            Leave out the labels that were only imported.

        Returns
        -------
        dict of str to ndarray of shape (clips,)
            Which of the clips are a yes, for each class of which any is.
        """
        ascending, positions = np.unique(rows, return_inverse=True)
        yeses = other_yeses(self._contents, self.class_name, ascending, verdicts_only)
        return {name: is_yes[positions] for name, is_yes in yeses.items()}

    def for_class(self, name: str | None) -> "StoreView":
        """Return a snapshot whose labels and verdicts are about one class.

        Parameters
        ----------
        name : str or None
            One of the store's classes, by its name or another spelling. None keeps this view's.
            It may also be an offered species, such as "humpback", that includes one of them.

        Returns
        -------
        StoreView
            A view that never changes.
        """
        snapshot = self.snapshot()
        if name is not None:
            snapshot._contents.classes.add_species(name)
            snapshot._select_class(name)
        return snapshot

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
        return int(self.rows([name])[0])

    def rows(self, names: Sequence[str]) -> Ints:
        """Find clips by their names.

        Parameters
        ----------
        names : sequence of str
            The clips' names, as in `names`.

        Returns
        -------
        ndarray of shape (names,)
            Their rows in `clips`.
        """
        stored = self.clips.name.encoded
        order = self._name_order
        if len(order) != len(stored):  # names never change, and are only ever added
            order = self.clips.name.argsort()
            self._name_order = order
        wanted = encode(names)
        # Keys of the column's own width save numpy from converting every name.
        positions = np.searchsorted(stored, wanted.astype(stored.dtype), sorter=order)
        is_found = positions < len(order)
        is_found[is_found] = stored[order[positions[is_found]]] == wanted[is_found]
        missing = [f"'{names[index]}'" for index in np.flatnonzero(~is_found).tolist()]
        require(not missing, f"There is no clip named {some_of(missing)} in the store.")
        return order[positions]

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
        events = self.events
        clips = self._contents.clips
        if rows is None:
            among: Ints = np.arange(len(events))
        else:
            among = event_state.events_of(events, clips, np.asarray(rows, np.int64))
        event_name = self.classes.event_name(self.class_name)
        return event_state.current_events(events, clips, among, kind, event_name)

    def valid_events(self, kind: EventKind) -> Ints:
        """Find the events of one kind that were not undone, even if later ones replace them.

        Parameters
        ----------
        kind : EventKind
            Verdicts, reasons, notes or bounds.

        Returns
        -------
        ndarray of shape (events,)
            Rows of `events`, without those that were made for other audio than a clip has now.
        """
        among = np.arange(len(self.events))
        class_name = self.classes.event_name(self.class_name)
        return event_state.valid_events(self.events, self._contents.clips, among, kind, class_name)

    def snapshot(self) -> "StoreView":
        """Return the store as it is now. No data is copied, so this is quick at any size.

        Returns
        -------
        StoreView
            A view that never changes, and that any thread can read.
        """
        contents = self._contents.snapshot()
        snapshot = StoreView(contents, self.folder, self._files, self._labels.snapshot())
        snapshot._identity = self._identity
        snapshot._origins = self._origins
        snapshot._change_count = self._change_count
        snapshot._save_count = self._save_count
        snapshot._name_order = self._name_order
        snapshot._name_hashes = self._name_hashes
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

    def _select_class(self, name: str) -> None:
        name = self.classes.require(name).name
        if name != self.class_name:
            self._labels = ClassLabels.compute(self._contents, name)

    def _origins_of_copy(self) -> dict[object, "StoreView"]:
        """Return `_origins` for a copy of this snapshot."""
        return {self._identity: self, **self._origins}

    def _apply_observations(self, observations: Observations) -> None:
        """Update the clips' record of their audio. Verdicts on other audio stop applying."""
        clips = self._contents.clips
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
        clips = self._contents.clips
        known = clips.hash[rows]
        # A clip that was never read here can have a verdict, from a journal, that names its audio.
        has_labels_for_audio = (known != 0) | self.reviewed[rows] | (not self._labels.is_first)
        has_other_audio = known != clips.hashes_for(observations)
        return np.asarray(rows[has_labels_for_audio & has_other_audio])

    def _update_labels(self, rows: Ints) -> None:
        self._labels.update(self._contents, distinct(rows))


def require_store(store: StoreView) -> None:
    """Refuse anything but a store, such as its path."""
    require_kind(store, StoreView, "a store, from read_source(path) or Store.open(path)")
