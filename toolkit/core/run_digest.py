"""The digest of a paused run, which detects any change between the pause and the resume."""

import copy
from operator import attrgetter
from typing import Any
lazy import hashlib

from toolkit.core.ledger import compute_fingerprint, to_canonical_json
from toolkit.core.run import Run

_get_message_fields = attrgetter("role", "text", "raw", "cut_off", "call_id", "name", "status")
_get_call_fields = attrgetter("name", "arguments", "id")


class _ListDigest:
    """The SHA-256 of a list. It reuses the state of an earlier digest whose rows are a prefix."""

    def __init__(self, rows: list[Any], earlier: _ListDigest | None) -> None:
        self.rows: list[Any] = []
        self.state = hashlib.sha256()
        if earlier and rows[: len(earlier.rows)] == earlier.rows:
            self.rows, self.state = earlier.rows.copy(), earlier.state.copy()
        if new_rows := rows[len(self.rows) :]:
            self.state.update(to_canonical_json(new_rows)[1:-1] + b", ")
            self.rows += copy.deepcopy(new_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ([], None)  # a hash state cannot be copied, and this is only a cache


def compute_run_digest(run: Run) -> str:
    """Return the digest of all that `run.to_json()` saves. Only new messages are serialized."""
    tables: tuple[list[Any], ...] = (
        list(map(_get_message_fields, run.messages)),
        [
            (index, *_get_call_fields(call))
            for index, m in enumerate(run.messages)
            for call in m.calls
        ],
        list(run.trace),
    )
    run.digest_cache = list(map(_ListDigest, tables, run.digest_cache or [None] * 3, strict=True))
    return compute_fingerprint([run.get_header(), *(d.state.hexdigest() for d in run.digest_cache)])
