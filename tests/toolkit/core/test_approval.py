"""An irreversible call runs only after approval, with its stored arguments, at most once."""

import asyncio
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from toolkit import Caller, Dispatcher, ToolCall, tool


class ApprovalFixture:
    def __init__(self):
        self.now, self.sent = 0, []

        @tool(effect="irreversible")
        def send(to: list[str], caller: Caller) -> int:
            self.sent.append((to, caller.id))
            return len(to)

        self.dispatcher = Dispatcher([send], ticket_lifetime=60, clock=lambda: self.now)
        self.call = ToolCall("send", {"to": ["kim"]}, id="call_1")
        self.pending = self.dispatcher.dispatch(self.call, Caller("u1"))
        self.ticket = self.pending.ticket


@pytest.fixture
def approval():
    return ApprovalFixture()


def test_pending_call_does_not_run_or_expose_ticket(approval):
    assert (approval.pending.status, approval.sent) == ("pending", [])
    assert approval.ticket not in approval.pending.text + repr(approval.pending)


def test_approval_ignores_later_argument_mutation(approval):
    approval.call.arguments["to"].append("stranger")
    assert approval.pending.call.arguments == {"to": ["kim"]}
    approval.pending.call.arguments["to"].append("stranger")
    response = approval.dispatcher.approve(approval.ticket)
    assert (response.value, response.call.id, approval.sent) == (1, "call_1", [(["kim"], "u1")])


def test_concurrent_approvals_execute_once(approval):
    barrier = threading.Barrier(16)

    def approve(_):
        barrier.wait()
        return approval.dispatcher.approve(approval.ticket).status

    with ThreadPoolExecutor(16) as pool:
        assert sorted(pool.map(approve, range(16))) == ["error"] * 15 + ["ok"]
    assert len(approval.sent) == 1


def test_declined_ticket_never_executes(approval):
    assert approval.dispatcher.decline(approval.ticket).status == "declined"
    assert approval.dispatcher.approve(approval.ticket).status != "ok"
    assert approval.sent == []


def test_decline_after_approval_is_error(approval):
    approval.dispatcher.approve(approval.ticket)
    assert approval.dispatcher.decline(approval.ticket).status == "error"


@pytest.mark.parametrize(("now", "status"), [(59, "ok"), (60, "declined")])
def test_ticket_expires_after_lifetime(approval, now, status):
    approval.now = now
    assert approval.dispatcher.approve(approval.ticket).status == status
    assert len(approval.sent) == (status == "ok")


def test_unknown_ticket_executes_nothing(approval):
    for ticket in ("", None, ["x"], ApprovalFixture().ticket):
        assert approval.dispatcher.approve(ticket).status == "error"
    assert approval.sent == []


def test_sync_approve_of_async_tool_keeps_ticket():
    @tool(effect="irreversible")
    async def send_async() -> int:
        return 7

    dispatcher = Dispatcher([send_async])
    ticket = dispatcher.dispatch(ToolCall("send_async")).ticket
    assert "aapprove" in str(dispatcher.approve(ticket).exception)
    assert asyncio.run(dispatcher.aapprove(ticket)).value == 7


def test_held_returns_call_only_while_ticket_is_valid(approval):
    assert approval.dispatcher.held(approval.ticket) == (approval.call, Caller("u1"))
    approval.dispatcher.held(approval.ticket)[0].arguments["to"].append("stranger")
    approval.now = 60
    assert approval.dispatcher.held(approval.ticket) is None
    approval.now = 0
    approval.dispatcher.approve(approval.ticket)
    assert approval.sent == [(["kim"], "u1")]
    assert approval.dispatcher.held(approval.ticket) is None


@pytest.mark.parametrize("id", [None, uuid.UUID(int=1)])
def test_caller_id_must_be_str(id):
    with pytest.raises(TypeError, match="id must be a str"):
        Caller(id)
