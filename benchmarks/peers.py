"""Adapters for five other dispatchers, each from JSON arguments to the result text.

They come from the `bench` dependency group. Each is called below its agent loop, at the
fastest entry point that still validates and executes a call, and like toolkit builds its own
call object each time. Logging and tracing are disabled.
"""

import inspect
import json
import os
from collections.abc import Callable

os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="1", PYDANTIC_AI_NO_VERSION_CHECK="1", LANGSMITH_TRACING="false"
)


def wrap_openai_agents(function: Callable, text: str) -> Callable:
    from agents import function_tool
    from agents.tool_context import ToolContext

    peer_tool = function_tool(function)

    async def call_tool() -> str:
        context = ToolContext(None, tool_name=peer_tool.name, tool_call_id="1", tool_arguments=text)
        return str(await peer_tool.on_invoke_tool(context, text))

    return call_tool


def wrap_mcp(function: Callable, text: str) -> Callable:
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("bench", log_level="ERROR")
    server.add_tool(function, structured_output=False)

    async def call_tool() -> str:
        return (await server.call_tool(function.__name__, json.loads(text))).content[0].text

    return call_tool


def wrap_pydantic_ai(function: Callable, text: str) -> Callable:
    import asyncio

    from pydantic_ai import FunctionToolset, RunContext, RunUsage, ToolCallPart
    from pydantic_ai.models.test import TestModel
    from pydantic_ai.tool_manager import ToolManager

    context = RunContext(deps=None, model=TestModel(), usage=RunUsage())
    manager = asyncio.run(ToolManager(FunctionToolset([function])).for_run_step(context))

    async def call_tool() -> str:
        return str(await manager.handle_call(ToolCallPart(function.__name__, text, "1")))

    return call_tool


def wrap_smolagents(function: Callable, text: str) -> Callable:
    from smolagents import Model, ToolCallingAgent, tool

    agent = ToolCallingAgent([tool(function)], Model(), verbosity_level=-1)
    return lambda: str(agent.execute_tool_call(function.__name__, json.loads(text)))


def wrap_langchain(function: Callable, text: str) -> Callable:
    from langchain_core.tools import tool

    peer_tool = tool(function)

    async def call_tool() -> str:
        return str(await peer_tool.ainvoke(json.loads(text)))

    if inspect.iscoroutinefunction(function):
        return call_tool
    return lambda: str(peer_tool.invoke(json.loads(text)))


PEERS = {
    "openai-agents": wrap_openai_agents,
    "mcp": wrap_mcp,
    "pydantic-ai": wrap_pydantic_ai,
    "smolagents": wrap_smolagents,
    "langchain-core": wrap_langchain,
}
