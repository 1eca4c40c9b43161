"""Measuring a store's clips, each where its box is now. Nothing here changes the store."""

import math
from dataclasses import astuple, dataclass, replace
from enum import StrEnum

import numpy as np

from whaleview.audio.edges import JoinedAudio
from whaleview.audio.opening import file_facts
from whaleview.audio.reading import Span, Unreadable
from whaleview.base.arrays import Floats, Ints
from whaleview.base.labels import CALL
from whaleview.base.limits import MAX_CLIP_SAMPLES
from whaleview.base.parallel import blocks, each
from whaleview.base.progress import Progress, silent
from whaleview.dsp.measurements import (
    MEASUREMENT_NAMES,
    Measurements,
    measure,
    measuring_rate_hz,
    noise_margin_s,
)
from whaleview.importing.clip_loading import as_unreadable, audio_paths
from whaleview.store import annotations
from whaleview.store.neighbours import joined_files
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView

CLIPS_PER_STEP = 32


class BandSource(StrEnum):
    """Whose band a clip was measured in."""

    BOX = "box"
    CLASS = "class"
    DETECTOR = "detector"
    AUDIO = "audio"  # all that its rate holds


@dataclass(frozen=True, eq=False)
class MeasuredClips:
    """Where some clips were measured, and what was found. Each array has the shape (clips,)."""

    columns: dict[str, Floats]  # by the names of `MEASUREMENT_NAMES`; NaN where unmeasured
    start_s: Floats  # in each clip's file
    end_s: Floats
    channel: Ints
    band_sources: list[BandSource]
    failures: dict[int, Unreadable]  # by row


def measure_clips(store: StoreView, rows: Ints, progress: Progress = silent) -> dict[str, Floats]:
    """Return a (clips,) column for each field of `Measurements`, with NaN for what is unknown."""
    return measured_clips(store, rows, progress).columns


def measured_clips(store: StoreView, rows: Ints, progress: Progress = silent) -> MeasuredClips:
    """Measure these clips. One that cannot be read has only what its box says."""
    rows = np.asarray(rows, np.int64)
    spans = _spans_with_margins(store, rows)
    bands_hz, band_sources = _bands(store, rows)
    failures: dict[int, Unreadable] = {}

    def measure_one(index: int) -> tuple[int, Measurements]:
        span = spans[index]
        low_hz, high_hz = bands_hz[index].tolist()
        try:
            return _measure_span(span, low_hz, high_hz)
        except Exception as error:
            failures[int(rows[index])] = as_unreadable(span.path, "measured", error)
            return span.channel, Measurements(span.end_s - span.start_s, low_hz, high_hz)

    def measure_some(part: slice) -> list[tuple[int, Measurements]]:
        return [measure_one(index) for index in range(part.start, part.stop)]

    found: list[tuple[int, Measurements]] = []
    for some in each(measure_some, blocks(len(rows), CLIPS_PER_STEP)):
        found += some
        progress("Measuring the clips", len(found) / len(rows))
    table = np.array([astuple(one) for _, one in found]).reshape(-1, len(MEASUREMENT_NAMES))
    columns = dict(zip(MEASUREMENT_NAMES, table.T, strict=True))
    starts_s = np.array([span.start_s for span in spans])
    channels = np.array([channel for channel, _ in found], int)
    ends_s = starts_s + columns["duration_s"]
    return MeasuredClips(columns, starts_s, ends_s, channels, band_sources, failures)


def _spans_with_margins(store: StoreView, rows: Ints) -> list[Span]:
    """Return each clip's box as a span, joined to the files that the noise around it lies in."""
    clips = store.clips
    marked_s = annotations.call_bounds_s(store, rows)
    own_s = np.stack([clips.start[rows], clips.end[rows]], axis=1)
    starts_s, ends_s = np.where(np.isnan(marked_s), own_s, marked_s).T
    spans = list(
        map(
            Span,
            audio_paths(store, rows),
            clips.channel[rows].tolist(),
            starts_s.tolist(),
            ends_s.tolist(),
            clips.any_channel[rows].astype(bool).tolist(),
        )
    )
    placed = np.flatnonzero((clips.recording[rows] != NO_RECORDING) & ~np.isnan(ends_s))
    margins_s = np.array([noise_margin_s(one) for one in (ends_s - starts_s)[placed].tolist()])
    recordings = clips.recording[rows[placed]]
    joined = joined_files(
        store, recordings, starts_s[placed] - margins_s, ends_s[placed] + margins_s
    )
    for index, files in zip(placed.tolist(), joined, strict=True):
        if files:
            spans[index] = replace(spans[index], joined=files)
    return spans


def _bands(store: StoreView, rows: Ints) -> tuple[Floats, list[BandSource]]:
    """Return the (clips, 2) band in which to measure each clip, and whose band that is."""
    clips = store.clips
    classes = store.classes
    runs = store.runs
    own_hz = np.stack([clips.low_hz[rows], clips.high_hz[rows]], axis=1)
    names = classes.name.tolist()
    class_of_run = np.array([names.index(name) for name in runs.class_name.tolist()] + [-1])
    # The row that is appended to each table is the one that -1 picks.
    class_bands_hz = np.stack([classes.low_hz, classes.high_hz], axis=1)
    run_bands_hz = np.append(np.stack([runs.low_hz, runs.high_hz], axis=1), [[np.nan] * 2], axis=0)

    found_by = _finding_runs(store, rows)
    class_rows = np.full(len(rows), names.index(store.class_name))
    is_of_other_run = (found_by >= 0) & ~store.candidates[rows]
    class_rows[is_of_other_run] = class_of_run[found_by[is_of_other_run]]
    for name, is_yes in store.other_yeses(rows).items():
        class_rows[is_yes & (clips.label[rows] != CALL)] = names.index(name)

    unknown_hz = np.full_like(own_hz, np.nan)
    choices = np.stack([own_hz, class_bands_hz[class_rows], run_bands_hz[found_by], unknown_hz])
    is_band = choices[..., 0] < choices[..., 1]
    is_band[-1] = True
    chosen = is_band.argmax(axis=0)
    sources = list(BandSource)
    return choices[chosen, np.arange(len(rows))], [sources[one] for one in chosen.tolist()]


def _finding_runs(store: StoreView, rows: Ints) -> Ints:
    """Return a row of `runs` that found each clip, or -1. Those with a band come first."""
    runs = store.runs
    detections = store.detections.take(np.isin(store.detections.clip, rows))
    found_by = np.full(len(rows), -1)
    for run in np.lexsort([runs.class_name.equals(store.class_name), runs.low_hz < runs.high_hz]):
        found_by[np.isin(rows, detections.clip[detections.run == runs.id[run]])] = run
    return found_by


def _measure_span(span: Span, low_hz: float, high_hz: float) -> tuple[int, Measurements]:
    """Measure on the span's channel or, if nobody chose one, on the one with the best SNR."""
    facts = file_facts(span.path)
    if span.channel >= facts.channels:
        raise Unreadable(span.path, f"has no channel {span.channel + 1}")
    joined = JoinedAudio.of(span, facts)
    start_s = joined.own_start_s + span.start_s
    end_s = joined.own_start_s + (facts.duration_s if math.isnan(span.end_s) else span.end_s)
    margin_s = noise_margin_s(end_s - start_s)
    first_s = max(0.0, start_s - margin_s)
    rate_hz = measuring_rate_hz(facts.rate_hz, high_hz)
    if (end_s + margin_s - first_s) * rate_hz > MAX_CLIP_SAMPLES:
        raise Unreadable(span.path, "has a box that is too long to be measured")
    found = {}
    for channel in range(facts.channels) if span.any_channel else [span.channel]:
        for stretch in joined.timeline.stretches(first_s, end_s + margin_s, channel, rate_hz):
            if stretch.start_s <= (start_s + end_s) / 2 < stretch.end_s:
                # Resampling would turn digital silence into a faint sound.
                if any(first <= start_s and end_s <= last for first, last in stretch.silences_s):
                    continue
                times_s = start_s - stretch.start_s, end_s - stretch.start_s
                found[channel] = measure(stretch.samples, rate_hz, *times_s, low_hz, high_hz)
    if not found:
        return span.channel, Measurements(end_s - start_s, low_hz, high_hz)
    return max(found.items(), key=lambda one: _clearness(one[1]))


def _clearness(found: Measurements) -> tuple[float, bool]:
    return -math.inf if math.isnan(found.snr_db) else found.snr_db, not math.isnan(found.peak_hz)
