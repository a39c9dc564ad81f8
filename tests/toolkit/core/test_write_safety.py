"""A write is not torn, reordered or hidden, and results and hung reads are limited."""

import asyncio
import json
import math
import threading
from enum import Enum

import pytest

from toolkit import Agent, Caller, Dispatcher, OutcomeUnknownError, Retry, ToolCall, tool
from toolkit.core import execution
from toolkit.models import ScriptedModel


@pytest.mark.parametrize("timeout", [None, 30])
def test_cancelled_write_finishes_even_when_the_event_loop_exits(timeout):
    steps = []

    @tool(effect="write", timeout=timeout)
    async def transfer() -> None:
        steps.append("debit")
        async with asyncio.timeout(30):
            await asyncio.sleep(0.05)
        steps.append("credit")

    async def cancel_transfer():
        task = asyncio.create_task(dispatcher.adispatch(ToolCall("transfer"), Caller("kim"), "k"))
        await asyncio.sleep(0)
        task.cancel()

    dispatcher = Dispatcher([transfer], ledger=":memory:")
    asyncio.run(cancel_transfer())
    assert steps == ["debit", "credit"]
    assert dispatcher.dispatch(ToolCall("transfer"), Caller("kim"), "k").status == "ok"


def test_write_can_still_use_its_own_timeout():
    @tool(effect="write")
    async def send() -> str:
        try:
            await asyncio.wait_for(asyncio.Event().wait(), 0.01)
        except TimeoutError:
            return "gave up"

    assert asyncio.run(Dispatcher([send]).adispatch(ToolCall("send"))).value == "gave up"


@pytest.mark.parametrize("method", ["dispatch", "adispatch"])
def test_write_never_overtakes_one_that_timed_out(method, monkeypatch):
    release, prices = threading.Event(), []

    @tool(effect="write", timeout=0.3)
    def set_price(cents: int) -> None:
        if cents == 100:
            release.wait(30)
        prices.append(cents)

    def send(cents, user="kim"):
        result = getattr(dispatcher, method)(
            ToolCall("set_price", {"cents": cents}), Caller(user), str(cents)
        )
        return asyncio.run(result) if method == "adispatch" else result

    dispatcher = Dispatcher([set_price], ledger=":memory:")
    assert send(100).status == "timeout"
    with monkeypatch.context() as patch:
        patch.setattr(execution, "DEFAULT_WRITE_WAIT_SECONDS", 0)
        blocked = send(200)
    assert ("not run" in blocked.message, blocked.outcome_unknown) == (True, False)
    assert send(300, "lee").status == "ok"
    threading.Timer(0.05, release.set).start()
    assert send(200).status == "ok"
    assert prices == [300, 100, 200]


@pytest.mark.parametrize("error", [ConnectionError("private"), OutcomeUnknownError("No receipt.")])
def test_model_is_told_that_a_failed_write_may_have_happened(error):
    attempts = []

    @tool(effect="write", side="client")
    def book() -> None:
        attempts.append(1)
        raise error

    response = Dispatcher([book], retry=Retry(first_delay=0)).dispatch(ToolCall("book"))
    assert (json.loads(response.text)["outcome_unknown"], attempts) == (True, [1])
    assert "may have taken effect" in response.message
    assert "private" not in response.text
    agent = Agent(ScriptedModel([ToolCall("book"), "Done."]), Dispatcher([book]))
    for answer in (response, response.text, json.loads(response.text)):
        run = asyncio.run(agent.run("Book."))
        [result] = asyncio.run(agent.resume(run, {run.waiting[0].id: answer})).responses
        assert (result.outcome_unknown, result.text) == (True, response.text)


def test_hung_reads_of_one_tool_are_limited(monkeypatch):
    monkeypatch.setattr(execution, "MAX_HUNG_READS", 2)
    release = threading.Event()
    hang = tool(effect="read", name="hang", timeout=0.01)(lambda: release.wait(30))
    dispatcher = Dispatcher([hang, tool(effect="read", name="ping")(lambda: 1)])
    statuses = [dispatcher.dispatch(ToolCall(name)).status for name in ("hang",) * 3 + ("ping",)]
    release.set()
    assert statuses == ["timeout", "timeout", "error", "ok"]


def test_large_result_is_withheld_with_advice_to_paginate():
    export = tool(effect="read", name="export")(lambda: "x" * 200_000)
    response = Dispatcher([export]).dispatch(ToolCall("export"))
    assert (response.status, response.gate, response.value) == ("error", "result", None)
    assert "one page at a time" in response.message
    assert (
        Dispatcher([export], max_result_chars=200_002).dispatch(ToolCall("export")).status == "ok"
    )


@pytest.mark.parametrize("value", [frozendict(average=math.nan), Enum("Score", {"A": math.nan}).A])
def test_nested_nan_is_withheld(value):
    get_average = tool(effect="read", name="get_average")(lambda: [value])
    assert Dispatcher([get_average]).dispatch(ToolCall("get_average")).gate == "result"


@pytest.mark.parametrize("is_async", [False, True])
def test_interrupt_while_recording_a_result_does_not_free_the_key(monkeypatch, is_async):
    payments = []

    @tool(effect="write")
    def pay() -> None:
        payments.append(1)

    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    dispatcher, request = Dispatcher([pay], ledger=":memory:"), (ToolCall("pay"), Caller("u"), "k")
    monkeypatch.setattr(dispatcher.ledger, "update_entry", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        dispatcher.adispatch(*request).send(None) if is_async else dispatcher.dispatch(*request)
    monkeypatch.undo()
    assert dispatcher.dispatch(*request).outcome_unknown
    assert payments == [1]


@pytest.mark.parametrize("key", [None, "k"])
def test_approval_cancelled_behind_an_earlier_write_keeps_its_ticket(key):
    @tool(effect="write", timeout=0.01)
    async def block() -> None:
        await release.wait()

    @tool(effect="irreversible")
    def pay() -> str:
        return "paid"

    async def cancel_then_approve_call():
        ticket = dispatcher.dispatch(ToolCall("pay"), Caller("u"), key).ticket
        await dispatcher.adispatch(ToolCall("block"), Caller("u"))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(dispatcher.aapprove(ticket), 0.01)
        release.set()
        return await dispatcher.aapprove(ticket)

    release, dispatcher = asyncio.Event(), Dispatcher([block, pay], ledger=":memory:")
    assert asyncio.run(cancel_then_approve_call()).value == "paid"
