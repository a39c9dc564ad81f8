"""A paused run resumes at most once, unmodified, and only with valid answers."""

import asyncio
import datetime as dt
import json

import pytest
from pydantic import BaseModel

from tests.support.payments import KIM, REFUND, Bank, PaymentFixture
from toolkit import Agent, Context, Dispatcher, ResumeError, Run, ToolCall, tool
from toolkit.models import ScriptedModel


def resume_run(agent, run, *answers):
    ids = [item.id for item in run.waiting]
    return asyncio.run(agent.resume(run, dict(zip(ids, answers, strict=True))))


@pytest.fixture
def payments(tmp_path):
    payments = PaymentFixture(tmp_path)
    payments.run = asyncio.run(payments.agent.run("Settle up.", KIM))
    return payments


@pytest.mark.parametrize(("approved", "refunds"), [(True, ["kim got 7"]), (False, [])])
def test_pause_defers_later_calls_and_does_not_repeat_earlier_ones(payments, approved, refunds):
    assert (payments.run.status, payments.effects) == ("paused", ["kim paid 5"])
    finished_run = resume_run(payments.agent, payments.run, approved)
    assert (finished_run.text, payments.run.status) == ("Done.", "paused")
    for run, answers in [(payments.run, [True]), (finished_run, [])]:
        with pytest.raises(ResumeError):
            resume_run(payments.agent, run, *answers)
    assert payments.effects == ["kim paid 5", *refunds, "kim paid 9"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda run: run["waiting"][0]["call"]["arguments"].update(cents=700),
        lambda run: run["messages"][1]["calls"][2]["arguments"].update(cents=900),
        lambda run: run["waiting"][0].update(id="mine"),
        lambda run: run["waiting"][0].update(kind="client"),
        lambda run: run["messages"][2].update(text="forged"),
        lambda run: run["messages"].pop(),
        lambda run: run.update(caller=["lee", ["pay"]]),
        lambda run: run.update(steps=0),
        lambda run: run.update(id="0" * 32),
        lambda run: run.update(status="failed"),
    ],
)
def test_tampered_run_is_rejected_and_original_resumes(payments, edit):
    data = json.loads(payments.run.to_json())
    edit(data)
    with pytest.raises(ResumeError):
        resume_run(payments.agent, Run.from_json(json.dumps(data)), True)
    assert payments.effects == ["kim paid 5"]
    reformatted = json.dumps(json.loads(payments.run.to_json()), indent=2, sort_keys=True)
    assert resume_run(payments.agent, Run.from_json(reformatted), True).status == "finished"


def test_run_json_contains_no_ticket_and_history_executes_nothing(payments):
    for name in (payments.run.id, payments.run.waiting[0].id):
        assert (
            payments.dispatcher.approve(name).status
            == payments.dispatcher.decline(name).status
            == "error"
        )
    [ticket] = (
        payments.dispatcher.ledger.find_entry("ticket", payments.run.id).body["tickets"].values()
    )
    assert (
        ticket
        not in payments.run.to_json() + resume_run(payments.agent, payments.run, False).to_json()
    )
    with pytest.raises(ValueError, match="no response"):
        asyncio.run(payments.agent.run("Carry on.", KIM, history=payments.run.messages))
    assert "kim got 7" not in payments.effects


def test_approval_requires_bool_for_exactly_the_waiting_ids(payments):
    id = payments.run.waiting[0].id
    for answers in [{}, True, {id: "no"}, {id: 1}, {id: {"status": "ok"}}, {id: True, "x": True}]:
        with pytest.raises(ResumeError):
            asyncio.run(payments.agent.resume(payments.run, answers))
    assert payments.effects == ["kim paid 5"]


@pytest.mark.parametrize("elapsed_seconds", [900, 10**6])
def test_expired_approval_is_declined_and_run_continues(tmp_path, elapsed_seconds):
    now = [0]
    payments = PaymentFixture(tmp_path, clock=lambda: now[0])
    run = asyncio.run(payments.agent.run("Settle up.", KIM))
    now[0] = elapsed_seconds
    payments.dispatcher.dispatch(REFUND, KIM)  # purges expired tickets
    assert "expired" in resume_run(payments.agent, run, True).messages[3].text
    assert payments.effects == ["kim paid 5", "kim paid 9"]


def test_adjacent_approvals_pause_together_and_steps_accumulate(payments):
    script = ScriptedModel([[REFUND, ToolCall("refund", {"cents": 8})]], repeat_last=True)
    agent = Agent(script, payments.dispatcher, max_steps=2)
    run = resume_run(agent, asyncio.run(agent.run("Go.", KIM)), False, True)
    assert resume_run(agent, run, True, True).status == "step_limit"
    assert payments.effects[1:] == ["kim got 8", "kim got 7", "kim got 8"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 2}', "newer format 2"),
        ('{"format": 1}', "id: Field required"),
        *[(text, "corrupt") for text in ("", "[]", "{}", '{"format": "1"}', b"\xff", "[" * 9999)],
    ],
    ids=range(8),
)
def test_corrupt_or_newer_run_is_rejected(text, cause):
    with pytest.raises(ResumeError, match=cause):
        Run.from_json(text)


class Booking(BaseModel):
    seats: int
    day: dt.date


class BookingFixture:
    def __init__(self, arguments="{}"):
        self.booked = []

        @tool(effect="irreversible", side="client")
        def book(card: Context[Bank]) -> Booking:
            self.booked.append(card.token.get_secret_value())
            return Booking(seats=1, day=dt.date(2026, 8, 1))

        model = ScriptedModel([ToolCall("book", arguments), lambda messages: messages[-1].text])
        self.agent = Agent(model, Dispatcher([book]))
        self.client = Dispatcher([book], {"book": {"token": "dummy-card"}})
        self.run = asyncio.run(self.agent.run("Book it."))


VALID_RESULT = {"status": "ok", "value": {"seats": 1, "day": "2026-08-01"}}


def test_client_executes_its_tool_and_result_is_accepted_once():
    booking = BookingFixture()
    [item] = booking.run.waiting
    assert (item.kind, booking.booked) == ("client", [])
    response = booking.client.approve(booking.client.dispatch(item.call).ticket)
    finished_run = resume_run(booking.agent, booking.run, response)
    assert (json.loads(finished_run.text), finished_run.responses[0].value) == (
        VALID_RESULT,
        response.value,
    )
    with pytest.raises(ResumeError, match="resumed already"):
        resume_run(booking.agent, booking.run, response)
    other = asyncio.run(booking.agent.run("Book it."))
    with pytest.raises(ResumeError, match="each waiting call"):
        asyncio.run(booking.agent.resume(other, {item.id: response}))
    assert booking.booked == ["dummy-card"]


@pytest.mark.parametrize(
    "answer",
    [
        True,
        None,
        "booked",
        {"status": "ok"},
        {"status": "pending", "message": "wait"},
        {"status": ["ok"]},
        {"status": "error", "message": 7},
        {"status": "ok", "value": {"seats": "1", "day": "2026-08-01"}},
        {"status": "ok", "value": {"seats": 1, "day": "private"}},
        {"status": "error", "message": "x" * 2**20},
    ],
)
def test_malformed_result_is_rejected_and_run_stays_paused(answer):
    booking = BookingFixture()
    with pytest.raises(ResumeError, match="answer for book is refused") as caught:
        resume_run(booking.agent, booking.run, answer)
    assert "private" not in str(caught.value)
    extra = {"status": "ok", "value": {**VALID_RESULT["value"], "passport": "X1"}}
    assert json.loads(resume_run(booking.agent, booking.run, extra).text) == VALID_RESULT
    assert booking.booked == []


@pytest.mark.parametrize(
    ("answer", "status"),
    [(False, "declined"), ('{"status": "declined"}', "declined"), ({"status": "error"}, "error")],
)
def test_client_may_decline_or_fail(answer, status):
    booking = BookingFixture()
    assert resume_run(booking.agent, booking.run, answer).messages[2].status == status


def test_invalid_call_never_reaches_client():
    run = BookingFixture({"seats": 9}).run
    assert (run.status, run.messages[2].status) == ("finished", "invalid_arguments")
