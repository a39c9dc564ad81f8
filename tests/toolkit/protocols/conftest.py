"""Fixtures for the protocol tests."""

import pytest


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["auto", "legacy"])
def mode(request):
    """The MCP client's mode: revision 2026-07-28, then 2025-11-25."""
    return request.param
