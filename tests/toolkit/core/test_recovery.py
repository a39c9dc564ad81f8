"""With a ledger, an agent's writes have keys and an interrupted resume can be continued."""

import asyncio
import copy
import json
import subprocess
import sys

import pytest

from toolkit import (
    Agent,
    Dispatcher,
    ModelError,
    Reply,
    ResumeError,
    Retry,
    Run,
    ToolCall,
    TryAgain,
    Usage,
    tool,
)
from toolkit.models import ScriptedModel

PROGRAM = """
import asyncio, os, sys, uuid
from pathlib import Path
from toolkit import Agent, Dispatcher, Run, ToolCall, tool
from toolkit.models import ScriptedModel

def record_effect(name: str) -> str:
    with open("effects", "a") as file:
        file.write(name)
    if name == sys.argv[1]:
        os._exit(9)
    return name

def build_calls(tool_name, names):
    return [ToolCall(tool_name, {"name": name}, uuid.uuid4().hex) for name in names]

refund = tool(effect="irreversible", name="refund")(record_effect)
notify = tool(effect="write", name="notify")(record_effect)
model = ScriptedModel([build_calls("refund", "ABC"), build_calls("notify", "DEF"), "Done."])
agent = Agent(model, Dispatcher([refund, notify], ledger="ledger.db"))
if not (path := Path("run.json")).exists():
    path.write_text(asyncio.run(agent.run("Refund.")).to_json())
run = Run.from_json(path.read_text())
print(asyncio.run(agent.resume(run, {item.id: True for item in run.waiting})).to_json())
"""


@pytest.mark.parametrize("interrupted", ["B", "E"])
def test_resume_continues_after_the_process_dies(tmp_path, interrupted):
    def run_program(fatal_name=""):
        command = [sys.executable, "-c", PROGRAM, fatal_name]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert run_program(interrupted).returncode == 9
    run = Run.from_json(run_program().stdout)
    results = [json.loads(message.text) for message in run.messages if message.role == "tool"]
    assert [result.get("value") or result["outcome_unknown"] for result in results] == [
        name == interrupted or name for name in "ABCDEF"
    ]
    assert (run.text, run.steps) == ("Done.", 3)
    assert "resumed already" in run_program().stderr
    assert (tmp_path / "effects").read_text() == "ABCDEF"
    assert {path.name for path in tmp_path.iterdir()} == {"effects", "ledger.db", "run.json"}


class FailedResume:
    """A resume that ran its approved call, after which the model failed."""

    def __init__(self, ledger):
        self.refunds = []
        refund = tool(effect="irreversible", name="refund")(lambda: self.refunds.append(1))
        dispatcher = Dispatcher([refund], ledger=ledger)
        failing = Agent(ScriptedModel([ToolCall("refund")]), dispatcher)
        self.agent = Agent(ScriptedModel([ToolCall("refund"), "Done."]), dispatcher)
        self.paused = asyncio.run(failing.run("Refund."))
        with pytest.raises(ModelError) as caught:
            asyncio.run(failing.resume(self.paused, {self.paused.waiting[0].id: True}))
        self.partial = Run.from_error(caught.value)

    def resume(self, answer=True):
        return asyncio.run(self.agent.resume(self.paused, {self.paused.waiting[0].id: answer}))


def test_failed_resume_continues_only_with_the_same_answers():
    failed = FailedResume(":memory:")
    with pytest.raises(ResumeError, match="other answers"):
        failed.resume(False)
    run = failed.resume()
    assert (run.text, run.responses[0].repeated, failed.refunds) == ("Done.", True, [1])


@pytest.mark.parametrize("ledger", [None, ":memory:"])
def test_failed_resume_is_refused_once_its_history_is_continued(ledger):
    failed = FailedResume(ledger)
    assert asyncio.run(failed.agent.run(None, history=failed.partial.messages)).text == "Done."
    with pytest.raises(ResumeError, match="resumed already"):
        failed.resume()


def test_agent_retries_and_settles_its_writes():
    errors = [ConnectionError(), TryAgain()]

    @tool(effect="write")
    def add_points() -> int:
        raise errors.pop()

    dispatcher = Dispatcher([add_points], ledger=":memory:", retry=Retry(first_delay=0))
    run = asyncio.run(
        Agent(ScriptedModel([ToolCall("add_points"), "Done."]), dispatcher).run("Go.")
    )
    [response] = run.responses
    assert (response.outcome_unknown, errors) == (True, [])
    key = run.get_idempotency_key(response.call)
    dispatcher.settle(None, key, took_effect=True, value=7)
    assert dispatcher.dispatch(response.call, key=key).value == 7


def test_change_to_an_early_message_is_detected_after_many_pauses():
    confirm = Dispatcher([tool(effect="irreversible", name="confirm")(lambda: 1)])
    agent = Agent(
        ScriptedModel([Reply("", [ToolCall("confirm")], {"n": [1]})], repeat_last=True), confirm
    )
    run = asyncio.run(agent.run("Go."))
    for load in (lambda run: run, copy.deepcopy, lambda run: Run.from_json(run.to_json())):
        run = asyncio.run(agent.resume(load(run), {run.waiting[0].id: True}))
    run.messages[1].raw["n"].append(2)
    with pytest.raises(ResumeError, match="changed"):
        asyncio.run(agent.resume(run, {run.waiting[0].id: True}))


def test_concurrent_runs_that_fail_on_one_exception_keep_their_own_conversations():
    class QuotaError(Exception):
        def __init__(self, *, status):
            self.status = status

    shared_error = QuotaError(status=429)

    class FailingModel:
        async def reply(self, messages, specs):
            raise shared_error

    async def run_all():
        agent = Agent(FailingModel(), Dispatcher([]))
        return await asyncio.gather(*map(agent.run, "abc"), return_exceptions=True)

    errors = asyncio.run(run_all())
    assert [Run.from_error(error).messages[0].text for error in errors] == ["a", "b", "c"]
    assert [(type(error), error.status) for error in errors] == [(QuotaError, 429)] * 3


def test_usage_adds_up_across_pauses_and_events_pair_up(caplog):
    events = []

    def record_event(event):
        events.append((event.kind, event.response and event.response.status))
        raise RuntimeError("a broken logger")

    confirm = Dispatcher([tool(effect="irreversible", name="confirm")(lambda: 1)])
    replies = [
        Reply("", [ToolCall("confirm")], usage=Usage(10, 2)),
        Reply("Done.", usage=Usage(20, 3, 8)),
    ]
    agent = Agent(ScriptedModel(replies), confirm, on_event=record_event)
    run = Run.from_json(asyncio.run(agent.run("Go.")).to_json())
    assert asyncio.run(agent.resume(run, {run.waiting[0].id: True})).usage == Usage(30, 5, 8)
    model_events = [("model_start", None), ("model_end", None)]
    assert events == [
        *[
            ("run_start", None),
            *model_events,
            ("tool_start", None),
            ("tool_end", "pending"),
            ("run_end", None),
        ],
        *[
            ("run_start", None),
            ("tool_start", None),
            ("tool_end", "ok"),
            *model_events,
            ("run_end", None),
        ],
    ]
    assert len(caplog.records) == len(events)
