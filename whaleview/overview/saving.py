"""Cache summaries, unless their files are no longer what the store says."""

from collections.abc import Sequence

import numpy as np

from whaleview.base.arrays import Array, distinct
from whaleview.base.files import size_and_time
from whaleview.importing.recording_files import is_as_searched, look_at
from whaleview.overview.cache import SummaryCache
from whaleview.overview.pieces import Pieces
from whaleview.store.view import StoreView


def save_pieces(store: StoreView, pieces: Pieces, levels: Sequence[Sequence[Array]]) -> None:
    """Cache each piece's columns at every level. Call it after the audio has been read."""
    rows = [row for row in distinct(pieces.rows).tolist() if _is_as_recorded(store, row)]
    kept = np.flatnonzero(np.isin(pieces.rows, rows))
    cache = SummaryCache(int(store.recordings.rate_hz[pieces.rows[0]]))
    cache.write(pieces.take(kept), [levels[index] for index in kept.tolist()])


def _is_as_recorded(store: StoreView, row: int) -> bool:
    recordings = store.recordings
    path = store.audio_path(recordings.path[row])
    if size_and_time(path) == (recordings.file_size[row], recordings.file_modified_ns[row]):
        return True
    return is_as_searched(recordings, row, path, look_at(path))
