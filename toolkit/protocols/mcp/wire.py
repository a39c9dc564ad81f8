"""Record the messages between an in-process client and server."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.shared.memory import MessageStream, create_client_server_memory_streams
from mcp.shared.message import SessionMessage

MessageLog = list[tuple[str, dict[str, Any]]]  # (sender, message); sender is "client" or "server"


@asynccontextmanager
async def tap(server: Server[Any], heard: MessageLog) -> AsyncIterator[MessageStream]:
    """Yield a `Client` transport to `server` that appends each `(sender, message)` to `heard`.

    Each message is serialized to JSON and parsed again, as it would be over stdio.
    """

    async def forward_messages(sender: str, source: Any, sink: Any) -> None:
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            async for item in source:
                line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                heard.append((sender, json.loads(line)))
                await sink.send(SessionMessage(types.jsonrpc_message_adapter.validate_json(line)))

    async with (
        create_client_server_memory_streams() as (client_streams, (from_client, to_client)),
        create_client_server_memory_streams() as ((from_server, to_server), server_streams),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(server.run, *server_streams, server.create_initialization_options())
        tasks.start_soon(forward_messages, "client", from_client, to_server)
        tasks.start_soon(forward_messages, "server", from_server, to_client)
        yield client_streams
        tasks.cancel_scope.cancel()
