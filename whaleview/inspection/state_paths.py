"""Showing what a model's states represent, from its Viterbi paths through many clips."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL, label_name
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted
from whaleview.base.warning import reporting_to
from whaleview.charts.chart import (
    DIVERGING,
    Chart,
    Heatmap,
    Line,
    colour,
)
from whaleview.detection.model_arguments import ModelLike, as_model
from whaleview.dsp.spectra import magnitudes
from whaleview.importing.clip_loading import load_clips
from whaleview.inspection.clip_charts import time_range
from whaleview.inspection.filter_charts import filter_chart
from whaleview.inspection.model_windows import model_windows
from whaleview.inspection.state_colours import (
    WEIGHT_SCALE,
    state_codes,
    state_palette,
    weight_levels,
)
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import BoxScorer, Frames
from whaleview.store.row_selection import RowSelection, as_rows
from whaleview.store.view import StoreView, require_store

MAX_STATES_IN_LEGEND = 16


@dataclass(frozen=True, eq=False, repr=False)
class StatePaths:
    """The positive model's Viterbi path through each of many clips.

    Attributes
    ----------
    store_id : str
        The identity of the store that has the clips.
    model : Classifier
        The model that gave the paths.
    rows, labels : array, shape (clips,)
        The row and the label of each clip that could be read.
    states : array, shape (clips, frames)
        Each frame's state, counted from 0.
    spectra_db : array, shape (states, filters)
        How the mean spectrum of each state's frames differs from that of all frames.
    example_frames : Frames
        The frames of a silent clip, which give every clip's frame times and the states' names.
    class_name : str
        The class that the labels are about.
    """

    store_id: str
    model: Classifier
    rows: Ints
    labels: Ints
    states: Ints
    spectra_db: Floats
    example_frames: Frames
    class_name: str

    def __repr__(self) -> str:
        return f"<StatePaths of {self.model.name} through {counted(len(self.rows), 'clip')}>"

    @property
    def state_count(self) -> int:
        """The number of states in the positive model."""
        return len(self.example_frames.lanes[0].posteriors)

    def uses(self, state: int) -> tuple[Ints, Iterator[Ints]]:
        """Find the clips whose path visits a state, with those that spend longest in it first.

        Parameters
        ----------
        state : int
            Counted from 0.

        Returns
        -------
        rows : array, shape (clips,)
            The clips' rows in the store.
        frames : iterator of array
            For each of those clips, its frames that are in the state.
        """
        is_in_state = self.states == state
        frame_counts = is_in_state.sum(axis=1)
        order = np.argsort(-frame_counts, kind="stable")[: np.count_nonzero(frame_counts)]
        return self.rows[order], (np.flatnonzero(is_in_state[index]) for index in order)

    def raster(self) -> Chart:
        """Return a chart with a row for each clip, in which each frame has its state's colour."""
        lane = self.example_frames.lanes[0]
        left_s, right_s = time_range(self.example_frames)
        extent = (left_s, right_s, 0.5, len(self.rows) + 0.5)
        legend = []
        picture = Heatmap(state_palette(lane)[self.states], extent)
        if lane.weights is not None:
            weights = lane.weights.astype(np.float32)[self.states]
            picture = Heatmap(weights, extent, DIVERGING, weight_levels(lane), WEIGHT_SCALE)
        elif self.state_count > MAX_STATES_IN_LEGEND:
            picture = Heatmap(self.states + 1, extent, scale=lane.unit.capitalize())
        else:
            for state, code in enumerate(state_codes(lane)):
                # A point at NaN is not drawn, but has an entry in the legend.
                entry = Line(
                    x=np.array([left_s]),
                    y=np.array([np.nan]),
                    name=lane.state_name(state),
                    colour=code,
                    dots=True,
                )
                legend.append(entry)
        is_centred = isinstance(self.model.scorer, BoxScorer)
        return Chart(
            title=f"{self.model.name}: {lane.unit} of each frame",
            x_label="Time in a window around the call (s)" if is_centred else "Time (s)",
            y_label="Clip",
            lines=legend,
            picture=picture,
        )

    def charts(self) -> list[Chart]:
        """Return charts of each state's mean spectrum, occupancy and duration."""
        numbers = np.arange(1, self.state_count + 1)
        occupancy = []
        duration = []
        for label in (NOT_CALL, CALL):
            paths = self.states[self.labels == label]
            if not len(paths):
                continue
            frame_counts = np.bincount(paths.ravel(), minlength=self.state_count)
            starts_run = np.diff(paths, prepend=-1) != 0
            run_counts = np.bincount(paths[starts_run], minlength=self.state_count)
            mean_run_frames = frame_counts / np.where(run_counts, run_counts, np.nan)
            mean_run_s = mean_run_frames * self.example_frames.hop_s
            shares = frame_counts / paths.size
            name = label_name(label, self.class_name)
            occupancy.append(Line(numbers, shares, name, colour(label), dots=True))
            duration.append(Line(numbers, mean_run_s, name, colour(label), dots=True))

        unit = self.example_frames.lanes[0].unit.capitalize()
        state_names = [str(number) for number in numbers]
        bank = self.model.scorer.front_end.bank
        spectra = Heatmap.of_cells(self.spectra_db.T, DIVERGING, "dB above the mean")
        return [
            filter_chart("Mean spectrum", unit, state_names, spectra, bank),
            Chart("Occupancy", unit, "Share of frames", occupancy, x_names=state_names),
            Chart("Duration", unit, "Mean stay (s)", duration, x_names=state_names),
        ]


def trace_paths(
    store: StoreView,
    rows: RowSelection = None,
    model: ModelLike = None,
    report: Report | None = None,
    progress: Progress | None = None,
    threshold: float | None = None,
) -> StatePaths:
    """Find a model's Viterbi path through each clip's best window.

    Parameters
    ----------
    store : Store
        The store that has the clips.
    rows : int, list of int, slice or mask, optional
        The clips to trace, in order. By default it is all of them.
    model : Classifier, str or path, optional
        A model, a sample model's name or a model file. By default it is the default model.
    report : Report, optional
        Collects the clips that were skipped. Without it, they cause a warning.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.
    threshold : float, optional
        A clip with this probability or more has its call on the path, even if the model would
        otherwise stay in the background.

    Returns
    -------
    StatePaths
    """
    require_store(store)
    model = as_model(model)
    silent_frames = model.scorer.frames(np.zeros(model.window_samples, np.float32))
    state_count = len(silent_frames.lanes[0].posteriors)
    filter_count = silent_frames.energies_db.shape[1]
    sums_db = np.zeros((state_count, filter_count))
    frame_counts = np.zeros((state_count, 1), int)
    heard_frames = 0
    traced_rows = []
    labels = []
    paths = []
    with reporting_to(report) as report:
        for batch in load_clips(store, as_rows(store, rows), report, progress or silent, model):
            if not batch.sounds:
                continue
            windows = model_windows(model, batch.sounds)
            batch_paths = windows.paths(threshold).astype(np.int16)
            is_in_state = batch_paths.ravel() == np.arange(state_count)[:, None]
            is_heard = windows.is_own(silent_frames.times_s)
            is_in_state &= is_heard.ravel()
            frame_counts += is_in_state.sum(axis=1, keepdims=True)
            heard_frames = max(heard_frames, int(is_heard.sum(axis=1).max()))
            energies_db = _energies_db(model, silent_frames, windows.samples)
            sums_db += is_in_state.astype(np.float32) @ energies_db.reshape(-1, filter_count)
            traced_rows.append(batch.rows)
            labels.append(store.labels_for(batch.observations))
            paths.append(batch_paths)
    require(paths, "There is no clip to trace.")

    if heard_frames < len(silent_frames.times_s):
        silent_frames = _first_frames(silent_frames, heard_frames)
    state_means_db = sums_db / np.maximum(frame_counts, 1)
    overall_mean_db = sums_db.sum(axis=0) / frame_counts.sum()
    return StatePaths(
        store_id=store.id,
        model=model,
        rows=np.concatenate(traced_rows),
        labels=np.concatenate(labels),
        states=np.concatenate(paths)[:, :heard_frames],
        spectra_db=np.where(frame_counts, state_means_db - overall_mean_db, 0),
        example_frames=silent_frames,
        class_name=store.class_name,
    )


def _first_frames(frames: Frames, count: int) -> Frames:
    lanes = [
        replace(lane, path=lane.path[:count], posteriors=lane.posteriors[:, :count])
        for lane in frames.lanes
    ]
    return replace(
        frames,
        times_s=frames.times_s[:count],
        energies_db=frames.energies_db[:count],
        features=frames.features[:count],
        lanes=lanes,
        evidence=frames.evidence[:count],
    )


def _energies_db(model: Classifier, frames: Frames, clips: Floats) -> Floats:
    """Return (clips, frames, filters) energies at these frames' times, less each clip's mean."""
    clip_samples = clips.shape[1]
    frame_samples = min(round(frames.frame_s * model.rate_hz), clip_samples)
    starts = frames.times_s * model.rate_hz - frame_samples / 2
    starts = np.clip(starts, 0, clip_samples - frame_samples).astype(int)
    framed = sliding_window_view(clips, frame_samples, axis=1)[:, starts]
    taper = np.hanning(frame_samples).astype(np.float32)
    spectra = magnitudes(framed, taper, frame_samples)[:, :, 0]
    frequencies_hz = np.fft.rfftfreq(frame_samples, 1 / model.rate_hz)
    gains = model.scorer.front_end.bank.response(frequencies_hz).astype(np.float32)
    energies_db = 20 * np.log10(spectra @ gains.T + np.float32(1e-12))
    return np.asarray(energies_db - energies_db.mean(axis=(1, 2), keepdims=True))
