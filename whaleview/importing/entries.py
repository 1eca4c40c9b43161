"""Clips that should be in a store, and putting them there."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.audio.reading import Span, printable
from whaleview.base.labels import UNLABELLED
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.importing.audio_checks import check_audio
from whaleview.store.merging import add_recordings
from whaleview.store.naming import add_clips
from whaleview.store.paths import stored_path
from whaleview.store.schema import Clips, Recordings
from whaleview.store.store import Store

LABEL_TEXT, LOW_HZ, HIGH_HZ = "label_text", "low_hz", "high_hz"


@dataclass(slots=True)
class ClipEntry:
    """A clip that should be in the store, and what a table says of it."""

    name: str
    path: str
    channel: int | None  # None if nobody chose one
    span_s: tuple[float, float] | None = None
    label: int = UNLABELLED
    details: str = ""
    row: int | None = None  # in the store, if it is there already


def apply_entries(
    store: Store,
    entries: Sequence[ClipEntry],
    recordings: Recordings,
    report: Report,
    read_audio: bool,
    progress: Progress = silent,
) -> None:
    new = [entry for entry in entries if entry.row is None]
    spans_s = np.array([entry.span_s or (0.0, math.nan) for entry in new]).reshape(-1, 2)
    added = Clips(
        len(new),
        name=[entry.name for entry in new],
        path=[entry.path for entry in new],
        channel=[entry.channel or 0 for entry in new],
        any_channel=[entry.channel is None for entry in new],
        start=spans_s[:, 0],
        end=spans_s[:, 1],
        whole_file=[entry.span_s is None for entry in new],
        original_label=[entry.label for entry in new],
        details=[entry.details for entry in new],
    )
    if read_audio:
        checked = check_audio(store, report, progress)
        checked.add_problems_to(report)
        store.record_observations(checked.observations)
        checked = check_audio(Store.in_memory(added, store.folder), report, progress)
        checked.add_problems_to(report)
        # A row of a table is kept even where its audio fails: it is someone's work.
        added = checked.store.clips.take(~checked.unreadable | (added.whole_file == 0))
    clips = store.clips
    relabelled = [
        entry
        for entry in entries
        if entry.row is not None
        and (
            entry.label not in (UNLABELLED, clips.original_label[entry.row])
            or entry.details not in ("", clips.details[entry.row])
        )
    ]
    known = set(
        zip(store.recordings.path.tolist(), store.recordings.duration.tolist(), strict=True)
    )
    offered = set(zip(recordings.path.tolist(), recordings.duration.tolist(), strict=True))
    if not (len(added) or relabelled or offered - known or recordings.scanned.any()):
        return
    with store.changing() as contents:
        for entry in relabelled:
            assert entry.row is not None
            contents.clips.put("details", entry.row, entry.details or clips.details[entry.row])
            if entry.label != UNLABELLED:
                contents.clips.put("original_label", entry.row, entry.label)
                contents.clips.put("original_disputed", entry.row, 0)
        add_clips(contents.clips, added)
        add_recordings(contents.recordings, recordings)


def add_span(store: Store, span: Span, details: Mapping[str, str]) -> int:
    """Add one clip from a recording, and return its row."""
    name = span_name(printable(os.path.basename(span.path)), span.start_s, span.channel)
    entry = ClipEntry(
        name, stored_path(span.path, store.folder), span.channel, (span.start_s, span.end_s)
    )
    entry.details = json.dumps(details)
    apply_entries(store, [entry], Recordings(), Report(), read_audio=False)
    return len(store) - 1


def span_name(file_name: str, start_s: float, channel: int) -> str:
    return f"{file_name}@{start_s:.2f}" + (f"ch{channel + 1}" if channel else "")
