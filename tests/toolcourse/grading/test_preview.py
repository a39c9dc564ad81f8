"""`toolcourse check`: which notebook it grades, and what it refuses to run unconfined."""

import pytest

from tests.support.submissions import (
    SLUG,
    SubmissionBuilder,
    build_incorrect_submission,
    requires_sandbox,
    write_files,
)
from toolcourse.grading.execution import process_host, sandbox
from toolcourse.trust import trust_workspace
from toolkit.course.record import Record

NOTEBOOK = f"exercises/{SLUG}.ipynb"
CLASS_CHECKS = f"""
from toolkit.course.lesson import Lesson

lesson = Lesson({SLUG!r}, "Dispatch")

@lesson.exercise(points=5, minutes=1, hints=("", "", ""))
def doubled(attempt):
    attempt(2).expect(4, "Multiply by 2.")
"""


def write_workspace(directory, notebook, class_checks=None):
    files = {NOTEBOOK: notebook, f"notebooks/{SLUG}.ipynb": b"{}"}
    if class_checks:
        files["class_checks/03_more.py"] = class_checks.encode()
    return write_files(directory, files)


def build_marker_writer(directory):
    return f"try: open({str(directory / 'marker')!r}, 'w')\nexcept OSError: pass\n"


@pytest.fixture
def disable_sandbox(monkeypatch):
    monkeypatch.setattr(process_host, "USES_FORK_SERVER", False)
    monkeypatch.setattr(sandbox, "find_unavailable_reason", lambda: "it needs Linux")


@requires_sandbox
def test_class_checks_are_used_and_confined_like_the_notebook(run_command, tmp_path):
    code = build_marker_writer(tmp_path)
    write_workspace(
        tmp_path,
        SubmissionBuilder().append_cells(code, "doubled = lambda n: 2 * n"),
        code + CLASS_CHECKS,
    )
    output = run_command("check", NOTEBOOK)
    assert "16 of 16 points" in output and "Using the checks in class_checks" in output
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(0)", "did not define a valid lesson")],
)
def test_invalid_class_checks_are_reported(run_command, tmp_path, source, message):
    trust_workspace(write_workspace(tmp_path, SubmissionBuilder(), source))
    assert message in run_command("check", NOTEBOOK, status=1)


def test_untrusted_files_do_not_run_without_a_sandbox(run_command, tmp_path, disable_sandbox):
    code = build_marker_writer(tmp_path)
    write_files(tmp_path, {"download.ipynb": SubmissionBuilder().append_cells(code)})
    assert "--unconfined" in run_command("check", "download.ipynb", status=1)

    write_workspace(tmp_path, SubmissionBuilder(), code + CLASS_CHECKS)
    trust_workspace(write_workspace(tmp_path / "mine", SubmissionBuilder()))
    output = run_command("check", f"mine/{NOTEBOOK}", status=1)
    assert "03_more.py is not in a workspace that you opened" in output
    assert not (tmp_path / "marker").exists()


def test_trusted_workspace_runs_without_a_sandbox(run_command, tmp_path, disable_sandbox):
    notebook = SubmissionBuilder().set_source(
        "def can_supply", "def can_supply(*_): import os; os._exit(0)"
    )
    trust_workspace(write_workspace(tmp_path, notebook))
    write_files(tmp_path, {"broken.ipynb": b"[]"})
    output = run_command("check", NOTEBOOK, "broken.ipynb", status=1)
    assert "9 of 11 points" in output and "can_supply: not yet (0/2)" in output
    assert "broken.ipynb cannot be graded" in output


def test_unconfined_runs_an_untrusted_notebook(run_command, tmp_path, disable_sandbox):
    write_files(tmp_path, {"download.ipynb": SubmissionBuilder()})
    assert "11 of 11 points" in run_command("check", "download.ipynb", "--unconfined")


def test_checkout_resolves_to_the_learners_copy_and_path(run_command, tmp_path):
    write_workspace(tmp_path, SubmissionBuilder("exercises"))
    write_files(tmp_path, {"pyproject.toml": b"", "toolkit/course/__init__.py": b""})
    copy = write_workspace(tmp_path / "my-course", build_incorrect_submission())
    trust_workspace(copy)
    Record(copy).append("path", path="planners")
    output = run_command("check", "03", NOTEBOOK, f"my-course/{NOTEBOOK}")
    totals = [line for line in output.splitlines() if not line.startswith(" ")]
    assert len(totals) == 3 and len(set(totals)) == 1
    assert totals[0].startswith("my-course") and totals[0].endswith("for planners")
    assert output.count("view_ticket: passed") == 3
