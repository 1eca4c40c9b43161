"""A column of the long-term average: a spectrum in one byte a band, and what it was taken from."""

from functools import cache

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.dsp.band_density import band_edges_hz

# Each level's columns are means of this many of the level below.
LEVEL_FACTOR = 8
# The levels that are cached. A piece is one column of the coarsest.
FINE, MIDDLE, COARSE = LEVELS = range(3)
PIECE_COLUMNS: int = LEVEL_FACTOR**COARSE
# The kinds of audio that a column's `seconds` count. Its spectrum is of the first alone.
SOUND, SILENT, LOST = range(3)
STEP_DB = 0.5
_SHARE_OF_PEAK = (10 ** (-STEP_DB * np.arange(256) / 10)).astype(np.float32)


def column_s(rate_hz: int, level: int = FINE) -> int:
    """Return the length of a column. Audio of a low rate is small, so its columns are fewer."""
    return int((5 if rate_hz >= 1000 else 10) * LEVEL_FACTOR**level)


@cache
def column_type(rate_hz: int) -> np.dtype[np.void]:
    """`peak` is the highest density, and `steps` says how far below that each band is."""
    bands = len(band_edges_hz(rate_hz)) - 1
    return np.dtype([("peak", "<f4"), ("seconds", "<f2", (3,)), ("steps", "u1", (bands,))])


def packed(energies: Floats, seconds: Floats, rate_hz: int) -> Array:
    """Make columns from (columns, bands) densities times their sound's length, and `seconds`."""
    columns = np.zeros(len(energies), column_type(rate_hz))
    peaks = energies.max(axis=1, keepdims=True)
    columns["seconds"] = seconds
    with np.errstate(divide="ignore", invalid="ignore"):
        columns["peak"] = np.nan_to_num(peaks[:, 0] / seconds[:, SOUND], posinf=0)
        steps = np.log10(peaks / energies) * (10 / STEP_DB)
    columns["steps"] = np.rint(np.fmin(steps, len(_SHARE_OF_PEAK) - 1))
    return columns


def shares_of_peak(columns: Array) -> Floats:
    """Return the (columns, bands) densities, each divided by its column's `peak`."""
    return np.asarray(_SHARE_OF_PEAK.take(columns["steps"]))


def peak_energies(columns: Array) -> Floats:
    """Return what `shares_of_peak` must be multiplied by, for sums that are weighted by time."""
    return np.asarray(columns["peak"] * columns["seconds"][:, SOUND])


def merged(columns: Array, firsts: Ints, rate_hz: int) -> Array:
    """Return the mean of each run of columns. `firsts` says where the runs begin."""
    energies = np.add.reduceat(shares_of_peak(columns) * peak_energies(columns)[:, None], firsts)
    return packed(energies, np.add.reduceat(columns["seconds"].astype(float), firsts), rate_hz)


def all_levels(fine: Array, rate_hz: int) -> list[Array]:
    """Return a piece's columns at each of `LEVELS`, from its finest."""
    firsts = (np.arange(0, len(fine), LEVEL_FACTOR**level) for level in LEVELS[1:])
    return [fine, *(merged(fine, level_firsts, rate_hz) for level_firsts in firsts)]
