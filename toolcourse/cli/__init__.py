"""The `toolcourse` command. Commands import their dependencies lazily, for a fast start."""

import sys
from io import TextIOWrapper

import typer

from toolcourse.cli import authoring, check, grading, mcp, model, workspace

app = typer.Typer(
    help="A Jupyter course on how a language model uses tools, safely.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # The Rich help format shows flags as if they took a <bool> value.
    context_settings={"max_content_width": 100},
)

for group in (workspace, check, grading, authoring, model, mcp):
    app.add_typer(group.app)


def main() -> None:
    """Run the command with `sys.argv`."""
    # On Windows, a pipe or Git Bash gets the system's code page, which may lack é, ✓ or a name.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    app()
