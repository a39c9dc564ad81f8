"""`toolcourse start`, `toolcourse progress`, `toolcourse reset`."""

from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console

from toolcourse.cli.output import report_errors
lazy from toolcourse import notebooks, trust
lazy from toolcourse.workspace import launch, manager, paths
lazy from toolcourse.workspace.progress import render_progress

app = typer.Typer()

WorkspaceArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="[DIR]", help="Your copy of the course. Default: the current one, or my-course."
    ),
]


@app.command("start")
@report_errors()
def start_course(
    directory: WorkspaceArgument = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print the URL without opening a browser.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free port from 8888.")
    ] = None,
) -> None:
    """Create or refresh your copy and open it in JupyterLab."""
    port = launch.choose_port(port)
    directory = (directory or paths.get_default_directory(Path.cwd())).expanduser().resolve()
    changes = manager.prepare_workspace(directory, notebooks.get_course_root())
    trust.trust_workspace(directory)
    typer.echo(f"Your course is in {directory}")
    if changes.added or changes.refreshed:
        typer.echo(f"Files added: {len(changes.added)}. Refreshed: {len(changes.refreshed)}.")
    for name in changes.outdated:
        typer.echo(f"Kept your {name}; for the newer version, rename yours and start again.")
    launch.serve_workspace(directory, port, open_browser=not no_browser)


@app.command("progress")
@report_errors()
def show_progress(directory: WorkspaceArgument = None) -> None:
    """Show the exercises passed and the next step."""
    Console().print(render_progress(paths.resolve_workspace(directory, Path.cwd())))


@app.command("reset")
@report_errors()
def reset_lesson(
    lesson: Annotated[
        str, typer.Argument(metavar="LESSON", help="Such as 3, 03_dispatch or the notebook's path.")
    ],
    directory: WorkspaceArgument = None,
) -> None:
    """Restore a lesson's blank exercises, keeping a backup."""
    directory = directory or paths.resolve_notebook(lesson, Path.cwd()).parent
    workspace = paths.resolve_workspace(directory, Path.cwd())
    path, backup_path = manager.reset_exercises(workspace, lesson, notebooks.get_course_root())
    typer.echo(f"Reset {path}")
    if backup_path:
        typer.echo(f"Your saved work is in {backup_path}")
    typer.echo(
        "If the notebook is open, its unsaved edits are only in that tab: keep them with "
        "File > Save Notebook As. Then close the tab and open the notebook again."
    )
