"""Run a learner's MCP server under the SDK's in-process client, for `build_stock_server`."""

from collections.abc import Callable
from typing import Any


async def run_session(
    build_server: Callable[..., Any], stock: dict[str, int], calls: list[tuple[str, Any]]
) -> dict[str, Any] | None:
    """Send `calls` (name, arguments) to `build_server(stock)`. Return None if that is no server.

    The result has the tool `definitions` by name, and for each call a `results` entry with the
    stock after it. This runs in the answer's process, so it uses no global names.
    """
    from inspect import isawaitable

    from mcp import Client, MCPError
    from mcp.server import MCPServer, Server

    server = build_server(stock)
    server = await server if isawaitable(server) else server
    if not isinstance(server, MCPServer | Server):
        return None
    results = []
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
        for name, arguments in calls:
            try:
                result = await client.call_tool(name, arguments)
                fields = result.model_dump(by_alias=True, exclude_none=True, mode="json")
            except MCPError as error:
                fields = {"protocolError": error.message}
            results.append({**fields, "stock": dict(stock)})
    definitions = {t.name: t.model_dump(by_alias=True, exclude_none=True) for t in tools}
    return {"definitions": definitions, "results": results}
