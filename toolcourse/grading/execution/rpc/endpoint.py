"""Requests and replies. One process runs at a time, and requests nest like function calls.

A message is `[kind, metadata, updates, values]`. Its kind is an operation, "return" or "raise".
"""

import asyncio
import operator
import threading
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from toolcourse.grading.execution.rpc import proxies
from toolcourse.grading.execution.rpc.channel import Channel, ChannelError
from toolcourse.grading.execution.rpc.codec import Codec
from toolkit.course.attempt import await_result

type Reply = tuple[str, list[Any]]  # "return" or "raise", and the values of the message.

OPERATIONS: dict[str, Callable[..., Any]] = {
    "getattr": getattr,
    "setattr": setattr,
    "getitem": operator.getitem,
    "iter": iter,
    "next": next,
    "len": len,
    "bool": bool,
    "str": str,
    "repr": repr,
    "eq": operator.eq,
    "isinstance": isinstance,
}


def is_loop_running() -> bool:
    """Return whether an event loop is running in this thread."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def run_awaitable[T](awaitable: Awaitable[T]) -> T:
    """Return the result of `awaitable`, also when this thread's event loop is blocked on us."""
    if not is_loop_running():
        return asyncio.run(await_result(awaitable))
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(asyncio.run, await_result(awaitable)).result()


class Endpoint(Codec):
    """One side of the connection. Any thread may send a request."""

    def __init__(self, channel: Channel) -> None:
        super().__init__()
        self._channel = channel
        self._lock = threading.RLock()  # Released only while a request is being executed.
        self._depth_changed = threading.Condition(self._lock)
        self._lock_owner: int | None = None
        self._depth = 0  # The number of our requests that have no reply yet.
        self.is_closed = False

    @abstractmethod
    def _execute_request(self, operation: str, values: list[Any]) -> Reply:
        """Execute a request of the peer."""

    @abstractmethod
    def _build_metadata(self, kind: str) -> Any:
        """Return the metadata of an outgoing message. This runs before anything is encoded."""

    @abstractmethod
    def _apply_metadata(self, metadata: Any) -> None:
        """Process the metadata of an incoming message. This runs before anything is decoded."""

    def request(self, operation: str, *values: Any) -> Any:
        """Have the peer apply `operation` to `values`; return its result or raise its exception.

        Raise ChannelError if the connection is lost.
        """
        if self._lock_owner == threading.get_ident():
            raise RuntimeError("A remote object cannot be used while a message is being encoded.")
        with self._lock:
            self._lock_owner = threading.get_ident()
            self._depth += 1
            try:
                self._send_message(operation, values)
                kind, results = self._serve_requests()
            finally:
                self._lock_owner = None
                self._depth -= 1
                self._depth_changed.notify_all()
        if kind == "return" and results:
            return results[0]
        raise self._get_exception(results)

    def _get_exception(self, results: list[Any]) -> BaseException:
        if results and issubclass(type(results[0]), BaseException):
            error: BaseException = results[0]
            return error
        self.is_closed = True
        return ChannelError()

    def _serve_requests(self) -> Reply:
        """With the lock held, execute the peer's requests until a reply arrives; return that."""
        depth, thread_id = self._depth, threading.get_ident()
        while True:
            kind, values = self._receive_message()
            if kind in ("return", "raise"):
                return kind, values
            self._lock_owner = None
            self._lock.release()
            try:
                reply = self._execute_request(kind, values)
            finally:
                self._lock.acquire()
                while self._depth != depth:  # Another thread's request is nested inside this one.
                    self._depth_changed.wait()
                self._lock_owner = thread_id
            self._send_reply(reply)

    def _send_reply(self, reply: Reply) -> None:
        try:
            self._send_message(*reply)
        except Exception as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
            self._send_message(
                "raise", [ValueError(f"The value cannot be sent to the grader: {cause}")]
            )

    def _send_message(self, kind: str, values: Any) -> None:
        if self.is_closed:
            raise ChannelError
        metadata = self._build_metadata(kind)
        shared_count = len(self._shared)
        try:
            self._channel.send([kind, metadata, self._encode_updates(), self._encode_all(values)])
        except ChannelError:
            self.is_closed = True
            raise
        except Exception:
            self._truncate_shared(shared_count)
            raise

    def _receive_message(self) -> Reply:
        try:
            kind, metadata, updates, nodes = self._channel.receive()
            self._apply_metadata(metadata)
            self._apply_updates(updates)
            return kind, self._decode_all(nodes)
        except (ChannelError, Exception) as error:
            self.is_closed = True
            raise ChannelError from error

    def _build_subclass_copy(self, name: str, value: Any) -> object:
        self._has_remote_state = True
        return proxies.build_subclass_copy(self.request, name, value)
