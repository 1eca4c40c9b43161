"""Describe the clips that should be in a store, and add or update them in one save."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.reading import Span, printable
from whaleview.base.labels import UNLABELLED
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.importing.audio_checks import check_audio
from whaleview.importing.channel_choice import with_chosen_channels
from whaleview.store.naming import add_clips
from whaleview.store.paths import stored_path
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import Recordings
from whaleview.store.store import Store

# A key of a clip's details.
LABEL_TEXT = "label_text"


@dataclass(slots=True)
class ClipEntry:
    """A clip that should be in the store, and what a table or a scan says about it."""

    name: str
    path: str  # relative to the store's folder
    channel: int | None  # None if nobody chose one
    span_s: tuple[float, float] | None = None  # None for the whole file
    label: int = UNLABELLED
    details: str = ""  # a JSON object, or empty
    band_hz: tuple[float, float] = (math.nan, math.nan)
    row: int | None = None  # in the store, if it is there already


def apply_entries(
    store: Store,
    entries: Sequence[ClipEntry],
    recordings: Recordings,
    report: Report,
    read_audio: bool,
    progress: Progress = silent,
) -> None:
    """Add the new entries and recordings, and update the rest. Nothing is saved without need."""
    added = _as_clips([entry for entry in entries if entry.row is None])
    if read_audio:
        checked = check_audio(store, report, progress)
        checked.add_problems_to(report)
        store.record_observations(checked.observations)
        added = _read_new_clips(store, added, report, progress)

    is_unchosen = store.clips.any_channel
    channel_of_row = {
        entry.row: entry.channel
        for entry in entries
        if entry.row is not None and entry.channel is not None and is_unchosen[entry.row]
    }
    with_channels = with_chosen_channels(store, channel_of_row, report, progress)
    updates = _changed_entries(store.clips, entries)
    has_changes = len(added) or updates or with_channels is not None
    if not (has_changes or _changes_recordings(store, recordings)):
        return

    with store.changing() as contents:
        if with_channels is not None:
            contents.clips = with_channels
        for row, entry in updates:
            if entry.details:
                contents.clips.put("details", row, entry.details)
            if entry.label != UNLABELLED:
                contents.clips.put("original_label", row, entry.label)
                contents.clips.put("original_disputed", row, 0)
        add_clips(contents.clips, added)
        known_paths = contents.recordings.path.encoded
        contents.recordings.extend(recordings.take(~np.isin(recordings.path.encoded, known_paths)))


def add_span(store: Store, span: Span, band_hz: tuple[float, float]) -> int:
    """Add one clip from a recording, and return its row."""
    channel = None if span.any_channel else span.channel
    file_name = printable(os.path.basename(span.path))
    entry = ClipEntry(
        name=span_name(file_name, span.start_s, channel),
        path=stored_path(span.path, store.folder),
        channel=channel,
        span_s=(span.start_s, span.end_s),
        band_hz=band_hz,
    )
    apply_entries(store, [entry], Recordings(), Report(), read_audio=False)
    return len(store) - 1


def span_name(file_name: str, start_s: float, channel: int | None) -> str:
    """Name a clip after its recording, its start and any channel but the first."""
    name = f"{file_name}@{start_s:.2f}"
    if channel:
        name += f"ch{channel + 1}"
    return name


def _as_clips(entries: Sequence[ClipEntry]) -> Clips:
    spans_s = np.array([entry.span_s or (0.0, math.nan) for entry in entries]).reshape(-1, 2)
    return Clips(
        len(entries),
        name=[entry.name for entry in entries],
        path=[entry.path for entry in entries],
        channel=[entry.channel or 0 for entry in entries],
        any_channel=[entry.channel is None for entry in entries],
        start=spans_s[:, 0],
        end=spans_s[:, 1],
        whole_file=[entry.span_s is None for entry in entries],
        origin=[ClipOrigin.TABLE if entry.span_s else ClipOrigin.FILE for entry in entries],
        low_hz=[entry.band_hz[0] for entry in entries],
        high_hz=[entry.band_hz[1] for entry in entries],
        original_label=[entry.label for entry in entries],
        details=[entry.details for entry in entries],
    )


def _read_new_clips(store: Store, clips: Clips, report: Report, progress: Progress) -> Clips:
    """Return the clips with their hashes, without the whole files that cannot be read."""
    checked = check_audio(Store.in_memory(clips, store.folder), report, progress)
    checked.add_problems_to(report)
    # A span is someone's annotation, so it is kept even if its audio cannot be read.
    is_span = clips.whole_file == 0
    return checked.store.clips.take(~checked.unreadable | is_span)


def _changed_entries(clips: Clips, entries: Sequence[ClipEntry]) -> list[tuple[int, ClipEntry]]:
    """Return the row and new values of each existing clip whose label or details would change."""
    labels = clips.original_label
    details = clips.details
    updates = []
    for entry in entries:
        row = entry.row
        if row is None:
            continue
        old_details = details[row]
        if old_details and entry.details != old_details:
            entry = replace(entry, details=_updated_details(clips, row, entry))
        has_new_label = entry.label != UNLABELLED and entry.label != labels[row]
        has_new_details = entry.details and entry.details != old_details
        if has_new_label or has_new_details:
            updates.append((row, entry))
    return updates


def _updated_details(clips: Clips, row: int, entry: ClipEntry) -> str:
    """Return a clip's details with a table's values put in, or nothing if none would change.

    Columns that the table lacks are kept, because they came from another table or from a merge.
    """
    old = clips.details_of(row)
    new = dict(old)
    if entry.label != UNLABELLED:
        new.pop(LABEL_TEXT, None)  # it only stands in for a label that was not understood
    new |= json.loads(entry.details or "{}")
    return "" if new == old else json.dumps(new, ensure_ascii=False)


def _changes_recordings(store: Store, recordings: Recordings) -> bool:
    """Return whether any of these recordings is new or has another length."""

    def paths_and_durations(table: Recordings) -> set[tuple[str, float]]:
        return set(zip(table.path.tolist(), table.duration.tolist(), strict=True))

    is_known = paths_and_durations(recordings) <= paths_and_durations(store.recordings)
    return not is_known
