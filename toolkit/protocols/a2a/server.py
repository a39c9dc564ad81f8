"""Serve an agent over A2A: publish its card, and authenticate and validate requests."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx
from a2a.server.agent_execution import RequestContext, RequestContextBuilder
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.types import AgentCard, Role, SendMessageRequest, Task
from a2a.utils.errors import ContentTypeNotSupportedError, InvalidParamsError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from toolkit import Agent, Caller
from toolkit.protocols.a2a.cards import check_card, parse_origin
from toolkit.protocols.a2a.executor import ApprovalCallback, RunExecutor
from toolkit.protocols.a2a.task_store import BoundedTaskStore
from toolkit.protocols.tokens import hash_token, validate_token

MAX_REQUEST_BYTES = 128 * 1024


def server(
    agent: Agent,
    card: AgentCard | Mapping[str, Any],
    *,
    callers: Mapping[str, Caller] | None = None,
    approve: ApprovalCallback | None = None,
    timeout: float = 300,
    max_tasks: int = 1000,
    patience: float = 3600,
) -> Starlette:
    """Return an ASGI app that publishes `card` and serves `agent` at the card's URL.

    `callers` maps each bearer token to its `Caller`. `approve(call, caller)` decides each call that
    requires approval; without it, all are declined. `timeout` is in seconds per message. Each
    caller keeps `max_tasks` tasks; one that has awaited input for `patience` seconds is evictable.
    Raise ValueError if the card, a token or a limit is invalid.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"agent must be an Agent, got {type(agent).__name__}.")
    if not (timeout > 0 and max_tasks >= 1 and patience >= 0):
        raise ValueError(
            "Expected timeout > 0, max_tasks >= 1 and patience >= 0, "
            f"got {timeout=}, {max_tasks=} and {patience=}."
        )
    card = check_card(card)
    url = _get_endpoint_url(card)
    callers_by_digest = None if callers is None else _index_by_digest(callers)
    if callers_by_digest is not None:
        card.security_schemes["bearer"].http_auth_security_scheme.scheme = "Bearer"
        card.security_requirements.add().schemes.get_or_create("bearer")
    tasks = BoundedTaskStore(agent.dispatcher.ledger, max_tasks, patience)
    handler = DefaultRequestHandler(
        RunExecutor(agent, tasks, approve, timeout),
        tasks,
        card,
        request_context_builder=_MessageValidator(tasks),
        interrupted_task_timeout=1,  # releases the SDK's coroutines for an input-required task
    )
    [rpc_route] = create_jsonrpc_routes(handler, url.path)

    async def handle_request(request: Request) -> Response:
        # Validating Host prevents DNS rebinding.
        if request.url.hostname != url.raw_host.decode():
            return PlainTextResponse("Host must match the URL in the Agent Card.", 421)
        if callers_by_digest is not None:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            caller = callers_by_digest.get(hash_token(token.strip()))
            if scheme.lower() != "bearer" or caller is None:
                return PlainTextResponse(
                    "A valid bearer token is required.", 401, {"WWW-Authenticate": "Bearer"}
                )
            request.scope["auth"] = caller
        response: Response = await rpc_route.endpoint(request)
        return response

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        await handler.aclose()

    routes = [*create_agent_card_routes(card), Route(url.path, handle_request, methods=["POST"])]
    return Starlette(routes=routes, lifespan=lifespan, max_body_size=MAX_REQUEST_BYTES)


def _get_endpoint_url(card: AgentCard) -> httpx.URL:
    """Return the card's endpoint. Raise ValueError if the card declares an unsupported feature."""
    interface, *other_interfaces = card.supported_interfaces
    if other_interfaces or (interface.protocol_binding, interface.protocol_version) != (
        "JSONRPC",
        "1.0",
    ):
        raise ValueError("The card must list one interface: JSONRPC, at protocol version 1.0.")
    if parse_origin(interface.url) is None:
        raise ValueError(f"The card's url must be an absolute HTTP(S) URL, got {interface.url!r}.")
    if card.capabilities.push_notifications or card.capabilities.extended_agent_card:
        raise ValueError("This server supports neither push notifications nor an extended card.")
    if card.security_schemes or card.security_requirements:
        raise ValueError("The card must not declare security; the server derives it from callers=.")
    return httpx.URL(interface.url)


def _index_by_digest(callers: Mapping[str, Caller]) -> dict[str, Caller]:
    if not all(isinstance(caller, Caller) for caller in callers.values()):
        raise ValueError("callers must map each bearer token to a Caller.")
    return {hash_token(validate_token(token)): caller for token, caller in callers.items()}


class _MessageValidator(RequestContextBuilder):
    """Validates each message. The SDK calls it after checking that the caller owns the task."""

    def __init__(self, tasks: BoundedTaskStore) -> None:
        self._tasks = tasks

    async def build(
        self,
        context: ServerCallContext,
        params: SendMessageRequest | None = None,
        task_id: str | None = None,
        context_id: str | None = None,
        task: Task | None = None,
    ) -> RequestContext:
        request = RequestContext(context, params, task_id, context_id, task)
        if not request.message or request.message.role != Role.ROLE_USER:
            raise InvalidParamsError("message.role must be ROLE_USER.")
        if not all(part.HasField("text") for part in request.message.parts):
            raise ContentTypeNotSupportedError("message.parts must all be text parts.")
        if not request.get_user_input().strip():
            raise InvalidParamsError("message.parts must contain text.")
        if task_id:
            self._tasks.accept_input(task_id, context)
        else:
            await self._tasks.register_task(str(request.task_id), context)
        return request
