"""The ledger: tickets, idempotency keys and paused runs are rows of one SQLite table.

Each at-most-once operation first updates or deletes its row. Of any number of threads and
processes that try at the same time, SQLite lets exactly one succeed.
"""

import json
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple
lazy import hashlib
lazy import sqlite3

lazy import filelock

FORMAT = 2
APPLICATION_ID = 0x544F4F4C  # "TOOL": marks the file as a ledger
# The statements at index N upgrade format N to format N + 1.
_MIGRATIONS = (
    (
        "CREATE TABLE entries (ticket TEXT PRIMARY KEY, state TEXT NOT NULL, body TEXT NOT NULL,"
        " key TEXT UNIQUE, expires REAL)",
        "CREATE INDEX waiting ON entries (expires) WHERE state = 'waiting'",
        f"PRAGMA application_id = {APPLICATION_ID}",
    ),
    (
        "ALTER TABLE entries ADD COLUMN checksum TEXT",
        "UPDATE entries SET checksum = compute_checksum(ticket, state, body, key, expires)",
        # A corrupted key in one index would look like a new key, so each lookup uses two.
        "CREATE INDEX key_copy ON entries (key || '')",
        "CREATE INDEX ticket_copy ON entries (ticket || '')",
    ),
)

# A call goes from waiting (for approval) to started to done. A run is paused, then resuming.
type State = Literal["waiting", "started", "done", "paused", "resuming"]


class LedgerError(Exception):
    """The ledger cannot be read or written, so no call that needs it runs."""


class Entry(NamedTuple):
    ticket: str
    state: State
    body: dict[str, Any]
    key: str | None = None
    expires: float | None = None


class Ledger:
    """Opens, creates or migrates the file at `path`. It is open only during a transaction."""

    def __init__(self, path: str | os.PathLike[str] = ":memory:") -> None:
        self._path = None if str(path) == ":memory:" else Path(path).expanduser().resolve()
        self._memory_connection: sqlite3.Connection | None = None
        self._locked_tickets: set[str] = set()
        self._lock = threading.Lock()
        if self._path:
            with self._begin_transaction(is_opening=True) as connection:
                if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise self._build_error("it is corrupt")
                self._select_entry(connection, "key", "")  # fails if the table is missing

    def add_entry(self, entry: Entry) -> Entry:
        """Store and return `entry`. If its key is in use, return the entry that has the key."""
        with self._begin_transaction() as connection:
            if existing := self._select_entry(connection, "key", entry.key):
                return existing
            connection.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", _build_row(entry))
        return entry

    def find_entry(self, column: Literal["ticket", "key"], value: object) -> Entry | None:
        """Return the entry whose `column` equals `value`, or None."""
        if not (isinstance(value, str) and value.isascii()):
            return None
        with self._begin_transaction() as connection:
            return self._select_entry(connection, column, value)

    def update_entry(self, entry: Entry, state: State, body: dict[str, Any]) -> Entry | None:
        """Set `state` and `body` if the stored state equals `entry.state` (compare-and-swap).

        Return the updated entry, or None if the state differs or the row was deleted.
        """
        updated = entry._replace(state=state, body=body)
        sql = "UPDATE entries SET state=?2, body=?3, checksum=?6 WHERE ticket=?1 AND state=?7"
        with self._begin_transaction() as connection:
            row_count = connection.execute(sql, (*_build_row(updated), entry.state)).rowcount
        return updated if row_count else None

    def remove_entry(self, entry: Entry) -> bool:
        """Delete `entry` if the stored state equals `entry.state`. Return whether it did."""
        with self._begin_transaction() as connection:
            sql = "DELETE FROM entries WHERE ticket = ? AND state = ?"
            return connection.execute(sql, (entry.ticket, entry.state)).rowcount == 1

    def delete_expired(self, before: float) -> None:
        """Delete the calls whose approval expired before the time `before`."""
        with self._begin_transaction() as connection:
            sql = "DELETE FROM entries WHERE state = 'waiting' AND expires < ?"
            connection.execute(sql, (before,))

    @contextmanager
    def lock_entry(self, entry: Entry) -> Iterator[None]:
        """Hold a lock that the system releases if the process dies. Raise TimeoutError if held."""
        with self._lock:
            if entry.ticket in self._locked_tickets:
                raise TimeoutError
            self._locked_tickets.add(entry.ticket)
        try:
            if self._path is None:
                yield
                return
            lock_path = Path(f"{self._path}.{entry.ticket}.lock")
            try:
                with filelock.FileLock(lock_path, blocking=False, thread_local=False):
                    yield
            finally:  # while the entry exists, every process must lock the same file
                with suppress(OSError, LedgerError):
                    if self.find_entry("ticket", entry.ticket) is None:
                        lock_path.unlink()
        finally:
            self._locked_tickets.remove(entry.ticket)

    def _select_entry(
        self, connection: sqlite3.Connection, column: str, value: str | None
    ) -> Entry | None:
        row = connection.execute(f"SELECT * FROM entries WHERE {column} = ?", (value,)).fetchone()
        if row is None:
            sql = f"SELECT 1 FROM entries WHERE {column} || '' = ?"
            if connection.execute(sql, (value,)).fetchone():
                raise self._build_error(f"it is corrupt: its two {column} indexes differ")
            return None
        if row[-1] != _compute_checksum(*row[:-1]) or value not in (row[0], row[3]):
            raise self._build_error("it is corrupt: a row does not match its checksum")
        return Entry(row[0], row[1], json.loads(row[2]), row[3], row[4])

    @contextmanager
    def _begin_transaction(self, is_opening: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._open_connection(is_opening) as connection, connection:
                connection.execute("BEGIN IMMEDIATE")
                if self._path:
                    if is_new := is_opening and self._path.stat().st_size == 0:
                        with suppress(OSError):  # some file systems have no permissions
                            self._path.chmod(0o600)  # whoever reads a ticket can use it
                    self._check_format(connection, is_new)
                yield connection
        except sqlite3.OperationalError as error:
            raise self._build_error(str(error)) from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise self._build_error(f"it is corrupt, or is not a ledger ({error})") from error

    @contextmanager
    def _open_connection(self, is_opening: bool) -> Iterator[sqlite3.Connection]:
        if self._path:
            # Only opening may create the file: replacing a lost one would forget every key.
            uri = f"{self._path.as_uri()}?mode={'rwc' if is_opening else 'rw'}"
            # SQLite requires a Windows share, file://host/..., to be written file:////host/...
            uri = uri.replace("file://", "file:////", not uri.startswith("file:///"))
            with closing(sqlite3.connect(uri, timeout=30, isolation_level=None, uri=True)) as file:
                file.execute("PRAGMA synchronous = EXTRA")  # flushed before the tool runs
                yield file
            return
        if self._memory_connection is None:
            memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            weakref.finalize(self, memory.close)
            self._check_format(memory, is_new=True)
            self._memory_connection = memory
        yield self._memory_connection

    def _check_format(self, connection: sqlite3.Connection, is_new: bool) -> None:
        """Refuse a foreign or newer file, and migrate an older one in the open transaction."""
        [application_id] = connection.execute("PRAGMA application_id").fetchone()
        [version] = connection.execute("PRAGMA user_version").fetchone()
        if not is_new and (application_id != APPLICATION_ID or version < 1):
            raise self._build_error("it is not a ledger file")
        if version > FORMAT:
            raise self._build_error(f"it has the newer format {version}, so upgrade toolcourse")
        if version < FORMAT:
            if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise self._build_error("it is corrupt")
            connection.create_function("compute_checksum", 5, _compute_checksum)
            for statements in _MIGRATIONS[version:]:
                for statement in statements:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {FORMAT}")

    def _build_error(self, cause: str) -> LedgerError:
        location = self._path or ":memory:"
        return LedgerError(f"Cannot use the ledger {location}: {cause}. It was not modified.")


def _build_row(entry: Entry) -> tuple[Any, ...]:
    expires = None if entry.expires is None else float(entry.expires)
    columns = entry.ticket, entry.state, json.dumps(entry.body), entry.key, expires
    return *columns, _compute_checksum(*columns)


def _compute_checksum(*columns: object) -> str:
    return hashlib.blake2b(ascii(columns).encode(), digest_size=8).hexdigest()


def generate_id() -> str:
    """Return 128 random bits as hexadecimal text."""
    return os.urandom(16).hex()


def to_canonical_json(data: object) -> bytes:
    """Return JSON that is equal for equal values: keys are sorted, and 1.0 is written as 1."""

    def parse_number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    text = json.dumps(data, default=lambda number: {"$decimal": str(number)})
    return json.dumps(json.loads(text, parse_float=parse_number), sort_keys=True).encode()


def compute_fingerprint(data: object) -> str:
    """Return the SHA-256 of the canonical JSON of `data`, in hexadecimal."""
    return hashlib.sha256(to_canonical_json(data)).hexdigest()
