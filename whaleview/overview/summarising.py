"""Turn audio into the finest columns of the long-term average, while it is being read."""

from collections.abc import Mapping

import numpy as np

from whaleview.audio.silence import MIN_SILENCE_S, SilenceFinder
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Array, Floats
from whaleview.base.intervals import Intervals
from whaleview.dsp.band_density import BandAnalyser, band_edges_hz
from whaleview.overview.columns import LOST, SILENT, SOUND, column_s, packed

# The audio must be read this far on each side of the columns, to recognise silence at their ends.
CONTEXT_S = MIN_SILENCE_S
# numpy transforms four rows in about the time of one.
ROWS_AT_ONCE = 4
# Each call of the transform has a large fixed cost at high rates. This many take about 40 MB.
BATCH_FRAMES = 3 * 2**20


class FileSummariser:
    """Takes one channel of one file, in chunks and in order. What it is not given is lost.

    No other file is looked at, so that the result is the same wherever the file is used.
    """

    def __init__(
        self, rate_hz: int, file_frames: int, columns: range, batch_frames: int = BATCH_FRAMES
    ) -> None:
        self._rate_hz = rate_hz
        self._column_frames = column_s(rate_hz) * rate_hz
        self._columns = columns
        self._edges = np.minimum(
            np.arange(columns.start, columns.stop + 1) * self._column_frames, file_frames
        )
        sets = round(batch_frames / self._column_frames / ROWS_AT_ONCE)
        self._batch_columns = max(1, min(len(columns), ROWS_AT_ONCE * sets))
        self._analyser = BandAnalyser(rate_hz, self._column_frames, self._batch_columns)
        self._reach = self._analyser.reach
        self._silence = SilenceFinder(np.array([0, file_frames]), rate_hz)
        self._energies = np.zeros((len(columns), len(band_edges_hz(rate_hz)) - 1))
        self._decoded_s = np.zeros(len(columns))
        self._done = int(self._edges[0])  # the frame up to which the energies are computed
        # These begin with the frames from `_first` to `_end`, which were read without a break.
        self._samples = np.empty(
            self._batch_columns * self._column_frames + 2 * self._reach, np.float32
        )
        self._first = 0
        self._end = 0

    def add(self, position: int, chunk: Floats) -> None:
        """Take the next chunk, which begins at this frame of the file."""
        self._silence.add(position, chunk)
        first = max(position, self._done - self._reach)
        end = min(position + len(chunk), int(self._edges[-1]) + self._reach)
        if first < end and first != self._end:
            self._compute(self._end)
            self._first = first
            self._end = first
        while first < end:
            column = max(self._done, self._first) // self._column_frames
            batch_end = (column + self._batch_columns) * self._column_frames
            self._end = min(end, batch_end + self._reach)
            taken = chunk[first - position : self._end - position]
            self._samples[first - self._first : self._end - self._first] = taken
            first = self._end
            if self._end == batch_end + self._reach:
                self._compute(batch_end)

    def columns(self) -> Array:
        """Return the columns, once all the audio has been given."""
        self._compute(self._end)
        edges_s = self._edges / self._rate_hz
        silences = Intervals.of(*np.reshape(self._silence.silences_s(), (-1, 2)).T)
        seconds = np.zeros((len(self._columns), 3))
        sound_s = self._decoded_s - silences.length_within(edges_s[:-1], edges_s[1:])
        # Less than the windows' reach would be outweighed by what they take from the next column.
        least_s = np.minimum(self._reach / self._rate_hz, self._decoded_s / 2)
        has_sound = (sound_s > least_s) & self._energies.any(axis=1)
        seconds[:, SOUND] = np.where(has_sound, sound_s, 0)
        seconds[:, SILENT] = self._decoded_s - seconds[:, SOUND]
        seconds[:, LOST] = np.diff(edges_s) - self._decoded_s
        return packed(self._energies, np.maximum(seconds, 0), self._rate_hz)

    def _compute(self, end: int) -> None:
        """Add the energies up to this frame, and keep only the samples that are still needed."""
        first = max(self._done, self._first)
        end = min(end, int(self._edges[-1]))
        if first >= end:
            return
        samples = self._samples[: self._end - self._first]
        inner = self._edges[(first < self._edges) & (self._edges < end)]
        all_cuts = np.array([first, *inner, end])
        for start in range(0, len(all_cuts) - 1, self._batch_columns):
            cuts = all_cuts[start : start + self._batch_columns + 1]
            densities = self._analyser.densities(samples, (cuts - self._first).tolist())
            indices = cuts[:-1] // self._column_frames - self._columns.start
            lengths_s = np.diff(cuts) / self._rate_hz
            self._energies[indices] += densities * lengths_s[:, None]
            self._decoded_s[indices] += lengths_s
        kept_first = max(self._first, end - self._reach)
        samples[: self._end - kept_first] = samples[kept_first - self._first :]
        self._first = kept_first
        self._done = end


class TimelineSummariser:
    """Takes one channel of consecutive files, and gives some columns of each."""

    def __init__(self, timeline: Timeline, columns: Mapping[int, range]) -> None:
        """`columns` has those that are wanted, by the position of their file in the timeline."""
        self._timeline = timeline
        self._wanted = columns
        self._done: dict[int, Array] = {}
        self._index = -1
        self._file: FileSummariser | None = None

    def add(self, position: int, chunk: Floats) -> None:
        """Take a chunk from `Timeline.readable_chunks`."""
        edges = self._timeline.edges
        self._go_to(int(np.searchsorted(edges, position, "right")) - 1)
        if self._file:
            self._file.add(position - int(edges[self._index]), chunk)

    def columns(self) -> dict[int, Array]:
        """Return the columns, by the position of their file, once all the audio has been given."""
        self._go_to(len(self._timeline.files))
        return self._done

    def _go_to(self, index: int) -> None:
        """Finish every file before this one, so that only one file's arrays are kept."""
        while self._index < index:
            if self._file:
                self._done[self._index] = self._file.columns()
            self._file = None
            self._index += 1
            if self._index in self._wanted:
                frames = self._timeline.files[self._index].frames
                wanted = self._wanted[self._index]
                self._file = FileSummariser(self._timeline.rate_hz, frames, wanted)
