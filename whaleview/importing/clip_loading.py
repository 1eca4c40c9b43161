"""Reading the audio of a store's clips, in batches. Nothing here changes the store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.audio.reading import Sound, Span, Unreadable, printable, read_clip
from whaleview.base.arrays import Floats, Ints
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.models.classifier import Classifier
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


@dataclass(frozen=True, eq=False)
class ModelWindows:
    """Clips at a model's rate and length. A longer clip gives its best window."""

    rows: Ints
    samples: Floats  # (clips, samples)
    labels: Ints  # those that apply to the audio as it was just read


def spans(store: StoreView, rows: Ints) -> list[Span]:
    """Return where each of these clips' audio is."""
    clips = store.clips
    return list(
        map(
            Span,
            map(store.audio_path, clips.path.tolist(rows)),
            clips.channel[rows].tolist(),
            clips.start[rows].tolist(),
            np.where(clips.whole_file[rows], np.nan, clips.end[rows]).tolist(),
            clips.any_channel[rows].astype(bool).tolist(),
        )
    )


def observations_of(rows: Sequence[int], sounds: Sequence[Sound]) -> Observations:
    return Observations(
        len(rows),
        row=rows,
        hash=[sound.hash for sound in sounds],
        channels_hash=[sound.channels_hash for sound in sounds],
        end=[sound.end_s for sound in sounds],
        file_size=[sound.file.size for sound in sounds],
        file_modified_ns=[sound.file.modified_ns for sound in sounds],
    )


def read_for_model(span: Span, model: Classifier | None) -> Sound:
    """Read one clip. With a model, it is a clip that the model can score, on its best channel."""
    sound = read_clip(span)
    if model is None:
        return sound
    model.require_scorable(span.path, sound)
    return model.best_channel(span, sound)


def load_clip(store: StoreView, row: int, model: Classifier | None = None) -> Sound:
    return read_for_model(spans(store, np.array([row]))[0], model)


def read_batches(
    rows: Sequence[int], wanted: Sequence[Span], model: Classifier | None = None
) -> Iterator[ClipBatch]:
    """Read these rows' spans. Long clips come in smaller batches, so that memory stays flat."""
    position = 0
    while position < len(rows):
        load_clips: list[int] = []
        sounds: list[Sound] = []
        failures: dict[int, Unreadable] = {}
        warnings: list[str] = []
        sample_count = 0
        while position < len(rows) and sample_count < BATCH_SAMPLES:
            span = wanted[position]
            try:
                sound = read_for_model(span, model)
            except Unreadable as error:
                failures[rows[position]] = error.with_traceback(None)
            else:
                load_clips.append(rows[position])
                sounds.append(sound)
                sample_count += len(sound.samples)
                if sound.file.warning:
                    warnings.append(f"{printable(span.path)}: {sound.file.warning}")
            position += 1
        yield ClipBatch(observations_of(load_clips, sounds), sounds, failures, warnings)


def load_clips(
    store: StoreView,
    rows: Ints,
    report: Report,
    progress: Progress = silent,
    model: Classifier | None = None,
) -> Iterator[ClipBatch]:
    """Read these clips in order. Those that cannot be read are named in the report."""
    for first in range(0, len(rows), BATCH_CLIPS):
        progress("Reading the clips", first / len(rows))
        some = rows[first : first + BATCH_CLIPS]
        for batch in read_batches(some.tolist(), spans(store, some), model):
            batch.add_problems_to(report)
            yield batch


def model_windows(
    store: StoreView, rows: Ints, model: Classifier, report: Report, progress: Progress = silent
) -> Iterator[ModelWindows]:
    for batch in load_clips(store, rows, report, progress, model):
        if batch.sounds:
            windows = [model.window(sound.samples, sound.rate_hz) for sound in batch.sounds]
            yield ModelWindows(batch.rows, np.stack(windows), store.labels_for(batch.observations))
