"""What is wrong with each recording, from reading its file and from scanning it."""

from collections.abc import Sequence

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.store.season_schema import EVERY_CHANNEL, Outcome, RecordingState
from whaleview.store.view import StoreView


class FileProblems:
    """`channels` are always those that the recordings' site analyses, or empty for all."""

    def __init__(self, store: StoreView) -> None:
        self._recordings = store.recordings.snapshot()
        self._class = store.classes.require(store.class_name)
        coverage = store.coverage
        self._silent = coverage.take(coverage.outcome.equals(Outcome.SILENT))
        self._damaged_rows = coverage.recording[coverage.outcome.equals(Outcome.DAMAGED)]

    def found_in(self, rows: Ints, channels: Sequence[int]) -> Mask:
        """Return which of these recordings have any problem."""
        state = self._recordings.state
        is_fine = state.equals(RecordingState.READ, rows)
        is_fine = is_fine | state.equals(RecordingState.UNREAD, rows)
        return np.asarray(np.any([~is_fine, *self._in_audio(rows, channels).values()], axis=0))

    def describe(self, rows: Ints, channels: Sequence[int]) -> list[str]:
        """Say what is wrong with each of a few recordings."""
        in_audio = self._in_audio(rows, channels)
        texts = []
        for index, problem in enumerate(self._recordings.problem.tolist(rows)):
            found = [text for text, is_found in in_audio.items() if is_found[index]]
            texts.append("; ".join(filter(None, [problem, *found])))
        return texts

    def _in_audio(self, rows: Ints, channels: Sequence[int]) -> dict[str, Mask]:
        rates_hz = self._recordings.rate_hz[rows]
        needed_hz = 2 * self._class.high_hz
        low_rate = f"has too low a rate for {self._class.name}, which needs {needed_hz:,.0f} Hz"
        return {
            "has digital silence": self._have_silence(rows, channels),
            "has damage that a scan could not read": np.isin(rows, self._damaged_rows),
            low_rate: (rates_hz > 0) & (rates_hz < needed_hz),
        }

    def _have_silence(self, rows: Ints, channels: Sequence[int]) -> Mask:
        """A channel that is not connected is no problem, so all of them must have silence."""
        silent = self._silent
        counts = self._recordings.channels[rows]
        has_silence = np.isin(rows, silent.recording) & (counts > min(channels, default=0))
        for channel in channels or range(int(counts.max(initial=0))):
            is_on_channel = (silent.channel == channel) | (silent.channel == EVERY_CHANNEL)
            has_silence &= (counts <= channel) | np.isin(rows, silent.recording[is_on_channel])
        return np.asarray(has_silence)
