"""Exporting a model's paths, posteriors and features for every frame, as CSV or HDF5."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import numpy as np

from whaleview.audio.reading import Sound
from whaleview.base.arrays import Array, Floats
from whaleview.base.files import StrPath, as_path
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.base.writing import check_output, replacing
from whaleview.detection.model_arguments import ModelLike, as_model
from whaleview.importing.clip_loading import load_clips
from whaleview.importing.sources import STORE_SUFFIXES
from whaleview.inspection.clip_boxes import marked_box, own_box
from whaleview.models.classifier import Classifier
from whaleview.models.explanation import Call, Explanation
from whaleview.store.row_selection import RowSelection, as_rows
from whaleview.store.view import StoreView, require_store
from whaleview.tables.cells import write_cells

CSV_DECIMALS = 5
PITCH_DECIMALS = 2


@dataclass(frozen=True, eq=False)
class _ClipFrames:
    name: str
    channel: int  # counted from 1
    arrays: dict[str, Array]  # each is (frames,) or (frames, values)
    pitch_hz: Floats  # (frames,)


def export_frames(
    store: StoreView,
    rows: RowSelection = None,
    model: ModelLike = None,
    out: StrPath = "frames.csv",
    progress: Progress | None = None,
) -> Report:
    """Write each frame's time, evidence, states, posteriors, features, channel and pitch.

    States and channels are counted from 1, as the window shows them. A clip whose channel nobody
    chose is read on the channel that scores best. `pitch_hz` is empty outside the call.

    Parameters
    ----------
    store : Store
        The store that has the clips.
    rows : int, list of int, slice or mask, optional
        The clips to write. By default it is all of them.
    model : Classifier, str or path, optional
        A model, a sample model's name or a model file. By default it is the default model.
    out : str or path, optional
        If the name ends in .h5, an HDF5 file with the clips along each dataset's first axis.
        Otherwise it is a CSV file with a row for each frame.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.

    Returns
    -------
    Report
        The clips that were skipped.
    """
    require_store(store)
    out = as_path(out)
    check_output(out, store.files)
    model = as_model(model)
    report = Report()
    batches = (
        [
            _clip_frames(store, row, sound, model)
            for row, sound in zip(batch.rows.tolist(), batch.sounds, strict=True)
        ]
        for batch in load_clips(store, as_rows(store, rows), report, progress or silent, model)
        if batch.sounds
    )
    if out.suffix.lower() in STORE_SUFFIXES:
        _write_hdf5(batches, out)
    else:
        write_cells(out, _csv_rows(clip for batch in batches for clip in batch))
    return report


def _clip_frames(store: StoreView, row: int, sound: Sound, model: Classifier) -> _ClipFrames:
    explanation = model.explain(sound)
    frames = explanation.frames
    arrays: dict[str, Array] = {"time": frames.times_s + sound.start_s, "evidence": frames.evidence}
    for lane in frames.lanes:
        arrays[f"{lane.name}_state"] = lane.path + 1
    for lane in frames.lanes:
        arrays[f"{lane.name}_posterior"] = lane.posteriors.T.astype(np.float32)
    arrays["feature"] = frames.features
    box = own_box(store, row, model)
    box = marked_box(store, row, box, model) or box
    if box:
        track = box.pitch(sound, model)
        call = Call.tracked(box.start_s - sound.start_s, box.end_s - sound.start_s, track)
        explanation = replace(explanation, candidate=call, pitch=track)
    pitch_hz = frame_pitches_hz(explanation).round(PITCH_DECIMALS)
    return _ClipFrames(store.clips.name[row], sound.channel + 1, arrays, pitch_hz)


def frame_pitches_hz(explanation: Explanation) -> Floats:
    """Return the pitch in each frame, with NaN outside the call.

    The first and last frames give the call's two ends, as `score` does. Read at their centres, a
    steep sweep would lose tens of hertz.
    """
    frames, track = explanation.frames, explanation.pitch
    times_s = frames.times_s
    if track is None:
        return np.full(len(times_s), np.nan)
    hertz = track.at(times_s, reach_s=frames.hop_s / 2)
    if call := explanation.candidate:
        hertz[(times_s < call.start_s) | (times_s > call.end_s)] = np.nan
    in_call = np.flatnonzero(np.isfinite(hertz))
    if len(in_call) > 1:
        hertz[in_call[[0, -1]]] = track.ends_hz
    return hertz


def _write_hdf5(batches: Iterable[Sequence[_ClipFrames]], out: Path) -> None:
    with replacing(out) as temporary, h5py.File(temporary, "w") as file:
        for clips in batches:
            for key in clips[0].arrays:
                _append(file, key, _stacked([clip.arrays[key] for clip in clips]))
            _append(file, "clip_name", np.array([clip.name for clip in clips], h5py.string_dtype()))
            _append(file, "channel", np.array([clip.channel for clip in clips]))
            _append(file, "pitch_hz", _stacked([clip.pitch_hz for clip in clips]))


def _stacked(arrays: Sequence[Array]) -> Array:
    """Stack clips' frames. With a model that takes any length, some have fewer than others."""
    first = arrays[0]
    shape = (len(arrays), max(map(len, arrays)), *first.shape[1:])
    stacked = np.full(shape, _no_frame(first), first.dtype)
    for row, values in zip(stacked, arrays, strict=True):
        row[: len(values)] = values
    return stacked


def _no_frame(values: Array) -> float | None:
    """Return what stands after a clip's last frame. States count from 1."""
    return {"f": np.nan, "i": 0}.get(values.dtype.kind)


def _append(file: h5py.File, name: str, values: Array) -> None:
    """Add values to the end of a dataset, which is created or widened if need be."""
    item_shape = values.shape[1:]
    if name not in file:
        file.create_dataset(
            name,
            (0, *item_shape),
            values.dtype,
            maxshape=(None,) * values.ndim,
            fillvalue=_no_frame(values),
        )
    dataset = file[name]
    dataset.resize((len(dataset) + len(values), *map(max, dataset.shape[1:], item_shape)))
    dataset[(slice(-len(values), None), *map(slice, item_shape))] = values


def _csv_rows(clips: Iterable[_ClipFrames]) -> Iterator[Sequence[object]]:
    """Yield a header, and then a row for each frame."""
    for index, clip in enumerate(clips):
        if index == 0:
            yield ["clip_name", *_column_names(clip.arrays), "channel", "pitch_hz"]
        frames = np.column_stack(list(clip.arrays.values())).round(CSV_DECIMALS).tolist()
        for frame, pitch_hz in zip(frames, clip.pitch_hz.tolist(), strict=True):
            numbers = [int(value) if value.is_integer() else value for value in frame]
            yield [clip.name, *numbers, clip.channel, pitch_hz]


def _column_names(arrays: dict[str, Array]) -> Iterator[str]:
    for name, values in arrays.items():
        if values.ndim == 1:
            yield name
        else:
            yield from (f"{name}_{column + 1}" for column in range(values.shape[1]))
