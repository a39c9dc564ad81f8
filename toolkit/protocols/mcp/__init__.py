"""A Model Context Protocol server and client, built on the official SDK.

`server` exposes a dispatcher's tools to MCP clients. `Remote` imports another server's tools into
a dispatcher. `tap` records the messages between a client and a server.
"""

from toolkit.protocols.mcp.client import Allow, Offer, Remote
from toolkit.protocols.mcp.connection import RemoteError
from toolkit.protocols.mcp.server import server
from toolkit.protocols.mcp.transports import create_http_app, serve_http, serve_stdio
from toolkit.protocols.mcp.wire import tap

__all__ = [
    "Allow",
    "Offer",
    "Remote",
    "RemoteError",
    "create_http_app",
    "serve_http",
    "serve_stdio",
    "server",
    "tap",
]
