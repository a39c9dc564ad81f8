"""The server side of `process_host`: import modules once, then fork a child for each run.

The server receives only the name of a run's directory and its two pipes, so no child inherits
another student's work in memory.
"""

import gc
import os
import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import NoReturn

from toolcourse.grading.execution import sandbox
from toolcourse.grading.execution.limits import Limits

# The pipes move to descriptors that a notebook is unlikely to close or write to by accident.
READ_FD, WRITE_FD = 200, 201


@contextmanager
def report_imports(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` for each new module, since importing a large library takes seconds."""
    module_names: set[str] = set()

    def find_spec(name: str, *_: object) -> None:
        if name not in module_names:
            module_names.add(name)
            callback()

    finder = SimpleNamespace(find_spec=find_spec)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def import_modules(names: Iterable[str]) -> None:
    """Import each name that is a module."""
    for name in names:
        with suppress(ImportError):
            import_module(name)


def serve_runs(
    run: Callable[[Path], None],
    *,
    confined: bool,
    private: Iterable[Path],
    run_in_server: Callable[[Path, int, int], None] | None = None,
) -> NoReturn:
    """Call `run(directory)` in a new process for each run, with the pipes as stdin and stdout.

    The command line has the root directory, and optionally the name of a single run to execute
    in this process. If `confined`, the paths in `private` become unreadable. With
    `run_in_server(directory, read_fd, write_fd)`, the server calls that in place of forking.
    """
    root, *run_name = sys.argv[1:]
    if confined and (
        reason := sandbox.find_unavailable_reason()
    ):  # The only such test on a cluster's worker.
        sys.exit(f"this machine cannot confine code, since {reason}")
    tempfile.tempdir = None  # Each run resolves it again, to its own scratch directory.
    gc.freeze()  # A collection in a child would otherwise copy every page of the server.
    gc.enable()
    if run_name or sys.platform != "linux":
        _run_child_process(run, Path(root, *run_name))
    control = socket.socket(fileno=0)
    if confined:
        sandbox.confine_server(Path(root), private)

    children: list[int] = []

    def reap_child(*_: object) -> None:
        if children and os.waitpid(children[0], os.WNOHANG)[0]:
            children.clear()
            _write_report("exited")

    signal.signal(signal.SIGCHLD, reap_child)
    try:
        _write_report("ready")
        while (request := socket.recv_fds(control, 100, 2))[0]:
            name, pipe_fds, *_ = request
            if run_in_server:
                _write_report(os.getpid())
                run_in_server(Path(root, name.decode()), *pipe_fds)
                _write_report("exited")
                continue
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
            if pid := os.fork():
                children.append(pid)
                _write_report(pid)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            for standard_fd, pipe_fd in enumerate(pipe_fds):
                if not pid:
                    os.dup2(pipe_fd, standard_fd)
                os.close(pipe_fd)
            if not pid:
                _run_child_process(run, Path(root, name.decode()))
    finally:  # The grader has finished, or was killed.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for pid in children:
            os.kill(pid, signal.SIGKILL)
        shutil.rmtree(root, ignore_errors=True)
        os._exit(0)


def enter_run(directory: Path, limits: Limits, *, confined: bool) -> Path:
    """Move the pipes to `READ_FD` and `WRITE_FD`, and close every other descriptor.

    Return the scratch directory, which is now the working directory and, if `confined`, the only
    writable one.
    """
    scratch_directory = directory / "scratch"
    os.chdir(scratch_directory)
    for variable in ("HOME", "TMPDIR", "TEMP", "MPLCONFIGDIR"):
        os.environ[variable] = str(scratch_directory)
    os.dup2(0, READ_FD)
    os.dup2(1, WRITE_FD)
    null_fd = os.open(os.devnull, os.O_RDWR)
    for standard_fd in (0, 1, 2):
        os.dup2(null_fd, standard_fd)
    if sys.platform != "win32":
        os.closerange(3, READ_FD)
    if confined:
        sandbox.confine_child(scratch_directory, limits)
    return scratch_directory


def _run_child_process(run: Callable[[Path], None], directory: Path) -> NoReturn:
    exit_process = os._exit  # A notebook may rebind it.
    try:
        run(directory)
    finally:
        exit_process(0)


def _write_report(message: object) -> None:
    os.write(1, f"{message}\n".encode())
