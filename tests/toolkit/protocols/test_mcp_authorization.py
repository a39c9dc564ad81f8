"""Bearer authorization over HTTP, and a `Caller` derived from each request's token."""

import re
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, types
from mcp.client.oauth import BearerAuth
from mcp.client.streamable_http import streamable_http_client
from mcp.server.auth.provider import AccessToken

from toolkit import Caller, Dispatcher
from toolkit.protocols.loopback import Loopback, serve
from toolkit.protocols.mcp import Remote, RemoteError, create_http_app, server
from toolkit.worlds.cafe import KIM, LEE, Cafe

pytestmark = pytest.mark.anyio

CALLERS = {"dummy-kim": KIM, "dummy-lee": LEE}
APPROVAL = types.ElicitResult(action="accept", content={"approve": True})


def create_server(cafe):
    return server(Dispatcher(cafe.tools()), lambda access_token: CALLERS[access_token.token])


async def approve_call(context, params):
    return APPROVAL


@asynccontextmanager
async def connect_client(loopback, token, **options):
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
        transport = streamable_http_client(f"{loopback.url}/mcp", http_client=http)
        async with Client(transport, elicitation_callback=approve_call, **options) as client:
            yield client, http


async def get_order_status(client):
    return (await client.call_tool("order_status", {"order_id": "A1"})).structured_content["status"]


@pytest.mark.parametrize("token", [None, "dummy-other", "d"])
async def test_request_without_valid_token_gets_401(mode, token):
    with (
        serve(create_http_app(create_server(Cafe()), "dummy-kim")) as loopback,
        pytest.raises(RemoteError, match="HTTP 401"),
    ):
        async with Remote(f"{loopback.url}/mcp", mode=mode, auth=token and BearerAuth(token)):
            pass


async def test_caller_is_derived_from_token(mode):
    with serve(create_http_app(create_server(Cafe()), CALLERS)) as loopback:
        for token, expected in [("dummy-kim", "ok"), ("dummy-lee", "not_found")]:
            async with connect_client(loopback, token, mode=mode) as (client, _):
                assert await get_order_status(client) == expected


async def test_request_without_token_has_no_caller():
    async with Client(create_server(Cafe())) as client:
        assert await get_order_status(client) == "forbidden"


async def test_scope_change_applies_within_session(mode):
    class ScopeVerifier:
        async def verify_token(self, token):
            return AccessToken(token=token, client_id="app", subject="kim", scopes=[token])

    mcp_server = server(Dispatcher(Cafe().tools()), lambda t: Caller(t.subject, t.scopes))
    with serve(create_http_app(mcp_server, ScopeVerifier())) as loopback:
        async with connect_client(loopback, "orders:read", mode=mode) as (client, http):
            assert await get_order_status(client) == "ok"
            http.headers["Authorization"] = "Bearer menu:read"
            assert await get_order_status(client) == "forbidden"


async def test_request_state_is_bound_to_caller():
    cafe, call = Cafe(), ("refund_order", {"order_id": "A1", "cents": 500})
    with serve(create_http_app(create_server(cafe), CALLERS)) as loopback:
        async with (
            connect_client(loopback, "dummy-kim") as (kim, _),
            connect_client(loopback, "dummy-lee") as (lee, _),
        ):
            state = (await kim.session.call_tool(*call, allow_input_required=True)).request_state
            response = {"input_responses": {"approval": APPROVAL}, "request_state": state}
            assert (await lee.call_tool(*call, **response)).is_error
            assert cafe.shop.refunds() == []
            assert not (await kim.call_tool(*call, **response)).is_error


@pytest.mark.parametrize("tokens", ["", [], ["two words"], [None], None])
def test_invalid_tokens_are_rejected(tokens):
    with pytest.raises((ValueError, TypeError), match="token"):
        create_http_app(create_server(Cafe()), tokens)


async def test_serve_http_requires_random_token_by_default():
    with Loopback() as address:
        port = address.url.rpartition(":")[2]
    script = f"""
from toolkit import Dispatcher
from toolkit.protocols.mcp import serve_http, server
serve_http(server(Dispatcher([])), {port})
"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as process:
        try:
            token = re.search(rb"Bearer (\S+)", process.stderr.readline())[1].decode()
            async with Remote(f"{address.url}/mcp", auth=BearerAuth(token)) as remote:
                assert await remote.offers() == {}
            with address.client() as http:
                assert http.post("/mcp", json={}).status_code == 401
        finally:
            process.terminate()
