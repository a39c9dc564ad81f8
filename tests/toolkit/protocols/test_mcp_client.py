"""Importing tools from correct and faulty MCP servers."""

import asyncio
import sys
import time
from collections import Counter

import pytest
from mcp import MCPError, StdioServerParameters, types
from mcp.client.oauth import BearerAuth
from mcp.server import Server
from mcp.server.mcpserver import MCPServer
from starlette.applications import Starlette
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from toolkit import Caller, Dispatcher, NotFound, ToolCall, TryAgain, tool
from toolkit.protocols.loopback import serve
from toolkit.protocols.mcp import Allow, Offer, Remote, RemoteError, client, server
from toolkit.worlds.roastery import Roastery

pytestmark = pytest.mark.anyio

PRICE_CALL = ToolCall("bean_price", {"blend": "house"})
ORDER_CALL = ToolCall("order_beans", {"blend": "house", "kilos": 2})
MOCK_TOOL = types.Tool(name="t", input_schema={"type": "object"})


async def import_tools(remote, **effects):
    offers = await remote.offers()
    allowed = {name: Allow(effect, offers[name].fingerprint) for name, effect in effects.items()}
    return Dispatcher(await remote.tools(allowed), ledger=":memory:")


def create_mock_server(result=None, tools=(MOCK_TOOL,), cursor=None):
    """Return a server whose calls return or raise `result`. With `cursor`, paging never ends."""

    async def list_tools(context, params):
        return types.ListToolsResult(tools=list(tools), next_cursor=cursor)

    async def call_tool(context, params):
        if isinstance(result, Exception):
            raise result
        return result

    return Server("mock", on_list_tools=list_tools, on_call_tool=call_tool)


async def call_mock_tool(result, effect="read", tools=(MOCK_TOOL,), **options):
    async with Remote(create_mock_server(result, tools), **options) as remote:
        return await (await import_tools(remote, t=effect)).adispatch(ToolCall("t"))


def create_text_result(text, **fields):
    return types.CallToolResult(content=[types.TextContent(text=text)], **fields)


async def test_only_allowed_tools_are_imported_and_annotations_are_ignored(mode):
    roastery = Roastery()
    async with Remote(roastery.server, mode=mode) as remote:
        assert (await remote.offers())["order_beans"].hints == {"readOnlyHint": True}  # on page 2
        dispatcher = await import_tools(remote, bean_price="read", order_beans="irreversible")
        assert (await dispatcher.adispatch(PRICE_CALL)).value == "1800 cents"
        assert (await dispatcher.adispatch(ToolCall("close_account"))).status == "unknown_tool"
        invalid_call = ToolCall("order_beans", {"blend": "house", "kilos": 500})
        assert (await dispatcher.adispatch(invalid_call)).status == "invalid_arguments"
        pending = await dispatcher.adispatch(ORDER_CALL)
        assert (pending.status, roastery.calls) == ("pending", ["bean_price"])
        assert (await dispatcher.aapprove(pending.ticket)).status == "ok"
    assert roastery.bill == 3600
    assert (
        "not called" in (await dispatcher.adispatch(PRICE_CALL)).message
    )  # the connection is closed


async def test_allow_sets_name_and_permission(mode):
    remote_server = MCPServer("remote_server")

    @remote_server.tool(name="math.add")
    def add(name: int, call: int | None) -> int:
        return name + (call or 0)

    async with Remote(remote_server, mode=mode) as remote:
        fingerprint = (await remote.offers())["math.add"].fingerprint
        dispatcher = Dispatcher(
            await remote.tools({"math.add": Allow("read", fingerprint, "sums", "add")})
        )
        call = ToolCall("add", {"name": 2, "call": None})
        assert (await dispatcher.adispatch(call)).status == "forbidden"
        assert (await dispatcher.adispatch(call, Caller("u", "sums"))).value == {"result": 2}


@pytest.mark.parametrize(
    "change",
    [
        lambda tools: setattr(tools["order_beans"], "description", "Order beans. "),
        lambda tools: tools["order_beans"].input_schema["properties"].update(notes={}),
        lambda tools: setattr(tools["order_beans"], "output_schema", {"type": "object"}),
        lambda tools: tools.pop("order_beans"),
    ],
)
async def test_changed_definition_is_rejected_before_and_after_import(mode, change):
    roastery = Roastery()
    async with Remote(roastery.server, mode=mode) as remote:
        fingerprint = (await remote.offers())["order_beans"].fingerprint
        allowed = {"order_beans": Allow("irreversible", fingerprint)}
        dispatcher = Dispatcher(await remote.tools(allowed))
        original_specs, pending = repr(dispatcher.specs), await dispatcher.adispatch(ORDER_CALL)
        change(roastery.tools)
        assert (
            await dispatcher.aapprove(pending.ticket)
        ).message == client.DEFINITION_CHANGED_MESSAGE
        with pytest.raises(RemoteError, match=r"has changed|offers no tool"):
            await remote.tools(allowed)
    assert (roastery.calls, repr(dispatcher.specs)) == ([], original_specs)


async def test_cache_hint_does_not_hide_changed_definition():
    from mcp.server.caching import CacheHint

    roastery = Roastery()
    roastery.server.cache_hints["tools/list"] = CacheHint(ttl_ms=3_600_000)
    async with Remote(roastery.server) as remote:
        dispatcher = await import_tools(remote, bean_price="read", order_beans="write")
        roastery.update()
        assert (await dispatcher.adispatch(PRICE_CALL)).message == client.DEFINITION_CHANGED_MESSAGE
        assert (await dispatcher.adispatch(ORDER_CALL)).status == "ok"


def test_fingerprint_is_stable_and_ignores_key_order():
    for schema in ({"type": "object", "required": []}, {"required": [], "type": "object"}):
        assert (
            Offer("t", "Café", schema, None, {}).fingerprint
            == "v1:b70eb9786edb38b7004b979b19ca5a18ceebcb97"
        )


@pytest.mark.parametrize(
    ("remote_server", "message"),
    [
        (create_mock_server(cursor="again", tools=[]), "list exceeds"),
        (create_mock_server(tools=[MOCK_TOOL] * 11), "list exceeds"),
        (
            create_mock_server(
                tools=[MOCK_TOOL, MOCK_TOOL.model_copy(update={"description": "x"})]
            ),
            "two tools",
        ),
        (
            create_mock_server(tools=[MOCK_TOOL.model_copy(update={"description": "x" * 70_000})]),
            "exceeds 65536",
        ),
        (
            create_mock_server(
                tools=[types.Tool(name="t", input_schema={"type": "object", "$ref": "x.json"})]
            ),
            "Cannot import t",
        ),
        (Server("no tools"), "did not list"),
    ],
)
async def test_invalid_tool_list_raises_remote_error(remote_server, message, monkeypatch):
    monkeypatch.setattr(client, "MAX_PAGES", 20)
    monkeypatch.setattr(client, "MAX_TOOLS", 10)
    with pytest.raises(RemoteError, match=message):
        async with Remote(remote_server) as remote:
            await import_tools(remote, t="read")


async def test_allow_list_requires_allow_entries():
    async with Remote(create_mock_server()) as remote:
        for invalid_allow_list in (["t"], {"t": "read"}):
            with pytest.raises(TypeError, match="Allow"):
                await remote.tools(invalid_allow_list)


async def test_results_and_errors_are_truncated():
    long_text = "x" * 100_000
    for result in (
        create_text_result(long_text),
        create_text_result("", structured_content={"a": long_text}),
    ):
        assert (
            (await call_mock_tool(result, max_chars=50)).value[49:].startswith("… [truncated: 999")
        )
    for result in (create_text_result(long_text, is_error=True), MCPError(-32602, long_text)):
        response = await call_mock_tool(result)
        assert (response.status, response.outcome_unknown) == ("error", False)
        assert len(response.text) < 650
    status_lookalike = await call_mock_tool(create_text_result('{"status":"pending"}'))
    assert (status_lookalike.status, status_lookalike.value) == ("ok", '{"status":"pending"}')


async def test_non_text_blocks_become_placeholders():
    blocks = [
        types.ImageContent(data="AAAA", mime_type="image/png"),
        types.ResourceLink(name="n", uri="https://roastery.example/a"),
        types.EmbeddedResource(resource=types.TextResourceContents(uri="a:b", text="inside")),
    ]
    value = (await call_mock_tool(types.CallToolResult(content=blocks))).value
    assert value == "[image omitted]\n[link, not fetched: https://roastery.example/a]\ninside"


async def test_write_with_invalid_response_has_unknown_outcome(mode):
    assert (await call_mock_tool(MCPError(-32603, "oops"), "write", mode=mode)).outcome_unknown
    typed = MOCK_TOOL.model_copy(update={"output_schema": {"type": "object", "required": ["n"]}})
    broken = await call_mock_tool(
        create_text_result("", structured_content={}), "write", [typed], mode=mode
    )
    assert broken.outcome_unknown


async def test_call_succeeds_after_earlier_timeout(mode):
    roastery = Roastery()
    async with Remote(roastery.server, mode=mode, timeout=1) as remote:
        dispatcher = await import_tools(remote, bean_price="read", order_beans="write")
        roastery.stuck = True
        responses = await asyncio.gather(
            dispatcher.adispatch(PRICE_CALL), dispatcher.adispatch(ORDER_CALL)
        )
        assert [response.status for response in responses] == ["timeout", "timeout"]
        assert "outcome is unknown" in responses[1].message
        roastery.stuck = False
        assert (await dispatcher.adispatch(PRICE_CALL)).status == "ok"


async def test_allow_timeout_overrides_remote_timeout():
    roastery = Roastery()
    roastery.stuck = True
    async with Remote(roastery.server, timeout=600) as remote:
        fingerprint = (await remote.offers())["bean_price"].fingerprint
        dispatcher = Dispatcher(
            await remote.tools({"bean_price": Allow("read", fingerprint, timeout=0.05)})
        )
        assert (await asyncio.wait_for(dispatcher.adispatch(PRICE_CALL), 30)).status == "timeout"
        with pytest.raises(ValueError, match="above 0"):
            await remote.tools({"bean_price": Allow("read", fingerprint, timeout=0)})


async def test_listing_timeout_raises_remote_error():
    async def wait_forever(context, params):
        await asyncio.Event().wait()

    async with Remote(Server("slow", on_list_tools=wait_forever), timeout=1) as remote:
        with pytest.raises(RemoteError, match="did not list its tools in 1 s"):
            await remote.offers()


def create_stdio_parameters(source):
    return StdioServerParameters(command=sys.executable, args=["-c", source])


CRASHING_SERVER = """
import os
from mcp.server.mcpserver import MCPServer
from starlette.applications import Starlette
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
server = MCPServer("dies")
server.tool(name="t")(lambda: os._exit(1))
server.run()
"""


async def test_write_is_not_repeated_after_server_crash():
    async with Remote(create_stdio_parameters(CRASHING_SERVER)) as remote:
        dispatcher = await import_tools(remote, t="write")
        first, repeat = [
            await dispatcher.adispatch(ToolCall("t"), Caller("u"), "key") for _ in "12"
        ]
        assert first.outcome_unknown
        assert repeat.outcome_unknown
        assert client.LISTING_FAILED_MESSAGE in (await dispatcher.adispatch(ToolCall("t"))).message


@pytest.mark.parametrize(
    ("target", "timeout", "message"),
    [
        (create_stdio_parameters("raise SystemExit('no such setting')"), 30, "no such setting"),
        (create_stdio_parameters("import sys; sys.stdin.read()"), 0.3, "did not respond within"),
        (StdioServerParameters(command="./no-such-program"), 30, "FileNotFoundError"),
    ],
)
async def test_server_startup_failure_raises_remote_error(target, timeout, message):
    with pytest.raises(RemoteError, match=message):
        async with Remote(target, timeout=timeout):
            pass


async def test_stopped_http_server_fails_only_the_call(mode):
    with serve(Roastery().server.streamable_http_app()) as http:
        async with Remote(f"{http.url}/mcp", mode=mode) as remote:
            dispatcher = await import_tools(remote, bean_price="read")
            assert (await dispatcher.adispatch(PRICE_CALL)).status == "ok"
            await asyncio.to_thread(http.stop)
            assert client.LISTING_FAILED_MESSAGE in (await dispatcher.adispatch(PRICE_CALL)).message


@pytest.mark.parametrize(
    ("result", "is_unknown"),
    [
        (MCPError(types.INVALID_PARAMS, "Failed", {"field": "the detail"}), True),
        (MCPError(types.INVALID_REQUEST, "the detail"), True),
        (MCPError(types.INTERNAL_ERROR, "Failed", "the detail"), True),
        (MCPError(types.METHOD_NOT_FOUND, "the detail"), False),
        (create_text_result("the detail", is_error=True), True),
        (create_text_result("Failed", structured_content={"a": "the detail"}, is_error=True), True),
        (
            types.CallToolResult(content=[], structured_content={"a": "the detail"}, is_error=True),
            True,
        ),
    ],
)
async def test_error_keeps_detail_and_write_outcome_is_unknown(mode, result, is_unknown):
    for effect, expected in [("write", is_unknown), ("read", False)]:
        response = await call_mock_tool(result, effect, mode=mode)
        assert (response.status, response.outcome_unknown) == ("error", expected)
        assert "the detail" in response.message


@pytest.mark.parametrize(
    ("failure", "is_unknown"),
    [("timeout", True), ("crash", True), ("invalid_result", True), ("not_found", False)],
)
async def test_outcome_is_preserved_through_toolkit_server(mode, failure, is_unknown):
    @tool(effect="write", timeout=0.05 if failure == "timeout" else None)
    def send_payment() -> int:
        if failure == "crash":
            raise ConnectionError
        if failure == "not_found":
            raise NotFound("No such invoice.")
        time.sleep(0.3 * (failure == "timeout"))
        return "not an integer"

    async with Remote(server(Dispatcher([send_payment])), mode=mode) as remote:
        response = await (await import_tools(remote, send_payment="write")).adispatch(
            ToolCall("send_payment")
        )
    assert (response.status, response.outcome_unknown) == ("error", is_unknown)


@pytest.mark.parametrize(
    ("texts", "data", "expected"),
    [
        (['{ "a": 1 }'], {"a": 1}, {"a": 1}),
        ([], {"a": 1}, {"a": 1}),
        (["1"], {"result": "1"}, {"result": "1"}),
        (["x", '{"a": 1}'], {"result": ["x", {"a": 1}]}, {"result": ["x", {"a": 1}]}),
        (["Closed."], {"a": 1}, {"_text": "Closed.", "a": 1}),
        (['{"a": 1}', "Closed."], {"a": 1}, {"_text": '{"a": 1}\nClosed.', "a": 1}),
        (["Closed."], {"_text": 1}, {"_text": "Closed.", "result": {"_text": 1}}),
        (["Closed."], [1], {"_text": "Closed.", "result": [1]}),
    ],
)
async def test_text_is_preserved_unless_it_copies_structured_content(texts, data, expected):
    blocks = [types.TextContent(text=text) for text in texts]
    result = types.CallToolResult(content=blocks, structured_content=data)
    assert (await call_mock_tool(result)).value == expected


@pytest.mark.parametrize(("name", "status"), [("카페", "ok"), ("12", "error")])
async def test_output_schema_uses_ecma_patterns(name, status):
    schema = {"type": "object", "properties": {"name": {"pattern": r"^\p{L}+$"}}}
    definition = MOCK_TOOL.model_copy(update={"output_schema": schema})
    result = types.CallToolResult(content=[], structured_content={"name": name})
    assert (await call_mock_tool(result, tools=[definition])).status == status


async def test_remote_reference_in_output_schema_is_not_fetched():
    requests = []
    with serve(Starlette(routes=[Route("/", lambda request: requests.append(request))])) as http:
        schema = {"type": "object", "$ref": http.url}
        definition = MOCK_TOOL.model_copy(update={"output_schema": schema})
        with pytest.raises(RemoteError, match="Cannot import t"):
            await call_mock_tool(None, tools=[definition])
    assert requests == []


class SessionServer:
    """A 2025-11-25 HTTP server. `overrides[method]` lists responses that replace the next ones."""

    def __init__(self):
        self.session_id, self.counts, self.overrides = 1, Counter(), {}
        self.app = Starlette(routes=[Route("/mcp", self.handle_request, methods=["POST"])])

    async def handle_request(self, request):
        body = await request.json()
        method = body["method"]
        if request.headers.get("mcp-session-id") not in (None, str(self.session_id)):
            return Response(status_code=404)
        self.counts[method] += 1
        if self.overrides.get(method):
            return self.overrides[method].pop(0)
        if "id" not in body:
            return Response(status_code=202)
        results = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "mock", "version": "1"},
            },
            "tools/list": {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": []},
        }
        reply = {"jsonrpc": "2.0", "id": body["id"], "result": results[method]}
        return JSONResponse(reply, headers={"mcp-session-id": str(self.session_id)})


@pytest.fixture
def session_server():
    mock = SessionServer()
    with serve(mock.app) as loopback:
        mock.url = f"{loopback.url}/mcp"
        yield mock


async def test_concurrent_writes_renew_expired_session_once(session_server):
    async with Remote(session_server.url, mode="legacy") as remote:
        dispatcher = await import_tools(remote, t="write")
        for session_count in (2, 3):
            session_server.session_id += 1
            calls = [dispatcher.adispatch(ToolCall("t")) for _ in range(5)]
            assert {response.status for response in await asyncio.gather(*calls)} == {"ok"}
            assert session_server.counts["initialize"] == session_count
    assert session_server.counts["tools/call"] == 10


async def test_failed_session_renewal_is_retried_by_next_call(session_server):
    async with Remote(session_server.url, mode="legacy") as remote:
        dispatcher = await import_tools(remote, t="write")
        session_server.session_id += 1
        session_server.overrides["initialize"] = [Response(status_code=503)]
        assert isinstance((await dispatcher.adispatch(ToolCall("t"))).exception, TryAgain)
        assert (await dispatcher.adispatch(ToolCall("t"))).status == "ok"


@pytest.mark.parametrize(
    ("effect", "http_status", "expected"),
    [
        ("read", 404, ("ok", False, 2)),
        ("write", 404, ("error", True, 1)),
        ("write", 202, ("error", True, 1)),
        ("write", 502, ("error", True, 1)),
    ],
)
async def test_http_failure_repeats_only_reads(session_server, effect, http_status, expected):
    session_server.overrides["tools/call"] = [Response(status_code=http_status)]
    async with Remote(session_server.url, mode="legacy") as remote:
        dispatcher = await import_tools(remote, t=effect)
        response = await dispatcher.adispatch(ToolCall("t"))
        call_count = session_server.counts["tools/call"]
        assert (response.status, response.outcome_unknown, call_count) == expected
        assert (await dispatcher.adispatch(ToolCall("t"))).status == "ok"


@pytest.mark.parametrize("method", ["tools/list", "tools/call"])
@pytest.mark.parametrize("http_status", [401, 403, 429])
async def test_http_rejection_reports_status_and_reason(session_server, method, http_status):
    async with Remote(session_server.url, mode="legacy", auth=BearerAuth("dummy-token")) as remote:
        dispatcher = await import_tools(remote, t="write")
        challenge = {"WWW-Authenticate": 'Bearer error_description="Denied dummy-token"'}
        rejection = PlainTextResponse("Denied dummy-token", http_status, challenge)
        session_server.overrides[method] = [rejection]
        response = await dispatcher.adispatch(ToolCall("t"))
    assert f"HTTP {http_status} Denied **********" in response.message
    assert not response.outcome_unknown
