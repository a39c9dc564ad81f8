"""Test both MCP bridges against the official TypeScript SDK. Requires Node.js 26.

uv run python scripts/mcp_typescript.py
"""

import asyncio
import json
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp import StdioServerParameters

from toolkit import Dispatcher, ToolCall
from toolkit.protocols.loopback import serve
from toolkit.protocols.mcp import Allow, Remote, create_http_app, server
from toolkit.worlds.cafe import KIM, Cafe


async def check_remote(target: str | StdioServerParameters, mode: str) -> None:
    """Call each tool of server.ts through `Remote`."""
    async with Remote(target, mode=mode) as remote:
        allowed = {
            name: Allow("write" if name.startswith("write") else "read", offer.fingerprint)
            for name, offer in (await remote.offers()).items()
        }
        dispatch = Dispatcher(await remote.tools(allowed)).adispatch
        response = await dispatch(ToolCall("echo_name", {"name": "카페"}))
        assert response.value == {"name": "카페"}, response
        response = await dispatch(ToolCall("echo_name", {"name": "12"}))
        assert response.status == "invalid_arguments", response
        response = await dispatch(ToolCall("read_file"))
        assert response.value == {"_text": "Closed.", "file": "hours.txt"}, response
        for name, detail in [("write_invalid_output", "validation"), ("write_and_throw", "Disk")]:
            response = await dispatch(ToolCall(name))
            assert response.outcome_unknown and detail in response.message, response
        response = await dispatch(ToolCall("get_write_count"))
        assert response.value == "2", response


def check_typescript_server(directory: Path, transport: str, mode: str) -> None:
    arguments = [str(directory / "server.ts"), transport]
    if transport == "stdio":
        asyncio.run(check_remote(StdioServerParameters(command="node", args=arguments), mode))
        return
    with subprocess.Popen(["node", *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            asyncio.run(check_remote(process.stdout.readline().strip(), mode))
        finally:
            process.terminate()


def check_typescript_client(directory: Path, transport: str, mode: str) -> None:
    def run_client(**settings: object) -> None:
        command = ["node", directory / "client.ts", mode, json.dumps(settings)]
        subprocess.run(command, check=True, timeout=300)

    if transport == "stdio":
        run_client(command=sys.executable, args=["-m", "toolkit.cli", "mcp"])
        return
    token = secrets.token_urlsafe()
    with serve(create_http_app(server(Dispatcher(Cafe().tools()), KIM), token)) as loopback:
        run_client(url=f"{loopback.url}/mcp", headers={"Authorization": f"Bearer {token}"})


def main() -> None:
    npm = shutil.which("npm") or sys.exit("npm was not found. Install Node.js 26.")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        shutil.copytree(Path(__file__).with_suffix(""), directory, dirs_exist_ok=True)
        install_command = [npm, "install", "--engine-strict", "--no-audit", "--no-fund"]
        subprocess.run(install_command, cwd=directory, check=True)
        checks = {"client": check_typescript_client, "server": check_typescript_server}
        for role, run_check in checks.items():
            for transport in ("stdio", "http"):
                for mode, revision in {"auto": "2026-07-28", "legacy": "2025-11-25"}.items():
                    run_check(directory, transport, mode)
                    print(f"pass  TypeScript {role}, {transport}, {revision}", flush=True)


if __name__ == "__main__":
    main()
