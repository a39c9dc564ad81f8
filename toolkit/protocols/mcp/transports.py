"""Run an MCP server on stdio, or on Streamable HTTP with bearer authorization."""

import asyncio
import secrets
import socket
import sys
from collections.abc import Callable, Iterable
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.auth.provider import AccessToken, TokenVerifier
from mcp.server.auth.settings import AuthSettings
from mcp.server.stdio import stdio_server
from pydantic import AnyHttpUrl
from starlette.applications import Starlette

from toolkit.protocols.tokens import hash_token, validate_token

HOST = "127.0.0.1"

type Tokens = str | Iterable[str] | TokenVerifier


class StaticTokenVerifier:
    """Accepts a fixed set of bearer tokens."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self._digests = {hash_token(validate_token(token)) for token in tokens}
        if not self._digests:
            raise ValueError("tokens must contain at least one token.")

    async def verify_token(self, token: str) -> AccessToken | None:
        if (digest := hash_token(token)) not in self._digests:
            return None
        # The SDK binds a session to `client_id`, so each token needs a distinct one.
        return AccessToken(token=token, client_id=digest, scopes=[])


def create_http_app(mcp_server: Server[Any], tokens: Tokens) -> Starlette:
    """Return an ASGI app that serves `/mcp` on loopback and requires a bearer token.

    `tokens` is one token, a collection of tokens, or the SDK's `TokenVerifier`. Any other request
    gets HTTP 401. Raise ValueError if `tokens` is empty or a token is malformed.
    """
    if isinstance(tokens, Iterable):
        tokens = StaticTokenVerifier([tokens] if isinstance(tokens, str) else tokens)
    elif not hasattr(tokens, "verify_token"):  # the SDK would take None as "no authorization"
        raise TypeError(f"tokens must be strings or a TokenVerifier, got {type(tokens).__name__}.")
    # `issuer_url` is required, but is not published unless `resource_server_url` is set.
    auth = AuthSettings(issuer_url=AnyHttpUrl(f"http://{HOST}"), resource_server_url=None)
    # For a loopback host the SDK validates Host and Origin, which prevents DNS rebinding.
    return mcp_server.streamable_http_app(host=HOST, auth=auth, token_verifier=tokens)


def serve_http(
    mcp_server: Server[Any],
    port: int,
    *,
    tokens: Tokens | None = None,
    ready: Callable[[], object] = lambda: None,
) -> None:
    """Serve at http://127.0.0.1:`port`/mcp until interrupted.

    `tokens` is as for `create_http_app`; by default a random token is printed to standard error.
    `ready` is called once the port is bound. Raise OSError if it cannot be bound.
    """
    random_token = secrets.token_urlsafe(32)
    app = create_http_app(mcp_server, random_token if tokens is None else tokens)
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2)
    with socket.create_server((HOST, port)) as listener:
        # Accepted sockets inherit this. Nagle's algorithm would delay a two-part reply by 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tokens is None:
            print(f"Clients must send Authorization: Bearer {random_token}", file=sys.stderr)
        ready()
        uvicorn.Server(config).run([listener])


def serve_stdio(mcp_server: Server[Any]) -> None:
    """Serve on standard input and output until the client closes them."""

    async def run_server() -> None:
        async with stdio_server() as (read_stream, write_stream):
            options = mcp_server.create_initialization_options()
            await mcp_server.run(read_stream, write_stream, options)

    asyncio.run(run_server())
