"""The result of scanning recordings: its detections, and the audio that it covered."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from whaleview.audio.clock import Clock
from whaleview.audio.file_names import distinct_names
from whaleview.audio.reading import printable
from whaleview.base.arrays import Ints
from whaleview.base.intervals import Intervals
from whaleview.base.iso_times import iso_times
from whaleview.base.report import counted
from whaleview.detection.scan_blocks import ROUNDING_S
from whaleview.detection.scan_runs import axis_starts_s, run_of
from whaleview.store import annotations
from whaleview.store.clip_classes import outranked_among
from whaleview.store.season_schema import EVERY_CHANNEL, NO_RECORDING, Coverage, Outcome, Recordings
from whaleview.store.view import StoreView

COLUMNS = (
    *("filename", "start", "end", "score", "probability", "channel", "freq_min", "freq_max"),
    *("class", "deployment", "datetime"),
)


@dataclass(frozen=True, slots=True)
class Detection:
    """One call that a scan found.

    Attributes
    ----------
    path : str
        The full path of the file in which the call starts.
    start_s, end_s : float
        Seconds from that file's start. The end is past the file's own if the call runs on into
        the next file.
    score : float
        The model's score, which is higher for a call.
    probability : float
        The probability of a call, calibrated for continuous audio.
    low_hz, high_hz : float
        The call's band, or NaN if the model gives none.
    channel : int
        The channel on which the probability was highest, counted from 0.
    class_name : str
        The class that the model detects.
    """

    path: str
    start_s: float
    end_s: float
    score: float
    probability: float
    low_hz: float
    high_hz: float
    channel: int
    class_name: str = ""


@dataclass(frozen=True, eq=False)
class ScanSource:
    """The store that a scan's result was read from, which knows how its audio was searched."""

    store: StoreView
    run_id: int
    clock: Clock
    path_of_row: Mapping[int, str]  # the given path of each recording
    channels: Sequence[int]  # those that were asked for; empty for each deployment's own

    @property
    def class_name(self) -> str:
        return run_of(self.store, self.run_id).class_name[0]

    @property
    def coverage(self) -> Coverage:
        """The run's coverage of the given recordings."""
        coverage = self.store.coverage
        is_current = (coverage.run == self.run_id) & ~coverage.outcome.equals(Outcome.OUTDATED)
        if self.channels:
            is_current &= np.isin(coverage.channel, [*self.channels, EVERY_CHANNEL])
        return coverage.take(is_current & np.isin(coverage.recording, list(self.path_of_row)))

    def detection_rows(self) -> Ints:
        """Return the run's detections that lie in the given recordings' time, in any file."""
        store = self.store
        rows = np.flatnonzero(store.detections.run == self.run_id)
        clips = store.detections.clip[rows]
        recordings = store.clips.recording[clips]
        given = np.array(list(self.path_of_row), int)
        given = given[store.recordings.left_out[given] == 0]
        starts_s = axis_starts_s(store.recordings)
        time = Intervals.of(starts_s[given], starts_s[given] + store.recordings.duration[given])
        offsets_s = starts_s[recordings]
        shared_s = time.length_within(
            offsets_s + store.clips.start[clips], offsets_s + store.clips.end[clips]
        )
        is_given = np.isin(recordings, given) | (shared_s > 0)
        is_wanted = (store.recordings.left_out[recordings] == 0) & (store.clips.removed[clips] == 0)
        if self.channels:
            is_on_channel = np.isin(store.clips.channel[clips], self.channels)
            is_wanted &= is_on_channel | (store.clips.any_channel[clips] == 1)
        return np.asarray(rows[is_given & is_wanted])

    def path_of(self, row: int) -> str:
        """Return a recording's given path, or else its own."""
        return self.path_of_row.get(row) or self.store.audio_path(self.store.recordings.path[row])


@dataclass(repr=False)
class Scan:
    """What `scan` found, and where it looked.

    Attributes
    ----------
    model_name : str
        The model that scanned. The names of several are joined by commas.
    names : dict of str to str
        Each recording's name, by its full path. No two are the same.
    detections : list of Detection
        In order of path, and then of time. With several models, a sound has that of its likeliest
        class. A model that was tested on recordings, as the default was, keeps all of its own too.
    durations_s : dict of str to float
        The length of each recording that could be scanned, by its full path. Of files that hold
        the same audio, only one is here.
    unfinished : set of str
        The full paths of recordings of which a part could not be read.
    hours : float
        The audio that was searched. Time that several files hold counts once.
    outranked : list of Detection
        With several models, the detections of sounds that went to a likelier class.
    too_narrow : set of str
        The full paths of recordings whose rate or band is too narrow to count as searched.
    """

    model_name: str
    names: Mapping[str, str]
    detections: list[Detection] = field(default_factory=list)
    durations_s: dict[str, float] = field(default_factory=dict)
    unfinished: set[str] = field(default_factory=set)
    hours: float = 0.0
    outranked: list[Detection] = field(default_factory=list)
    too_narrow: set[str] = field(default_factory=set)
    _sources: Sequence[ScanSource] = field(default=(), compare=False)  # one for each model

    def __repr__(self) -> str:
        detections = counted(len(self.detections), "detection")
        recordings = counted(len(self.durations_s), "recording")
        return f"<Scan: {self.model_name}, {detections} in {recordings}>"

    def table(self) -> list[Sequence[str | float]]:
        """Return the table that the `scan` command writes.

        Returns
        -------
        list of rows
            The header, and then a row for each detection. Its channels count from 1. `datetime`
            is empty where a file's time or its zone is unknown.
        """
        sources = self._sources
        class_name = sources[0].class_name if sources else ""
        places = _places(sources, self.detections) if sources else [("", "")] * len(self.detections)
        rows: list[Sequence[str | float]] = [COLUMNS]
        for detection, (deployment, time) in zip(self.detections, places, strict=True):
            row = (
                self.names[detection.path],
                detection.start_s,
                detection.end_s,
                detection.score,
                detection.probability,
                detection.channel + 1,
                detection.low_hz,
                detection.high_hz,
                detection.class_name or class_name,
                deployment,
                time,
            )
            rows.append(row)
        return rows


def scan_result(sources: Sequence[ScanSource], names: Mapping[str, str]) -> Scan:
    """Gather all that some runs have found in the given recordings, whenever they searched them.

    The sources differ only in their runs, which are of different classes.
    """
    source = sources[0]
    store = source.store
    recordings = store.recordings
    detections, outranked = _competing_detections(sources)
    others = {detection.path for detection in detections + outranked} - names.keys()
    names = {**names, **{path: printable(os.path.basename(path)) for path in sorted(others)}}

    coverage = Coverage.concatenate([one.coverage for one in sources])
    coverage = coverage.take(recordings.left_out[coverage.recording] == 0)
    is_damaged = coverage.outcome.equals(Outcome.DAMAGED)
    scanned = np.unique(coverage.recording[~is_damaged])
    is_in_file = coverage.start < recordings.duration[coverage.recording] - ROUNDING_S
    unfinished = np.intersect1d(coverage.recording[is_damaged & is_in_file], scanned)
    is_narrow = coverage.outcome.equals(Outcome.LOW_RATE)
    is_narrow |= coverage.outcome.equals(Outcome.NARROW_BAND)
    searched = coverage.take(~is_damaged & ~is_narrow)
    offsets_s = axis_starts_s(recordings)[searched.recording]
    time = Intervals.of(offsets_s + searched.start, offsets_s + searched.end)
    paths = map(source.path_of, scanned.tolist())
    return Scan(
        model_name=", ".join(run_of(store, one.run_id).detector[0] for one in sources),
        names=_distinct_in_store(source, names),
        detections=detections,
        durations_s=dict(zip(paths, recordings.duration[scanned].tolist(), strict=True)),
        unfinished=set(map(source.path_of, unfinished.tolist())),
        hours=float(np.sum(time.ends - time.starts)) / 3600,
        outranked=outranked,
        too_narrow=set(map(source.path_of, np.setdiff1d(scanned, searched.recording).tolist())),
        _sources=sources,
    )


def _distinct_in_store(source: ScanSource, names: Mapping[str, str]) -> dict[str, str]:
    """Return names that tell these files from one another, and from the store's other files."""
    store = source.store
    taken = set(names.values())
    namesakes = {
        store.audio_path(path): name
        for row, path in enumerate(store.recordings.path.tolist())
        if row not in source.path_of_row and (name := printable(path.rpartition("/")[2])) in taken
    }
    distinct = distinct_names(namesakes | dict(names))
    return {path: distinct[path] for path in names}


def _competing_detections(sources: Sequence[ScanSource]) -> tuple[list[Detection], list[Detection]]:
    """Return, each in order, the runs' detections that stand and those that are outranked."""
    store = sources[0].store
    found = [source.detection_rows() for source in sources]
    rows = np.unique(store.detections.clip[np.concatenate(found)])
    masks = outranked_among(store, rows, [source.class_name for source in sources])
    standing: list[Detection] = []
    outranked: list[Detection] = []
    for source, own, mask in zip(sources, found, masks, strict=True):
        is_outranked = mask[np.searchsorted(rows, store.detections.clip[own])]
        standing += _detections(source, own[~is_outranked])
        outranked += _detections(source, own[is_outranked])
    for detections in (standing, outranked):
        detections.sort(key=lambda one: (one.path, one.start_s, -one.probability))
    return standing, outranked


def _detections(source: ScanSource, detection_rows: Ints) -> list[Detection]:
    store = source.store
    found = store.detections.take(detection_rows)
    clips = store.clips
    rows = found.clip
    marked_s = annotations.call_bounds_s(store, rows)
    own_s = np.stack([clips.start[rows], clips.end[rows]], axis=1)
    starts_s, ends_s = np.where(np.isnan(marked_s), own_s, marked_s).round(3).T
    recordings = clips.recording[rows].tolist()
    path_of_row = {row: source.path_of(row) for row in set(recordings)}
    band_hz = (clips.low_hz[rows], clips.high_hz[rows])
    columns = (starts_s, ends_s, found.score, found.probability, *band_hz, clips.channel[rows])
    paths = [path_of_row[row] for row in recordings]
    class_names = [source.class_name] * len(rows)
    return list(map(Detection, paths, *(column.tolist() for column in columns), class_names))


def _places(
    sources: Sequence[ScanSource], detections: Sequence[Detection]
) -> list[tuple[str, str]]:
    """Return each detection's deployment, and its start in ISO 8601."""
    source = sources[0]
    store = source.store
    detection_rows = np.concatenate([one.detection_rows() for one in sources])
    found = store.clips.recording[store.detections.clip[detection_rows]]
    row_of_path = {source.path_of(row): row for row in np.unique(found).tolist()}
    # The row that is appended is the one that `NO_RECORDING` picks.
    recordings = Recordings.concatenate([store.recordings, Recordings(1)])
    rows = np.array([row_of_path.get(one.path, NO_RECORDING) for one in detections], int)
    file_starts_s = recordings.start[rows]
    starts_s = file_starts_s + np.array([one.start_s for one in detections])
    times = iso_times(starts_s, recordings.name_time[rows] - file_starts_s)
    return list(zip(recordings.deployment.tolist(rows), times, strict=True))
