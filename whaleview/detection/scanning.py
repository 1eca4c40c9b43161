"""Running a model over long recordings."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from whaleview.audio.clock import Clock
from whaleview.audio.reading import TRUNCATED, FileFacts, Unreadable, file_facts, printable
from whaleview.audio.timeline import Timeline, join_files
from whaleview.base.arrays import Floats
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.detection import scan_blocks
from whaleview.detection.scan_blocks import CHANNEL, END, PROBABILITY, START
from whaleview.importing.entries import HIGH_HZ, LOW_HZ, ClipEntry, apply_entries, span_name
from whaleview.importing.inventory import Inventory
from whaleview.importing.sources import is_store
from whaleview.models.classifier import Classifier
from whaleview.store.paths import stored_path
from whaleview.store.schema import Recordings
from whaleview.store.store import Store
from whaleview.store.view import StoreView

COLUMNS = ("filename", "start", "end", "score", "probability", "channel", "freq_min", "freq_max")
SAME_CALL_S = 0.5


@dataclass(frozen=True)
class Detection:
    path: str
    start_s: float
    end_s: float  # past the file's end if the call runs on into the next
    score: float
    probability: float
    low_hz: float
    high_hz: float
    channel: int


@dataclass
class Scan:
    model_name: str
    names: Mapping[str, str]  # each recording's name, by its path
    detections: list[Detection] = field(default_factory=list)
    durations_s: dict[str, float] = field(default_factory=dict)  # of those that could be read
    unfinished: set[str] = field(default_factory=set)

    def table(self) -> list[Sequence[object]]:
        rows = (
            (
                self.names[x.path],
                x.start_s,
                x.end_s,
                x.score,
                x.probability,
                x.channel + 1,
                x.low_hz,
                x.high_hz,
            )
            for x in self.detections
        )
        return [COLUMNS, *rows]


def recordings_in(paths: Sequence[Path], report: Report) -> dict[str, str]:
    """The name of each audio file, by its full path. A store stands for its recordings."""
    here = Path.cwd()
    files = Inventory.of([path for path in paths if not is_store(path)], here, report)
    names = {
        os.path.normpath(here / path): name
        for path, name in zip(files.paths, files.names, strict=True)
    }
    for store_path in filter(is_store, paths):
        names |= recordings_of(Store.open(store_path, read_only=True))
    return names


def recordings_of(store: StoreView) -> dict[str, str]:
    return {
        store.audio_path(path): printable(path).rpartition("/")[2]
        for path in store.recordings.path.tolist()
    }


def scan(
    names: Mapping[str, str],
    model: Classifier,
    report: Report,
    min_probability: float | None = None,
    channel: int | None = None,
    clock: Clock | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Scan:
    """One detection for each call. With no `channel`, every channel is searched."""
    result, files = Scan(model.name, names), _readable(list(names), channel, report, progress)
    threshold = model.card.scan_threshold if min_probability is None else min_probability
    while files:
        timelines = join_files(files, clock or Clock())
        work = [
            (index, block)
            for index, timeline in enumerate(timelines)
            for track in (range(timeline.files[0].channels) if channel is None else [channel])
            for block in scan_blocks.cut_blocks(timeline, track, model)
        ]
        calls, failed = defaultdict(list), {}
        results = scan_blocks.run_blocks([block for _, block in work], model, threshold, scheduler)
        progress("Scanning", 0.0)
        for done, (position, found) in enumerate(results, 1):
            index, block = work[position]
            calls[index].append(found.calls)
            if found.failure:
                failed[found.failure.args[0]] = str(found.failure)
            if found.is_short:
                result.unfinished.update(block.timeline.paths)
            progress("Scanning", done / len(work))
        report.skipped += failed.values()
        # The neighbours of a file that failed are scanned again without it.
        again: dict[str, FileFacts] = {}
        for index, timeline in enumerate(timelines):
            if failed.keys() & timeline.paths:
                again |= {path: files[path] for path in timeline.paths if path not in failed}
            else:
                result.detections += _detections(timeline, np.concatenate(calls[index]))
                result.durations_s |= {path: files[path].duration_s for path in timeline.paths}
        files = again
    report.notes += [
        f"{printable(path)}, or a file beside it, {TRUNCATED}" for path in sorted(result.unfinished)
    ]
    result.detections.sort(key=lambda one: (one.path, one.start_s))
    return result


def add_to_store(store: Store, result: Scan, report: Report) -> int:
    """Add the detections that the store has no clip for yet. Returns how many."""
    stored = {path: stored_path(path, store.folder) for path in result.durations_s}
    clips, rows_of = store.clips, defaultdict(list)
    for row in np.flatnonzero(clips.whole_file == 0).tolist():
        rows_of[clips.path[row]].append(row)
    entries = []
    for found in result.detections:
        rows = rows_of[stored[found.path]]
        middle_s = (found.start_s + found.end_s) / 2
        # A long selection around a bout of calls does not stand for each of them.
        apart_s = np.abs((clips.start[rows] + clips.end[rows]) / 2 - middle_s)
        if np.any(apart_s <= SAME_CALL_S):
            continue
        details = {
            "scan_model": result.model_name,
            "scan_probability": f"{found.probability:.3f}",
            LOW_HZ: repr(found.low_hz),
            HIGH_HZ: repr(found.high_hz),
        }
        name = span_name(result.names[found.path], found.start_s, found.channel)
        span_s = found.start_s, found.end_s
        entries.append(
            ClipEntry(
                name,
                stored[found.path],
                found.channel,
                span_s,
                details=json.dumps(details),
            )
        )
    recordings = Recordings(
        len(stored),
        path=list(stored.values()),
        duration=list(result.durations_s.values()),
        scanned=[path not in result.unfinished for path in stored],
    )
    apply_entries(store, entries, recordings, report, read_audio=True)
    return len(entries)


def _readable(
    paths: Sequence[str], channel: int | None, report: Report, progress: Progress
) -> dict[str, FileFacts]:
    files = {}
    for index, path in enumerate(paths):
        progress("Listing the recordings", index / len(paths))
        try:
            facts = file_facts(path)
            if channel is not None and channel >= facts.channels:
                raise Unreadable(path, f"has no channel {channel + 1}")
        except Unreadable as error:
            report.skipped.append(str(error))
            continue
        files[path] = facts
        if facts.warning:
            report.notes.append(f"{printable(path)}: {facts.warning}")
    return files


def _detections(timeline: Timeline, calls: Floats) -> list[Detection]:
    """A call that several channels heard is reported once, from the one that heard it best."""
    calls = calls[np.lexsort((calls[:, CHANNEL], calls[:, START] + calls[:, END]))]
    middles_s = (calls[:, START] + calls[:, END]) / 2
    reach = np.searchsorted(middles_s, np.stack([middles_s - SAME_CALL_S, middles_s + SAME_CALL_S]))
    detections = []
    for index, (first, last) in enumerate(reach.T):
        if first + calls[first:last, PROBABILITY].argmax() == index:
            start_s, end_s, score, probability, *hertz, channel = calls[index].tolist()
            file = int(np.searchsorted(timeline.edges[1:-1], start_s * timeline.rate_hz, "right"))
            begins_s = float(timeline.edges[file] / timeline.rate_hz)
            times_s = round(start_s - begins_s, 3), round(end_s - begins_s, 3)
            band_hz = round(min(hertz), 1), round(max(hertz), 1)
            numbers = round(score, 4), round(probability, 6)
            detections.append(
                Detection(timeline.paths[file], *times_s, *numbers, *band_hz, int(channel))
            )
    return detections
