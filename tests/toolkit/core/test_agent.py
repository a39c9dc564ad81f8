"""For any model output, each call has one response and the run ends with a defined status."""

import asyncio
import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolkit import Agent, Dispatcher, ModelError, Reply, Run, ToolCall, tool
from toolkit.models import ScriptedModel

GET, PUT = ToolCall("get"), ToolCall("put")


class Counter:
    def __init__(self, *extra_tools):
        self.count = 0

        @tool(effect="read")
        def get() -> int:
            return self.count

        @tool(effect="write")
        def put() -> int:
            self.count += 1
            return self.count

        send = tool(effect="irreversible", name="send")(lambda: "sent")
        client_tool = tool(effect="read", name="client_tool", side="client")(lambda: 1 / 0)
        self.dispatcher = Dispatcher([get, put, send, client_tool, *extra_tools])

    def build_agent(self, *turns, repeat_last=False, **options):
        return Agent(ScriptedModel(turns, repeat_last=repeat_last), self.dispatcher, **options)

    def run_agent(self, *turns, **options):
        return asyncio.run(self.build_agent(*turns, **options).run("Go."))


def assert_paired(run):
    """Assert that each turn is directly followed by its responses, in call order."""
    expected = []
    for message in run.messages:
        if message.role != "tool":
            expected += [None, *(call.id for call in message.calls)]
    assert [m.call_id if m.role == "tool" else None for m in run.messages] == expected
    ids = [id for id in expected if id is not None]
    assert all(ids)
    assert len(ids) == len(set(ids))


calls = st.builds(
    ToolCall,
    st.sampled_from(["get", "put", "send", "client_tool", "unknown", "\ud800", None, ["get"]]),
    st.sampled_from(["{}", {}, "", "{", "\ud800", {"x": "\ud800"}, {"x": {1}}, None, {"x": 1.0}]),
    st.sampled_from(["", "a", "call_1", "call_2", "\ud800", None, 7, []]),
)
replies = st.builds(Reply, st.sampled_from(["", "é\ud800"]), st.lists(calls, max_size=5))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(replies, min_size=1, max_size=4), st.booleans())
def test_arbitrary_model_output_keeps_calls_paired(script, approve):
    class UnvalidatedModel:
        async def reply(self, messages, specs):
            return script[sum(m.role == "assistant" for m in messages) % len(script)]

    async def main():
        run = await agent.run("Go.")
        while run.status == "paused":
            answers = {item.id: approve and item.kind == "approval" for item in run.waiting}
            run = await agent.resume(Run.from_json(run.to_json()), answers)
        return run

    counter = Counter()
    agent = Agent(UnvalidatedModel(), counter.dispatcher, max_steps=4)
    run = asyncio.run(main())
    assert run.status in ("finished", "step_limit")
    assert_paired(run)
    assert counter.count == sum(m.name == "put" and m.status == "ok" for m in run.messages)
    assert Run.from_json(run.to_json()) == run
    assert run.trace._repr_html_().encode()


def test_max_steps_and_max_calls_stop_endless_calls():
    counter = Counter()
    run = counter.run_agent([PUT] * 5, repeat_last=True, max_steps=3, max_calls=2)
    assert (run.status, run.steps, counter.count) == ("step_limit", 3, 6)
    assert_paired(run)


def test_truncated_call_is_rejected_without_execution():
    counter = Counter()
    run = counter.run_agent(Reply(calls=[PUT], cut_off=True), "Sorry.")
    assert (counter.count, run.messages[2].status) == (0, "invalid_arguments")
    assert "cut off" in run.messages[2].text


def test_write_preserves_call_order():
    run = Counter().run_agent([GET, GET, PUT, GET, PUT, PUT, GET, GET], "Done.")
    assert [response.value for response in run.responses] == [0, 0, 1, 1, 2, 3, 3, 3]


def test_sync_and_async_reads_run_concurrently():
    barrier = threading.Barrier(21, timeout=20)  # releases only if all run concurrently

    @tool(effect="read")
    def read_sync() -> int:
        return barrier.wait()

    @tool(effect="read")
    async def read_async() -> int:
        return await asyncio.to_thread(barrier.wait)

    run = Counter(read_sync, read_async).run_agent(
        [ToolCall("read_async"), *[ToolCall("read_sync")] * 20], "Done.", threads=True
    )
    assert sorted(response.value for response in run.responses) == list(range(21))
    assert_paired(run)


@pytest.mark.parametrize(("count", "parallel"), [(1, True), (3, False)])
def test_single_or_sequential_calls_run_in_calling_thread(count, parallel):
    get_thread = tool(effect="read", name="get_thread")(lambda: threading.get_ident())
    run = Counter(get_thread).run_agent(
        [ToolCall("get_thread")] * count, "Done.", parallel=parallel
    )
    assert [response.value for response in run.responses] == [threading.get_ident()] * count


@pytest.mark.parametrize(
    ("effect", "next_call_text"),
    [("read", '"value":1'), ("write", "was not run")],
    ids=["read", "write"],
)
def test_cancelled_run_reports_each_calls_outcome(effect, next_call_text):
    async def main():
        @tool(effect=effect)
        async def wait_indefinitely() -> None:
            for _ in range(5):
                await asyncio.sleep(0)
            timeout.reschedule(0)
            await asyncio.sleep(60)

        @tool(effect="read")
        async def read_value() -> int:
            return 1

        counter = Counter(wait_indefinitely, read_value)
        agent = counter.build_agent(
            [PUT, ToolCall("wait_indefinitely"), ToolCall("read_value"), PUT]
        )
        with pytest.raises(TimeoutError) as caught:
            async with asyncio.timeout(None) as timeout:
                await agent.run("Go.")
        return counter, Run.from_error(caught.value)

    counter, run = asyncio.run(main())
    assert (run.status, counter.count) == ("cancelled", 1)
    assert_paired(run)
    expected_texts = ['"value":1', "outcome is unknown", next_call_text, "was not run"]
    assert all(text in m.text for text, m in zip(expected_texts, run.messages[2:], strict=True))


def test_run_without_awaits_can_be_cancelled():
    counter = Counter()
    agent = counter.build_agent(PUT, repeat_last=True, max_steps=10**6)
    with pytest.raises(TimeoutError) as caught:
        asyncio.run(asyncio.wait_for(agent.run("Go."), 0.05))
    run = Run.from_error(caught.value)
    assert counter.count == sum(response.status == "ok" for response in run.responses)
    assert_paired(run)


def test_model_error_keeps_partial_run_that_can_continue():
    counter = Counter()
    with pytest.raises(ModelError, match="no turn 2") as caught:
        counter.run_agent(PUT)
    partial = Run.from_error(caught.value)
    assert (partial.status, partial.responses[0].value) == ("failed", 1)
    run = asyncio.run(counter.build_agent(PUT, "Done.").run(None, history=partial.messages))
    assert (run.text, counter.count) == ("Done.", 1)
    assert Run.from_error(ValueError()) is None


def test_follow_up_has_one_system_prompt_and_does_not_mutate_history():
    agent = Counter().build_agent("One.", "Two.", instructions="Be brief.", max_steps=1)
    first = asyncio.run(agent.run("A"))
    second = asyncio.run(agent.run("B", history=first.messages))
    assert [m.text for m in second.messages] == ["Be brief.", "A", "One.", "B", "Two."]
    assert (len(first.messages), second.status) == (3, "finished")


def test_raw_reply_is_preserved_across_pause():
    raw = [{"type": "thinking", "signature": "c2ln", "n": 1.0}]
    agent = Counter().build_agent(
        Reply("", [ToolCall("send")], raw), lambda m: json.dumps(m[1].raw)
    )
    run = Run.from_json(asyncio.run(agent.run("Go.")).to_json())
    assert asyncio.run(agent.resume(run, {run.waiting[0].id: True})).text == json.dumps(raw)


@pytest.mark.parametrize("calls", [None, GET, [{"name": "get"}]])
def test_malformed_reply_calls_raise_model_error(calls):
    class MalformedModel:
        async def reply(self, messages, specs):
            return Reply("", calls)

    with pytest.raises(ModelError, match="list of ToolCall"):
        asyncio.run(Agent(MalformedModel(), Counter().dispatcher).run("Go."))


def test_synchronous_reads_stay_in_the_calling_thread_by_default():
    get_thread = tool(effect="read", name="get_thread")(lambda: threading.get_ident())
    run = Counter(get_thread).run_agent([ToolCall("get_thread")] * 3, "Done.")
    assert [response.value for response in run.responses] == [threading.get_ident()] * 3
