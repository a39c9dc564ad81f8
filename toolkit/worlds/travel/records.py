"""The order records of a third party: an airline, a broker, a shop or a clinic."""

import sqlite3
import threading
import weakref
from typing import Any


class Records:
    """A thread-safe in-memory SQLite table. `columns` must be trusted identifiers."""

    def __init__(self, prefix: str, *columns: str) -> None:
        self._prefix, self._lock = prefix, threading.Lock()
        self._connection = sqlite3.connect(":memory:", check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        weakref.finalize(self, self._connection.close)
        self._connection.execute(f"CREATE TABLE records (reference, {', '.join(columns)})")

    def insert_row(self, *values: object) -> dict[str, Any]:
        """Insert `values` under the next reference (B1, B2, ...), and return the full row."""
        with self._lock, self._connection as connection:
            insert = (
                f"INSERT INTO records SELECT ? || (count(*) + 1){', ?' * len(values)} FROM records"
            )
            rowid = connection.execute(insert, (self._prefix, *values)).lastrowid
            return dict(
                connection.execute("SELECT * FROM records WHERE rowid=?", [rowid]).fetchone()
            )

    def rows(self) -> list[dict[str, Any]]:
        with self._lock:
            return [dict(rowid) for rowid in self._connection.execute("SELECT * FROM records")]
