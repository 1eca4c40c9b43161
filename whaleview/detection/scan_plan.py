"""Work out what a run has still to search, and cut that into blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.audio.reading import FileFacts
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.intervals import Intervals
from whaleview.base.limits import MAX_CHANNELS
from whaleview.detection.scan_blocks import ROUNDING_S, ScanBlock, cut_into_blocks
from whaleview.detection.scan_runs import ScanSettings, has_low_rate, lowest_rate_hz
from whaleview.store.deployments import deployment_of
from whaleview.store.neighbours import adjacent
from whaleview.store.season_schema import (
    EVERY_CHANNEL,
    NO_RECORDING,
    Outcome,
    Recordings,
    RecordingState,
)
from whaleview.store.view import StoreView

# Timelines are laid on one axis this far apart, which is more than a model's longest window.
TIMELINE_SPACING_S = 1000.0


@dataclass(frozen=True, eq=False)
class ScanStep:
    """A stretch of a timeline, on each channel that is wanted. Times are those of its blocks."""

    rows: Sequence[int]  # the recording of each file that the blocks read
    blocks: Sequence[ScanBlock]
    own_s: tuple[float, float]  # it covers this, and reports the calls whose middle lies here
    # Where no step comes before or after it, it also reports the calls that reach across its edge.
    is_first: bool
    is_last: bool
    has_low_rate: bool


class ScanPlan:
    """What is left of some recordings for a run to search. No file is opened.

    The recordings that adjoin them are read too, so that a call across a join is found.
    """

    def __init__(self, store: StoreView, run_id: int, rows: Ints, settings: ScanSettings) -> None:
        self.store = store
        self.settings = settings
        recordings = store.recordings
        self._has_low_rate = has_low_rate(store, run_id)
        self._class_high_hz = lowest_rate_hz(store, run_id) / 2
        self._channels = wanted_channels(store, settings)
        is_usable = is_readable(recordings) & ~is_too_short(recordings, settings)
        self._rows, self._timeline_edges = _timelines(recordings, np.flatnonzero(is_usable))

        # The axis holds each timeline's files end to end, in the order of `_rows`.
        durations_s = recordings.duration[self._rows]
        counts = np.diff(self._timeline_edges)
        spacings_s = TIMELINE_SPACING_S * np.repeat(np.arange(len(counts)), counts)
        edges_s = np.append(0, np.cumsum(durations_s))
        self._starts_s = edges_s[:-1] + spacings_s
        self._ends_s = edges_s[1:] + spacings_s
        self._todo = self._unsearched(run_id, np.isin(self._rows, rows))

    @property
    def remaining_s(self) -> float:
        """The length of the audio that is to be searched."""
        return float(np.sum(self._todo.ends - self._todo.starts))

    @property
    def remaining_of_recordings_s(self) -> Floats:
        """How much of each of the store's recordings is to be searched."""
        remaining_s = np.zeros(len(self.store.recordings))
        remaining_s[self._rows] = self._todo.length_within(self._starts_s, self._ends_s)
        return remaining_s

    def steps(self) -> Iterator[ScanStep]:
        """Yield the steps, in order of time within each timeline."""
        for start_s, end_s in zip(self._todo.starts, self._todo.ends, strict=True):
            position = np.searchsorted(self._starts_s, start_s + ROUNDING_S) - 1
            timeline = np.searchsorted(self._timeline_edges, position, "right") - 1
            first, end = self._timeline_edges[timeline : timeline + 2]
            origin_s = self._starts_s[first]
            yield from self._steps_in(self._rows[first:end], start_s - origin_s, end_s - origin_s)

    def _unsearched(self, run_id: int, is_chosen: Mask) -> Intervals:
        """Return the time of these files in which any wanted channel has not been tried."""
        coverage = self.store.coverage
        start_of_recording = np.full(len(self.store.recordings), np.nan)
        start_of_recording[self._rows] = self._starts_s
        offsets_s = start_of_recording[coverage.recording]
        starts_s = offsets_s + coverage.start
        durations_s = self.store.recordings.duration[coverage.recording]
        ends_s = offsets_s + np.minimum(coverage.end, durations_s)
        is_done = (coverage.run == run_id) & ~coverage.outcome.equals(Outcome.OUTDATED)
        parts = []
        for channel, is_wanted in enumerate(self._channels[self._rows].T & is_chosen):
            is_tried = is_done & np.isin(coverage.channel, (channel, EVERY_CHANNEL))
            wanted = Intervals.of(self._starts_s[is_wanted], self._ends_s[is_wanted])
            tried = Intervals.of(starts_s[is_tried], ends_s[is_tried])
            parts.append((wanted - tried).longer_than(ROUNDING_S))
        todo = Intervals.union(parts)
        # One call could reach into two parts that are very close, and be reported by both.
        return Intervals.of(todo.starts, todo.ends, max_gap=self.settings.model.card.window_s)

    def _steps_in(self, rows: Ints, start_s: float, end_s: float) -> Iterator[ScanStep]:
        """Yield the steps for a span of the timeline of these recordings."""
        recordings = self.store.recordings
        rate_hz = int(recordings.rate_hz[rows[0]])
        frames = np.round(recordings.duration[rows] * rate_hz).astype(np.int64)
        edges_s = np.append(0, np.cumsum(frames)) / rate_hz
        channels = np.flatnonzero(self._channels[rows[0]]).tolist()
        for own_s, read_s in cut_into_blocks(float(start_s), float(end_s), self.settings.model):
            first = int(np.searchsorted(edges_s, read_s[0], "right")) - 1
            end = min(len(rows), int(np.searchsorted(edges_s, read_s[1])))
            own_rows = rows[first:end].tolist()
            timeline = Timeline(
                tuple(self.store.audio_path(recordings.path[row]) for row in own_rows),
                tuple(_file_facts(recordings, row) for row in own_rows),
            )
            # A file is hashed once its end is reached, when it is still in the system's cache.
            file_ends_s = edges_s[first + 1 : end + 1] - ROUNDING_S
            is_due = (own_s[0] < file_ends_s) & (file_ends_s <= own_s[1])
            is_due &= recordings.file_hash[own_rows] == 0
            due = tuple(timeline.paths[index] for index in np.flatnonzero(is_due))
            offset_s = float(edges_s[first])
            span_s = (read_s[0] - offset_s, min(read_s[1] - offset_s, timeline.duration_s))
            yield ScanStep(
                rows=own_rows,
                blocks=[
                    ScanBlock(
                        timeline,
                        channel,
                        span_s,
                        due if channel == channels[0] else (),
                        self._class_high_hz,
                    )
                    for channel in channels
                ],
                own_s=(own_s[0] - offset_s, own_s[1] - offset_s),
                is_first=own_s[0] == start_s,
                is_last=own_s[1] == end_s,
                has_low_rate=bool(self._has_low_rate[rows[0]]),
            )


def is_readable(recordings: Recordings) -> Mask:
    """Return which recordings are in the effort, and opened when they were last looked at."""
    state = recordings.state
    has_opened = state.equals(RecordingState.READ) | state.equals(RecordingState.DAMAGED)
    return np.asarray(has_opened & (recordings.left_out == 0) & (recordings.rate_hz > 0))


def is_too_short(recordings: Recordings, settings: ScanSettings) -> Mask:
    """Return which recordings would have no sample left at the model's rate."""
    return np.asarray(recordings.duration * settings.model.rate_hz < 1)


def chosen_channels(store: StoreView, settings: ScanSettings) -> list[tuple[Mask, tuple[int, ...]]]:
    """Return each choice of channels, after the recordings that it is for. The rest use all."""
    recordings = store.recordings
    if settings.channels:
        return [(np.ones(len(recordings), bool), settings.channels)]
    names = store.deployments.name.tolist(store.deployments.channels.filled())
    return [
        (recordings.deployment.equals(name), deployment_of(store, name).channels) for name in names
    ]


def wanted_channels(store: StoreView, settings: ScanSettings) -> Mask:
    """Return (recordings, channels): which channels to search, of those that each file has."""
    counts = store.recordings.channels
    channels = np.arange(min(MAX_CHANNELS, counts.max(initial=0)))
    is_wanted = channels < counts[:, None]
    for applies, chosen in chosen_channels(store, settings):
        is_wanted[applies] &= np.isin(channels, chosen)
    return np.asarray(is_wanted)


def _timelines(recordings: Recordings, rows: Ints) -> tuple[Ints, Ints]:
    """Order these recordings so that each comes straight after the one that it continues.

    Return them, and the position at which each timeline begins, followed by their number.
    """
    files = recordings.take(rows)
    following = adjacent(files, np.arange(len(rows)), direction=1).tolist()
    continuing = set(following)
    order: list[int] = []
    edges = [0]
    taken = {NO_RECORDING}
    for index in files.path.argsort().tolist():
        if index in continuing:
            continue
        while index not in taken:
            taken.add(index)
            order.append(index)
            index = following[index]
        edges.append(len(order))
    return rows[order], np.array(edges)


def _file_facts(recordings: Recordings, row: int) -> FileFacts:
    rate_hz = int(recordings.rate_hz[row])
    return FileFacts(
        rate_hz=rate_hz,
        channels=int(recordings.channels[row]),
        frames=round(recordings.duration[row] * rate_hz),
        size=int(recordings.file_size[row]),
        modified_ns=int(recordings.file_modified_ns[row]),
    )
