"""Stores of noise, and their long-term averages."""

from datetime import timedelta

import numpy as np

import whaleview
from tests.seasons import START
from whaleview.base.progress import silent
from whaleview.base.report import Report
from whaleview.importing.recordings import register_recordings
from whaleview.overview.cache import SummaryCache
from whaleview.overview.columns import all_levels, column_s
from whaleview.overview.pieces import Pieces
from whaleview.overview.reading import summarise_batch, summarise_piece
from whaleview.overview.site_summary import SiteSummary
from whaleview.store.site_timeline import SiteTimeline


def white(seconds, rate_hz=2000, seed=0, deviation=0.01):
    return deviation * np.random.default_rng(seed).standard_normal(seconds * rate_hz)


def name_at(folder, start_s, suffix=".wav"):
    return folder / f"A_{START + timedelta(seconds=start_s):%Y%m%dT%H%M%S}Z{suffix}"


def make_store(folder):
    """Return a store in memory whose recordings are the folder's files."""
    store = whaleview.Store.in_memory(folder=folder)
    paths = sorted(path.name for path in folder.glob("A_*"))
    with store.changing() as contents:
        register_recordings(contents, folder, paths, Report(), silent)
    return store


def cached(store, channels=(0,)):
    """Return the first site's summary, as far as it is cached."""
    timeline = SiteTimeline.of(store, store.recordings.deployment[0])
    return SiteSummary(store.recordings, timeline, channels)


def summarised(store, channels=(0,)):
    summary = cached(store, channels)
    while batch := summary.nearest_due(0, 2**30, 100):
        summary.put(batch, summarise_batch(store.snapshot(), batch, silent))
    return summary


def fill_overview_cache(store):
    """Cache a made-up summary of every recording, in about ten seconds for a year at 2 kHz.

    Every piece gets the levels of the first with its rate, made louder or quieter by the time of
    day and the season. A year at 2 kHz takes 1.6 GB in the cache folder.
    """
    recordings = store.recordings
    for rate_hz in np.unique(recordings.rate_hz[recordings.rate_hz > 0]).tolist():
        cache = SummaryCache(rate_hz)
        for channel in range(recordings.channels[recordings.rate_hz == rate_hz].max()):
            rows = np.flatnonzero((recordings.rate_hz == rate_hz) & (recordings.channels > channel))
            pieces = Pieces.of(recordings, rows, cache.stamps(recordings, rows), channel)
            (fine,) = summarise_piece(store, rows[0], 0, [channel])
            counts = np.ceil((pieces.end_s - pieces.start_s) / column_s(rate_hz)).astype(int)
            usual = {one: all_levels(np.resize(fine, one), rate_hz) for one in np.unique(counts)}
            days = (np.nan_to_num(recordings.name_time[pieces.rows]) + pieces.start_s) / 86400
            gains = 10 ** (0.3 * np.sin(2 * np.pi * days) + 0.6 * np.sin(2 * np.pi * days / 90))
            for first in range(0, len(pieces), 2000):
                block = slice(first, first + 2000)
                levels = map(_louder, (usual[count] for count in counts[block]), gains[block])
                cache.write(pieces.take(block), list(levels))


def _louder(levels, gain):
    # Copying whole columns as bytes is much quicker than copying them field by field.
    levels = [np.frombuffer(bytearray(columns.tobytes()), columns.dtype) for columns in levels]
    for columns in levels:
        columns["peak"] *= gain
    return levels
