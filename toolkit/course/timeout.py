"""Run a check under time limits, on every operating system.

The check runs in its own thread. That thread has no running event loop, and the kernel can
report a verdict even if the answer blocks forever. Windows has no `SIGALRM`.
"""

import asyncio
import contextlib
import ctypes
import selectors
import sys
import threading
import time
from collections.abc import Callable

# Each call of an answer has its own budget, so a verdict does not depend on the number of calls.
CALL_CPU_SECONDS = 2.0
CALL_WALL_SECONDS = 8.0
CALL_BUDGETS_PER_CHECK = 20  # The limit of a whole check, as a multiple of the limit of one call.
_POLL_SECONDS = 0.02
_STACK_BYTES = 2 * 2**20  # Enough for the default recursion limit, and quick to exhaust.


class CheckAborted(BaseException):
    """Ends a check that cannot continue. `except Exception` does not catch it."""


class CheckThread(threading.Thread):
    """A thread in which an answer runs. Its stack has the same size on every platform."""

    def start(self) -> None:
        default_size = threading.stack_size(_STACK_BYTES)
        try:
            super().start()
        finally:
            threading.stack_size(default_size)


class _PollingSelector(selectors.DefaultSelector):
    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        return super().select(_POLL_SECONDS if timeout is None else min(timeout, _POLL_SECONDS))


def create_event_loop() -> asyncio.AbstractEventLoop:
    """Return a loop that never blocks for long: a thread that waits in C code cannot be stopped."""
    return asyncio.SelectorEventLoop(_PollingSelector())


class CallTimer:
    """Measures the CPU and wall time since the last `restart`."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._cpu_start, self._wall_start = time.process_time(), time.monotonic()

    def exceeds_limits(self, cpu_seconds: float, wall_seconds: float) -> bool:
        """Return whether either limit has been exceeded."""
        return (
            time.process_time() - self._cpu_start > cpu_seconds
            or time.monotonic() - self._wall_start > wall_seconds
        )


def is_inside_check() -> bool:
    """Return whether the calling code runs as part of a check."""
    return isinstance(threading.current_thread(), CheckThread)


def run_with_timeout[T](
    function: Callable[[], T], call_timer: CallTimer, wall_seconds: float = CALL_WALL_SECONDS
) -> T:
    """Return the result of `function`, which restarts `call_timer` before each call of an answer.

    Stop it and raise TimeoutError if one call exceeds `CALL_CPU_SECONDS` or `wall_seconds`, or
    if all calls together exceed `CALL_BUDGETS_PER_CHECK` times either limit.
    """
    results: list[T] = []

    def run() -> None:
        with contextlib.suppress(CheckAborted):
            results.append(function())

    worker = CheckThread(target=run, name="check", daemon=True)
    check_timer, module_count = CallTimer(), len(sys.modules)
    check_limits = CALL_BUDGETS_PER_CHECK * CALL_CPU_SECONDS, CALL_BUDGETS_PER_CHECK * wall_seconds
    call_timer.restart()
    worker.start()
    try:
        while worker.is_alive() and not check_timer.exceeds_limits(*check_limits):
            worker.join(_POLL_SECONDS)
            if _exceeds_recursion_limit(worker):
                _raise_in_thread(worker, RecursionError)
            # The first import of a large library takes seconds, even in a correct answer.
            if _is_importing(start_index=module_count):
                call_timer.restart()
            elif call_timer.exceeds_limits(CALL_CPU_SECONDS, wall_seconds):
                break
    finally:  # Also on a kernel interrupt.
        _stop_thread(worker)
    if not results:
        raise TimeoutError
    return results[0]


def _is_importing(start_index: int) -> bool:
    """Return whether a module at or after `start_index` in `sys.modules` is being imported."""
    specs = [getattr(module, "__spec__", None) for module in [*sys.modules.values()][start_index:]]
    return any(getattr(spec, "_initializing", False) for spec in specs)


def _exceeds_recursion_limit(worker: threading.Thread) -> bool:
    """Return whether `worker` is too deep. CPython 3.15 does not limit `f(*args)` recursion."""
    frame = sys._current_frames().get(worker.ident or 0)
    for _ in range(2 * sys.getrecursionlimit()):
        if frame is None:
            return False
        frame = frame.f_back
    return True


def _raise_in_thread(worker: threading.Thread, exception_type: type[BaseException]) -> None:
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(worker.ident or 0), ctypes.py_object(exception_type)
    )


def _stop_thread(worker: threading.Thread) -> None:
    """Raise `CheckAborted` in `worker` once, so that `finally` blocks run, then at every jump.

    A loop can catch an asynchronous exception each time, but its backward jump is outside
    its own `try` block.
    """
    if not worker.is_alive():
        return
    _raise_in_thread(worker, CheckAborted)
    worker.join(5 * _POLL_SECONDS)
    if not worker.is_alive():
        return

    def raise_in_worker(*_: object) -> None:
        if threading.get_ident() == worker.ident:
            raise CheckAborted

    monitoring = sys.monitoring
    tool_id = next(index for index in (4, 3, 2, 1) if monitoring.get_tool(index) is None)
    monitoring.use_tool_id(tool_id, "toolkit.course")
    try:
        monitoring.register_callback(tool_id, monitoring.events.JUMP, raise_in_worker)
        monitoring.set_events(tool_id, monitoring.events.JUMP)
        worker.join(1)
    finally:
        monitoring.free_tool_id(tool_id)
