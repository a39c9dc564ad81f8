"""Executes notebooks in a kernel that always uses the current Python interpreter."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from toolcourse import notebooks
from toolcourse.errors import CommandError

CELL_TIMEOUT_SECONDS = 300
# Without encryption other local users can read kernel traffic, and each kernel logs a warning.
TRANSPORT_ENCRYPTION = "auto" if zmq.has("curve") else "disabled"


class CurrentInterpreterKernelSpecManager(KernelSpecManager):
    """Lists only this interpreter's kernel. Another `python3` spec would lack `toolkit`."""

    def _kernel_dirs_default(self) -> list[str]:
        # With no search directories, Jupyter falls back on the running interpreter's ipykernel.
        return []


def build_reproducible_environment(ipython_directory: Path) -> dict[str, str]:
    """Return environment variables that make outputs independent of the user's settings."""
    return {
        "TOOLCOURSE_RECORD": "off",
        "TOOLCOURSE_MODEL": "off",
        "IPYTHONDIR": str(ipython_directory),
    }


def execute_notebook(notebook: NotebookNode, directory: Path) -> NotebookNode:
    """Return a copy of `notebook` with the outputs of a new kernel started in `directory`.

    Raise CommandError, naming the cell, if a cell raises or times out.
    """
    notebook = notebooks.clear_outputs(notebook)
    client = NotebookClient(
        notebook,
        km=AsyncKernelManager(
            kernel_name="python3",
            kernel_spec_manager=CurrentInterpreterKernelSpecManager(),
            transport_encryption=TRANSPORT_ENCRYPTION,
        ),
        timeout=CELL_TIMEOUT_SECONDS,
        startup_timeout=CELL_TIMEOUT_SECONDS,
        record_timing=False,
        store_widget_state=False,
    )
    # Like nbval, treat what an Output widget captures as the cell's own output.
    client.comm_open_handlers = {"jupyter.widget": lambda message: None}
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory_name:
        environment = {**os.environ, **build_reproducible_environment(Path(directory_name))}
        try:
            client.execute(cwd=str(directory), env=environment, cleanup_kc=True)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            number = client.code_cells_executed
            source = notebooks.list_code_cells(notebook)[number - 1].source
            if isinstance(error, CellExecutionError):
                outcome = f"raised {error.ename}: {error.evalue}"
            else:
                outcome = "did not finish"
            raise CommandError(
                f"code cell {number} ({source.splitlines()[0]}) {outcome}"
            ) from error
    return notebook
