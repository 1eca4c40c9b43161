"""Average the long-term average's columns into those of a picture."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints, Mask, ranges
from whaleview.overview.columns import LOST, SILENT, SOUND, peak_energies, shares_of_peak

# Less time than this is only rounding.
LEAST_S = 1e-6
SHORT_GAP_SHARE = 0.04  # of a picture's width


class ColumnState(IntEnum):
    """What a column of a picture is to show. All but `SOUND` have no levels."""

    SOUND = 0
    GAP = 1  # nothing was recorded on this channel
    PENDING = 2  # it has not been summarised yet
    SILENT = 3  # digital silence
    LOST = 4  # damaged, missing or unreadable


@dataclass(frozen=True, eq=False)
class OverviewLevels:
    """The mean power density of all the sound in each of some equal spans of time."""

    # (bands, columns), in dB re full scale squared per hertz. NaN where there is no sound, and
    # above half the sample rate of a site's slower recordings.
    decibels: Floats
    edges_hz: Floats  # (bands + 1,), ascending and not evenly spaced
    # The seconds of each kind of audio in each column. What is left of the column is a gap.
    sound_s: Floats
    pending_s: Floats
    silent_s: Floats
    lost_s: Floats

    @property
    def states(self) -> Ints:
        """Each column's `ColumnState`: sound if it has any, and else whatever it has most of."""
        others = [np.full(len(self.sound_s), LEAST_S), self.pending_s, self.silent_s, self.lost_s]
        return np.where(self.sound_s > 0, 0, 1 + np.argmax(others, axis=0))

    @property
    def in_short_gap(self) -> Mask:
        """Which columns lie in gaps as short as a duty cycle's, which would leave only stripes."""
        is_gap = self.states == ColumnState.GAP
        gap_numbers = np.cumsum(~is_gap)
        lengths = np.bincount(gap_numbers, is_gap)[gap_numbers]
        is_between = (gap_numbers > 0) & (gap_numbers < gap_numbers[-1])
        return np.asarray(is_gap & is_between & (lengths <= SHORT_GAP_SHARE * len(is_gap)))

    def bridged(self, values: Floats) -> Floats:
        """Fill each short gap of a (rows, columns) picture with the column before it."""
        sources = np.where(self.in_short_gap, 0, np.arange(values.shape[1]))
        return values[:, np.maximum.accumulate(sources)]


class PictureSums:
    """Gathers columns of any length and sample rate, each by how much of it lies where."""

    def __init__(self, start_s: float, end_s: float, columns: int, edges_hz: Floats) -> None:
        self.edges_s = np.linspace(start_s, end_s, columns + 1)
        self.column_s = (end_s - start_s) / columns
        self._edges_hz = edges_hz
        self._energies = np.zeros((columns, len(edges_hz) - 1), np.float32)
        self._band_sound_s = np.zeros_like(self._energies)
        self._seconds = np.zeros((columns, 3))

    def add(self, columns: Array, starts_s: Floats, ends_s: Floats) -> None:
        """Add columns that are in order and do not overlap."""
        from scipy.sparse import csr_array  # slow to import, and a scan does not need it

        count = len(self._seconds)
        firsts = np.maximum(np.searchsorted(self.edges_s, starts_s + LEAST_S, "right") - 1, 0)
        ends = np.minimum(np.searchsorted(self.edges_s, ends_s - LEAST_S), count)
        counts = np.maximum(ends - firsts, 0)
        sources = np.repeat(np.arange(len(columns)), counts)
        targets = ranges(firsts, counts)
        overlaps_s = np.minimum(ends_s[sources], self.edges_s[targets + 1])
        overlaps_s -= np.maximum(starts_s[sources], self.edges_s[targets])
        shares = overlaps_s / (ends_s - starts_s)[sources]
        layout = sources, np.searchsorted(targets, np.arange(count + 1))
        shape = count, len(columns)
        seconds = csr_array((shares, *layout), shape) @ columns["seconds"].astype(float)
        weights = (shares * peak_energies(columns)[sources]).astype(np.float32)
        energies = csr_array((weights, *layout), shape) @ shares_of_peak(columns)
        bands = slice(energies.shape[1])
        self._energies[:, bands] += energies
        self._band_sound_s[:, bands] += seconds[:, SOUND, None].astype(np.float32)
        self._seconds += seconds

    def levels(self, summarised_s: Floats, pending_s: Floats, unread_s: Floats) -> OverviewLevels:
        """Each array has the exact seconds of that kind in each of the picture's columns."""
        # A column that was added may have reached into a gap, or into audio that is still to do.
        is_summarised = summarised_s > LEAST_S
        seconds = self._seconds * is_summarised[:, None]
        self._band_sound_s[~is_summarised] = np.nan
        with np.errstate(divide="ignore", invalid="ignore"):
            decibels = 10 * np.log10(self._energies / self._band_sound_s)
        return OverviewLevels(
            decibels=decibels.T,
            edges_hz=self._edges_hz,
            sound_s=seconds[:, SOUND],
            pending_s=pending_s,
            silent_s=seconds[:, SILENT],
            lost_s=seconds[:, LOST] + unread_s,
        )
