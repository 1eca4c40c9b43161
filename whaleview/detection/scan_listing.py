"""Add the files that a scan was given to its store, some at a time."""

import math
import time
from collections.abc import Mapping

import numpy as np

from whaleview.audio.clock import Clock
from whaleview.audio.reading import printable
from whaleview.base.arrays import Ints
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.detection.scan_runs import begin_run
from whaleview.importing.letter_case import adopt_spellings
from whaleview.importing.recording_files import FileLook, full_path, known_paths, look_at
from whaleview.importing.recordings import register_recordings
from whaleview.importing.stored_copies import join_stored_copies
from whaleview.store.contents import Contents
from whaleview.store.dating import PATTERN_SETTING, read_names
from whaleview.store.deployment_editing import set_time_pattern, set_zone_where_lacking
from whaleview.store.paths import stored_paths
from whaleview.store.season_schema import NO_RECORDING, Runs
from whaleview.store.store import Store

# No day is longer than this, even where the clocks change.
LONGEST_DAY_S = 26 * 3600


class Listing:
    """Opens the files that the store does not know, earliest first."""

    def __init__(self, store: Store, names: Mapping[str, str], clock: Clock, run: Runs) -> None:
        """`names` has each file's name by its full path."""
        self.run_id = 0  # until the first `advance`
        self._store = store
        self._names = names
        self._clock = clock
        self._run = run
        self._rows = np.full(len(names), NO_RECORDING)
        known = known_paths(store)
        # A store may know a file by a path that leads through a link.
        as_known = {full_path(store.folder, path): path for path in known}
        resolved = zip(names, stored_paths(names, store.folder), strict=True)
        self._paths = [as_known.get(path, stored) for path, stored in resolved]
        is_known = np.array([path in known for path in self._paths], bool)
        self._ready = np.flatnonzero(is_known).tolist()
        waiting = np.flatnonzero(~is_known)
        pattern = clock.pattern or store.settings.get(PATTERN_SETTING, "")
        naming = Contents(settings={PATTERN_SETTING: pattern})
        times = read_names(naming, [self._paths[index] for index in waiting]).name_time
        order = np.argsort(times, kind="stable")
        self._waiting = waiting[order].tolist()
        self._waiting_times = times[order]
        self._opened_count = 0

    @property
    def is_done(self) -> bool:
        return self._opened_count == len(self._waiting)

    @property
    def rows(self) -> Ints:
        """The recordings of the files that have been added, in ascending order."""
        return np.unique(self._rows[self._rows != NO_RECORDING])

    def row_of_path(self) -> dict[str, int]:
        """Return the recording of each file that has been added, by the path that was given."""
        pairs = zip(self._names, self._rows.tolist(), strict=True)
        return {path: row for path, row in pairs if row != NO_RECORDING}

    def path_of_row(self) -> dict[int, str]:
        """Return one given path for each recording: its own if that was given, and not a copy's."""
        own_paths = self._store.recordings.path.tolist()
        paths: dict[int, str] = {}
        for path, stored, row in zip(self._names, self._paths, self._rows.tolist(), strict=True):
            if row != NO_RECORDING and (row not in paths or stored == own_paths[row]):
                paths[row] = path
        return paths

    def name_of_row(self) -> dict[int, str]:
        """Return the name of each recording that has been added."""
        return {row: self._names[path] for row, path in self.path_of_row().items()}

    def rows_to_search(self) -> Ints:
        """Return the recordings whose days have no file still waiting.

        If the scan were killed, a day that had been only partly listed could pass for an absence.
        """
        rows = self.rows
        if self.is_done:
            return rows
        recordings = self._store.recordings
        ends = recordings.name_time[rows] + recordings.duration[rows]
        is_too_late = ends > self._waiting_times[self._opened_count] - LONGEST_DAY_S
        return np.asarray(rows[~is_too_late])

    def advance(self, report: Report, progress: Progress, limit_s: float = math.inf) -> None:
        """Open files for about this long, and save them in the store, ready for the run."""
        folder = self._store.folder
        deadline_s = time.monotonic() + limit_s
        looks: dict[str, FileLook] = {}
        while not self.is_done and (not looks or time.monotonic() < deadline_s):
            progress("Listing the recordings", self._opened_count / len(self._waiting))
            index = self._waiting[self._opened_count]
            path = full_path(folder, self._paths[index])
            look = look_at(path)
            if look.audio and look.audio.facts.warning and not look.audio.is_damaged:
                report.notes.append(f"{printable(path)}: {look.audio.facts.warning}")
            looks[self._paths[index]] = look
            self._ready.append(index)
            self._opened_count += 1

        indices = sorted(self._ready)
        paths = [self._paths[index] for index in indices]
        with self._store.changing() as contents:
            if self._clock.pattern:
                set_time_pattern(contents, self._clock.pattern)
            adopt_spellings(contents, folder, paths)
            rows = register_recordings(contents, folder, paths, report, progress, looks)
            if not self.run_id:
                rows = join_stored_copies(contents, folder, report, progress)[rows]
            if self._clock.zone:
                given = np.append(self.rows, rows)
                deployments, _ = contents.recordings.deployment.factorize(given)
                set_zone_where_lacking(contents, self._clock.zone, deployments)
            self.run_id = begin_run(contents, self._run, rows)
        self._rows[indices] = rows
        self._ready = []
