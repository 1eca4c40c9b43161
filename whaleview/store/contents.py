"""Everything that a store holds, and the changes that must reach several tables together."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from whaleview.base.arrays import Array, Ints, Mask, look_up
from whaleview.base.labels import POSSIBLE, UNLABELLED
from whaleview.store.classes import Classes
from whaleview.store.columns import Columns
from whaleview.store.schema import Clips, Events, ImportedLabels
from whaleview.store.season_schema import (
    NO_RECORDING,
    Copies,
    Coverage,
    Deployments,
    Detections,
    Outcome,
    Pages,
    Recordings,
    Runs,
)
from whaleview.store.text import encode

# A lossy file may decode to this much less than its stated length.
END_TOLERANCE_S = 0.1


@dataclass
class Contents:
    """Everything that a store's file holds. Each table is a group of the same name."""

    id: str = field(default_factory=lambda: secrets.token_hex(16))
    settings: dict[str, str] = field(default_factory=dict)
    clips: Clips = field(default_factory=Clips)
    events: Events = field(default_factory=Events)
    classes: Classes = field(default_factory=Classes.of)
    imported_labels: ImportedLabels = field(default_factory=ImportedLabels)
    deployments: Deployments = field(default_factory=Deployments)
    recordings: Recordings = field(default_factory=Recordings)
    copies: Copies = field(default_factory=Copies)
    runs: Runs = field(default_factory=Runs)
    coverage: Coverage = field(default_factory=Coverage)
    detections: Detections = field(default_factory=Detections)
    pages: Pages = field(default_factory=Pages)

    def tables(self) -> dict[str, Columns]:
        """Return each table by the name of its group in the file."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Columns)}

    def are_valid(self) -> bool:
        """Return whether every value can be, and every row that another table names exists."""
        ranges = (
            (self.clips.recording, NO_RECORDING, len(self.recordings)),
            (self.copies.recording, 0, len(self.recordings)),
            (self.coverage.recording, 0, len(self.recordings)),
            (self.detections.clip, 0, len(self.clips)),
            (self.imported_labels.clip, 0, len(self.clips)),
            (self.imported_labels.label, UNLABELLED, POSSIBLE + 1),
        )
        return (
            len(self.classes) > 0
            and self.clips.are_valid()
            and self.events.are_valid(len(self.clips), len(self.recordings))
            and self.pages.are_valid(len(self.recordings))
            and bool(np.isin(self.pages.class_name.encoded, self.classes.name.encoded).all())
            and all(np.all((low <= values) & (values < end)) for values, low, end in ranges)
            and bool(np.isin(self.coverage.run, self.runs.id).all())
            and bool(np.isin(self.detections.run, self.runs.id).all())
        )

    def equals(self, other: "Contents") -> bool:
        """Return whether the other has the same settings, and the same values in every table."""
        pairs = zip(self.tables().values(), other.tables().values(), strict=True)
        return self.settings == other.settings and all(one.equals(two) for one, two in pairs)

    def snapshot(self) -> "Contents":
        """Return the contents as they are now. Later changes to either do not reach the other."""
        copy = replace(self, settings=dict(self.settings))
        for name, table in self.tables().items():
            setattr(copy, name, table.snapshot())
        return copy

    def scanned_recordings(self) -> Mask:
        """Return which recordings a run has searched to the end, with no damage on the way."""
        coverage = self.coverage
        outcomes = coverage.outcome
        is_done = outcomes.equals(Outcome.SEARCHED) | outcomes.equals(Outcome.SILENT)
        durations_s = self.recordings.duration[coverage.recording]
        is_scanned = np.zeros(len(self.recordings), bool)
        is_scanned[
            coverage.recording[is_done & (coverage.end >= durations_s - END_TOLERANCE_S)]
        ] = 1
        is_scanned[coverage.recording[outcomes.equals(Outcome.DAMAGED)]] = False
        return is_scanned

    def move_recordings(self, rows: Ints, paths: Sequence[str] | Array) -> None:
        """Record that these recordings, and so their clips, are now at these paths."""
        if not len(rows):
            return
        # A file that was a clip before it became a recording is tied to it only by its path.
        files = np.flatnonzero(self.clips.whole_file == 1)
        order = rows[self.recordings.path.argsort(rows)]
        positions, is_found = look_up(
            self.recordings.path.encoded[order], self.clips.path.encoded[files]
        )
        self.recordings.put("path", rows, paths if isinstance(paths, np.ndarray) else encode(paths))
        clip_rows = np.flatnonzero(np.isin(self.clips.recording, rows))
        new_paths = self.recordings.path.encoded[self.clips.recording[clip_rows]]
        self.clips.put("path", clip_rows, new_paths)
        new_paths = self.recordings.path.encoded[order[positions[is_found]]]
        self.clips.put("path", files[is_found], new_paths)

    def keep_clips(self, is_kept: Mask) -> None:
        """Drop the other clips, with their events, detections and imported labels."""
        new_rows = np.cumsum(is_kept) - 1
        self.clips = self.clips.take(is_kept)
        self.events = self.events.take(is_kept[self.events.clip])
        self.detections = self.detections.take(is_kept[self.detections.clip])
        self.imported_labels = self.imported_labels.take(is_kept[self.imported_labels.clip])
        for table in (self.events, self.detections, self.imported_labels):
            table.put("clip", slice(None), new_rows[table.clip])

    def link_clips(self) -> None:
        """Give each span that has no recording the one at its path, if there is one."""
        clips = self.clips
        rows = np.flatnonzero((clips.recording == NO_RECORDING) & (clips.whole_file == 0))
        if len(rows) and len(self.recordings):
            paths = self.recordings.path
            order = paths.argsort()
            positions, is_found = look_up(paths.encoded[order], clips.path.encoded[rows])
            clips.put("recording", rows[is_found], order[positions[is_found]])

    def get_imported_labels(self, class_name: str) -> tuple[Ints, Ints]:
        """Return, for every clip, its imported label for a class and whether that is disputed."""
        if not self.classes.event_name(class_name):
            return self.clips.original_label, self.clips.original_disputed
        table = self.imported_labels
        is_of_class = table.class_name.equals(class_name)
        labels = np.full(len(self.clips), UNLABELLED, np.int8)
        disputed = np.zeros(len(self.clips), np.int8)
        labels[table.clip[is_of_class]] = table.label[is_of_class]
        disputed[table.clip[is_of_class]] = table.disputed[is_of_class]
        return labels, disputed

    def set_imported_labels(
        self, rows: Ints, class_name: str, labels: Ints | int, disputed: Ints | Mask | int = 0
    ) -> None:
        """Set what tables say of these distinct clips for a class, which is added if it is new.

        With the label -1, a clip is still up for review in that class.
        """
        class_name = self.classes.ensure(class_name)
        if not self.classes.event_name(class_name):
            self.clips.put("original_label", rows, labels)
            self.clips.put("original_disputed", rows, disputed)
            return
        table = self.imported_labels
        is_replaced = table.class_name.equals(class_name) & np.isin(table.clip, rows)
        added = ImportedLabels(
            len(rows), clip=rows, class_name=class_name, label=labels, disputed=disputed
        )
        self.imported_labels = ImportedLabels.concatenate([table.take(~is_replaced), added])
