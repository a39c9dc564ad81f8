"""Run the official MCP conformance suite against our server on loopback. Requires Node.js 26.

uv run python scripts/mcp_conformance.py
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from toolkit import Dispatcher, Tool, ToolError, ToolSpec, tool
from toolkit.protocols.loopback import serve
from toolkit.protocols.mcp import server

SUITE = "@modelcontextprotocol/conformance@0.1.16"

# docs/verification.md says why the suite's other scenarios do not apply.
SCENARIOS = (
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-simple-text",
    "tools-call-error",
    "tools-call-elicitation",
    "json-schema-2020-12",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
)


# The scenarios call these tools by name.
@tool(effect="read")
def test_simple_text() -> str:
    """Return fixed text."""
    return "The kettle is on."


@tool(effect="read")
def test_error_handling() -> str:
    """Always fail."""
    raise ToolError("The kettle is broken.")


@tool(effect="irreversible")
def test_elicitation(message: str) -> str:
    """Return `message`, after approval."""
    return message


SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"type": "string"}},
    "properties": {"to": {"$ref": "#/$defs/address"}},
    "additionalProperties": False,
}
tool_with_definitions = Tool.from_schema(
    ToolSpec("json_schema_2020_12_tool", "Return an address.", SCHEMA),
    lambda to="": to,
    effect="read",
)


def run_scenario(npx: str, url: str, scenario: str) -> bool:
    """Return whether `scenario` ran at least one check, with no failure or warning."""
    with tempfile.TemporaryDirectory() as output_directory:
        command = [
            npx,
            "--yes",
            SUITE,
            "server",
            "--url",
            url,
            "--scenario",
            scenario,
            "-o",
            output_directory,
        ]
        process = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
        counts = Counter(
            check["status"]
            for file in Path(output_directory).rglob("checks.json")
            for check in json.loads(file.read_text(encoding="utf-8"))
        )
    passed = process.returncode == 0 and set(counts) - {"INFO"} == {"SUCCESS"}
    print(f"{'pass' if passed else 'FAIL'}  {scenario:<30}{dict(counts)}")
    if not passed:
        print(process.stdout, process.stderr)
    return passed


def main() -> None:
    npx = shutil.which("npx") or sys.exit("npx was not found. Install Node.js 26.")
    dispatcher = Dispatcher(
        [test_simple_text, test_error_handling, test_elicitation, tool_with_definitions]
    )
    # The suite cannot send a bearer token, so this app has no authorization.
    with serve(server(dispatcher).streamable_http_app()) as http:
        results = [run_scenario(npx, f"{http.url}/mcp", scenario) for scenario in SCENARIOS]
    print(f"{sum(results)} of {len(results)} scenarios pass")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
