"""Recordings in which every call is marked, and matching detections to those calls."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from whaleview.audio.errors import printable
from whaleview.audio.reading import Span, read_clip
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.labels import CALL
from whaleview.base.report import counted
from whaleview.evaluation.metrics import ThresholdCurves
from whaleview.models.classifier import Classifier
from whaleview.store.schema import Clips
from whaleview.store.view import StoreView, require_store

NO_CALL = -1
TOLERANCE_S = 0.5
# A call that is shorter than that gets this share of its length, which keeps out its neighbours.
SHORT_CALL_TOLERANCE = 0.25
FINGERPRINT_S = 30.0


@dataclass(frozen=True, eq=False, repr=False)
class AnnotatedRecording:
    """A recording, and every call in it.

    Parameters
    ----------
    path : str
        The audio file.
    duration_s : float
        Its length.
    calls_s : array, shape (calls, 2)
        The start and end of each call.
    channel : int, optional
        The channel on which most calls were marked or, with none, most other boxes. It counts
        from 0, and is None if nobody chose one.
    call_channels : array, shape (calls,), optional
        The channel of each call, or -1 where nobody chose one. It may be left empty.
    class_name : str, optional
        The class of the calls, if it is known.
    bands_hz : array, shape (calls, 2), optional
        The lowest and highest frequency of each call, or NaN. It may be left empty.
    day : str, optional
        The date in the file's name. Training holds out whole days.
    """

    path: str
    duration_s: float
    calls_s: Floats
    channel: int | None = None
    call_channels: Ints = field(default_factory=lambda: np.zeros(0, int), kw_only=True)
    class_name: str | None = None
    bands_hz: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    day: str = ""

    def __repr__(self) -> str:
        name = printable(os.path.basename(self.path))
        calls = counted(len(self.calls_s), "call")
        return f"<AnnotatedRecording {name!r}: {self.duration_s:,.0f} s, {calls}>"

    @property
    def hash(self) -> int:
        """The number that identifies the recording in a model's training manifest."""
        return recording_hash(self.path)


@dataclass(frozen=True, eq=False)
class MatchedDetections:
    """One recording's detections, each marked as having found a call or not."""

    recording: AnnotatedRecording
    probabilities: Floats
    found_call: Mask


class ScanFigures(TypedDict, total=False):
    """The figures of a scan. Those for a kind of recording are left out if there is none."""

    recordings: int
    threshold: float
    calls: int
    average_precision: float
    recall: float
    hours_with_calls: float
    false_alarms_an_hour_with_calls: float
    hours_without_calls: float
    false_alarms_an_hour_without_calls: float


def annotated_recordings(
    store: StoreView, class_name: str | None = None
) -> list[AnnotatedRecording]:
    """List a store's recordings, each with its clips that are labelled 1 as its calls.

    Parameters
    ----------
    store : Store
        Recordings, with every call in them marked.
    class_name : str, optional
        The class of the calls. By default it is the store's selected class.

    Returns
    -------
    list of AnnotatedRecording
        In order of their paths. `train` takes these as its `recordings`.
    """
    require_store(store)
    store = store.for_class(class_name)
    calls = store.clips.take((store.clips.label == CALL) & (store.clips.whole_file == 0))
    calls_s = np.stack([calls.start, calls.end], axis=1)
    bands_hz = np.stack([calls.low_hz, calls.high_hz], axis=1)
    paths = store.recordings.path.tolist()
    usual_channels = _usual_channels(store.clips.take(store.clips.are_exported()))
    usual_channels |= _usual_channels(calls)
    durations_s = store.recordings.duration.tolist()
    days = [
        "" if math.isnan(time_s) else str(np.datetime64(int(time_s), "s").astype("datetime64[D]"))
        for time_s in store.recordings.name_time.tolist()
    ]
    recordings = []
    for path, duration_s, day in sorted(zip(paths, durations_s, days, strict=True)):
        is_own = calls.path.equals(path)
        call_channels = np.where(calls.any_channel[is_own], -1, calls.channel[is_own])
        recordings.append(
            AnnotatedRecording(
                store.audio_path(path),
                duration_s,
                calls_s[is_own],
                usual_channels.get(path),
                store.class_name,
                bands_hz[is_own],
                call_channels=call_channels,
                day=day,
            )
        )
    return recordings


def _usual_channels(clips: Clips) -> dict[str, int | None]:
    """Return, by path, the channel that was chosen for most of a file's clips, or None."""
    paths, path_of = clips.path.factorize()
    is_chosen = clips.any_channel == 0
    base = int(clips.channel.max(initial=0)) + 1
    keys, counts = np.unique(
        path_of[is_chosen] * base + clips.channel[is_chosen], return_counts=True
    )
    usual: dict[str, int | None] = dict.fromkeys(paths)
    # The last assignment holds: the most common channel, and the first of equally common ones.
    for key in keys[np.lexsort((-keys, counts))].tolist():
        usual[paths[key // base]] = key % base
    return usual


def recording_hash(path: str) -> int:
    """Hash a recording's opening seconds, which identify it in a model's training manifest."""
    return read_clip(Span(path, 0, 0.0, FINGERPRINT_S)).hash


def was_trained_on(model: Classifier, path: str) -> bool:
    """Return whether the recording at this path is among the model's training recordings."""
    is_seen, _ = model.manifest.look_up(np.array([recording_hash(path)], np.uint64))
    return bool(is_seen[0])


def match(bounds_s: Floats, ranking: Floats, calls_s: Floats) -> Mask:
    """Return which of the (detections, 2) `bounds_s` found one of the (calls, 2) `calls_s`."""
    return np.asarray(matched_calls(bounds_s, ranking, calls_s) != NO_CALL)


def matched_calls(
    bounds_s: Floats,
    ranking: Floats,
    calls_s: Floats,
    bands_hz: tuple[Floats, Floats] | None = None,
) -> Ints:
    """Return the index of the call that each detection found, or `NO_CALL`.

    From the highest in `ranking` down, each detection takes the nearest call that is still free,
    if the detection's middle lies within the tolerance of that call's span. With `bands_hz`, those
    of the detections and of the calls, their bands must not be known to lie apart.
    """
    found = np.full(len(bounds_s), NO_CALL)
    is_free = np.ones(len(calls_s), bool)
    durations_s = calls_s[:, 1] - calls_s[:, 0]
    is_short = (durations_s > 0) & (durations_s < TOLERANCE_S)
    tolerances_s = np.where(is_short, SHORT_CALL_TOLERANCE * durations_s, TOLERANCE_S)
    earliest_s = calls_s[:, 0] - tolerances_s
    latest_s = calls_s[:, 1] + tolerances_s
    call_middles_s = calls_s.mean(axis=1)
    for detection in np.argsort(-ranking):
        middle_s = bounds_s[detection].mean()
        within_reach = np.flatnonzero(is_free & (earliest_s <= middle_s) & (middle_s <= latest_s))
        if bands_hz is not None:
            low_hz, high_hz = bands_hz[0][detection]
            calls_hz = bands_hz[1][within_reach]
            within_reach = within_reach[~((calls_hz[:, 0] > high_hz) | (calls_hz[:, 1] < low_hz))]
        if len(within_reach):
            nearest = within_reach[np.abs(call_middles_s[within_reach] - middle_s).argmin()]
            is_free[nearest] = False
            found[detection] = nearest
    return found


def scan_figures(scans: Sequence[MatchedDetections], threshold: float) -> ScanFigures:
    """Compute precision and recall in the recordings that have calls, and false alarms in all."""
    figures = ScanFigures(recordings=len(scans), threshold=threshold)
    with_calls = [scan for scan in scans if len(scan.recording.calls_s)]
    without_calls = [scan for scan in scans if not len(scan.recording.calls_s)]
    if with_calls:
        probabilities = np.concatenate([scan.probabilities for scan in with_calls])
        found_call = np.concatenate([scan.found_call for scan in with_calls])
        call_count = sum(len(scan.recording.calls_s) for scan in with_calls)
        missed = call_count - int(found_call.sum())
        curves = ThresholdCurves.of(probabilities, found_call.astype(int), missed)
        figures["calls"] = call_count
        figures["average_precision"] = curves.average_precision
        figures["recall"] = float(np.sum(found_call & (probabilities >= threshold)) / call_count)
    if hours := _hours(with_calls):
        figures["hours_with_calls"] = hours
        figures["false_alarms_an_hour_with_calls"] = _false_alarms(with_calls, threshold) / hours
    if hours := _hours(without_calls):
        false_alarms = _false_alarms(without_calls, threshold)
        figures["hours_without_calls"] = hours
        figures["false_alarms_an_hour_without_calls"] = false_alarms / hours
    return figures


def _hours(scans: Sequence[MatchedDetections]) -> float:
    return sum(scan.recording.duration_s for scan in scans) / 3600


def _false_alarms(scans: Sequence[MatchedDetections], threshold: float) -> int:
    return sum(int(np.sum(~scan.found_call & (scan.probabilities >= threshold))) for scan in scans)
