"""Fetch a remote agent's card, and restrict requests to the configured origin."""

import asyncio
from collections.abc import AsyncIterator
from functools import cache
from ssl import SSLContext

import httpx
from a2a.client import A2ACardResolver
from a2a.types import AgentCard

from toolkit.protocols import LOOPBACK_HOSTS
from toolkit.protocols.a2a.cards import check_card, parse_origin

MAX_RESPONSE_BYTES = 1024 * 1024


class CardError(Exception):
    """The Agent Card could not be fetched or is invalid. No task was sent."""


class ResponseTooLargeError(httpx.ReadError):
    """A response body exceeds MAX_RESPONSE_BYTES."""


def validate_url(url: str) -> str:
    """Return `url`. Raise ValueError unless it is HTTPS or loopback HTTP, without userinfo."""
    match parse_origin(url):
        case ("https", _, _):
            return url
        case ("http", host, _) if host in LOOPBACK_HOSTS:
            return url
    raise ValueError(
        "url must start with https:// (or http:// for a loopback host) and contain no credentials."
    )


def create_http_client(url: str) -> httpx.AsyncClient:
    """Return a client for `url` with a response size limit, no redirects and no timeout."""
    return httpx.AsyncClient(
        timeout=None,
        verify=_get_ssl_context(),
        trust_env=httpx.URL(url).host not in LOOPBACK_HOSTS,  # loopback bypasses HTTP_PROXY
        headers={"Accept-Encoding": "identity"},
        event_hooks={"response": [_limit_response_size]},
    )


async def read_card(url: str, *, timeout: float = 30) -> AgentCard:
    """Return the validated card of the agent at `url`, with only its same-origin interfaces.

    Raise CardError if it is invalid or cannot be fetched within `timeout` seconds.
    """
    async with create_http_client(validate_url(url)) as http:
        try:
            async with asyncio.timeout(timeout):
                card = await A2ACardResolver(http, url).get_agent_card()
        except Exception as error:
            cause = error.__cause__ or error
            reason = (
                f"HTTP {cause.response.status_code}"
                if isinstance(cause, httpx.HTTPStatusError)
                else type(cause).__name__
            )
            raise CardError(f"The Agent Card could not be fetched ({reason}).") from error
    try:
        card = check_card(card)
    except ValueError as error:
        raise CardError(str(error)) from None
    # The SDK would send the message and the token to any URL that the card lists.
    interfaces = [
        interface
        for interface in card.supported_interfaces
        if interface.protocol_binding == "JSONRPC"
        and parse_origin(interface.url) == parse_origin(url)
    ]
    if not interfaces:
        raise CardError("The Agent Card offers no JSON-RPC interface at its own origin.")
    card.ClearField("supported_interfaces")
    card.supported_interfaces.extend(interfaces)
    return card


@cache
def _get_ssl_context() -> SSLContext:
    """Return a shared context: loading the CA certificates takes longer than a loopback call."""
    return httpx.create_ssl_context()


async def _limit_response_size(response: httpx.Response) -> None:
    if response.headers.get("content-encoding", "identity") != "identity":
        raise httpx.DecodingError("The response is compressed, so its size cannot be limited.")
    assert isinstance(response.stream, httpx.AsyncByteStream)
    response.stream = _SizeLimitedStream(response.stream)


class _SizeLimitedStream(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_RESPONSE_BYTES:
                raise ResponseTooLargeError(f"The response exceeds {MAX_RESPONSE_BYTES} bytes.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
