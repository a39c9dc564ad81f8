import asyncio
from contextlib import asynccontextmanager

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse

from toolkit.protocols.loopback import Loopback, serve, stop

HELLO_APP = PlainTextResponse("hello")


def create_app(**options):
    app = Starlette(**options)
    app.mount("/", HELLO_APP)
    return app


def test_server_responds_until_stopped():
    with serve(create_app()) as server, server.client() as http:
        assert server.url.startswith("http://127.0.0.1:")
        assert http.get("/").text == "hello"
    assert not server.running
    server.stop()
    with pytest.raises(RuntimeError, match="only once"):
        server.start(create_app())


def test_server_replaces_earlier_server_with_same_name():
    first, second = serve(create_app(), name="twice"), serve(create_app(), name="twice")
    assert (first.running, second.running) == (False, True)
    stop("twice")
    stop("twice")
    assert not second.running


def test_clients_ignore_proxy_environment(monkeypatch):
    async def fetch_text(server):
        async with server.async_client() as http:
            return (await http.get("/")).text

    with serve(PlainTextResponse("proxy")) as proxy, serve(create_app()) as server:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        with server.client() as http:
            assert http.get("/").text == asyncio.run(fetch_text(server)) == "hello"


def test_start_reports_lifespan_failure():
    @asynccontextmanager
    async def fail_on_startup(_):
        raise ValueError("no database")
        yield

    server = Loopback()
    with pytest.raises(RuntimeError, match="did not start"):
        server.start(create_app(lifespan=fail_on_startup))
    assert not server.running
