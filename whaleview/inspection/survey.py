"""Summarising all of a store's clips: each class's average spectrogram, duplicates and outliers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.labels import CALL, NOT_CALL, label_name
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted
from whaleview.base.warning import reporting_to
from whaleview.charts.chart import DIVERGING, Chart, Heatmap, filter_line
from whaleview.detection.model_arguments import ModelLike, as_model
from whaleview.dsp.spectra import centred_magnitudes
from whaleview.importing.clip_loading import load_clips
from whaleview.inspection.model_windows import model_windows
from whaleview.models.classifier import Classifier
from whaleview.store.duplicates import duplicate_rows, labels_differ, sound_hashes
from whaleview.store.queries import implied_noes
from whaleview.store.schema import Observations
from whaleview.store.view import StoreView, require_store

FRAME_SAMPLES = 256
HOP_SAMPLES = 128
# A short window gets shorter frames, and at least this many.
MIN_FRAMES = 16
BANDS = 8
# What it means for each of a clip's measurements to be an outlier.
OUTLIER_REASONS = ("unusual level", "sudden changes of level", *["unusual spectrum"] * BANDS)
# An outlier is this many robust standard deviations from the median.
OUTLIER_DEVIATIONS = 8.0
DEVIATION_PER_MAD = 1.4826
# A clip is clipped if more than this share of its samples equal its highest or its lowest.
MAX_SHARE_AT_EXTREMES = 0.01
# Every clip has two such samples, and a short one may have a few more by chance.
USUAL_AT_EXTREMES = 8


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """The averages and the outliers of a store's clips.

    Attributes
    ----------
    model : Classifier
        The model whose rate, window and channel were used.
    averages_db : dict of int to array, shape (frequencies, times)
        The average spectrogram of each label, 0 and 1, that has clips.
    outliers : dict of int to str
        The rows of the clips that are unlike the rest, each with the reason.
    observations : Observations
        The hashes of the audio that was read, which show the duplicates.
    class_name : str
        The class that the labels are about.
    duration_s : float
        The length of the averages: the model's window, or less if the clips are shorter.
    """

    model: Classifier
    averages_db: dict[int, Floats]
    outliers: dict[int, str]
    observations: Observations
    class_name: str
    duration_s: float

    def __repr__(self) -> str:
        clips = counted(len(self.observations), "clip")
        return f"<Survey of {clips}: {counted(len(self.outliers), 'outlier')}>"

    def charts(self) -> list[Chart]:
        """Return charts of each class's average (the thesis's figure 2.11) and their difference."""
        require(len(self.averages_db) == 2, "Averages need clips labelled 0 and clips labelled 1.")
        extent = (0.0, self.duration_s, 0.0, self.model.rate_hz / 2)
        both_db = np.stack(list(self.averages_db.values()))
        levels = (float(np.percentile(both_db, 10)), float(both_db.max()))
        heatmaps = {}
        for label in (CALL, NOT_CALL):
            title = f"Average: {label_name(label, self.class_name)}"
            heatmaps[title] = Heatmap(self.averages_db[label], extent, levels=levels, scale="dB")
        difference_db = self.averages_db[CALL] - self.averages_db[NOT_CALL]
        heatmaps["Difference"] = Heatmap(difference_db, extent, DIVERGING, scale="dB")

        bank = filter_line(self.model.scorer.front_end.bank, self.duration_s, "#888888")
        return [
            Chart(title, "Time (s)", "Frequency (Hz)", lines=[bank], picture=heatmap)
            for title, heatmap in heatmaps.items()
        ]


def survey(
    store: StoreView,
    model: ModelLike = None,
    report: Report | None = None,
    progress: Progress | None = None,
) -> Survey:
    """Average each class's spectrograms, and find the clips that are unlike the rest.

    Parameters
    ----------
    store : Store
        All its clips are read.
    model : Classifier, str or path, optional
        A model, a sample model's name or a model file. By default it is the default model.
        It sets the rate, and chooses each clip's window and channel.
    report : Report, optional
        Collects the clips that were skipped. Without it, they cause a warning.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.

    Returns
    -------
    Survey
    """
    require_store(store)
    model = as_model(model)
    observations = Observations()
    sums_db: dict[int, Floats] = {}
    counts: dict[int, Ints] = {}  # of the clips that reach each time
    faults: dict[int, str] = {}
    measurements = []
    is_implied_no = implied_noes(store)
    with reporting_to(report) as report:
        for batch in load_clips(store, np.arange(len(store)), report, progress or silent, model):
            if not batch.sounds:
                continue
            observations.extend(batch.observations)
            windows = model_windows(model, batch.sounds)
            clips = windows.samples
            clips -= clips.mean(axis=1, keepdims=True)
            levels_db, spectrograms_db = _levels_and_spectrograms(clips)
            columns = spectrograms_db.shape[1]
            is_own = windows.is_own((np.arange(columns) + 0.5) * model.card.window_s / columns)
            own_db = spectrograms_db * is_own[..., None]
            labels = np.where(
                is_implied_no[batch.rows], NOT_CALL, store.labels_for(batch.observations)
            )
            for label in {CALL, NOT_CALL} & set(labels.tolist()):
                batch_sum_db = own_db[labels == label].sum(axis=0, dtype=float)
                sums_db[label] = sums_db.get(label, 0) + batch_sum_db
                counts[label] = counts.get(label, 0) + is_own[labels == label].sum(axis=0)
            measurements.append(_measure(levels_db, spectrograms_db))
            faults |= _silent_or_clipped(batch.rows, clips)
    require(len(observations), "No clip could be read.")

    kept = min((int(np.count_nonzero(count)) for count in counts.values()), default=columns)
    averages_db: dict[int, Floats] = {
        label: total[:kept].T / counts[label][:kept] for label, total in sums_db.items()
    }
    outliers = _outliers(observations.row, np.concatenate(measurements)) | faults
    duration_s = model.card.window_s * kept / columns
    return Survey(model, averages_db, outliers, observations, store.class_name, duration_s)


def oddities_table(store: StoreView, surveyed: Survey) -> Iterator[Sequence[str]]:
    """Yield a header, then the duplicates and the outliers, as in the thesis's section 2.3."""
    clips = store.with_observations(surveyed.observations).clips
    yield "clip_name", "finding", "same_as"
    rows = duplicate_rows(clips)
    first_name_by_hash: dict[int, str] = {}
    for row, sound, is_disputed in zip(
        rows.tolist(), sound_hashes(clips, rows).tolist(), labels_differ(clips, rows), strict=True
    ):
        name = clips.name[row]
        first_name = first_name_by_hash.setdefault(sound, name)
        if first_name != name:
            finding = "duplicate, labelled differently" if is_disputed else "duplicate"
            yield name, finding, first_name
    for row, reason in sorted(surveyed.outliers.items()):
        yield clips.name[row], reason, ""


def _levels_and_spectrograms(clips: Floats) -> tuple[Floats, Floats]:
    """Return each clip's mean level in dB, and its (times, frequencies) spectrogram about that."""
    length = clips.shape[1]
    # `_measure` shares the frequencies equally among its bands.
    frame_samples = int(np.clip(length // (4 * BANDS) * 2 * BANDS, 2 * BANDS, FRAME_SAMPLES))
    hop_samples = int(np.clip(length // MIN_FRAMES, 1, HOP_SAMPLES))
    taper = np.hanning(frame_samples).astype(np.float32)
    decibels = 20 * np.log10(centred_magnitudes(clips, taper, hop_samples) + np.float32(1e-9))
    levels_db = decibels.mean(axis=(1, 2))
    decibels -= levels_db[:, None, None]
    return levels_db, decibels


def _measure(levels_db: Floats, spectrograms_db: Floats) -> Floats:
    """Return (clips, measurements), in the order of `OUTLIER_REASONS`."""
    level_changes = np.log(spectrograms_db.mean(axis=2).std(axis=1) + 1e-3)
    spectra_db = spectrograms_db[..., 1:].mean(axis=1)  # without 0 Hz
    bands_db = spectra_db.reshape(len(spectra_db), BANDS, -1).mean(axis=2)
    return np.column_stack([levels_db, level_changes, bands_db])


def _silent_or_clipped(rows: Ints, clips: Floats) -> dict[int, str]:
    is_highest = clips == clips.max(axis=1, keepdims=True)
    is_lowest = clips == clips.min(axis=1, keepdims=True)
    shares_at_extremes = np.mean(is_highest | is_lowest, axis=1)
    return {
        row: "silent" if share == 1 else "clipped"
        for row, share in zip(rows.tolist(), shares_at_extremes.tolist(), strict=True)
        if share > max(MAX_SHARE_AT_EXTREMES, USUAL_AT_EXTREMES / clips.shape[1])
    }


def _outliers(rows: Ints, measurements: Floats) -> dict[int, str]:
    """Return the rows with a measurement far from the median, each with the reason."""
    deviations = np.abs(measurements - np.median(measurements, axis=0))
    deviations /= DEVIATION_PER_MAD * np.median(deviations, axis=0) + 1e-3
    return {
        int(rows[index]): OUTLIER_REASONS[deviations[index].argmax()]
        for index in np.flatnonzero(deviations.max(axis=1) > OUTLIER_DEVIATIONS)
    }
