"""Call the MCP project's reference time server through `Remote`. Requires uv.

uv run python scripts/mcp_reference.py
"""

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp import StdioServerParameters

from toolkit import Caller, Dispatcher, ToolCall
from toolkit.protocols.mcp import Allow, Remote

# The second release uses SDK version 1, which has only the handshake revisions.
RELEASES = (["mcp-server-time==2026.10.19"], ["mcp-server-time==2025.9.25", "mcp<2"])

NOON_ARGUMENTS = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Seoul"}
KIM = Caller("kim", "time:read")
CASES = (
    (ToolCall("convert_time", NOON_ARGUMENTS), KIM, "ok"),
    (ToolCall("get_current_time", {"timezone": "UTC"}), KIM, "unknown_tool"),
    (ToolCall("convert_time", {**NOON_ARGUMENTS, "time": 12}), KIM, "invalid_arguments"),
    (ToolCall("convert_time", NOON_ARGUMENTS), Caller("guest"), "forbidden"),
    (ToolCall("convert_time", {**NOON_ARGUMENTS, "time": "noon"}), KIM, "error"),
)


async def check_server(python: Path) -> None:
    parameters = StdioServerParameters(command=str(python), args=["-m", "mcp_server_time"])
    async with Remote(parameters) as remote:
        offer = (await remote.offers())["convert_time"]
        allowed = {offer.name: Allow("read", offer.fingerprint, requires="time:read")}
        dispatcher = Dispatcher(await remote.tools(allowed))
        for call, caller, expected_status in CASES:
            response = await dispatcher.adispatch(call, caller)
            print(f"  {response.status:<18}{response.message[:100]}")
            assert response.status == expected_status, response
            if expected_status == "ok":
                assert "T21:00:00+09:00" in response.text, response


def main() -> None:
    for packages in RELEASES:
        print(*packages)
        with tempfile.TemporaryDirectory() as directory:
            python = Path(
                directory, "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
            )
            subprocess.run(["uv", "venv", "-q", "-p", sys.executable, directory], check=True)
            subprocess.run(["uv", "pip", "install", "-q", "-p", python, *packages], check=True)
            asyncio.run(check_server(python))
    print("All responses have the expected status.")


if __name__ == "__main__":
    main()
