"""Read the audio of a store's clips, in batches. Nothing here changes the store."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.reading import Sound, Span, Unreadable, printable, read_clip
from whaleview.audio.spans import JoinedFile
from whaleview.base.arrays import Ints
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.models.classifier import Classifier
from whaleview.store.neighbours import is_at_edge, joined_files, read_extents_s
from whaleview.store.schema import Observations
from whaleview.store.view import StoreView

BATCH_CLIPS = 256
BATCH_SAMPLES = 2**22


@dataclass(frozen=True, eq=False)
class ClipBatch:
    """The clips of one batch that could be read, and why the others could not."""

    observations: Observations  # one for each sound
    sounds: Sequence[Sound]
    failures: dict[int, Unreadable]  # by row
    warnings: Sequence[str]

    @property
    def rows(self) -> Ints:
        return self.observations.row

    def add_problems_to(self, report: Report) -> None:
        report.skipped += map(str, self.failures.values())
        report.notes += self.warnings


def audio_paths(store: StoreView, rows: Ints) -> list[str]:
    """Return `store.audio_path` for each of these clips. Resolving each folder once is quicker."""
    prefixes: dict[str, str] = {}
    paths = []
    for stored in store.clips.path.tolist(rows):
        folder, slash, name = stored.rpartition("/")
        folder += slash
        if folder not in prefixes:
            prefixes[folder] = os.path.join(store.audio_path(folder), "")
        paths.append(prefixes[folder] + name)
    return paths


def spans(store: StoreView, rows: Ints, context_s: float = 0.0) -> list[Span]:
    """Return where each of these clips' audio is, for models with up to this `context_s`."""
    clips = store.clips
    paths = audio_paths(store, rows)
    channels = clips.channel[rows].tolist()
    starts_s = clips.start[rows].tolist()
    ends_s = np.where(clips.whole_file[rows], np.nan, clips.end[rows]).tolist()
    any_channels = clips.any_channel[rows].astype(bool).tolist()
    found = list(map(Span, paths, channels, starts_s, ends_s, any_channels))
    for index, files in _files_reached(store, rows, 0.0):
        found[index] = replace(found[index], joined=files)
    if context_s:
        for index, files in _files_reached(store, rows, context_s):
            found[index] = replace(found[index], around=files)
    return found


def _files_reached(
    store: StoreView, rows: Ints, context_s: float
) -> Iterable[tuple[int, tuple[JoinedFile, ...]]]:
    """Return the index and the joined files of each clip that reaches past its file's edge."""
    at_edge = np.flatnonzero(is_at_edge(store, rows, context_s))
    if not len(at_edge):
        return ()
    edge_rows = rows[at_edge]
    extents_s = read_extents_s(store, edge_rows, context_s)
    joined = joined_files(store, store.clips.recording[edge_rows], *extents_s)
    return zip(at_edge.tolist(), joined, strict=True)


def clip_span(store: StoreView, row: int, context_s: float = 0.0) -> Span:
    """Return where one clip's audio is."""
    return spans(store, np.array([row]), context_s)[0]


def observations_of(rows: Sequence[int], sounds: Sequence[Sound]) -> Observations:
    """Return what a store should record about these rows, now that they have been read."""
    return Observations(
        len(rows),
        row=rows,
        hash=[sound.hash for sound in sounds],
        channels_hash=[sound.channels_hash for sound in sounds],
        end=[sound.end_s for sound in sounds],
        file_size=[sound.file.size for sound in sounds],
        file_modified_ns=[sound.file.modified_ns for sound in sounds],
    )


def clip_hash(store: StoreView, row: int, sound: Sound) -> int:
    """Return the value of `clips.hash` that this clip has if its audio is this sound."""
    return int(store.clips.hashes_for(observations_of([row], [sound]))[0])


def as_unreadable(path: str, action: str, error: Exception) -> Unreadable:
    """Convert any error to a failure of one file, so that the file cannot end a whole job.

    Decoders and models raise errors of no common type. `action` completes "cannot be ...". The
    result has no traceback, whose frames would keep audio in memory.
    """
    if isinstance(error, Unreadable):
        return type(error)(error.path, error.why)
    cause = str(error).rstrip(".") or type(error).__name__
    return Unreadable(path, f"cannot be {action} ({cause})")


def read_for_model(span: Span, model: Classifier | None) -> Sound:
    """Read one clip, or raise `Unreadable`. With a model, it is ready for that model to score."""
    try:
        sound = read_clip(span)
        return sound if model is None else prepare_for_model(span, sound, model)
    except Exception as error:
        raise as_unreadable(span.path, "read", error) from error


def prepare_for_model(span: Span, sound: Sound, model: Classifier) -> Sound:
    """Check that the model can score a clip that was read, and return its best channel."""
    model.require_scorable(span.path, sound)
    return model.best_channel(span, sound)


def load_clip(store: StoreView, row: int, model: Classifier | None = None) -> Sound:
    """Read one of a store's clips, as `read_for_model` does."""
    span = clip_span(store, row, model.context_s if model else 0.0)
    return read_for_model(span, model)


def read_batches(
    rows_and_spans: Iterable[tuple[int, Span]], model: Classifier | None = None
) -> Iterator[ClipBatch]:
    """Read these rows' spans. Long clips come in smaller batches, so that memory stays flat."""
    waiting = deque(rows_and_spans)
    while waiting:
        rows: list[int] = []
        sounds: list[Sound] = []
        failures: dict[int, Unreadable] = {}
        warnings: list[str] = []
        sample_count = 0
        while waiting and sample_count < BATCH_SAMPLES:
            row, span = waiting.popleft()
            try:
                sound = read_for_model(span, model)
            except Unreadable as error:
                failures[row] = as_unreadable(span.path, "read", error)
                continue
            rows.append(row)
            sounds.append(sound)
            sample_count += len(sound.samples)
            if sound.file.warning:
                warnings.append(f"{printable(span.path)}: {sound.file.warning}")
        yield ClipBatch(observations_of(rows, sounds), sounds, failures, warnings)


def load_clips(
    store: StoreView,
    rows: Ints,
    report: Report,
    progress: Progress = silent,
    model: Classifier | None = None,
    context_s: float = 0.0,
) -> Iterator[ClipBatch]:
    """Read these clips in order. Those that cannot be read are named in the report.

    Their surroundings can then be read as far as the model needs, or else `context_s`.
    """
    for first in range(0, len(rows), BATCH_CLIPS):
        progress("Reading the clips", first / len(rows))
        batch_rows = rows[first : first + BATCH_CLIPS]
        batch_spans = spans(store, batch_rows, model.context_s if model else context_s)
        for batch in read_batches(zip(batch_rows.tolist(), batch_spans, strict=True), model):
            batch.add_problems_to(report)
            yield batch
