import shutil

import pytest
from typer.testing import CliRunner

from tests.support.tiny_course import SLUG, make_tiny_lesson, write_course
from toolcourse import notebooks
from toolcourse.authoring import build
from toolcourse.cli import app
from toolcourse.workspace import launch
from toolkit.course import registry


@pytest.fixture(scope="session")
def built_course(tmp_path_factory):
    """The tiny course, built once."""
    root = tmp_path_factory.mktemp("built")
    write_course(root)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry.get_lessons(), SLUG, make_tiny_lesson())
        list(build.build_lesson(root, SLUG))
    return root


@pytest.fixture
def course(built_course, tmp_path, monkeypatch):
    """A checkout of the tiny course, patched in as the published course."""
    root = shutil.copytree(built_course, tmp_path / "checkout")
    (root / "toolkit" / "course").mkdir(parents=True)
    (root / "pyproject.toml").touch()
    monkeypatch.setitem(registry.get_lessons(), SLUG, make_tiny_lesson())
    monkeypatch.setattr(notebooks, "get_course_root", lambda: root)
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def run_command(course, monkeypatch):
    """Return a function that runs a command, with JupyterLab mocked, and returns its output."""
    monkeypatch.setattr(launch, "serve_workspace", lambda path, port, **_: print(f"serving {path}"))
    monkeypatch.setattr(launch, "DEFAULT_PORTS", [0])

    def run_command(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run_command


@pytest.fixture
def workspace(course, run_command):
    """A new workspace created by `toolcourse start`."""
    run_command("start")
    return course / "my-course"
