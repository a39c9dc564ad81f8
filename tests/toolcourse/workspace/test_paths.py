import shutil

import pytest

from tests.support.tiny_course import FILE, SLUG
from toolcourse.errors import CommandError
from toolcourse.workspace import paths
from toolkit.course.record import Record


@pytest.mark.parametrize("argument", ["90", SLUG, f"exercises/{FILE}", f"./exercises/{FILE}"])
@pytest.mark.parametrize("cwd", [".", "my-course", "my-course/notebooks", "my-course/exercises"])
def test_lesson_argument_resolves_to_the_workspace(course, workspace, argument, cwd):
    assert paths.resolve_notebook(argument, course / cwd) == workspace / "exercises" / FILE


def test_relative_path_resolves_beside_a_workspace_outside_the_checkout(workspace, tmp_path):
    moved = shutil.move(workspace, tmp_path / "my-course")
    assert paths.resolve_notebook(f"exercises/{FILE}", tmp_path) == moved / "exercises" / FILE


def test_other_paths_are_not_redirected(course, workspace):
    for path in (course / "exercises" / FILE, f"solutions/{FILE}", f"mistyped/{FILE}"):
        assert paths.resolve_notebook(str(path), course) == course / path


def test_checkout_is_used_when_there_is_no_workspace(course):
    assert paths.resolve_notebook("90", course) == course / "exercises" / FILE
    assert paths.resolve_notebook(f"exercises/{FILE}", course) == course / "exercises" / FILE


def test_unknown_lesson_is_rejected(course, workspace):
    with pytest.raises(CommandError, match="no lesson '7'"):
        paths.resolve_notebook("7", course)


def test_learning_path_comes_from_the_notebooks_workspace(course, workspace, tmp_path):
    other = shutil.copytree(workspace, tmp_path / "other")
    Record(workspace).append("path", path="planners")
    assert paths.read_learning_path(workspace / "exercises" / FILE, tmp_path) == "planners"
    assert paths.read_learning_path(other / "exercises" / FILE, course) == "programmers"
    assert paths.read_learning_path(tmp_path / "download.ipynb", course) == "planners"
