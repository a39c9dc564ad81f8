"""Idempotent calls on a small and a large ledger, in wall time because disk I/O dominates."""

import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path

from benchmarks.timing import measure_times, print_report
from toolkit import Caller, Dispatcher, ToolCall, tool

CALL, KIM = ToolCall("add_points", '{"n": 5}'), Caller("kim")


@tool(effect="write")
def add_points(n: int) -> int:
    """Add loyalty points."""
    return n


def build_operations(path: Path, row_count: int) -> tuple[Callable, Callable, Callable]:
    dispatcher, keys = Dispatcher([add_points], ledger=path), count()
    dispatcher.dispatch(CALL, KIM, key="first")
    with closing(sqlite3.connect(path)) as db, db:  # copies of a real row, with random keys
        insert_copy = (
            "INSERT INTO entries SELECT lower(hex(randomblob(16))), state, body,"
            " lower(hex(randomblob(32))), expires, checksum FROM entries WHERE rowid = 1"
        )
        db.executemany(insert_copy, [()] * (row_count - 1))

    def dispatch_new_key() -> None:
        response = dispatcher.dispatch(CALL, KIM, key=str(next(keys)))
        assert response.value == 5 and not response.repeated

    def dispatch_repeat() -> None:
        assert dispatcher.dispatch(CALL, KIM, key="first").repeated

    return dispatch_new_key, dispatch_repeat, lambda: Dispatcher([add_points], ledger=path)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        operations_by_size = {
            row_count: build_operations(Path(directory, f"{row_count}.db"), row_count)
            for row_count in (100, 100_000)
        }
        for index, title in enumerate(["A call with a new key", "A repeat", "Opening the ledger"]):
            calls = {
                f"toolkit, {row_count:,} rows": operations[index]
                for row_count, operations in operations_by_size.items()
            }
            # No batching and few rounds, so that the small ledger stays small.
            print_report(
                title, measure_times(calls, rounds=21, batch=0, clock=time.perf_counter), "ms"
            )
