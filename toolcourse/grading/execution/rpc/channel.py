"""JSON messages over a pair of pipes, one message per line."""

import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from toolkit.course.timeout import CheckAborted

MAX_MESSAGE_BYTES = 16 * 2**20
HEARTBEAT = ["heartbeat"]

_encode_json = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":")
).encode
_decode_json = json.JSONDecoder().raw_decode


class ChannelError(CheckAborted):
    """The peer closed the channel, or sent a malformed message."""


class Channel:
    """One end of a connection. `on_heartbeat` is called for each `HEARTBEAT` received."""

    def __init__(
        self, read_fd: int, write_fd: int, on_heartbeat: Callable[[], None] = lambda: None
    ) -> None:
        self._reader = os.fdopen(read_fd, "rb")
        self._writer = os.fdopen(write_fd, "wb")
        self._write_lock = threading.Lock()
        self._on_heartbeat = on_heartbeat

    def send(self, message: list[Any]) -> None:
        """Write `message`. Raise ValueError if it is too long, ChannelError if the write fails."""
        line = (_encode_json(message) + "\n").encode(errors="surrogatepass")
        if len(line) > MAX_MESSAGE_BYTES:
            raise ValueError(f"The message exceeds {MAX_MESSAGE_BYTES} bytes.")
        try:
            with self._write_lock:
                self._writer.write(line)
                self._writer.flush()
        except (OSError, ValueError) as error:
            raise ChannelError from error

    def receive(self) -> list[Any]:
        """Block until the next message, and return it. Raise ChannelError if there is none."""
        while True:
            try:
                line = self._reader.readline(MAX_MESSAGE_BYTES)
                message, _ = _decode_json(line.decode(errors="surrogatepass"))
            except (OSError, ValueError, RecursionError) as error:
                raise ChannelError from error
            if not (isinstance(message, list) and message and isinstance(message[0], str)):
                raise ChannelError
            if message != HEARTBEAT:
                return message
            self._on_heartbeat()

    def close(self) -> None:
        self._reader.close()
        with suppress(OSError):  # It flushes again what a failed `send` left in the buffer.
            self._writer.close()
