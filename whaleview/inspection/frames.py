"""A model's paths, posteriors and features for every frame, as CSV or HDF5."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np

from whaleview.audio.reading import Sound
from whaleview.base.arrays import Array, Ints
from whaleview.base.files import check_output, replacing
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.importing.clip_loading import load_clips
from whaleview.importing.sources import STORE_SUFFIXES
from whaleview.models.classifier import Classifier
from whaleview.store.view import StoreView
from whaleview.tables.cells import write_cells


def export_frames(
    store: StoreView, rows: Ints, model: Classifier, out: Path, progress: Progress = silent
) -> Report:
    """HDF5 if the name ends in .h5, with clips along each dataset's first axis; else CSV."""
    check_output(out, store.files)
    report = Report()
    batches = (
        (store.clips.name.tolist(batch.rows), [_arrays(model, sound) for sound in batch.sounds])
        for batch in load_clips(store, rows, report, progress, model)
        if batch.sounds
    )
    if out.suffix.lower() not in STORE_SUFFIXES:
        write_cells(out, _lines(batches))
        return report
    with replacing(out) as temporary, h5py.File(temporary, "w") as file:
        for names, clips in batches:
            stacked = {key: np.stack([clip[key] for clip in clips]) for key in clips[0]}
            for key, values in (
                stacked | {"clip_name": np.array(names, h5py.string_dtype())}
            ).items():
                shape = values.shape[1:]
                if key not in file:
                    file.create_dataset(key, (0, *shape), values.dtype, maxshape=(None, *shape))
                file[key].resize(len(file[key]) + len(values), axis=0)
                file[key][-len(values) :] = values
    return report


def _arrays(model: Classifier, sound: Sound) -> dict[str, Array]:
    """States are counted from 1 here, as the window shows them."""
    frames = model.explain(sound.samples, sound.rate_hz).frames
    arrays: dict[str, Array] = {"time": frames.times_s + sound.start_s, "evidence": frames.evidence}
    arrays |= {f"{lane.name}_state": lane.path + 1 for lane in frames.lanes}
    arrays |= {
        f"{lane.name}_posterior": lane.posteriors.T.astype(np.float32) for lane in frames.lanes
    }
    return arrays | {"feature": frames.features}


def _lines(
    batches: Iterator[tuple[list[str], list[dict[str, Array]]]],
) -> Iterator[Sequence[object]]:
    header: list[str] = []
    for names, clips in batches:
        if not header:
            for key, values in clips[0].items():
                header += (
                    [f"{key}_{i + 1}" for i in range(values.shape[1])] if values.ndim > 1 else [key]
                )
            yield ["clip_name", *header]
        for name, clip in zip(names, clips, strict=True):
            for frame in np.column_stack(list(clip.values())).round(5).tolist():
                yield [
                    name,
                    *(int(value) if value.is_integer() else value for value in frame),
                ]
