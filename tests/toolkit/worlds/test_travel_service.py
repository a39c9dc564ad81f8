import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from toolkit import Agent, Dispatcher, ToolCall, tool
from toolkit.models import ScriptedModel
from toolkit.worlds.travel.errand import Errand
from toolkit.worlds.travel.hybrids import HYBRIDS, PASSPORT, all_on_the_agent, build_travel
from toolkit.worlds.travel.line import Line

BOOKED = {"status": "ok", "value": {"reference": "B9"}}


@pytest.fixture(scope="module")
def line():
    with Line(build_travel().agent) as line:
        yield line


def start_paused_run(line):
    reply = line.post("/runs", {"text": "Book it."}).json()
    return f"/runs/{reply['run']}", reply["waiting"][0]["id"]


def record_server_traffic(errand):
    """Record message bodies on the server side, for comparison with the client's capture."""
    app, bodies = errand.line.app, []

    async def record_bodies(scope, receive, send):
        async def receive_message():
            bodies.append((message := await receive()).get("body", b""))
            return message

        async def send_message(message):
            bodies.append(message.get("body", b""))
            await send(message)

        await app(scope, receive_message, send_message)

    errand.line.app = record_bodies
    return bodies


@pytest.mark.parametrize("build_hybrid", [*HYBRIDS.values(), all_on_the_agent])
def test_secrets_reach_third_party_and_are_sent_to_agent_only_in_naive_version(build_hybrid):
    errand = Errand(build_hybrid())
    bodies = record_server_traffic(errand)
    with errand.line:
        errand.ask()
        assert errand.question and errand.hybrid.records.rows() == []
        errand.decide(True)
        errand.decide(True)
        errand.repeat()
    [record] = errand.hybrid.records.rows()
    assert errand.chat[-2] == ("agent", f"Done. Your reference is {record['reference']}.")
    assert errand.chat[-1][1].startswith("409")
    traffic = errand.line.traffic
    assert b"".join(bodies).decode() == "".join(message.body for message in traffic)
    for secret in errand.hybrid.secrets.values():
        assert secret in record.values()
        directions = {message.to_agent for message in traffic if secret in message}
        assert directions == ({True, False} if build_hybrid is all_on_the_agent else set())


def test_stopped_line_handles_requests_and_leaves_no_server():
    before = set(threading.enumerate())
    errand = Errand(build_travel())
    errand.ask()
    errand.decide(False)
    assert errand.chat[-1] == ("agent", "Understood. I have not gone ahead.")
    assert errand.hybrid.records.rows() == []
    assert not [t for t in set(threading.enumerate()) - before if t.name == "loopback"]


def test_rejected_results_leave_run_paused(line):
    run, id = start_paused_run(line)
    path, valid_body = f"{run}/results", {"results": {id: BOOKED}}
    assert line.post(path, valid_body, token="").status_code == 401
    assert line.post(path, valid_body, token="guess").status_code == 401
    foreign, missing = line.post(path, valid_body, token="lees-token"), line.get("/runs/run-0")
    assert (foreign.status_code, foreign.text) == (404, missing.text)
    for results in ({}, {"guess": BOOKED}, {id: True}, {id: 1}, {id: {"status": "pending"}}, []):
        assert line.post(path, {"results": results}).status_code == 422
    rejection = line.post(path, {"results": {id: {"status": "ok", "value": PASSPORT}}})
    assert "return type" in rejection.text and PASSPORT not in rejection.text
    assert line.get(run).json()["status"] == "paused"
    assert line.post(path, valid_body).json() == line.get(run).json()
    assert line.get(run).json()["status"] == "finished"


@pytest.mark.parametrize(
    ("body", "status", "expected_text"),
    [
        (b"", 400, "not JSON"),
        (b"\xff", 400, "not JSON"),
        (b'{"text": "\\ud800"}', 400, "not JSON"),
        (b"[" * 5000, 400, "not JSON"),
        (b"[]", 422, "object"),
        (b"{}", 422, "text"),
        (b'{"text": " "}', 422, "blank"),
        (b'{"text": "Hi", "caller": "lee"}', 422, "caller"),
        (b" " * ((1 << 20) + 1), 413, "1 MiB"),
    ],
    ids=range(9),
)
def test_invalid_body_error_names_cause(line, body, status, expected_text):
    with line._server.client(headers={"Authorization": "Bearer kims-token"}) as http:
        response = http.post("/runs", content=body)
    assert response.status_code == status
    assert expected_text in response.json()["error"]


@tool(effect="write", side="client")
def take_note() -> str:
    """Take a note."""


def test_concurrent_and_stale_results_are_accepted_at_most_once():
    class SlowModel(ScriptedModel):
        async def reply(self, messages, specs):
            await asyncio.sleep(0.05)
            return await super().reply(messages, specs)

    with Line(Agent(SlowModel([ToolCall("take_note")] * 2), Dispatcher([take_note]))) as line:
        run, id = start_paused_run(line)

        def post_result(id):
            return line.post(f"{run}/results", {"results": {id: False}}).status_code

        with ThreadPoolExecutor(4) as pool:
            assert sorted(pool.map(post_result, [id] * 4)) == [200, 409, 409, 409]
        assert post_result(id) == 409
        assert (
            post_result(line.get(run).json()["waiting"][0]["id"]) == 502
        )  # The script is exhausted.
        assert line.get(run).json()["status"] == "failed"
