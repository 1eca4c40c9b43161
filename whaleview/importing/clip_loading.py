"""Reading a store's clips in batches, and keeping the store's record of them true."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.audio.reading import Sound, Span, Unreadable, printable, read_clip
from whaleview.base.arrays import Array, Floats, Ints, Mask
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.models.classifier import Classifier
from whaleview.store.columns import decode
from whaleview.store.event_state import has_changed
from whaleview.store.store import Store

BATCH_CLIPS = 256
BATCH_SAMPLES = 2**22
SEEN = np.dtype(
    [
        ("row", "i8"),
        ("hash", "u8"),
        ("start_s", "f8"),
        ("end_s", "f8"),
        ("size", "i8"),
        ("ns", "i8"),
    ]
)


@dataclass(frozen=True, eq=False)
class ClipBatch:
    seen: Array  # of SEEN, one for each sound
    sounds: Sequence[Sound]
    failures: dict[int, str]  # by row
    warnings: Sequence[str]


def spans(store: Store, rows: Ints) -> list[Span]:
    clips = store.clips
    ends = np.where(clips.whole_file[rows], np.nan, clips.end[rows])
    columns = (clips.path[rows], clips.channel[rows], clips.start[rows], ends)
    return [
        Span(store.audio_path(path), channel, start_s, end_s)
        for path, channel, start_s, end_s in zip(*(x.tolist() for x in columns), strict=True)
    ]


def read_row(store: Store, row: int) -> Sound:
    """One clip, now. The store takes note if its sound has changed."""
    sound = read_clip(spans(store, np.array([row]))[0])
    take_in(store, ClipBatch(np.array([_seen(row, sound)], SEEN), [sound], {}, []), Report())
    return sound


def read_spans(rows: Sequence[int], wanted: Sequence[Span]) -> Iterator[ClipBatch]:
    """Long clips come in smaller batches, so that memory stays flat."""
    at = 0
    while at < len(rows):
        seen, sounds, failures, warnings, samples = [], [], {}, [], 0
        while at < len(rows) and samples < BATCH_SAMPLES:
            try:
                sound = read_clip(wanted[at])
            except Unreadable as error:
                failures[rows[at]] = str(error)
            else:
                seen.append(_seen(rows[at], sound))
                sounds.append(sound)
                samples += len(sound.samples)
                if sound.file.warning:
                    warnings.append(f"{printable(wanted[at].path)}: {sound.file.warning}")
            at += 1
        yield ClipBatch(np.array(seen, SEEN), sounds, failures, warnings)


def take_in(store: Store, batch: ClipBatch, report: Report) -> None:
    seen = batch.seen
    store.observe(seen["row"], seen["hash"], seen["end_s"], seen["size"], seen["ns"])
    report.skipped += batch.failures.values()
    report.notes += batch.warnings


def read_clips(
    store: Store, rows: Ints, report: Report, progress: Progress = silent
) -> Iterator[ClipBatch]:
    for first in range(0, len(rows), BATCH_CLIPS):
        progress("Reading the clips", first / len(rows))
        some = rows[first : first + BATCH_CLIPS]
        for batch in read_spans(some.tolist(), spans(store, some)):
            take_in(store, batch, report)
            yield batch


def model_windows(
    store: Store, rows: Ints, model: Classifier, report: Report, progress: Progress = silent
) -> Iterator[tuple[Ints, Floats]]:
    """Rows, and their clips at the model's rate and length: of a longer clip, its best window."""
    for batch in read_clips(store, rows, report, progress):
        if batch.sounds:
            yield (
                batch.seen["row"],
                np.stack([model.window(x.samples, x.rate_hz) for x in batch.sounds]),
            )


def unverified(store: Store, rows: Ints, progress: Progress = silent) -> Mask:
    """Which clips have not been read, or have a file that is no longer as it was then."""
    clips = store.clips
    stale = clips.hash[rows] == 0
    known = np.flatnonzero(~stale)
    for first in range(0, len(known), 4096):
        progress("Checking the audio", first / len(known))
        some = known[first : first + 4096]
        found = np.array([_signature(store.audio_path(p)) for p in clips.path[rows[some]].tolist()])
        expected = np.stack(
            [clips.file_size[rows[some]], clips.file_modified_ns[rows[some]]], axis=1
        )
        stale[some] = (found != expected).any(axis=1)
    return np.asarray(stale)


def verify(store: Store, report: Report, progress: Progress = silent) -> Mask:
    """Bring every clip's hash and end up to date. Returns which clips cannot be read."""
    rows, unreadable = np.arange(len(store)), np.zeros(len(store), bool)
    for batch in read_clips(store, rows[unverified(store, rows, progress)], report, progress):
        unreadable[list(batch.failures)] = True
    note_changes(store, report)
    return unreadable


def note_changes(store: Store, report: Report) -> None:
    report.skipped += [
        f"{decode(name)}: its sound has changed since import, so its earlier labels do not apply"
        for name in store.clips.name[has_changed(store.clips) & ~store.reviewed].tolist()
    ]


def _seen(row: int, sound: Sound) -> tuple[int, int, float, float, int, int]:
    return row, sound.hash, sound.start_s, sound.end_s, sound.file.size, sound.file.modified_ns


def _signature(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return -1, -1
    return status.st_size, status.st_mtime_ns
