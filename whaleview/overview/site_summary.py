"""One site's long-term average: its coarse levels in memory, and its finer ones in the cache."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints, Mask, distinct, ranges
from whaleview.base.intervals import Intervals
from whaleview.base.limits import MAX_CHANNELS
from whaleview.base.parallel import blocks
from whaleview.base.progress import Progress, silent
from whaleview.dsp.band_density import band_edges_hz
from whaleview.overview.cache import READ_TIMEOUT_S, SummaryCache
from whaleview.overview.columns import COARSE, FINE, LOST, MIDDLE, column_s, column_type, merged
from whaleview.overview.levels import OverviewLevels, PictureSums
from whaleview.overview.pieces import Pieces
from whaleview.store.season_schema import Recordings, RecordingState
from whaleview.store.site_timeline import SiteTimeline

# The level above the cache's. Its columns join the pieces of several recordings.
GROUPED = COARSE + 1
PIECES_PER_STEP = 4096
# A lossy file may end a little sooner than it says, which is not worth reading again.
RETRIED_LOSS_S = 1.0
RATE_WITHOUT_AUDIO_HZ = 2000


@dataclass(frozen=True, eq=False)
class PieceBatch:
    """Some pieces of one format that are to be summarised."""

    part: int  # the position of their format in the site's summary
    indices: Ints  # of the pieces in that
    rate_hz: int
    pieces: Mapping[int, Pieces]  # by channel


class FormatSummary:
    """The summary of a site's recordings that have one sample rate and one number of channels."""

    def __init__(
        self, recordings: Recordings, timeline: SiteTimeline, rows: Ints, channels: Sequence[int]
    ) -> None:
        """`rows` are in order of time, and have all these channels."""
        self.rate_hz = int(recordings.rate_hz[rows[0]])
        stamps = SummaryCache(self.rate_hz).stamps(recordings, rows)
        self.pieces = {one: Pieces.of(recordings, rows, stamps, one) for one in channels}
        pieces = self.pieces[channels[0]]
        self.starts_s = timeline.start_of(pieces.rows) + pieces.start_s
        self.ends_s = timeline.start_of(pieces.rows) + pieces.end_s
        self.is_due: Mask = np.zeros(len(pieces), bool)
        self._is_missing = recordings.state.equals(RecordingState.MISSING)[pieces.rows]
        self._is_known = {one: np.zeros(len(pieces), bool) for one in channels}
        self._coarse = {one: np.zeros(len(pieces), column_type(self.rate_hz)) for one in channels}
        slots = self.starts_s // column_s(self.rate_hz, GROUPED)
        self._group_edges = np.flatnonzero(np.diff(slots, prepend=-1, append=np.inf))
        self._grouped = {
            one: np.zeros(len(self._group_edges) - 1, column_type(self.rate_hz)) for one in channels
        }

    def load(self, progress: Progress) -> None:
        """Take what the cache has. The rest is then due."""
        cache = SummaryCache(self.rate_hz)
        for channel, pieces in self.pieces.items():
            cache.mark_used(pieces.months)
            for block in blocks(len(pieces), PIECES_PER_STEP):
                progress("Loading the overview", block.start / len(pieces))
                contents = cache.read(pieces.take(block), COARSE)
                indices = block.start + np.flatnonzero([bool(one) for one in contents])
                columns = np.frombuffer(b"".join(contents), column_type(self.rate_hz))
                self.put(channel, indices, columns)
            gone = np.flatnonzero(self._is_missing & ~self._is_known[channel])
            for block in blocks(len(gone), PIECES_PER_STEP):
                lost = np.zeros(len(gone[block]), column_type(self.rate_hz))
                lost["seconds"][:, LOST] = (self.ends_s - self.starts_s)[gone[block]]
                self.put(channel, gone[block], lost)
            # What could not be read is tried again, since the cause may have passed.
            has_loss = self._coarse[channel]["seconds"][:, LOST] > RETRIED_LOSS_S
            self.is_due |= ~self._is_known[channel] | (has_loss & ~self._is_missing)

    def put(self, channel: int, indices: Ints, columns: Array) -> None:
        """Take the coarsest column of each of these pieces."""
        if not len(indices):
            return
        coarse = self._coarse[channel]
        coarse[indices] = columns
        self._is_known[channel][indices] = True
        groups = distinct(np.searchsorted(self._group_edges, indices, "right") - 1)
        counts = self._group_edges[groups + 1] - self._group_edges[groups]
        members = coarse.take(ranges(self._group_edges[groups], counts))
        self._grouped[channel][groups] = merged(members, np.cumsum(counts) - counts, self.rate_hz)

    def add_to(self, sums: PictureSums, channel: int) -> tuple[Floats, Floats]:
        """Add the coarsest columns that are fine enough for a picture.

        Returns the seconds that are summarised in each of its columns, and those that are not.
        """
        edges_s = sums.edges_s
        shown = _overlapping(self.starts_s, self.ends_s, edges_s)
        starts_s = self.starts_s[shown]
        ends_s = self.ends_s[shown]
        is_known = self._is_known[channel][shown]
        if sums.column_s >= column_s(self.rate_hz, GROUPED):
            starts = self.starts_s[self._group_edges[:-1]]
            ends = self.ends_s[self._group_edges[1:] - 1]
            groups = _overlapping(starts, ends, edges_s)
            sums.add(self._grouped[channel][groups], starts[groups], ends[groups])
        elif sums.column_s >= (ends_s - starts_s).max(initial=0):
            sums.add(self._coarse[channel][shown], starts_s, ends_s)
        else:
            level = MIDDLE if sums.column_s >= column_s(self.rate_hz, MIDDLE) else FINE
            sums.add(*self._read(channel, shown.start + np.flatnonzero(is_known), level))
        known, pending = (
            Intervals.of(starts_s[mask], ends_s[mask]).length_within(edges_s[:-1], edges_s[1:])
            for mask in (is_known, ~is_known)
        )
        return known, pending

    def _read(self, channel: int, indices: Ints, level: int) -> tuple[Array, Floats, Floats]:
        """Return these pieces' columns, and their starts and ends.

        A piece that the cache does not give is its one coarse column.
        """
        cache = SummaryCache(self.rate_hz, READ_TIMEOUT_S)
        contents = cache.read(self.pieces[channel].take(indices), level)
        steps_s = np.full(len(indices), column_s(self.rate_hz, level))
        coarse = self._coarse[channel]
        for position, content in enumerate(contents):
            if not content:
                contents[position] = coarse[indices[position]].tobytes()
                steps_s[position] = column_s(self.rate_hz, COARSE)
        counts = np.array([len(content) for content in contents], int) // coarse.itemsize
        steps_s = np.repeat(steps_s, counts)
        starts_s = np.repeat(self.starts_s[indices], counts)
        starts_s += steps_s * ranges(np.zeros_like(counts), counts)
        ends_s = np.minimum(starts_s + steps_s, np.repeat(self.ends_s[indices], counts))
        return np.frombuffer(b"".join(contents), coarse.dtype), starts_s, ends_s


class SiteSummary:
    """The summary of some channels of a timeline. One thread at a time may use it."""

    def __init__(
        self,
        recordings: Recordings,
        timeline: SiteTimeline,
        channels: Sequence[int],
        progress: Progress = silent,
    ) -> None:
        """Load what is cached. For a year that takes a second, so it is a worker's job."""
        self.timeline = timeline
        self.channels = tuple(channels)
        rows = timeline.rows
        is_read = (recordings.fingerprint[rows] != 0) & (recordings.rate_hz[rows] > 0)
        self._unread = Intervals.of(timeline.starts_s[~is_read], timeline.ends_s[~is_read])
        rows = rows[is_read & (recordings.duration[rows] > 0)]
        formats = recordings.rate_hz[rows].astype(int) * (MAX_CHANNELS + 1)
        formats += recordings.channels[rows]
        self._parts: list[FormatSummary] = []
        for format_ in distinct(formats).tolist():
            own_rows = rows[formats == format_]
            if own_channels := [one for one in channels if one < recordings.channels[own_rows[0]]]:
                self._parts.append(FormatSummary(recordings, timeline, own_rows, own_channels))
                self._parts[-1].load(progress)
        self._rate_hz = max((part.rate_hz for part in self._parts), default=RATE_WITHOUT_AUDIO_HZ)

    @property
    def due_share(self) -> float:
        """The share of the pieces that are still to be summarised."""
        due_count = sum(np.count_nonzero(part.is_due) for part in self._parts)
        return float(due_count / max(1, sum(len(part.is_due) for part in self._parts)))

    def levels(self, channel: int, start_s: float, end_s: float, columns: int) -> OverviewLevels:
        sums = PictureSums(start_s, end_s, columns, band_edges_hz(self._rate_hz))
        seconds = np.zeros((2, columns))
        for part in self._parts:
            if channel in part.pieces:
                seconds += part.add_to(sums, channel)
        unread_s = self._unread.length_within(sums.edges_s[:-1], sums.edges_s[1:])
        return sums.levels(seconds[0], seconds[1], unread_s)

    def nearest_due(self, time_s: float, samples: int, most_pieces: int) -> PieceBatch | None:
        """Return about this many samples of what is due nearest to a time, if anything is."""
        if not self.due_share:
            return None
        distances_s = [
            np.where(part.is_due, np.abs((part.starts_s + part.ends_s) / 2 - time_s), np.inf)
            for part in self._parts
        ]
        position = int(np.argmin([distances.min() for distances in distances_s]))
        part = self._parts[position]
        count = min(most_pieces, int(np.count_nonzero(part.is_due)))
        indices = np.argpartition(distances_s[position], count - 1)[:count]
        indices = indices[np.argsort(distances_s[position][indices])]
        totals = np.cumsum((part.ends_s - part.starts_s)[indices]) * part.rate_hz * len(part.pieces)
        indices = np.sort(indices[: np.searchsorted(totals, samples) + 1])
        pieces = {channel: every.take(indices) for channel, every in part.pieces.items()}
        return PieceBatch(position, indices, part.rate_hz, pieces)

    def put(self, batch: PieceBatch, columns: Mapping[int, Array]) -> None:
        """Take the coarsest column of each piece of a batch, by channel."""
        part = self._parts[batch.part]
        for channel, coarse in columns.items():
            part.put(channel, batch.indices, coarse)
        part.is_due[batch.indices] = False


def levels_to_come(
    timeline: SiteTimeline, start_s: float, end_s: float, columns: int
) -> OverviewLevels:
    """Return the levels of a timeline whose summary has not been loaded: it is all pending."""
    sums = PictureSums(start_s, end_s, columns, band_edges_hz(RATE_WITHOUT_AUDIO_HZ))
    shown = timeline.between(start_s, end_s)
    recorded = Intervals.of(timeline.starts_s[shown], timeline.ends_s[shown])
    pending_s = recorded.length_within(sums.edges_s[:-1], sums.edges_s[1:])
    return sums.levels(np.zeros(columns), pending_s, np.zeros(columns))


def _overlapping(starts_s: Floats, ends_s: Floats, edges_s: Floats) -> slice:
    first = int(np.searchsorted(ends_s, edges_s[0], "right"))
    return slice(first, max(first, int(np.searchsorted(starts_s, edges_s[-1]))))
