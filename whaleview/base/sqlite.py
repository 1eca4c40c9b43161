"""What the caches that are SQLite files have in common."""

import sqlite3


def is_damage(error: Exception) -> bool:
    """Return whether the file is not, or is no longer, a database with the expected table."""
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
