"""The events of one run, in memory that the checker and the launcher share.

The worker has no access to it. Events that were appended before a crash remain readable.
"""

import json
import mmap
from pathlib import Path
from struct import Struct
from typing import Any

_SIZE = 4 * 2**20
_HEADER = Struct("<II")  # The length of the events in bytes, and the heartbeat count.


class EventLog:
    """An append-only list of JSON arrays. The checker writes it, and the launcher reads it."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        with path.open("x+b" if create else "r+b") as file:
            if create:
                file.truncate(_SIZE)
            self._memory = mmap.mmap(file.fileno(), _SIZE)

    def append(self, *event: object) -> None:
        """Add an event and a heartbeat. Raise IndexError if the log is full."""
        data = json.dumps(event).encode() + b","
        length, heartbeat_count = _HEADER.unpack_from(self._memory)
        start = _HEADER.size + length
        self._memory[start : start + len(data)] = data
        # The length is written last, so a reader never sees a partial event.
        self._memory[: _HEADER.size] = _HEADER.pack(length + len(data), heartbeat_count + 1)

    def record_heartbeat(self) -> None:
        """Report progress, which restarts the launcher's timers."""
        length, heartbeat_count = _HEADER.unpack_from(self._memory)
        self._memory[: _HEADER.size] = _HEADER.pack(length, heartbeat_count + 1)

    def get_heartbeat_count(self) -> int:
        return int(_HEADER.unpack_from(self._memory)[1])

    def read_events(self) -> list[Any]:
        length, _ = _HEADER.unpack_from(self._memory)
        return list(json.loads(b"[%b]" % self._memory[_HEADER.size : _HEADER.size + length][:-1]))

    def close(self) -> None:
        self._memory.close()
