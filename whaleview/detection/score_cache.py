"""Keep scores on disk, by model and by the hash of the audio and its place key.

Each model has one SQLite file. A row holds a whole batch of clips, because a row for each clip is
several times slower to read and write. Any failure of the cache only means scoring again.
"""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import xxhash

from whaleview.base.arrays import Array, Ints, look_up
from whaleview.base.files import cache_folder
from whaleview.base.parallel import blocks
from whaleview.base.settings import to_settings
from whaleview.base.sqlite import is_damage
from whaleview.detection.score_table import ClipScores
from whaleview.models.classifier import Classifier

# Raise this when a change to the code makes cached scores out of date.
CACHE_VERSION = 4
LOCK_TIMEOUT_S = 0.5
CLIPS_PER_STEP = 16384

_CREATE_TABLE = """
    CREATE TABLE IF NOT EXISTS batches (
        id INTEGER PRIMARY KEY, checksum BLOB NOT NULL, hashes BLOB NOT NULL, records BLOB NOT NULL
    )
"""
# The conditions leave out rows that are damaged.
_SELECT_HASHES = """
    SELECT id, hashes FROM batches WHERE typeof(hashes) = 'blob' AND length(hashes) % 8 = 0
"""


class ScoreCache:
    """One model's cached scores, as they were when it was opened. Threads may share it."""

    def __init__(self, model: Classifier) -> None:
        # The card is part of the key because the score of a long clip depends on its calibration.
        key = xxhash.xxh3_128_hexdigest(repr((model.fingerprint, to_settings(model.card))).encode())
        self._path = cache_folder("scores") / f"{key}-{CACHE_VERSION}.sqlite"
        no_clips = np.zeros((0, model.window_samples))
        embedding_size = model.predict(no_clips, model.rate_hz).embeddings.shape[1]
        self._record_type = np.dtype(
            [("hash", "<u8"), ("score", "<f4"), ("embedding", "i1", (embedding_size,))]
        )
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._is_writable = True
        self._connect()

        # The index gives each hash a position among the records of all batches, end to end.
        batches = self._query(_SELECT_HASHES)
        hashes = np.frombuffer(b"".join(packed for _, packed in batches), "<u8")
        self._batch_ids = np.array([batch_id for batch_id, _ in batches], int)
        self._batch_edges = np.cumsum([0, *(len(packed) // 8 for _, packed in batches)])
        self._positions = np.argsort(hashes)
        self._sorted_hashes = hashes[self._positions]

    def look_up(self, rows: Ints, hashes: Ints, place_keys: Ints) -> Iterator[ClipScores]:
        """Yield, in steps and in any order, the cached scores of these rows with this audio."""
        indices, is_cached = look_up(self._sorted_hashes, hashes ^ place_keys)
        positions = self._positions[indices[is_cached]]
        # In the order of their positions, the clips need each batch to be read only once.
        order = np.argsort(positions, kind="stable")
        positions = positions[order]
        rows = rows[is_cached][order]
        hashes = hashes[is_cached][order]
        place_keys = place_keys[is_cached][order]
        for step in blocks(len(positions), CLIPS_PER_STEP):
            records = self._records_at(positions[step])
            # The hashes differ where a batch was damaged, or has been replaced since opening.
            is_valid = records["hash"] == hashes[step] ^ place_keys[step]
            if not is_valid.all():
                records = records[is_valid]
            yield ClipScores(
                rows=rows[step][is_valid],
                hashes=hashes[step][is_valid],
                place_keys=place_keys[step][is_valid],
                scores=records["score"],
                embeddings=records["embedding"],
            )

    def add(self, scores: ClipScores) -> None:
        """Save these scores as one batch, for the next time that the cache is opened."""
        if not len(scores.rows) or not self._is_writable:
            return
        records = np.empty(len(scores.rows), self._record_type)
        records["hash"] = scores.hashes ^ scores.place_keys
        records["score"] = scores.scores
        records["embedding"] = scores.embeddings
        content = records.tobytes()
        self._query(
            "INSERT INTO batches (checksum, hashes, records) VALUES (?, ?, ?)",
            (xxhash.xxh3_64_digest(content), records["hash"].tobytes(), content),
        )

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _records_at(self, positions: Ints) -> Array:
        """Return the records at these ascending positions. One that is lost has a hash of 0."""
        records = np.zeros(len(positions), self._record_type)
        # Copying whole records as bytes is much quicker than copying them field by field.
        raw_records = records.view(f"V{records.itemsize}")
        edges = np.searchsorted(positions, self._batch_edges)
        for batch in np.flatnonzero(np.diff(edges)).tolist():
            first, end = self._batch_edges[batch : batch + 2].tolist()
            content = self._read_batch(int(self._batch_ids[batch]))
            if len(content) == (end - first) * records.itemsize:
                wanted = slice(edges[batch], edges[batch + 1])
                stored = np.frombuffer(content, raw_records.dtype)
                raw_records[wanted] = stored[positions[wanted] - first]
        return records

    def _read_batch(self, batch_id: int) -> bytes:
        """Return a batch's records, or no bytes. SQLite does not notice damage inside a value."""
        found = self._query("SELECT checksum, records FROM batches WHERE id = ?", (batch_id,))
        if not found:
            return b""
        checksum, content = found[0]
        if isinstance(content, bytes) and xxhash.xxh3_64_digest(content) == checksum:
            return content
        self._query("DELETE FROM batches WHERE id = ?", (batch_id,))
        return b""

    def _query(self, statement: str, values: Sequence[int | bytes] = ()) -> list[Any]:
        """Run one statement and return its rows. After a failure there are none."""
        with self._lock:
            if self._connection is None:
                return []
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                self._handle_failure(error)
                return []

    def _connect(self, may_start_again: bool = True) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                self._path, timeout=LOCK_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            # A power cut may then damage the file, which costs less than waiting for the disk.
            self._connection.execute("PRAGMA synchronous = OFF")
            self._connection.execute(_CREATE_TABLE)
        except (OSError, sqlite3.Error) as error:
            self._disconnect()
            if may_start_again and is_damage(error):
                self._start_again()

    def _handle_failure(self, error: sqlite3.Error) -> None:
        if is_damage(error):
            self._start_again()
        elif self._is_writable:
            # The file is read-only, full or locked. What it holds may still be readable.
            self._is_writable = False
        else:
            self._disconnect()

    def _start_again(self) -> None:
        """Replace a damaged file by an empty one."""
        self._disconnect()
        with suppress(OSError):
            self._path.unlink()
            self._connect(may_start_again=False)

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
