"""Keep the long-term average on disk, in one SQLite file for each sample rate and month.

A file is open only while it is read or written, so any thread or program may use it, and it may
be deleted at any time. No failure raises an error: it only means summarising again.
"""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import xxhash

from whaleview.base.arrays import Array, Ints, distinct
from whaleview.base.files import cache_folder
from whaleview.base.parallel import blocks
from whaleview.base.sqlite import is_damage
from whaleview.overview.columns import LEVELS
from whaleview.overview.pieces import Pieces, audio_keys, mixed, months_of
from whaleview.store.season_schema import Recordings

# Raise this when a change to the code makes cached summaries out of date.
SUMMARY_VERSION = 1
MAX_BYTES = 8 * 2**30
# Files that were used this recently are kept, even beyond the limit.
IN_USE_S = 24 * 3600
# Stores may be on the same disk, and must always have room to be saved.
MIN_FREE_BYTES = 2**30
READ_TIMEOUT_S = 0.05
WORKER_TIMEOUT_S = 2.0
IDS_PER_QUERY = 4096
CHECKSUM_BYTES = 8

_LEVEL_TABLES = [f"level{level}" for level in LEVELS]
# By a hash of a file's bytes, the modification time under which its pieces are cached.
_STAMPS = "stamps"


class SummaryCache:
    """The cached pieces of all recordings of one sample rate."""

    def __init__(self, rate_hz: int, timeout_s: float = WORKER_TIMEOUT_S) -> None:
        """`timeout_s` is the longest wait for another thread or program that is writing."""
        self._folder = cache_folder("overviews")
        self._rate_hz = rate_hz
        self._timeout_s = timeout_s

    def read(self, pieces: Pieces, level: int) -> list[bytes]:
        """Return each piece's columns at one level, or no bytes."""
        return self._read(_LEVEL_TABLES[level], pieces.ids, pieces.months)

    def write(self, pieces: Pieces, levels: Sequence[Sequence[Array]]) -> None:
        """Save each piece's columns at every level. A piece is saved whole or not at all."""
        contents = {
            table: [columns[level].tobytes() for columns in levels]
            for level, table in enumerate(_LEVEL_TABLES)
        }
        self._write(contents, pieces.ids, pieces.months)

    def stamps(self, recordings: Recordings, rows: Ints) -> Ints:
        """Return the modification time under which each recording's pieces are cached.

        That is its own, unless its very bytes were summarised before a copy gave it another.
        """
        stamps = recordings.file_modified_ns[rows]
        hashed = np.flatnonzero(recordings.file_hash[rows])
        contents = self._read(_STAMPS, *_stamp_ids(recordings, rows[hashed]))
        is_found = np.array([bool(content) for content in contents], bool)
        stamps[hashed[is_found]] = np.frombuffer(b"".join(contents), "<i8")
        return stamps

    def write_stamps(self, recordings: Recordings, rows: Ints, stamps: Ints) -> None:
        """Save what `stamps` is to return, for those of these recordings that have a hash."""
        is_hashed = recordings.file_hash[rows] != 0
        contents = [stamp.tobytes() for stamp in stamps[is_hashed].astype("<i8")]
        self._write({_STAMPS: contents}, *_stamp_ids(recordings, rows[is_hashed]))

    def mark_used(self, months: Ints) -> None:
        """Make these months the last to be deleted."""
        for month in distinct(months).tolist():
            with suppress(OSError):
                os.utime(self._path(month))

    def _read(self, table: str, ids: Ints, months: Ints) -> list[bytes]:
        found: dict[int, bytes] = {}
        for month in distinct(months).tolist():
            wanted = ids[months == month]
            with self._handling_failure(month):
                # An empty file has no tables yet, because its first writer has not finished.
                if not self._path(month).stat().st_size:
                    continue
                with closing(self._connect(month, "rw")) as connection:
                    for block in blocks(len(wanted), IDS_PER_QUERY):
                        found |= _select(connection, table, wanted[block])
        return [found.get(id_, b"") for id_ in ids.tolist()]

    def _write(self, contents: Mapping[str, Sequence[bytes]], ids: Ints, months: Ints) -> None:
        for month in distinct(months).tolist():
            rows = [(index, int(ids[index])) for index in np.flatnonzero(months == month).tolist()]
            with self._handling_failure(month):
                if not self._path(month).exists():
                    self._folder.mkdir(parents=True, exist_ok=True)
                    prune()
                if shutil.disk_usage(self._folder).free < MIN_FREE_BYTES:
                    return
                with closing(self._connect(month, "rwc")) as connection:
                    _begin_writing(connection)
                    for table, values in contents.items():
                        connection.executemany(
                            f"INSERT OR REPLACE INTO {table} VALUES (?, ?)",
                            [(id_, _checksum(values[at], id_) + values[at]) for at, id_ in rows],
                        )
                    connection.execute("COMMIT")

    def _connect(self, month: int, mode: str) -> sqlite3.Connection:
        address = f"{self._path(month).absolute().as_uri()}?mode={mode}"
        return sqlite3.connect(address, timeout=self._timeout_s, isolation_level=None, uri=True)

    @contextmanager
    def _handling_failure(self, month: int) -> Iterator[None]:
        """A damaged file is deleted. One that is absent, locked, read-only or full is left."""
        try:
            yield
        except (OSError, ValueError, sqlite3.Error) as error:
            if is_damage(error):
                with suppress(OSError):
                    self._path(month).unlink()

    def _path(self, month: int) -> Path:
        return self._folder / f"{self._rate_hz}hz-{month:06}-{SUMMARY_VERSION}.sqlite"


def prune() -> None:
    """Delete the files that were used longest ago, until the rest fit within `MAX_BYTES`."""
    statuses = {}
    for path in cache_folder("overviews").glob("*.sqlite"):
        with suppress(OSError):
            statuses[path] = path.stat()
    total_bytes = 0
    for path, status in sorted(statuses.items(), key=lambda item: -item[1].st_mtime):
        total_bytes += status.st_size
        if total_bytes > MAX_BYTES and status.st_mtime < time.time() - IN_USE_S:
            with suppress(OSError):
                path.unlink()


def _begin_writing(connection: sqlite3.Connection) -> None:
    # A small page often has room for only one piece, and the rest of it is wasted.
    connection.execute("PRAGMA page_size = 65536")
    # A power cut may then damage the file, which costs less than waiting for the disk.
    connection.execute("PRAGMA synchronous = OFF")
    # Readers are then locked out only during the commit.
    connection.execute("PRAGMA cache_spill = OFF")
    connection.execute("BEGIN IMMEDIATE")
    for table in (*_LEVEL_TABLES, _STAMPS):
        connection.execute(
            f"CREATE TABLE IF NOT EXISTS {table} (id INTEGER PRIMARY KEY, content BLOB NOT NULL)"
        )


def _select(connection: sqlite3.Connection, table: str, ids: Ints) -> dict[int, bytes]:
    """Return the contents that have these ids. SQLite does not notice damage inside a value."""
    # They come as one row, since after each row this thread would wait its turn for the GIL.
    found_ids, lengths, joined = connection.execute(
        "SELECT group_concat(id), group_concat(length(CAST(content AS BLOB))),"
        f" CAST(group_concat(content, '') AS BLOB) FROM {table}"
        f" WHERE id IN ({','.join(map(str, ids.tolist()))}) AND content IS NOT NULL"
    ).fetchone()
    if not joined:
        return {}
    contents = {}
    damaged = []
    end = 0
    for id_, length in zip(map(int, found_ids.split(",")), lengths.split(","), strict=True):
        first = end + CHECKSUM_BYTES
        end += int(length)
        content = joined[first:end]
        if _checksum(content, id_) == joined[first - CHECKSUM_BYTES : first]:
            contents[id_] = content
        else:
            damaged.append(str(id_))
    if damaged:
        # A piece is summarised again only when its coarsest level is gone too.
        with suppress(sqlite3.Error):
            for other in (table, *_LEVEL_TABLES):
                connection.execute(f"DELETE FROM {other} WHERE id IN ({','.join(damaged)})")
    return contents


def _checksum(content: bytes, id_: int) -> bytes:
    return xxhash.xxh3_64_digest(content, id_)


def _stamp_ids(recordings: Recordings, rows: Ints) -> tuple[Ints, Ints]:
    """Return the id and the month of each recording's row among the stamps."""
    ids = mixed(audio_keys(recordings, rows), recordings.file_hash[rows])
    return ids, months_of(recordings, rows)
