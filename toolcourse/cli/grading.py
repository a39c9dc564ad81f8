"""The commands `toolcourse release` and `toolcourse grade`."""

from pathlib import Path
from typing import Annotated

import typer

from toolcourse.cli.options import Checks, Lessons, PathOption, Seed, split_lessons
from toolcourse.cli.output import print_lines, report_errors

app = typer.Typer()


@app.command("release")
@report_errors()
def release_course(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new directory, or an existing release.")
    ],
    lessons: Lessons = None,
    checks: Checks = None,
) -> None:
    """For instructors: write a class's copy of the course, without solutions."""
    from toolcourse.grading.release import write_release

    print_lines(write_release(directory, split_lessons(lessons), checks or []))


@app.command("grade")
@report_errors()
def grade_class(
    source: Annotated[Path, typer.Argument(metavar="PATH", help="A directory, zip or notebook.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")],
    gradebook: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A Canvas, Moodle or Blackboard export to fill in."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="TITLE", help="The gradebook's column for the total.")
    ] = None,
    lessons: Lessons = None,
    path: PathOption = None,
    checks: Checks = None,
    seed: Seed = None,
    cores: Annotated[
        int | None, typer.Option(min=1, help="CPU cores to use; all by default.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Grade on this Dask scheduler's workers.")
    ] = None,
    unconfined: Annotated[
        bool, typer.Option("--unconfined", help="Run submissions without the sandbox.")
    ] = False,
) -> None:
    """For instructors: grade a class's download, and write marks, feedback and a report."""
    from toolcourse.grading import grade as grader
    from toolcourse.grading.reporting.console import summarize_run

    options = grader.Options(
        seed,
        path,
        split_lessons(lessons),
        checks or [],
        gradebook,
        column,
        cluster,
        cores,
        not unconfined,
    )
    results, warnings = grader.grade_submissions(source, out, options)
    print_lines(summarize_run(results, warnings, out))
