"""`toolcourse mcp`."""

import json
import os
import secrets
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
lazy from filelock import FileLock

from toolcourse.cli.output import report_errors
lazy from toolcourse.errors import CommandError
lazy from toolkit import Dispatcher
lazy from toolkit.protocols.mcp import serve_http, serve_stdio, server
lazy from toolkit.protocols.tokens import validate_token
lazy from toolkit.worlds.cafe import CALLERS, Cafe

app = typer.Typer()


@app.command("mcp")
@report_errors()
def serve_cafe(
    caller_id: Annotated[
        str,
        typer.Option(
            "--caller", metavar="ID", help="The caller of every call: kim, lee, guest or manager."
        ),
    ] = "kim",
    port: Annotated[
        int | None,
        typer.Option(
            "--http",
            metavar="PORT",
            min=1,
            max=65535,
            help="Serve over HTTP instead of stdio. Clients need the token that --settings prints.",
        ),
    ] = None,
    settings: Annotated[
        bool, typer.Option("--settings", help="Print the MCP client configuration and exit.")
    ] = False,
) -> None:
    """Serve the tools of an in-memory café to an MCP client."""
    callers = {caller.id: caller for caller in CALLERS}
    if (caller := callers.get(caller_id.lower())) is None:
        raise CommandError(f"--caller must be one of {', '.join(callers)}; got {caller_id!r}.")
    url = f"http://127.0.0.1:{port}/mcp"
    token = load_or_create_token(caller.id) if port else None
    if settings:
        # A desktop client does not inherit the shell's PATH, so it needs an absolute path.
        stdio = {
            "command": sys.executable,
            "args": ["-m", "toolkit.cli", "mcp", "--caller", caller_id],
        }
        http = {"url": url, "headers": {"Authorization": f"Bearer {token}"}}
        typer.echo(json.dumps({"mcpServers": {"cafe": http if port else stdio}}, indent=2))
        return

    mcp_server = server(Dispatcher(Cafe().tools()), caller, name="cafe")
    # Status goes to stderr, since stdout carries the stdio transport.
    if not port:
        typer.echo(f"Serving the café as {caller.id} on stdio.", err=True)
        serve_stdio(mcp_server)
        return
    status = f"Serving the café as {caller.id} on {url}. Add --settings to print the bearer token."
    try:
        serve_http(mcp_server, port, tokens=token, ready=partial(typer.echo, status, err=True))
    except OSError as error:
        raise CommandError(f"Port {port} is in use or not permitted; choose another.") from error


def load_or_create_token(caller_id: str) -> str:
    """Return the caller's bearer token, stored in a file that only the current user can read."""
    path = Path(typer.get_app_dir("toolcourse"), f"mcp-token-{caller_id}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        FileLock(path.with_suffix(".lock")),
        open(path, "a+b", opener=partial(os.open, mode=0o600)) as file,
    ):
        file.seek(0)
        if not (token := file.read().decode("utf-8-sig", errors="replace").strip()):
            file.write((token := secrets.token_urlsafe(32)).encode())
    try:
        return validate_token(token)
    except ValueError as error:
        raise CommandError(f"{path}: {error} Delete the file to generate a new token.") from None
