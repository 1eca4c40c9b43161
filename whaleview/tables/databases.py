"""Read the tables of an SQLite database, such as PAMGuard's, as lines of cells.

It may be a stranger's file. So nothing is written, and none of its views, virtual tables or
computed columns, which are programs, is run.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from whaleview.base.errors import WhaleviewError
from whaleview.tables.splitting import Line

SQLITE_SIGNATURE = b"SQLite format 3\0"
# Only an ordinary table has pages of its own.
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
_STORED_COLUMNS = "SELECT name FROM pragma_table_xinfo(?) WHERE hidden = 0"


def database_tables(path: Path) -> Iterator[tuple[str, Iterator[Line]]]:
    """Yield each table's name and lines. The first line is the header."""
    with _connected(path) as database:
        names = [name for (name,) in database.execute(_TABLES)]
    for name in names:
        yield name, _lines(path, name)


def _lines(path: Path, table: str) -> Iterator[Line]:
    with _connected(path) as database:
        header = [name for (name,) in database.execute(_STORED_COLUMNS, [table])]
        yield 0, header
        rows = database.execute(f"SELECT {', '.join(map(_quoted, header))} FROM {_quoted(table)}")
        for line, values in enumerate(rows, 1):
            yield line, ["" if isinstance(one, bytes | None) else str(one) for one in values]


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    # A reader leaves files beside a database in WAL mode, unless it is told that nothing changes.
    # That would miss rows that are still in the log, or that PAMGuard is writing now.
    is_at_rest = not any(Path(f"{path}-{ending}").exists() for ending in ("wal", "journal"))
    address = f"{path.resolve().as_uri()}?mode=ro&immutable={is_at_rest:d}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("PRAGMA trusted_schema = OFF")
            yield database
    except sqlite3.Error as error:
        raise WhaleviewError(f"{path} cannot be read as a database: {error}") from error


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
