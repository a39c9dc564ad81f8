"""Conditional approval, the policy hook, declines with a reason, and tickets that stay valid."""

import asyncio
import functools
import itertools

import pytest
from pydantic import BaseModel, Field

from toolkit import Agent, Caller, Context, Dispatcher, NotFound, ResumeError, ToolCall, tool
from toolkit.core import get_arguments_with_defaults
from toolkit.models import ScriptedModel

KIM, MANAGER = Caller("kim"), Caller("manager", "refunds:large")


def build_refund_tool(refunds):
    def exceeds_limit(arguments, caller):
        if arguments["cents"] > 10_000:
            raise NotFound("No order is that large.")
        return arguments["cents"] > 500 and "refunds:large" not in caller.permissions

    @tool(effect="irreversible", needs_approval=exceeds_limit)
    def refund(cents: int) -> int:
        refunds.append(cents)
        return cents

    return refund


def build_call(cents):
    return ToolCall("refund", {"cents": cents})


@pytest.mark.parametrize(
    ("cents", "caller", "status"),
    [(500, KIM, "ok"), (501, KIM, "pending"), (501, MANAGER, "ok"), (10_001, KIM, "not_found")],
)
def test_approval_depends_on_arguments_and_caller(cents, caller, status):
    response = Dispatcher([build_refund_tool(refunds := [])]).dispatch(build_call(cents), caller)
    assert (response.status, refunds) == (status, [cents] if status == "ok" else [])


@pytest.mark.parametrize("rule", [lambda *_: None, lambda *_: 1 / 0])
def test_broken_rule_or_policy_runs_nothing(rule):
    ruled = tool(effect="write", name="f", needs_approval=rule)(lambda: pytest.fail("ran"))
    policed = tool(effect="write", name="f")(lambda: pytest.fail("ran"))
    for dispatcher in (Dispatcher([ruled]), Dispatcher([policed], policy=rule)):
        response = dispatcher.dispatch(ToolCall("f"))
        assert (response.status, response.outcome_unknown) == ("error", False)
        assert response.exception


@pytest.mark.parametrize(
    ("decision", "cents", "status"),
    [("run", 1, "ok"), ("run", 501, "pending"), ("ask", 1, "pending"), ("refuse", 1, "forbidden")],
)
def test_policy_can_only_restrict(decision, cents, status):
    calls = []
    dispatcher = Dispatcher(
        [build_refund_tool([])], policy=lambda *args: calls.append(args) or decision
    )
    assert dispatcher.dispatch(ToolCall("refund", f'{{"cents": {cents}}}'), KIM).status == status
    assert calls == [(build_call(cents), KIM)]
    assert (dispatcher.screen(build_call(1), KIM) is None) == (decision == "run")


def test_policy_is_checked_again_at_approval():
    decisions = ["refuse", "run"]
    dispatcher = Dispatcher([build_refund_tool([])], policy=lambda *_: decisions.pop())
    assert (
        dispatcher.approve(dispatcher.dispatch(build_call(501), KIM).ticket).status == "forbidden"
    )


def test_call_that_needs_no_approval_waits_for_an_earlier_one_that_does():
    model = ScriptedModel([[build_call(501), build_call(1)], "Done."])
    agent = Agent(model, Dispatcher([build_refund_tool(refunds := [])]))
    run = asyncio.run(agent.run("Refund.", KIM))
    assert refunds == []
    asyncio.run(agent.resume(run, {run.waiting[0].id: True}))
    assert refunds == [501, 1]


def test_model_reads_the_reason_for_a_decline():
    dispatcher = Dispatcher([build_refund_tool([])])
    ticket = dispatcher.dispatch(build_call(501), KIM).ticket
    assert "Offer a voucher." in dispatcher.decline(ticket, reason="Offer a voucher.").text
    agent = Agent(ScriptedModel([build_call(501), lambda messages: messages[-1].text]), dispatcher)
    run = asyncio.run(agent.run("Refund.", KIM))
    answer = {"status": "declined", "message": "Too late."}
    assert "Too late." in asyncio.run(agent.resume(run, {run.waiting[0].id: answer})).text


class Gateway(BaseModel):
    url: str


@pytest.mark.parametrize("key", [None, "k"])
def test_ticket_survives_a_dispatcher_that_cannot_run_the_tool(tmp_path, key):
    async def refund(gateway: Context[Gateway]) -> int:
        return 7

    wrapped = tool(effect="irreversible")(
        functools.wraps(refund)(lambda **values: refund(**values))
    )
    path = tmp_path / "ledger.db"
    dispatcher = Dispatcher([wrapped], {"refund": {"url": "pay.example"}}, ledger=path)
    ticket = dispatcher.dispatch(ToolCall("refund"), KIM, key).ticket
    assert Dispatcher([], ledger=path).approve(ticket).status == "unknown_tool"
    assert Dispatcher([wrapped], ledger=path).approve(ticket).status == "invalid_context"
    assert "aapprove" in str(dispatcher.approve(ticket).exception)
    assert asyncio.run(dispatcher.aapprove(ticket)).value == 7
    assert asyncio.run(dispatcher.aapprove(ticket)).status == "error"


def test_pause_survives_an_agent_that_cannot_run_the_tool(tmp_path):
    model, path = ScriptedModel([build_call(501), "Done."]), tmp_path / "ledger.db"
    agent = Agent(model, Dispatcher([build_refund_tool(refunds := [])], ledger=path))
    run = asyncio.run(agent.run("Refund.", KIM))
    answers = {run.waiting[0].id: True}
    with pytest.raises(ResumeError, match="cannot run refund"):
        asyncio.run(Agent(model, Dispatcher([], ledger=path)).resume(run, answers))
    asyncio.run(agent.resume(run, answers))
    assert refunds == [501]


def test_approver_sees_the_nested_and_factory_defaults_that_run():
    numbers = itertools.count()

    class Transfer(BaseModel):
        cents: int
        currency: str = "USD"
        reference: int = Field(default_factory=lambda: next(numbers))

    @tool(effect="irreversible")
    def send(transfers: list[Transfer], urgent: bool = False) -> dict:
        return {"transfers": [transfer.model_dump() for transfer in transfers], "urgent": urgent}

    dispatcher = Dispatcher([send])
    pending = dispatcher.dispatch(ToolCall("send", {"transfers": [{"cents": 5}]}))
    shown = get_arguments_with_defaults(dispatcher.held(pending.ticket)[0], send)
    assert shown == pending.call.arguments == dispatcher.approve(pending.ticket).value
