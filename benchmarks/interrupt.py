"""Measure how long a kernel interrupt takes to cancel a request to a server that never responds."""

import socket
import time
from functools import partial

import psutil
from jupyter_client.manager import run_kernel

APIS = ("chat", "responses", "anthropic", "gemini")
SETUP = "from toolkit import Agent, Dispatcher; from toolkit.models import ProviderModel"


def measure_interrupt(api: str, *, during_import: bool) -> str:
    """Return the wall and CPU time from the interrupt to the cell's reply, in a new kernel."""
    with socket.create_server(("127.0.0.1", 0)) as server, run_kernel() as client:
        server.settimeout(120)
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        client.execute(SETUP, reply=True, timeout=120)
        model = f"ProviderModel({api!r}, 'm', base_url={url!r})"
        message_id = client.execute(f"await Agent({model}, Dispatcher([])).run('Hi.')")
        with socket.socket() if during_import else server.accept()[0]:
            time.sleep(0.3)
            kernel = psutil.Process(client.parent.provisioner.pid)
            start, cpu_start = time.monotonic(), sum(kernel.cpu_times()[:2])
            client.parent.interrupt_kernel()
            replies = iter(partial(client.get_shell_msg, timeout=30), None)
            reply = next(r for r in replies if r["parent_header"]["msg_id"] == message_id)
            seconds = time.monotonic() - start
            cpu_seconds = sum(kernel.cpu_times()[:2]) - cpu_start
        if reply["content"].get("ename") != "CancelledError":
            raise RuntimeError(f"Expected CancelledError, got {reply['content']}.")
        return f"{seconds:.2f} s ({cpu_seconds:.2f} s CPU)"


def main() -> None:
    for api in APIS:
        waiting, importing = (measure_interrupt(api, during_import=flag) for flag in (False, True))
        print(f"{api:<10} waiting {waiting}, importing the SDK {importing}", flush=True)
