"""What a model's states stand for, from its paths through many clips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.analysis.charts.chart import (
    DIVERGING,
    Chart,
    Line,
    Picture,
    colour,
    state_colour,
    state_image,
)
from whaleview.analysis.listening import model_windows
from whaleview.analysis.report import Report
from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL, label_name
from whaleview.base.progress import Progress, silent
from whaleview.models.classifier import Classifier
from whaleview.models.scorer import Frames
from whaleview.store.store import Store

SPECTRUM_CLIPS = 400


@dataclass(frozen=True, eq=False)
class Paths:
    """The positive model's path through each of many clips."""

    store_id: str
    model: Classifier
    rows: Ints
    labels: Ints
    states: Ints  # (clips, frames)
    examples: Sequence[Frames]  # a few of the clips in full

    @property
    def state_count(self) -> int:
        return len(self.examples[0].lanes[0].posteriors)

    def uses(self, state: int) -> tuple[Ints, Iterator[Ints]]:
        """The rows whose path visits a state, those that stay longest first, and the frames."""
        visits = self.states == state
        order = np.argsort(-visits.sum(axis=1), kind="stable")[: visits.any(axis=1).sum()]
        return self.rows[order], (np.flatnonzero(visits[index]) for index in order)

    def raster(self) -> Chart:
        frames, lane = self.examples[0], self.examples[0].lanes[0]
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
        count, unit = self.state_count, self.examples[0].lanes[0].unit.capitalize()
        numbers, occupancy, duration = np.arange(1, count + 1), [], []
        for label in (NOT_CALL, CALL):
            paths = self.states[self.labels == label]
            if len(paths):
                frames = np.bincount(paths.ravel(), minlength=count)
                stays = np.bincount(paths[np.diff(paths, prepend=-1) != 0], minlength=count)
                seconds = (
                    np.where(stays, frames / np.maximum(stays, 1), np.nan) * self.examples[0].hop_s
                )
                style = label_name(label, self.model.card.class_name), colour(label), True
                occupancy.append(Line(numbers, frames / paths.size, *style))
                duration.append(Line(numbers, seconds, *style))
        names = [str(number) for number in numbers]
        centres = [f"{hz:.0f}" for hz in self.model.scorer.front_end.bank.centres_hz]
        spectra = Picture.of_cells(self._spectra().T, DIVERGING, "dB above the mean")
        return [
            Chart("Mean spectrum", unit, "Filter's centre (Hz)", (), spectra, y_names=centres),
            Chart("Occupancy", unit, "Share of frames", occupancy, x_names=names),
            Chart("Duration", unit, "Mean stay (s)", duration, x_names=names),
        ]

    def _spectra(self) -> Floats:
        """(states, filters): how each state's frames differ from the mean of all frames."""
        energies = np.stack([one.energies_db for one in self.examples])
        energies -= energies.mean(axis=(1, 2), keepdims=True)
        energies -= energies.mean(axis=(0, 1))
        members = (
            np.concatenate([one.lanes[0].path for one in self.examples])
            == np.arange(self.state_count)[:, None]
        )
        sums = members @ energies.reshape(-1, energies.shape[2])
        return np.asarray(sums / np.maximum(1, members.sum(axis=1, keepdims=True)))


def trace_paths(
    store: Store, rows: Ints, model: Classifier, report: Report, progress: Progress = silent
) -> Paths:
    read, states, examples = [], [], []
    every = 1 + len(rows) // SPECTRUM_CLIPS
    for some, clips in model_windows(store, rows, model, report, progress):
        read.append(some)
        states.append(model.paths(clips).astype(np.int16))
        examples += [model.scorer.frames(clip) for clip in clips[::every]]
    require(read, "There is no clip to trace.")
    rows = np.concatenate(read)
    return Paths(store.id, model, rows, store.clips.label[rows], np.concatenate(states), examples)
