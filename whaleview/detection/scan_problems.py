"""Tell the user which recordings, and which parts of them, a scan could not search."""

from collections.abc import Iterator, Mapping

import numpy as np

from whaleview.audio.errors import printable
from whaleview.base.arrays import Ints
from whaleview.base.intervals import Intervals
from whaleview.base.report import Report, counted, some_of
from whaleview.detection.scan_blocks import ROUNDING_S
from whaleview.detection.scan_plan import chosen_channels, is_readable, is_too_short
from whaleview.detection.scan_runs import ScanSettings, lowest_rate_hz, run_of
from whaleview.models.classifier import Classifier
from whaleview.store.season_schema import Coverage, Outcome
from whaleview.store.view import StoreView

# Gaps that are closer than this are reported as one.
SAME_GAP_S = 0.1


def report_problems(
    store: StoreView,
    run_id: int,
    rows: Ints,
    settings: ScanSettings,
    failures: Mapping[int, str],
    report: Report,
) -> None:
    """Say what a finished scan has left unsearched in those of these recordings that open."""
    if warning := settings.recall_warning():
        report.notes.append(warning)
    recordings = store.recordings
    left_out = int(recordings.left_out[rows].sum())
    if left_out:
        report.notes.append(f"Passed over {counted(left_out, 'recording')} left out of the effort.")
    rows = rows[is_readable(recordings)[rows]]
    report.skipped += failures.values()
    report.skipped += _unfit_files(store, rows, settings)
    coverage = store.coverage
    coverage = coverage.take((coverage.run == run_id) & np.isin(coverage.recording, rows))
    report.skipped += _damaged_files(store, coverage, failures)

    report.skipped += _narrow_files(store, run_id, coverage, settings.model)
    silent = np.unique(coverage.recording[coverage.outcome.equals(Outcome.SILENT)])
    if len(silent):
        report.notes.append(f"There is digital silence in {_names(store, silent)}.")


def _path(store: StoreView, row: int) -> str:
    return printable(store.audio_path(store.recordings.path[row]))


def _names(store: StoreView, rows: Ints) -> str:
    return some_of([printable(path) for path in store.recordings.path.tolist(rows)])


def _unfit_files(store: StoreView, rows: Ints, settings: ScanSettings) -> Iterator[str]:
    recordings = store.recordings
    for row in rows[is_too_short(recordings, settings)[rows]].tolist():
        frames = round(recordings.duration[row] * recordings.rate_hz[row])
        yield f"{_path(store, row)}: has only {frames} samples, too few to scan"
    for applies, channels in chosen_channels(store, settings):
        lacks_channel = applies & (recordings.channels <= max(channels))
        for row in rows[lacks_channel[rows]].tolist():
            yield f"{_path(store, row)}: has no channel {max(channels) + 1}"


def _narrow_files(
    store: StoreView, run_id: int, coverage: Coverage, model: Classifier
) -> Iterator[str]:
    """Name the files that lack frequencies which the model or its class needs."""
    class_name = run_of(store, run_id).class_name[0]
    slow = np.unique(coverage.recording[coverage.outcome.equals(Outcome.LOW_RATE)])
    narrow = np.unique(coverage.recording[coverage.outcome.equals(Outcome.NARROW_BAND)])
    refused = np.union1d(slow, narrow)
    refused = refused[store.recordings.rate_hz[refused] < model.lowest_rate_hz]
    if len(refused):
        yield (
            f"{_names(store, refused)}: the sample rate is too low for {model.name}, which needs"
            f" {model.lowest_rate_hz:,} Hz, so this audio was not searched"
        )
    if len(slow := np.setdiff1d(slow, refused)):
        yield (
            f"{_names(store, slow)}: the sample rate is too low for {class_name}, which needs"
            f" {lowest_rate_hz(store, run_id):,.0f} Hz, so this audio does not count as searched"
        )
    if len(narrow := np.setdiff1d(narrow, refused)):
        yield (
            f"{_names(store, narrow)}: the band is too narrow for {class_name}, as after a filter"
            " or resampling from a low rate, so this audio does not count as searched"
        )


def _damaged_files(
    store: StoreView, coverage: Coverage, failures: Mapping[int, str]
) -> Iterator[str]:
    """Say how much of each file could not be read, and where. A cut end is told when it is met."""
    durations_s = store.recordings.duration[coverage.recording]
    is_damaged = coverage.outcome.equals(Outcome.DAMAGED)
    partly_read = set(coverage.recording[~is_damaged].tolist())
    damaged = coverage.take(is_damaged & (coverage.start < durations_s - ROUNDING_S))
    for row in np.unique(damaged.recording).tolist():
        if row in failures and row not in partly_read:
            continue
        is_own = damaged.recording == row
        ends_s = np.minimum(damaged.end[is_own], store.recordings.duration[row])
        gaps = Intervals.of(damaged.start[is_own], ends_s, SAME_GAP_S)
        total_s = max(SAME_GAP_S, np.sum(gaps.ends - gaps.starts))
        spans_s = zip(gaps.starts, gaps.ends, strict=True)
        places = some_of([f"{start_s:.1f} to {end_s:.1f} s" for start_s, end_s in spans_s])
        path = _path(store, row)
        message = (
            f"{path}: is damaged, and about {total_s:.1f} s of it could not be read ({places})."
            " The rest was scanned"
        )
        if path.lower().endswith(".mp3"):
            message += ", but an MP3 holds no times, so those after the damage may be early"
        yield message
