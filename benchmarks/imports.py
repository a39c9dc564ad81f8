"""The time to start a new interpreter, import a library and define one tool."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.peers import PEERS
from benchmarks.timing import measure_times, print_report

DECORATORS = {
    "toolkit": "from toolkit import tool\n@tool(effect='read')",
    "openai-agents": "from agents import function_tool\n@function_tool",
    "mcp": "from mcp.server.mcpserver import MCPServer\n@MCPServer('bench').tool()",
    "pydantic-ai": "from pydantic_ai import Tool\n@Tool",
    "smolagents": "from smolagents import tool\n@tool",
    "langchain-core": "from langchain_core.tools import tool\n@tool",
}
FUNCTION = '''
def restock(sku: str, count: int) -> str:
    """Add stock.

    Args:
        sku: The product.
        count: How many.
    """
    return sku
'''


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        runs = {}
        for name in ("toolkit", *PEERS):
            script = Path(directory, f"define-{name}.py")  # smolagents reads the function's source
            script.write_text(DECORATORS[name] + FUNCTION, encoding="utf-8")
            runs[name] = partial(subprocess.run, [sys.executable, script], check=True)
        seconds = measure_times(runs, rounds=5, batch=0, clock=time.perf_counter)
    print_report("Start Python, import, define one tool (wall time)", seconds, "ms")
