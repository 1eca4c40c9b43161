"""The files that a table of spans can name, each with the recording that it holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from whaleview.importing.entries import ClipEntry
from whaleview.importing.inventory import Inventory
from whaleview.importing.name_matching import NameMatcher
from whaleview.importing.recording_files import full_path, known_paths, look_at
from whaleview.store.contents import Contents
from whaleview.store.season_schema import NO_RECORDING


@dataclass(frozen=True, eq=False)
class TableFiles:
    """Each list has an item for each listed file. A copy stands for its recording."""

    contents: Contents
    folder: Path
    listed: Inventory
    paths: list[str]  # of the recording, or else the file's own
    recordings: list[int]  # `NO_RECORDING` for a file that is a clip

    @classmethod
    def of(cls, contents: Contents, folder: Path, given: Inventory | None) -> "TableFiles":
        """Take the files that were given, or else the store's recordings and their copies."""
        row_of_path = known_paths(contents)
        stored_paths = contents.recordings.path.tolist()
        if given is None:
            paths = list(dict.fromkeys([*stored_paths, *row_of_path]))
            given = Inventory([_file_name(path) for path in paths], paths)
        rows = [row_of_path.get(path, NO_RECORDING) for path in given.paths]
        paths = [
            path if row == NO_RECORDING else stored_paths[row]
            for path, row in zip(given.paths, rows, strict=True)
        ]
        return cls(contents, folder, given, paths, rows)

    @cached_property
    def matcher(self) -> NameMatcher:
        return NameMatcher(self.listed.names, self.listed.paths, self.paths)

    @cached_property
    def durations_s(self) -> list[float]:
        """Each file's length, which is 0 if it cannot be read."""
        known_s = self.contents.recordings.duration.tolist()
        return [
            look_at(full_path(self.folder, path)).duration_s
            if row == NO_RECORDING
            else known_s[row]
            for path, row in zip(self.paths, self.recordings, strict=True)
        ]

    @cached_property
    def starts_in_sequences_s(self) -> list[dict[int, float]]:
        """For each order that a sequence of the files may have, when each file begins in it.

        Each recording is in a sequence once. A folder with copies of a few can be listed before
        the rest, so with copies the order of the names is the likelier.
        """
        as_listed = range(len(self.paths))
        by_name = sorted(as_listed, key=lambda file: _file_name(self.listed.paths[file]))
        has_copies = len(set(self.paths)) < len(self.paths)
        orders = (by_name, as_listed) if has_copies else (as_listed, by_name)
        return [self._starts_s(order) for order in orders]

    def without_spans(self, paths: Iterable[str], spans: Iterable[ClipEntry]) -> list[str]:
        """Return the names of those of these listed files whose recordings have no span."""
        recording_path = dict(zip(self.listed.paths, self.paths, strict=True))
        unused = {recording_path[path] for path in paths} - {span.path for span in spans}
        return [_file_name(path) for path in sorted(unused)]

    def _starts_s(self, order: Sequence[int]) -> dict[int, float]:
        durations_s = {self.paths[file]: self.durations_s[file] for file in order}
        starts_s = accumulate(durations_s.values(), initial=0.0)
        start_of_path = dict(zip(durations_s, starts_s, strict=False))
        return {file: start_of_path[path] for file, path in enumerate(self.paths)}


def _file_name(stored_path: str) -> str:
    return stored_path.rpartition("/")[2]
