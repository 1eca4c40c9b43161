"""What a model's states stand for, from its paths through many clips."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL, label_name
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.charts.chart import (
    DIVERGING,
    Chart,
    Line,
    Picture,
    colour,
    state_colour,
    state_image,
)
from whaleview.dsp.spectra import magnitudes
from whaleview.importing.clip_loading import model_windows
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import Frames
from whaleview.store.view import StoreView


@dataclass(frozen=True, eq=False)
class Paths:
    """The positive model's path through each of many clips."""

    store_id: str
    model: Classifier
    rows: Ints
    labels: Ints
    states: Ints  # (clips, frames)
    spectra_db: Floats  # (states, filters): how each state's frames differ from the mean of all
    like: Frames  # any clip's, for the frames' times and the states' meanings

    @property
    def state_count(self) -> int:
        return len(self.like.lanes[0].posteriors)

    def uses(self, state: int) -> tuple[Ints, Iterator[Ints]]:
        """The rows whose path visits a state, those that stay longest first, and the frames."""
        visits = self.states == state
        order = np.argsort(-visits.sum(axis=1), kind="stable")[: visits.any(axis=1).sum()]
        return self.rows[order], (np.flatnonzero(visits[index]) for index in order)

    def raster(self) -> Chart:
        frames, lane = self.like, self.like.lanes[0]
        left, right = frames.times_s[0] - frames.hop_s / 2, frames.times_s[-1] + frames.hop_s / 2
        picture = Picture(
            state_image(self.states, lane.background), (left, right, 0.5, len(self.rows) + 0.5)
        )
        shown = range(self.state_count if self.state_count <= 16 else 0)
        legend = [
            Line(
                np.array([left]),
                np.array([np.nan]),
                lane.state_name(state),
                state_colour(state, lane.background),
                dots=True,
            )
            for state in shown
        ]
        return Chart(
            f"{self.model.name}: {lane.unit} of each frame", "Time (s)", "Clip", legend, picture
        )

    def charts(self) -> list[Chart]:
        """Each has the states along its x axis."""
        count, unit = self.state_count, self.like.lanes[0].unit.capitalize()
        numbers, occupancy, duration = np.arange(1, count + 1), [], []
        for label in (NOT_CALL, CALL):
            paths = self.states[self.labels == label]
            if len(paths):
                frames = np.bincount(paths.ravel(), minlength=count)
                stays = np.bincount(paths[np.diff(paths, prepend=-1) != 0], minlength=count)
                seconds = np.where(stays, frames / np.maximum(stays, 1), np.nan) * self.like.hop_s
                style = label_name(label, self.model.card.class_name), colour(label), True
                occupancy.append(Line(numbers, frames / paths.size, *style))
                duration.append(Line(numbers, seconds, *style))
        names = [str(number) for number in numbers]
        centres = [f"{hz:.0f}" for hz in self.model.scorer.front_end.bank.centres_hz]
        spectra = Picture.of_cells(self.spectra_db.T, DIVERGING, "dB above the mean")
        return [
            Chart("Mean spectrum", unit, "Filter's centre (Hz)", (), spectra, y_names=centres),
            Chart("Occupancy", unit, "Share of frames", occupancy, x_names=names),
            Chart("Duration", unit, "Mean stay (s)", duration, x_names=names),
        ]


def trace_paths(
    store: StoreView, rows: Ints, model: Classifier, report: Report, progress: Progress = silent
) -> Paths:
    like = model.scorer.frames(np.zeros(model.window_samples, np.float32))
    sums = np.zeros((len(like.lanes[0].posteriors), like.energies_db.shape[1]))
    read, states = [], []
    labels = []
    for batch in model_windows(store, rows, model, report, progress):
        clips = batch.samples
        read.append(batch.rows)
        labels.append(batch.labels)
        states.append(model.paths(clips).astype(np.int16))
        members = states[-1].ravel() == np.arange(len(sums))[:, None]
        sums += members.astype(np.float32) @ _energies_db(model, like, clips).reshape(
            -1, sums.shape[1]
        )
    require(read, "There is no clip to trace.")
    rows, paths = np.concatenate(read), np.concatenate(states)
    visits = np.bincount(paths.ravel(), minlength=len(sums))[:, None]
    spectra_db = np.where(visits, sums / np.maximum(visits, 1) - sums.sum(axis=0) / paths.size, 0)
    return Paths(store.id, model, rows, np.concatenate(labels), paths, spectra_db, like)


def _energies_db(model: Classifier, like: Frames, clips: Floats) -> Floats:
    """(clips, frames, filters), with each clip's own level taken out."""
    length = min(round(like.frame_s * model.rate_hz), clips.shape[1])
    firsts = np.clip(like.times_s * model.rate_hz - length / 2, 0, clips.shape[1] - length).astype(
        int
    )
    frames = sliding_window_view(clips, length, axis=1)[:, firsts]
    spectra = magnitudes(frames, np.hanning(length).astype(np.float32), length)[:, :, 0]
    gains = model.scorer.front_end.bank.response(np.fft.rfftfreq(length, 1 / model.rate_hz))
    energies = 20 * np.log10(spectra @ gains.T.astype(np.float32) + np.float32(1e-12))
    return np.asarray(energies - energies.mean(axis=(1, 2), keepdims=True))
