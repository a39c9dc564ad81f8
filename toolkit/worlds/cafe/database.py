"""The café's thread-safe SQLite database."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

Row = dict[str, Any]

FORMAT_VERSION = 1
_APPLICATION_ID = 0xCAFE  # Identifies the file format in the SQLite header.


class Database:
    """Open the database at `path`, seeding it if it is empty.

    Raise ValueError if the file is unreadable, is not a café database or has a newer format.
    """

    def __init__(self, path: str | Path) -> None:
        self._lock = threading.RLock()
        try:
            self._connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
            self._connection.row_factory = sqlite3.Row
            self.close = weakref.finalize(self, self._connection.close)
            with self.transaction():
                self._initialize_database()
        except sqlite3.DatabaseError as error:
            raise ValueError(f"Cannot open a café at {path}: {error}.") from error

    def _initialize_database(self) -> None:
        if not self.query("SELECT name FROM sqlite_master"):
            seed = files("toolkit.worlds.cafe").joinpath("seed.sql").read_text(encoding="utf-8")
            # executescript would commit first, exposing partial data to other processes.
            for statement in seed.split("\n\n"):
                self.query(statement)
            self.query(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.query(f"PRAGMA user_version = {FORMAT_VERSION}")
        elif self.query("PRAGMA application_id")[0]["application_id"] != _APPLICATION_ID:
            raise sqlite3.DatabaseError("its application_id is not that of a café database")
        elif self.query("PRAGMA user_version")[0]["user_version"] > FORMAT_VERSION:
            raise sqlite3.DatabaseError("its format version is newer than this toolcourse supports")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the write lock, across threads and processes, until the block exits. Reentrant."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield

    def query(self, sql: str, *values: object) -> list[Row]:
        """Execute `sql` with `values` bound to its placeholders, and return the rows."""
        with self._lock:
            return [dict(row) for row in self._connection.execute(sql, values)]

    def query_one(self, sql: str, *values: object) -> Row | None:
        """Return the first row of the query, or None if there are no rows."""
        return next(iter(self.query(sql, *values)), None)

    def select_all(self, table: str) -> list[Row]:
        """Return all rows of `table` in insertion order. `table` must be a trusted identifier."""
        return self.query(f"SELECT * FROM {table} ORDER BY rowid")

    def insert_row(self, table: str, id_prefix: str, *values: object) -> str:
        """Insert `values` into `table` under its next id (R1, R2, ...), and return that id."""
        with self.transaction():
            last_rowid = self.query(f"SELECT coalesce(max(rowid), 0) AS n FROM {table}")[0]["n"]
            new_id = f"{id_prefix}{last_rowid + 1}"
            self.query(f"INSERT INTO {table} VALUES (?{', ?' * len(values)})", new_id, *values)
        return new_id
