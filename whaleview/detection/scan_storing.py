"""Put a scan's findings in a store. A call attaches to the clip that is the same sound."""

import os
from collections.abc import Mapping, Sequence

import numpy as np

from whaleview.audio.reading import printable
from whaleview.base.arrays import Ints, Mask
from whaleview.base.files import size_and_time
from whaleview.base.labels import NOT_CALL, UNLABELLED
from whaleview.base.report import Report, counted
from whaleview.detection.scan_findings import Findings, FoundCall, ScannedFile
from whaleview.detection.scan_runs import run_of
from whaleview.importing.audio_checks import check_audio, needs_reading
from whaleview.importing.clip_loading import load_clips
from whaleview.importing.entries import span_name
from whaleview.importing.recording_files import GONE
from whaleview.store.box_places import moved_rows
from whaleview.store.clip_classes import class_states
from whaleview.store.contents import Contents
from whaleview.store.event_state import has_lost_audio
from whaleview.store.naming import add_clips
from whaleview.store.neighbours import clips_reaching
from whaleview.store.runs import add_coverage, add_detections
from whaleview.store.sameness import NO_MATCH, distinct_sounds, match_sounds
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import NO_RECORDING, Coverage, Detections, Outcome
from whaleview.store.store import Store
from whaleview.store.view import StoreView

# A detection that ends this near its file's edge may have been cut short by it.
NEAR_EDGE_S = 0.5
# It was, if the same run now finds the call to be at least this much longer.
LONGER_BY_S = 0.1


def store_findings(
    store: Store,
    run_id: int,
    findings: Findings,
    names: Mapping[int, str],
    report: Report,
    reads_clips: bool = True,
) -> None:
    """Add a run's calls and coverage in one save. Doing it again changes nothing.

    Clips are named after `names`, by recording, or else after their files. Without `reads_clips`,
    they get no hashes.
    """
    changed = {row for row, file in findings.files.items() if _has_changed(store, row, file)}
    tried = {row for row, _ in findings.spans}
    report.skipped += [
        f"{printable(findings.files[row].path)}: has changed since it was scanned. Scan it again"
        for row in sorted(changed & tried)
    ]
    calls = [call for call in findings.calls if call.recording not in changed]
    calls = _distinct_calls(store, calls)
    boxes = boxes_of(store, calls, names)
    matches, is_replacing = _matches(store, run_id, boxes, findings, report)
    is_new = matches == NO_MATCH
    run = run_of(store, run_id)
    is_moving = is_replacing | outranks_clip(
        store, run.class_name[0], calls, matches, gives_way=bool(run.gives_way[0])
    )
    if reads_clips:
        boxes = _with_hashes(store, boxes, is_new | is_moving, report)
    is_known = np.isin(matches, store.detections.clip[store.detections.run == run_id])

    with store.changing() as contents:
        if is_moving.any():
            for name in set(Clips.SCHEMA) - {"name", "details"}:
                contents.clips.put(name, matches[is_moving], boxes.array(name)[is_moving])
        clip_rows = np.where(is_new, len(contents.clips) + np.cumsum(is_new) - 1, matches)
        add_clips(contents.clips, boxes.take(is_new))
        detections = Detections(
            len(calls),
            run=run_id,
            clip=clip_rows,
            score=[call.score for call in calls],
            probability=[call.probability for call in calls],
        )
        add_detections(contents, detections.take(~is_known | is_replacing))
        add_coverage(contents, _coverage(run_id, findings, changed))
        _drop_outdated_detections(contents, list(findings.files))
        hashes = {
            row: file.file_hash
            for row, file in findings.files.items()
            if file.file_hash and row not in changed and _is_own_file(store, row, file)
        }
        contents.recordings.put("file_hash", np.array(list(hashes), int), list(hashes.values()))


def _drop_outdated_detections(contents: Contents, recordings: Sequence[int]) -> None:
    """Drop what other runs found in audio that these recordings no longer hold."""
    coverage = contents.coverage
    is_outdated = coverage.outcome.equals(Outcome.OUTDATED)
    outdated = coverage.take(is_outdated & np.isin(coverage.recording, recordings))
    for other_id in np.unique(outdated.run):
        detections = contents.detections
        clips = clips_reaching(contents, outdated.recording[outdated.run == other_id])
        clips = clips[has_lost_audio(contents, clips)]
        is_dropped = (detections.run == other_id) & np.isin(detections.clip, clips)
        contents.detections = detections.take(~is_dropped)


def _is_own_file(store: StoreView, row: int, file: ScannedFile) -> bool:
    """Return False if a copy of the recording was scanned in its place."""
    return store.audio_path(store.recordings.path[row]) == file.path


def _has_changed(store: StoreView, row: int, file: ScannedFile) -> bool:
    """Return whether the file, or the store's record of it, is not what was scanned."""
    scanned = (file.size, file.modified_ns)
    found = size_and_time(file.path)
    if not _is_own_file(store, row, file):
        return found != scanned
    recorded = (store.recordings.file_size[row], store.recordings.file_modified_ns[row])
    return recorded != scanned or found not in (scanned, (GONE, GONE))


def _distinct_calls(store: StoreView, calls: Sequence[FoundCall]) -> list[FoundCall]:
    """Keep, in their order, the likeliest of the calls that overlapping files give for a sound."""
    order = np.argsort([-call.probability for call in calls], kind="stable")
    scratch = Contents(clips=_unnamed_boxes(calls).take(order), recordings=store.recordings)
    kept = order[distinct_sounds(scratch, np.arange(len(calls)))]
    return [calls[index] for index in np.sort(kept).tolist()]


def _unnamed_boxes(calls: Sequence[FoundCall]) -> Clips:
    names = ("recording", "start", "end", "low_hz", "high_hz", "channel")
    columns = {name: [getattr(call, name) for call in calls] for name in names}
    return Clips(len(calls), whole_file=0, origin=ClipOrigin.SCAN, **columns)


def boxes_of(store: StoreView, calls: Sequence[FoundCall], names: Mapping[int, str]) -> Clips:
    """Return the clip that each call would be."""
    boxes = _unnamed_boxes(calls)
    paths = store.recordings.path
    boxes.put("path", slice(None), paths.encoded[boxes.recording])
    clip_names = [
        span_name(
            names.get(call.recording) or printable(os.path.basename(paths[call.recording])),
            call.start,
            call.channel,
        )
        for call in calls
    ]
    boxes.put("name", slice(None), clip_names)
    return boxes


def _matches(
    store: Store, run_id: int, boxes: Clips, findings: Findings, report: Report
) -> tuple[Ints, Mask]:
    """Return the clip that each box attaches to, and which boxes take the place of their clips'.

    A box does so if the clip's bounds were found in part of the call, or in other audio.
    """
    # A clip in a recording that is left out would wait for no verdict.
    is_allowed = ~np.isin(store.clips.recording, np.flatnonzero(store.recordings.left_out))
    is_involved = np.isin(store.clips.recording, list(findings.files))
    # A clip whose audio was replaced comes back, with its verdicts, if that audio has.
    _read_changed_clips(store, np.flatnonzero(is_involved & (store.clips.removed == 1)), Report())
    matches = match_sounds(store, boxes, is_allowed)
    elsewhere = _matches_on_other_channels(store, boxes, matches, is_allowed, findings)
    is_elsewhere = elsewhere != NO_MATCH
    matches = np.where(is_elsewhere, elsewhere, matches)

    is_involved[matches[matches != NO_MATCH]] = True
    unreadable = _read_changed_clips(store, np.flatnonzero(is_involved), report)
    matches[np.isin(matches, unreadable)] = NO_MATCH

    # A verdict of no on another channel, or on part of a call, says nothing of this sound.
    is_cut = _is_cut_short(store, run_id, boxes, matches)
    is_doubtful = is_cut | (is_elsewhere & (matches != NO_MATCH))
    if is_doubtful.any():
        labels = store.for_class(run_of(store, run_id).class_name[0]).clips.label
        matches[is_doubtful & (labels[matches] == NOT_CALL)] = NO_MATCH

    clips = store.clips
    is_changed = np.isin(matches, np.flatnonzero(clips.has_changed()))
    return matches, (is_cut | is_changed) & np.isin(matches, _untouched(store, matches))


def outranks_clip(
    store: StoreView, class_name: str, calls: Sequence[FoundCall], matches: Ints, gives_way: bool
) -> Mask:
    """Return which calls take an untouched clip from other classes, and so give it their bounds.

    A model places another class's sound poorly, and the bounds must not depend on who came first.
    """
    is_outranking = np.zeros(len(calls), bool)
    if not np.any(store.runs.gives_way[~store.runs.class_name.equals(class_name)]):
        return is_outranking
    contested = np.flatnonzero(np.isin(matches, _untouched(store, matches)))
    rows, positions = np.unique(matches[contested], return_inverse=True)
    found = [state.found for state in class_states(store, rows)]
    best = np.fmax.reduce([one.probability for one in found])[positions]
    is_kept = np.any([one.is_kept for one in found], axis=0)[positions]
    is_likelier = np.array([call.probability for call in calls])[contested] > best
    is_outranking[contested] = ~is_kept & (is_likelier | (not gives_way))
    return is_outranking


def _untouched(store: StoreView, matches: Ints) -> Ints:
    """Return those of these clips that a scan made, and of whose audio nobody has said anything."""
    clips = store.clips
    events = store.events
    rows = matches[matches != NO_MATCH]
    is_scans = (clips.origin[rows] == ClipOrigin.SCAN) & (clips.original_label[rows] == UNLABELLED)
    is_about_present_audio = (events.hash == clips.hash[events.clip]) | (events.hash == 0)
    spoken_of = np.append(events.clip[is_about_present_audio], store.imported_labels.clip)
    spoken_of = np.append(spoken_of, moved_rows(events))
    return np.asarray(rows[is_scans & ~np.isin(rows, spoken_of)])


def _matches_on_other_channels(
    store: StoreView, boxes: Clips, matches: Ints, is_allowed: Mask, findings: Findings
) -> Ints:
    """Match the remaining boxes on any channel that was searched, as a call is reported once."""
    found = np.full(len(boxes), NO_MATCH)
    remaining = np.flatnonzero(matches == NO_MATCH)
    remaining = remaining[store.recordings.channels[boxes.recording[remaining]] > 1]
    if len(remaining):
        is_free = is_allowed & np.isin(store.clips.channel, [one for _, one in findings.spans])
        is_free[matches[matches != NO_MATCH]] = False
        anywhere = boxes.take(remaining)
        anywhere.put("any_channel", slice(None), 1)
        found[remaining] = match_sounds(store, anywhere, is_free)
    return found


def _read_changed_clips(store: Store, rows: Ints, report: Report) -> list[int]:
    """Read those of these clips whose files have changed, so that verdicts on other audio lapse.

    Returns the ones that can no longer be read.
    """
    stale = rows[needs_reading(store, rows)]
    old_hashes = store.clips.hash[stale]
    unreadable: list[int] = []
    for batch in load_clips(store.snapshot(), stale, Report()):
        store.record_observations(batch.observations)
        unreadable += batch.failures
    count = int(np.sum((old_hashes != 0) & (store.clips.hash[stale] != old_hashes)))
    if count:
        report.notes.append(
            f"The sound of {counted(count, 'clip')} has changed, so earlier labels do not apply."
        )
    return unreadable


def _is_cut_short(store: StoreView, run_id: int, boxes: Clips, matches: Ints) -> Mask:
    """Return which boxes have a clip that this run made of the part in one file."""
    is_cut = matches != NO_MATCH
    clips = store.clips.take(matches[is_cut])
    durations_s = store.recordings.duration[clips.recording]
    is_at_edge = (clips.start < NEAR_EDGE_S) | (np.abs(durations_s - clips.end) < NEAR_EDGE_S)
    is_shorter = (boxes.end - boxes.start)[is_cut] > clips.end - clips.start + LONGER_BY_S
    detections = store.detections
    is_own = np.isin(matches[is_cut], detections.clip[detections.run == run_id])
    is_own &= clips.origin == ClipOrigin.SCAN
    is_cut[is_cut] = is_at_edge & is_shorter & is_own
    return np.asarray(is_cut)


def _with_hashes(store: StoreView, boxes: Clips, is_wanted: Mask, report: Report) -> Clips:
    """Return the boxes with these ones read. A hash is of the audio in a clip's own file."""
    wanted = boxes.take(is_wanted)
    wanted.put("recording", slice(None), NO_RECORDING)
    checked = check_audio(Store.in_memory(wanted, store.folder), Report())
    checked.add_problems_to(report)
    boxes = boxes.snapshot()
    for name in set(Clips.SCHEMA) - {"recording"}:
        boxes.put(name, is_wanted, checked.store.clips.array(name))
    return boxes


def _coverage(run_id: int, findings: Findings, changed: set[int]) -> Coverage:
    rows = [
        (recording, channel, *span)
        for (recording, channel), spans in findings.spans.items()
        if recording not in changed
        for span in spans
    ]
    names = ("recording", "channel", "start", "end", "outcome")
    columns = {name: [row[index] for row in rows] for index, name in enumerate(names)}
    return Coverage(len(rows), run=run_id, **columns)
