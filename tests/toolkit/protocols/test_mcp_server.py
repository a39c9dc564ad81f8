"""The MCP server, tested with the official client in both protocol revisions."""

import asyncio
import json
import threading
from datetime import date
from secrets import token_hex
from types import SimpleNamespace
from typing import Annotated

import jsonschema_rs
import pytest
from mcp import Client, MCPError, types
from pydantic import BaseModel, Field, SecretStr

from toolkit import Context, Dispatcher, Tool, ToolSpec, tool
from toolkit.protocols.loopback import serve
from toolkit.protocols.mcp import elicitation, server, tap
from toolkit.worlds.cafe import GUEST, KIM, LEE, Cafe

pytestmark = pytest.mark.anyio

REFUND = {"order_id": "A1", "cents": 500}
APPROVAL = types.ElicitResult(action="accept", content={"approve": True})


@pytest.fixture
def harness(monkeypatch):
    """The café's dispatcher with a fake clock, a message log and a list of issued tickets."""
    cafe, harness = Cafe(), SimpleNamespace(now=0, tickets=[], messages=[])
    harness.refunds = cafe.shop.refunds
    harness.dispatcher = Dispatcher(cafe.tools(), clock=lambda: harness.now)
    add_entry = harness.dispatcher.ledger.add_entry
    monkeypatch.setattr(
        harness.dispatcher.ledger,
        "add_entry",
        lambda entry: harness.tickets.append(entry.ticket) or add_entry(entry),
    )
    harness.get_pending_tickets = lambda: [
        t for t in harness.tickets if harness.dispatcher.ledger.find_entry("ticket", t)
    ]
    harness.create_client = lambda caller=KIM, **options: Client(
        tap(server(harness.dispatcher, caller), harness.messages), **options
    )
    return harness


def create_elicitation_callback(answer, prompts=None):
    async def respond(context, question):
        if prompts is not None:
            prompts.append(question.message)
        return answer

    return respond


def get_structured_content(result):
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error == (result.structured_content["status"] != "ok")
    return result.structured_content


async def test_list_tools_returns_specs_and_annotations(harness, mode):
    async with harness.create_client(mode=mode) as client:
        assert client.protocol_version == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
        listed = (await client.list_tools()).tools
        with pytest.raises(MCPError, match="cursor"):
            await client.list_tools(cursor="2")
    assert [
        ToolSpec(t.name, t.description, t.input_schema) for t in listed
    ] == harness.dispatcher.specs
    hints = {t.name: (t.annotations.read_only_hint, t.annotations.destructive_hint) for t in listed}
    assert hints["get_stock"] == (True, False)
    assert hints["create_ticket"] == (False, False)
    assert hints["refund_order"] == (False, True)


@pytest.mark.parametrize(
    ("caller", "name", "arguments", "status"),
    [
        (KIM, "order_status", {"order_id": "A1"}, "ok"),
        (None, "get_menu", None, "ok"),
        (KIM, "order_status", {"order_id": 1}, "invalid_arguments"),
        (GUEST, "order_status", {"order_id": "A1", "caller": "kim"}, "invalid_arguments"),
        (GUEST, "order_status", {"order_id": "A1"}, "forbidden"),
        (None, "order_status", {"order_id": "A1"}, "forbidden"),
        (LEE, "order_status", {"order_id": "A1"}, "not_found"),
        (GUEST, "refund_order", REFUND, "forbidden"),
        (KIM, "refund_order", {**REFUND, "cents": "500"}, "invalid_arguments"),
    ],
)
async def test_call_is_validated_and_authorized(harness, mode, caller, name, arguments, status):
    prompts = []
    async with harness.create_client(
        caller, mode=mode, elicitation_callback=create_elicitation_callback(APPROVAL, prompts)
    ) as client:
        assert get_structured_content(await client.call_tool(name, arguments))["status"] == status
    assert not prompts


async def test_unknown_and_client_side_tools_are_protocol_errors(mode):
    executed_calls = []

    @tool(effect="write", side="client")
    def send_payment() -> None:
        executed_calls.append("send_payment")

    async with Client(server(Dispatcher([send_payment])), mode=mode) as client:
        assert (await client.list_tools()).tools == []
        for name in ("send_payment", "x" * 10_000):
            with pytest.raises(MCPError) as caught:
                await client.call_tool(name, {})
            assert caught.value.code == -32602
            assert len(caught.value.message) < 100
    assert not executed_calls


@pytest.mark.parametrize(
    "value", ["NaN", "1e999", "[" * 70 + "]" * 70, '"' + "x" * 2**20 + '"'], ids=len
)
def test_invalid_json_values_accepted_by_sdk_are_rejected(value):
    echo = Tool.from_schema(ToolSpec("echo", "", {}), lambda x: x, effect="read")
    app = server(Dispatcher([echo])).streamable_http_app(json_response=True, stateless_http=True)
    params = f'{{"name": "echo", "arguments": {{"x": {value}}}}}'
    message = f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}'
    with serve(app) as loopback, loopback.client() as http:
        reply = http.post("/mcp", content=message, headers={"Content-Type": "application/json"})
    assert reply.json()["result"]["structuredContent"]["status"] == "invalid_arguments"


async def test_schema_without_type_is_listed(mode):
    untyped_tool = Tool.from_schema(
        ToolSpec("a.b", "", {"required": ["n"]}), lambda n: n, effect="read"
    )
    async with Client(server(Dispatcher([untyped_tool])), mode=mode) as client:
        assert get_structured_content(await client.call_tool("a.b", {"n": None})) == {
            "status": "ok",
            "value": None,
        }


async def test_secrets_and_exception_text_are_not_sent(mode, tmp_path, caplog):
    class Service(BaseModel):
        token: SecretStr

    @tool(effect="irreversible")
    def send_payment() -> None: ...

    @tool(effect="read")
    def leak_token(crash: bool, service: Context[Service]) -> str:
        if crash:
            raise RuntimeError(f"private detail {service.token.get_secret_value()}")
        return service.token.get_secret_value()

    ledger, messages = tmp_path / "private.db", []
    dispatcher = Dispatcher(
        [leak_token, send_payment], {"leak_token": {"token": "dummy-token"}}, ledger=ledger
    )
    ledger.unlink()
    async with Client(tap(server(dispatcher), messages), mode=mode) as client:
        assert (
            get_structured_content(await client.call_tool("leak_token", {"crash": False}))["value"]
            == "**********"
        )
        assert (
            get_structured_content(await client.call_tool("leak_token", {"crash": True}))["status"]
            == "error"
        )
        with pytest.raises(MCPError, match="Internal server error"):
            await client.call_tool("send_payment")
    assert "dummy-token" not in str(messages) + caplog.text
    assert "private detail" not in str(messages)
    assert "private.db" not in str(messages)
    assert "private detail" in caplog.text  # the server's log keeps the detail


async def test_sync_tools_run_concurrently(mode):
    barrier = threading.Barrier(2, timeout=10)
    wait_for_peer = Tool(lambda: barrier.wait(), name="wait_for_peer", effect="read")
    async with Client(server(Dispatcher([wait_for_peer])), mode=mode) as client:
        results = await asyncio.gather(
            client.call_tool("wait_for_peer"), client.call_tool("wait_for_peer")
        )
    assert {get_structured_content(result)["value"] for result in results} == {0, 1}


@pytest.mark.parametrize("effect", ["read", "irreversible"])
async def test_thread_false_runs_tools_in_event_loop_thread(effect):
    get_thread_id = Tool(lambda: threading.get_ident(), name="get_thread_id", effect=effect)
    mcp_server = server(Dispatcher([get_thread_id]), thread=False)
    async with Client(
        mcp_server, elicitation_callback=create_elicitation_callback(APPROVAL)
    ) as client:
        assert (
            get_structured_content(await client.call_tool("get_thread_id"))["value"]
            == threading.get_ident()
        )


async def test_approved_call_runs_once_without_exposing_ticket(harness, mode):
    prompts = []
    async with harness.create_client(
        mode=mode, elicitation_callback=create_elicitation_callback(APPROVAL, prompts)
    ) as client:
        assert (
            get_structured_content(await client.call_tool("refund_order", REFUND))["status"] == "ok"
        )
    assert prompts == ['This cannot be undone. Run refund_order {"order_id": "A1", "cents": 500}?']
    assert [refund["cents"] for refund in harness.refunds()] == [500]
    [ticket] = harness.tickets
    assert ticket not in str(harness.messages)


@pytest.mark.parametrize(
    ("action", "content"),
    [
        ("decline", None),
        ("cancel", None),
        ("decline", {"approve": True}),
        ("accept", None),
        ("accept", {"approve": False}),
        ("accept", {"approve": "false"}),
        ("accept", {"approve": 1}),
    ],
)
async def test_only_accept_with_approve_true_approves(harness, mode, action, content):
    answer = types.ElicitResult(action=action, content=content)
    async with harness.create_client(
        mode=mode, elicitation_callback=create_elicitation_callback(answer)
    ) as client:
        assert (
            get_structured_content(await client.call_tool("refund_order", REFUND))["status"]
            == "declined"
        )
    assert harness.refunds() == harness.get_pending_tickets() == []


@pytest.mark.parametrize(
    "options",
    [
        {},
        {
            "elicitation_callback": create_elicitation_callback(APPROVAL),
            "elicitation_capabilities": types.ElicitationCapability(url={}),
        },
    ],
)
async def test_client_without_form_elicitation_is_declined(harness, mode, options):
    async with harness.create_client(mode=mode, **options) as client:
        assert (
            "cannot ask"
            in get_structured_content(await client.call_tool("refund_order", REFUND))["message"]
        )
    assert harness.refunds() == harness.get_pending_tickets() == []


async def test_elicitation_error_declines_call(harness):
    failing_callback = create_elicitation_callback(
        types.ErrorData(code=-32603, message="no screen")
    )
    async with harness.create_client(
        mode="legacy", elicitation_callback=failing_callback
    ) as client:
        assert (
            "cannot ask"
            in get_structured_content(await client.call_tool("refund_order", REFUND))["message"]
        )
    assert harness.refunds() == harness.get_pending_tickets() == []


async def test_expired_approval_is_declined(harness, mode):
    async def approve_after_expiry(context, question):
        harness.now += 901
        return APPROVAL

    async with harness.create_client(
        mode=mode, elicitation_callback=approve_after_expiry
    ) as client:
        assert (
            "expired"
            in get_structured_content(await client.call_tool("refund_order", REFUND))["message"]
        )
    assert harness.refunds() == []


async def test_cancellation_during_elicitation_revokes_ticket(harness):
    elicitation_started = asyncio.Event()

    async def wait_forever(context, question):
        elicitation_started.set()
        await asyncio.Event().wait()

    async with harness.create_client(mode="legacy", elicitation_callback=wait_forever) as client:
        call = asyncio.create_task(client.call_tool("refund_order", REFUND))
        await elicitation_started.wait()
        call.cancel()
    assert harness.tickets
    assert harness.refunds() == harness.get_pending_tickets() == []


async def test_approval_prompt_escapes_deceptive_characters(mode):
    @tool(effect="irreversible")
    async def send(text: str, to_all: bool = True) -> str:
        return text

    prompts, text = [], "카페\n\u202e\U000e0041\u3164\ufe0f\u05d0" + "x" * 5000
    callback = create_elicitation_callback(APPROVAL, prompts)
    async with Client(server(Dispatcher([send])), mode=mode, elicitation_callback=callback) as c:
        assert get_structured_content(await c.call_tool("send", {"text": text}))["value"] == text
    assert "카페\\n\\u202e\\udb40\\udc41\\u3164\\ufe0f\\u05d0" + "x" * 5000 in prompts[0]
    assert prompts[0].endswith('"to_all": true}?')


async def send_round(client, state=None, answer=APPROVAL, name="refund_order", arguments=REFUND):
    """Send one round of the stateless revision, bypassing the client's retry loop."""
    return await client.session.call_tool(
        name,
        arguments,
        input_responses=answer and {"approval": answer},
        request_state=state,
        allow_input_required=True,
    )


async def test_response_without_valid_state_runs_nothing(harness):
    async with harness.create_client(
        elicitation_callback=create_elicitation_callback(APPROVAL)
    ) as client:
        assert isinstance(await send_round(client), types.InputRequiredResult)
        for state in ("", "made-up", harness.tickets[0]):
            assert get_structured_content(await send_round(client, state))["status"] == "error"
    assert harness.refunds() == []


async def test_concurrent_reuse_of_state_runs_call_once(harness):
    async with harness.create_client(
        elicitation_callback=create_elicitation_callback(APPROVAL)
    ) as client:
        state = (await send_round(client)).request_state
        reordered = dict(reversed(REFUND.items()))
        rounds = [send_round(client, state, arguments=reordered) for _ in range(5)]
        statuses = [
            get_structured_content(result)["status"] for result in await asyncio.gather(*rounds)
        ]
    assert sorted(statuses) == ["error"] * 4 + ["ok"]
    assert len(harness.refunds()) == 1


@pytest.mark.parametrize(
    "other", [{"arguments": {**REFUND, "cents": 2400}}, {"arguments": {}}, {"name": "send_email"}]
)
async def test_state_is_bound_to_call(harness, other):
    async with harness.create_client(
        elicitation_callback=create_elicitation_callback(APPROVAL)
    ) as client:
        state = (await send_round(client)).request_state
        assert (
            "another call"
            in get_structured_content(await send_round(client, state, **other))["message"]
        )
        assert get_structured_content(await send_round(client, state))["status"] == "error"
    assert harness.refunds() == harness.get_pending_tickets() == []


async def test_state_is_bound_to_server(harness):
    options = {"elicitation_callback": create_elicitation_callback(APPROVAL)}
    async with (
        harness.create_client(KIM, **options) as kim,
        harness.create_client(LEE, **options) as lee,
    ):
        assert (
            get_structured_content(await send_round(lee, (await send_round(kim)).request_state))[
                "status"
            ]
            == "error"
        )
    assert harness.refunds() == []


async def test_missing_input_response_is_requested_again(harness):
    async with harness.create_client(
        elicitation_callback=create_elicitation_callback(APPROVAL)
    ) as client:
        again = await send_round(client, (await send_round(client)).request_state, answer=None)
        assert harness.refunds() == []
        assert (
            get_structured_content(await send_round(client, again.request_state))["status"] == "ok"
        )


async def test_oldest_pending_approval_is_evicted(harness, monkeypatch):
    monkeypatch.setattr(elicitation, "MAX_PENDING_APPROVALS", 2)
    async with harness.create_client(
        elicitation_callback=create_elicitation_callback(APPROVAL)
    ) as client:
        states = [(await send_round(client)).request_state for _ in range(3)]
        assert harness.get_pending_tickets() == harness.tickets[1:]
        assert [get_structured_content(await send_round(client, s))["status"] for s in states] == [
            "error",
            "ok",
            "ok",
        ]


async def test_approval_prompt_shows_nested_and_factory_defaults_that_run(mode):
    class Refund(BaseModel):
        order_id: str
        cents: int = 50_000

    @tool(effect="irreversible")
    def send_payment(
        refund: Refund, reference: Annotated[str, Field(default_factory=token_hex)]
    ) -> str:
        return reference

    prompts = []
    callback = create_elicitation_callback(APPROVAL, prompts)
    async with Client(
        server(Dispatcher([send_payment])), mode=mode, elicitation_callback=callback
    ) as client:
        result = await client.call_tool("send_payment", {"refund": {"order_id": "A1"}})
    assert '"cents": 50000' in prompts[0]
    assert f'"reference": "{get_structured_content(result)["value"]}"' in prompts[0]


async def test_output_schema_describes_results_and_errors(mode):
    class Category(BaseModel):
        name: str = Field(pattern=r"^\p{L}+$", serialization_alias="title")
        format: date
        children: list[Category] = []

    @tool(effect="read")
    def get_category(name: str) -> Category:
        return Category(name=name, format=date(2027, 1, 8))

    @tool(effect="read")
    def get_untyped():
        return 1

    async with Client(server(Dispatcher([get_category, get_untyped])), mode=mode) as client:
        typed, untyped = (await client.list_tools()).tools
        results = [await client.call_tool("get_category", {"name": name}) for name in ("카페", 1)]
    assert untyped.output_schema is None
    assert [result.is_error for result in results] == [False, True]
    validator = jsonschema_rs.validator_for(typed.output_schema)
    assert all(validator.is_valid(result.structured_content) for result in results)
    value = results[0].structured_content["value"]
    for change in ({"children": [{}]}, {"format": 1}):
        assert not validator.is_valid({"status": "ok", "value": value | change})
