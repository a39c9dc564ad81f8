"""Start, measure and kill the worker or the checker process of one run at a time."""

import json
import os
import select
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import psutil

from toolcourse.errors import CommandError

USES_FORK_SERVER = sys.platform == "linux"  # Elsewhere each run starts a new interpreter.
_INHERITED_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH")  # Python may need these to start.


class ForkServerError(Exception):
    """The fork server has exited. A confined notebook cannot cause this."""


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    memory: int
    thread_count: int


class ProcessHost:
    """Runs `main()` of the module `module_name`, with a private root directory for its files."""

    def __init__(self, module_name: str, settings: Any) -> None:
        self._module_name = module_name
        self._root = Path(mkdtemp(prefix="toolcourse-runs-")).resolve()
        self._process: subprocess.Popen[bytes] | None = None
        self._control: socket.socket | None = None
        self._is_ready = False
        self._cpu_offset = 0.0  # The CPU time of the process before the current run.
        self.is_server_killed = False
        self._pid: int | None = None  # None unless a run's process is alive.
        (self._root / "settings.json").write_text(json.dumps(asdict(settings)), "utf-8")
        if USES_FORK_SERVER:
            self._control, server_end = socket.socketpair()
            with server_end:
                self._process = self._spawn_process(server_end.fileno(), subprocess.PIPE)

    def create_run_directory(self, plan: Any) -> Path:
        """Return a new directory with the dataclass `plan` as plan.json, and an empty scratch/."""
        directory = Path(mkdtemp(dir=self._root))
        (directory / "scratch").mkdir()
        (directory / "plan.json").write_text(json.dumps(vars(plan)), "utf-8")
        return directory

    def wait_until_ready(self) -> None:
        """Wait for the fork server to start. Raise CommandError if it fails to."""
        if self._control and not self._is_ready:
            try:
                self._read_report()
            except ForkServerError:
                raise CommandError(f"The grader could not start: {self.read_error()}") from None
            self._is_ready = True

    def start_run(self, directory: Path, read_fd: int, write_fd: int) -> None:
        """After `wait_until_ready`, start a run in `directory` with copies of the descriptors."""
        if self._control is None or sys.platform != "linux":
            self._process = self._spawn_process(read_fd, write_fd, directory.name)
            self._pid = self._process.pid
            return
        assert self._process
        try:
            socket.send_fds(self._control, [directory.name.encode()], [read_fd, write_fd])
        except ConnectionError:
            raise ForkServerError from None
        self._pid = int(self._read_report())
        if self._pid == self._process.pid:  # The server executes the run itself.
            self._cpu_offset += self.measure_usage().cpu_seconds

    def wait_for_exit(self, timeout: float | None) -> bool:
        """Return whether the run's process has exited, after waiting up to `timeout` seconds."""
        if self._pid is None or self._process is None:
            return True
        if self._process.stdout:
            if select.select([self._process.stdout], [], [], timeout)[0] and self._read_report():
                self._pid = None
        else:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout)
                self._pid = None
        return self._pid is None

    def measure_usage(self) -> Usage:
        """Return the usage of the run's process, or zeros if it has exited."""
        with suppress(psutil.Error):
            processes = self._find_processes()
            return Usage(
                sum(sum(process.cpu_times()[:2]) for process in processes) - self._cpu_offset,
                sum(process.memory_info().rss for process in processes),
                sum(process.num_threads() for process in processes),
            )
        return Usage(0, 0, 0)

    def kill_run(self) -> None:
        """Kill the run's process, and wait for it to exit."""
        if not self.wait_for_exit(0):
            with suppress(psutil.Error):
                for process in reversed(self._find_processes()):
                    process.kill()
            if self._control and self._process and self._pid == self._process.pid:
                self.is_server_killed, self._pid = True, None
            self.wait_for_exit(None)

    def read_error(self) -> str:
        """Return the last line that the process wrote to stderr while starting."""
        lines = (self._root / "stderr.log").read_text("utf-8", "replace").strip().splitlines()
        return lines[-1] if lines else "its process exited without an error message."

    def close(self) -> None:
        """End every process, and remove the root directory."""
        if self._control:
            self._control.close()  # The fork server then kills its child and exits.
        else:
            self.kill_run()
        if self._process:
            self._process.communicate()
        shutil.rmtree(self._root, ignore_errors=True)

    def _find_processes(self) -> list[psutil.Process]:
        if self._pid is None:
            return []
        # In a Windows venv, the process that we start is only a launcher of the real Python.
        process = psutil.Process(self._pid)
        return [process] if self._control else [process, *process.children(recursive=True)]

    def _read_report(self) -> bytes:
        assert self._process and self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise ForkServerError
        return line

    def _spawn_process(self, stdin: int, stdout: int, *run_name: str) -> subprocess.Popen[bytes]:
        site_directories = [path for path in sys.path if path.endswith("-packages")]
        root = str(self._root)
        environment = {
            **{name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ},
            **dict.fromkeys(("HOME", "USERPROFILE", "IPYTHONDIR", "TMPDIR", "TEMP"), root),
            "PATH": os.defpath,
            "PYTHONPATH": os.pathsep.join([*site_directories, str(Path(__file__).parents[3])]),
            "PYTHONHASHSEED": "0",  # Sets keep one order, so a regrade gives the same marks.
            "PYTHONUTF8": "1",
            "TOOLCOURSE_RECORD": "off",
            "MPLBACKEND": "agg",
            # A heap for each thread would exhaust the limit on address space.
            "MALLOC_ARENA_MAX": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        program = f"import gc; gc.disable(); from {self._module_name} import main; main()"
        with (self._root / "stderr.log").open("wb") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-c", program, root, *run_name],
                stdin=stdin,
                stdout=stdout,
                stderr=log,
                bufsize=0,
                cwd=root,
                env=environment,
                start_new_session=True,
            )
