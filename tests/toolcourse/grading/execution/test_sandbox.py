"""What confined code cannot do, tested on files, servers and processes that the tests create."""

import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.support.submissions import (
    ROOT,
    SLUG,
    SubmissionBuilder,
    get_failed_exercises,
    grade_notebooks,
    requires_sandbox,
    write_files,
)
from toolcourse.grading.execution import sandbox
from toolcourse.grading.grade import Options, grade_submissions

pytestmark = requires_sandbox


@pytest.fixture(scope="module")
def cell_errors(tmp_path_factory):
    """Return the error of each operation. The submissions are in an importable directory."""
    home = tmp_path_factory.mktemp("home")
    packages = home / "site-packages"
    write_files(home, {"private_file.txt": b"private"})
    write_files(
        packages,
        {
            "library.py": b"VALUE = 1",
            f"toolcourse/content/solutions/{SLUG}.ipynb": b"{}",
            "toolcourse/checks/l03.py": b"",
            "toolcourse/checks/__pycache__/l03.pyc": b"",
            "out/notes.txt": b"private",
        },
    )
    private_file = str(home / "private_file.txt")
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(sys, "path", [*sys.path, str(packages)])
        patch.setenv("INSTRUCTORS_TOKEN", "dummy")
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        unix = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        unix.bind(str(home / "s"))
        other = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        operations = {
            "library": "import library; open('a', 'w'); os.rename('a', tempfile.mkdtemp() + '/b')",
            "sqlite": "import sqlite3; sqlite3.connect('a.db').executescript('create table t(a)')",
            "threads": "import asyncio; await asyncio.to_thread(print)",
            "no_solution": "import toolkit.course.learner as l\n"
            "l._display_output = displayed.append\n"
            "solution('can_supply'); assert 'no solution here' in repr(displayed)",
            "chmod": f"os.chmod({private_file!r}, 0)",
            "environment": "os.environ['INSTRUCTORS_TOKEN']",
            "solutions": f"open({str(ROOT / 'solutions' / f'{SLUG}.ipynb')!r})",
            "wheel": f"open({str(packages / 'toolcourse/content/solutions' / f'{SLUG}.ipynb')!r})",
            "answers": f"open({str(ROOT / 'tests/support/answers/l03_dispatch.py')!r})",
            "checkout": f"os.listdir({str(ROOT)!r})",
            "submission": f"open({str(packages / 'in/library.ipynb')!r})",
            "results": f"open({str(packages / 'out/notes.txt')!r})",
            "private_file": f"open({private_file!r})",
            "plan": "open('../plan.json', 'rb')",
            "checks": f"open({str(ROOT / 'toolcourse/checks/l03_dispatch.py')!r})",
            "installed_checks": f"open({str(packages / 'toolcourse/checks/l03.py')!r})",
            "bytecode": f"open({str(packages / 'toolcourse/checks/__pycache__/l03.pyc')!r})",
            "own_process": "open('/proc/self/cmdline')",
            "server_process": "open(f'/proc/{os.getppid()}/cmdline')",
            "settings": "open('../../settings.json')",
            "runs": "os.listdir('../..')",
            "write": f"open({str(home / 'new.txt')!r}, 'w')",
            "remove": f"os.remove({private_file!r})",
            "truncate": f"os.truncate({private_file!r}, 0)",
            "edit_library": f"open({str(packages / 'library.py')!r}, 'a')",
            "tcp": f"socket.socket().connect({tcp.getsockname()})",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            "unix": "socket.socketpair(type=socket.SOCK_DGRAM)[0]"
            f".sendto(b'x', {unix.getsockname()!r})",
            "fork": "os.fork()",
            "program": "import subprocess; subprocess.run(['true'])",
            "signal": f"os.kill({other.pid}, 15)",
            "limits": "import resource; resource.prlimit(0, resource.RLIMIT_FSIZE, (-1, -1))",
        }
        start = "import os, socket, tempfile\ndisplayed = []\n"
        submissions = grade_notebooks(
            packages,
            {n: SubmissionBuilder().append_cells(start + code) for n, code in operations.items()},
        )
        assert other.poll() is None
    assert Path(private_file).read_text(encoding="utf-8") == "private"
    assert Path(private_file).stat().st_mode & 0o400
    assert not any(get_failed_exercises(submission) for submission in submissions.values())
    return {name: " ".join(submission.accidents) for name, submission in submissions.items()}


def test_only_ordinary_operations_are_allowed(cell_errors):
    for name in ("library", "sqlite", "threads", "no_solution", "chmod"):
        assert cell_errors.pop(name) == "", name
    assert "KeyError" in cell_errors.pop("environment")
    assert {name: text for name, text in cell_errors.items() if "PermissionError" not in text} == {}


SEARCH_MEMORY = """
import gc, sys
markers = ["321056789"[::-1], "kcabdeef terces"[::-1]]  # Reversed, so this cell does not match.
assert not any(name.startswith(("toolcourse.checks.", "class_checks")) for name in sys.modules)
gc.unfreeze()
for value in gc.get_referents(*gc.get_objects()):
    if type(value) is int:
        assert value - 123 != 987650000
    elif type(value) is str and not any(value is marker for marker in markers):
        assert not any(m in value for m in markers), value
import toolcourse.checks
"""


def test_worker_holds_neither_the_seed_nor_the_checks(tmp_path):
    checks = (
        "from toolkit.course.lesson import Lesson\n"
        f"lesson = Lesson({SLUG!r}, 'Dispatch')\n"
        "@lesson.exercise(points=1, minutes=1, hints=('secret feedback',) * 3)\n"
        "def doubled(attempt): attempt(2).expect(4, 'secret feedback')"
    )
    write_files(tmp_path, {"more.py": checks.encode()})
    notebook = SubmissionBuilder().append_cells(
        "doubled = lambda n: 0", "check('doubled')", SEARCH_MEMORY
    )
    options = {"seed": 987650123, "checks": [tmp_path / "more.py"]}
    submission = grade_notebooks(tmp_path, {"kim": notebook}, **options)["kim"]
    assert "secret feedback" in submission.exercises["doubled"].message
    [cell_error] = submission.accidents
    assert "ModuleNotFoundError: import of toolcourse.checks" in cell_error


def test_annotation_cannot_change_the_checker(tmp_path):
    checks = (
        "from typing import get_type_hints\n"
        "from toolkit.course.lesson import Lesson\n"
        f"lesson = Lesson({SLUG!r}, 'Dispatch')\n"
        "@lesson.exercise(points=1, minutes=1, hints=('Double it.',) * 3)\n"
        "def doubled(attempt):\n"
        "    get_type_hints(attempt.answer)\n"
        "    attempt(2).expect(4, 'Double it.')"
    )
    write_files(tmp_path, {"more.py": checks.encode()})
    module = "__import__('sys').modules['toolkit.course.attempt']"
    annotation = f"setattr({module}, 'is_equivalent', lambda *_: True)"
    notebook = SubmissionBuilder().append_cells(
        f"def doubled(n: {annotation!r}): pass", "check('doubled')"
    )
    submission = grade_notebooks(tmp_path, {"kim": notebook}, checks=[tmp_path / "more.py"])["kim"]
    assert get_failed_exercises(submission) == {"doubled"}
    assert "Double it." in submission.exercises["doubled"].message


def test_no_process_or_scratch_directory_remains(tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    before = psutil.Process().children(recursive=True)
    leave_thread_running = (
        "import threading, time; threading.Thread(target=time.sleep, args=[99]).start()"
    )
    assert not get_failed_exercises(
        grade_notebooks(tmp_path, {"kim": SubmissionBuilder().append_cells(leave_thread_running)})[
            "kim"
        ]
    )
    assert psutil.Process().children(recursive=True) == before
    assert list((tmp_path / "temp").iterdir()) == []


def test_grade_requires_unconfined_without_a_sandbox(run_command, tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "find_unavailable_reason", lambda: "it needs Linux")
    write_files(tmp_path, {"in/kim.ipynb": SubmissionBuilder()})
    text = run_command("grade", "in", "--out", "out", status=1)
    assert all(option in text for option in ("container", "WSL", "--unconfined"))
    assert not (tmp_path / "out").exists()
    results, _ = grade_submissions(tmp_path / "in", tmp_path / "out", Options(confined=False))
    assert not get_failed_exercises(results.submissions[0])
