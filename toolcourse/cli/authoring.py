"""`toolcourse build`."""

from typing import Annotated

import typer

from toolcourse.cli.output import report_errors
from toolcourse.errors import CommandError
lazy from toolcourse import notebooks
lazy from toolcourse.authoring import build

app = typer.Typer()


@app.command("build")
@report_errors()
def build_lessons(
    lessons: Annotated[
        list[str] | None, typer.Argument(metavar="[LESSON]...", help="Default: all lessons.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Report outdated files without running or writing.")
    ] = False,
) -> None:
    """Authors: store notebook outputs and generate exercises/."""
    root = notebooks.get_course_root()
    if not notebooks.is_checkout(root):
        raise CommandError(
            "`build` requires a source checkout: run `uv run toolcourse build` there."
        )
    slugs = notebooks.list_slugs(root)
    failed = False
    for slug in [notebooks.find_lesson(lesson, slugs) for lesson in lessons or slugs]:
        try:
            if check:
                build.verify_lesson(root, slug)
            else:
                for path in build.build_lesson(root, slug):
                    typer.echo(f"wrote {path.relative_to(root).as_posix()}")
            typer.echo(f"{slug} is up to date")
        except CommandError as error:
            typer.echo(error, err=True)
            failed = True
    raise typer.Exit(int(failed))
