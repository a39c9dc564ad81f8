"""An HTTP client for the agent service that captures every request and response."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

import httpx

from toolkit import Agent, Caller
from toolkit.protocols.loopback import Loopback, serve
from toolkit.worlds.travel.service import create_app

KIM, LEE = Caller("kim"), Caller("lee")
CALLERS_BY_TOKEN = {"kims-token": KIM, "lees-token": LEE}


@dataclass(frozen=True)
class CapturedMessage:
    """One HTTP request or response."""

    to_agent: bool
    first_line: str
    headers: str
    body: str

    def __contains__(self, text: str) -> bool:
        """Return whether `text` occurs in the message, ignoring case."""
        parts = self.first_line, self.headers, self.body
        return any(text.lower() in part.lower() for part in parts)


def capture_message(message: httpx.Request | httpx.Response) -> CapturedMessage:
    """Return a copy of `message`. It reads the body, so it can be used in an httpx event hook."""
    if isinstance(message, httpx.Request):
        first_line = f"{message.method} {message.url.raw_path.decode()}"
    else:
        first_line = f"{message.status_code} {message.reason_phrase}"
    headers = "\n".join(f"{name}: {value}" for name, value in message.headers.multi_items())
    to_agent = isinstance(message, httpx.Request)
    return CapturedMessage(to_agent, first_line, headers, message.read().decode())


class Line:
    """Serve `agent` on loopback between `start` and `stop`, capturing messages in `traffic`.

    While it is stopped, each request starts a temporary server, so a cell or a widget still works
    after the cell that stops the service, and leaves no server running.
    """

    def __init__(self, agent: Agent) -> None:
        self.app = create_app(agent, CALLERS_BY_TOKEN)
        self.traffic: list[CapturedMessage] = []
        self._server: Loopback | None = None

    def __repr__(self) -> str:
        return f"Line({'running' if self.running else 'stopped'}, {len(self.traffic)} messages)"

    @property
    def running(self) -> bool:
        return self._server is not None and self._server.running

    def start(self, name: str | None = None) -> Self:
        """Start the server and return self. An earlier server with the same `name` is stopped."""
        self.stop()
        self._server = serve(self.app, name=name)
        return self

    def stop(self) -> None:
        if self._server:
            self._server.stop()

    def __enter__(self) -> Self:
        return self if self.running else self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def post(self, path: str, body: object, token: str = "kims-token") -> httpx.Response:
        return self._send_request("POST", path, body, token)

    def get(self, path: str, token: str = "kims-token") -> httpx.Response:
        return self._send_request("GET", path, None, token)

    def _send_request(self, method: str, path: str, body: object, token: str) -> httpx.Response:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with ExitStack() as stack:
            server = self._server
            if not (server and server.running):
                server = stack.enter_context(serve(self.app))
            http = stack.enter_context(server.client(timeout=60))
            request = http.build_request(method, path, json=body, headers=headers)
            self.traffic.append(capture_message(request))
            response = http.send(request)
            self.traffic.append(capture_message(response))
            return response
