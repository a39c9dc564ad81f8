"""Runs JupyterLab on a workspace, bound to loopback and protected by a token."""

import errno
import os
import secrets
import socket
from pathlib import Path
from urllib.parse import quote

lazy from jupyterlab.labapp import LabApp

from toolcourse import notebooks
from toolcourse.errors import CommandError
lazy from toolcourse import kernel

LOOPBACK = "127.0.0.1"
DEFAULT_PORTS = range(8888, 8938)
CONFIG_DIRECTORY = Path(__file__).with_name("jupyter")


def choose_port(requested_port: int | None) -> int:
    """Return `requested_port` or the first free default port. Raise CommandError if in use."""
    for port in DEFAULT_PORTS if requested_port is None else [requested_port]:
        try:
            with socket.create_server((LOOPBACK, port)):
                return port
        except OSError as error:
            if requested_port is not None:
                cause = "is in use" if error.errno == errno.EADDRINUSE else "is not allowed"
                raise CommandError(
                    f"Port {port} {cause}; choose another, or omit --port to use a free one."
                ) from error
    raise CommandError(
        f"Ports {DEFAULT_PORTS[0]} to {DEFAULT_PORTS[-1]} are in use; choose one with --port."
    )


def serve_workspace(workspace: Path, port: int, *, open_browser: bool) -> None:
    """Run JupyterLab on `port`, opened at `workspace`'s first lesson, until interrupted."""
    # This configuration disables Jupyter's news pop-up and the authoring extensions.
    config_paths = [str(CONFIG_DIRECTORY), os.environ.get("JUPYTER_CONFIG_PATH")]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, config_paths))

    lesson_paths = notebooks.list_lesson_files(workspace / "notebooks")
    page = f"/lab/tree/notebooks/{quote(lesson_paths[0].name)}" if lesson_paths else "/lab"
    tornado_settings = {"static_custom_path": [str(CONFIG_DIRECTORY / "custom")]}
    token = secrets.token_hex(24)
    print(
        "JupyterLab is starting. Leave this window open, and press Ctrl+C here to stop it.\n"
        f"If no browser opens, go to http://{LOOPBACK}:{port}{page}?token={token}",
        flush=True,
    )
    # These override the user's Jupyter settings, which may be less strict. The server runs in
    # this process, so the token does not appear in the process list.
    LabApp.launch_instance(  # type: ignore[no-untyped-call]
        [
            f"--ServerApp.root_dir={workspace.resolve()}",
            f"--ServerApp.ip={LOOPBACK}",
            f"--ServerApp.port={port}",
            "--ServerApp.port_retries=0",
            "--ServerApp.base_url=/",
            "--ServerApp.allow_root=True",
            "--ServerApp.log_level=ERROR",
            "--LabApp.log_level=ERROR",
            "--ServerApp.answer_yes=True",
            "--ServerApp.kernel_spec_manager_class="
            "toolcourse.kernel.CurrentInterpreterKernelSpecManager",
            f"--MappingKernelManager.transport_encryption={kernel.TRANSPORT_ENCRYPTION}",
            f"--IdentityProvider.token={token}",
            f"--ServerApp.open_browser={open_browser}",
            f"--LabApp.open_browser={open_browser}",
            f"--LabApp.default_url={page}",
            "--LabApp.extension_manager=readonly",
            "--LabApp.custom_css=True",
            f"--ServerApp.tornado_settings={tornado_settings!r}",
            "--ContentsManager.pre_save_hook=toolcourse.workspace.save_hook.drop_widget_views",
        ]
    )
