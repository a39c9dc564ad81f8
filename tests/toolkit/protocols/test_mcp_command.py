"""`toolcourse mcp` and the two transports, with the official client."""

import json
import socket
import subprocess
import sys
import time

import psutil
import pytest
from mcp import StdioServerParameters, types
from mcp.client.oauth import BearerAuth
from typer.testing import CliRunner

from toolcourse.cli import app
from toolkit import Dispatcher, ToolCall
from toolkit.protocols.loopback import Loopback
from toolkit.protocols.mcp import Allow, Remote

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("mcp-command")]


@pytest.fixture(scope="module", autouse=True)
def config_directory(tmp_path_factory):
    """Redirect the user's configuration directory, on every platform."""
    with pytest.MonkeyPatch.context() as patch:
        directory = tmp_path_factory.mktemp("config")
        for name in ("XDG_CONFIG_HOME", "APPDATA", "HOME"):
            patch.setenv(name, str(directory))
        yield directory


def get_settings(*arguments):
    output = CliRunner().invoke(app, ["mcp", "--settings", *arguments]).stdout
    return json.loads(output)["mcpServers"]["cafe"]


def get_http_headers(caller_id):
    return get_settings("--http", "8000", "--caller", caller_id)["headers"]


@pytest.fixture(scope="module")
def http_server():
    """Yield the HTTP server's process, and a stopped Loopback with its address."""
    with Loopback() as address:
        port = address.url.rpartition(":")[2]
    command = [sys.executable, "-m", "toolkit.cli", "mcp", "--caller", "lee", "--http", port]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not get_listening_addresses(process):
                assert process.poll() is None
                time.sleep(0.05)
            yield process, address
        finally:
            process.terminate()


def get_listening_addresses(process):
    # On Windows, a virtual environment's Python is a launcher with the real one as its child.
    processes = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    return [c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"]


async def refund_as_lee(target, mode, **options):
    prompts = []

    async def approve_call(context, question):
        prompts.append(question.message)
        return types.ElicitResult(action="accept", content={"approve": True})

    async with Remote(target, mode=mode, elicitation_callback=approve_call, **options) as remote:
        fingerprint = (await remote.offers())["refund_order"].fingerprint
        dispatcher = Dispatcher(await remote.tools({"refund_order": Allow("write", fingerprint)}))
        response = await dispatcher.adispatch(
            ToolCall("refund_order", {"order_id": "A2", "cents": 5})
        )
    assert response.value["value"]["cents"] == 5
    assert len(prompts) == 1


async def test_printed_settings_start_server_from_any_directory(mode, tmp_path):
    settings = get_settings("--caller", "Lee")
    await refund_as_lee(StdioServerParameters(**settings, cwd=tmp_path), mode)


async def test_approval_works_over_http_with_printed_token(http_server, mode):
    token = get_http_headers("Lee")["Authorization"].removeprefix("Bearer ")
    await refund_as_lee(f"{http_server[1].url}/mcp", mode, auth=BearerAuth(token))


def test_http_rejects_missing_token_and_token_of_other_caller(http_server):
    with http_server[1].client() as http:
        for headers in ({}, get_http_headers("kim")):
            assert http.post("/mcp", json={}, headers=headers).status_code == 401


def test_token_file_is_private_and_validated(config_directory):
    headers = get_http_headers("guest")
    [path] = config_directory.rglob("mcp-token-guest")
    assert sys.platform == "win32" or path.stat().st_mode & 0o777 == 0o600
    path.write_text(f"{path.read_text()}\r\n", encoding="utf-8-sig")
    assert get_http_headers("guest") == headers
    path.write_bytes(b"\xff\xfe")
    result = CliRunner().invoke(app, ["mcp", "--settings", "--http", "8000", "--caller", "guest"])
    assert (result.exit_code, str(path) in result.stderr) == (1, True)


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_http_binds_loopback_and_validates_host_and_origin(http_server, revision):
    process, address = http_server
    assert get_listening_addresses(process) == ["127.0.0.1"]
    with address.client(
        headers={"MCP-Protocol-Version": revision, **get_http_headers("lee")}
    ) as http:
        for header, code in [({"Host": "a.example"}, 421), ({"Origin": "http://a.example"}, 403)]:
            ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
            assert http.post("/mcp", json=ping, headers=header).status_code == code


def test_port_in_use_and_unknown_caller_are_reported():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        busy = CliRunner().invoke(app, ["mcp", "--http", port])
    assert busy.exit_code == 1
    assert busy.stderr == f"Port {port} is in use or not permitted; choose another.\n"
    unknown = CliRunner().invoke(app, ["mcp", "--caller", "sam"])
    assert (unknown.exit_code, "kim, lee, guest, manager" in unknown.stderr) == (1, True)
