"""One call from the official MCP client, to our server and to the SDK's own MCPServer.

Both run in this process, so the time covers the client and the server, without a transport.
"""

import json
from contextlib import ExitStack
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.server.mcpserver import MCPServer

from benchmarks.dispatch import ORDERS, SMALL, aload_orders, arestock, load_orders, restock
from benchmarks.timing import measure_times, print_report
from toolkit import Dispatcher, tool
from toolkit.protocols.mcp import server

LARGE_ARGUMENTS = {"orders": ORDERS[:200]}
CASES = {
    "three arguments, sync tool": (restock, json.loads(SMALL), 20),
    "three arguments, async tool": (arestock, json.loads(SMALL), 20),
    "1,000 order lines, sync tool": (load_orders, LARGE_ARGUMENTS, 2),
    "1,000 order lines, async tool": (aload_orders, LARGE_ARGUMENTS, 2),
}


async def repeat_call(client: Client, name: str, arguments: dict, call_count: int) -> None:
    for _ in range(call_count):
        result = await client.call_tool(name, arguments)
        assert "done" in result.content[0].text, result


def main() -> None:
    for title, (function, arguments, call_count) in CASES.items():
        sdk_server = MCPServer("bench", log_level="ERROR")
        sdk_server.add_tool(function)
        toolkit_server = server(Dispatcher([tool(effect="write")(function)]))
        # The clients stay open in a thread. Batching amortizes the thread switch.
        with start_blocking_portal() as portal, ExitStack() as stack:
            runs = {}
            for name, target in {"toolkit": toolkit_server, "mcp MCPServer": sdk_server}.items():
                client = stack.enter_context(portal.wrap_async_context_manager(Client(target)))
                runs[name] = partial(
                    portal.call, repeat_call, client, function.__name__, arguments, call_count
                )
            seconds = measure_times(runs)
        print_report(
            f"MCP call: {title}", {name: total / call_count for name, total in seconds.items()}
        )
