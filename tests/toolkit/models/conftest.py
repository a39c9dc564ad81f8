import os
from dataclasses import replace

import pytest

from tests.support.fake_provider import FakeProviderServer
from toolkit.models import endpoint
from toolkit.protocols.loopback import serve


@pytest.fixture(scope="session")
def running_server():
    fake_server = FakeProviderServer()
    with serve(fake_server.app) as running:
        fake_server.url = running.url
        yield fake_server


@pytest.fixture
def server(running_server, monkeypatch):
    """Return the fake server. It replaces each official URL, so no test can reach a provider."""
    running_server.reset()
    for api, service in endpoint.SERVICES.items():
        monkeypatch.setitem(
            endpoint.SERVICES, api, replace(service, url=f"{running_server.url}/official")
        )
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "TOOLCOURSE_API_KEY")):
            monkeypatch.delenv(name)
    return running_server
