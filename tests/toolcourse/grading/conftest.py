from copy import deepcopy

import pytest
from typer.testing import CliRunner

from toolcourse.cli import app
from toolcourse.grading import grade
from toolcourse.grading.execution import sandbox
from toolkit.course import registry


@pytest.fixture(autouse=True)
def restore_registry():
    """Remove the custom checks that a test registered."""
    before = dict(registry.get_lessons())
    yield
    registry.get_lessons().clear()
    registry.get_lessons().update(before)


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    """Return a function that runs a command in `tmp_path` and returns its output."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, status=0):
        if arguments[0] == "grade" and status == 0 and sandbox.find_unavailable_reason():
            arguments = (*arguments, "--unconfined")
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run_command


@pytest.fixture(scope="session")
def verdict_cache():
    return {}


@pytest.fixture
def run_grade(run_command, verdict_cache, monkeypatch):
    """Return a function that grades in/ into out/. Each distinct notebook runs once per session."""
    assign_auto_grades = grade.assign_auto_grades

    def assign_cached_grades(ready, *args, **kwargs):
        missing = {path.read_bytes(): (submission, path) for submission, path in ready}
        missing = {content: job for content, job in missing.items() if content not in verdict_cache}
        if missing:
            assign_auto_grades(list(missing.values()), *args, **kwargs)
            verdict_cache.update({content: deepcopy(job[0]) for content, job in missing.items()})
        for submission, path in ready:
            cached = deepcopy(verdict_cache[path.read_bytes()])
            for name in ("status", "reason", "exercises", "written", "accidents", "excused"):
                setattr(submission, name, getattr(cached, name))

    def run_grade(*options, status=0):
        options = ("--unconfined", *options) if sandbox.find_unavailable_reason() else options
        return run_command("grade", "in", "--out", "out", "--cores", 1, *options, status=status)

    monkeypatch.setattr(grade, "assign_auto_grades", assign_cached_grades)
    return run_grade
