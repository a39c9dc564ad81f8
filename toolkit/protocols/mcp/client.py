"""Import another server's tools into a dispatcher. Everything the server sends is untrusted."""

import asyncio
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import httpx2
import jsonschema_rs
from mcp import Client, MCPError, types

from toolkit import OutcomeUnknownError, Tool, ToolError, ToolSpec, TryAgain
from toolkit.core import Effect, compute_fingerprint, truncate_text, validate_timeout
from toolkit.protocols import MAX_ERROR_LENGTH
from toolkit.protocols.mcp.connection import (
    Connection,
    RemoteError,
    RequestRejectedError,
    format_error,
)
from toolkit.protocols.mcp.results import OUTCOME_UNKNOWN_KEY, extract_value, serialize_value

MAX_PAGES = 1000
MAX_TOOLS = 10_000
MAX_DEFINITION_LENGTH = 65_536  # characters of JSON, for an imported tool

# Only these codes mean that the tool did not run. The TypeScript SDK sends INVALID_PARAMS when a
# result violates `outputSchema`, and the Python client raises INVALID_REQUEST for a bad reply.
NOT_EXECUTED_CODES = (
    types.METHOD_NOT_FOUND,
    types.HEADER_MISMATCH,
    types.UNSUPPORTED_PROTOCOL_VERSION,
    types.URL_ELICITATION_REQUIRED,
)
DEFINITION_CHANGED_MESSAGE = (
    "The tool's definition no longer matches its fingerprint, so it was not called. "
    "A person must review it."
)
LISTING_FAILED_MESSAGE = "The tool's definition could not be verified, so it was not called."


@dataclass(frozen=True)
class Offer:
    """A tool definition as its server lists it. `hints` are unverified annotations."""

    name: str
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None
    hints: dict[str, Any]

    @property
    def definition(self) -> list[Any]:
        """The fields that `fingerprint` covers."""
        return [self.name, self.description, self.input_schema, self.output_schema]

    @property
    def fingerprint(self) -> str:
        """A hash of `definition`. Users store it, so the prefix versions the algorithm."""
        return f"v1:{compute_fingerprint(self.definition)[:40]}"


@dataclass(frozen=True)
class Allow:
    """An allow-list entry: a tool's effect, and the fingerprint of its reviewed definition."""

    effect: Effect
    fingerprint: str
    requires: str | Iterable[str] = ()
    name: str | None = None  # the name shown to the model; by default, the server's
    timeout: float | None = None  # seconds per call; by default, the `Remote`'s


class Remote:
    """An async context manager that connects to an MCP server.

    `target` is a URL, `StdioServerParameters`, or anything else that the SDK's `Client` accepts.
    `timeout` is in seconds, for connecting, listing and calling. Results are truncated to
    `max_chars`. Other options, such as `auth` and `mode`, are those of `Client`. Entering raises
    RemoteError if the connection fails.
    """

    def __init__(
        self, target: Any, *, timeout: float = 30, max_chars: int = 20_000, **options: Any
    ) -> None:
        if validate_timeout(timeout) is None:
            raise ValueError("timeout must be a number of seconds, got None.")
        if max_chars < 1:
            raise ValueError(f"max_chars must be >= 1, got {max_chars!r}.")
        # The SDK's output validation rejects ECMA-262 patterns, so `_create_tool` replaces it.
        self._validates_results = options.get("validate_tool_results", True)
        self._connection = Connection(target, timeout, options | {"validate_tool_results": False})
        self._timeout, self._max_chars = timeout, max_chars

    async def __aenter__(self) -> Self:
        await self._connection.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._connection.close()

    async def offers(self) -> dict[str, Offer]:
        """Return the server's current definitions by name. Raise RemoteError if listing fails."""
        return await self._fetch_offers(self._timeout)

    async def tools(self, allowed: Mapping[str, Allow]) -> list[Tool[..., Any]]:
        """Return an async tool for each entry of `allowed`.

        Raise RemoteError if a tool is missing, has changed, or has an invalid definition.
        """
        if not (
            isinstance(allowed, Mapping) and all(isinstance(a, Allow) for a in allowed.values())
        ):
            raise TypeError('allowed must have the form {name: Allow("read", offer.fingerprint)}.')
        offers = await self.offers()
        for name, allow in allowed.items():
            if name not in offers:
                names = truncate_text(repr(list(offers)), 200)
                raise RemoteError(f"The server offers no tool {name!r}. Its tools are {names}.")
            if offers[name].fingerprint != allow.fingerprint:
                raise RemoteError(
                    f"{name} has changed since it was accepted.\n"
                    "Review its definition in `offers()` before you update the fingerprint."
                )
        return [self._create_tool(offers[name], allow) for name, allow in allowed.items()]

    async def _fetch_offers(self, timeout: float) -> dict[str, Offer]:
        try:
            async with asyncio.timeout(timeout):
                definitions = await self._connection.send_request(_list_all_tools, idempotent=True)
        except TimeoutError:
            raise RemoteError(f"The server did not list its tools in {timeout:g} s.") from None
        except RemoteError:
            raise
        except Exception as error:
            detail = format_error(error)
            raise RemoteError(f"The server did not list its tools: {detail}.") from error
        offers: dict[str, Offer] = {}
        for offer in map(_create_offer, definitions):
            if offers.setdefault(offer.name, offer) != offer:
                name = truncate_text(offer.name, 60)
                raise RemoteError(f"The server has two tools named {name!r}.")
        return offers

    def _create_tool(self, offer: Offer, allow: Allow) -> Tool[..., Any]:
        if len(json.dumps(offer.definition, ensure_ascii=False)) > MAX_DEFINITION_LENGTH:
            raise RemoteError(
                f"The definition of {offer.name} exceeds {MAX_DEFINITION_LENGTH} characters."
            )
        timeout = validate_timeout(allow.timeout) or self._timeout
        output_schema = offer.output_schema if self._validates_results else None

        async def call_remote_tool(**arguments: Any) -> Any:
            await self._verify_fingerprint(offer.name, allow.fingerprint)
            try:
                # The dispatcher reports `timeout` first. This bounds a write that continues.
                async with asyncio.timeout(timeout * 2):
                    result = await self._connection.send_request(
                        lambda client: client.call_tool(offer.name, arguments),
                        idempotent=allow.effect == "read",
                    )
                if not result.is_error:
                    output_validator.validate(result.structured_content)
            except Exception as error:
                raise _convert_exception(error, allow.effect) from error
            if result.is_error:
                raise _convert_error_result(result, allow.effect)
            return extract_value(result, self._max_chars)

        spec = ToolSpec(allow.name or offer.name, offer.description, offer.input_schema)
        try:
            output_validator = jsonschema_rs.validator_for(
                output_schema or {}, validate_formats=False, offline=True
            )
            return Tool.from_schema(
                spec,
                call_remote_tool,
                effect=allow.effect,
                requires=allow.requires,
                timeout=timeout,
            )
        except (TypeError, ValueError, RecursionError, jsonschema_rs.ReferencingError) as error:
            detail = truncate_text(str(error), 300)
            raise RemoteError(f"Cannot import {offer.name}. {detail}") from None

    async def _verify_fingerprint(self, name: str, expected_fingerprint: str) -> None:
        """List the tools before each call, since a server need not announce a change."""
        try:
            offers = await self._fetch_offers(self._timeout / 2)  # the other half is for the call
        except RemoteError as error:
            raise TryAgain(f"{LISTING_FAILED_MESSAGE} {error}") from error
        if name not in offers or offers[name].fingerprint != expected_fingerprint:
            raise ToolError(DEFINITION_CHANGED_MESSAGE)


async def _list_all_tools(client: Client) -> list[types.Tool]:
    definitions: list[types.Tool] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        definitions += page.tools
        if len(definitions) > MAX_TOOLS:
            break
        if (cursor := page.next_cursor) is None:
            return definitions
    raise RemoteError(f"The server's tool list exceeds {MAX_PAGES} pages or {MAX_TOOLS} tools.")


def _create_offer(tool: types.Tool) -> Offer:
    hints = (
        tool.annotations.model_dump(by_alias=True, exclude_none=True) if tool.annotations else {}
    )
    return Offer(tool.name, tool.description or "", tool.input_schema, tool.output_schema, hints)


def _convert_exception(error: Exception, effect: Effect) -> ToolError:
    """Classify a failed `tools/call` by whether the tool can have run."""
    detail = format_error(error)
    if isinstance(error.__cause__, RequestRejectedError | httpx2.ConnectError):
        return TryAgain(f"The tool's server did not accept the call, so nothing ran: {detail}.")
    code = error.code if isinstance(error, MCPError) else None
    if code in NOT_EXECUTED_CODES:
        return ToolError(f"The tool's server rejected the call: {detail}.")
    message = f"The call failed: {detail}."
    if effect != "read":
        return OutcomeUnknownError(message)
    return ToolError(message) if code == types.INVALID_PARAMS else TryAgain(message)


def _convert_error_result(result: types.CallToolResult, effect: Effect) -> ToolError:
    """Convert an `isError` result. The SDKs also send one when a tool fails after its write."""
    detail = serialize_value(extract_value(result, MAX_ERROR_LENGTH)) or "an error."
    message = f"The tool's server reports: {detail}"
    if effect == "read" or (result.meta or {}).get(OUTCOME_UNKNOWN_KEY) is False:
        return ToolError(message)
    return OutcomeUnknownError(message)
