"""Timeouts and retries never duplicate a side effect."""

import asyncio
import collections
import threading
import time

import pytest
from pydantic import BaseModel

from tests.support.payments import KIM
from toolkit import Dispatcher, NotFound, Retry, ToolCall, TryAgain, tool

CALL = ToolCall("run_operation")


@pytest.fixture(params=["dispatch", "adispatch"])
def dispatch_call(request):
    if request.param == "dispatch":
        return Dispatcher.dispatch
    return lambda dispatcher, *args: asyncio.run(dispatcher.adispatch(*args))


def build_dispatcher(function, effect, timeout=None, **options):
    defined_tool = tool(effect=effect, name="run_operation", timeout=timeout)(function)
    return Dispatcher([defined_tool], ledger=":memory:", **options)


@pytest.mark.parametrize(
    ("effect", "key", "error", "attempts"),
    [
        ("read", None, TryAgain, 5),
        ("read", None, ConnectionError, 5),
        ("read", None, NotFound, 1),
        ("write", "k", TryAgain, 5),
        ("write", "k", ConnectionError, 1),
        ("write", "k", TimeoutError, 1),
        ("write", None, TryAgain, 1),
        ("write", None, ConnectionError, 1),
    ],
)
def test_retry_depends_on_effect_key_and_error(dispatch_call, effect, key, error, attempts):
    received, delays = [], []

    def run_operation(items: list[int]):
        received.append(items.pop())  # each attempt must get unmutated arguments
        raise error

    retry = Retry(5, first_delay=1, max_delay=6, sleep=delays.append, random=lambda: 0.5)
    response = dispatch_call(
        build_dispatcher(run_operation, effect, 30, retry=retry),
        ToolCall("run_operation", {"items": [1]}),
        KIM,
        key,
    )
    assert (received, delays) == ([1] * attempts, [0.5, 1, 2, 3][: attempts - 1])
    assert isinstance(response.exception, error)


def test_approved_call_is_retried_and_exhaustion_releases_key():
    outcomes = [7, TryAgain(), TryAgain(), TryAgain()]

    def run_operation() -> int:
        if isinstance(outcome := outcomes.pop(), Exception):
            raise outcome
        return outcome

    dispatcher = build_dispatcher(run_operation, "irreversible", retry=Retry(2, first_delay=0))
    for status in ("error", "ok"):
        assert dispatcher.approve(dispatcher.dispatch(CALL, KIM, "k").ticket).status == status
    assert dispatcher.dispatch(CALL, KIM, "k").value == 7


def test_timed_out_write_is_not_retried_and_its_result_is_recorded(dispatch_call):
    release, executions = threading.Event(), []

    def run_operation() -> int:
        executions.append(threading.current_thread())
        release.wait(30)
        return 7

    dispatcher = build_dispatcher(run_operation, "write", timeout=0.02, retry=Retry(first_delay=0))
    timed_out = dispatch_call(dispatcher, CALL, KIM, "k")
    assert (timed_out.status, timed_out.outcome_unknown) == ("timeout", True)
    assert "may still finish" in timed_out.text
    assert "in progress" in dispatch_call(dispatcher, CALL, KIM, "k").text
    release.set()
    while not executions:
        time.sleep(0.001)
    executions[0].join()
    assert (dispatch_call(dispatcher, CALL, KIM, "k").value, len(executions)) == (7, 1)


@pytest.mark.parametrize(("effect", "expected_log"), [("write", ["finished"]), ("read", [])])
def test_timeout_lets_async_write_finish_and_cancels_read(effect, expected_log):
    async def main():
        release, log = asyncio.Event(), []

        async def run_operation() -> int:
            await release.wait()
            log.append("finished")
            return 7

        dispatcher = build_dispatcher(run_operation, effect, timeout=0.01)
        assert (await dispatcher.adispatch(CALL, KIM, "k")).status == "timeout"
        release.set()
        for _ in range(5):
            await asyncio.sleep(0)
        assert log == expected_log
        repeat = await dispatcher.adispatch(CALL, KIM, "k")
        assert (repeat.value, repeat.repeated) == (7, effect == "write")

    asyncio.run(main())


def test_timed_out_read_is_retried(dispatch_call):
    release, delays = threading.Event(), [0, 30]
    dispatcher = build_dispatcher(
        lambda: release.wait(delays.pop()), "read", 0.5, retry=Retry(first_delay=0)
    )
    assert (dispatch_call(dispatcher, CALL).value, delays) == (False, [])
    release.set()


def test_cancellation_between_attempts_releases_key():
    executions = []

    def run_operation():
        executions.append(1)
        if len(executions) == 1:
            raise TryAgain

    dispatcher = build_dispatcher(
        run_operation, "write", retry=Retry(first_delay=30, random=lambda: 1)
    )
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(dispatcher.adispatch(CALL, KIM, "k"), 0.05))
    assert dispatcher.dispatch(CALL, KIM, "k").status == "ok"


def test_sync_wrapper_of_async_function_supports_timeout():
    dispatcher = build_dispatcher(lambda: asyncio.sleep(0, 7), "write", timeout=30)
    assert asyncio.run(dispatcher.adispatch(CALL)).value == 7


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf"), "5"])
def test_invalid_timeout_is_rejected(timeout):
    with pytest.raises(ValueError, match="timeout"):
        Dispatcher([], timeout=timeout)


def test_retry_policy_does_not_alter_arguments():
    class Filter(BaseModel):
        name: str | None = None
        size: int | None = None

    @tool(effect="read")
    def find(where: Filter, counts: collections.Counter[str]) -> list:
        return [where.model_dump(exclude_unset=True), counts["a"], counts["absent"]]

    call = ToolCall("find", {"where": {"size": 2}, "counts": {"a": 3}})
    assert Dispatcher([find], retry=Retry()).dispatch(call).value == [{"size": 2}, 3, 0]
