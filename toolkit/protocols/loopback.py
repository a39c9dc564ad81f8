"""Serve an ASGI app on an ephemeral loopback port, from a background thread.

with serve(app) as server, server.client() as http:
    http.get("/")
"""

import socket
import ssl
import threading
from contextlib import suppress
from typing import Any, Self

import httpx
import uvicorn
from starlette.types import ASGIApp

HOST = "127.0.0.1"
START_STOP_TIMEOUT = 30  # seconds

_servers_by_name: dict[str, Loopback] = {}
# Loopback is plain HTTP. Without this, httpx would load its certificates for every client.
_EMPTY_SSL_CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Loopback:
    """A loopback server. `url` is available before `start`, for an app that publishes its URL."""

    def __init__(self) -> None:
        # Binding now reserves the port until `start`.
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        self._socket.bind((HOST, 0))
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}"
        self._server: uvicorn.Server | None = None
        self._thread: threading.Thread | None = None

    def __repr__(self) -> str:
        return f"Loopback({'running' if self.running else 'stopped'})"

    @property
    def running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self, app: ASGIApp, *, name: str | None = None) -> Self:
        """Serve `app`, after stopping any earlier server with the same `name`, and return self.

        Raise RuntimeError if `app` fails to start, or if this server was started before.
        """
        if self._server or self._socket.fileno() < 0:
            raise RuntimeError("A Loopback starts only once. Call serve(app) for a new one.")
        if name is not None:
            stop(name)
            _servers_by_name[name] = self
        # Without log_config=None, uvicorn would replace the notebook's logging configuration.
        config = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=2
        )
        self._server = server = uvicorn.Server(config)
        # A daemon thread does not keep the kernel alive if `stop` is never called.
        self._thread = threading.Thread(
            target=self._run_server, args=[server], name="loopback", daemon=True
        )
        self._thread.start()
        try:
            for _ in range(START_STOP_TIMEOUT * 200):
                if server.started or not self.running:
                    break
                self._thread.join(1 / 200)
        finally:
            if not server.started:
                self.stop()
        if not self.running:
            raise RuntimeError("The app did not start. Its exception is in the uvicorn.error log.")
        return self

    def _run_server(self, server: uvicorn.Server) -> None:
        with suppress(SystemExit):  # uvicorn exits on a startup failure; `start` reports it
            server.run([self._socket])

    def stop(self) -> None:
        """Stop the server and release the port. Idempotent."""
        if self._server and self._thread:
            self._server.should_exit = True
            self._thread.join(START_STOP_TIMEOUT)
        self._socket.close()

    def client(self, **options: Any) -> httpx.Client:
        """Return an `httpx.Client(**options)` for this server that ignores HTTP_PROXY."""
        return httpx.Client(
            base_url=self.url, trust_env=False, verify=_EMPTY_SSL_CONTEXT, **options
        )

    def async_client(self, **options: Any) -> httpx.AsyncClient:
        """Return an `httpx.AsyncClient(**options)` for this server that ignores HTTP_PROXY."""
        return httpx.AsyncClient(
            base_url=self.url, trust_env=False, verify=_EMPTY_SSL_CONTEXT, **options
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def serve(app: ASGIApp, *, name: str | None = None) -> Loopback:
    """Return a running server for `app`. It replaces any earlier server with the same `name`."""
    return Loopback().start(app, name=name)


def stop(name: str) -> None:
    """Stop the server that was started with `name`, if any."""
    if server := _servers_by_name.pop(name, None):
        server.stop()
