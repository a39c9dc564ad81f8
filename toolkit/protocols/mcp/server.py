"""Expose a dispatcher's tools to MCP clients. The dispatcher, not the SDK, validates each call."""

import logging
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken

from toolkit import Caller, Dispatcher, Gate, Response, Tool, ToolCall
from toolkit.core import truncate_text
from toolkit.protocols.mcp.elicitation import ApprovalElicitor
from toolkit.protocols.mcp.results import build_output_schema, build_result

logger = logging.getLogger("toolkit.protocols.mcp.serving")  # the documented logger name


def server(
    dispatcher: Dispatcher,
    caller: Caller | Callable[[AccessToken], Caller | None] | None = None,
    *,
    name: str = "toolcourse",
    thread: bool = True,
) -> Server[Any]:
    """Return an SDK `Server` that passes every tool call to `dispatcher`.

    `caller` is the caller of every call, or a function that derives it from each request's
    verified access token; a request without a token then has no caller. Synchronous tools run in
    threads, unless `thread` is False. Raise TypeError if `caller` is of another type.
    """
    if not (isinstance(caller, Caller | None) or callable(caller)):
        raise TypeError(f"caller must be a Caller or a function, got {type(caller).__name__}.")
    # A client-side tool is neither listed nor run.
    definitions = {
        tool.name: build_definition(tool)
        for tool in dispatcher.tools.values()
        if tool.side == "agent"
    }
    elicitor = ApprovalElicitor(dispatcher, thread)

    def resolve_caller() -> Caller | None:
        if not callable(caller):
            return caller
        return caller(access_token) if (access_token := get_access_token()) else None

    async def list_tools(
        _: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        if params and params.cursor:
            raise MCPError(types.INVALID_PARAMS, "Invalid cursor: the tool list has one page.")
        return types.ListToolsResult(tools=list(definitions.values()))

    async def call_tool(
        request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in definitions:
            raise MCPError(
                types.INVALID_PARAMS, f"Unknown tool: {truncate_text(params.name, 60)!r}."
            )
        call = ToolCall(params.name, params.arguments or {})
        try:
            request_caller = resolve_caller()
            if params.request_state is not None:
                reply = await elicitor.resume_approval(
                    call, request_caller, params.request_state, params.input_responses
                )
            else:
                reply = await dispatcher.adispatch(call, request_caller, thread=thread)
                if reply.status == "pending":
                    reply = await elicitor.request_approval(request, call, request_caller, reply)
            if not isinstance(reply, Response):
                return reply
            if reply.exception and (reply.crashed or reply.gate is not Gate.RUN):
                logger.error("Tool %s failed", params.name, exc_info=reply.exception)
            return build_result(reply)
        except Exception:
            # For example, a corrupt ledger. The SDK might send the exception's text to the client.
            logger.exception("Internal error in a call to %s", params.name)
            raise MCPError(types.INTERNAL_ERROR, "Internal server error") from None

    def get_input_schema(name: str) -> dict[str, Any] | None:
        return definitions[name].input_schema if name in definitions else None

    return Server(
        name,
        version=version("toolcourse"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        # Without this, the SDK lists every tool for each call over HTTP.
        get_tool_input_schema=get_input_schema,
    )


def build_definition(tool: Tool[..., Any]) -> types.Tool:
    """Return the MCP definition of `tool`, with its effect as annotations."""
    value_schema = tool.output_schema
    return types.Tool(
        name=tool.name,
        description=tool.spec.description,
        input_schema={**tool.spec.parameters, "type": "object"},
        output_schema=build_output_schema(value_schema) if value_schema else None,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect == "read", destructive_hint=tool.effect == "irreversible"
        ),
    )
