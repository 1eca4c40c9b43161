"""A look over all the clips: each class's average spectrogram, duplicates and outliers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL, label_name
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.charts.chart import DIVERGING, Chart, Line, Picture, filter_outline
from whaleview.dsp.spectra import centred_magnitudes
from whaleview.importing.clip_loading import model_windows
from whaleview.models.classifier import Classifier
from whaleview.store.duplicates import duplicate_rows, labels_differ
from whaleview.store.view import StoreView

FRAME_SAMPLES, HOP_SAMPLES, BANDS = 256, 128, 8
# In robust standard deviations.
OUTLYING = 8.0
BANK_SHARE = 0.08


@dataclass(frozen=True, eq=False)
class Survey:
    model: Classifier
    averages_db: dict[int, Floats]  # by label: (frequencies, times)
    outliers: dict[int, str]  # by row: why

    def charts(self) -> list[Chart]:
        """The thesis's figure 2.11, and the difference."""
        require(len(self.averages_db) == 2, "Averages need clips labelled 0 and clips labelled 1.")
        card, (gains, hertz) = self.model.card, filter_outline(self.model.scorer.front_end.bank)
        extent = 0.0, card.window_s, 0.0, self.model.rate_hz / 2
        both = np.stack(list(self.averages_db.values()))
        levels = float(np.percentile(both, 10)), float(both.max())
        pictures = {
            f"Average: {label_name(label, card.class_name)}": Picture(
                self.averages_db[label], extent, levels=levels, scale="dB"
            )
            for label in (CALL, NOT_CALL)
        }
        difference = self.averages_db[CALL] - self.averages_db[NOT_CALL]
        pictures["Difference"] = Picture(difference, extent, DIVERGING, scale="dB")
        bank = Line((gains - 1) * BANK_SHARE * card.window_s, hertz, colour="#888888")
        return [
            Chart(title, "Time (s)", "Frequency (Hz)", [bank], one)
            for title, one in pictures.items()
        ]


def survey(
    store: StoreView, model: Classifier, report: Report, progress: Progress = silent
) -> Survey:
    sums: dict[int, Floats] = {}
    outliers: dict[int, str] = {}
    rows, traits = [], []
    taper = np.hanning(FRAME_SAMPLES).astype(np.float32)
    observed_labels = []
    for batch in model_windows(store, np.arange(len(store)), model, report, progress):
        some, clips = batch.rows, batch.samples
        observed_labels += batch.labels.tolist()
        clips = clips - clips.mean(axis=1, keepdims=True)
        decibels = 20 * np.log10(centred_magnitudes(clips, taper, HOP_SAMPLES) + np.float32(1e-9))
        level = decibels.mean(axis=(1, 2), keepdims=True)
        decibels -= level
        for label in {CALL, NOT_CALL} & set(batch.labels.tolist()):
            sums[label] = sums.get(label, 0) + decibels[batch.labels == label].sum(
                axis=0, dtype=float
            )
        bands = decibels[..., 1:].mean(axis=1).reshape(len(clips), BANDS, -1).mean(axis=2)
        traits.append(np.column_stack([level[:, 0, 0], decibels.mean(axis=2).std(axis=1), bands]))
        rows += some.tolist()
        flat = np.mean(
            (clips == clips.max(axis=1, keepdims=True))
            | (clips == clips.min(axis=1, keepdims=True)),
            axis=1,
        )
        outliers |= {
            int(row): "silent" if share == 1 else "clipped"
            for row, share in zip(some, flat, strict=True)
            if share > 0.01
        }
    require(rows, "No clip could be read.")
    table = np.concatenate(traits)
    table[:, 1] = np.log(table[:, 1] + 1e-3)
    apart = np.abs(table - np.median(table, axis=0))
    apart /= 1.4826 * np.median(apart, axis=0) + 1e-3
    reasons = ["unusual level", "sudden changes of level", *["unusual spectrum"] * BANDS]
    for index in np.flatnonzero(apart.max(axis=1) > OUTLYING):
        outliers.setdefault(rows[index], reasons[apart[index].argmax()])
    labels = np.array(observed_labels)
    return Survey(
        model,
        {label: (total / np.sum(labels == label)).T for label, total in sums.items()},
        outliers,
    )


def oddities_table(store: StoreView, found: Survey) -> Iterator[Sequence[object]]:
    """The thesis's section 2.3: duplicates, and clips unlike the rest."""
    clips, rows = store.clips, duplicate_rows(store.clips)
    first_of: dict[int, str] = {}
    yield "clip_name", "finding", "same_as"
    for row, differ in zip(rows.tolist(), labels_differ(clips, rows), strict=True):
        name = clips.name[row]
        if (first := first_of.setdefault(clips.channels_hash[row], name)) != name:
            yield name, "duplicate, labelled differently" if differ else "duplicate", first
    yield from ((clips.name[row], why, "") for row, why in sorted(found.outliers.items()))
