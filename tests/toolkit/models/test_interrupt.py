"""A kernel interrupt cancels a pending model request."""

import asyncio
import threading
import time

import pytest
from jupyter_client.manager import start_new_kernel
from starlette.responses import JSONResponse

from toolkit.models.provider import FORMATS


@pytest.mark.slow
def test_kernel_interrupt_cancels_pending_request(server):
    received, released = threading.Event(), threading.Event()

    async def block_until_released():
        received.set()
        await asyncio.to_thread(released.wait)
        return JSONResponse({})

    manager, client = start_new_kernel(startup_timeout=120)
    try:
        imports = "from toolkit import Message; from toolkit.models import ProviderModel"
        assert client.execute(imports, reply=True, timeout=120)["content"]["status"] == "ok"
        for api in FORMATS:
            received.clear()
            server.responses.append(block_until_released)
            model = f"ProviderModel({api!r}, 'm', base_url={server.url!r})"
            client.execute(f"await {model}.reply([Message('user', 'Hi.')])", stop_on_error=False)
            assert received.wait(120)
            time.sleep(0.3)  # the hang occurs only once the kernel's event loop is idle
            manager.interrupt_kernel()
            assert client.get_shell_msg(timeout=30)["content"]["ename"] == "CancelledError"
    finally:
        released.set()
        client.stop_channels()
        manager.shutdown_kernel(now=True)
