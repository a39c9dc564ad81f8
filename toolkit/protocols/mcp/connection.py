"""A client connection to an MCP server, with failure isolation and session renewal."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import IO, Any, TextIO, cast
from urllib.parse import urlsplit

import httpx2
from mcp import Client, MCPError, SessionNotFoundError, StdioServerParameters, stdio_client
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.streamable_http import streamable_http_client

from toolkit.core import mask_secrets, truncate_text
from toolkit.protocols import LOOPBACK_HOSTS, MAX_ERROR_LENGTH
from toolkit.protocols.mcp.results import serialize_value

STDERR_TAIL_LENGTH = 400


class RemoteError(Exception):
    """The server is unreachable, or its tools do not match the allow-list."""


class RequestRejectedError(httpx2.RequestError):
    """The request was not processed: authorization failed, or the server sent HTTP 429."""


class _HttpClient(httpx2.AsyncClient):
    """Raises RequestRejectedError where the SDK would discard the HTTP status and body."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            response = await super().send(request, **options)
        except OAuthError as error:  # from `auth`, once it has no other token to try
            status = "" if error.response is None else f"HTTP {error.response.status_code} "
            challenge = error.challenge if isinstance(error, AuthorizationRequiredError) else None
            reason = challenge.params.get("error_description") if challenge else error.description
            raise _create_rejection(request, f"{status}{reason or error}") from error
        # The SDK falls back to the handshake when its probe is rejected.
        is_probe = request.headers.get("mcp-method") == "server/discover"
        if response.status_code not in (401, 403, 429) or request.method != "POST" or is_probe:
            return response
        await response.aread()
        raise _create_rejection(request, f"HTTP {response.status_code} {response.text}")


def _create_rejection(request: httpx2.Request, detail: str) -> RequestRejectedError:
    """Return an error with `detail`, in which the token of `request` is masked."""
    token = request.headers.get("authorization", "").partition(" ")[2]
    return RequestRejectedError(mask_secrets(detail, (token,) if token else ()), request=request)


class Connection:
    """Sends requests on the current session, and starts a new one when it has expired."""

    def __init__(self, target: Any, timeout: float, options: dict[str, Any]) -> None:
        self._target, self._timeout, self._options = target, timeout, options
        self._sessions: list[_Session] = []  # the last is current; the others are draining
        self._is_open = False
        self._renewal_lock = asyncio.Lock()

    async def open(self) -> None:
        """Connect. Raise RemoteError on failure, or if this connection was opened before."""
        if self._sessions:
            raise RemoteError("A Remote connects only once. Create a new one.")
        await self._start_session()
        self._is_open = True

    async def close(self) -> None:
        """End every session, and terminate a stdio server."""
        self._is_open = False
        async with self._renewal_lock:
            for session in self._sessions:
                await session.close()

    async def send_request[T](
        self, request: Callable[[Client], Awaitable[T]], *, idempotent: bool
    ) -> T:
        """Return `await request(client)`. Only an `idempotent` one is repeated on a new session."""
        async with self._renewal_lock:
            # Only HTTP sessions expire, and a caller-supplied transport cannot be opened twice.
            can_renew = self._is_open and isinstance(self._target, str)
            if can_renew and self._sessions[-1].needs_renewal:
                await self._start_session()
        if not (self._is_open and (client := (session := self._sessions[-1]).client)):
            raise RemoteError("The connection is closed. Use it inside `async with Remote(...)`.")
        session.request_count += 1
        try:
            return await request(client)
        except SessionNotFoundError:
            session.is_expired = True
            if not (idempotent and can_renew):
                raise
        finally:
            session.request_count -= 1
        return await self.send_request(request, idempotent=False)

    async def _start_session(self) -> None:
        # A session with a request in flight stays open, so that its result is not lost.
        idle_sessions = [session for session in self._sessions if not session.request_count]
        for session in idle_sessions:
            await session.close(timeout=0)
        self._sessions = [session for session in self._sessions if session not in idle_sessions]
        self._sessions.append(session := _Session(self._target, self._options))
        await session.wait_until_connected(self._timeout)


class _Session:
    """Runs the SDK's client in a dedicated task.

    When a transport fails, the SDK cancels the task that opened it and raises an exception group.
    In the notebook's task, a server crash would abort the cell instead of failing one call.
    """

    def __init__(self, target: Any, options: dict[str, Any]) -> None:
        self.client: Client | None = None
        self.is_expired = False
        self.request_count = 0  # in flight
        self._ready, self._closing = asyncio.Event(), asyncio.Event()
        self._failure = ""
        self._task = asyncio.create_task(self._run_client(target, dict(options)))

    @property
    def needs_renewal(self) -> bool:
        return self.is_expired or self.client is None

    async def wait_until_connected(self, timeout: float) -> None:
        try:
            await asyncio.wait_for(self._ready.wait(), timeout)
        except TimeoutError:
            self._failure = f"it did not respond within timeout={timeout:g} s"
        finally:
            if self.client is None:
                await self.close(timeout=0)
        if self.client is None:
            raise RemoteError(f"Cannot connect to the server: {self._failure}.")

    async def close(self, timeout: float = 5) -> None:
        """Wait up to `timeout` seconds for a graceful shutdown, then cancel the task."""
        self._closing.set()
        await asyncio.wait([self._task], timeout=timeout)
        self._task.cancel()
        await asyncio.wait([self._task], timeout=10)

    async def _run_client(self, target: Any, options: dict[str, Any]) -> None:
        # A subprocess needs a file descriptor for stderr, and a notebook's stderr has none.
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr:
            try:
                async with AsyncExitStack() as stack:
                    if isinstance(target, StdioServerParameters):
                        target = stdio_client(target, errlog=cast(TextIO, stderr))
                    elif isinstance(target, str):
                        http = _HttpClient(
                            auth=options.pop("auth", None),
                            # Loopback traffic must not go to HTTP_PROXY.
                            trust_env=urlsplit(target).hostname not in LOOPBACK_HOSTS,
                            timeout=None,  # `Remote` enforces the timeout
                        )
                        await stack.enter_async_context(http)
                        target = streamable_http_client(
                            target, http_client=http, keep_open_on_network_error=True
                        )
                    # A cached tool list would hide a changed definition.
                    client = Client(target, cache=None, **options)
                    self.client = await stack.enter_async_context(client)
                    self._ready.set()
                    await self._closing.wait()
            except Exception as error:
                self._failure = self._failure or format_error(error) + _read_stderr_tail(stderr)
            finally:
                self.client = None
                self._ready.set()


def format_error(error: BaseException) -> str:
    """Return the root cause of `error` on one line, with a protocol error's code and data."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error.__cause__, httpx2.RequestError):
        error = error.__cause__
    name, detail = type(error).__name__, str(error)
    if isinstance(error, MCPError):
        name = f"error {error.code}"
        detail += "" if error.data is None else f" {serialize_value(error.data)}"
    return f"{name} {truncate_text(detail, MAX_ERROR_LENGTH)!r}"


def _read_stderr_tail(stderr: IO[str]) -> str:
    stderr.seek(max(0, os.fstat(stderr.fileno()).st_size - STDERR_TAIL_LENGTH))
    tail = stderr.read(STDERR_TAIL_LENGTH).strip()
    return f"; its stderr ends with {tail!r}" if tail else ""
