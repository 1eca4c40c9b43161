"""Record that another program's detector has searched some recordings.

The audio is read through once, since silence or damage can support no absence whoever searched it.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Ints
from whaleview.base.intervals import Intervals
from whaleview.base.limits import MIN_RATE_HZ
from whaleview.base.parallel import each
from whaleview.base.progress import Progress
from whaleview.importing.recording_files import full_path, hash_or_zero
from whaleview.store.contents import END_TOLERANCE_S, Contents
from whaleview.store.runs import add_coverage
from whaleview.store.season_schema import Coverage, Outcome

# A channel, a start and an end in seconds, and what is there.
Stretch = tuple[int, float, float, Outcome]


def record_as_searched(
    contents: Contents, folder: Path, run_ids: list[int], rows: Ints, progress: Progress
) -> None:
    """Give these runs the coverage of every channel of these recordings."""
    recordings = contents.recordings
    rows = rows[(recordings.duration[rows] > 0) & (recordings.left_out[rows] == 0)]
    paths = recordings.path.tolist(rows)
    found: list[tuple[int, int, float, float, Outcome]] = []
    hashes: list[int] = []
    for row, (file_hash, stretches) in zip(rows, each(partial(_read, folder), paths), strict=True):
        progress("Checking the searched audio", len(hashes) / len(rows))
        hashes.append(file_hash)
        found += [(row, *stretch) for stretch in stretches]
    recordings.put("file_hash", rows, hashes)
    names = ("recording", "channel", "start", "end", "outcome")
    columns = {name: [one[index] for one in found] for index, name in enumerate(names)}
    for run_id in run_ids:
        add_coverage(contents, Coverage(len(found), run=run_id, **columns))


def _read(folder: Path, stored_path: str) -> tuple[int, list[Stretch]]:
    path = full_path(folder, stored_path)
    try:
        return hash_or_zero(path), list(_stretches(Timeline.of(path)))
    except Unreadable:
        return 0, []


def _stretches(timeline: Timeline) -> Iterator[Stretch]:
    duration_s = timeline.duration_s
    whole = _intervals([(0, duration_s)])
    for channel in range(timeline.files[0].channels):
        # The samples are not wanted, and at the lowest rate they take little room.
        parts = timeline.stretches(0, duration_s, channel, MIN_RATE_HZ)
        decoded_s = [(part.start_s, part.end_s) for part in parts]
        decoded = _intervals([*decoded_s, (max(0, duration_s - END_TOLERANCE_S), duration_s)])
        silent = _intervals([span_s for part in parts for span_s in part.silences_s])
        outcomes = {
            Outcome.SEARCHED: decoded - silent,
            Outcome.SILENT: silent,
            Outcome.DAMAGED: whole - decoded,
        }
        for outcome, times in outcomes.items():
            for start_s, end_s in zip(times.starts.tolist(), times.ends.tolist(), strict=True):
                yield channel, start_s, end_s, outcome


def _intervals(spans_s: list[tuple[float, float]]) -> Intervals:
    return Intervals.of(*np.array(spans_s, float).reshape(-1, 2).T)
