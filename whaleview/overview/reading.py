"""Read and summarise the pieces of recordings that no scan has summarised."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from whaleview.audio.damage import readable_chunks
from whaleview.audio.reading import Unreadable, opened
from whaleview.base.arrays import Array
from whaleview.base.parallel import each
from whaleview.base.progress import Progress
from whaleview.overview.cache import SummaryCache
from whaleview.overview.columns import COARSE, PIECE_COLUMNS, all_levels, column_s
from whaleview.overview.saving import save_pieces
from whaleview.overview.site_summary import PieceBatch
from whaleview.overview.summarising import BATCH_FRAMES, CONTEXT_S, FileSummariser
from whaleview.store.view import StoreView


def summarise_batch(store: StoreView, batch: PieceBatch, progress: Progress) -> Mapping[int, Array]:
    """Summarise and cache some pieces. Returns each one's coarsest column, by channel."""
    channels = list(batch.pieces)
    pieces = batch.pieces[channels[0]]

    def summarise(index: int) -> list[list[Array]]:
        progress("Summarising", index / len(pieces))
        fine = summarise_piece(
            store, int(pieces.rows[index]), float(pieces.start_s[index]), channels
        )
        return [all_levels(columns, batch.rate_hz) for columns in fine]

    results = list(each(summarise, range(len(pieces))))
    for position, channel in enumerate(channels):
        save_pieces(store, batch.pieces[channel], [result[position] for result in results])
    SummaryCache(batch.rate_hz).write_stamps(store.recordings, pieces.rows, pieces.stamps)
    return {
        channel: np.concatenate([result[position][COARSE] for result in results])
        for position, channel in enumerate(channels)
    }


def summarise_piece(
    store: StoreView, row: int, start_s: float, channels: Sequence[int]
) -> list[Array]:
    """Return the finest columns of each channel of the piece that starts at this time."""
    recordings = store.recordings
    rate_hz = int(recordings.rate_hz[row])
    frames = round(recordings.duration[row] * rate_hz)
    column_frames = column_s(rate_hz) * rate_hz
    first_column = round(start_s / column_s(rate_hz))
    end_column = min(first_column + PIECE_COLUMNS, math.ceil(frames / column_frames))
    columns = range(first_column, end_column)
    batch_frames = BATCH_FRAMES // len(channels)
    summarisers = [FileSummariser(rate_hz, frames, columns, batch_frames) for _ in channels]
    first = max(0, first_column * column_frames - round(CONTEXT_S * rate_hz))
    end = end_column * column_frames + round(CONTEXT_S * rate_hz)
    path = store.audio_path(recordings.path[row])
    with suppress(Unreadable, OSError), opened(path) as (file, facts):
        if (facts.rate_hz, facts.channels) == (rate_hz, recordings.channels[row]):
            for position, chunk in readable_chunks(path, file, facts, first, end - first):
                for channel, summariser in zip(channels, summarisers, strict=True):
                    summariser.add(position, np.ascontiguousarray(chunk[:, channel]))
    return [summariser.columns() for summariser in summarisers]
