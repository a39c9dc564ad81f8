"""A call with an idempotency key takes effect at most once per caller."""

import asyncio
import datetime as dt
from typing import Annotated, Any

import pytest
from pydantic import AfterValidator, BaseModel, Field

from tests.support.payments import KIM, PAY, REFUND, PaymentFixture, run_concurrently
from toolkit import Caller, Dispatcher, NotFound, OutcomeUnknownError, ToolCall, Trace, tool


@pytest.fixture
def payments(tmp_path):
    return PaymentFixture(tmp_path)


def build_keyed_writer(function):
    dispatcher = Dispatcher(
        [tool(effect="write", name="run_operation")(function)], ledger=":memory:"
    )
    return dispatcher, lambda arguments="{}": dispatcher.dispatch(
        ToolCall("run_operation", arguments), KIM, "k"
    )


def test_concurrent_calls_with_one_key_execute_once(payments):
    responses = run_concurrently(16, lambda: payments.dispatcher.dispatch(PAY, KIM, key="k"))
    assert payments.effects == ["kim paid 5"]
    assert sum(not response.repeated for response in responses) == 1
    assert all(response.status == "ok" or response.outcome_unknown for response in responses)


def test_repeat_during_first_call_reports_in_progress():
    nested_responses = []
    _, send = build_keyed_writer(lambda: nested_responses.append(send()))
    assert send().status == "ok"
    assert ["in progress" in response.message for response in nested_responses] == [True]


def test_key_accepts_equal_arguments_and_rejects_different_ones():
    executions = []

    def note(a: Any, b: Any) -> int:
        executions.append(a)
        return len(executions)

    _, send = build_keyed_writer(note)
    assert send({"a": 1, "b": {"x": "é", "y": 2}}).value == 1
    assert send('{ "b": {"y": 2.0, "x": "\\u00e9"}, "a": 1 }').value == 1
    for a in (True, "1", 1.5, [1]):
        assert "different call" in send({"a": a, "b": {"x": "é", "y": 2}}).message
    assert executions == [1]


def test_key_is_bound_to_its_tool(payments):
    payments.dispatcher.dispatch(PAY, KIM, key="k")
    other = payments.dispatcher.dispatch(ToolCall("refund", PAY.arguments), KIM, key="k")
    assert (other.status, other.ticket) == ("error", None)


def test_keys_are_scoped_to_caller(payments):
    pairs = [("a", "b:c"), ("a:b", "c"), ("b", "c"), ("a", "c"), ("\ud7ff", "\ud800")]
    for caller_id, key in pairs:
        response = payments.dispatcher.dispatch(PAY, Caller(caller_id, "pay"), key=key)
        assert response.value.startswith(f"{caller_id} paid")
    assert len(payments.effects) == len(pairs)


def test_rejected_call_keeps_key_unused_and_repeat_is_authorized(payments):
    send = payments.dispatcher.dispatch
    assert send(ToolCall("pay", "{"), KIM, key="k").status == "invalid_arguments"
    assert send(PAY, Caller("kim"), key="k").status == "forbidden"
    assert send(PAY, KIM, key="k").status == "ok"
    assert send(PAY, Caller("kim"), key="k").status == "forbidden"


def test_repeat_has_own_call_id_and_no_tool_event_in_trace(payments):
    payments.dispatcher.dispatch(PAY, KIM, key="k")
    repeat = payments.dispatcher.dispatch(ToolCall("pay", PAY.arguments, "call_2"), KIM, key="k")
    trace = Trace()
    trace.add_response(repeat)
    assert (repeat.call.id, trace.actors) == ("call_2", ["model", "dispatcher"])


class Receipt(BaseModel):
    day: dt.date = Field(alias="Day")
    tags: set[str]


RECEIPT = Receipt(Day=dt.date(2026, 8, 1), tags=set("abcdefgh"))


@pytest.mark.parametrize(
    ("kind", "returned", "value"),
    [
        (Receipt, RECEIPT, RECEIPT),
        (tuple[int, str], (1, "a"), (1, "a")),
        (dict[int, float], {1: 0.1}, {1: 0.1}),
        (None, None, None),
        (dict[str, Any], {"day": RECEIPT.day}, {"day": "2026-08-01"}),
        (Annotated[int, AfterValidator(lambda n: n * 2)], 1, 2),
    ],
)
def test_repeat_returns_first_value(kind, returned, value):
    def run_operation() -> kind:
        return returned

    _, send = build_keyed_writer(run_operation)
    first, repeat = send(), send()
    assert first.value == repeat.value == value
    assert (first.text, repeat.repeated) == (repeat.text, True)


def test_tool_error_is_stored_as_result():
    def run_operation():
        raise NotFound("No such order.")

    _, send = build_keyed_writer(run_operation)
    first, repeat = send(), send()
    assert (repeat.status, repeat.message, repeat.gate) == ("not_found", first.message, first.gate)
    assert (repeat.repeated, repeat.outcome_unknown) == (True, False)


def test_reported_unknown_outcome_can_be_settled():
    def run_operation() -> int:
        raise OutcomeUnknownError

    dispatcher, send = build_keyed_writer(run_operation)
    assert send().outcome_unknown
    dispatcher.settle(KIM, "k", took_effect=True, value=7)
    assert send().value == 7


def test_crash_has_unknown_outcome_until_settled():
    executions = []

    def run_operation() -> int:
        executions.append(1)
        raise ConnectionError("reply lost")

    dispatcher, send = build_keyed_writer(run_operation)
    assert isinstance(send().exception, ConnectionError)
    assert (send().outcome_unknown, len(executions)) == (True, 1)
    dispatcher.settle(KIM, "k", took_effect=False)
    assert (send().outcome_unknown, len(executions)) == (True, 2)
    with pytest.raises(TypeError, match="return type"):
        dispatcher.settle(KIM, "k", took_effect=True, value="seven")
    dispatcher.settle(KIM, "k", took_effect=True, value=7)
    for key in ("k", "never used"):
        with pytest.raises(ValueError, match="no call of unknown outcome"):
            dispatcher.settle(KIM, key, took_effect=False)
    assert (send().value, len(executions)) == (7, 2)


def test_key_is_idempotent_across_approval(payments):
    dispatcher = payments.dispatcher
    [ticket] = {
        r.ticket for r in run_concurrently(8, lambda: dispatcher.dispatch(REFUND, KIM, key="k"))
    }
    assert dispatcher.dispatch(ToolCall("refund", {"cents": 8}), KIM, key="k").status == "error"
    [first] = [
        r for r in run_concurrently(16, lambda: dispatcher.approve(ticket)) if r.status == "ok"
    ]
    assert dispatcher.decline(ticket).status == "error"
    assert dispatcher.dispatch(REFUND, KIM, key="k").value == first.value
    assert payments.effects == ["kim got 7"]


def test_declined_or_expired_key_gets_new_ticket(tmp_path):
    now = [0]
    payments = PaymentFixture(tmp_path, ticket_lifetime=60, clock=lambda: now[0])
    declined = payments.dispatcher.dispatch(REFUND, KIM, key="k").ticket
    payments.dispatcher.decline(declined)
    expired = payments.dispatcher.dispatch(REFUND, KIM, key="k").ticket
    now[0] = 60
    fresh = payments.dispatcher.dispatch(REFUND, KIM, key="k").ticket
    statuses = [payments.dispatcher.approve(t).status for t in (declined, expired, fresh)]
    assert (statuses, payments.effects) == (["error", "error", "ok"], ["kim got 7"])


def test_sync_dispatch_of_async_tool_keeps_key_unused():
    async def run_operation() -> int:
        return 7

    dispatcher, send = build_keyed_writer(run_operation)
    assert "adispatch" in str(send().exception)
    assert asyncio.run(dispatcher.adispatch(ToolCall("run_operation"), KIM, key="k")).value == 7


def test_invalid_key_usage_raises_value_error(payments):
    with pytest.raises(ValueError, match="ledger"):
        Dispatcher([]).dispatch(PAY, KIM, key="k")
    for caller, key in [(None, "k"), (KIM, ""), (KIM, 0)]:
        with pytest.raises(ValueError, match=r"key (requires|must)"):
            payments.dispatcher.dispatch(PAY, caller, key=key)
    assert payments.effects == []


@pytest.mark.parametrize(("effect", "status"), [("read", "ok"), ("write", "error")])
@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, asyncio.CancelledError])
def test_interrupt_releases_key_only_for_read(effect, status, interrupt):
    interrupts = [interrupt]

    @tool(effect=effect)
    def perform_action() -> None:
        if interrupts:
            raise interrupts.pop()

    dispatcher, arguments = (
        Dispatcher([perform_action], ledger=":memory:"),
        (ToolCall("perform_action"), Caller("u1"), "k"),
    )
    with pytest.raises(interrupt):
        dispatcher.dispatch(*arguments) if interrupt is KeyboardInterrupt else asyncio.run(
            dispatcher.adispatch(*arguments)
        )
    assert dispatcher.dispatch(*arguments).status == status


def test_keyed_result_supports_large_integer():
    power = tool(effect="write", name="power")(lambda: 10**5000)
    dispatcher = Dispatcher([power], ledger=":memory:")
    for _ in range(2):
        assert dispatcher.dispatch(ToolCall("power"), Caller("u1"), key="k").value - 10**5000 == 0
