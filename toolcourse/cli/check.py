"""`toolcourse check`."""

from pathlib import Path
from typing import Annotated

import typer

from toolcourse.cli.options import Checks, PathOption, Seed
from toolcourse.cli.output import print_lines, report_errors
lazy from toolcourse.grading.preview import format_marks, grade_notebooks
lazy from toolcourse.workspace.paths import (
    find_default_workspace,
    read_learning_path,
    resolve_notebook,
)
lazy from toolkit.course.registry import list_class_check_files

app = typer.Typer()


@app.command("check")
@report_errors()
def check_notebooks(
    notebooks: Annotated[
        list[str],
        typer.Argument(metavar="NOTEBOOK...", help="A notebook's path, or a lesson such as 03."),
    ],
    path: PathOption = None,
    checks: Checks = None,
    seed: Seed = None,
    unconfined: Annotated[
        bool, typer.Option("--unconfined", help="Run the notebooks without the sandbox.")
    ] = False,
) -> None:
    """Show the marks that the grader would give to your saved notebooks."""
    cwd = Path.cwd()
    paths = [_relativize_path(resolve_notebook(argument, cwd), cwd) for argument in notebooks]
    class_files = [
        _relativize_path(file, cwd) for file in list_class_check_files(find_default_workspace(cwd))
    ]
    submissions = grade_notebooks(paths, checks or [], class_files, seed, unconfined=unconfined)
    print_lines(f"Using the checks in {file}." for file in class_files)
    for notebook, submission in zip(paths, submissions, strict=True):
        print_lines(format_marks(submission, path or read_learning_path(notebook, cwd)))
    raise typer.Exit(int(any(submission.reason for submission in submissions)))


def _relativize_path(path: Path, cwd: Path) -> Path:
    return path.relative_to(cwd) if path.is_relative_to(cwd) else path
