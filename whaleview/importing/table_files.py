"""The files that a table of spans can name, each with the recording that it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.importing.inventory import Inventory
from whaleview.importing.name_matching import NameMatcher
from whaleview.importing.recording_files import FileLook, full_path, known_paths, look_at
from whaleview.store.contents import Contents
from whaleview.store.season_schema import NO_RECORDING, Recordings
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class TableFiles:
    """Each list or array has an item for each listed file. A copy stands for its recording."""

    store: Contents | StoreView
    folder: Path
    listed: Inventory
    paths: list[str]  # of the recording, or else the file's own
    recordings: Ints  # `NO_RECORDING` for a file that is a clip
    _looks: dict[int, FileLook] = field(default_factory=dict)  # at the files that are clips

    @classmethod
    def of(cls, store: Contents | StoreView, folder: Path, given: Inventory | None) -> "TableFiles":
        """Take the files that were given, or else all the store's, with their copies."""
        row_of_path = known_paths(store)
        stored_paths = store.recordings.path.tolist()
        if given is None:
            short_files = store.clips.path.tolist(np.flatnonzero(store.clips.whole_file == 1))
            paths = list(dict.fromkeys([*stored_paths, *row_of_path, *short_files]))
            given = Inventory([file_name(path) for path in paths], paths)
        rows = [row_of_path.get(path, NO_RECORDING) for path in given.paths]
        paths = [
            path if row == NO_RECORDING else stored_paths[row]
            for path, row in zip(given.paths, rows, strict=True)
        ]
        return cls(store, folder, given, paths, np.array(rows, int))

    @cached_property
    def matcher(self) -> NameMatcher:
        return NameMatcher(self.listed.names, self.listed.paths, self.paths)

    @cached_property
    def distinct(self) -> Ints:
        """The listed files, without any that is a copy of an earlier one."""
        first_of_path = {path: file for file, path in reversed(list(enumerate(self.paths)))}
        return np.sort(np.array(list(first_of_path.values()), int))

    @cached_property
    def facts(self) -> Recordings:
        """Each listed file's recording. A file that is a clip has a row of defaults."""
        return Recordings.concatenate([self.store.recordings, Recordings(1)]).take(self.recordings)

    def durations_s(self, files: Ints) -> Floats:
        """Return these files' lengths, which are 0 if they cannot be read."""
        return self._column("duration", "duration_s", files)

    def rates_hz(self, files: Ints) -> Ints:
        return self._column("rate_hz", "rate_hz", files)

    def channel_counts(self, files: Ints) -> Ints:
        return self._column("channels", "channels", files)

    @cached_property
    def starts_in_sequences_s(self) -> list[Floats]:
        """For each order that a sequence of the files may have, when each file begins in it.

        Each recording is in a sequence once. A folder with copies of a few can be listed before
        the rest, so with copies the order of the names is the likelier.
        """
        as_listed = list(range(len(self.paths)))
        by_name = sorted(as_listed, key=lambda file: file_name(self.listed.paths[file]))
        by_time = np.argsort(self.facts.timeline_starts_s(), kind="stable").tolist()
        has_copies = len(self.distinct) < len(self.paths)
        orders = (by_name, as_listed) if has_copies else (as_listed, by_name)
        return [self._starts_s(order) for order in (*orders, by_time)]

    def _starts_s(self, order: Sequence[int]) -> Floats:
        paths = [self.paths[file] for file in order]
        durations_s = dict(zip(paths, self.durations_s(np.array(order)), strict=True))
        starts_s = np.cumsum([0, *durations_s.values()])
        start_of_path = dict(zip(durations_s, starts_s, strict=False))
        return np.array([start_of_path[path] for path in self.paths])

    def _column(self, name: str, fact: str, files: Ints) -> Array:
        """A file that is a clip is opened, and only once a row has named it."""
        values = self.facts.array(name)[files]
        loose = np.flatnonzero(self.recordings[files] == NO_RECORDING)
        for index, file in zip(loose.tolist(), files[loose].tolist(), strict=True):
            if file not in self._looks:
                self._looks[file] = look_at(full_path(self.folder, self.paths[file]))
            if audio := self._looks[file].audio:
                values[index] = getattr(audio.facts, fact)
        return values


def file_name(stored_path: str) -> str:
    return stored_path.rpartition("/")[2]
