"""Resolves the workspace and the notebook that a command's arguments refer to.

The README leaves a learner in the checkout, whose own exercises/ is not where they answer.
"""

from pathlib import Path

from toolcourse import notebooks
from toolcourse.errors import CommandError
from toolkit.course.lesson import Audience
from toolkit.course.record import Record, find_workspace

DEFAULT_DIRECTORY_NAME = "my-course"


def get_default_directory(cwd: Path) -> Path:
    """Return the copy that contains `cwd`, or else the path of my-course/, which may not exist."""
    enclosing = find_workspace(cwd)
    if enclosing is None or not notebooks.list_slugs(enclosing):
        return cwd / DEFAULT_DIRECTORY_NAME
    return enclosing / DEFAULT_DIRECTORY_NAME if notebooks.is_checkout(enclosing) else enclosing


def find_default_workspace(cwd: Path) -> Path | None:
    """Return the workspace that a command run in `cwd` uses by default, or None."""
    directory = get_default_directory(cwd)
    # A learner who runs plain `jupyter lab` in a checkout has no copy.
    return find_workspace(directory if directory.is_dir() else cwd)


def resolve_workspace(directory: Path | None, cwd: Path) -> Path:
    """Return the workspace at or above `directory`, or the default. Raise CommandError if none."""
    if directory is None:
        workspace = find_default_workspace(cwd)
    else:
        directory = cwd / directory.expanduser()
        workspace = find_workspace(directory) if directory.is_dir() else None
    if workspace is None:
        raise CommandError(
            f"There is no copy of the course in {directory or cwd}; `toolcourse start` creates one."
        )
    return workspace


def resolve_notebook(argument: str, cwd: Path) -> Path:
    """Return the notebook that `argument` names: a path, or a lesson such as `3` or `03_dispatch`.

    A relative path under exercises/ refers to the default workspace if `cwd` is the checkout or
    has no such file. The result may not exist. Raise CommandError for an unknown lesson.
    """
    relative_path = Path(argument).expanduser()
    path = cwd / relative_path
    if len(relative_path.parts) > 1:
        is_redirected = relative_path.parts[0] == "exercises" and (
            notebooks.is_checkout(cwd) or not path.exists()
        )
        workspace = find_default_workspace(cwd) if is_redirected else None
        return workspace / relative_path if workspace else path
    if path.is_file():
        return path
    workspace = resolve_workspace(None, cwd)
    slug = notebooks.find_lesson(argument, notebooks.list_slugs(workspace))
    return workspace / "exercises" / f"{slug}.ipynb"


def read_learning_path(notebook: Path, cwd: Path) -> Audience:
    """Return the learning path recorded in `notebook`'s workspace, or else in the default one."""
    workspace = find_workspace(notebook.parent) or find_default_workspace(cwd)
    return Record(workspace).read().path if workspace else "programmers"
