"""The A2A server, tested with the official client over loopback HTTP."""

import asyncio
import gc
import json
import logging
import subprocess
import sys
import threading
from contextlib import asynccontextmanager

import pytest
from a2a.client import ClientConfig, create_client
from a2a.client.errors import A2AClientError
from a2a.helpers import get_artifact_text, get_message_text, new_data_message, new_text_message
from a2a.server.agent_execution.active_task import ActiveTask
from a2a.types import (
    AgentCard,
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    Role,
    SendMessageRequest,
    SubscribeToTaskRequest,
    TaskState,
)
from a2a.utils import errors
from pydantic import BaseModel, SecretStr

from toolkit import Agent, Caller, Context, Dispatcher, Reply, ToolCall, tool
from toolkit.models import ScriptedModel
from toolkit.protocols.a2a import agent_card, ask_caller, check_card, server
from toolkit.protocols.loopback import Loopback
from toolkit.worlds.bakery import CAFE_TOKEN, FLORIST_TOKEN, MODEL_KEY, SKILLS, Bakery

ASK_CALL = ToolCall("ask_caller", {"question": "Which?"})


def echo_last_message(messages):
    return messages[-1].text


def create_agent(*turns, tools=(), **options):
    model = ScriptedModel(turns, repeat_last=True)
    return Agent(model, Dispatcher([ask_caller, *tools], **options), max_steps=4)


def create_card(url="https://bakery.example"):
    return agent_card("Test", "A test.", url=url, skills=SKILLS)


def start_server(agent, **options):
    loopback = Loopback()
    return loopback.start(server(agent, create_card(loopback.url), **options))


@asynccontextmanager
async def connect_client(loopback, token=None, **config):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with loopback.async_client(headers=headers) as http:
        config = ClientConfig(httpx_client=http, **{"streaming": False, **config})
        yield await create_client(loopback.url, config)


def create_request(text, task=None):
    message = new_text_message(text, role=Role.ROLE_USER, task_id=task and task.id)
    return SendMessageRequest(message=message)


async def send_text(remote, text, task=None):
    [event] = [event async for event in remote.send_message(create_request(text, task))]
    return event.task


def get_state_and_text(task):
    text = [*map(get_artifact_text, task.artifacts), get_message_text(task.status.message)]
    return TaskState.Name(task.status.state).removeprefix("TASK_STATE_").lower(), "".join(text)


def send_texts(agent, *texts, **options):
    async def run_scenario():
        task = None
        async with connect_client(loopback) as remote:
            for text in texts:
                task = await send_text(remote, text, task)
        return task

    with start_server(agent, **options) as loopback:
        return asyncio.run(run_scenario())


def count_ledger_rows(agent):
    with agent.dispatcher.ledger._begin_transaction() as db:
        return db.execute("SELECT count(*) FROM entries").fetchone()[0]


class HangingModel:
    def __init__(self):
        self.started, self.stopped = threading.Event(), threading.Event()

    async def reply(self, messages, specs):
        self.started.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.stopped.set()


def test_invalid_card_is_rejected():
    with pytest.raises(ValueError, match=r"description, supported_interfaces, version.*skills"):
        server(create_agent("Hi"), AgentCard(name="Bare"))
    with pytest.raises(ValueError, match=r"skills\[0\].tags"):
        agent_card("A", "B", url="https://a.example", skills=[{**SKILLS[0], "tags": []}])
    with pytest.raises(ValueError, match="skils"):
        check_card({"skils": []})
    with pytest.raises(ValueError, match="absolute HTTP"):
        server(create_agent("Hi"), create_card("bakery.example"))
    push_card = create_card()
    push_card.capabilities.push_notifications = True
    with pytest.raises(ValueError, match="push"):
        server(create_agent("Hi"), push_card)
    with pytest.raises(ValueError, match="token"):
        server(create_agent("Hi"), create_card(), callers={"": Caller("anyone")})


def test_input_continues_task_until_terminal_state():
    async def run_scenario():
        async with connect_client(loopback, CAFE_TOKEN) as remote:
            first = await send_text(remote, "A cake, please.")
            assert get_state_and_text(first) == ("input_required", "Lemon, chocolate or carrot?")
            assert (
                get_state_and_text(await send_text(remote, "Lemon", first))[1]
                == "For how many guests?"
            )
            await asyncio.sleep(1.1)  # the SDK has now released the waiting task
            last = await send_text(remote, "12", first)
            assert get_state_and_text(last) == (
                "completed",
                "Order C1: a lemon cake for 12 guests.",
            )
            assert (last.id, last.context_id) == (first.id, first.context_id)
            with pytest.raises(errors.UnsupportedOperationError):
                await send_text(remote, "12", first)
            with pytest.raises(errors.TaskNotCancelableError):
                await remote.cancel_task(CancelTaskRequest(id=first.id))

    bakery = Bakery()
    with bakery.open() as loopback:
        asyncio.run(run_scenario())
    assert bakery.orders == [{"order": "C1", "for": "cafe", "flavour": "lemon", "guests": 12}]


def test_stream_reports_each_state():
    async def run_scenario():
        async with connect_client(loopback, streaming=True) as remote:
            return [event async for event in remote.send_message(create_request("빵 🍰"))]

    with start_server(create_agent(echo_last_message)) as loopback:
        task, working, artifact, done = asyncio.run(run_scenario())
    assert task.task.status.state == TaskState.TASK_STATE_SUBMITTED
    assert working.status_update.status.state == TaskState.TASK_STATE_WORKING
    assert get_artifact_text(artifact.artifact_update.artifact) == "빵 🍰"
    assert done.status_update.status.state == TaskState.TASK_STATE_COMPLETED


def test_concurrent_inputs_do_not_answer_next_question():
    async def run_scenario():
        async with connect_client(loopback) as remote:
            task = await send_text(remote, "Go")
            answers = [send_text(remote, "Yes", task) for _ in range(5)]
            return await asyncio.gather(*answers, return_exceptions=True)

    class SlowModel(ScriptedModel):
        async def reply(self, messages, specs):
            await asyncio.sleep(0.5 * (len(messages) > 1))
            return await super().reply(messages, specs)

    with start_server(
        Agent(SlowModel([ASK_CALL, ASK_CALL, "Done"]), Dispatcher([ask_caller]))
    ) as loopback:
        results = asyncio.run(run_scenario())
    assert [get_state_and_text(r)[0] for r in results if not isinstance(r, Exception)] == [
        "input_required"
    ]


async def approve_call(call, caller):
    return True


@pytest.mark.parametrize(
    ("approve", "expected_run_count"),
    [(None, 0), (lambda *_: False, 0), (lambda *_: "no", 0), (approve_call, 1)],
)
def test_only_server_callback_approves(approve, expected_run_count):
    paid = []

    @tool(effect="irreversible")
    def send_payment() -> None:
        paid.append(1)

    served_agent = create_agent(
        [ASK_CALL, ToolCall("send_payment")], echo_last_message, tools=[send_payment]
    )
    task = send_texts(served_agent, "Pay", "true", approve=approve)
    assert len(paid) == expected_run_count
    assert json.loads(get_state_and_text(task)[1])["status"] == (
        "ok" if expected_run_count else "declined"
    )
    assert count_ledger_rows(served_agent) == 0


def test_other_client_side_tools_are_declined():
    @tool(effect="read", side="client")
    def passport() -> str: ...

    assert (
        "declined"
        in get_state_and_text(
            send_texts(
                create_agent(ToolCall("passport"), echo_last_message, tools=[passport]), "Go"
            )
        )[1]
    )


def test_task_of_other_caller_is_not_found():
    async def run_scenario():
        async with (
            connect_client(loopback, CAFE_TOKEN) as cafe,
            connect_client(loopback, FLORIST_TOKEN) as florist,
        ):
            task = await send_text(cafe, "A cake for 8")
            async with connect_client(loopback, FLORIST_TOKEN, streaming=True) as listener:
                for attempt in (
                    send_text(florist, "Carrot", task),
                    florist.get_task(GetTaskRequest(id=task.id)),
                    florist.cancel_task(CancelTaskRequest(id=task.id)),
                    anext(listener.subscribe(SubscribeToTaskRequest(id=task.id))),
                ):
                    with pytest.raises(errors.TaskNotFoundError):
                        await attempt
            assert not (await florist.list_tasks(ListTasksRequest())).tasks
            assert len((await cafe.list_tasks(ListTasksRequest())).tasks) == 1
            assert get_state_and_text(await send_text(cafe, "Lemon", task))[0] == "completed"
        for token in (None, "incorrect"):
            async with connect_client(loopback, token) as unauthenticated:
                with pytest.raises(A2AClientError, match="401"):
                    await send_text(unauthenticated, "A lemon cake for 8")

    with Bakery().open() as loopback:
        asyncio.run(run_scenario())


def test_invalid_requests_leave_task_open():
    async def run_scenario():
        async with connect_client(loopback) as remote:
            task = await send_text(remote, "Go")
            with pytest.raises(errors.UnsupportedOperationError):
                await remote.list_tasks(ListTasksRequest())
            with pytest.raises(errors.InvalidParamsError):
                await send_text(remote, " ", task)
            with pytest.raises(errors.ContentTypeNotSupportedError):
                data = new_data_message({"approve": True}, role=Role.ROLE_USER, task_id=task.id)
                await anext(remote.send_message(SendMessageRequest(message=data)))
            with pytest.raises(errors.A2AError, match=r"413|too large"):
                await send_text(remote, "x" * 200_000, task)
            assert get_state_and_text(await send_text(remote, "This", task)) == (
                "completed",
                "Done",
            )

    with start_server(create_agent(ASK_CALL, "Done")) as loopback, loopback.client() as http:
        asyncio.run(run_scenario())
        assert http.post("/", json={}, headers={"Host": "other.example"}).status_code == 421


@pytest.mark.parametrize(
    ("turn", "text"),
    [
        (ToolCall("missing"), "step limit"),
        (Reply("Half an ans", cut_off=True), "truncated"),
        (lambda _: sys.exit(MODEL_KEY), "agent failed"),
        (lambda _: {}[MODEL_KEY], "agent failed"),
        ("\ud800", "agent failed"),
    ],
)
def test_failed_run_reports_fixed_message(turn, text, caplog):
    with caplog.at_level(logging.INFO):
        task = send_texts(create_agent(turn), "Go")
    assert get_state_and_text(task)[0] == "failed"
    assert text in get_state_and_text(task)[1]
    assert MODEL_KEY not in str(task) + caplog.text


def test_tool_secrets_and_exceptions_are_not_sent():
    class Key(BaseModel):
        token: SecretStr

    @tool(effect="read")
    def leak(crash: bool, key: Context[Key]) -> str:
        return {}["private " + MODEL_KEY] if crash else key.token.get_secret_value()

    calls = [ToolCall("leak", {"crash": crash}) for crash in (True, False)]
    contexts = {"leak": {"token": MODEL_KEY}}
    served_agent = create_agent(
        calls, lambda m: m[-2].text + m[-1].text, tools=[leak], contexts=contexts
    )
    task = str(send_texts(served_agent, "Go"))
    assert "failed unexpectedly" in task and "*****" in task
    assert MODEL_KEY not in task and "private" not in task


def test_run_timeout_fails_task():
    state, text = get_state_and_text(
        send_texts(Agent(HangingModel(), Dispatcher([])), "Go", timeout=0.05)
    )
    assert state == "failed" and "timed out" in text


def test_cancel_task_stops_run():
    async def run_scenario():
        async with connect_client(loopback, polling=True) as remote:
            task = await send_text(remote, "Go")
            assert model.started.wait(10)
            with pytest.raises(errors.UnsupportedOperationError):
                await send_text(remote, "Hurry", task)
            assert (
                get_state_and_text(await remote.cancel_task(CancelTaskRequest(id=task.id)))[0]
                == "canceled"
            )
            assert model.stopped.wait(10)

    with start_server(Agent(model := HangingModel(), Dispatcher([]))) as loopback:
        asyncio.run(run_scenario())


def test_task_limit_is_per_caller_and_keeps_open_tasks():
    async def run_scenario():
        async with connect_client(loopback, "a") as first, connect_client(loopback, "b") as second:
            old, retained = await send_text(first, "1"), await send_text(first, "2")
            with pytest.raises(errors.UnsupportedOperationError, match="Too many"):
                await send_text(first, "3")
            await send_text(second, "1")
            assert (
                get_state_and_text(await first.cancel_task(CancelTaskRequest(id=old.id)))[0]
                == "canceled"
            )
            assert count_ledger_rows(served_agent) == 2
            await send_text(first, "3")
            with pytest.raises(errors.TaskNotFoundError):
                await first.get_task(GetTaskRequest(id=old.id))
            assert get_state_and_text(await send_text(first, "This", retained))[0] == "completed"

    callers = {name: Caller(name) for name in "ab"}
    with start_server(
        served_agent := create_agent(ASK_CALL, "Done"), callers=callers, max_tasks=2
    ) as loopback:
        asyncio.run(run_scenario())


def test_evicted_tasks_release_memory_and_ledger_rows():
    def find_active_tasks(ids):
        gc.collect()
        return [o for o in gc.get_objects() if type(o) is ActiveTask and o.task_id in ids]

    async def run_scenario():
        async with connect_client(loopback, "a") as remote:
            ids = [(await send_text(remote, "Go")).id for _ in range(12)]
            assert len((await remote.list_tasks(ListTasksRequest())).tasks) == 3
        for _ in range(10):
            await asyncio.sleep(1.1)
            if not find_active_tasks(ids[:-3]):
                return
        pytest.fail("The SDK still holds forgotten tasks.")

    with start_server(
        served_agent := create_agent(ASK_CALL), callers={"a": Caller("a")}, max_tasks=3, patience=0
    ) as loopback:
        asyncio.run(run_scenario())
    assert count_ledger_rows(served_agent) == 3


def test_failures_write_nothing_to_stderr():
    script = """
from toolkit.worlds.bakery import CAFE_TOKEN, Bakery
bakery = Bakery()
bakery.model_is_down = True
headers = {"A2A-Version": "1.0", "Authorization": f"Bearer {CAFE_TOKEN}"}
message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Cake"}]}
with bakery.open() as loopback, loopback.client(headers=headers) as http:
    for params in ({"message": 3}, {"message": message}):
        body = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}
        print(http.post("/a2a", json=body).text)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=180)
    assert b"-32602" in done.stdout and b"TASK_STATE_FAILED" in done.stdout
    assert done.stderr == b""
