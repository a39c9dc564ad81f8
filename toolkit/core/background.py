"""Calls that outlive their caller's wait: after a timeout or a cancellation, they keep running."""

import contextvars
import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any
lazy import asyncio
lazy from concurrent.futures import Future

SHUTDOWN_GRACE_SECONDS = 5.0


class BackgroundCalls:
    """The unfinished threads and tasks of one dispatcher, in groups."""

    def __init__(self) -> None:
        self.groups: dict[Hashable, set[Future[None]]] = {}
        self._lock = threading.Lock()

    def track_call(self, group: Hashable, work: Any) -> None:
        """Keep the future or task `work` in `group` until it is done."""
        completion: Future[None] = Future()
        completion.set_running_or_notify_cancel()  # so that no waiter can cancel it
        completion.work = work  # type: ignore[attr-defined]  # asyncio's own reference is weak

        def release_call(_: object) -> None:
            with self._lock:
                self.groups[group].remove(completion)
                if not self.groups[group]:
                    del self.groups[group]
            completion.set_result(None)

        with self._lock:
            self.groups.setdefault(group, set()).add(completion)
        work.add_done_callback(release_call)

    def get_calls(self, group: Hashable) -> list[Future[None]]:
        with self._lock:
            return list(self.groups.get(group, ()))


def start_thread[T](function: Callable[[], T]) -> Future[T]:
    """Run `function` in a daemon thread, so that a hang blocks neither other calls nor the exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run_function() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(
        target=contextvars.copy_context().run, args=[run_function], daemon=True
    ).start()
    return future


@cache
def get_write_task_class() -> type[asyncio.Task[Any]]:
    """Return the task class for writes. It is defined here so that asyncio loads on first use."""

    class WriteTask(asyncio.Task[Any]):
        def cancel(self, msg: Any = None) -> bool:
            """Delay the cancellation that `asyncio.run` sends to every task as it exits."""
            if (loop := self.get_loop()).is_running():
                return super().cancel(msg)
            loop.call_later(SHUTDOWN_GRACE_SECONDS, super().cancel, msg)
            return False

    return WriteTask
