"""The run gate: execute a validated call, with its timeout and retries."""

import random
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import CoroutineType
from typing import Any
lazy import asyncio
lazy from concurrent import futures

from toolkit.core import idempotency
from toolkit.core.background import BackgroundCalls, get_write_task_class, start_thread
from toolkit.core.context import copy_data
from toolkit.core.ledger import Entry, Ledger, LedgerError
from toolkit.core.messages import (
    Caller,
    CallRejectedError,
    Gate,
    Response,
    Status,
    ToolCall,
    TryAgain,
)
from toolkit.core.results import describe_exception
from toolkit.core.tools import Tool, validate_timeout

MAX_HUNG_READS = 32  # threads for each tool
DEFAULT_WRITE_WAIT_SECONDS = 5.0

_READ_TIMEOUT = CallRejectedError(
    Gate.RUN,
    Status.TIMEOUT,
    "The tool did not answer in time. It changes nothing, so it is safe to ask again.",
)
_WRITE_TIMEOUT = CallRejectedError(
    Gate.RUN,
    Status.TIMEOUT,
    "The tool did not answer in time and may still finish, so its outcome is unknown. "
    "Check whether it took effect before asking for it again.",
    outcome_unknown=True,
)


@dataclass(slots=True)
class ValidatedCall:
    """A call that passed the gates. `arguments` includes the injected caller and context."""

    call: ToolCall
    caller: Caller | None
    tool: Tool[..., Any]
    arguments: dict[str, Any]
    secrets: tuple[str, ...]
    entry: Entry | None = None  # its "started" entry, if it has an idempotency key
    ticket_entry: Entry | None = None  # its "waiting" entry, if it was approved


@dataclass(frozen=True)
class Retry:
    """Exponential backoff with full jitter. `attempts` includes the first; delays are seconds."""

    attempts: int = 3
    first_delay: float = 0.2
    max_delay: float = 5.0
    sleep: Callable[[float], object] | None = None  # by default time.sleep or asyncio.sleep
    random: Callable[[], float] = random.random

    def __post_init__(self) -> None:
        for name, minimum in (("attempts", 1), ("first_delay", 0), ("max_delay", 0)):
            if not (value := getattr(self, name)) >= minimum:
                raise ValueError(f"{name} must be >= {minimum}, got {value!r}.")

    def iter_delays(self) -> Iterator[float]:
        """Yield the delay before each retry: a random fraction of a limit that doubles."""
        limit = self.first_delay
        for _ in range(self.attempts - 1):
            yield self.random() * min(limit, self.max_delay)
            limit *= 2


class _NotStartedError(Exception):
    """The function cannot start, so the call's key and ticket must stay usable."""


class Executor:
    """Runs validated calls. `execute` and `aexecute` take the same steps."""

    def __init__(
        self, ledger: Ledger, timeout: float | None, retry: Retry | None, max_result_chars: int
    ) -> None:
        if not isinstance(retry, Retry | None):
            raise TypeError(f"retry must be a Retry, as in Retry(attempts=3), got {retry!r}.")
        if not (isinstance(max_result_chars, int) and max_result_chars >= 1):
            raise ValueError(f"max_result_chars must be an int >= 1, got {max_result_chars!r}.")
        self._ledger, self._retry, self._timeout = ledger, retry, validate_timeout(timeout)
        self.max_result_chars = max_result_chars
        self._background = BackgroundCalls()

    def execute(self, job: ValidatedCall) -> Response:
        """Run `job` in this thread, or in a new one if it has a timeout."""
        may_have_run = False
        try:
            if self._background.groups and (writes := self._get_earlier_writes(job)):
                futures.wait(writes, self._get_write_wait(job))
            delays = self._retry and self._retry.iter_delays()
            while True:
                may_have_run = True
                response = self._attempt_call(job)
                if not delays or (delay := self._get_retry_delay(job, response, delays)) is None:
                    return self._record_response(job, response) if job.entry else response
                may_have_run = False
                (getattr(self._retry, "sleep", None) or time.sleep)(delay)
        except _NotStartedError as error:
            return self._release_call(job, error.args[0])
        except BaseException:
            self._release_interrupted_call(job, may_have_run)
            raise

    async def aexecute(self, job: ValidatedCall, thread: bool = False) -> Response:
        """Run `job` in the event loop. A synchronous function with `thread` gets a new thread."""
        may_have_run = False
        try:
            if self._background.groups and (writes := self._get_earlier_writes(job)):
                await asyncio.wait(
                    map(asyncio.wrap_future, writes), timeout=self._get_write_wait(job)
                )
            delays = self._retry and self._retry.iter_delays()
            while True:
                may_have_run = True
                response = await self._aattempt_call(job, thread)
                if not delays or (delay := self._get_retry_delay(job, response, delays)) is None:
                    return self._record_response(job, response) if job.entry else response
                may_have_run = False
                pause = (getattr(self._retry, "sleep", None) or asyncio.sleep)(delay)
                if isinstance(pause, CoroutineType):
                    await pause
        except _NotStartedError as error:
            return self._release_call(job, error.args[0])
        except BaseException:
            self._release_interrupted_call(job, may_have_run)
            raise

    def _attempt_call(self, job: ValidatedCall) -> Response:
        if self._background.groups:
            self._check_background(job)
        if timeout := job.tool.timeout or self._timeout:
            work = start_thread(lambda: self._call_function(job))
            try:
                result = work.result(timeout)
            except TimeoutError:
                return self._stop_waiting(job, work)
            except BaseException:
                self._stop_waiting(job, work)
                raise
        else:
            result = self._call_function(job)
        if isinstance(result, Response):
            return result
        result.close()
        message = "This tool is async: use `await dispatcher.adispatch(...)` or `aapprove(...)`."
        raise _NotStartedError(TypeError(message))

    async def _aattempt_call(self, job: ValidatedCall, thread: bool) -> Response:
        if self._background.groups:
            self._check_background(job)
        timeout = job.tool.timeout or self._timeout
        deadline = timeout and asyncio.get_running_loop().time() + timeout
        if (timeout or thread) and not job.tool.is_async:
            result = await self._wait_for_result(
                job, start_thread(lambda: self._call_function(job)), deadline
            )
        else:
            result = self._call_function(job)
        if isinstance(result, Response):
            return result
        if job.tool.effect == "read" and not timeout:
            return await self._await_function(job, result)
        # In its own task, a write is not aborted halfway when this one is cancelled.
        task_class = asyncio.Task if job.tool.effect == "read" else get_write_task_class()
        task = task_class(
            self._await_function(job, result), loop=asyncio.get_running_loop(), eager_start=True
        )
        response: Response = (
            task.result() if task.done() else await self._wait_for_result(job, task, deadline)
        )
        return response

    def _call_function(self, job: ValidatedCall) -> Response | CoroutineType[Any, Any, Any]:
        """Return the response, or the coroutine that an async function returned."""
        try:
            # An attempt may modify its arguments, and a retry must not see that.
            value = job.tool.function(
                **(copy_data(job.arguments) if self._retry else job.arguments)
            )
        except (Exception, SystemExit) as error:  # an interrupt or a cancellation propagates
            return _build_failure(job, error)
        if type(value) is CoroutineType:
            return value
        return job.tool.return_type.build_response(
            job.call, value, job.secrets, self.max_result_chars
        )

    async def _await_function(self, job: ValidatedCall, coroutine: Any) -> Response:
        try:
            value = await coroutine
        except (Exception, SystemExit) as error:
            return _build_failure(job, error)
        return job.tool.return_type.build_response(
            job.call, value, job.secrets, self.max_result_chars
        )

    async def _wait_for_result(self, job: ValidatedCall, work: Any, deadline: float | None) -> Any:
        try:
            async with asyncio.timeout_at(deadline):
                return await asyncio.shield(asyncio.wrap_future(work))
        except TimeoutError:
            return self._stop_waiting(job, work)
        except asyncio.CancelledError:
            self._stop_waiting(job, work)
            raise

    def _stop_waiting(self, job: ValidatedCall, work: Any) -> Response:
        """Cancel a read, but let a write finish: half a write is worse than a late one."""

        def record_late_response(_: object) -> None:
            if work.cancelled() or work.exception():
                return
            if isinstance(result := work.result(), Response):
                self._record_response(job, result)
            else:
                result.close()

        if job.tool.effect == "read":
            work.cancel()  # which a thread ignores
            response = _READ_TIMEOUT.to_response(job.call)
            response.outcome_unknown = True
        else:
            work.add_done_callback(record_late_response)
            response = _WRITE_TIMEOUT.to_response(job.call)
        if job.tool.effect != "read" or isinstance(work, futures.Future):
            self._background.track_call(_get_group(job), work)
        return response

    def _get_earlier_writes(self, job: ValidatedCall) -> list[Any]:
        return [] if job.tool.effect == "read" else self._background.get_calls(_get_group(job))

    def _get_write_wait(self, job: ValidatedCall) -> float:
        return max(job.tool.timeout or self._timeout or 0, DEFAULT_WRITE_WAIT_SECONDS)

    def _check_background(self, job: ValidatedCall) -> None:
        """Raise _NotStartedError if `job` could overtake a write, or would add to hung threads."""
        unfinished_count = len(self._background.get_calls(_get_group(job)))
        if job.tool.effect != "read" and unfinished_count:
            message = "An earlier write is still in progress, so this one was not run."
            raise _NotStartedError(TryAgain(message))
        if unfinished_count >= MAX_HUNG_READS:
            message = "Too many earlier calls to this tool have not ended, so this one was not run."
            raise _NotStartedError(TryAgain(message))

    def _get_retry_delay(
        self, job: ValidatedCall, response: Response, delays: Iterator[float]
    ) -> float | None:
        """Return the next of `delays`, or None if `response` is final."""
        if job.tool.effect == "read":
            can_retry = response.outcome_unknown or isinstance(response.exception, TryAgain)
        else:
            can_retry = job.entry is not None and isinstance(response.exception, TryAgain)
        return next(delays, None) if can_retry else None

    def _record_response(self, job: ValidatedCall, response: Response) -> Response:
        if job.entry:
            idempotency.record_response(self._ledger, job.entry, job.tool, response)
        return response

    def _release_call(self, job: ValidatedCall, error: Exception) -> Response:
        """Undo the ledger's changes for a call that did not start."""
        ticket = job.ticket_entry
        if job.entry and ticket:
            self._ledger.update_entry(job.entry, "waiting", ticket.body)
        elif job.entry:
            self._ledger.remove_entry(job.entry)
        elif ticket:
            self._ledger.add_entry(ticket)
        return describe_exception(Gate.RUN, error).to_response(job.call)

    def _release_interrupted_call(self, job: ValidatedCall, may_have_run: bool) -> None:
        """After an interrupt or a cancellation, undo the claim unless a write may have happened."""
        if not may_have_run:
            with suppress(LedgerError):
                self._release_call(job, TryAgain())
        elif job.tool.effect == "read":
            self._record_response(job, _build_failure(job, TryAgain()))


def _build_failure(job: ValidatedCall, error: BaseException) -> Response:
    is_write = job.tool.effect != "read"
    response = describe_exception(Gate.RUN, error, job.secrets, is_write).to_response(job.call)
    response.outcome_unknown |= response.crashed
    return response


def _get_group(job: ValidatedCall) -> Hashable:
    """Reads are limited for each tool, and writes are ordered for each caller."""
    if job.tool.effect == "read":
        return "read", job.tool.name
    return "write", job.caller and job.caller.id
