"""`toolcourse check`, run in the directory that contains my-course/."""

import pytest
from typer.testing import CliRunner

from tests.support.tiny_course import replace_text
from toolcourse import notebooks
from toolcourse.cli import app
from toolcourse.trust import trust_workspace
from toolcourse.workspace import manager
from toolkit.course.record import Record

pytestmark = pytest.mark.slow

NOTEBOOK = "exercises/00_start_here.ipynb"


def test_each_argument_form_grades_the_learners_notebook_on_their_path(tmp_path, monkeypatch):
    workspace = tmp_path / "my-course"
    manager.prepare_workspace(workspace, notebooks.get_course_root())
    trust_workspace(workspace)
    replace_text(workspace / NOTEBOOK, "who_decides = ...", "who_decides = 'our code'")
    Record(workspace).append("path", path="planners")
    monkeypatch.chdir(tmp_path)
    arguments = ["check", "00", NOTEBOOK, f"my-course/{NOTEBOOK}"]
    output = CliRunner().invoke(app, arguments, catch_exceptions=False).output
    assert output.count("1 of 2 points on the path for planners") == 3, output
