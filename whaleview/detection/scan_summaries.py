"""Make the long-term average from the audio that a scan reads, and put it in the cache."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whaleview.base.arrays import Array, Ints
from whaleview.detection.scan_blocks import ROUNDING_S, BlockResult, ScanBlock
from whaleview.detection.scan_plan import ScanStep
from whaleview.overview.cache import SummaryCache
from whaleview.overview.columns import COARSE, PIECE_COLUMNS, all_levels, column_s
from whaleview.overview.pieces import Pieces
from whaleview.overview.saving import save_pieces
from whaleview.store.view import StoreView

SAVE_EVERY_S = 2.0


class ScanSummaries:
    """A block summarises the columns that start in its own time, and this joins them into pieces.

    Blocks may be searched on other computers, so only this one's cache is used. A piece of which
    the scan reads only a part is left for the window to summarise.
    """

    def __init__(self, store: StoreView) -> None:
        self._store = store
        self._stamps: dict[int, int] = {}  # by recording
        # By recording and channel: the first column of a piece, and those that it has so far.
        self._begun: dict[tuple[int, int], tuple[int, Array]] = {}
        # By rate and channel: each whole piece's recording, its start, and its finest columns.
        self._unsaved: dict[tuple[int, int], list[tuple[int, float, Array]]] = defaultdict(list)
        self._hashes: dict[int, dict[int, int]] = defaultdict(dict)  # by rate, then by recording
        self._saved_at_s = time.monotonic()

    def asking(self, step: ScanStep) -> ScanStep:
        """Return a step whose blocks also summarise whatever the cache does not have."""
        timeline = step.blocks[0].timeline
        rate_hz = timeline.rate_hz
        cache = SummaryCache(rate_hz)
        new_rows = np.array([row for row in step.rows if row not in self._stamps], int)
        stamps = cache.stamps(self._store.recordings, new_rows)
        self._stamps.update(zip(new_rows.tolist(), stamps.tolist(), strict=True))

        edges_s = timeline.edges / rate_hz
        own_s = np.clip(np.array(step.own_s)[:, None], edges_s[:-1], edges_s[1:]) - edges_s[:-1]
        firsts, ends = np.ceil((own_s - ROUNDING_S) / column_s(rate_hz)).astype(int).tolist()
        # Each piece that the step's columns are in, after the position of its file.
        touched = [
            (index, piece * float(column_s(rate_hz, COARSE)))
            for index, (first, end) in enumerate(zip(firsts, ends, strict=True))
            if first < end
            for piece in range(first // PIECE_COLUMNS, (end - 1) // PIECE_COLUMNS + 1)
        ]
        rows = [step.rows[index] for index, _ in touched]

        def with_columns(block: ScanBlock) -> ScanBlock:
            pieces = self._pieces(rows, [start_s for _, start_s in touched], block.channel)
            cached = cache.read(pieces, COARSE)
            due = {one for (one, _), content in zip(touched, cached, strict=True) if not content}
            return replace(block, columns={one: range(firsts[one], ends[one]) for one in due})

        return replace(step, blocks=list(map(with_columns, step.blocks))) if touched else step

    def add(self, step: ScanStep, results: Sequence[BlockResult]) -> None:
        """Take the results of the next step."""
        for block, result in zip(step.blocks, results, strict=True):
            for index, columns in result.summaries.items():
                self._add_columns(block, index, step.rows[index], columns)
            for row, path in zip(step.rows, block.timeline.paths, strict=True):
                if result.file_hashes.get(path):
                    self._hashes[block.timeline.rate_hz][row] = result.file_hashes[path]
        if time.monotonic() >= self._saved_at_s + SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        """Cache the pieces that are whole."""
        while self._unsaved:
            (rate_hz, channel), whole = self._unsaved.popitem()
            rows, starts_s, fine = zip(*whole, strict=True)
            levels = [all_levels(columns, rate_hz) for columns in fine]
            save_pieces(self._store, self._pieces(rows, starts_s, channel), levels)
        while self._hashes:
            rate_hz, hashes = self._hashes.popitem()
            hashed = self._store.recordings.take(np.array(list(hashes)))
            hashed.put("file_hash", slice(None), list(hashes.values()))
            stamps = self._stamps_of(list(hashes))
            SummaryCache(rate_hz).write_stamps(hashed, np.arange(len(hashes)), stamps)
        self._saved_at_s = time.monotonic()

    def _add_columns(self, block: ScanBlock, index: int, row: int, columns: Array) -> None:
        rate_hz = block.timeline.rate_hz
        first = block.columns[index].start
        end = block.columns[index].stop
        begun_first, begun = self._begun.pop((row, block.channel), (first, columns[:0]))
        if begun_first + len(begun) == first:
            columns = np.concatenate([begun, columns])
            first = begun_first
        ends_file = end * column_s(rate_hz) >= block.timeline.files[index].duration_s
        for start in range(-first % PIECE_COLUMNS, len(columns), PIECE_COLUMNS):
            piece = columns[start : start + PIECE_COLUMNS]
            if len(piece) == PIECE_COLUMNS or ends_file:
                start_s = float((first + start) * column_s(rate_hz))
                self._unsaved[rate_hz, block.channel].append((row, start_s, piece))
            else:
                self._begun[row, block.channel] = first + start, piece

    def _pieces(self, rows: Sequence[int], starts_s: Sequence[float], channel: int) -> Pieces:
        stamps = self._stamps_of(rows)
        return Pieces.at(
            self._store.recordings, np.array(rows), np.array(starts_s), stamps, channel
        )

    def _stamps_of(self, rows: Sequence[int]) -> Ints:
        return np.array([self._stamps[row] for row in rows], np.int64)
