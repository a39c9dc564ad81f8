"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Lessons = Annotated[
    list[str] | None,
    typer.Option("--lessons", metavar="LIST", help="Such as 1,3,04_scoped_context."),
]
Checks = Annotated[
    list[Path] | None,
    typer.Option("--checks", metavar="FILE", help="A file of custom checks. Repeatable."),
]
PathOption = Annotated[
    Literal["planners", "programmers"] | None,
    typer.Option("--path", help="The learning path whose exercises count."),
]
Seed = Annotated[int | None, typer.Option(help="Random seed for the generated test cases.")]


def split_lessons(lessons: list[str] | None) -> list[str]:
    """Split repeated, comma-separated or space-separated `lessons` into one list."""
    return ",".join(lessons or []).replace(",", " ").split()
