"""The real server, started with user Jupyter settings that conflict with the course's."""

import json
import sys
from dataclasses import replace
from urllib.error import HTTPError

import psutil
import pytest

from scripts.lab_driver import start_server

INSECURE_CONFIG = {"ServerApp": {"ip": "127.0.0.2", "token": ""}, "IdentityProvider": {"token": ""}}
FOREIGN_KERNEL_SPEC = {"argv": ["another-python"], "display_name": "Python 3", "language": "python"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "jupyter_server_config.json").write_text(json.dumps(INSECURE_CONFIG), encoding="utf-8")
    (kernel := home / "kernels" / "python3").mkdir(parents=True)
    (kernel / "kernel.json").write_text(json.dumps(FOREIGN_KERNEL_SPEC), encoding="utf-8")
    settings = {"JUPYTER_CONFIG_DIR": str(home), "JUPYTER_PATH": str(home)}
    with start_server(cwd=home, env=settings) as server:
        yield server


def test_server_root_is_the_workspace(server):
    served = {entry["name"] for entry in server.call_api("contents")["content"]}
    assert served == {"notebooks", "exercises", "solutions"}


@pytest.mark.parametrize("token", ["", "incorrect"])
def test_token_is_required(server, token):
    with pytest.raises(HTTPError, match="403"):
        replace(server, token=token).call_api("contents")


def test_server_listens_only_on_loopback(server):
    connections = psutil.Process(server.pid).net_connections()
    assert {c.laddr.ip for c in connections if c.status == "LISTEN"} == {"127.0.0.1"}


def test_kernel_uses_current_interpreter(server):
    kernels = server.call_api("kernelspecs")["kernelspecs"]
    assert {name: k["spec"]["argv"][0] for name, k in kernels.items()} == {
        "python3": sys.executable
    }
