"""Search long recordings for calls, and add the detections to a store."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from whaleview.audio.clock import Clock
from whaleview.audio.reading import FileFacts, Unreadable, file_facts, printable
from whaleview.audio.timeline import Timeline, join_files
from whaleview.base.arguments import require_kind
from whaleview.base.arrays import Floats
from whaleview.base.files import StrPaths, as_paths
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.base.warning import reporting_to
from whaleview.detection import scan_blocks
from whaleview.detection.model_arguments import ModelLike, as_model
from whaleview.detection.scan_blocks import CHANNEL, END, PROBABILITY, START, BlockResult, ScanBlock
from whaleview.detection.scan_damage import damage_message, gaps_by_file
from whaleview.detection.scan_results import Detection, Scan
from whaleview.importing.audio_checks import check_audio
from whaleview.importing.clip_loading import as_unreadable
from whaleview.importing.entries import ClipEntry, as_clips, span_name
from whaleview.importing.inventory import Inventory
from whaleview.importing.recordings import register_recordings
from whaleview.importing.sources import split_stores
from whaleview.models.classifier import Classifier
from whaleview.store import runs
from whaleview.store.naming import add_clips
from whaleview.store.paths import stored_path
from whaleview.store.season_schema import Coverage, Runs
from whaleview.store.store import Store
from whaleview.store.view import StoreView, require_store

# Two calls whose middles are at most this far apart are the same call.
SAME_CALL_S = 0.5


def recordings_in(paths: StrPaths, report: Report | None = None) -> dict[str, str]:
    """List audio files for `scan`, without opening them.

    Parameters
    ----------
    paths : path or list of paths
        Audio files, folders to search at any depth, and stores, which stand for their recordings.
    report : Report, optional
        Collects the paths that could not be listed. Without one, they give a warning.

    Returns
    -------
    dict of str to str
        Each file's name, by its full path.
    """
    store_paths, audio_paths = split_stores(as_paths(paths))
    here = Path.cwd()
    with reporting_to(report) as report:
        files = Inventory.of(audio_paths, here, report)
    names = {
        os.path.normpath(here / path): name
        for path, name in zip(files.paths, files.names, strict=True)
    }
    for store_path in store_paths:
        names |= recordings_of(Store.open(store_path, read_only=True))
    return names


def recordings_of(store: StoreView) -> dict[str, str]:
    """Return the name of each of a store's recordings, by its full path."""
    return {
        store.audio_path(path): printable(path).rpartition("/")[2]
        for path in store.recordings.path.tolist()
    }


def scan(
    recordings: StrPaths | Mapping[str, str],
    model: ModelLike = None,
    report: Report | None = None,
    min_probability: float | None = None,
    channel: int | None = None,
    clock: Clock | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Find the calls in recordings of any length. If interrupted, it carries on when run again.

    Parameters
    ----------
    recordings : path, list of paths, or dict
        Audio files, folders and stores, or the result of `recordings_in`.
    model : Classifier, str or path, optional
        A model, a sample model's name or a model file. By default the default model.
    report : Report, optional
        Collects the files, and the damaged parts of files, that could not be scanned.
        Without one, they give a warning.
    min_probability : float, optional
        The lowest probability to report. By default the model's own threshold for scanning.
    channel : int, optional
        The channel to search, counted from 0. By default every channel is searched, and a call
        is reported once.
    clock : Clock, optional
        How to read the times in files' names. Files that follow one another are scanned as one.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the audio at the same paths.
    progress : callable, optional
        Called with the stage and the fraction that is done.

    Returns
    -------
    Scan
        One detection for each call, and the length of each file that was scanned.
    """
    model = as_model(model)
    progress = progress or silent
    if min_probability is None:
        min_probability = model.card.scan_threshold
    with reporting_to(report) as report:
        names = recordings if isinstance(recordings, Mapping) else recordings_in(recordings, report)
        result = Scan(model.name, names)
        files = _scannable_files(list(names), model, channel, report, progress)
        while files:
            timelines = join_files(files, clock or Clock())
            scanned = _scan_timelines(
                timelines, model, min_probability, channel, scheduler, progress
            )
            files = {}
            for timeline, blocks in zip(timelines, scanned, strict=True):
                files |= _add_to_result(result, timeline, blocks, report)
    result.detections.sort(key=lambda detection: (detection.path, detection.start_s))
    return result


def add_to_store(
    store: Store, result: Scan, report: Report | None = None, progress: Progress | None = None
) -> int:
    """Add a scan's detections to a store as clips, and record that its recordings were scanned.

    A detection is left out if the store has a clip whose middle is within 0.5 s of its own.

    Parameters
    ----------
    store : Store
        The store to extend.
    result : Scan
        The result of `scan`.
    report : Report, optional
        Collects the clips that could not be read. Without one, they give a warning.
    progress : callable, optional
        Called with the stage and the fraction that is done.

    Returns
    -------
    int
        How many clips were added.
    """
    require_store(store)
    require_kind(result, Scan, "the result of scan(recordings)")
    stored_paths = {path: stored_path(path, store.folder) for path in result.durations_s}
    clips = store.clips
    span_rows = np.flatnonzero(clips.whole_file == 0)
    rows_of_path = defaultdict(list)
    for row, path in zip(span_rows.tolist(), clips.path.tolist(span_rows), strict=True):
        rows_of_path[path].append(row)
    # Middles are compared, because a long selection around a bout does not stand for each call.
    middles_s = {
        path: (clips.start[rows_of_path[path]] + clips.end[rows_of_path[path]]) / 2
        for path in stored_paths.values()
    }
    entries = []
    for detection in result.detections:
        path = stored_paths[detection.path]
        middle_s = (detection.start_s + detection.end_s) / 2
        if not np.any(np.abs(middles_s[path] - middle_s) <= SAME_CALL_S):
            entries.append(_clip_entry(result, detection, path))
    with reporting_to(report) as report, store.changing() as contents:
        register_recordings(contents, store.folder, list(stored_paths.values()), report)
        add_clips(contents.clips, as_clips(entries))
        draft = Store(contents, store.folder)
        draft.record_observations(check_audio(draft, report, progress or silent).observations)
        run = runs.add_run(contents, Runs(1, detector=result.model_name, class_name="up-call"))
        done = [stored for path, stored in stored_paths.items() if path not in result.unfinished]
        rows = np.flatnonzero(np.isin(contents.recordings.path.tolist(), done))
        ends_s = contents.recordings.duration[rows]
        runs.add_coverage(contents, Coverage(len(rows), run=run, recording=rows, end=ends_s))
    return len(entries)


def _clip_entry(result: Scan, detection: Detection, path_in_store: str) -> ClipEntry:
    details = {
        "scan_model": result.model_name,
        "scan_probability": f"{detection.probability:.3f}",
    }
    return ClipEntry(
        name=span_name(result.names[detection.path], detection.start_s, detection.channel),
        path=path_in_store,
        channel=detection.channel,
        span_s=(detection.start_s, detection.end_s),
        details=json.dumps(details),
        band_hz=(detection.low_hz, detection.high_hz),
    )


def _scannable_files(
    paths: Sequence[str], model: Classifier, channel: int | None, report: Report, progress: Progress
) -> dict[str, FileFacts]:
    """Open each file. Those that cannot be scanned are named in the report and left out."""
    files = {}
    for index, path in enumerate(paths):
        progress("Listing the recordings", index / len(paths))
        try:
            facts = file_facts(path)
            if channel is not None and channel >= facts.channels:
                raise Unreadable(path, f"has no channel {channel + 1}")
            if facts.duration_s * model.rate_hz < 1:
                raise Unreadable(path, f"has only {facts.frames} samples, too few to scan")
        except Exception as error:
            report.skipped.append(str(as_unreadable(path, "read", error)))
            continue
        files[path] = facts
        if facts.warning:
            report.notes.append(f"{printable(path)}: {facts.warning}")
    return files


def _scan_timelines(
    timelines: Sequence[Timeline],
    model: Classifier,
    min_probability: float,
    channel: int | None,
    scheduler: str | None,
    progress: Progress,
) -> list[list[tuple[ScanBlock, BlockResult]]]:
    """Return, for each timeline, each of its blocks with its result."""
    blocks: list[ScanBlock] = []
    timeline_of_block = []
    for index, timeline in enumerate(timelines):
        channels = range(timeline.files[0].channels) if channel is None else [channel]
        for one_channel in channels:
            for block in scan_blocks.cut_blocks(timeline, one_channel, model):
                blocks.append(block)
                timeline_of_block.append(index)

    scanned: list[list[tuple[ScanBlock, BlockResult]]] = [[] for _ in timelines]
    progress("Scanning", 0.0)
    results = scan_blocks.run_blocks(blocks, model, min_probability, scheduler)
    for done, (index, result) in enumerate(results, 1):
        scanned[timeline_of_block[index]].append((blocks[index], result))
        progress("Scanning", done / len(blocks))
    return scanned


def _add_to_result(
    result: Scan,
    timeline: Timeline,
    blocks: Sequence[tuple[ScanBlock, BlockResult]],
    report: Report,
) -> dict[str, FileFacts]:
    """Add a timeline's detections to the result, unless one of its files failed.

    In that case, return its other files, which must be scanned again without that one.
    """
    files = dict(zip(timeline.paths, timeline.files, strict=True))
    failures = {found.failure.path: str(found.failure) for _, found in blocks if found.failure}
    if failures:
        report.skipped += failures.values()
        return {path: facts for path, facts in files.items() if path not in failures}
    unread_s = [gap_s for _, found in blocks for gap_s in found.unread_s]
    for path, gaps_s in gaps_by_file(timeline, unread_s).items():
        result.unfinished.add(path)
        report.skipped.append(damage_message(path, gaps_s))
    calls = np.concatenate([found.calls for _, found in blocks])
    result.detections += [_detection(timeline, call) for call in _best_of_channels(calls)]
    result.durations_s |= {path: facts.duration_s for path, facts in files.items()}
    return {}


def _best_of_channels(calls: Floats) -> Floats:
    """Keep only the likeliest of the calls that several channels give for the same time."""
    middles_s = (calls[:, START] + calls[:, END]) / 2
    order = np.lexsort((calls[:, CHANNEL], middles_s))
    calls = calls[order]
    middles_s = middles_s[order]
    firsts = np.searchsorted(middles_s, middles_s - SAME_CALL_S)
    ends = np.searchsorted(middles_s, middles_s + SAME_CALL_S)
    best = [
        index
        for index, (first, end) in enumerate(zip(firsts, ends, strict=True))
        if first + calls[first:end, PROBABILITY].argmax() == index
    ]
    return calls[best]


def _detection(timeline: Timeline, call: Floats) -> Detection:
    """Convert a row of a block's calls to a detection in the file where the call starts."""
    start_s, end_s, score, probability, start_hz, end_hz, channel = call.tolist()
    file = int(np.searchsorted(timeline.edges[1:-1], start_s * timeline.rate_hz, "right"))
    file_start_s = float(timeline.edges[file] / timeline.rate_hz)
    return Detection(
        path=timeline.paths[file],
        start_s=round(start_s - file_start_s, 3),
        end_s=round(end_s - file_start_s, 3),
        score=round(score, 4),
        probability=round(probability, 6),
        low_hz=round(min(start_hz, end_hz), 1),
        high_hz=round(max(start_hz, end_hz), 1),
        channel=int(channel),
    )
